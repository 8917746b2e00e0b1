package layout

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/wire"
)

// An openCall is one for which the provider takes a result in a later turn. The late
// result of any other call is sent as a frame.
type openCall struct {
	segment.Call
	sent sentCall
	// takesProgress says that a result need not end the call.
	takesProgress bool
}

func (b *builder) leaveOpen(c *segment.Call, sent *sentCall, takesProgress bool) {
	block := *c.Block // the builder may outlive this history
	b.open = append(b.open, openCall{segment.Call{Block: &block, Index: c.Index}, *sent, takesProgress})
}

// findLate takes the results for open calls out of the messages up to the next reply,
// since a provider wants results before all else in their turn.
func (b *builder) findLate(order []int) {
	for _, i := range order {
		m := b.message(i)
		if m.Role == history.RoleAssistant {
			return
		}
		for n := range m.Blocks {
			if slices.Contains(b.cursor.loose, &m.Blocks[n]) && b.takeLate(i, &m.Blocks[n]) {
				b.cursor.loose = slices.DeleteFunc(slices.Clone(b.cursor.loose), func(r *history.Block) bool { return r == &m.Blocks[n] })
			}
		}
	}
}

// takeLate reports whether a loose result of message i answers an open call, and if so
// gives it to that call. It replaces a report of progress from the same turn.
func (b *builder) takeLate(i int, result *history.Block) bool {
	answers := func(c openCall) bool {
		return c.Block.ID == result.ID && (c.takesProgress || !result.Pending) && (c.Result == nil || c.IsOpen())
	}
	at := slices.IndexFunc(b.cursor.late, answers)
	if at >= 0 {
		b.out.change(wire.Info, wire.DuplicateResult, "tool", i, "it replaces a report of progress on call %q", result.ID)
	} else if open := slices.IndexFunc(b.open, answers); open >= 0 {
		at = len(b.cursor.late)
		b.cursor.late = append(b.cursor.late, b.open[open])
		b.open = slices.Delete(b.open, open, open+1)
	} else {
		return false
	}
	b.cursor.late[at].Result = result
	b.cursor.late[at].ResultIndex = i
	return true
}
