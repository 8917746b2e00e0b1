package compile

import (
	"slices"
	"time"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/report"
	"github.com/stet/stet/prompt/wire"
)

// A Draft is all that is needed to accept a reply, as far as it is known before the reply.
type Draft struct {
	receipt receipt.Receipt
	Agent   string
	Time    time.Time // of the request, if the host gave it
	traits  *wire.Traits
	gauge   report.Gauge
	carry   bool
}

// newDraft returns the draft of a request, but for what concerns the cache.
func newDraft(content *layout.Input, laidOut *layout.Layout) Draft {
	l, plan := content.Ledger, content.Plan
	end := laidOut.Points[laidOut.Blocks()]
	r := newReceipt(content)
	r.Sums.Agent = l.AgentSum
	r.Sums.History = l.History(len(l.Items))
	r.Sums.Last = l.Last()
	r.Sums.Wire = end.Sum
	r.Seen = len(l.Items) - l.Folds.Start
	r.Blocks = laidOut.Blocks()
	r.Size = end.Tokens
	r.Base = plan.NewBase
	if plan.NewBase != "" {
		l.Bases.Store(&r, plan.NewBase)
	}
	r.Revoked = plan.Revoked
	r.Tags = plan.NewTags
	r.Ending = laidOut.Ending
	r.Entries = slices.Concat(plan.Entries, r.Entries)
	r.LastDocument = receipt.LastDocument(r.Entries)
	if plan.Model.Traits.BindsThinking {
		r.Sums.Moving = laidOut.Moving
	}
	return Draft{
		receipt: r, Agent: content.Agent, Time: content.Now,
		traits: &plan.Model.Traits, gauge: report.NewGauge(l, laidOut), carry: content.CarryReplies,
	}
}

// newReceipt returns a receipt that names only its lane and base.
func newReceipt(content *layout.Input) receipt.Receipt {
	return receipt.Receipt{Edition: receipt.Edition, Sums: receipt.Sums{Lane: content.Ledger.Lane, Base: content.Plan.BaseID}}
}

// Complete returns the receipt for m, the reply.
func (d *Draft) Complete(m *history.Message, usage wire.Usage, renamed map[string]map[string]string) string {
	has := func(kind history.Kind) bool {
		return slices.ContainsFunc(m.Blocks, func(b history.Block) bool { return b.Kind == kind })
	}
	r := d.receipt
	r.Renamed = renamed
	replay.DigestReply(&r.Sums, m)
	loopGoesOn := m.Paused || has(history.KindCall)
	if !loopGoesOn {
		dropStanding(&r)
	}
	// Per-request blocks are replayed only for a tool loop's thinking, or to continue a paused reply.
	thinkingNeedsThem := d.traits.BindsThinking && loopGoesOn && r.Sums.Thought != 0
	pauseNeedsThem := d.traits.RepeatsRequest && m.Paused
	if !thinkingNeedsThem && !pauseNeedsThem {
		dropPerRequest(&r)
	}
	// With tools that the provider runs, usage covers several calls of the model.
	input := usage.Input - usage.ServerToolInput
	if input > 0 && !has(history.KindOpaque) {
		r.Tokens, r.Scale = d.gauge.Learn(input)
	}
	if d.carry {
		r.Carried = &history.Message{Role: m.Role, Blocks: m.Blocks, Issuer: m.Issuer, Raw: m.Raw, Paused: m.Paused}
	}
	return r.String()
}

// dropPerRequest takes the per-request entries out of r. It keeps a hidden record of one that
// stands through the tool loop, and of the number of a new document.
func dropPerRequest(r *receipt.Receipt) {
	var kept []receipt.Entry
	for _, e := range r.Entries {
		switch {
		case !e.Slot.PerRequest():
			kept = append(kept, e)
			continue
		case e.Stands:
			e.Hidden = true
			kept = append(kept, e)
		case e.Introduces:
			kept = append(kept, receipt.Entry{Key: e.Key, Document: e.Document, Hidden: true, Introduces: true})
		}
		r.Unstored = true
	}
	r.Entries = kept
}

// dropStanding takes out of r what only a tool loop would have needed.
func dropStanding(r *receipt.Receipt) {
	isSpare := func(e receipt.Entry) bool { return e.Stands && e.Hidden && e.Slot == receipt.Note }
	r.Entries = slices.DeleteFunc(slices.Clone(r.Entries), isSpare)
	for i := range r.Entries {
		r.Entries[i].Stands = false
	}
}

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
