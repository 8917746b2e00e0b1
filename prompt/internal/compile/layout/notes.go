package layout

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// takeNotes queues the notes that another model was shown before it wrote
// message i.
func (b *builder) takeNotes(i int) {
	item := &b.in.Ledger.Items[i]
	if !item.OtherModel {
		return
	}
	for _, e := range b.filter.notes(item.Receipt, i) {
		b.out.notice(wire.Info, wire.OtherModel, e.Label(), i, "a note that another model was shown is carried over")
		b.notes = append(slices.Clip(b.notes), e)
	}
}

// flushNotes lays out the queued notes. It must be called only where a user may speak.
func (b *builder) flushNotes() {
	b.trailing(b.notes, receipt.Note)
	b.notes = nil
}
