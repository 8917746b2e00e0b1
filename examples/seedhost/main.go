// Seedhost plays a scripted agent on Seed Hypermedia, a network of signed,
// linked documents, and prints its prompts.
//
//	go run ./examples/seedhost
//
// It runs offline: the model's replies come from script.go, and the tools and
// documents are fakes. What is real is host.go, which shows how the packages
// fit together, and every word that is sent. A conversation's first request is
// printed whole, and each later request from where the previous one ended.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// model takes appended changes to its system prompt and tools.
const model = "claude-opus-5-5"

func main() {
	requests, err := play(context.Background(), anthropic.Model(model))
	if err != nil {
		log.Fatal(err)
	}
	printRequests(os.Stdout, requests)
}

// A request is one that the host sent.
type request struct {
	conversation string
	*prompt.Request
}

func printRequests(w io.Writer, requests []request) {
	printed := map[string]int{} // messages, by conversation
	for i, r := range requests {
		report := r.Report()
		fmt.Fprintf(w, "\n════ request %d (%s): about %d tokens, %d of them as in the last\n",
			i+1, r.conversation, report.Tokens, report.Kept)
		from, continues := printed[r.conversation]
		if report.Break != nil {
			fmt.Fprintf(w, "cache break: %v\n", report.Break)
			from = 0
			continues = false
		}
		if !continues {
			for _, tool := range r.Tools() {
				fmt.Fprintf(w, "──── tool %s\n%s\n", tool.Name, tool.Description)
			}
			fmt.Fprintf(w, "──── system\n%s\n", blocksText(r.System()))
		}
		for _, m := range r.Messages()[from:] {
			fmt.Fprintf(w, "──── %s\n%s\n", m.Role, blocksText(m.Blocks))
		}
		printed[r.conversation] = len(r.Messages())
	}
}

func blocksText(blocks []wire.Block) string {
	lines := make([]string, len(blocks))
	for i, b := range blocks {
		switch b.Kind {
		case history.KindCall:
			lines[i] = fmt.Sprintf("[call %s] %s %s", b.ID, b.Name, b.Args)
		case history.KindResult:
			lines[i] = fmt.Sprintf("[result %s] %s%s", b.ID, b.Text, blocksText(b.Content))
		case wire.KindAddTool, wire.KindRemoveTool:
			lines[i] = fmt.Sprintf("[%s] %s", b.Kind, b.Name)
		default:
			lines[i] = strings.Trim(b.Text, "\n")
		}
	}
	return strings.Join(lines, "\n\n")
}
