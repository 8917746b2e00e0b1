package layout

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/wire"
)

// body lays out the messages of the cursor's segment. It reports whether the
// entries that go before the newest user message found one.
func (b *builder) body(entries []receipt.Entry, prefill bool) (placed bool) {
	b.declareTools(entries)
	order := b.cursor.Order
	anchor := b.newestUserMessage()
	turn := 0
	inTurn := false // the last message is a reply
	paused := false // the last reply is unfinished
	for n, i := range order {
		b.reportSkipped(i)
		m := b.message(i)
		isReply := m.Role == history.RoleAssistant
		b.takeNotes(i)
		if isReply && !inTurn {
			turn++
			closesSegment := n == 0 && b.closed > 0 // its request is laid out, and cannot change
			if !closesSegment && !paused {
				b.flushNotes()
			}
		}
		if inTurn && !isReply && len(b.open) > 0 {
			b.findLate(order[n:])
		}
		inTurn = isReply
		if isReply {
			paused = m.Paused
		} else {
			b.results()
		}
		if i == anchor && b.canPrecede(m) {
			b.beforeUser(entries)
			placed = true
		}
		b.reportRepairs(i, m)
		switch m.Role {
		case history.RoleAssistant:
			b.reply(i, m, b.cursor.Interrupted[turn], prefill && n == len(order)-1)
			b.looseResults(i, m)
			b.afterProviderSummary(i)
		case history.RoleUser:
			b.user(i, m)
		case history.RoleSystem:
			b.system(i, m)
			b.looseResults(i, m)
		}
	}
	b.results()
	if len(b.notes) > 0 && !prefill && !b.cursor.EndsPaused(b.convert.issuer) {
		b.flushNotes()
	}
	b.reportSkipped(len(b.in.History))
	return placed
}

// reportRepairs reports what was wrong with message i as it was stored.
func (b *builder) reportRepairs(i int, m *history.Message) {
	if len(m.Blocks) == 0 {
		b.out.change(wire.Repair, wire.BlankDropped, string(m.Role), i, "an empty message is left out")
	}
	for _, repair := range b.in.Ledger.Items[i].Repairs {
		detail := "broken characters in block %d became U+FFFD"
		if repair.Code == wire.ArgsRepaired {
			detail = "the arguments of block %d are not a JSON object, so they are sent as a string inside one"
		}
		b.out.change(wire.Repair, repair.Code, string(m.Role), i, detail, repair.Block)
	}
}

// reportSkipped reports the replies before message i that have nothing to show.
func (b *builder) reportSkipped(i int) {
	for len(b.cursor.skipped) > 0 && b.cursor.skipped[0] < i {
		reply := b.cursor.skipped[0]
		b.cursor.skipped = b.cursor.skipped[1:]
		code := wire.BlankDropped
		if holds(b.message(reply), history.KindThinking) {
			code = wire.ThinkingDropped
		}
		b.out.change(wire.Info, code, "assistant", reply, "a reply that is blank or only thinking is left out, with what its request added")
	}
}

// newestUserMessage returns the segment's newest user message if no reply
// follows it and it holds no result, or else -1.
func (b *builder) newestUserMessage() int {
	for _, i := range slices.Backward(b.cursor.Order) {
		switch m := b.message(i); {
		case m.Role == history.RoleAssistant || holds(m, history.KindResult):
			return -1
		case m.Role == history.RoleUser:
			return i
		}
	}
	return -1
}

// canPrecede reports whether a per-request block can go before m, a user message.
// If m sends nothing, the block would part what follows from the results that it must join.
func (b *builder) canPrecede(m *history.Message) bool {
	if b.out.afterResults == wire.TextFollows || !b.out.endsInResults() {
		return true
	}
	return slices.ContainsFunc(m.Blocks, func(block history.Block) bool {
		isText := block.Kind == history.KindText || block.Kind == history.KindFrame
		return block.Kind == history.KindMedia || isText && !segment.IsBlank(&block)
	})
}

func holds(m *history.Message, kind history.Kind) bool {
	for i := range m.Blocks {
		if m.Blocks[i].Kind == kind {
			return true
		}
	}
	return false
}

func (b *builder) user(i int, m *history.Message) {
	apart := !holds(m, history.KindResult) // what shares a message with results stays in theirs
	raw := b.convert.escapedRaw(i, m, m.Raw, "user")
	for n := range m.Blocks {
		block := &m.Blocks[n]
		if block.Kind == history.KindResult {
			if b.cursor.takeLoose(block) {
				b.looseResult(i, m, block)
				apart = true
			}
			continue
		}
		if out, ok := b.content(i, m, block, "user"); ok {
			b.out.add(history.RoleUser, apart, raw, &out)
			apart = false
		}
	}
}

// takeNotes queues the notes that another model was shown before it wrote
// message i.
func (b *builder) takeNotes(i int) {
	item := &b.in.Ledger.Items[i]
	if !item.OtherModel {
		return
	}
	for _, e := range b.filter.notes(item.Receipt, i) {
		b.out.notice(wire.Info, wire.OtherModel, e.Label(), i, "a note that another model was shown is carried over")
		b.notes = append(slices.Clip(b.notes), e)
	}
}

// flushNotes lays out the queued notes. It must be called only where a user may speak.
func (b *builder) flushNotes() {
	b.trailing(b.notes, receipt.Note)
	b.notes = nil
}
