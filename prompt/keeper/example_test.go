package keeper_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/keeper"
	"github.com/stet/stet/prompt/wire"
)

// A user answers after eight minutes, and the five-minute cache is still warm.
func Example() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}
	k := &keeper.Keeper{Send: func(_ context.Context, conversation string, _ *prompt.Request) (wire.Reply, error) {
		fmt.Println("keep-alive for", conversation) // a real host posts the request here
		return wire.Reply{}, nil
	}}

	start := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	in := prompt.Input{Now: start, History: []history.Message{history.UserText(strings.Repeat("A long question. ", 500))}}
	req, err := c.Compile(in)
	if err != nil {
		log.Fatal(err)
	}
	k.Keep("chat-1", req, in.Now)
	reply := req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("An answer."))})

	// A real host starts k.Run once, in place of this.
	k.Tick(context.Background(), start.Add(270*time.Second))

	in.History = append(in.History, reply.Message, history.UserText("Go on."))
	in.Now = start.Add(8 * time.Minute)
	in.Warmed = k.Warmed("chat-1")
	req, err = c.Compile(in)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("cold:", req.Report().Cold)
	// Output:
	// keep-alive for chat-1
	// cold: false
}
