package replay

import "github.com/stet/stet/prompt/internal/compile/receipt"

// A CopyID names what one request showed of a unit.
type CopyID struct {
	receipt.Key
	// Request counts the valid receipts before that request's own.
	Request int
}

// A shownCopy is a copy of a unit that is still in the prompt.
type shownCopy struct{ request, bytes int }

// Newest returns the lane's newest receipt, valid or not, or nil.
func (l *Ledger) Newest() *receipt.Receipt {
	if len(l.Own) == 0 {
		return nil
	}
	return l.Items[l.Own[len(l.Own)-1]].Receipt
}

// JustUpgraded reports whether an earlier release made the lane's last request.
func (l *Ledger) JustUpgraded() bool {
	last := l.Newest()
	return last != nil && last.IsOld()
}

// recordCopies takes in the copies that r, the newest valid receipt, added and dropped.
func (l *Ledger) recordCopies(r *receipt.Receipt) {
	now := len(l.Valid) - 1
	for i := range r.Entries {
		e := &r.Entries[i]
		if !e.Hidden && e.Slot.Supersedes() && (!e.Slot.ChangesBase() || r.Sums.Base == l.BaseID) {
			u := l.unit(e.Key)
			u.copies = append(u.copies, shownCopy{now, len(e.Shows())})
		}
	}
	if r.Drop <= 0 {
		return
	}
	if l.Dropped == nil {
		l.Dropped = map[CopyID]bool{}
	}
	for _, u := range l.Units {
		l.dropCopies(u, now-r.Drop)
	}
}

// dropCopies drops the superseded copies of u that were added by request from or later.
func (l *Ledger) dropCopies(u *Unit, from int) {
	current := len(u.copies) - u.Changes // the changes after the last whole copy stay with it
	end := current
	for end > 0 && u.copies[end-1].request == u.copies[current-1].request {
		end--
	}
	start := end
	for start > 0 && u.copies[start-1].request >= from {
		start--
		l.Dropped[CopyID{u.Key, u.copies[start].request}] = true
		u.Stale -= u.copies[start].bytes
	}
	u.copies = append(u.copies[:start], u.copies[end:]...)
}
