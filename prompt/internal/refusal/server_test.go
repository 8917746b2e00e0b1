package refusal_test

import (
	"context"
	"testing"

	"github.com/stet/stet/internal/testing/llamatest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/relay"
)

func TestARealServerTeachesItsWindow(t *testing.T) {
	const window = 2048
	client := relay.Client{BaseURL: llamatest.Start(t, "--ctx-size", "2048")}
	c, err := prompt.New(openai.LlamaCpp("tiny"), prompt.MaxTokens(4))
	if err != nil {
		t.Fatal(err)
	}
	in := prompt.Input{History: append(chatter(2*window), history.UserText("Go."))}
	req, err := c.Compile(in)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Send(context.Background(), req); !in.Learn(req, err) {
		t.Fatalf("nothing was learned from %v", err)
	}
	if req, err = c.Compile(in); err != nil || req.Report().Window != window {
		t.Errorf("got a window of %d, and %v", req.Report().Window, err)
	}
}
