package fold_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// apply applies a policy, and returns the requests for summaries.
func (h *chat) apply(p fold.Policy) (asked []*prompt.Request) {
	h.Helper()
	var err error
	h.History, err = p.Apply(h.T.Context(), h.c, h.Input, func(_ context.Context, req *prompt.Request) (wire.Reply, error) {
		asked = append(asked, h.legal(req, nil))
		return req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("the gist"))}), nil
	})
	if err != nil {
		h.Fatal(err)
	}
	return asked
}

func TestApplyDoesTheLeastThatIsEnough(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model wire.Model) {
		h := newChat(t, model)
		policy := fold.Policy{Budget: 5000}
		h.add(history.UserText("Read them all."))
		h.step(10, 500)
		before := stored(h.History)
		if asked := h.apply(policy); len(asked) > 0 || stored(h.History) != before {
			t.Fatal("a conversation within its budget was folded")
		}

		for range 8 {
			h.step(10, 500)
		}
		if asked := h.apply(policy); len(asked) > 0 {
			t.Error("a summary was asked for where clearing is enough")
		}
		h.shows(h.compile(), 0, "result-a1.")

		h.reply(history.Text("Done."))
		h.talk(0, 15)
		h.add(history.UserText("And now?"))
		if asked := h.apply(policy); len(asked) != 1 {
			t.Errorf("%d summaries were asked for, want 1", len(asked))
		}
		h.shows(h.compile(), 1, "the gist", "And now?")
	})
}

func TestApplyFoldsAWindowAtATime(t *testing.T) {
	h := newChat(t, claude())
	h.talk(0, 50)
	h.add(history.UserText("And now?"))
	h.model.Window = 6000
	h.c = must(prompt.New(h.model, prompt.MaxTokens(100)))
	asked := h.apply(fold.Policy{})
	for _, req := range append(asked, h.compile()) {
		if tokens := req.Report().Tokens; tokens > h.model.Window {
			t.Errorf("a request has %d tokens", tokens)
		}
	}
	if len(asked) < 3 {
		t.Errorf("%d summaries cover a history of over three windows", len(asked))
	}
}

func TestFailedApplyLeavesTheHistory(t *testing.T) {
	h := newChat(t, claude())
	h.talk(0, 20)
	for want, err := range map[error]error{io.EOF: io.EOF, fold.ErrNoSummary: nil} {
		got, err := fold.Policy{Budget: 5000}.Apply(t.Context(), h.c, h.Input, func(context.Context, *prompt.Request) (wire.Reply, error) {
			return wire.Reply{}, err
		})
		if !errors.Is(err, want) || stored(got) != stored(h.History) {
			t.Errorf("got %d messages and %v, want %d and %v", len(got), err, len(h.History), want)
		}
	}
}

func TestForce(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model wire.Model) {
		h := newChat(t, model)
		h.add(history.UserText("Hello."))
		if h.plan(fold.Policy{Force: true}) != nil {
			t.Error("a fold is planned with nothing to fold")
		}
		h.reply(history.Text("Hello."))
		h.talk(0, 8)
		if h.plan(fold.Policy{}) != nil {
			t.Fatal("a fold is due without Force")
		}
		if asked := h.apply(fold.Policy{Force: true}); len(asked) != 1 {
			t.Fatalf("%d summaries were asked for, want 1", len(asked))
		}
		h.add(history.UserText("And now?"))
		h.shows(h.compile(), 0, "ask-0.", "ask-4.")
		h.shows(h.compile(), 1, "the gist", "ask-7.", "answer-7.")
	})
}

func TestDefaultBudgetStaysUnderThePriceStep(t *testing.T) {
	model := claude()
	model.Price.Step = 10_000
	h := newChat(t, model)
	folds := 0
	for i := range 60 {
		h.add(history.UserText(text("ask", 200)))
		asked := h.apply(fold.Policy{})
		folds += len(asked)
		for _, req := range append(asked, h.compile()) {
			if tokens := req.Report().Tokens; tokens > model.Price.Step {
				t.Fatalf("turn %d has a request of %d tokens", i, tokens)
			}
		}
		h.reply(history.Text(text("answer", 200)))
	}
	if folds == 0 {
		t.Error("the conversation never reached the step")
	}
	h.talk(0, 30)
	if h.plan(fold.Policy{Budget: 100_000}) != nil {
		t.Error("the step overrode the host's own budget")
	}
}

func TestSparedResultsAreNeverCleared(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model wire.Model) {
		h := newChat(t, model)
		h.Tools = append(h.Tools, history.Tool{Name: "ask", Description: "Asks the user."})
		h.add(history.UserText("Read them all."))
		h.reply(history.Call("q1", "ask", `{}`), history.Call("q2", "ask", `{}`))
		h.add(history.User(history.Result("q1", text("on time.", 50))))
		h.step(10, 500)
		h.add(history.User(history.Result("q2", text("late.", 50))))
		for round := range 2 {
			for range 8 {
				h.step(10, 500)
			}
			h.apply(fold.Policy{Budget: 5000, Spare: []string{"other", "ask"}})
			saved := stored(h.History)
			if n := strings.Count(saved, `{"v":3,`); n != round+1 {
				t.Errorf("%d messages have stored version 3, want only the %d folds", n, round+1)
			}
			h.History = nil
			if err := json.Unmarshal([]byte(saved), &h.History); err != nil {
				t.Fatal(err)
			}
			h.shows(h.compile(), 1, "on time.", "late.")
			h.shows(h.compile(), 0, "result-a1.")
		}
	})
}
