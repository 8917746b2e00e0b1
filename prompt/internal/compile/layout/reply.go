package layout

import (
	"strings"
	"unicode"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/omitted"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// A reply is an assistant message that is being laid out.
type reply struct {
	*history.Message
	index int
	// own says that the model can read the reply's Raw data.
	own bool
	// interrupted says that the user speaks before the next reply.
	interrupted bool
	// prefill says that the request ends with this reply.
	prefill bool
	// lastSent is the last block that is sent, thinking aside, or -1.
	lastSent int
	// loss says why thinking is dropped from here on, if it is.
	loss loss
	// inPlace says that the provider wrote it for the very prefix that it now follows.
	inPlace bool
	// stripped says that some thinking has been dropped.
	stripped bool
}

// A fate says what becomes of a block of a reply.
type fate int

const (
	unchanged fate = iota
	changed
	dropped
)

// reply lays out message i, an assistant message.
func (b *builder) reply(i int, m *history.Message, interrupted, prefill bool) {
	b.beforeReply(i)
	r := reply{Message: m, index: i, own: b.isOwn(i, m), interrupted: interrupted, prefill: prefill}
	r.inPlace = b.answersPrefix(i)
	r.lastSent = b.lastSent(&r)
	r.loss = b.thinkingLoss(&r)
	repairs := b.in.Ledger.Items[i].Repairs

	// Neighbouring replies are one turn, but a message's own fields need a message.
	raw := r.raw(m.Raw)
	previous := b.out.last()
	apart := !b.cursor.awaitsResults() && (raw != "" || previous != nil && previous.Raw != "")
	added := false
	for n := range m.Blocks {
		block := &m.Blocks[n]
		if block.Kind == history.KindResult {
			continue
		}
		out := wire.Block{Kind: block.Kind, Source: "assistant", Foreign: true, Raw: r.raw(block.Raw)}
		outcome := b.replyBlock(&r, n, &out)
		outcome = b.repairReplyBlock(&r, n, &out, outcome)
		if !r.own && m.Issuer != "" && block.Kind != history.KindFrame {
			b.convert.escapeTokens(&out)
		}
		if outcome != dropped {
			b.out.add(history.RoleAssistant, apart && !added, raw, &out)
			added = true
		}
		repaired := len(repairs) > 0 && repairs[0].Block <= n
		if (outcome != unchanged || repaired) && r.loss.why == "" && b.traits().BindsThinking {
			r.loss = loss{wire.Repair, "a block before it had to be changed"}
		}
	}

	if !added {
		b.replaceEmptyReply(i)
		return
	}
	b.convert.endText()
	if r.stripped && r.own {
		b.out.last().Stripped = true
	}
}

// isOwn reports whether the model can read the Raw data of message i, a reply.
func (b *builder) isOwn(i int, m *history.Message) bool {
	if m.Issuer != b.convert.issuer {
		return false
	}
	receipt := b.in.Ledger.Items[i].Receipt
	if !b.traits().SharedIssuer || receipt == nil || receipt.Sums.Lane == b.in.Ledger.Lane {
		return true
	}
	return receipt.Sums.Lane == replay.Lane(m.Agent, b.in.Plan.Model) // another agent on the same model
}

// raw returns Raw data of the reply if the model can read it.
func (r *reply) raw(data string) string {
	if !r.own {
		return ""
	}
	return data
}

// beforeReply lays out what has to precede message i, a reply.
func (b *builder) beforeReply(i int) {
	b.convert.media.replies++
	if b.out.lastTurn == "" && !b.traits().AnyFirst && !replay.IsSummary(b.in.Plan.Model, b.message(i)) {
		b.addDefaultTurn()
	}
	if !b.cursor.awaitsResults() {
		b.flushSystem()
	}
	if b.importedIntact() {
		b.out.Imported = append(b.out.Imported, ImportedReply{i, b.out.Blocks()})
	}
	if b.in.Ledger.Items[i].Follows != i-1 || i == b.cursor.Hoisted {
		b.out.change(wire.Info, wire.Reordered, "assistant", i, "it is shown before the messages that arrived while it was written")
	}
}

// replaceEmptyReply adds a placeholder for message i if a system message needs a reply after it.
func (b *builder) replaceEmptyReply(i int) {
	previous := b.out.last()
	if b.traits().SystemMessages != wire.BeforeReply || previous == nil || previous.Role != history.RoleSystem {
		return
	}
	b.out.change(wire.Repair, wire.TurnAdded, "stet", i,
		"nothing of this reply can be sent, and a reply must follow the system message before it")
	b.out.add(history.RoleAssistant, true, "", &wire.Block{Kind: history.KindText, Text: words.HiddenReply, Source: "stet"})
}

// replyBlock converts block n of r into out.
func (b *builder) replyBlock(r *reply, n int, out *wire.Block) fate {
	switch block := &r.Blocks[n]; block.Kind {
	case history.KindThinking:
		return b.thinking(r, n, out)
	case history.KindText, history.KindFrame:
		return b.replyText(r, n, out)
	case history.KindCall:
		return b.call(r, block, out)
	case history.KindMedia:
		return b.replyMedia(r, block, out)
	case history.KindOpaque:
		return b.replyOpaque(r, block, out)
	default:
		b.out.change(wire.Repair, wire.BlockDropped, "assistant", r.index, "a %s block cannot stand here", block.Kind)
		return dropped
	}
}

// lastSent returns the index of the last block of r that is sent, thinking aside, or -1.
func (b *builder) lastSent(r *reply) int {
	for n := len(r.Blocks) - 1; n >= 0; n-- {
		switch block := &r.Blocks[n]; block.Kind {
		case history.KindText, history.KindFrame, history.KindCall:
			if !segment.IsBlank(block) {
				return n
			}
		case history.KindOpaque:
			if r.own && block.Raw != "" && (!block.Pending || !r.interrupted) {
				return n
			}
		case history.KindMedia:
			if rule := mediaRule(b.traits(), plainType(block.Media.Type)); rule >= 0 && b.traits().Media[rule].InReplies {
				return n
			}
		}
	}
	return -1
}

// replyText converts the model's words.
func (b *builder) replyText(r *reply, n int, out *wire.Block) fate {
	block := &r.Blocks[n]
	out.Text = block.Text
	if block.Kind == history.KindFrame {
		out.Text = clip.Mend(b.convert.escaper.Text(seal.Text(block.Frame)))
		out.Source = "host"
		out.Foreign = block.Frame.HasForeign()
	}
	if segment.IsBlank(block) {
		// Providers split cited text into blocks, some of which are only a space.
		if out.Text != "" && r.own && n < r.lastWords() {
			return unchanged
		}
		b.out.change(wire.Repair, wire.BlankDropped, "assistant", r.index, "a blank block is left out")
		return dropped
	}
	if r.prefill && n == r.lastSent {
		if trimmed := strings.TrimRightFunc(out.Text, unicode.IsSpace); trimmed != out.Text {
			out.Text = trimmed
			b.out.change(wire.Repair, wire.BlankDropped, "assistant", r.index, "a prefill cannot end in white space")
			return changed
		}
	}
	return unchanged
}

// lastWords returns the index of the last text block of r that is not blank, or -1.
func (r *reply) lastWords() int {
	n := r.lastSent
	for n >= 0 && (r.Blocks[n].Kind != history.KindText || segment.IsBlank(&r.Blocks[n])) {
		n--
	}
	return n
}

func (b *builder) call(r *reply, block *history.Block, out *wire.Block) fate {
	b.splitCalls(r.index)
	if !b.cursor.awaitsResults() && b.traits().RepeatedIDs {
		b.ids.newTurn()
	}
	out.Name = legal.Name(block.Name, b.traits().ToolName)
	out.ID = b.ids.claim(block.ID, out.Name, r.own, b.traits())
	out.Args, _ = schema.RenameArgs(block.Args, b.parameterNames(r, block))
	own := b.convert.readsBack && omitted.Owns(b.in.Agent, &b.in.History[r.index])
	b.isShared = b.isShared || b.convert.readsBack && !own
	b.cursor.sent = append(b.cursor.sent, sentCall{out.ID, out.Name, out.Raw, own})

	outcome := unchanged
	if len(out.Args) > longBytes {
		b.noteClearable(r.index)
	}
	if b.convert.clearArgs(r.index, block, own, out) {
		outcome = changed
	}
	if out.ID != block.ID {
		b.out.change(wire.Info, wire.Renamed, "assistant", r.index, "the call id %q is sent as %q", block.ID, out.ID)
		outcome = changed
	}
	if out.Name != block.Name {
		b.out.change(wire.Info, wire.Renamed, "assistant", r.index, "the tool name %q is sent as %q", block.Name, out.Name)
		outcome = changed
	}
	return outcome
}

// parameterNames returns the model's name for each parameter of a call that the
// host knows by another. The model's own calls go back as it wrote them.
func (b *builder) parameterNames(r *reply, call *history.Block) map[string]string {
	ledger := b.in.Ledger
	if own := ledger.Items[r.index].Receipt; own != nil && own.Sums.Lane == ledger.Lane && !own.Imported() {
		return own.Renamed[call.ID]
	}
	var names map[string]string
	for i := range b.in.Plan.Base.Tools {
		if tool := &b.in.Plan.Base.Tools[i]; tool.Params != nil && tool.Given == call.Name {
			names = map[string]string{}
			for sent, given := range tool.Params {
				names[given] = sent
			}
		}
	}
	return names
}

// replyMedia leaves no note for media that cannot be sent, since the model would
// take the note for its own words.
func (b *builder) replyMedia(r *reply, block *history.Block, out *wire.Block) fate {
	out.Media = block.Media
	switch {
	case !b.convert.fitMedia(out, r.index, r.Issuer, true):
		return dropped
	case out.Media.Name != block.Media.Name || out.Media.Data != block.Media.Data:
		return changed
	}
	return unchanged
}

func (b *builder) replyOpaque(r *reply, block *history.Block, out *wire.Block) fate {
	out.Name = block.Name
	switch {
	case out.Raw == "":
		b.out.change(wire.Repair, wire.BlockDropped, "assistant", r.index, "only %s can read a %q block", r.Issuer, block.Name)
	case block.Pending && r.interrupted:
		b.out.change(wire.Repair, wire.BlockDropped, "assistant", r.index,
			"the user spoke before the provider had answered its %q block", block.Name)
	default:
		return unchanged
	}
	return dropped
}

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
