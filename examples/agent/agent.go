package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

const (
	maxSteps      = 20
	maxFileBytes  = 64 << 10
	maxReplyBytes = 16 << 20
)

var (
	sections = []system.Section{{Name: "role", Text: escape.Const("You answer questions about a project. Read its files instead of guessing.")}}
	readTool = history.Tool{
		Name:        "read_file",
		Description: "Read a text file. The path is relative to the project's directory.",
		Schema:      `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`,
	}
)

type agent struct {
	compiler *prompt.Compiler
	modules  inject.Registry

	client      *http.Client
	url         string
	credentials http.Header

	root *os.Root
	file string
	out  io.Writer
	log  *slog.Logger
}

// turn asks the question, and runs tools until the model has answered. Nothing is
// saved before a reply has come, so a failed request leaves nothing to undo.
func (a *agent) turn(ctx context.Context, question string) error {
	messages, err := load(a.file)
	if err != nil {
		return err
	}
	messages = append(messages, history.UserText(question))
	for range maxSteps {
		gathered, err := a.modules.Gather(ctx, inject.Turn{Conversation: a.file, UserText: messages[len(messages)-1].Text()})
		if err != nil {
			return err
		}
		req, err := a.compiler.Compile(prompt.Input{System: sections, Tools: []history.Tool{readTool}, History: messages, Context: gathered})
		if err != nil {
			return err
		}
		reply, err := a.send(ctx, req)
		if err != nil {
			return err
		}
		a.log.Info("reply", "stop", reply.Stop, "input", reply.Usage.Input, "cached", reply.Usage.CacheRead, "prompt", req.Report())
		if text := reply.Message.Text(); text != "" {
			fmt.Fprintln(a.out, printable(text))
		}

		messages = append(messages, reply.Message)
		calls := reply.Message.Calls()
		for _, call := range calls {
			messages = append(messages, history.User(a.runTool(call)))
		}
		if err := save(a.file, messages); err != nil || len(calls) == 0 {
			return err
		}
	}
	return fmt.Errorf("no answer after %d requests; run again to carry on", maxSteps)
}

func (a *agent) send(ctx context.Context, req *prompt.Request) (wire.Reply, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url+req.Path, bytes.NewReader(req.Body))
	if err != nil {
		return wire.Reply{}, err
	}
	maps.Copy(post.Header, req.Header)
	maps.Copy(post.Header, a.credentials)
	resp, err := a.client.Do(post)
	if err != nil {
		return wire.Reply{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxReplyBytes))
	if err != nil {
		return wire.Reply{}, fmt.Errorf("reading the reply: %w", err)
	}
	reply, err := req.Accept(body) // it reads error bodies too
	if err != nil {
		return wire.Reply{}, fmt.Errorf("%s answered %s: %w", post.URL.Redacted(), resp.Status, err)
	}
	return reply, nil
}

// runTool returns the result of a call. A failure goes to the model, which can try again.
func (a *agent) runTool(call history.Block) history.Block {
	a.log.Info("call", "tool", call.Name, "args", call.Args)
	if call.Name != readTool.Name {
		return history.ErrorResult(call.ID, "There is no such tool.")
	}
	text, err := a.readFile(call.Args)
	if err != nil {
		return history.ErrorResult(call.ID, err.Error())
	}
	return history.Result(call.ID, text)
}

func (a *agent) readFile(arguments string) (string, error) {
	var args struct{ Path string }
	if err := json.Unmarshal([]byte(arguments), &args); err != nil {
		return "", err
	}
	file, err := a.root.Open(args.Path) // no path or link leads out of a Root
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("the file is over %d bytes", maxFileBytes)
	}
	return string(data), err
}

// printable keeps a server's text from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
