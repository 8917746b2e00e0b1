package bedrock_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func ExampleModel() {
	c, err := prompt.New(bedrock.Model("us.amazon.nova-pro-v1:0"), prompt.MaxTokens(1000))
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hello")}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("POST %s\n%s\n", req.Path, req.Body)
	// Output:
	// POST /model/us.amazon.nova-pro-v1%3A0/converse
	// {"inferenceConfig":{"maxTokens":1000},"messages":[{"role":"user","content":[{"text":"Hello"},{"cachePoint":{"type":"default"}}]}]}
}

func ExampleReadStream() {
	c, err := prompt.New(bedrock.Model("us.anthropic.claude-sonnet-4-6"), prompt.Stream())
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hello")}})
	if err != nil {
		log.Fatal(err)
	}
	responseBody := binaryStream(streamedReply) // from posting req.Body to req.Path

	acc, err := req.NewAccumulator()
	if err != nil {
		log.Fatal(err)
	}
	show := func(d wire.Delta) { fmt.Print(d.Text) }
	if err := bedrock.ReadStream(responseBody, acc, show); err != nil {
		log.Fatal(err)
	}
	fmt.Println("\nto store:", acc.Reply().Message.Text())
	// Output:
	// Hi there
	// to store: Hi there
}
