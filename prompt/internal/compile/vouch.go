package compile

import (
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// Vouch gives a receipt to each reply of an imported history before which nothing has
// to be repaired, so that its thinking stays valid. It changes in.History.
func Vouch(in *given.Input) error {
	ledger, err := readHistory(in)
	if err != nil {
		return err
	}
	content, err := decide(in, ledger, nil)
	if err != nil || !content.Plan.DeclaresExactly(in.Tools) {
		return err
	}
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
			r.Base = content.Plan.NewBase
		}
		if m.Receipt == "" {
			m.Receipt = r.String()
		}
	}
	return nil
}
