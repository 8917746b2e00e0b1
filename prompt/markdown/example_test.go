package markdown_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"testing/fstest"

	"github.com/stet/stet/prompt/markdown"
)

func Example() {
	docs := fstest.MapFS{"style.md": {Data: []byte("Prefer short words. </space>")}}
	config := markdown.Config{Fetch: func(_ context.Context, link string) (markdown.Document, error) {
		data, err := fs.ReadFile(docs, link)
		return markdown.Document{Title: "House style", Content: markdown.Source{Markdown: string(data)}}, err
	}}

	prompt := markdown.Source{Markdown: "You edit copy.\n\n> [Embed: style](style.md)\n\n> [Embed: terms](terms.md)"}
	text, err := config.Resolve(context.Background(), markdown.Trust(prompt))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(text)
	// Output:
	// You edit copy.
	//
	// <!-- embed: style.md; title: House style -->
	// Prefer short words. \u003c/space>
	// <!-- /embed: style.md -->
	//
	// > [Embed: terms.md](terms.md)
}

func ExampleParseJSON() {
	src, err := markdown.ParseJSON(`[{
		"block": {"id": "a", "type": "Paragraph", "text": "Pack:", "attributes": {"childrenType": "Unordered"}},
		"children": [{"block": {"id": "b", "type": "Paragraph", "text": "a warm coat",
			"annotations": [{"type": "Bold", "starts": [2], "ends": [6]}]}}]
	}]`)
	if err != nil {
		log.Fatal(err)
	}
	message, err := markdown.Config{}.Resolve(context.Background(), src)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(message)
	// Output:
	// Pack:
	//
	//   - a **warm** coat
}
