package rewrite

import (
	"cmp"
	"slices"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// Fork returns a copy of msgs in which all that the agent parent wrote and was shown
// is child's. Its requests to model then go on from the parent's.
func Fork(msgs []history.Message, model *wire.Model, parent, child string) ([]history.Message, error) {
	out := slices.Clone(msgs)
	for i := range out {
		m := &out[i]
		if m.Agent == parent && (m.Role == history.RoleAssistant || m.Fold != nil) {
			m.Agent = child
		}
	}
	// A message's digest covers its agent, so every receipt has to be linked anew.
	before := replay.New(parent, replay.Lane(parent, model), replay.Folds{})
	after := replay.New(child, replay.Lane(child, model), replay.Folds{})
	if err := cmp.Or(before.Read(msgs), after.Read(out)); err != nil {
		return nil, err
	}
	f := &forker{parent: before, child: after, lastSeen: map[digest.Sum]digest.Sum{}}
	for i := range out {
		f.lastSeen[before.Hash(i)] = after.Hash(i)
	}
	return newLinker(before, after).rewrite(out, f)
}

type forker struct {
	parent, child *replay.Ledger
	lastSeen      map[digest.Sum]digest.Sum // the new digest of each message, by its old one
}

func (f *forker) receipt(r *receipt.Receipt) error {
	r.Sums.Last = cmp.Or(f.lastSeen[r.Sums.Last], r.Sums.Last)
	if r.Sums.Agent == f.parent.AgentSum {
		r.Sums.Agent = f.child.AgentSum
	}
	if r.Sums.Lane == f.parent.Lane {
		r.Sums.Lane = f.child.Lane
	}
	return nil
}

func (f *forker) carryover(c *receipt.Carryover) {
	if c.Past.Lane == f.parent.Lane {
		c.Past.Lane = f.child.Lane
	}
}
