package layout

import (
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
	if b.open == nil {
		b.open = map[string]openCall{}
	}
	block := *c.Block // the builder may outlive this history
	b.open[block.ID] = openCall{segment.Call{Block: &block, Index: c.Index}, *sent, takesProgress}
}

// findLate takes the results for open calls out of the messages up to the next reply,
// since a provider wants results before all else in their turn.
func (b *builder) findLate(order []int) {
	var others []*history.Block
	taken := map[string]int{} // by call id, the position in cursor.late
	for _, i := range order {
		m := b.message(i)
		if m.Role == history.RoleAssistant {
			break
		}
		for n := range m.Blocks {
			if result := &m.Blocks[n]; b.cursor.takeLoose(result) && !b.takeLate(i, result, taken) {
				others = append(others, result)
			}
		}
	}
	if len(others) > 0 {
		b.cursor.loose = append(others, b.cursor.loose...)
	}
}

// takeLate reports whether a result of message i answers an open call, and if so gives
// it to that call. It replaces a report of progress from the same turn.
func (b *builder) takeLate(i int, result *history.Block, taken map[string]int) bool {
	at, again := taken[result.ID]
	switch call, isOpen := b.open[result.ID]; {
	case again && b.cursor.late[at].IsOpen():
		b.out.change(wire.Info, wire.DuplicateResult, "tool", i, "it replaces a report of progress on call %q", result.ID)
	case isOpen && (call.takesProgress || !result.Pending):
		at = len(b.cursor.late)
		taken[result.ID] = at
		b.cursor.late = append(b.cursor.late, call)
		delete(b.open, result.ID)
	default:
		return false
	}
	b.cursor.late[at].Result = result
	b.cursor.late[at].ResultIndex = i
	return true
}
