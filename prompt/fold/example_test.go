package fold_test

import (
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
	policy := fold.Policy{Budget: 10_000}

	var in prompt.Input
	for turn := 1; turn <= 20; turn++ {
		in.History = append(in.History, history.UserText(strings.Repeat("Tell me more. ", 300)))
		if in.History, err = foldIfDue(policy, c, in); err != nil {
			log.Print(err) // nothing is lost, and the next turn tries again
		}
		req, err := c.Compile(in)
		if err != nil {
			log.Fatal(err)
		}
		if b := req.Report().Break; b != nil {
			fmt.Printf("turn %d: cache break (%s), %d messages sent of %d stored\n", turn, b.Cause, len(req.Messages()), len(in.History))
		}
		reply, err := send(req)
		if err != nil {
			log.Fatal(err)
		}
		in.History = append(in.History, reply.Message)
	}
	// Output:
	// turn 10: cache break (fold), 4 messages sent of 20 stored
	// turn 18: cache break (fold), 4 messages sent of 37 stored
}

// foldIfDue returns the history, with a fold appended if one is due.
func foldIfDue(policy fold.Policy, c *prompt.Compiler, in prompt.Input) ([]history.Message, error) {
	plan, err := policy.Plan(c, in)
	if plan == nil {
		return in.History, err
	}
	if msg, enough := plan.Clear(in.History); enough {
		return append(in.History, msg), nil
	}
	ask, err := plan.SummaryRequest(c)
	if err != nil {
		return in.History, err
	}
	reply, err := send(ask)
	if err != nil {
		return in.History, err
	}
	summary, err := fold.Summary(reply)
	if err != nil {
		return in.History, err
	}
	msg, err := plan.Summarize(in.History, summary)
	if err != nil {
		return in.History, err
	}
	return append(in.History, msg), nil
}

// send stands in for the provider.
func send(req *prompt.Request) (wire.Reply, error) {
	return req.Accept([]byte(`{"type":"message","role":"assistant","content":[{"type":"text","text":"The user keeps asking for more."}],"stop_reason":"end_turn"}`))
}
