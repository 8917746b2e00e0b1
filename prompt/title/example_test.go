package title_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/title"
)

func Example() {
	var config title.Config
	req, err := config.Request(openai.Chat("gpt-4.1"), []history.Message{history.UserText("Why is my sourdough flat?")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(req.Messages()[0].Blocks[0].Text)

	// Send req.Body. The answer might be:
	generated, err := config.Parse("Title: \"Flat sourdough\".\nFinding out why a loaf does not rise.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", title.Title{Text: "New conversation"}.Adopt(generated))
	// Output:
	// <conversation_digest>
	// User: Why is my sourdough flat?
	// </conversation_digest>
	// {Text:Flat sourdough Description:Finding out why a loaf does not rise. Final:true}
}
