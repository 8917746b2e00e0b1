package layout

import (
	"slices"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// systemPrompt returns a block for each section, and the same text merged as
// formats get it. The text of a section starts with what joins it to the last.
func systemPrompt(pinned []receipt.PinnedSection) (sections, merged []wire.Block) {
	for i, s := range pinned {
		block := wire.Block{Kind: history.KindFrame, Text: s.Text, Source: s.Label(), Foreign: !s.Host}
		if i > 0 && !s.Apart {
			block.Text = words.SectionGap(s.Slot == receipt.Section) + s.Text
		}
		if i == 0 || s.Apart || s.Split {
			merged = append(merged, block)
		} else {
			whole := &merged[len(merged)-1]
			whole.Text += block.Text
			whole.Foreign = whole.Foreign || block.Foreign
		}
		sections = append(sections, block)
	}
	return sections, merged
}

// Fixed describes the tools, and the sections before the first live one.
type Fixed struct {
	// Sum is their digest.
	Sum digest.Sum
	// Sections and Blocks count the leading sections and system blocks that a marker
	// can follow. Unless the system prompt is split, those are all of them.
	Sections, Blocks int
}

func (l *Layout) fixedPart(base *receipt.Base) Fixed {
	fixed := Fixed{Sum: l.Points[0].Sum, Sections: len(l.Sections), Blocks: len(l.System)}
	live := slices.IndexFunc(base.Sections, func(s receipt.PinnedSection) bool { return s.FirstLive })
	if live < 0 {
		return fixed
	}
	_, blocks := systemPrompt(base.Sections[:live])
	fixed.Sum = baseSum(base, blocks)
	if base.Sections[live].Split {
		fixed.Sections = live
		fixed.Blocks = len(blocks)
	}
	return fixed
}

// summary opens a folded history: its summary, then the system messages that it replaced.
func (b *builder) summary() {
	folds := &b.in.Ledger.Folds
	if folds.Summary == "" {
		return
	}
	text := words.Summary(b.convert.escape(clip.Mend(folds.Summary), "fold", -1))
	b.out.add(history.RoleUser, true, "", &wire.Block{Kind: history.KindFrame, Text: text, Source: "stet", Foreign: true})
	b.summarisedSystem()
}

// system lays out an instruction that the host put in the history.
func (b *builder) system(i int, m *history.Message) {
	placement := b.traits().SystemMessages
	native := wire.Message{Role: history.RoleSystem, Raw: b.convert.ownRaw(m, m.Raw)}
	for n := range m.Blocks {
		block := &m.Blocks[n]
		if block.Kind == history.KindResult {
			continue
		}
		if block.Kind == history.KindEffort {
			b.effort(i, block.Text)
			continue
		}
		out, ok := b.content(i, m, block, "host")
		switch {
		case !ok:
		case placement != wire.Nowhere && (!out.Foreign || out.Kind == history.KindOpaque):
			native.Blocks = append(native.Blocks, out)
		default:
			b.systemInUserTurn(i, &out)
		}
	}
	if len(native.Blocks) == 0 {
		return
	}
	b.waiting = append(b.waiting, native)
	if placement == wire.Anywhere {
		b.flushSystem()
	}
}

func (b *builder) effort(i int, level string) {
	if !b.traits().ChangesEffort || level == "" {
		b.out.change(wire.Repair, wire.BlockDropped, "host", i, "this model takes no change of effort in a conversation; use the Effort option")
		return
	}
	b.out.add(history.RoleSystem, true, "", &wire.Block{Kind: history.KindEffort, Text: level, Source: "host"})
}

// systemInUserTurn lays out a block of a system message that cannot have the system role.
func (b *builder) systemInUserTurn(i int, out *wire.Block) {
	if out.Kind == history.KindOpaque {
		b.out.change(wire.Repair, wire.BlockDropped, "host", i, "this model takes no system message, so its %q block is left out", out.Name)
		return
	}
	b.out.change(wire.Info, wire.Fallback, "host", i, "%s, so this system message is a frame in the user turn", b.whyNotNative())
	if out.Kind == history.KindMedia {
		b.out.addMedia(out, true)
		return
	}
	out.Kind = history.KindFrame
	out.Text = words.SystemMessage(out.Text)
	out.Raw = ""
	b.out.addFrame(out)
}

func (b *builder) whyNotNative() string {
	if b.traits().SystemMessages == wire.Nowhere {
		return "this model takes no system message in a conversation"
	}
	return "it holds untrusted text"
}

// flushSystem lays out the system messages that are waiting for their place.
func (b *builder) flushSystem() {
	if len(b.waiting) == 0 {
		return
	}
	b.precedeSystem()
	for _, m := range b.waiting {
		for n := range m.Blocks {
			b.out.add(history.RoleSystem, n == 0, m.Raw, &m.Blocks[n])
		}
	}
	b.waiting = nil
}

// precedeSystem adds a user turn if the model needs one before a system message.
func (b *builder) precedeSystem() {
	if b.traits().SystemMessages == wire.BeforeReply && b.out.lastTurn != history.RoleUser {
		b.addDefaultTurn()
	}
}

// afterProviderSummary ends the opening of a history if message i is the provider's summary of it.
func (b *builder) afterProviderSummary(i int) {
	if folds := &b.in.Ledger.Folds; i > 0 && i == folds.Opening {
		b.out.change(wire.Info, wire.Reordered, "assistant", i, "the provider's summary goes first, in place of history[:%d]", folds.Start)
		b.summarisedSystem()
	}
}

// summarisedSystem lays out the system messages that a summary replaced, since they still hold.
func (b *builder) summarisedSystem() {
	for i := range b.in.Ledger.Folds.Start {
		if m := b.message(i); m.Role == history.RoleSystem && m.Fold == nil {
			b.system(i, m)
		}
	}
}
