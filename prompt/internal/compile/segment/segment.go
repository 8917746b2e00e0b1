// Package segment is the stage of a compile that orders messages and pairs calls
// with results. A segment is the messages that one request was the first to see:
// valid receipts cut a history into closed segments and a last, open one.
package segment

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// A Segment is a run of messages in the order in which they are shown. Messages
// are named by their index in the history.
type Segment struct {
	// Order lists the messages that are shown.
	Order []int
	// Skipped lists the replies that have nothing to show.
	Skipped []int
	// Hoisted is the first reply if it goes before messages that were stored earlier, or else -1.
	Hoisted int
	Pairing

	lastReply *history.Message
}

// Open returns the segment that no receipt has closed yet.
func Open(l *replay.Ledger, msgs []history.Message) *Segment {
	s := new(Segment)
	s.Read(l, msgs, len(l.Valid))
	return s
}

// Read makes s the nth segment of a history, reusing the memory of s.
func (s *Segment) Read(l *replay.Ledger, msgs []history.Message, n int) {
	s.arrange(l, msgs, n)
	s.reset()
	s.lastReply = nil
	for _, i := range s.Order {
		m := l.Message(i, &msgs[i])
		s.read(i, m)
		if m.Role == history.RoleAssistant {
			s.lastReply = m
		}
	}
}

func (s *Segment) arrange(l *replay.Ledger, msgs []history.Message, n int) {
	s.Order = s.Order[:0]
	s.Skipped = nil
	s.Hoisted = -1
	start, end := l.Folds.Start, len(msgs)
	reply := -1
	if n > 0 { // the reply comes before whatever arrived while it was written
		reply = l.Valid[n-1]
		start = l.Seen(l.Items[reply].Receipt)
		s.Order = append(s.Order, reply)
	}
	if n < len(l.Valid) {
		end = l.Seen(l.Items[l.Valid[n]].Receipt)
	}

	first := len(s.Order)
	anyMoved := false
	for i := start; i < end; i++ {
		switch item := &l.Items[i]; {
		case item.Skip && msgs[i].Fold == nil:
			s.Skipped = append(s.Skipped, i)
		case !item.Skip && i != reply:
			s.Order = append(s.Order, i)
			anyMoved = anyMoved || item.Follows != i-1
			if i < reply {
				s.Hoisted = reply
			}
		}
	}
	if anyMoved {
		slices.SortStableFunc(s.Order[first:], func(i, j int) int { return rank(l, i) - rank(l, j) })
	}
}

// rank orders a moved reply directly after the message that it follows.
func rank(l *replay.Ledger, i int) int {
	if follows := l.Items[i].Follows; follows != i-1 {
		return 2*follows + 1
	}
	return 2 * i
}

// EndsOnReply reports whether the last word of s is a reply with no calls.
func (s *Segment) EndsOnReply() bool {
	turn := s.turn()
	hasCalls := len(s.Calls) > 0 && s.Calls[len(s.Calls)-1].turn == turn
	return turn > 0 && !s.Interrupted[turn] && !hasCalls
}

// EndsPaused reports whether s ends in a turn that the given provider has not finished.
func (s *Segment) EndsPaused(issuer string) bool {
	return !s.Interrupted[s.turn()] && s.lastReply != nil && s.lastReply.Paused && s.lastReply.Issuer == issuer
}
