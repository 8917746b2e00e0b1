package fold_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// An agent makes one call on each request, ten seconds apart, and is billed by a simulator.
type agent struct {
	*testing.T
	prompt.Input
	policy   fold.Policy
	compiler *prompt.Compiler
	provider cache.Simulator
	steps    int
	// afterFolds has the bill of the first request after each fold.
	afterFolds []cache.Bill
}

func newAgent(t *testing.T, policy fold.Policy) *agent {
	return &agent{T: t, policy: policy, compiler: must(prompt.New(claude())), provider: cache.Simulator{Model: claude()}, Input: prompt.Input{
		System:  []system.Section{system.Guide()},
		Tools:   []history.Tool{{Name: "run", Description: "Runs.", Schema: `{"type":"object"}`}},
		History: []history.Message{history.UserText(text("task", 5000))},
		Now:     time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC),
	}}
}

func (a *agent) run(steps int) *agent {
	for range steps {
		before := len(a.History)
		a.History = must(a.policy.Apply(a.T.Context(), a.compiler, a.Input, nil))
		req := must(a.compiler.Compile(a.Input))
		step := must(a.provider.Add(req.Body, a.Now))
		if len(a.History) > before {
			a.afterFolds = append(a.afterFolds, step.Bill)
			if kept := wholeResults(req); kept != a.policy.KeepResults {
				a.Fatalf("a fold leaves %d results", kept)
			}
		}
		a.steps++
		id := fmt.Sprint("call", a.steps)
		reply := req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text(text("said", 100)), history.Call(id, "run", "{}"))})
		a.History = append(a.History, reply.Message, history.User(history.Result(id, text("outcome", 500))))
		a.Now = a.Now.Add(10 * time.Second)
	}
	return a
}

func wholeResults(req *prompt.Request) (n int) {
	for _, b := range req.Report().Blocks {
		if b.Kind == history.KindResult && len(b.Text) > 500 {
			n++
		}
	}
	return n
}

func TestResultsAreClearedWhenThatPays(t *testing.T) {
	plain, thrifty := newAgent(t, fold.Policy{}).run(70), newAgent(t, fold.Policy{KeepResults: 3}).run(70)
	if len(plain.afterFolds) > 0 || len(thrifty.afterFolds) < 2 || len(thrifty.afterFolds) > 4 {
		t.Fatalf("%d folds without KeepResults, and %d with it", len(plain.afterFolds), len(thrifty.afterFolds))
	}
	if with, without := thrifty.provider.Total().Cost, plain.provider.Total().Cost; with > 0.9*without {
		t.Errorf("clearing costs %.0f, and keeping %.0f", with, without)
	}
	// Each clearing reads all that is before the first result that it clears.
	read := 5000
	for i, bill := range thrifty.afterFolds {
		if bill.Read <= read {
			t.Errorf("the request after fold %d reads only %d tokens", i+1, bill.Read)
		}
		read = bill.Read
	}
}

func TestResultsAreClearedWhenTheCacheIsCold(t *testing.T) {
	for _, c := range []struct {
		policy fold.Policy
		folds  int
	}{
		{fold.Policy{KeepResults: 3}, 1},
		{fold.Policy{KeepResults: 5}, 0},
		{fold.Policy{KeepResults: 3, Spare: []string{"run"}}, 0},
	} {
		a := newAgent(t, c.policy).run(5)
		a.Now = a.Now.Add(time.Hour)
		if got := len(a.run(1).afterFolds); got != c.folds {
			t.Errorf("%+v gives %d folds", c.policy, got)
		}
	}
}

// No request extends a summary request, so it should write nothing to the cache.
func TestSummaryRequestOnlyReadsTheCache(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Hour} {
		a := newAgent(t, fold.Policy{}).run(10)
		a.Now = a.Now.Add(pause)
		plan := must(fold.Policy{Force: true}.Plan(a.compiler, a.Input))
		bill := must(a.provider.Add(must(plan.SummaryRequest(a.compiler)).Body, a.Now)).Bill
		const systemAndTools = 1500
		if warm := pause == 0; bill.Written > systemAndTools || warm != (bill.Read > 9000) {
			t.Errorf("after a pause of %v, the bill is %+v", pause, bill)
		}
	}
}
