// Package scenario is the conversation that every framework's adapter is tested
// on: two turns of one tool call each, with signed thinking, a module whose state
// changes on each request, and a restart between the turns.
package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/prompttest"
)

// What the host says, and what its tool "lookup" returns.
const (
	System = "You look things up."
	First  = "Is a < b?"
	Second = "And now?"
	Found  = "Found it."
)

// Shown is all the text of the replies.
const Shown = "Looking. One moment.Yes.Still yes."

var replies = [][]string{
	{thinking(0), text("Looking."), call(0), text(" One moment.")},
	{thinking(1), `{"type":"hologram","n":1.0}`, text("Yes.")},
	{`{"type":"redacted_thinking","data":"aGlkZGVu"}`, call(2)},
	{thinking(3), text("Still yes.")},
}

func thinking(n int) string {
	return fmt.Sprintf(`{"type":"thinking","thinking":"Hm %d.","signature":"c2ln%04d"}`, n, n)
}

func text(s string) string { return fmt.Sprintf(`{"type":"text","text":%q}`, s) }

func call(n int) string {
	return fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":"lookup","input":%s}`, n, loopback.Args)
}

// A Scenario is the provider's side, and what outlives a restart of the host.
type Scenario struct {
	*loopback.Server
	userTexts []string
}

// Start returns a scenario whose replies are streamed or whole.
func Start(t *testing.T, stream bool) *Scenario {
	var answers []loopback.Answer
	for i, blocks := range replies {
		stop := []string{"tool_use", "end_turn"}[i%2]
		if stream {
			answers = append(answers, events(t, blocks, stop))
			continue
		}
		answers = append(answers, loopback.JSON(fmt.Sprintf(
			`{"id":"msg","type":"message","role":"assistant","content":[%s],"stop_reason":%q,"usage":{"input_tokens":12,"output_tokens":3}}`,
			strings.Join(blocks, ","), stop)))
	}
	return &Scenario{Server: loopback.Start(t, answers...)}
}

func events(t *testing.T, blocks []string, stop string) loopback.Answer {
	list := []string{`{"type":"message_start","message":{"id":"msg","type":"message","role":"assistant","content":[],"usage":{"input_tokens":12}}}`}
	for i, start := range blocks {
		var b struct{ Type, Text, Thinking, Signature string }
		if err := json.Unmarshal([]byte(start), &b); err != nil {
			t.Fatal(err)
		}
		var deltas []string
		switch b.Type {
		case "text":
			start = text("")
			deltas = []string{fmt.Sprintf(`"text_delta","text":%q`, b.Text[:2]), fmt.Sprintf(`"text_delta","text":%q`, b.Text[2:])}
		case "thinking":
			start = `{"type":"thinking","thinking":"","signature":""}`
			deltas = []string{fmt.Sprintf(`"thinking_delta","thinking":%q`, b.Thinking), fmt.Sprintf(`"signature_delta","signature":%q`, b.Signature)}
		case "tool_use":
			start = strings.Replace(start, loopback.Args, "{}", 1)
			deltas = []string{fmt.Sprintf(`"input_json_delta","partial_json":%q`, loopback.Args)}
		}
		list = append(list, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, i, start))
		for _, delta := range deltas {
			list = append(list, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"type":%s}}`, i, delta))
		}
		list = append(list, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, i))
	}
	return loopback.Events(append(list,
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":3}}`, stop), `{"type":"message_stop"}`)...)
}

// Boot returns what a host makes when it starts. The compiler is strict, so a
// repair or a break is an error.
func (s *Scenario) Boot(t *testing.T) (*prompt.Compiler, *inject.Registry) {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"), prompt.Strict())
	if err != nil {
		t.Fatal(err)
	}
	modules := new(inject.Registry)
	if err := modules.Add("progress", inject.Func(func(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
		s.userTexts = append(s.userTexts, turn.UserText)
		return []inject.Injection{{Text: state(len(s.Requests()))}}, nil
	})); err != nil {
		t.Fatal(err)
	}
	return c, modules
}

func state(n int) string { return fmt.Sprintf("This is step %d.", n) }

// Check fails the test unless each request extends the last, and the final one
// holds every earlier reply exactly and all that the host and the module said.
func (s *Scenario) Check(t *testing.T) {
	t.Helper()
	bodies := s.Bodies()
	if len(bodies) != len(replies) {
		t.Fatalf("got %d requests, want %d", len(bodies), len(replies))
	}
	prompttest.ExtendsBodies(t, anthropic.Model("claude-opus-5-5"), bodies...)

	want := map[string]int{System: 1, Second: 1, Found: 2, `"input_schema"`: 1}
	for i, blocks := range replies {
		want[state(i)] = 1
		if i < len(replies)-1 {
			want[`"content":[`+strings.Join(blocks, ",")+`]`] = 1
		}
	}
	last := strings.ReplaceAll(string(bodies[len(bodies)-1]), `,"cache_control":{"type":"ephemeral"}`, "")
	for part, n := range want {
		if got := strings.Count(last, part); got != n {
			t.Errorf("the last request has %s %d times, want %d:\n%s", part, got, n, last)
		}
	}
	if want := []string{First, "", Second, ""}; !slices.Equal(s.userTexts, want) {
		t.Errorf("the module saw the user say %q, want %q", s.userTexts, want)
	}
}
