package layout

import (
	"strings"

	"github.com/stet/stet/prompt/history"
)

// A pairing matches the calls and results of one segment.
type pairing struct {
	calls []call
	// loose lists the results that answer no call of the segment, in order.
	loose []*history.Block
	// interrupted[t] says that something other than results followed turn t, a
	// run of replies. Turn 0 is what precedes the first reply.
	interrupted []bool
	// answered counts the calls whose results have been laid out, and opened
	// those that have been laid out themselves.
	answered, opened int

	inTurn   bool
	expected int              // the call that the next result usually answers
	byID     map[string][]int // built only when a result is not the expected one
	indexed  int
}

type call struct {
	block       *history.Block
	index, turn int

	result               *history.Block
	resultIndex          int
	late, early, doubled bool

	id, name, raw string // as sent
}

func (p *pairing) reset() {
	*p = pairing{calls: p.calls[:0], interrupted: append(p.interrupted[:0], false)}
}

func (p *pairing) turn() int { return len(p.interrupted) - 1 }

func (p *pairing) read(index int, m *history.Message) {
	reply := m.Role == history.RoleAssistant
	if reply && !p.inTurn {
		p.interrupted, p.expected = append(p.interrupted, false), len(p.calls)
	}
	p.inTurn = reply
	for i := range m.Blocks {
		switch block := &m.Blocks[i]; {
		case block.Kind == history.KindResult:
			p.answer(index, block)
		case !reply:
			p.interrupted[p.turn()] = p.interrupted[p.turn()] || !isBlank(block)
		case block.Kind == history.KindCall:
			p.calls = append(p.calls, call{block: block, index: index, turn: p.turn()})
		}
	}
}

func (p *pairing) answer(index int, result *history.Block) {
	for p.expected < len(p.calls) && p.calls[p.expected].result != nil {
		p.expected++
	}
	at := p.expected
	if at == len(p.calls) || p.calls[at].block.ID != result.ID {
		if at = p.find(result.ID); at < 0 {
			p.loose, p.interrupted[p.turn()] = append(p.loose, result), true
			return
		}
	}
	c := &p.calls[at]
	c.doubled, c.early = c.result != nil, at > p.expected
	c.result, c.resultIndex, c.late = result, index, c.turn != p.turn() || p.interrupted[p.turn()]
}

// find returns the call that a result with the given id answers, or -1. Ids may
// repeat, so it is the first unanswered call of the latest turn that has the id.
func (p *pairing) find(id string) int {
	if p.byID == nil {
		p.byID = map[string][]int{}
	}
	for ; p.indexed < len(p.calls); p.indexed++ {
		c := &p.calls[p.indexed]
		same := p.byID[c.block.ID]
		if len(same) > 0 && p.calls[same[0]].turn != c.turn {
			same = nil
		}
		p.byID[c.block.ID] = append(same, p.indexed)
	}
	same := p.byID[id]
	if len(same) == 0 {
		return -1
	}
	for len(same) > 1 && p.calls[same[0]].result != nil {
		same = same[1:]
	}
	p.byID[id] = same
	return same[0]
}

// endsOnReply reports whether the segment's last word is a reply with no calls.
func (p *pairing) endsOnReply() bool {
	t := p.turn()
	return t > 0 && !p.interrupted[t] && (len(p.calls) == 0 || p.calls[len(p.calls)-1].turn != t)
}

// takeLoose reports whether result is the next loose one.
func (p *pairing) takeLoose(result *history.Block) bool {
	if len(p.loose) == 0 || p.loose[0] != result {
		return false
	}
	p.loose = p.loose[1:]
	return true
}

func isBlank(b *history.Block) bool {
	return b.Kind == history.KindText && strings.TrimSpace(b.Text) == "" ||
		b.Kind == history.KindFrame && strings.TrimSpace(b.Frame.String()) == ""
}
