// Assistant is a terminal agent with skills, a deferred tool, streaming, structured output and folding.
// It reads its key from ANTHROPIC_API_KEY. Type a question, or /todo for a checklist of what is left to do.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/skills"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/relay"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/typed"
	"github.com/stet/stet/prompt/wire"
)

const todoSchema = `{"type":"object","required":["tasks"],"properties":{"tasks":{"type":"array","items":{"type":"string"}}}}`

var (
	baseURL   = flag.String("url", "https://api.anthropic.com", "base URL of the API")
	model     = flag.String("model", "claude-opus-5-5", "id of a Claude model")
	skillsDir = flag.String("skills", "examples/assistant/skills", "folder of Agent Skills")
	budget    = flag.Int("budget", 100_000, "fold the conversation when a request passes this many tokens")

	// The model sees a deferred tool's definition only after it has searched for the tool.
	today = history.Tool{Name: "today", Description: "Gives today's date and weekday.", Deferred: true}
)

type assistant struct {
	client  relay.Client
	library *skills.Library
	modules inject.Registry
	input   prompt.Input
}

func main() {
	flag.Parse()
	if err := run(context.Background(), os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	folder, err := os.OpenRoot(*skillsDir)
	if err != nil {
		return err
	}
	defer folder.Close()
	a := &assistant{
		client:  relay.Client{BaseURL: *baseURL, Header: http.Header{"X-Api-Key": {os.Getenv("ANTHROPIC_API_KEY")}}},
		library: &skills.Library{Dirs: []skills.Dir{{FS: folder.FS()}}},
	}
	a.input.System = []system.Section{{Name: "role", Text: escape.Const("You help the user plan.")}, system.Guide()}
	a.input.Tools = []history.Tool{a.library.Tool(), today, prompt.ReadBackTool()}
	if err := a.modules.Add("skills", a.library); err != nil {
		return err
	}
	lines := bufio.NewScanner(stdin)
	for lines.Scan() {
		if lines.Text() == "/todo" {
			err = a.printTodo(ctx, stdout)
		} else {
			_, err = a.ask(ctx, lines.Text(), "", stdout)
		}
		if err != nil {
			return err
		}
	}
	return lines.Err()
}

// printTodo asks for a reply that fits todoSchema, and prints its tasks.
func (a *assistant) printTodo(ctx context.Context, stdout io.Writer) error {
	decoder, err := typed.NewDecoder(todoSchema)
	if err != nil {
		return err
	}
	reply, err := a.ask(ctx, "List what I still have to do.", todoSchema, io.Discard)
	if err != nil {
		return err
	}
	var todo struct{ Tasks []string }
	err = decoder.Decode(reply, &todo)
	for _, task := range todo.Tasks {
		fmt.Fprintln(stdout, "[ ]", task)
	}
	return err
}

// ask streams replies to out until one calls no tool, and returns that reply. An empty schema asks for free text.
func (a *assistant) ask(ctx context.Context, question, schema string, out io.Writer) (wire.Reply, error) {
	compiler, err := prompt.New(anthropic.Model(*model), prompt.Stream(), prompt.Output(schema))
	if err != nil {
		return wire.Reply{}, err
	}
	a.input.History = append(a.input.History, history.UserText(question))
	for {
		a.input.Now = time.Now()
		a.input.Context, err = a.modules.Gather(ctx, compiler.Turn("", a.input))
		if err != nil {
			return wire.Reply{}, err
		}
		a.input.History, err = fold.Policy{Budget: *budget}.Apply(ctx, compiler, a.input, a.client.Send)
		if err != nil {
			log.Print("not folded: ", err) // the history is still good
		}
		req, err := compiler.Compile(a.input)
		if err != nil {
			return wire.Reply{}, err
		}
		reply, err := a.client.Stream(ctx, req, func(delta wire.Delta) { fmt.Fprint(out, delta.Text) })
		if err != nil {
			return reply, err
		}
		fmt.Fprintln(out)
		a.input.History = append(a.input.History, reply.Message)
		switch {
		case len(reply.Message.Calls()) > 0 || reply.Stop == wire.StopPaused: // go round again
		case reply.Stop == wire.StopEnd:
			return reply, nil
		default:
			return reply, fmt.Errorf("no finished answer: the reply stopped with %q", reply.Stop)
		}
		for _, call := range reply.Message.Calls() {
			a.input.History = append(a.input.History, history.User(a.runTool(call)))
		}
	}
}

func (a *assistant) runTool(call history.Block) history.Block {
	call, answered := prompt.Route(a.input.Tools, call, a.input.History...)
	switch {
	case answered: // the model asked for definitions or omitted text, and Route made the result
		return call
	case call.Name == skills.ToolName:
		return a.library.Run(call)
	case call.Name == today.Name:
		return history.Result(call.ID, time.Now().Format("Monday, 2 January 2006"))
	}
	return history.ErrorResult(call.ID, "There is no such tool.")
}
