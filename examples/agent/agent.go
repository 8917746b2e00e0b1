package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/skills"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/relay"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/typed"
	"github.com/stet/stet/prompt/wire"
)

const (
	maxSteps     = 20
	maxRetries   = 3
	maxFileBytes = 64 << 10
)

var (
	sections = []system.Section{
		{Name: "role", Text: escape.Const("You answer questions about a project. Read its files instead of guessing.")},
		system.Guide(), // explains the tags around the clock, rules, skills and summaries
	}
	readTool = history.Tool{
		Name:        "read_file",
		Description: "Read a text file. The path is relative to the project's directory.",
		Schema:      `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`,
	}
	// The model sees a deferred tool's definition only when it asks for it.
	listTool = history.Tool{Name: "list_files", Description: "List the top of the project's directory.", Deferred: true}
)

type agent struct {
	compiler *prompt.Compiler
	modules  inject.Registry
	skills   *skills.Library
	policy   fold.Policy
	client   relay.Client
	decoder  *typed.Decoder // nil for answers in free text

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
	in := prompt.Input{
		System:  sections,
		Tools:   []history.Tool{readTool, listTool, a.skills.Tool(), prompt.ReadBackTool()},
		History: append(messages, history.UserText(question)),
	}
	for range maxSteps {
		in.Context, err = a.modules.Gather(ctx, a.compiler.Turn(a.file, in))
		if err != nil {
			return err
		}
		reply, err := a.ask(ctx, &in)
		if err != nil {
			return err
		}

		in.History = append(in.History, reply.Message)
		calls := reply.Message.Calls()
		for _, call := range calls {
			in.History = append(in.History, history.User(a.runTool(in, call)))
		}
		if err := save(a.file, in.History); err != nil {
			return err
		}
		switch {
		case len(calls) > 0 || reply.Stop == wire.StopPaused: // go round again
		case a.decoder != nil:
			return a.printTyped(reply)
		case reply.Stop == wire.StopEnd:
			return nil
		default:
			return fmt.Errorf("no finished answer: the reply stopped with %q", reply.Stop)
		}
	}
	return fmt.Errorf("no answer after %d requests; run again to carry on", maxSteps)
}

// ask gets one reply, and folds in.History first if that is due. It goes round again
// after a refusal that stet can cure, and after a passing fault.
func (a *agent) ask(ctx context.Context, in *prompt.Input) (wire.Reply, error) {
	for retries := 0; ; {
		var err error
		in.History, err = a.policy.Apply(ctx, a.compiler, *in, a.client.Send)
		if err != nil {
			a.log.Warn("not folded", "error", err) // nothing is lost, and the request may still fit
		}
		a.policy.Force = false
		req, err := a.compiler.Compile(*in)
		if err != nil {
			return wire.Reply{}, err
		}
		reply, err := a.send(ctx, req)
		switch {
		case in.Learn(req, err):
			a.log.Warn("refused", "error", err)
		case relay.Retryable(err) && retries < maxRetries:
			a.log.Warn("failed", "error", err)
			retries++
			select {
			case <-time.After(pause(err, retries)):
			case <-ctx.Done():
			}
		default:
			return reply, err
		}
	}
}

// pause returns how long to wait before a retry: what the server asks, or else twice as long each time.
func pause(err error, retries int) time.Duration {
	var status *relay.StatusError
	if errors.As(err, &status) {
		if seconds, err := strconv.Atoi(status.Header.Get("Retry-After")); err == nil {
			return time.Duration(min(seconds, 60)) * time.Second
		}
	}
	return time.Second << retries
}

// send makes one request, and prints the text of the reply as it comes.
func (a *agent) send(ctx context.Context, req *prompt.Request) (wire.Reply, error) {
	printed := false
	reply, err := a.client.Stream(ctx, req, func(delta wire.Delta) {
		if delta.Text != "" && a.decoder == nil {
			fmt.Fprint(a.out, printable(delta.Text))
			printed = true
		}
	})
	if printed {
		fmt.Fprintln(a.out)
	}
	if err != nil {
		return wire.Reply{}, err
	}
	a.log.Info("reply", "stop", reply.Stop, "input", reply.Usage.Input, "cached", reply.Usage.CacheRead, "prompt", req.Report())
	return reply, nil
}

// printTyped prints the JSON of a reply, if it fits the schema.
func (a *agent) printTyped(reply wire.Reply) error {
	var answer json.RawMessage // a host that knows its schema decodes into a struct
	if err := a.decoder.Decode(reply, &answer); err != nil {
		return err
	}
	_, err := fmt.Fprintln(a.out, printable(string(answer)))
	return err
}

// runTool returns the result of a call. A failure goes to the model, which can try again.
func (a *agent) runTool(in prompt.Input, call history.Block) history.Block {
	a.log.Info("call", "tool", call.Name, "args", call.Args)
	call, answered := prompt.Route(in.Tools, call, in.History...)
	text, err := "", errors.New("there is no such tool")
	switch {
	case answered: // the model asked for definitions or omitted text, and Route made the result
		return call
	case call.Name == skills.ToolName:
		return a.skills.Run(call)
	case call.Name == readTool.Name:
		text, err = a.readFile(call.Args)
	case call.Name == listTool.Name:
		var names []string
		names, err = fs.Glob(a.root.FS(), "*")
		text = strings.Join(names, "\n")
	}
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
	}, strings.ReplaceAll(text, "\r", ""))
}
