package fold_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func Example() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	policy := fold.Policy{Budget: 15_000}

	var in prompt.Input
	for turn := 1; turn <= 20; turn++ {
		in.History = append(in.History, history.UserText(strings.Repeat("Tell me more. ", 300)))
		if in.History, err = policy.Apply(ctx, c, in, send); err != nil {
			log.Print(err) // nothing is lost, and the next turn tries again
		}
		req, err := c.Compile(in)
		if err != nil {
			log.Fatal(err)
		}
		if b := req.Report().Break; b != nil {
			fmt.Printf("turn %d: cache break (%s), %d messages sent of %d stored\n", turn, b.Cause, len(req.Messages()), len(in.History))
		}
		reply, err := send(ctx, req)
		if err != nil {
			log.Fatal(err)
		}
		in.History = append(in.History, reply.Message)
	}
	// Output:
	// turn 10: cache break (fold), 4 messages sent of 20 stored
	// turn 18: cache break (fold), 4 messages sent of 37 stored
}

// send stands in for the provider.
func send(_ context.Context, req *prompt.Request) (wire.Reply, error) {
	return req.Accept([]byte(`{"type":"message","role":"assistant","content":[{"type":"text","text":"The user keeps asking for more."}],"stop_reason":"end_turn"}`))
}
