// Mcpl starts an MCPL server as a child process, lets it add context to a
// conversation, and then revokes its grant, which takes its text out again.
//
// The server is this program, run with the argument "serve". The model's replies
// are scripted, so nothing is sent to a provider.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/mcpl"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
)

const (
	model = "claude-opus-5-5"

	scriptedReply = `{"type":"message","role":"assistant","content":[{"type":"text","text":"Noted."}],"stop_reason":"end_turn"}`

	initializeParams = `{
		"protocolVersion": "2025-11-25",
		"clientInfo": {"name": "example-host", "version": "1.0.0"},
		"capabilities": {"experimental": {"mcpl": ` + mcpl.HostManifest + `}}
	}`
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		serve()
	} else if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	conn, stop, err := startServer(ctx)
	if err != nil {
		return err
	}
	defer stop()
	server, err := handshake(ctx, conn)
	if err != nil {
		return err
	}
	c := conversation{server: server, out: out}
	if err := c.modules.Add("memory", server); err != nil {
		return err
	}
	if c.compiler, err = prompt.New(anthropic.Model(model)); err != nil {
		return err
	}

	if err := c.say(ctx, "Can I deploy today?", "Which database do we use?"); err != nil {
		return err
	}
	fmt.Fprintln(out, "The host revokes the server's grant.")
	if err := server.SetPolicy(ctx, mcpl.Policy{DisabledCapabilities: []mcpl.Capability{"contextHooks"}}); err != nil {
		return err
	}
	return c.say(ctx, "Then deploy the database.", "Thanks.")
}

func startServer(ctx context.Context) (conn *jsonrpc2.Conn, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, self, "serve")
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	// Closing its input asks the server to exit. It is killed if it does not.
	cmd.Cancel = func() error { return stdin.Close() }
	cmd.WaitDelay = 5 * time.Second
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, nil, err
	}
	conn = jsonrpc2.NewConn(ctx, newLines(stdout, stdin), jsonrpc2.HandlerWithError(methodNotFound))
	return conn, func() {
		conn.Close()
		cancel()
		_ = cmd.Wait() // reports the cancellation
	}, nil
}

// handshake initializes the connection as MCP does, and then sends the grant.
func handshake(ctx context.Context, conn *jsonrpc2.Conn) (*mcpl.Server, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var result struct{ Capabilities json.RawMessage }
	if err := conn.Call(ctx, "initialize", json.RawMessage(initializeParams), &result); err != nil {
		return nil, err
	}
	if err := conn.Notify(ctx, "notifications/initialized", nil); err != nil {
		return nil, err
	}
	return mcpl.Connect(ctx, "memory", rpcConn{conn}, result.Capabilities, mcpl.Config{})
}

type conversation struct {
	server   *mcpl.Server
	modules  inject.Registry
	compiler *prompt.Compiler
	history  []history.Message
	out      io.Writer
}

func (c *conversation) say(ctx context.Context, texts ...string) error {
	for _, text := range texts {
		if err := c.turn(ctx, text); err != nil {
			return err
		}
	}
	return nil
}

func (c *conversation) turn(ctx context.Context, text string) error {
	c.history = append(c.history, history.UserText(text))
	in := prompt.Input{History: c.history}
	turn := c.compiler.Turn("example", in)
	turn.ID = fmt.Sprint("inference-", turn.Index)

	gathered, err := c.modules.Gather(ctx, turn)
	if err != nil {
		return err
	}
	in.Context = gathered
	req, err := c.compiler.Compile(in)
	if err != nil {
		return err
	}
	c.show(text, req)

	inference := c.server.Start(ctx, turn)
	defer inference.Fail(ctx) // unless it completes
	reply, err := req.Accept([]byte(scriptedReply))
	if err != nil {
		return err
	}
	inference.Complete(ctx, mcpl.Usage{})
	c.history = append(c.history, reply.Message)
	return nil
}

// show prints which of the server's facts are in the request's body.
func (c *conversation) show(text string, req *prompt.Request) {
	fmt.Fprintln(c.out, "User:", text)
	for _, m := range memories {
		if bytes.Contains(req.Body, []byte(m.fact)) {
			fmt.Fprintln(c.out, "  in the request:", m.fact)
		}
	}
	if req.Report().Break != nil {
		fmt.Fprintln(c.out, "  the request declares a cache break")
	}
}
