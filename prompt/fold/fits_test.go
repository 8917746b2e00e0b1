package fold_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// anyText returns prose, a table or base64 of up to so many bytes. Most are far shorter.
func anyText(random *rand.Rand, most int) string {
	size := 1 + random.IntN(most)>>random.IntN(8)
	var out strings.Builder
	for kind := random.IntN(3); out.Len() < size; {
		switch kind {
		case 0:
			out.WriteString("the box is on the shelf ")
		case 1:
			fmt.Fprintf(&out, "%d,%d\n", random.IntN(9000), random.IntN(50))
		default:
			out.WriteString(base64.StdEncoding.EncodeToString([]byte{byte(random.Uint32()), byte(random.Uint32()), 7}))
		}
	}
	return out.String()
}

// After Apply a request fits the window, or the error names a part that no fold can shrink.
func TestRequestFitsAfterApply(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model wire.Model) {
		t.Parallel()
		seen := map[string]int{}
		for seed := range uint64(6) {
			converse(t, model, rand.New(rand.NewPCG(seed, uint64(len(model.ID)))), seen)
		}
		for _, event := range []string{"cleared", "summarized", "called", "cut", "gave way", "too large"} {
			if seen[event] == 0 {
				t.Errorf("no conversation came to %q: %v", event, seen)
			}
		}
	})
}

func converse(t *testing.T, model wire.Model, random *rand.Rand, seen map[string]int) {
	window := 3000 + random.IntN(5000)
	model.Window = window
	h := newChat(t, model, prompt.MaxResultBytes(window<<random.IntN(4), escape.Text{}), prompt.CountTokens(nil))
	h.Tools = append(h.Tools, prompt.ReadBackTool())
	h.usage = float64(random.IntN(2)) * 1.3
	policy := fold.Policy{Budget: random.IntN(2) * random.IntN(2*window), KeepResults: random.IntN(2) * 2}
	send := func(_ context.Context, req *prompt.Request) (wire.Reply, error) {
		if tokens := h.legal(req, nil).Report().Tokens; tokens > window {
			t.Fatalf("a summary request has %d tokens, and the window %d", tokens, window)
		}
		if len(req.Tools()) > 1 && random.IntN(3) == 0 {
			seen["called"]++
			return wire.Reply{Message: history.Assistant(history.Call("x", "read", "{}")), Stop: wire.StopToolCalls}, nil
		}
		return wire.Reply{Message: history.Assistant(history.Text(text("so far", random.IntN(100))))}, nil
	}

	h.add(history.UserText("go"))
	for step := range 25 {
		passages := inject.Result{Source: "search"}
		for range random.IntN(4) / 3 * 12 {
			passages.Injections = append(passages.Injections, inject.Injection{Text: anyText(random, 2*window), Note: true})
		}
		h.Context = []inject.Result{state("clock", fmt.Sprint("step ", step)), passages}
		h.Context[0].Required = true
		before, length := must(h.c.Compile(h.Input)).Report(), len(h.History)

		var err error
		h.History, err = policy.Apply(t.Context(), h.c, h.Input, send)
		req := h.compile()
		var tooLarge *fold.TooLargeError
		switch tokens := req.Report().Tokens; {
		case errors.As(err, &tooLarge):
			if seen["too large"]++; tooLarge.Source != "user" || tooLarge.Tokens <= window || !errors.Is(err, prompt.ErrTooLarge) {
				t.Fatalf("step %d: %v", step, err)
			}
			h.History = h.History[:length-1] // the host takes the message back
			h.add(history.UserText("never mind"))
			continue
		case err != nil && !errors.Is(err, fold.ErrNoSummary), tokens > window:
			t.Fatalf("step %d: %d tokens in a window of %d, and the error is %v", step, tokens, window, err)
		case tokens > before.Tokens && !strings.Contains(before.String(), string(wire.NoRoom)):
			t.Fatalf("step %d: a fold took the request from %d to %d tokens", step, before.Tokens, tokens)
		}
		h.shows(req, 1, fmt.Sprint("step ", step, `\n`))
		for _, m := range h.History[length:] {
			for event, happened := range map[string]bool{"cleared": m.Fold.ClearResults, "summarized": m.Fold.Summary != "", "cut": m.Fold.MaxResultBytes > 0} {
				if happened {
					seen[event]++
				}
			}
		}
		if hasNotice(req, wire.NoRoom) {
			seen["gave way"]++
		}

		if random.IntN(3) == 0 {
			h.reply(history.Text(anyText(random, window/4)))
			h.add(history.UserText(anyText(random, 6*window)))
			continue
		}
		var calls, results []history.Block
		for n := range 1 + random.IntN(4) {
			id := fmt.Sprintf("c%d_%d", step, n)
			calls = append(calls, history.Call(id, "read", fmt.Sprintf(`{"path":%q}`, anyText(random, window/8))))
			results = append(results, history.Result(id, anyText(random, 12*window)))
		}
		h.reply(calls...)
		h.add(history.User(results...))
	}
}

func TestModelThatCallsToolsIsMadeToSummarize(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model wire.Model) {
		h := newChat(t, model)
		h.add(history.UserText("go"))
		h.step(10, 10)
		h.reply(history.Text("done"))
		h.talk(0, 20)
		h.add(history.UserText("next"))
		var bodies []string
		msgs, err := fold.Policy{Budget: 5000}.Apply(t.Context(), h.c, h.Input, func(_ context.Context, req *prompt.Request) (wire.Reply, error) {
			bodies = append(bodies, string(h.legal(req, nil).Body))
			if strings.Contains(string(req.Body), "Reads a file.") { // it ignores the tool choice
				return wire.Reply{Message: history.Assistant(history.Call("x", "read", "{}"))}, nil
			}
			return wire.Reply{Message: history.Assistant(history.Text("the gist"))}, nil
		})
		if err != nil || len(msgs) != len(h.History)+1 {
			t.Fatal(err)
		}
		for i := 1; i < len(bodies); i++ {
			if bodies[i] == bodies[i-1] {
				t.Errorf("request %d repeats the one before", i+1)
			}
		}
	})
}

func TestSummaryRequestThatIsRefusedGetsShorter(t *testing.T) {
	h := newChat(t, withWindow(10_000))
	h.talk(0, 20)
	h.add(history.UserText("next"))
	var err error
	h.History, err = fold.Policy{}.Apply(t.Context(), h.c, h.Input, func(_ context.Context, req *prompt.Request) (wire.Reply, error) {
		if req.Report().Tokens > 6000 {
			return wire.Reply{}, &wire.ProviderError{Message: "prompt is too long"}
		}
		return wire.Reply{Message: history.Assistant(history.Text("the gist"))}, nil
	})
	if tokens := h.compile().Report().Tokens; err != nil || tokens > 6000 {
		t.Errorf("%d tokens are left, and the error is %v", tokens, err)
	}
}

func TestBudgetThatCannotBeMetIsNotChased(t *testing.T) {
	h := newChat(t, claude())
	h.System[0].Text = escape.Trust(text("rules", 6000))
	summaries := 0
	for i := range 40 {
		h.talk(i, 1)
		summaries += len(h.apply(fold.Policy{Budget: 2000}))
	}
	if tokens := h.compile().Report().Tokens; summaries > 3 || tokens > 15_000 {
		t.Errorf("%d summaries leave %d tokens", summaries, tokens)
	}
}

func TestNoFoldEnlargesARequest(t *testing.T) {
	h := newChat(t, claude())
	h.talk(0, 3)
	msgs, err := fold.Policy{Force: true}.Apply(t.Context(), h.c, h.Input, func(context.Context, *prompt.Request) (wire.Reply, error) {
		return wire.Reply{Message: history.Assistant(history.Text(text("wordy", 2000)))}, nil
	})
	if !errors.Is(err, fold.ErrNoSummary) || len(msgs) != len(h.History) {
		t.Errorf("%d messages were added, and the error is %v", len(msgs)-len(h.History), err)
	}
}

func TestErrorNamesWhatIsTooLarge(t *testing.T) {
	for source, enlarge := range map[string]func(*chat){
		"section:rules": func(h *chat) { h.System[0].Text = escape.Trust(text("rules", 9000)) },
		"tools":         func(h *chat) { h.Tools[0].Description = text("reads", 9000) },
		"module:policy": func(h *chat) {
			h.Context = []inject.Result{state("policy", text("never", 9000))}
			h.Context[0].Required = true
		},
	} {
		h := newChat(t, withWindow(5000))
		h.add(history.UserText("go"))
		enlarge(h)
		var tooLarge *fold.TooLargeError
		if _, err := (fold.Policy{}).Apply(t.Context(), h.c, h.Input, nil); !errors.As(err, &tooLarge) || tooLarge.Source != source {
			t.Errorf("got %v, want an error that names %s", err, source)
		}
	}
}
