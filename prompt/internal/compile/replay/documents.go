package replay

import (
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/internal/compile/receipt"
)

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
