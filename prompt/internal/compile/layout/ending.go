package layout

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// end lays out what a request added after its history: what lasts, then what
// moves, and last any system message, which must stand directly before the reply.
// Placed says that the entries for before the user's message are already there.
func (b *builder) end(placed bool, entries []receipt.Entry) {
	// The host's closing turn stands for a user message, which injections follow.
	hostsTurn := func(e receipt.Entry) bool { return e.Slot == receipt.Closing && e.Source == "host" }
	if i := slices.IndexFunc(entries, hostsTurn); i >= 0 {
		b.entry(&entries[i])
	}
	var native []wire.Block
	for i := range entries {
		switch e := &entries[i]; {
		case hostsTurn(*e):
		case e.Slot == receipt.Tool && e.Gone:
			native = append(native, wire.Block{Kind: wire.KindRemoveTool, Name: e.Tool.Name, Source: e.Label()})
		case e.Slot == receipt.Tool && !e.Tool.Defined():
			native = append(native, wire.Block{Kind: wire.KindAddTool, Name: e.Tool.Name, Source: e.Label()})
		case e.Slot == receipt.Tool:
			native = append(native, wire.Block{Kind: wire.KindAddTool, Name: e.Tool.Name, Tool: &e.Tool.Tool, Redefines: e.Redefines, Source: e.Label(), Foreign: true})
			b.noteVerbatim(e.Tool)
		case e.Slot.ChangesBase() && b.traits.SystemMessages != wire.Nowhere && (e.Host || e.Slot == receipt.System):
			native = append(native, entryBlock(e))
		case e.Slot.ChangesBase():
			b.notice(wire.Info, wire.Fallback, e.Label(), -1, "%s, so its change is a frame in the user turn", b.whyNotNative())
			b.entry(e)
		case !e.Slot.Moves():
			b.entry(e)
		}
	}
	if len(b.waiting)+len(native) > 0 && b.traits.SystemMessages == wire.BeforeReply && b.lastTurn != history.RoleUser {
		b.addTurn(b.defaultTurn()) // before what moves, which must not be all that it follows
	}
	if !placed {
		b.entries(entries, receipt.Before)
	}
	b.entries(entries, receipt.After)
	b.flushSystem()
	for i := range native {
		b.add(history.RoleSystem, i == 0, "", &native[i])
	}
}

func (b *builder) entries(entries []receipt.Entry, slot receipt.Slot) {
	for i := range entries {
		if entries[i].Slot == slot {
			b.entry(&entries[i])
		}
	}
}

// entry lays out an injection as a user message.
func (b *builder) entry(e *receipt.Entry) {
	out := entryBlock(e)
	b.add(history.RoleUser, true, "", &out)
	for i := range e.Media {
		media := wire.Block{Kind: history.KindMedia, Media: &e.Media[i], Source: out.Source, Foreign: true, Moving: out.Moving}
		b.fitMedia(&media, -1, "", false)
		b.add(history.RoleUser, false, "", &media)
	}
}

func entryBlock(e *receipt.Entry) wire.Block {
	return wire.Block{Kind: history.KindFrame, Text: e.Text, Source: e.Label(), Foreign: !e.Host, Moving: e.Slot.Moves()}
}

// needsClosing reports whether the history so far gives the model nothing to answer.
func (b *builder) needsClosing() bool {
	if b.traits.SystemMessages == wire.Anywhere && b.traits.AnyFirst {
		if n := len(b.Messages); n == 0 && len(b.base.Sections) > 0 || n > 0 && b.Messages[n-1].Role == history.RoleSystem && b.Messages[n-1].Blocks[0].Kind != history.KindEffort {
			return false
		}
	}
	return b.lastTurn != history.RoleUser
}

// closing returns the host's closing turn, or else the default.
func (b *builder) closing() receipt.Entry {
	if strings.TrimSpace(b.in.Closing.String()) == "" {
		return b.defaultTurn()
	}
	sealer := b.freshSealer
	return receipt.Entry{Key: receipt.Key{Slot: receipt.Closing, Source: "host"}, Text: clip.Mend(sealer.Text(b.in.Closing)), Host: !b.in.Closing.HasForeign()}
}

// defaultTurn returns a user turn for a place that needs one, and reports it.
func (b *builder) defaultTurn() receipt.Entry {
	text, where := escape.Const("[Continue]"), "after a reply; Input.Closing can supply the last one"
	if b.lastTurn == "" {
		text, where = escape.Const("[The conversation starts here.]"), "to open the conversation"
	}
	b.notice(wire.Repair, wire.TurnAdded, "stet", -1, "a user turn is added %s", where)
	return receipt.Entry{Key: receipt.Key{Slot: receipt.Closing, Source: "stet"}, Text: escape.Frame(escape.HostNotice, text).String(), Host: true}
}

func (b *builder) addTurn(e receipt.Entry) { b.entry(&e) }
