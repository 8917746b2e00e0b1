package fold

import (
	"slices"

	"github.com/stet/stet/prompt/history"
)

// A cut is a place where the kept messages may begin.
type cut struct {
	index int
	flaws int // the fewer the better
}

// The flaws of a cut.
const (
	insideLoop = 1 << iota // it is between the steps of a tool loop, not before the user's turn
	partsLate              // it parts a call from a result that comes, or will come, turns later
)

// findCuts lists the places from start on, in order, beginning with start itself.
// None is between a call and a result that came before the next reply. A late
// result does not bind, or one slow call could hold up every fold. And none is
// past a result or media that no reply has seen.
func findCuts(msgs []history.Message, start int, running []string) []cut {
	type call struct{ index, turn int }
	var (
		calls = map[string]call{}
		// The last message that answers a call of each message, on time and late.
		answered, late = make([]int, len(msgs)), make([]int, len(msgs))
		candidates     []cut
		turn           int
		unseen         = len(msgs)
		inReply, open  bool // open: the provider has yet to finish the last reply
	)
	for i := start; i < len(msgs); i++ {
		m := &msgs[i]
		if m.Fold != nil {
			continue
		}
		isReply, speaks := m.Role == history.RoleAssistant, m.Role == history.RoleUser
		if isReply && !inReply {
			if turn++; !open {
				candidates = append(candidates, cut{i, insideLoop})
			}
		}
		if inReply = isReply; isReply {
			open, unseen = m.Paused, len(msgs)
		}
		for n := range m.Blocks {
			b := &m.Blocks[n]
			open = open || b.Pending
			if !isReply && (b.Kind == history.KindResult || b.Kind == history.KindMedia) {
				unseen = min(unseen, i)
			}
			switch b.Kind {
			case history.KindCall:
				if calls[b.ID] = (call{i, turn}); slices.Contains(running, b.ID) {
					late[i] = len(msgs)
				}
			case history.KindResult:
				speaks = false
				if c, ok := calls[b.ID]; ok && c.turn == turn {
					answered[c.index] = i
				} else if ok {
					late[c.index] = max(late[c.index], i)
				}
			}
		}
		if speaks {
			candidates = append(candidates, cut{i, 0})
		}
	}

	cuts := []cut{{start, 0}}
	next, bound, awaited := start, -1, -1
	for _, c := range candidates {
		for ; next < c.index; next++ {
			bound, awaited = max(bound, answered[next]), max(awaited, late[next])
		}
		if c.index <= awaited {
			c.flaws |= partsLate
		}
		if c.index > max(bound, start) && c.index <= unseen {
			cuts = append(cuts, c)
		}
	}
	return cuts
}
