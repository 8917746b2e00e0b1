package layout

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// body lays out the arranged messages. It reports whether the entries that go
// before the newest user message found one.
func (b *builder) body(ending receipt.Ending) (placed bool) {
	anchor, turn, inTurn := b.anchor(), 0, false
	for n, i := range b.order {
		b.noticeSkipped(i)
		m := b.message(i)
		isReply := m.Role == history.RoleAssistant
		if isReply && !inTurn {
			turn++
		}
		if inTurn = isReply; !isReply {
			b.results(ending.Running)
		}
		if i == anchor {
			b.entries(ending.Entries, receipt.Before)
		}
		if len(m.Blocks) == 0 {
			b.notice(wire.Repair, wire.BlankDropped, string(m.Role), i, "an empty message is left out")
		}
		for _, mend := range b.in.Ledger.Items[i].Mends {
			b.noticeMend(i, m, mend)
		}
		switch m.Role {
		case history.RoleAssistant:
			b.reply(i, m, b.pairs.interrupted[turn], ending.Prefill && n == len(b.order)-1)
			if len(b.pairs.loose) > 0 {
				b.looseResults(i, m, ending.Running)
			}
		case history.RoleUser:
			b.user(i, m)
		case history.RoleSystem:
			b.system(i, m)
			b.looseResults(i, m, ending.Running)
		}
	}
	b.results(ending.Running)
	b.noticeSkipped(len(b.in.History))
	return anchor >= 0
}

// noticeSkipped reports the replies before message i that have nothing to show.
func (b *builder) noticeSkipped(i int) {
	for ; len(b.skipped) > 0 && b.skipped[0] < i; b.skipped = b.skipped[1:] {
		code := wire.BlankDropped
		if slices.ContainsFunc(b.message(b.skipped[0]).Blocks, func(block history.Block) bool { return block.Kind == history.KindThinking }) {
			code = wire.ThinkingDropped
		}
		b.notice(wire.Info, code, "assistant", b.skipped[0], "a reply that is blank or only thinking is left out, with what its request added")
	}
}

// anchor returns the newest user message if no reply follows it and it holds no
// result, or else -1.
func (b *builder) anchor() int {
	for _, i := range slices.Backward(b.order) {
		switch m := b.message(i); {
		case m.Role == history.RoleAssistant || holdsResult(m):
			return -1
		case m.Role == history.RoleUser:
			return i
		}
	}
	return -1
}

func holdsResult(m *history.Message) bool {
	for i := range m.Blocks {
		if m.Blocks[i].Kind == history.KindResult {
			return true
		}
	}
	return false
}

func (b *builder) user(i int, m *history.Message) {
	// What shares a message with results stays in theirs.
	apart, raw := !holdsResult(m), b.sealedRaw(i, m, m.Raw, "user")
	for n := range m.Blocks {
		block := &m.Blocks[n]
		out, ok := wire.Block{}, false
		if block.Kind != history.KindResult {
			out, ok = b.content(i, m, block, "user", false)
		} else if b.pairs.takeLoose(block) {
			b.looseResult(i, m, block)
			apart = true
		}
		if ok {
			b.add(history.RoleUser, apart, raw, &out)
			apart = false
		}
	}
}

// looseResults frames the results of a message that is not the user's.
func (b *builder) looseResults(i int, m *history.Message, running []string) {
	for n := range m.Blocks {
		if b.pairs.takeLoose(&m.Blocks[n]) {
			b.results(running)
			b.looseResult(i, m, &m.Blocks[n])
		}
	}
}

// content renders a block that is not part of a reply: text, a frame, media or
// an opaque block.
func (b *builder) content(i int, m *history.Message, block *history.Block, source string, inResult bool) (wire.Block, bool) {
	out := wire.Block{Kind: block.Kind, Source: source, Foreign: true, Raw: b.sealedRaw(i, m, block.Raw, source)}
	switch {
	case isBlank(block):
		b.notice(wire.Repair, wire.BlankDropped, source, i, "a blank block is left out")
		return out, false
	case block.Kind == history.KindText:
		if out.Text = block.Text; !block.Verbatim && !inResult { // a result is sealed once it is cut
			out.Text = b.seal(block.Text, source, i)
		}
	case block.Kind == history.KindFrame:
		out.Text, out.Source, out.Foreign = clip.Mend(b.sealer.Text(block.Frame)), "host", block.Frame.HasForeign()
	case block.Kind == history.KindMedia:
		out.Media = block.Media
		b.fitMedia(&out, i, m.Issuer, false)
	case block.Kind == history.KindOpaque && out.Raw != "":
		out.Name = block.Name
	case block.Kind == history.KindOpaque:
		b.notice(wire.Repair, wire.BlockDropped, source, i, "only %s can read a %q block, so text stands for it", m.Issuer, block.Name)
		out.Kind, out.Text = history.KindText, b.seal(block.Text, source, i)
		if isBlank(&history.Block{Kind: history.KindText, Text: block.Text}) {
			out.Text = escape.Format("[%s left out: this model cannot read it]", escape.Line(block.Name)).String()
		}
	default:
		b.notice(wire.Repair, wire.BlockDropped, source, i, "a %s block cannot stand here", block.Kind)
		return out, false
	}
	return out, true
}

// system lays out an instruction that the host put in the history.
func (b *builder) system(i int, m *history.Message) {
	native := wire.Message{Role: history.RoleSystem, Raw: b.ownRaw(m, m.Raw)}
	for n := range m.Blocks {
		block := &m.Blocks[n]
		if block.Kind == history.KindResult {
			continue
		}
		if block.Kind == history.KindEffort {
			if b.traits.ChangesEffort && block.Text != "" {
				b.add(history.RoleSystem, true, "", &wire.Block{Kind: history.KindEffort, Text: block.Text, Source: "host"})
			} else {
				b.notice(wire.Repair, wire.BlockDropped, "host", i, "this model takes no change of effort in a conversation; use the Effort option")
			}
			continue
		}
		out, ok := b.content(i, m, block, "host", false)
		switch {
		case !ok:
		case b.traits.SystemMessages != wire.Nowhere && (!out.Foreign || out.Kind == history.KindOpaque):
			native.Blocks = append(native.Blocks, out)
		case out.Kind == history.KindOpaque:
			b.notice(wire.Repair, wire.BlockDropped, "host", i, "this model takes no system message, so its %q block is left out", out.Name)
		default:
			b.notice(wire.Info, wire.Fallback, "host", i, "%s, so this system message is a frame in the user turn", b.whyNotNative())
			if out.Kind != history.KindMedia {
				out.Kind, out.Text, out.Raw = history.KindFrame, escape.Frame(escape.SystemUpdate, escape.Trust(out.Text)).String(), ""
			}
			b.add(history.RoleUser, true, "", &out)
		}
	}
	if len(native.Blocks) > 0 {
		if b.waiting = append(b.waiting, native); b.traits.SystemMessages == wire.Anywhere {
			b.flushSystem()
		}
	}
}

func (b *builder) whyNotNative() string {
	if b.traits.SystemMessages == wire.Nowhere {
		return "this model takes no system message in a conversation"
	}
	return "it holds foreign text"
}

// flushSystem lays out the system messages that are waiting for their place.
func (b *builder) flushSystem() {
	if len(b.waiting) == 0 {
		return
	}
	if b.traits.SystemMessages == wire.BeforeReply && b.lastTurn != history.RoleUser {
		b.addTurn(b.defaultTurn())
	}
	for _, m := range b.waiting {
		for n := range m.Blocks {
			b.add(history.RoleSystem, n == 0, m.Raw, &m.Blocks[n])
		}
	}
	b.waiting = nil
}

// summary opens a folded history: its summary, then the instructions that it replaced.
func (b *builder) summary() {
	l := b.in.Ledger
	if l.Folds.Summary == "" {
		return
	}
	body := escape.Format("The conversation before this point has been condensed to this summary.\n\n%s",
		escape.Trust(b.seal(clip.Mend(l.Folds.Summary), "fold", -1)))
	b.add(history.RoleUser, true, "", &wire.Block{Kind: history.KindFrame, Text: escape.Frame(escape.ConversationSummary, body).String(), Source: "stet", Foreign: true})
	for i := range l.Folds.Start {
		if m := b.message(i); m.Role == history.RoleSystem && m.Fold == nil {
			b.system(i, m)
		}
	}
}

// sealedRaw returns provider data from outside a reply, where its strings are
// foreign text like any other: a document's title, say, or a tool's output.
func (b *builder) sealedRaw(i int, m *history.Message, raw, source string) string {
	if raw = b.ownRaw(m, raw); raw == "" {
		return ""
	}
	before := b.sealer
	defer func() { b.sealer = before }()
	return string(jsonx.MapStrings(jsonx.Value(raw), func(s string) string {
		b.sealer = b.freshSealer
		return b.seal(s, source, i)
	}))
}

func (b *builder) ownRaw(m *history.Message, raw string) string {
	if raw == "" || m.Issuer != b.in.Issuer {
		return ""
	}
	return raw
}
