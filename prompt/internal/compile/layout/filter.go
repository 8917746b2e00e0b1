package layout

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// A filter says which entries of earlier receipts are still shown. It holds all
// that the closed segments depend on, apart from the history.
type filter struct {
	baseID      digest.Sum
	baseAt      int
	revocations []replay.Revocation
	tags        []escape.Tag
	reescaper   *seal.Sealer
	// perRequestFrom is the first message whose per-request entries are shown again.
	perRequestFrom int
	// firstHeld is the first message whose per-request entries were shown again, or -1.
	firstHeld int
}

func newFilter(in *Input) filter {
	return filter{
		baseID:         in.Plan.BaseID,
		baseAt:         in.Plan.BaseAt,
		revocations:    revocations(in),
		perRequestFrom: perRequestFrom(in),
		tags:           in.Plan.Base.Tags,
		reescaper:      in.Plan.Reescaper,
		firstHeld:      -1,
	}
}

// perRequestFrom returns the first message whose per-request entries have to stay: those
// that a tool loop's thinking saw, or that a paused reply is continued from.
func perRequestFrom(in *Input) int {
	traits := &in.Plan.Model.Traits
	if traits.BindsThinking {
		return in.Ledger.LoopStart
	}
	from := len(in.History)
	if traits.RepeatsRequest && in.Plan.Held {
		for from > 0 && (in.History[from-1].Paused || in.Ledger.Items[from-1].Skip) {
			from--
		}
	}
	return from
}

func revocations(in *Input) []replay.Revocation {
	all := slices.Clone(in.Ledger.Revocations)
	for _, r := range in.Plan.Revoked {
		all = append(all, replay.Revocation{Revocation: r, Before: len(in.History)})
	}
	return all
}

// fits reports whether the segments that f has filtered would come out the same for in.
func (f *filter) fits(in *Input) bool {
	sameBase := f.baseID == in.Plan.BaseID && f.baseAt == in.Plan.BaseAt && slices.Equal(f.tags, in.Plan.Base.Tags)
	sameLoop := f.firstHeld < 0 || f.firstHeld >= perRequestFrom(in)
	return sameBase && sameLoop && slices.Equal(f.revocations, revocations(in))
}

// shown returns the entries that are shown of r, the receipt of message index.
func (f *filter) shown(r *receipt.Receipt, index int) []receipt.Entry {
	entries := r.Entries
	gone := func(e receipt.Entry) bool { return !f.shows(&e, r, index) }
	if slices.ContainsFunc(entries, gone) {
		entries = slices.DeleteFunc(slices.Clone(entries), gone)
	}
	if f.firstHeld < 0 && slices.ContainsFunc(entries, func(e receipt.Entry) bool { return e.Slot.PerRequest() }) {
		f.firstHeld = index
	}
	if index < f.baseAt && f.reescaper != nil {
		entries = f.reescaped(slices.Clone(entries))
	}
	return entries
}

// notes returns the notes of r, the receipt of message index, which is another model's.
func (f *filter) notes(r *receipt.Receipt, index int) []receipt.Entry {
	gone := func(e receipt.Entry) bool { return e.Slot != receipt.Note || !f.shows(&e, r, index) }
	return f.reescaped(slices.DeleteFunc(slices.Clone(r.Entries), gone))
}

// reescaped escapes entries, in place, that were rendered under another base.
func (f *filter) reescaped(entries []receipt.Entry) []receipt.Entry {
	for i := 0; f.reescaper != nil && i < len(entries); i++ {
		entries[i].Reescape(*f.reescaper)
	}
	return entries
}

func (f *filter) shows(e *receipt.Entry, r *receipt.Receipt, index int) bool {
	switch {
	case !e.AddsBlocks():
		return false
	case e.Slot.ChangesBase() && (index < f.baseAt || r.Sums.Base != f.baseID):
		return false
	case e.Slot.PerRequest() && index < f.perRequestFrom:
		return false
	}
	return !slices.ContainsFunc(f.revocations, func(r replay.Revocation) bool { return index < r.Before && r.Covers(e.Key) })
}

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
