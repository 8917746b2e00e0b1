package space_test

import (
	"slices"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/space"
)

// A write is appended, and so is the collapse of an index that outgrows its budget.
func TestSeedIndex(t *testing.T) {
	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	s.Input.Tools = []history.Tool{{Name: "read", Description: "Read."}, {Name: "write", Description: "Write."}, {Name: "call", Description: "Call."}}
	ask := func(index space.Index) {
		section, err := space.Seed().Section(index)
		if err != nil {
			t.Fatal(err)
		}
		s.Input.System = []system.Section{section}
		s.Send(history.UserText("What do you have?"), history.Text("See my space."))
	}
	index := space.Index{Tools: []space.Tool{{Name: "search", Summary: "Find documents."}}}
	ask(index)

	index.Tools = append(index.Tools, space.Tool{Name: "count", Summary: "Count words.", Authored: true})
	index.Memory = []space.Entry{{Name: "todo.md"}, {Name: "notes", Dir: true, Files: 2}}
	index.Triggers = []space.Trigger{{Name: "mentions"}}
	ask(index)

	index.Tools = slices.Repeat(index.Tools, 50)
	ask(index)
	prompttest.Conversation(t, "testdata/seed.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
}
