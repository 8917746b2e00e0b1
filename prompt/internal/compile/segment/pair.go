package segment

import (
	"strings"

	"github.com/stet/stet/prompt/history"
)

// A Pairing matches the calls and results of one segment.
type Pairing struct {
	// Calls lists the calls, in order.
	Calls []Call
	// Loose lists the results that answer no call of the segment, and those that come
	// in a later turn for a call that was left open, in order.
	Loose []*history.Block
	// Interrupted[t] says that something other than results followed turn t, a
	// run of replies. Turn 0 is what precedes the first reply.
	Interrupted []bool

	inTurn   bool
	spoke    bool             // something other than a result has followed the last turn
	expected int              // the call that the next result usually answers
	byID     map[string][]int // built only when a result is not the expected one
	indexed  int              // how many calls byID covers
}

// A Call is a tool call with its result.
type Call struct {
	Block *history.Block
	// Index is the message that holds Block.
	Index int
	// Result is nil if the segment has none.
	Result *history.Block
	// ResultIndex is the message that holds Result.
	ResultIndex int

	// Late says that something else came between the call and Result.
	Late bool
	// Early says that Result came before the result of an earlier call.
	Early bool
	// Doubled says that Result is the last of several.
	Doubled bool

	turn int
}

// IsOpen reports whether the history says that the call's outcome comes later.
func (c *Call) IsOpen() bool {
	if c.Result == nil {
		return c.Block.Pending
	}
	return c.Result.Pending && !c.Result.IsError
}

func (p *Pairing) reset() {
	*p = Pairing{Calls: p.Calls[:0], Interrupted: append(p.Interrupted[:0], false)}
}

func (p *Pairing) turn() int { return len(p.Interrupted) - 1 }

func (p *Pairing) read(index int, m *history.Message) {
	isReply := m.Role == history.RoleAssistant
	if isReply && !p.inTurn {
		p.Interrupted = append(p.Interrupted, false)
		p.expected = len(p.Calls)
		p.spoke = false
	}
	p.inTurn = isReply
	for i := range m.Blocks {
		switch block := &m.Blocks[i]; {
		case block.Kind == history.KindResult:
			p.answer(index, block)
		case !isReply:
			p.spoke = p.spoke || !IsBlank(block)
			p.Interrupted[p.turn()] = p.Interrupted[p.turn()] || p.spoke
		case block.Kind == history.KindCall:
			p.Calls = append(p.Calls, Call{Block: block, Index: index, turn: p.turn()})
		}
	}
}

func (p *Pairing) answer(index int, result *history.Block) {
	for p.expected < len(p.Calls) && p.Calls[p.expected].Result != nil {
		p.expected++
	}
	at := p.expected
	if at == len(p.Calls) || p.Calls[at].Block.ID != result.ID {
		at = p.find(result.ID)
	}
	if at < 0 || p.Calls[at].turn != p.turn() && p.Calls[at].IsOpen() {
		p.Loose = append(p.Loose, result)
		p.Interrupted[p.turn()] = true
		return
	}
	c := &p.Calls[at]
	c.Doubled = c.Result != nil && !c.IsOpen()
	c.Early = at > p.expected
	c.Late = c.turn != p.turn() || p.spoke && !c.IsOpen()
	c.Result = result
	c.ResultIndex = index
}

// find returns the call that a result with the given id answers, or -1. Ids may
// repeat, so it is the first unanswered call of the latest turn that has the id.
func (p *Pairing) find(id string) int {
	if p.byID == nil {
		p.byID = map[string][]int{}
	}
	for ; p.indexed < len(p.Calls); p.indexed++ {
		c := &p.Calls[p.indexed]
		same := p.byID[c.Block.ID]
		if len(same) > 0 && p.Calls[same[0]].turn != c.turn {
			same = nil
		}
		p.byID[c.Block.ID] = append(same, p.indexed)
	}
	same := p.byID[id]
	if len(same) == 0 {
		return -1
	}
	for len(same) > 1 && p.Calls[same[0]].Result != nil {
		same = same[1:]
	}
	p.byID[id] = same
	return same[0]
}

// IsBlank reports whether b is text or a frame that holds only white space.
func IsBlank(b *history.Block) bool {
	return b.Kind == history.KindText && strings.TrimSpace(b.Text) == "" ||
		b.Kind == history.KindFrame && strings.TrimSpace(b.Frame.String()) == ""
}
