package openai_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
)

func Example() {
	c, err := prompt.New(openai.Responses("gpt-5.4"))
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hello")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("POST %s\n%s\n", req.Path, req.Body)

	reply, err := req.Accept([]byte(`{"status":"completed","usage":{"input_tokens":8,"output_tokens":3},
		"output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Hi."}]}]}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Message.Text(), reply.Stop, reply.Usage.Input)
	// Output:
	// POST /v1/responses
	// {"model":"gpt-5.4","store":false,"include":["reasoning.encrypted_content"],"input":[{"role":"user","content":[{"type":"input_text","text":"Hello"}]}]}
	// Hi. end 8
}

func ExampleChat() {
	for _, id := range []string{"gpt-4o", "deepseek-chat", "anthropic/claude-sonnet-4.6", "deepseek-r1:8b"} {
		fmt.Println(id, "->", openai.Chat(id).Issuer())
	}
	// Output:
	// gpt-4o -> openai-chat
	// deepseek-chat -> openai-chat/deepseek
	// anthropic/claude-sonnet-4.6 -> openai-chat/openrouter
	// deepseek-r1:8b -> openai-chat
}

func ExampleDialect() {
	acme := openai.Dialect{
		Name:        "acme",
		Path:        "/api/chat/completions",
		ThinkingOn:  `{"think":{"level":"$effort"}}`,
		ThinkingOff: `{"think":false}`,
		Efforts:     []string{"none", "low", "high"},
		Refused:     []string{"stream_options"},
		Renamed:     map[string]string{"max_tokens": "max_new_tokens"},
	}
	c, err := prompt.New(acme.Model("acme-1"), prompt.Effort("medium"), prompt.MaxTokens(500), prompt.Stream())
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hello")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("POST %s\n%s\n", req.Path, req.Body)
	// Output:
	// POST /api/chat/completions
	// {"stream":true,"model":"acme-1","max_new_tokens":500,"think":{"level":"high"},"messages":[{"role":"user","content":[{"type":"text","text":"Hello"}]}]}
}
