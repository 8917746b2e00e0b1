package replay

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/receipt"
)

// A Standing is the notes and per-request entries with which a source answered for the
// present user turn.
type Standing struct {
	Entries []receipt.Entry
	// At is the message whose receipt holds them.
	At int
}

// recordStanding takes in the standing answers on the receipt of message i.
func (l *Ledger) recordStanding(i int, r *receipt.Receipt) {
	for n := range r.Entries {
		e := &r.Entries[n]
		if !e.Stands {
			continue
		}
		if l.Standing == nil {
			l.Standing = map[string]Standing{}
		}
		answer := l.Standing[e.Source]
		if answer.At != i {
			answer = Standing{At: i}
		}
		answer.Entries = append(answer.Entries, *e)
		l.Standing[e.Source] = answer
	}
}

func (l *Ledger) revokeStanding(r receipt.Revocation) {
	if answer, ok := l.Standing[r.Source]; ok {
		answer.Entries = slices.DeleteFunc(answer.Entries, func(e receipt.Entry) bool { return r.Covers(e.Key) })
		l.Standing[r.Source] = answer
	}
}
