package diff

import (
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/words"
)

func isDocument(in inject.Injection) bool { return in.Document != inject.Document{} }

// numberDocument makes e a passage of doc, and returns what its frame is to say.
func (p *planner) numberDocument(e *receipt.Entry, doc inject.Document) words.Origin {
	doc = inject.Document{Title: clip.Mend(doc.Title), Source: clip.Mend(doc.Source)}
	number := p.numberOf(doc)
	e.Document = &receipt.Document{Number: number, Title: doc.Title, Source: doc.Source}
	e.Introduces = number > p.ledger.Documents.Last
	e.Host = false
	if e.Slot == receipt.Note { // as an event it is shown once, whatever is found beside it
		id := digest.Of(e.ID)
		for _, m := range e.Media {
			id = id.Text(m.Data).Text(m.URL)
		}
		e.ID = id.Hex()
	}
	// The frame names no namespace, so that a passage reads the same under each.
	return words.Origin{Source: e.Source, Number: number, Title: doc.Title, Location: doc.Source}
}

func (p *planner) numberOf(doc inject.Document) int {
	if number := p.ledger.Documents.Number(doc); number > 0 {
		return number
	}
	if p.numbers == nil {
		p.numbers = map[inject.Document]int{}
	}
	if p.numbers[doc] == 0 {
		p.numbers[doc] = p.ledger.Documents.Last + len(p.numbers) + 1
	}
	return p.numbers[doc]
}

// showsDocument reports whether the model can see e, a persistent document, under any
// namespace of its source, or is about to.
func (p *planner) showsDocument(e *receipt.Entry) bool {
	for i := range p.Entries {
		if added := &p.Entries[i]; added.ID == e.ID && added.Text == e.Text && !added.Hidden {
			return true
		}
	}
	for _, u := range p.ledger.Units {
		if u.Source == e.Source && u.Slot == receipt.Note && u.HasShown(e) {
			return true
		}
	}
	return false
}
