package prompt_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
)

func Example() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"), prompt.MaxTokens(1024))
	if err != nil {
		log.Fatal(err)
	}
	in := prompt.Input{System: []system.Section{{Name: "role", Text: escape.Const("Be brief.")}}}
	for _, mode := range []string{"read-only", "read-only", "read-write"} {
		in.History = append(in.History, history.UserText("May I edit?"))
		in.Context = []inject.Result{{Source: "mode", Injections: []inject.Injection{{Text: mode}}}}
		req, err := c.Compile(in)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print("new:")
		for _, block := range req.Report().Blocks {
			if block.New {
				fmt.Print(" ", block.Source)
			}
		}
		fmt.Println()

		answer := []byte(`{"content":[{"type":"text","text":"See the mode."}]}`) // from posting req.Body
		reply, err := req.Accept(answer)
		if err != nil {
			log.Fatal(err)
		}
		in.History = append(in.History, reply.Message)
	}
	// Output:
	// new: section:role section:stet-guide user module:mode
	// new: assistant user
	// new: assistant user module:mode
}

func ExampleImport() {
	body := []byte(`{"model":"gpt-5","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Hi"}]}`)
	conv, err := openai.Chat("gpt-5").Import(body)
	if err != nil {
		log.Fatal(err)
	}
	c, in, err := prompt.Import(anthropic.Model("claude-opus-5-5"), conv, prompt.MaxTokens(100))
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Compile(in)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", req.Body)
	// Output:
	// {"model":"claude-opus-5-5","max_tokens":100,"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],"messages":[{"role":"user","content":[{"type":"text","text":"Hi","cache_control":{"type":"ephemeral"}}]}]}
}
