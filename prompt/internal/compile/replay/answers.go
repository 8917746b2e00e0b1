package replay

import (
	"maps"
	"slices"

	"github.com/stet/stet/inject"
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
func (l *Ledger) recordStanding(i int, entries []receipt.Entry) {
	for n := range entries {
		e := &entries[n]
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

// standingEntries returns the entries of all standing answers, by source.
func (l *Ledger) standingEntries() []receipt.Entry {
	var entries []receipt.Entry
	for _, source := range slices.Sorted(maps.Keys(l.Standing)) {
		entries = append(entries, l.Standing[source].Entries...)
	}
	return entries
}

// resumeStanding takes in the answers that the fold in message i carries over,
// where the receipts that hold them are not loaded.
func (l *Ledger) resumeStanding(i int, carried []receipt.Entry) {
	l.recordStanding(i, slices.DeleteFunc(carried, func(e receipt.Entry) bool {
		_, isLoaded := l.Standing[e.Source]
		return isLoaded || e.Slot != receipt.Note && !e.Slot.PerRequest()
	}))
}

func (l *Ledger) revokeStanding(r receipt.Revocation) {
	if answer, ok := l.Standing[r.Source]; ok {
		answer.Entries = slices.DeleteFunc(answer.Entries, func(e receipt.Entry) bool { return r.Covers(e.Key) })
		l.Standing[r.Source] = answer
	}
}

// Documents holds the numbers that an agent's documents have been given. It is read
// from all the agent's receipts, so neither a fold nor another model changes a number.
type Documents struct {
	// Last is the highest number so far. Its document may have been erased.
	Last int
	// List has an entry without text for each number, under the key that first used it.
	List []receipt.Entry

	numbers map[inject.Document]int
	taken   map[int]bool
}

// Number returns the number of a document, or 0 if it has none.
func (d *Documents) Number(doc inject.Document) int { return d.numbers[doc] }

// learn takes in the documents among entries. Two requests that were compiled from
// one history can give one number to different documents; the first to be stored keeps it.
func (d *Documents) learn(entries []receipt.Entry, last int) {
	d.Last = max(d.Last, last)
	for i := range entries {
		e := &entries[i]
		if e.Document == nil || d.taken[e.Document.Number] {
			continue
		}
		if d.taken == nil {
			d.taken = map[int]bool{}
			d.numbers = map[inject.Document]int{}
		}
		d.taken[e.Document.Number] = true
		d.List = append(d.List, receipt.Entry{Key: e.Key, Document: e.Document})
		if doc := (inject.Document{Title: e.Document.Title, Source: e.Document.Source}); d.numbers[doc] == 0 {
			d.numbers[doc] = e.Document.Number
		}
	}
}
