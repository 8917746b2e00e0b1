package bedrock_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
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
