package replay

import (
	"slices"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/compile/receipt"
)

// A Unit is the story of one key of a module, or of one live section.
type Unit struct {
	receipt.Key
	// Known is the newest copy on any of the agent's receipts, and nil once revoked.
	Known []receipt.Entry
	// Shown is the newest copy that the model can see, from message ShownAt.
	Shown   []receipt.Entry
	ShownAt int
	// Stale counts the bytes of the older copies that it can also see.
	Stale int

	knownAt int
}

// Unit returns the story of a key. It is empty if there is none.
func (l *Ledger) Unit(k receipt.Key) *Unit {
	if u := l.units[k]; u != nil {
		return u
	}
	return &Unit{Key: k}
}

// record folds the receipt of message i into what modules have said.
func (l *Ledger) record(i int, r *receipt.Receipt, valid bool) {
	for _, revoked := range r.Revoked {
		l.Revocations = append(l.Revocations, Revocation{revoked, i})
		l.Changes = slices.DeleteFunc(l.Changes, func(e receipt.Entry) bool { return revoked.Covers(e.Key) })
		for _, u := range l.Units {
			if revoked.Covers(u.Key) {
				*u = Unit{Key: u.Key}
			}
		}
	}
	for n := range r.Entries {
		e, only := &r.Entries[n], r.Entries[n:n+1:n+1]
		shown := valid && !e.Hidden
		if shown && e.Slot.ChangesBase() && r.Sums.Base == l.BaseID {
			l.Changes = append(l.Changes, *e)
		} else if e.Slot.ChangesBase() {
			shown = false
		}
		if e.Slot == receipt.Tool || e.Slot == receipt.Closing {
			continue
		}
		u := l.units[e.Key]
		if u == nil {
			u = &Unit{Key: e.Key}
			l.units[e.Key], l.Units = u, append(l.Units, u)
		}
		if u.Known != nil && u.knownAt == i {
			u.Known = append(u.Known, *e)
		} else {
			u.Known, u.knownAt = only, i
		}
		if shown {
			if u.ShownAt != i {
				u.Stale += Bytes(u.Shown)
			}
			u.Shown, u.ShownAt = u.Known, i
		}
	}
}

// rebase takes in the receipt of message i, which has a new base.
func (l *Ledger) rebase(i int, id digest.Sum) {
	l.BaseID, l.BaseAt, l.base, l.Changes = id, i, nil, nil
	for _, u := range l.Units {
		if u.Slot.ChangesBase() {
			u.Shown, u.Stale = nil, 0
		}
	}
}

// Bytes returns the length of a unit's text.
func Bytes(unit []receipt.Entry) int {
	n := 0
	for i := range unit {
		n += len(unit[i].Text)
	}
	return n
}
