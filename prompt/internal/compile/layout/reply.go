package layout

import (
	"slices"
	"strings"
	"unicode"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/wire"
)

// reply lays out an assistant message. Interrupted says that the user speaks
// before the next reply, and prefill that the request ends with it.
func (b *builder) reply(i int, m *history.Message, interrupted, prefill bool) {
	item, own := &b.in.Ledger.Items[i], m.Issuer == b.in.Issuer
	b.replies++
	if b.lastTurn == "" && !b.traits.AnyFirst {
		b.addTurn(b.defaultTurn())
	}
	if b.pairs.opened == b.pairs.answered {
		b.flushSystem()
	}
	if b.in.Importing && len(b.Notices) == 0 {
		b.Imported = append(b.Imported, ImportedReply{i, b.count()})
	}
	if item.Follows != i-1 || i == b.hoisted {
		b.notice(wire.Info, wire.Reordered, "assistant", i, "it is shown before the messages that arrived while it was written")
	}

	// Neighbouring replies are one turn, but a message's own fields need a message.
	raw := b.ownRaw(m, m.Raw)
	apart := b.pairs.opened == b.pairs.answered && (raw != "" || len(b.Messages) > 0 && b.Messages[len(b.Messages)-1].Raw != "")
	level, lost := b.thinkingLost(i, m)
	stripped, added, last := false, false, b.lastSent(m, interrupted)
	lastWords := last
	for lastWords >= 0 && (m.Blocks[lastWords].Kind != history.KindText || isBlank(&m.Blocks[lastWords])) {
		lastWords--
	}
	for n := range m.Blocks {
		block := &m.Blocks[n]
		out := wire.Block{Kind: block.Kind, Source: "assistant", Foreign: true, Raw: b.ownRaw(m, block.Raw)}
		notices, keep := len(b.Notices), true
		switch block.Kind {
		case history.KindThinking:
			why, level := lost, level
			switch {
			case why != "":
			case block.Raw == "":
				why, level = "the provider gave no way to send it back", wire.Info
			case n > last && !b.traits.TrailingThinking:
				why, level = "nothing follows it", wire.Repair
			}
			if out.Text, keep = block.Text, why == ""; !keep && !stripped {
				stripped = true
				b.notice(level, wire.ThinkingDropped, "assistant", i, "%s", why)
			}
		case history.KindText, history.KindFrame:
			keep = b.replyText(i, block, &out, own && n < lastWords, prefill && n == last)
		case history.KindCall:
			b.call(block, &out)
		case history.KindMedia:
			out.Media = block.Media
			keep = b.fitMedia(&out, i, m.Issuer, true)
		case history.KindOpaque:
			if out.Name, keep = block.Name, out.Raw != "" && (!block.Pending || !interrupted); out.Raw == "" {
				b.notice(wire.Repair, wire.BlockDropped, "assistant", i, "only %s can read a %q block", m.Issuer, block.Name)
			} else if !keep {
				b.notice(wire.Repair, wire.BlockDropped, "assistant", i, "the user spoke before the provider had answered its %q block", block.Name)
			}
		case history.KindResult:
			continue
		default:
			keep = false
			b.notice(wire.Repair, wire.BlockDropped, "assistant", i, "a %s block cannot stand here", block.Kind)
		}
		if keep {
			b.add(history.RoleAssistant, apart && !added, raw, &out)
			added = true
		}
		if lost == "" && b.traits.BindsThinking && (len(b.Notices) > notices || len(item.Mends) > 0 && item.Mends[0].Block <= n) {
			level, lost = wire.Repair, "a block before it had to be changed"
		}
	}
	if n := len(b.Messages); !added && b.traits.SystemMessages == wire.BeforeReply && n > 0 && b.Messages[n-1].Role == history.RoleSystem {
		b.notice(wire.Repair, wire.TurnAdded, "stet", i, "nothing of this reply can be sent, and a reply must follow the system message before it")
		b.add(history.RoleAssistant, true, "", &wire.Block{Kind: history.KindText, Text: "[This reply cannot be shown.]", Source: "stet"})
	}
	if added {
		b.sealer = b.freshSealer
		b.Messages[len(b.Messages)-1].Stripped = b.Messages[len(b.Messages)-1].Stripped || stripped && own
	}
}

// thinkingLost says why a reply's thinking cannot be sent at this place, if it cannot.
func (b *builder) thinkingLost(i int, m *history.Message) (wire.Level, string) {
	l := b.in.Ledger
	item := &l.Items[i]
	switch r := item.Receipt; {
	case m.Issuer != b.in.Issuer:
		return wire.Info, "thinking goes back only to its issuer"
	case r != nil && item.Rethought:
		return wire.Repair, "it was edited"
	case !b.traits.BindsThinking || b.in.Importing && len(b.Notices) == 0:
		return "", ""
	case r == nil:
		return wire.Repair, "this model binds thinking to all before it, and no receipt shows that to be unchanged"
	case r.Sums.Lane != l.Lane:
		return wire.Info, "it was written for another model or agent"
	case item.Edited:
		return wire.Repair, "the reply was edited"
	case r.Blocks != b.count() || !b.Matches(r):
		return wire.Repair, "the prompt before it has changed"
	case r.Sums.Moving != b.Moving:
		return wire.Repair, "a moving injection that it saw is gone"
	}
	return "", ""
}

// lastSent returns the index of a reply's last block that is sent, thinking aside.
func (b *builder) lastSent(m *history.Message, interrupted bool) int {
	for n := len(m.Blocks) - 1; n >= 0; n-- {
		switch block := &m.Blocks[n]; block.Kind {
		case history.KindText, history.KindFrame, history.KindCall:
			if !isBlank(block) {
				return n
			}
		case history.KindOpaque:
			if b.ownRaw(m, block.Raw) != "" && (!block.Pending || !interrupted) {
				return n
			}
		case history.KindMedia:
			if rule := mediaRule(b.traits, plainType(block.Media.Type)); rule >= 0 && b.traits.Media[rule].InReplies {
				return n
			}
		}
	}
	return -1
}

// replyText renders the model's words, which are never escaped.
func (b *builder) replyText(i int, block *history.Block, out *wire.Block, beforeOwnWords, endsPrefill bool) bool {
	if out.Text = block.Text; block.Kind == history.KindFrame {
		out.Text, out.Source, out.Foreign = clip.Mend(block.Frame.String()), "host", block.Frame.HasForeign()
	}
	if isBlank(block) {
		// Providers split cited text into blocks, some of which are only a space.
		if out.Text != "" && beforeOwnWords {
			return true
		}
		b.notice(wire.Repair, wire.BlankDropped, "assistant", i, "a blank block is left out")
		return false
	}
	if endsPrefill {
		if trimmed := strings.TrimRightFunc(out.Text, unicode.IsSpace); trimmed != out.Text {
			out.Text = trimmed
			b.notice(wire.Repair, wire.BlankDropped, "assistant", i, "a prefill cannot end in white space")
		}
	}
	return true
}

func (b *builder) call(block *history.Block, out *wire.Block) {
	if b.pairs.opened == b.pairs.answered && b.traits.RepeatedIDs {
		b.ids.newTurn()
	}
	c := &b.pairs.calls[b.pairs.opened]
	b.pairs.opened++
	c.id, c.name, c.raw = b.ids.claim(block.ID, b.traits), legal.Name(block.Name, b.traits.ToolName), out.Raw
	if c.id != block.ID {
		b.notice(wire.Info, wire.Renamed, "assistant", c.index, "the call id %q is sent as %q", block.ID, c.id)
	}
	if c.name != block.Name {
		b.notice(wire.Info, wire.Renamed, "assistant", c.index, "the tool name %q is sent as %q", block.Name, c.name)
	}
	out.ID, out.Name, out.Args = c.id, c.name, block.Args
}

// endsPaused reports whether the arranged segment ends in a turn that the
// provider has not finished.
func (b *builder) endsPaused() bool {
	if b.pairs.interrupted[b.pairs.turn()] {
		return false
	}
	for _, i := range slices.Backward(b.order) {
		if m := b.message(i); m.Role == history.RoleAssistant {
			return m.Paused && m.Issuer == b.in.Issuer
		}
	}
	return false
}
