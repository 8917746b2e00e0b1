package diff

import (
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// Recorded returns the plan that r records. The ledger must have read just the
// messages that the request behind r saw, and is of no further use. The plan is
// nil if the base of that request is not stored.
func Recorded(in *given.Input, l *replay.Ledger, r *receipt.Receipt) (*Plan, error) {
	var newBase receipt.RawJSON
	if r.HasBase() {
		l.Rebase(len(l.Items), r)
		newBase = l.Bases.Newest()
	}
	l.Reserve(r)
	base, err := l.Base()
	if base == nil || l.BaseID != r.Sums.Base {
		return nil, err
	}
	p := newPlan(in.Model, base)
	p.BaseID = l.BaseID
	p.BaseAt = l.BaseAt
	p.NewBase = newBase
	p.Prefill = r.Prefill
	p.Held = true // so that nothing is added to what r records
	p.Entries = r.Entries
	p.Revoked = r.Revoked
	p.Tools = applyChanges(showTools(base, l.Changes), r.Entries)
	var callable []receipt.PinnedTool
	for _, t := range p.Tools {
		if !t.Removed {
			callable = append(callable, *t.Now)
		}
	}
	p.Output = adaptOutput(in, callable)
	return p, nil
}
