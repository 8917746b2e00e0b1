package compile

import (
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
)

// Vouch gives a receipt to each reply of an imported history before which nothing has
// to be repaired, so that its thinking stays valid. It changes in.History.
func Vouch(in *given.Input) error {
	ledger, err := readHistory(in)
	if err != nil {
		return err
	}
	open := segment.Open(ledger, in.History)
	plan, err := decide(in, ledger, open, new(diff.ToolCache))
	if err != nil || !plan.DeclaresExactly(in.Tools) {
		return err
	}
	content := &layout.Input{Input: in, Ledger: ledger, Open: open, Plan: plan}
	laidOut := layOut(content, nil)
	for n, reply := range laidOut.Imported {
		m := &in.History[reply.Index]
		point := laidOut.Points[reply.Blocks]
		r := newReceipt(content)
		r.Blocks = reply.Blocks
		r.Size = point.Tokens
		r.Sums.Wire = point.Sum
		replay.DigestReply(&r.Sums, m)
		if n == 0 {
			r.Base = plan.NewBase
		}
		if m.Receipt == "" {
			m.Receipt = r.String()
		}
	}
	return nil
}
