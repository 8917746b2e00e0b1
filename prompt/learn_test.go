package prompt_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// A learner is a conversation with a provider that the test plays.
type learner struct {
	t  testing.TB
	c  *prompt.Compiler
	in prompt.Input
}

func newLearner(t testing.TB, model wire.Model, opts ...prompt.Option) *learner {
	t.Helper()
	c, err := prompt.New(model, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return &learner{t, c, prompt.Input{History: []history.Message{history.UserText("Go.")}, Memo: new(prompt.Memo)}}
}

func (l *learner) compile() *prompt.Request {
	l.t.Helper()
	req, err := l.c.Compile(l.in)
	if err != nil {
		l.t.Fatal(err)
	}
	return req
}

func (l *learner) refuse(message string) bool {
	return l.in.Learn(l.compile(), fmt.Errorf("sending: %w", &wire.ProviderError{Message: message}))
}

// answer stores a reply and the user's next words in a new Input, as a later run of the host would.
func (l *learner) answer() *prompt.Request {
	req := l.compile()
	reply := req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("Done."))})
	l.in = prompt.Input{History: append(l.in.History, reply.Message, history.UserText("More.")), Memo: l.in.Memo}
	return req
}

func adjustments(req *prompt.Request) []wire.Notice {
	return slices.DeleteFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Code != wire.Adjusted })
}

func TestAReceiptKeepsAnAdjustmentForItsModel(t *testing.T) {
	extra := prompt.Extra(`{"seed":7,"store":false}`)
	l := newLearner(t, openai.Chat("acme-1"), extra)
	hasSeed := func(req *prompt.Request) bool { return bytes.Contains(req.Body, []byte(`"seed"`)) }
	if l.in.Learn(l.compile(), nil) || l.in.Learn(l.compile(), errors.New("seed")) || l.in.Learn(nil, &wire.ProviderError{}) ||
		l.refuse("Unknown parameter: 'store'") || !hasSeed(l.compile()) {
		t.Fatal("it learned from an error that teaches nothing")
	}
	if !l.refuse("Unknown parameter: 'seed'") || l.refuse("Unknown parameter: 'seed'") {
		t.Fatal("it must learn once")
	}
	other := newLearner(t, openai.Chat("acme-2"), extra)
	if other.in = l.in; !hasSeed(other.compile()) {
		t.Error("another model lost the setting")
	}

	var sent [][]byte
	for turn := range 3 {
		req := l.answer()
		sent = append(sent, req.Body)
		notices := adjustments(req)
		if hasSeed(req) || len(notices) != 1 || notices[0].Level != wire.Repair || notices[0].Replayed != (turn > 0) || req.Report().Break != nil {
			t.Errorf("turn %d: %s\n%v", turn, req.Body, req.Report())
		}
	}
	for turn, body := range sent {
		if req, err := l.c.Replay(l.in.History, 2*turn+1); err != nil || !bytes.Equal(req.Body, body) {
			t.Errorf("turn %d does not replay: %v", turn, err)
		}
	}
	l.in.Rebase = true
	rebased, next := l.answer(), l.answer()
	if !hasSeed(rebased) || !hasSeed(next) {
		t.Error("a rebase did not forget the adjustment for good")
	}
}

func linkedImage(name string) history.Block {
	return history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", URL: "https://example.com/" + name}}
}

func TestReplacingSentMediaIsOneDeclaredBreak(t *testing.T) {
	l := newLearner(t, anthropic.Model("claude-opus-5-5"))
	l.answer()
	l.in.History = append(l.in.History, history.User(linkedImage("old")))
	l.answer()
	l.in.History = append(l.in.History, history.User(linkedImage("new")))

	if !l.refuse("Unable to download https://example.com/new") || l.compile().Report().Break != nil {
		t.Fatalf("new media broke the cache: %v", l.compile().Report())
	}
	if !l.refuse("Unable to download https://example.com/old") {
		t.Fatal("it did not learn")
	}
	report := l.answer().Report()
	if report.Break == nil || report.Break.Cause != prompt.CauseMedia || report.Kept == 0 || report.Kept >= report.Previous {
		t.Errorf("got %v", report)
	}
	next := l.compile()
	warm, ok := next.Warm()
	if !ok || next.Report().Break != nil || bytes.Contains(slices.Concat(next.Body, warm.Body), []byte("example.com")) {
		t.Errorf("got %s\n%v", next.Body, next.Report())
	}
}

func TestLearningEnds(t *testing.T) {
	l := newLearner(t, openai.Chat("acme-1"), prompt.Extra(`{"max_tokens":900}`))
	contradictions := []string{"Unsupported: 'max_tokens'. Use 'max_new_tokens'", "Unsupported: 'max_new_tokens'. Use 'max_tokens'"}
	tries := 0
	for tries < 100 && l.refuse(contradictions[tries%2]) {
		tries++
	}
	if tries != 8 {
		t.Errorf("it learned %d times", tries)
	}
}

func TestOnlyAStatedWindowIsKept(t *testing.T) {
	for message, want := range map[string]int{"Input is too long for requested model.": 0, "prompt is too long: 9000 tokens > 8192 maximum": 8192} {
		l := newLearner(t, openai.Chat("acme-1"))
		if !l.refuse(message) || l.refuse(message) {
			t.Errorf("%s: it must learn once", message)
		}
		if report := l.answer().Report(); report.Window == 0 || report.Window >= report.Tokens {
			t.Errorf("%s: a refused request of %d tokens has a window of %d", message, report.Tokens, report.Window)
		}
		if got := l.compile().Report().Window; got != want {
			t.Errorf("%s: the next turn has a window of %d", message, got)
		}
	}
}

// BenchmarkAdjusted times a warm compile of about 100 KB, with and without an adjustment to make.
func BenchmarkAdjusted(b *testing.B) {
	for name, refusal := range map[string]string{"none": "", "setting": "Unknown parameter: 'top_k'", "media": "Could not process image"} {
		b.Run(name, func(b *testing.B) {
			l := newLearner(b, anthropic.Model("claude-sonnet-4-5"), prompt.Extra(`{"top_k":5}`))
			l.in.History = append(l.in.History, history.User(linkedImage("a")))
			l.refuse(refusal)
			for range 100 {
				l.answer()
				l.in.History = append(l.in.History, history.UserText(strings.Repeat("some words here ", 56)))
			}
			for b.Loop() {
				l.compile()
			}
		})
	}
}

// A memo keeps what a format noted of each message, which must not show in any report.
func TestAMemoKeepsAFormatsNotices(t *testing.T) {
	l := newLearner(t, bedrock.Model("us.anthropic.claude-opus-5-5"))
	l.in.Tools = []history.Tool{{Name: "run"}}
	for calls := 1; calls <= 4; calls++ {
		id := fmt.Sprint("call_", calls)
		reply := l.compile().AcceptReply(wire.Reply{Message: history.Assistant(history.Call(id, "run", `{"":1}`))})
		l.in.History = append(l.in.History, reply.Message, history.User(history.Result(id, "Done.")))
		cold := *l
		cold.in.Memo = nil
		want, got := cold.compile().Report().Notices, l.compile().Report().Notices
		if !slices.Equal(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
		if renamed := slices.DeleteFunc(got, func(n wire.Notice) bool { return n.Code != wire.Renamed }); len(renamed) != calls {
			t.Errorf("%d calls have the notices %v", calls, renamed)
		}
	}
}

// A memo keeps adjusted messages, which must not show in any request or report.
func TestAMemoKeepsAdjustments(t *testing.T) {
	for _, model := range []wire.Model{anthropic.Model("claude-opus-5-5"), openai.Responses("gpt-5.6-sol"), openai.OpenRouter("anthropic/claude-opus-5.5")} {
		l := newLearner(t, model, prompt.Extra(`{"service_tier":"flex"}`))
		for i, refusal := range []string{
			"Could not process image", "Unknown parameter: 'service_tier'", "A maximum of 1 blocks with cache_control may be provided",
			"This model does not support image input", "cache_control is not supported",
		} {
			l.in.History = append(l.in.History, history.User(linkedImage(fmt.Sprint(i))))
			if !l.refuse(refusal) {
				t.Errorf("%s did not learn from %q", model.ID, refusal)
			}
			for range 3 {
				cold := *l
				cold.in.Memo = nil
				want, got := cold.compile(), l.answer()
				if !json.Valid(got.Body) || !bytes.Equal(got.Body, want.Body) || !slices.Equal(adjustments(got), adjustments(want)) {
					t.Fatalf("%s after %q:\n%s %v\nwant\n%s %v", model.ID, refusal, got.Body, adjustments(got), want.Body, adjustments(want))
				}
				markers := bytes.Count(got.Body, []byte("cache_control")) + bytes.Count(got.Body, []byte("cache_breakpoint"))
				if i >= 2 && markers != map[bool]int{true: 1}[i < 4] {
					t.Errorf("%s after %q has %d markers", model.ID, refusal, markers)
				}
			}
		}
	}
}

func TestALearnedWindowReachesTurnsResultsAndForks(t *testing.T) {
	l := newLearner(t, openai.Chat("acme-1"))
	l.answer()
	l.refuse("prompt is too long: 9000 tokens > 8192 maximum")
	if got, want := l.c.Turn("", l.in).Window, l.compile().Report().Window; got != want {
		t.Errorf("after the refusal, modules hear of a window of %d and the report of %d", got, want)
	}
	l.answer()
	if hasCode(l.compile(), wire.Pinned) {
		t.Error("it advises a rebase, which would forget the window")
	}
	l.answer()
	l.answer()
	plan := must(fold.Policy{Force: true, Keep: 1}.Plan(l.c, l.in))
	l.in.History = afterSummary(append(l.in.History, must(plan.Summarize(l.in.History, "So far."))), "")
	l.in.History = append(l.in.History, history.Assistant(call("a")), history.User(history.Result("a", strings.Repeat("word ", 20_000))))

	for _, in := range []prompt.Input{l.in, must(l.c.Fork(l.in, "helper"))} {
		req := must(l.c.Compile(in))
		if req.Report().Window != 8192 || l.c.Turn("", in).Window != 8192 || hasCode(req, wire.OverWindow) {
			t.Errorf("agent %q has a window of %d: %v", in.Agent, req.Report().Window, req.Report())
		}
	}
}
