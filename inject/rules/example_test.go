package rules_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/rules"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
)

func Example() {
	project := fstest.MapFS{ // or the FS of an os.Root
		"AGENTS.md":        {Data: []byte("Run the tests before you commit.")},
		"server/AGENTS.md": {Data: []byte("Log with slog.")},
		"web/AGENTS.md":    {Data: []byte("Use no framework.")},
	}
	var modules inject.Registry
	if err := modules.Add("rules", rules.Project{FS: project}); err != nil {
		log.Fatal(err)
	}
	compiler, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}

	in := prompt.Input{History: []history.Message{
		history.UserText("Why does the server crash?"),
		history.Assistant(history.Call("call_1", "read_file", `{"path":"server/main.go"}`)),
		history.User(history.Result("call_1", "package main")),
	}}
	in.Context, err = modules.Gather(context.Background(), compiler.Turn("conversation 1", in))
	if err != nil {
		log.Fatal(err)
	}
	for _, injection := range in.Context[0].Injections {
		fmt.Printf("%s: %s\n", injection.Namespace, injection.Text)
	}
	// Output:
	// AGENTS.md: Run the tests before you commit.
	// server/AGENTS.md: Log with slog.
}
