package delegate_test

import (
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/toolreg/delegate"
)

// A typed child gets its result wrong once, and its parent learns only the outcome.
func TestParentAndTypedChild(t *testing.T) {
	const args = `{"brief":"Count the open tickets.","prompt":"You count things.","output":` + schema + `}`
	var c delegate.Config
	sections := []system.Section{{Name: "agent", Text: escape.Const("You run the help desk.")}}

	parent := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	parent.Input.System, parent.Input.Tools = sections, []history.Tool{c.Tool()}
	parent.Send(history.UserText("How busy are we?"), history.Call("c1", "delegate", args))

	req := parse(t, args)
	child := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	child.Input.System, child.Input.Tools = c.System(req, sections), c.Tools(req, nil)
	child.Send(history.User(req.Brief), history.Call("d1", "return_result", `{"n":"three"}`))
	results, _ := c.Review(req, child.Input.History)
	child.Send(history.User(results...), history.Call("d2", "return_result", `{"n":3}`))
	_, outcome := c.Review(req, child.Input.History)
	if outcome == nil {
		t.Fatal("the child has not ended")
	}
	parent.Send(history.User(outcome.Result("c1")))

	for name, s := range map[string]*prompttest.Script{"parent": parent, "child": child} {
		prompttest.Conversation(t, "testdata/"+name+".golden", s.Requests...)
		prompttest.Extends(t, s.Requests...)
	}
}
