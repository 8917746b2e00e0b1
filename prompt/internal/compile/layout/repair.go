package layout

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// declareTools notes the tools that the request of the current segment declared.
// A later addition must not change this segment.
func (b *builder) declareTools(entries []receipt.Entry) {
	if b.tools == nil {
		b.tools = make([]history.Tool, 0, len(b.convert.base.Tools))
		for i := range b.convert.base.Tools {
			b.tools = append(b.tools, b.convert.base.Tools[i].Tool)
		}
	}
	for i := range entries {
		if e := &entries[i]; e.Slot == receipt.Tool && !e.Gone {
			b.tools = append(slices.Clip(b.tools), e.Tool.Tool) // a fork shares the rest
		}
	}
}

func (b *builder) prefix() codec.Prefix {
	return codec.Prefix{Model: b.in.Plan.Model, Tools: b.tools, Messages: b.out.Messages}
}

// repair lets the format make out, a block of message i, valid at this place. For
// a result, it also returns what has to follow the results.
func (b *builder) repair(i int, out *wire.Block) (outcome fate, after []wire.Block) {
	if out.Raw == "" && len(out.Content) == 0 && out.Media == nil {
		return unchanged, nil
	}
	sent, why := b.out.format.Repair(b.prefix(), *out)
	if why == "" {
		return unchanged, nil
	}
	b.out.change(wire.Repair, wire.BlockDropped, out.Source, i, "%s", why)
	if len(sent) == 0 {
		return dropped, nil
	}
	*out = sent[0]
	return changed, sent[1:]
}

// content converts and repairs a block of a user or system message. It reports false
// for one that is left out.
func (b *builder) content(i int, m *history.Message, block *history.Block, source string) (wire.Block, bool) {
	out, ok := b.convert.content(i, m, block, source, false)
	if !ok {
		return out, false
	}
	outcome, _ := b.repair(i, &out)
	return out, outcome != dropped
}

// repairReplyBlock repairs block n of r, which has been converted into out with the given outcome.
func (b *builder) repairReplyBlock(r *reply, n int, out *wire.Block, outcome fate) fate {
	if outcome == dropped || r.inPlace || out.Kind == history.KindThinking {
		return outcome
	}
	repaired, _ := b.repair(r.index, out)
	last := b.out.last()
	if repaired == dropped && n == r.lastSent && last != nil && last.Blocks[len(last.Blocks)-1].Kind == history.KindThinking {
		// The thinking was kept because this block follows it.
		*out = wire.Block{Kind: history.KindText, Text: words.HiddenReply, Source: "stet"}
		return changed
	}
	return max(outcome, repaired)
}

// answersPrefix reports whether the provider wrote message i for the request as it stands so far.
func (b *builder) answersPrefix(i int) bool {
	item := &b.in.Ledger.Items[i]
	r := item.Receipt
	if r == nil || r.Imported() || item.Edited {
		return false
	}
	return r.Sums.Lane == b.in.Ledger.Lane && r.Blocks == b.out.Blocks() && b.out.Matches(r)
}
