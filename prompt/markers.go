package prompt

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/mark"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// places says where markers are wanted. Matched is as from newestMatch.
func (j *job) places(matched *receipt.Receipt) mark.Places {
	l, now := j.layout, len(j.ledger.Valid)
	p := mark.Places{Persistent: l.Blocks(), AnyPerRequest: l.Moving != 0, Fixed: l.Fixed.Blocks}
	if matched != nil {
		p.Earlier = matched.Mark
	}
	p.Final = j.ledger.EndsFinal
	p.Cold = j.clock.Cold
	if j.clock.At == 0 {
		return p
	}
	clears := j.ledger.Folds.ClearResults > 0
	switch {
	case j.cleanup.Reach > 0:
		p.Earlier = j.cleanup.ReadAt
	case clears && now == 0: // the first request after a fold
		p.Earlier = l.LastCleared
	}
	anchor := 0
	if j.cleansUp() {
		anchor = j.cleanup.Anchor(l, now)
		p.End = j.cleanup.VolatileAt(l, now)
	}
	p.Anchors = []int{anchor, l.Uncleared}
	if clears {
		slices.Reverse(p.Anchors)
	}
	return p
}

// markedSections returns the sections of the system prompt, with the markers that r has after them.
func (j *job) markedSections(r *wire.Request) []wire.Block {
	l := j.layout
	sections := slices.Clone(l.Sections)
	if l.Fixed.Blocks > 0 {
		sections[l.Fixed.Sections-1].Mark = r.System[l.Fixed.Blocks-1].Mark
	}
	if n := len(r.System); n > 0 {
		sections[len(sections)-1].Mark = r.System[n-1].Mark
	}
	return sections
}
