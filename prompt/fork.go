package prompt

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/rewrite"
	"github.com/stet/stet/prompt/internal/words"
)

// Fork returns the Input of a sub-agent named child, which begins where the parent,
// in.Agent, stands. The child has seen all that the parent has, injections, skills and thinking
// included. Its first request extends the parent's last, and so reads the parent's cache:
//
//	sub, err := compiler.Fork(in, "researcher")
//	sub.History = append(sub.History, history.UserText(task))
//
// The child's History is a copy, and from there the two agents are separate. Store the
// copy as a conversation of its own, and pass it to [Erase] too. A call that the parent
// has not answered yet gets a result in the copy, which says that the call is the parent's.
//
// Keep the parent's model, sections and tools, since a change to them costs the cache
// as in any conversation. The error is an [*InputError].
func (c *Compiler) Fork(in Input, child string) (Input, error) {
	if err := c.usable(); err != nil {
		return Input{}, err
	}
	isTaken := func(m history.Message) bool { return m.Agent == child }
	if child == "" || child == in.Agent || slices.ContainsFunc(in.History, isTaken) {
		return Input{}, inputError(inputerr.New(ErrInvalid, "child", "give it a name that no agent of this history has",
			"the name %q is empty or taken", child))
	}
	forked, err := rewrite.Fork(in.History, c.given(in).Model, in.Agent, child)
	if err != nil {
		return Input{}, inputError(err)
	}
	if results := answerOpenCalls(forked); len(results) > 0 {
		forked = append(forked, history.User(results...))
	}
	in.Agent = child
	in.History = slices.Clip(forked)
	in.System = slices.Clip(in.System) // so that appending to the child's leaves the parent's alone
	in.Tools = slices.Clip(in.Tools)
	in.Context = slices.Clip(in.Context)
	in.Running = nil
	in.Memo = nil
	return in, nil
}

// answerOpenCalls returns a result for each call of the last reply that has none.
func answerOpenCalls(msgs []history.Message) []history.Block {
	last := lastIndex(msgs, func(m *history.Message) bool { return m.Role == history.RoleAssistant })
	if last < 0 {
		return nil
	}
	answered := map[string]bool{}
	for _, m := range msgs[last+1:] {
		for _, b := range m.Blocks {
			answered[b.ID] = answered[b.ID] || b.Kind == history.KindResult
		}
	}
	var results []history.Block
	for _, call := range msgs[last].Calls() {
		if !answered[call.ID] {
			results = append(results, history.Result(call.ID, words.ParentsCall))
		}
	}
	return results
}
