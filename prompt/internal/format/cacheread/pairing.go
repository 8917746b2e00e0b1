package cacheread

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A Pairing is a provider's rule for matching results to calls. It counts turns:
// runs of messages that the provider reads as one. By default, a call is answered
// in the next turn by one result with its id.
type Pairing struct {
	// SameTurn says that a result is in its call's own turn, and that ids may repeat.
	SameTurn bool
	// ByName says that a result has the name of its call, and its id only if both have one.
	ByName bool
	// ResultsFirst says that the results open their turn.
	ResultsFirst bool
}

// A Mismatch is a call or a result that breaks the rule of pairing.
type Mismatch struct {
	*Block
	Problem Problem
}

// A Problem is a way in which calls and results fail to match.
type Problem uint8

// The problems.
const (
	NoResult     Problem = iota // the call has no result in its place
	NoCall                      // the result has no call in its place
	SecondCall                  // an earlier call of the turn has the same id
	SecondResult                // the call has had its result
	LateResult                  // the result comes after other content
)

// Unpaired returns the calls and results that do not match up, in the order of the body.
func (o *Outline) Unpaired() []Mismatch {
	m := matcher{Pairing: o.Pairing, open: map[pairKey][]*Block{}, running: map[string]bool{}}
	var other *Block // the newest block that is no result
	for i := range o.Blocks {
		switch b := &o.Blocks[i]; b.Kind {
		case KindSettings, KindTool:
		case history.KindResult:
			m.answer(b, other != nil && other.turn == b.turn)
		case history.KindCall:
			if b.IsReply() { // a call in any other message has a worse fault
				m.call(b)
			}
			other = b
		default:
			if !b.Single {
				other = b
			}
		}
	}
	for _, calls := range m.open {
		for _, call := range calls {
			m.report(call, NoResult)
		}
	}
	slices.SortStableFunc(m.found, func(a, b Mismatch) int { return cmp.Compare(a.At, b.At) })
	return m.found
}

// A pairKey is what a call and its result have in common.
type pairKey struct {
	turn int // of the result
	name string
}

type matcher struct {
	Pairing
	// open has the calls that await a result. A key stays when all are answered.
	open map[pairKey][]*Block
	// running has the ids of the calls whose last result was an interim one.
	running map[string]bool
	found   []Mismatch
}

func (m *matcher) key(b *Block) pairKey {
	key := pairKey{b.turn, b.ID}
	if m.ByName {
		key.name = b.Name
	}
	if b.Kind == history.KindCall && !m.SameTurn {
		key.turn++
	}
	return key
}

func (m *matcher) report(b *Block, p Problem) {
	if !b.Single {
		m.found = append(m.found, Mismatch{b, p})
	}
}

func (m *matcher) call(b *Block) {
	key := m.key(b)
	switch {
	case len(m.open[key]) == 0 || m.ByName:
		m.open[key] = append(m.open[key], b)
	case !m.SameTurn:
		m.report(b, SecondCall)
	}
}

func (m *matcher) answer(b *Block, afterContent bool) {
	key := m.key(b)
	calls, called := m.open[key]
	i := slices.IndexFunc(calls, func(call *Block) bool { return call.ID == b.ID })
	if i < 0 {
		i = slices.IndexFunc(calls, func(call *Block) bool { return call.ID == "" || b.ID == "" })
	}
	wasRunning := m.running[b.ID]
	if b.Interim || wasRunning {
		m.running[b.ID] = b.Interim
	}
	switch {
	case i >= 0:
		copy(calls[1:], calls[:i]) // results mostly come in order, and then nothing moves
		m.open[key] = calls[1:]
		if afterContent && m.ResultsFirst {
			m.report(b, LateResult)
		}
	case wasRunning:
	case !called || len(calls) > 0:
		m.report(b, NoCall)
	case !m.SameTurn:
		m.report(b, SecondResult)
	}
}

// CheckPairs adds a finding for each call or result of a body that does not match up.
func CheckPairs(found *codec.Findings, f Format, body jsonx.Value) {
	for _, m := range outlineOf(f, body).Unpaired() {
		*found = append(*found, m.Finding())
	}
}

var wordsOfProblem = [...]struct{ problem, remedy string }{
	NoResult:     {"the call %.140q has no result", "send its result, or a placeholder, directly after the calls"},
	NoCall:       {"the result for %.140q has no call before it", "move it directly after its call, or send it as text"},
	SecondCall:   {"the call id %.140q is used twice in one turn", "give each call an id of its own"},
	SecondResult: {"the call %.140q has more than one result", "keep one"},
	LateResult:   {"the result for %.140q comes after other content", "put all results first"},
}

// Finding returns m as a format's Check reports it.
func (m Mismatch) Finding() wire.Finding {
	words := wordsOfProblem[m.Problem]
	return wire.Finding{Path: m.Path(), Problem: fmt.Sprintf(words.problem, cmp.Or(m.ID, m.Name)), Remedy: words.remedy}
}
