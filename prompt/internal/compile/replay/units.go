package replay

import (
	"slices"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/compile/receipt"
)

// A Unit is what receipts record of one key of a module, or of one live section.
type Unit struct {
	receipt.Key
	// Known is the newest copy on any of the agent's receipts, and nil once revoked.
	Known []receipt.Entry
	// Shown is the newest copy that the model can see, from message ShownAt.
	Shown   []receipt.Entry
	ShownAt int
	// Changes counts the changes that lead from the last whole copy to Shown, and ChangeBytes their bytes.
	Changes, ChangeBytes int
	// EverChanged says that some copy was shown as a change.
	EverChanged bool
	// Stale counts the bytes of the older copies that it can also see.
	Stale int

	// Carried is the newest note that only another model was shown, at message CarriedAt.
	Carried   []receipt.Entry
	CarriedAt int

	knownAt    int
	wholeBytes int // of the last whole copy
	copies     []shownCopy
	// events has each event that a model was shown.
	events map[digest.Sum]bool
}

// HasShown reports whether any model of the agent was shown the event e.
func (u *Unit) HasShown(e *receipt.Entry) bool { return u.events[eventSum(e)] }

func eventSum(e *receipt.Entry) digest.Sum { return digest.Of(e.ID, e.Text) }

// Unit returns what receipts record of a key. It is empty if there is none.
func (l *Ledger) Unit(k receipt.Key) *Unit {
	if u := l.units[k]; u != nil {
		return u
	}
	return &Unit{Key: k}
}

// record folds the receipt of message i into what modules have said.
func (l *Ledger) record(i int, r *receipt.Receipt, valid bool) {
	for _, revoked := range r.Revoked {
		l.revoke(Revocation{revoked, i})
	}
	l.findOldFrames(r)
	l.Reserve(r)
	for n := range r.Entries {
		e := &r.Entries[n]
		shown := valid && !e.Hidden && (!e.Slot.ChangesBase() || r.Sums.Base == l.BaseID)
		carried := l.Items[i].OtherModel && e.Slot == receipt.Note && !e.Hidden
		if shown || carried {
			l.OptionalTags = AddFramesOf(l.OptionalTags, e)
		}
		if shown && e.Slot.ChangesBase() {
			l.Changes = append(l.Changes, *e)
		}
		if e.Slot != receipt.Tool && e.Slot != receipt.Closing {
			l.unit(e.Key).record(i, r.Entries[n:n+1:n+1], shown, carried)
		}
	}
}

func (l *Ledger) revoke(r Revocation) {
	l.Revocations = append(l.Revocations, r)
	l.revokeStanding(r.Revocation)
	l.Changes = slices.DeleteFunc(l.Changes, func(e receipt.Entry) bool { return r.Covers(e.Key) })
	for _, u := range l.Units {
		if r.Covers(u.Key) {
			*u = Unit{Key: u.Key}
		}
	}
}

// unit returns the unit of a key, which it adds if there is none.
func (l *Ledger) unit(k receipt.Key) *Unit {
	u := l.units[k]
	if u == nil {
		u = &Unit{Key: k}
		l.units[k] = u
		l.Units = append(l.Units, u)
	}
	return u
}

// record takes in one entry of the receipt of message i.
func (u *Unit) record(i int, entry []receipt.Entry, shown, carried bool) {
	if entry[0].ID != "" {
		u.recordEvent(entry, shown || carried)
		return
	}
	if u.Known != nil && u.knownAt == i {
		u.Known = append(u.Known, entry[0])
	} else {
		u.Known = entry
		u.knownAt = i
	}
	switch {
	case shown:
		u.countShown(i, &entry[0])
		u.Shown = u.Known
		u.ShownAt = i
	case carried:
		u.Carried = u.Known
		u.CarriedAt = i
	}
}

// countShown takes in the size of e, which the request of message i showed.
func (u *Unit) countShown(i int, e *receipt.Entry) {
	if e.Change != "" {
		u.EverChanged = true
		u.Changes++
		u.ChangeBytes += len(e.Change)
		return
	}
	if u.ShownAt != i {
		u.Stale += u.wholeBytes + u.ChangeBytes
		u.wholeBytes, u.Changes, u.ChangeBytes = 0, 0, 0
	}
	u.wholeBytes += len(e.Text)
}

func (u *Unit) recordEvent(entry []receipt.Entry, shown bool) {
	if u.Known == nil { // so that a revocation has something to take out
		u.Known = entry
		u.knownAt = -1
	}
	if !shown {
		return
	}
	if u.events == nil {
		u.events = map[digest.Sum]bool{}
	}
	u.events[eventSum(&entry[0])] = true
}

// Rebase takes in r, the receipt of message i, which has a new base.
func (l *Ledger) Rebase(i int, r *receipt.Receipt) {
	l.Bases.Add(r)
	l.BaseID = r.Sums.Base
	l.BaseAt = i
	l.base = nil
	l.lateTags = nil
	l.Changes = nil
	for _, u := range l.Units {
		if u.Slot.ChangesBase() {
			u.Shown = nil
			u.Stale = 0
			u.wholeBytes = 0
			u.copies = nil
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
