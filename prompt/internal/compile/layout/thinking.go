package layout

import "github.com/stet/stet/prompt/wire"

// A loss says why thinking is dropped. The zero loss keeps it.
type loss struct {
	level wire.Level
	why   string
}

// importedIntact reports whether a request is being imported and is so far unchanged.
func (b *builder) importedIntact() bool { return b.in.Importing && !b.out.altered }

// thinkingLoss says why no thinking of r can be sent at this place, if none can.
func (b *builder) thinkingLoss(r *reply) loss {
	item := &b.in.Ledger.Items[r.index]
	switch receipt := item.Receipt; {
	case !r.own:
		return loss{wire.Info, "thinking goes back only to its issuer"}
	case receipt != nil && item.Rethought:
		return loss{wire.Repair, "it was edited"}
	case !b.traits().BindsThinking || b.importedIntact():
		return loss{}
	case receipt == nil:
		return loss{wire.Repair, "this model refuses thinking once anything before it changes, and no receipt shows that to be unchanged"}
	case receipt.Sums.Lane != b.in.Ledger.Lane:
		return loss{wire.Info, "it was written for another model or agent"}
	case item.Edited:
		return loss{wire.Repair, "the reply was edited"}
	case receipt.Blocks != b.out.Blocks() || !b.out.Matches(receipt):
		return loss{wire.Repair, "the prompt before it has changed"}
	case receipt.Sums.Moving != b.out.Moving:
		return loss{wire.Repair, "a per-request injection that it saw is gone"}
	}
	return loss{}
}

// thinking converts block n of r, which is thinking, into out.
func (b *builder) thinking(r *reply, n int, out *wire.Block) fate {
	lost := r.loss
	switch {
	case lost.why != "":
	case r.Blocks[n].Raw == "":
		lost = loss{wire.Info, "the provider gave no way to send it back"}
	case n > r.lastSent && !b.traits().TrailingThinking:
		lost = loss{wire.Repair, "nothing follows it"}
	default:
		out.Text = r.Blocks[n].Text
		return unchanged
	}
	if !r.stripped {
		r.stripped = true
		b.out.change(lost.level, wire.ThinkingDropped, "assistant", r.index, "%s", lost.why)
	}
	return dropped
}
