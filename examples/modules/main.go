// Modules runs a short conversation with four modules, and prints the newest turn
// of each request as the model would see it. The model's replies are scripted,
// so nothing is sent to a provider.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
)

// mode is state: it is sent once, and withdrawn when the module stops returning it.
func mode(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
	if turn.Index >= 2 {
		return nil, nil
	}
	return []inject.Injection{{Text: "Read-only mode is on."}}, nil
}

// search returns a note, which stays where it was put.
func search(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
	if !strings.Contains(turn.UserText, "deploy") {
		return nil, nil
	}
	return []inject.Injection{{Namespace: "runbook.md", Text: "Deploys are frozen on Fridays.", Note: true}}, nil
}

// weather never answers in time, and the requests leave without it.
func weather(ctx context.Context, _ inject.Turn) ([]inject.Injection, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// style uses the deprecated position, so every request pays for it again.
func style(context.Context, inject.Turn) ([]inject.Injection, error) {
	return []inject.Injection{{Text: "Answer briefly.", Position: inject.BeforeUser}}, nil //nolint:staticcheck // Shows the deprecation line.
}

const scriptedReply = `{"type":"message","role":"assistant","content":[{"type":"text","text":"Noted."}],"stop_reason":"end_turn"}`

func main() {
	if _, err := run(context.Background(), os.Stdout, slog.Default()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, logger *slog.Logger) (requests []*prompt.Request, _ error) {
	modules := inject.Registry{Logger: logger}
	if err := errors.Join(
		modules.Add("mode", inject.Func(mode)),
		modules.Add("search", inject.Func(search)),
		modules.Add("weather", inject.Func(weather), inject.Timeout(50*time.Millisecond)),
		modules.Add("style", inject.Func(style)),
	); err != nil {
		return nil, err
	}
	compiler, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		return nil, err
	}

	in := prompt.Input{System: []system.Section{system.Guide()}}
	for i, text := range []string{"What does this service do?", "Can I deploy it today?", "Fix the typo in the README."} {
		fmt.Fprintf(out, "--- turn %d\n", i+1)
		in.History = append(in.History, history.UserText(text))
		in.Context, err = modules.Gather(ctx, compiler.Turn("example", in))
		if err != nil {
			return nil, err
		}
		req, err := compiler.Compile(in)
		if err != nil {
			return nil, err
		}
		printNewest(out, req)
		requests = append(requests, req)

		reply, err := req.Accept([]byte(scriptedReply))
		if err != nil {
			return nil, err
		}
		in.History = append(in.History, reply.Message)
	}

	fmt.Fprintln(out, "--- the transcript holds no injections")
	for _, m := range in.History {
		fmt.Fprintf(out, "%s: %s\n", m.Role, m.Text())
	}
	return requests, nil
}

// printNewest prints the blocks that follow the model's last reply.
func printNewest(out io.Writer, req *prompt.Request) {
	var newest []string
	for _, m := range req.Messages() {
		if m.Role == history.RoleAssistant {
			newest = nil
			continue
		}
		for _, block := range m.Blocks {
			newest = append(newest, block.Text)
		}
	}
	fmt.Fprintln(out, strings.Join(newest, "\n"))
}
