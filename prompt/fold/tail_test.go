package fold_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// tail returns the messages that the newest summary keeps, and all that follow.
func tail(msgs []history.Message) []history.Message {
	for i, m := range slices.Backward(msgs) {
		if m.Fold != nil && m.Fold.Summary != "" {
			return slices.Clone(msgs[i-m.Fold.Keep:])
		}
	}
	return slices.Clone(msgs)
}

func TestTailGivesTheSameRequest(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model wire.Model) {
		for seed := range uint64(6) {
			random := rand.New(rand.NewPCG(seed, 1))
			h := newChat(t, model)
			h.usage, h.Now = 1.5, time.Unix(1.8e9, 0)
			for i := range 24 {
				h.Now = h.Now.Add(time.Duration(1+random.IntN(40)) * time.Minute)
				h.Context = []inject.Result{{Source: "notes", Err: errors.New("it is down")}}
				if random.IntN(3) == 0 {
					h.Context[0] = inject.Result{Source: "notes", Injections: []inject.Injection{
						{Namespace: "a", Text: "the same"}, {Namespace: "b", Text: fmt.Sprint("version ", i)},
					}}
				}
				h.add(history.UserText(text("ask", 100)))
				if random.IntN(4) == 0 {
					planned := *h // a host that loads only the tail also folds only that
					if random.IntN(2) == 0 {
						planned.History = tail(h.History)
					}
					if plan := planned.plan(fold.Policy{Force: true, Keep: 1 + random.IntN(2)*300}); plan != nil {
						h.add(must(plan.Summarize(planned.History, fmt.Sprint("up to ", i))))
					}
				}
				short := h.Input
				short.History = tail(h.History)
				whole, loaded := h.compile(), must(h.c.Compile(short))
				if !bytes.Equal(whole.Body, loaded.Body) || whole.Report().Tokens != loaded.Report().Tokens || hasNotice(whole, wire.StaleSummary) {
					t.Fatalf("seed %d, turn %d: all messages give %v\n%s\nand the tail %v\n%s", seed, i, whole.Report(), whole.Body, loaded.Report(), loaded.Body)
				}
				if seed%2 == 0 && i == 0 {
					h.step(10, 10)
				}
				h.reply(history.Text(text("answer", 50)))
			}
		}
	})
}

func TestCarriedStateIsErased(t *testing.T) {
	h := newChat(t, claude())
	h.Context = []inject.Result{state("notes", "a secret")}
	h.talk(0, 5)
	h.summarize(fold.Policy{Force: true}, "so far")
	if erased := must(prompt.Erase(h.History, func(source, _ string) bool { return source == "notes" })); strings.Contains(stored(erased), "a secret") {
		t.Error("the fold still has the text")
	}
}

func TestEditUnderASummaryIsReported(t *testing.T) {
	h := newChat(t, claude())
	for round := range 2 {
		h.talk(10*round, 10)
		h.summarize(fold.Policy{Force: true, Keep: 1}, "so far")
	}
	replace := func(i int, with ...history.Message) []history.Message {
		return slices.Replace(slices.Clone(h.History), i, i+1, with...)
	}
	for name, c := range map[string]struct {
		msgs  []history.Message
		stale bool
	}{
		"as it was":              {h.History, false},
		"loaded in part":         {h.History[5:], false},
		"an edit":                {replace(4, history.UserText("other")), true},
		"an edit of a reply":     {replace(25, history.Assistant(history.Text("other"))), true},
		"a deletion":             {replace(4), true},
		"a deletion, later":      {replace(25), true},
		"an insertion":           {replace(4, h.History[4], history.UserText("more")), true},
		"an edit of a kept one":  {replace(len(h.History)-2, history.Assistant(history.Text("other"))), false},
		"a system message added": {replace(4, h.History[4], history.System(history.Text("Be kind."))), false},
	} {
		if got := hasNotice(must(h.c.Compile(prompt.Input{History: c.msgs})), wire.StaleSummary); got != c.stale {
			t.Errorf("%s: reported = %v", name, got)
		}
	}
}
