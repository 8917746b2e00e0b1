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
	before, after := replay.New(parent, 0, replay.Folds{}), replay.New(child, 0, replay.Folds{})
	if err := cmp.Or(before.Read(msgs), after.Read(out)); err != nil {
		return nil, err
	}
	links := linker{before: chains{ledger: before}, after: chains{ledger: after}}
	hashes := map[digest.Sum]digest.Sum{}
	rewritten := map[digest.Sum][]change{} // by lane
	parentLane, childLane := replay.Lane(parent, model), replay.Lane(child, model)

	for i := range out {
		hashes[before.Hash(i)] = after.Hash(i)
		if before.Items[i].Receipt == nil {
			continue
		}
		old, err := replay.DecodeReceipt(i, msgs[i].Receipt) // as stored: the ledger has annotated its own copy
		if err != nil {
			return nil, err
		}
		lane := old.Sums.Lane
		if rewritten[lane] == nil {
			rewritten[lane] = []change{{}} // a lane's first receipt is linked to none
		}
		r := *old
		r.Sums.History = links.relink(i, old, rewritten[lane])
		r.Sums.Last = cmp.Or(hashes[old.Sums.Last], old.Sums.Last)
		if old.Sums.Agent == before.AgentSum {
			r.Sums.Agent = after.AgentSum
		}
		if lane == parentLane {
			r.Sums.Lane = childLane
		}
		out[i].Receipt = r.String()
		rewritten[lane] = append(rewritten[lane], change{old.ID, receipt.IDOf(out[i].Receipt)})
	}
	return out, nil
}
