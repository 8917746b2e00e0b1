package layout

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// A Copy is an entry in the request that a later entry with its key supersedes, or would.
type Copy struct {
	replay.CopyID
	// At counts the persistent blocks before the entry.
	At int
	// Tokens estimates the entry's size.
	Tokens int
	// IsChange says that the entry only amends the copy before it, and so supersedes nothing.
	IsChange bool
}

// noteCopy records that e is about to be laid out.
func (b *builder) noteCopy(e *receipt.Entry) {
	if !e.Slot.Supersedes() {
		return
	}
	block := entryBlock(e)
	tokens := b.in.Estimator.Block(&block).Tokens
	for i := range e.Media {
		tokens += b.in.Estimator.Media(&e.Media[i])
	}
	b.out.Copies = append(b.out.Copies, Copy{replay.CopyID{Key: e.Key, Request: b.closed}, b.out.Blocks(), tokens, e.Change != ""})
}

// withoutDropped returns the entries of the next closed segment that no clean-up has dropped.
func (b *builder) withoutDropped(entries []receipt.Entry) []receipt.Entry {
	b.dropped = len(b.in.Ledger.Dropped)
	if b.dropped == 0 && len(b.in.Drop) == 0 {
		return entries
	}
	isDropped := func(e receipt.Entry) bool {
		id := replay.CopyID{Key: e.Key, Request: b.closed}
		return b.in.Ledger.Dropped[id] || b.in.Drop[id]
	}
	if !slices.ContainsFunc(entries, isDropped) {
		return entries
	}
	return slices.DeleteFunc(slices.Clone(entries), isDropped)
}

// noteClearable records that a result or a long call from message i is about to be laid out.
func (b *builder) noteClearable(i int) {
	folds := &b.in.Ledger.Folds
	if b.out.Uncleared == 0 && i >= folds.ClearResults {
		b.out.Uncleared = b.out.Blocks()
	}
	if b.out.LastCleared == 0 && i >= folds.ClearedEarlier {
		b.out.LastCleared = b.out.Blocks()
	}
}
