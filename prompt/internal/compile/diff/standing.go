package diff

import "github.com/stet/stet/prompt/internal/compile/receipt"

// markStanding marks the entries of an answer that must be recorded to outlast this
// request. State needs no mark, since it is always recorded.
func markStanding(entries []receipt.Entry) {
	for i := range entries {
		entries[i].Stands = !entries[i].Slot.IsState()
	}
}

// standingAnswer returns what a source that was not asked said earlier in this user turn, apart from its state.
func (p *planner) standingAnswer(source string) []receipt.Entry {
	answer := p.ledger.Standing[source]
	var entries []receipt.Entry
	for _, e := range answer.Entries {
		if p.revokes(e.Key) {
			continue
		}
		e = p.restate(e)
		e.Stands = answer.At < p.ledger.Folds.After // the host may no longer load that receipt
		entries = append(entries, e)
	}
	return entries
}
