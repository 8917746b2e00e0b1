package anthropic_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
)

func ExampleModel() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"), prompt.MaxTokens(1000))
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hello")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("POST %s\n%s\n", req.Path, req.Body)

	reply, err := req.Accept([]byte(`{"content":[{"type":"text","text":"Hi."}],"stop_reason":"end_turn"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Message.Text())
	// Output:
	// POST /v1/messages
	// {"model":"claude-opus-5-5","max_tokens":1000,"messages":[{"role":"user","content":[{"type":"text","text":"Hello","cache_control":{"type":"ephemeral"}}]}]}
	// Hi.
}

func ExampleVertex() {
	c, err := prompt.New(anthropic.Vertex("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hello")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("POST /v1/projects/my-project/locations/global" + req.Path)
	// Output:
	// POST /v1/projects/my-project/locations/global/publishers/anthropic/models/claude-opus-5-5:rawPredict
}
