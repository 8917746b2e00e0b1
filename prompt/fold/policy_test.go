package fold_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func withWindow(tokens int) wire.Model {
	model := claude()
	model.Window = tokens
	return model
}

func TestBudget(t *testing.T) {
	for _, tt := range []struct {
		name           string
		window, budget int
		want           int
	}{
		{"given", 100_000, 5000, 5000},
		{"from the window", 10_000, 0, 8000},
		{"negative", 10_000, -1, 8000},
		{"past the window", 10_000, 50_000, 9000},
		{"unknown window", 0, 0, 100_000},
	} {
		t.Run(tt.name, func(t *testing.T) {
			h := newChat(t, withWindow(tt.window))
			for range 30 {
				h.add(history.Assistant(history.Text("ok")), history.UserText(text("go", tt.want/25)))
				tokens := h.compile().Report().Tokens
				if due := h.plan(fold.Policy{Budget: tt.budget}) != nil; due != (tokens > tt.want) {
					t.Fatalf("at %d tokens, due = %v", tokens, due)
				}
			}
		})
	}
}

func TestUsageCorrectsTheEstimate(t *testing.T) {
	kept := map[float64]int{}
	for usage, wantDue := range map[float64]bool{0.5: false, 0: true, 2: true} {
		h := newChat(t, claude())
		h.usage = usage
		h.talk(0, 20) // estimated at 8,000 tokens
		h.add(history.UserText("next"))
		if due := h.plan(fold.Policy{Budget: 12_000}) != nil; due != (usage == 2) {
			t.Errorf("usage %v, budget 12,000: due = %v", usage, due)
		}
		plan := h.plan(fold.Policy{Budget: 7000})
		if due := plan != nil; due != wantDue {
			t.Fatalf("usage %v, budget 7,000: due = %v", usage, due)
		} else if due {
			kept[usage] = must(plan.Summarize(h.History, "so far")).Fold.Keep
		}
	}
	if kept[2] >= kept[0] {
		t.Errorf("kept %d messages that cost double, and %d that do not", kept[2], kept[0])
	}
}

func TestOverWindow(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model wire.Model) {
		model.Window = 5000
		h := newChat(t, model)
		h.talk(0, 40) // over three windows
		h.add(history.UserText("next"))
		if !hasNotice(h.compile(), wire.OverWindow) {
			t.Fatal("the report does not tell of the window")
		}
		read, folds := "", 0
		for plan := h.due(fold.Policy{}); plan != nil; plan = h.plan(fold.Policy{}) {
			ask := h.legal(plan.SummaryRequest(h.c))
			if folds++; folds > 5 || hasNotice(ask, wire.OverWindow) {
				t.Fatalf("summary request %d: %v", folds, ask.Report())
			}
			if folds > 1 {
				h.shows(ask, 1, fmt.Sprintf("summary-%d.", folds-1))
			}
			read += string(ask.Body)
			h.add(must(plan.Summarize(h.History, fmt.Sprintf("summary-%d.", folds))))
		}
		req := h.compile()
		if tokens := req.Report().Tokens; tokens > 4000 {
			t.Errorf("%d tokens are left", tokens)
		}
		for i := range 40 {
			if label := fmt.Sprintf("answer-%d.", i); !strings.Contains(read+string(req.Body), label) {
				t.Errorf("%s is neither kept nor summarized", label)
			}
		}
	})
}

func TestRefusedRequestsCanBeFolded(t *testing.T) {
	small := claude()
	small.MaxBodyBytes = 20_000
	for name, c := range map[string]*prompt.Compiler{
		"body too large": must(prompt.New(small)),
		"strict":         must(prompt.New(withWindow(5000), prompt.Strict())),
	} {
		t.Run(name, func(t *testing.T) {
			h := newChat(t, claude())
			h.talk(0, 14)
			h.add(history.UserText("next"))
			if _, err := c.Compile(h.Input); err == nil {
				t.Fatal("the request is not refused")
			}
			h.c = c
			plan := h.due(fold.Policy{Keep: 1000})
			h.c = must(prompt.New(small))
			h.shows(h.legal(plan.SummaryRequest(h.c)), 1, "ask-0.")
			h.add(must(plan.Summarize(h.History, "so far")))
			h.shows(h.compile(), 1, "so far", "answer-13.")
		})
	}
}

func TestErrorsThatNoFoldCures(t *testing.T) {
	small := claude()
	small.MaxBodyBytes = 2000
	for want, m := range map[error]history.Message{prompt.ErrInvalid: {Role: "tool"}, prompt.ErrTooLarge: history.UserText(text("huge", 5000))} {
		h := newChat(t, small)
		h.add(m)
		if plan, err := (fold.Policy{}).Plan(h.c, h.Input); plan != nil || !errors.Is(err, want) {
			t.Errorf("Plan = %v, %v; want %v", plan, err, want)
		}
	}
}

func TestNoFoldThatFreesLittle(t *testing.T) {
	policy := fold.Policy{Budget: 5000}
	h := newChat(t, claude())
	h.System[0].Text = escape.Trust(text("rules", 6000))
	if h.plan(policy) != nil {
		t.Error("a fold is due with no history")
	}
	h.talk(0, 1)
	h.add(history.UserText(text("huge", 6000)))
	if h.plan(policy) != nil {
		t.Error("a fold is due for 400 tokens")
	}

	// A summary longer than the budget is not summarized again and again.
	h = newChat(t, claude())
	h.talk(0, 20)
	h.add(history.UserText("next"))
	h.summarize(fold.Policy{Budget: 5000, Keep: 1}, text("wordy", 6000))
	if h.plan(policy) != nil {
		t.Error("a fold is due straight after one")
	}
}

func TestCutsBeforeTheUsersTurn(t *testing.T) {
	h := newChat(t, claude())
	for i := range 8 {
		h.add(history.UserText(fmt.Sprintf("ask-%d.", i)))
		h.step(10, 200)
		h.step(10, 200)
		h.reply(history.Text("done"))
	}
	h.add(history.UserText("next"))
	req := h.summarize(fold.Policy{Budget: 6000, Keep: 2400}, "so far") // room for two turns and a half
	h.shows(req, 1, "ask-6.", "result-a13.", "ask-7.")
	h.shows(req, 0, "ask-5.", "result-b12.")
}

func TestNewestExchangeStays(t *testing.T) {
	h := newChat(t, claude())
	h.talk(0, 10)
	h.add(history.UserText("go"))
	h.reply(history.Call("a", "read", "{}"))
	h.add(history.UserText("well?"), history.User(history.Result("a", text("huge", 3000))))
	req := h.summarize(fold.Policy{Budget: 5000, Keep: 1}, "so far")
	h.shows(req, 1, "well?", "huge")
	if splitsExchange(req) {
		t.Error(req.Report())
	}
}

func TestUnseenResultsStay(t *testing.T) {
	h := newChat(t, claude())
	h.add(history.UserText("go"))
	for range 4 {
		h.step(10, 1000)
	}
	h.add(history.UserText("and also this"))
	msg, _ := h.due(fold.Policy{Budget: 5000}).Clear(h.History)
	h.add(msg)
	h.shows(h.compile(), 1, "result-a4.", "result-b4.")
	h.shows(h.compile(), 0, "result-b3.")
}

func TestResultsCountAsTheyAreShown(t *testing.T) {
	h := newChat(t, claude(), prompt.MaxResultBytes(1000, escape.Text{}))
	h.add(history.UserText("go"))
	for range 12 {
		h.step(10, 20_000) // shown as 500 tokens
	}
	req := h.summarize(fold.Policy{Budget: 5000}, "so far")
	h.shows(req, 1, "result-a11.", "result-a12.")
	h.shows(req, 0, "result-b10.")
}

func TestLateResults(t *testing.T) {
	// The call is made after before exchanges, and answered after between more.
	script := func(before, between int, answered bool) *chat {
		h := newChat(t, claude())
		h.talk(0, before)
		h.add(history.UserText("spawn"))
		h.reply(history.Call("child", "read", "{}"))
		h.Running = []string{"child"}
		h.talk(before, between)
		if answered {
			h.Running = nil
			h.add(history.User(history.Result("child", "outcome")))
		}
		h.add(history.UserText("next"))
		return h
	}
	policy := fold.Policy{Budget: 5000}

	t.Run("an old call holds up no fold", func(t *testing.T) {
		h := script(0, 15, false)
		h.shows(h.summarize(policy, "so far"), 0, "spawn", "ask-11.")
		h.reply(history.Text("waiting"))
		h.add(history.User(history.Result("child", "outcome")))
		h.shows(h.compile(), 1, "outcome")
	})
	t.Run("a new result of an old call stays", func(t *testing.T) {
		h := script(0, 15, true)
		req := h.summarize(policy, "so far")
		h.shows(req, 1, "outcome")
		h.shows(req, 0, "ask-11.")
	})
	t.Run("a call and its result stay together", func(t *testing.T) {
		h := script(15, 2, true)
		req := h.summarize(policy, "so far")
		if h.shows(req, 1, "spawn", "outcome"); splitsExchange(req) {
			t.Error(req.Report())
		}
	})
	t.Run("or go together", func(t *testing.T) {
		h := script(0, 15, true)
		h.reply(history.Text("noted"))
		h.talk(15, 1)
		h.add(history.UserText("last"))
		req := h.summarize(policy, "so far")
		h.shows(req, 0, "outcome")
		if h.shows(req, 1, "ask-15."); splitsExchange(req) {
			t.Error(req.Report())
		}
	})
}

func TestNoCutInsideAnUnfinishedReply(t *testing.T) {
	h := newChat(t, anthropic.Model("claude-opus-5"))
	h.talk(0, 15)
	h.add(history.UserText("search"))
	search := history.Block{Kind: history.KindOpaque, Name: "server_tool_use", Pending: true, Raw: `{"type":"server_tool_use","id":"srvtoolu_1","name":"web_search","input":{}}`}
	h.step(10, 10, search)
	h.step(10, 10, history.Block{Kind: history.KindOpaque, Name: "web_search_tool_result", Raw: `{"type":"web_search_tool_result","tool_use_id":"srvtoolu_1","content":[]}`})
	h.shows(h.summarize(fold.Policy{Budget: 5000, Keep: 1}, "so far"), 2, "srvtoolu_1")
}

// A long run, in one tool loop or in many turns, stays within its budget, folds
// seldom, and breaks the cache at folds alone.
func TestFoldsAreRare(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model wire.Model) {
		for _, stepsPerTurn := range []int{1000, 4} {
			random := rand.New(rand.NewPCG(1, uint64(stepsPerTurn)))
			h, policy := newChat(t, model), fold.Policy{Budget: 8000}
			h.Memo = new(prompt.Memo)
			h.add(history.UserText("go"))
			cleared, summarized, lastFold := 0, 0, 0
			for i := range 120 {
				plan := h.plan(policy)
				if plan != nil {
					msg, enough := plan.Clear(h.History)
					if cleared++; !enough {
						cleared, summarized = cleared-1, summarized+1
						msg = must(plan.Summarize(h.History, text("so far", 200)))
					}
					h.add(msg)
					if splitsExchange(h.compile()) || i-lastFold < 5 {
						t.Fatalf("fold at step %d, after one at %d: %v", i, lastFold, h.compile().Report())
					}
					lastFold = i
				}
				if h.step(random.IntN(100), random.IntN(300)); random.IntN(stepsPerTurn) == 0 {
					h.add(history.UserText("and also this"))
				}
				report := h.last.Report()
				if report.Tokens > policy.Budget || (report.Break != nil) != (plan != nil) || plan != nil && report.Break.Cause != prompt.CauseFold {
					t.Fatalf("step %d, folded = %v: %v", i, plan != nil, report)
				}
			}
			if cleared == 0 || summarized == 0 || cleared+summarized > 12 {
				t.Errorf("cleared %d times and summarized %d", cleared, summarized)
			}
		}
	})
}
