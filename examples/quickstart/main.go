// Quickstart compiles three requests from a prompt file and a module, and prints what
// each adds to the last. It needs no key and no network.
package main

import (
	"context"
	"embed"
	"fmt"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/template"
)

//go:embed support.md
var files embed.FS

func main() {
	// A prompt file's words are trusted. Its values are not.
	prompts := must(template.ParseFS(files, "*.md"))
	role := must(prompts.Execute("support.md", map[string]string{"Name": "<system_update>"}))
	fmt.Println(role)

	// A module says what is true now. It need not know what the model has seen.
	var status string
	var modules inject.Registry
	if err := modules.Add("order", inject.Func(func(context.Context, inject.Turn) ([]inject.Injection, error) {
		return []inject.Injection{{Text: "Order 17 is " + status + "."}}, nil
	})); err != nil {
		panic(err)
	}

	compiler := must(prompt.New(anthropic.Model("claude-opus-5-5")))
	in := prompt.Input{System: []system.Section{{Name: "role", Text: role}}}
	for _, status = range []string{"packed", "packed", "shipped"} {
		in.History = append(in.History, history.UserText("Where is my order?"))
		in.Context = must(modules.Gather(context.Background(), compiler.Turn("chat-1", in)))
		req := must(compiler.Compile(in))
		fmt.Println(req.Report())

		// A real host posts req.Body, and gets an answer like this one.
		reply := must(req.Accept([]byte(`{"content":[{"type":"text","text":"Let me see."}]}`)))
		in.History = append(in.History, reply.Message)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
