package layout

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// end lays out what a request added after its history: persistent blocks, then
// per-request blocks, and last any system message, which must stand directly before the reply.
// Placed says that the entries for before the user's message are already there.
func (b *builder) end(placed bool, entries []receipt.Entry) {
	if i := slices.IndexFunc(entries, isHostsTurn); i >= 0 {
		b.entry(&entries[i])
	}
	var native, expiring []wire.Block
	for i := range entries {
		b.noteCopy(&entries[i])
		switch e := &entries[i]; {
		case isHostsTurn(*e) || e.Slot.PerRequest():
		case e.Slot == receipt.Expiring:
			if b.traits().ExpiresSystem { // a rebase may have taken the trait away
				expiring = append(expiring, entryBlock(e))
			}
		case e.Slot == receipt.Tool:
			native = append(native, b.toolChange(e))
		case !e.Slot.ChangesBase():
			b.entry(e)
		case b.traits().SystemMessages != wire.Nowhere && (e.Host || e.Slot == receipt.System):
			native = append(native, entryBlock(e))
		default:
			b.out.notice(wire.Info, wire.Fallback, e.Label(), -1, "%s, so its change is a frame in the user turn", b.whyNotNative())
			b.entry(e)
		}
	}
	if len(b.waiting)+len(native)+len(expiring) > 0 {
		b.precedeSystem() // before the per-request blocks, which must not be all that the system message follows
	}
	if !placed {
		b.trailing(entries, receipt.Before)
	}
	b.trailing(entries, receipt.After)
	b.flushSystem()
	for i := range native {
		b.out.add(history.RoleSystem, i == 0, "", &native[i])
	}
	b.out.addExpiring(expiring)
}

// isHostsTurn reports whether e is the host's closing turn. That stands for a
// user message, so injections follow it.
func isHostsTurn(e receipt.Entry) bool { return e.Slot == receipt.Closing && e.Source == "host" }

func (b *builder) toolChange(e *receipt.Entry) wire.Block {
	block := wire.Block{Kind: wire.KindAddTool, Name: e.Tool.Name, Source: e.Label()}
	if e.Tool.Name == words.ReadBack {
		b.convert.readsBack = !e.Gone
	}
	switch {
	case e.Gone:
		block.Kind = wire.KindRemoveTool
	case e.Tool.Defined():
		block.Tool = &e.Tool.Tool
		block.Redefines = e.Redefines
		block.Foreign = true
		b.convert.learnTool(e.Tool)
	}
	return block
}

// beforeUser lays out the entries that go before the newest user message.
// They belong with that message, so they never join the results before it.
func (b *builder) beforeUser(entries []receipt.Entry) {
	for i := range entries {
		if entries[i].Slot == receipt.Before {
			b.out.replyToResults(false)
			b.entryMessage(&entries[i])
		}
	}
}

// trailing lays out the entries of a slot after the messages so far.
func (b *builder) trailing(entries []receipt.Entry, slot receipt.Slot) {
	for i := range entries {
		if entries[i].Slot == slot {
			b.entry(&entries[i])
		}
	}
}

// entry lays out an injection in the user turn.
func (b *builder) entry(e *receipt.Entry) {
	if len(e.Media) > 0 && !b.out.joinsMedia {
		b.entryMessage(e)
		return
	}
	out := entryBlock(e)
	b.out.addFrame(&out)
	b.entryMedia(e, &out)
}

// entryMessage lays out an injection as a user message.
func (b *builder) entryMessage(e *receipt.Entry) {
	out := entryBlock(e)
	b.out.add(history.RoleUser, true, "", &out)
	b.entryMedia(e, &out)
}

// entryMedia lays out the media of an injection after its frame.
func (b *builder) entryMedia(e *receipt.Entry, frame *wire.Block) {
	for i := range e.Media {
		media := wire.Block{Kind: history.KindMedia, Media: &e.Media[i], Source: frame.Source, Foreign: true, Moving: frame.Moving}
		b.convert.fitMedia(&media, -1, "", false)
		b.out.addMedia(&media, false)
	}
}

func entryBlock(e *receipt.Entry) wire.Block {
	return wire.Block{Kind: history.KindFrame, Text: e.Shows(), Source: e.Label(), Foreign: !e.Host, Moving: e.Slot.PerRequest()}
}

// needsClosing reports whether the history so far gives the model nothing to answer.
func (b *builder) needsClosing() bool {
	last := b.out.last()
	endsOnInstruction := len(b.out.System) > 0
	if last != nil {
		endsOnInstruction = last.Role == history.RoleSystem && last.Blocks[0].Kind != history.KindEffort
	}
	if endsOnInstruction && b.traits().SystemMessages == wire.Anywhere && b.traits().AnyFirst {
		return false
	}
	return b.out.lastTurn != history.RoleUser
}

// closing returns the host's closing turn, or else the default.
func (b *builder) closing() receipt.Entry {
	if strings.TrimSpace(b.in.Closing.String()) == "" {
		return b.defaultTurn()
	}
	escaper := b.convert.newEscaper
	e := receipt.Entry{
		Key:  receipt.Key{Slot: receipt.Closing, Source: "host"},
		Text: clip.Mend(escaper.Text(seal.Text(b.in.Closing))),
		Host: !b.in.Closing.HasForeign(),
	}
	e.RecordFrames(e.Text, b.in.Plan.Base.Tags)
	return e
}

// defaultTurn returns a user turn for a place that needs one, and reports it.
func (b *builder) defaultTurn() receipt.Entry {
	e := receipt.Entry{Key: receipt.Key{Slot: receipt.Closing, Source: "stet"}, Host: true}
	if b.out.lastTurn == "" {
		e.Text = words.OpeningTurn()
		b.out.change(wire.Repair, wire.TurnAdded, "stet", -1, "a user turn is added to open the conversation")
	} else {
		e.Text = words.ClosingTurn()
		b.out.change(wire.Repair, wire.TurnAdded, "stet", -1, "a user turn is added after a reply; Input.Closing can supply the last one")
	}
	return e
}

func (b *builder) addDefaultTurn() {
	e := b.defaultTurn()
	b.entry(&e)
}
