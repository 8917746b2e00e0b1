package toolreg_test

import (
	"fmt"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/toolreg"
)

// The model reads an authored tool's contract, names a tool that it lacks, and
// calls a builtin badly, which promotes it.
func TestSeedTools(t *testing.T) {
	r := must(seed().With(authored(func(d *toolreg.Document) {
		d.Runtime, d.Source, d.Output = "python", "def main(input):\n    return {'n': input['text'].count('```')}", `{"type":"object","required":["n"]}`
	})))
	r = must(r.Narrow("execute", "runtime", "python", "shell"))
	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	next := history.UserText("Count the words.")
	for i, c := range []history.Block{read("~/tools/count"), call("wc", "{}"), call("execute", `{"runtime":"ts","code":"1"}`)} {
		c.ID = fmt.Sprint("c", i+1)
		s.Input.Tools = r.Tools(s.Input.History, "")
		s.Send(next, c)
		next = history.User(history.Result(c.ID, answer(t, r, c)))
	}
	s.Input.Tools = r.Tools(s.Input.History, "")
	s.Send(next)
	prompttest.Conversation(t, "testdata/seed.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
}
