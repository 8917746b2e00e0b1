package plan_test

import (
	"context"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/plan"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
)

// The model writes a plan, stops short, is sent back, and is stopped for good.
func TestRunThatNeverFinishes(t *testing.T) {
	c := plan.Seed()
	c.MaxContinuations = 1
	var p plan.Plan
	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	s.Input.Tools = []history.Tool{c.Tool(), {Name: "return_result", Description: "Deliver."}}
	s.Add("plan", c.Module(func(context.Context, inject.Turn) (plan.Plan, error) { return p, nil }))

	const args = `{"steps":[{"label":"Reproduce the bug","status":"done"},{"label":"Fix it","status":"running"},{"label":"Add a test"}]}`
	s.Send(history.UserText("Fix the crash."), history.Call("c1", "plan", args))
	p, err := c.Write(p, args, "r1", noon)
	if err != nil {
		t.Fatal(err)
	}
	s.Send(history.User(history.Result("c1", "Saved.")), history.Text("It is hard."))
	s.Send(c.EndTurn(p, plan.Run{WantsResult: true}).Messages[0], history.Text("It is too hard."))

	stopped := c.EndTurn(p, plan.Run{WantsResult: true, Continuations: 1})
	s.Input.History, p = append(s.Input.History, stopped.Messages...), plan.Plan{}
	s.Send(history.UserText("Never mind."))
	prompttest.Conversation(t, "testdata/unfinished.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
}
