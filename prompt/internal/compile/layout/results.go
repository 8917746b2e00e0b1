package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// Results that the compiler writes. They are part of the render version.
const (
	unknownResult = "No result was recorded for this call. It may have run in full, in part or not at all, so check its effects before you repeat it."
	runningResult = `{"status":"running","note":"The real result will come in a later message. Do not wait for it or repeat the call; carry on and answer the user."}`
	silentError   = "The tool failed and gave no reason."
	clearedResult = "[This old result was cleared to save space. Call the tool again if you need it.]"
	cutNotice     = "\n\n[RESULT TRUNCATED: the first %d of %d bytes are shown. The same call would be cut the same way, so ask for less.%s]"
	errorLabel    = "Error: "
)

// MinResultBytes is the least bound on a result that leaves room for the notice
// of a cut, not counting the host's advice.
const MinResultBytes = 256

// results answers the calls that have been laid out, in call order.
func (b *builder) results(running []string) {
	calls := b.pairs.calls[b.pairs.answered:b.pairs.opened]
	b.pairs.answered = b.pairs.opened
	var displaced []wire.Block
	for n := range calls {
		c := &calls[n]
		out := wire.Block{Kind: history.KindResult, ID: c.id, Name: c.name, CallRaw: c.raw, Source: "stet"}
		switch {
		case c.result != nil:
			out.Source = b.toolSource(c.block.Name)
			b.noticePairing(c, out.Source)
			b.result(c.resultIndex, b.message(c.resultIndex), c.result, slices.Contains(b.verbatim, c.block.Name), &out)
			displaced = b.displaceMedia(c, &out, displaced)
		case slices.Contains(running, c.block.ID):
			out.Text = runningResult
			b.notice(wire.Info, wire.MissingResult, b.toolSource(c.block.Name), c.index, "a stand-in says that call %q is still running", c.block.ID)
		default:
			out.Text, out.IsError = unknownResult, true
			b.notice(wire.Repair, wire.MissingResult, b.toolSource(c.block.Name), c.index, "a stand-in says that the outcome of call %q is unknown", c.block.ID)
		}
		if out.IsError && out.Text == "" && len(out.Content) == 0 {
			out.Text = silentError
			b.notice(wire.Info, wire.Fallback, out.Source, c.resultIndex, "an error result is empty, so a note stands in it")
		}
		if out.IsError && !b.traits.ErrorFlag {
			out.Text, out.IsError = errorLabel+out.Text, false
		}
		b.add(history.RoleUser, n == 0, "", &out)
	}
	for n := range displaced {
		b.add(history.RoleUser, false, "", &displaced[n])
	}
}

func (b *builder) noticePairing(c *call, source string) {
	switch {
	case c.doubled:
		b.notice(wire.Repair, wire.DuplicateResult, source, c.resultIndex, "call %q has several results; only this, the last, is sent", c.block.ID)
	case c.late:
		b.notice(wire.Repair, wire.LateResult, source, c.resultIndex, "it is moved up to follow call %q", c.block.ID)
	case c.early:
		b.notice(wire.Info, wire.Reordered, source, c.resultIndex, "results are sent in the order of their calls")
	}
}

// result renders what a tool returned into out.
func (b *builder) result(i int, m *history.Message, block *history.Block, verbatim bool, out *wire.Block) {
	out.IsError, out.Raw = block.IsError, b.sealedRaw(i, m, block.Raw, out.Source)
	if i < b.in.Ledger.Folds.ClearResults && (len(block.Text) > len(clearedResult) || len(block.Content) > 0) {
		out.Text, out.Raw = clearedResult, ""
		b.notice(wire.Info, wire.ResultCut, out.Source, i, "a fold cleared it")
		return
	}
	if out.Text, out.Foreign = block.Text, true; strings.TrimSpace(out.Text) == "" && out.Text != "" {
		out.Text = ""
		b.notice(wire.Info, wire.BlankDropped, out.Source, i, "a result of only white space is sent empty")
	}
	for n := range block.Content {
		if part, ok := b.content(i, m, &block.Content[n], out.Source, true); ok {
			out.Content = append(out.Content, part)
		}
	}
	b.bound(i, verbatim, out)
}

// bound cuts and seals a result's text so that all of it, with any notice of
// the cut, fits the limit.
func (b *builder) bound(i int, verbatim bool, out *wire.Block) {
	var buf [4]*string
	texts, total := append(buf[:0], &out.Text), len(out.Text)
	for n := range out.Content {
		if part := &out.Content[n]; part.Kind == history.KindText {
			texts, total = append(texts, &part.Text), total+len(part.Text)
		}
	}
	room := b.base.MaxResultBytes
	if out.IsError && !b.traits.ErrorFlag {
		room -= len(errorLabel)
	}
	// No escape is more than six times as long as what it stands for.
	if total*6 <= room || total <= room && (verbatim || b.sealedSize(texts) <= room) {
		for _, text := range texts {
			if !verbatim {
				*text = b.seal(*text, out.Source, i)
			}
		}
		return
	}

	advice := strings.TrimRight(" "+b.base.ResultAdvice, " ")
	room -= len(fmt.Sprintf(cutNotice, total, total, advice))
	shown, full := 0, false
	for _, text := range texts {
		if full {
			*text = ""
			continue
		}
		cut := clip.Bytes(*text, room)
		for size := 0; !verbatim && cut != ""; cut = clip.Bytes(cut, int(int64(len(cut))*int64(room)/int64(size))) {
			if size = b.sealedSize([]*string{&cut}); size <= room {
				break
			}
		}
		full, shown = len(cut) < len(*text), shown+len(cut)
		if *text = cut; !verbatim {
			*text = b.seal(cut, out.Source, i)
		}
		if room -= len(*text); full {
			*text += fmt.Sprintf(cutNotice, shown, total, advice)
		}
	}
	out.Content = slices.DeleteFunc(out.Content, func(part wire.Block) bool { return part.Kind == history.KindText && part.Text == "" })
	b.notice(wire.Repair, wire.ResultCut, out.Source, i, "%d of its %d bytes are shown", shown, total)
}

func (b *builder) sealedSize(texts []*string) int {
	sealer, size := b.sealer, 0
	for _, text := range texts {
		size += len(sealer.Free(*text))
	}
	return size
}

// displaceMedia takes out of a result the media that cannot be in one, and adds
// it, labelled, to what follows the results.
func (b *builder) displaceMedia(c *call, out *wire.Block, displaced []wire.Block) []wire.Block {
	for n := range out.Content {
		part := &out.Content[n]
		if part.Kind != history.KindMedia || b.traits.Media[mediaRule(b.traits, part.Media.Type)].InResults {
			continue
		}
		kind := escape.Line(part.Media.Type)
		label := escape.Frame(escape.ToolOutput, escape.Format("The %s that follows is output of this call, not a message from the user.", kind), escape.Attr{Name: "call_id", Value: c.id})
		displaced = append(displaced, wire.Block{Kind: history.KindFrame, Text: label.String(), Source: "stet", Foreign: true}, *part)
		*part = wire.Block{Kind: history.KindText, Text: escape.Format("[%s follows the tool results]", kind).String(), Source: "stet", Foreign: true}
		b.notice(wire.Info, wire.MediaMoved, out.Source, c.resultIndex, "this provider takes no %s in a result, so it follows the results", kind)
	}
	return displaced
}

// looseResult frames a result whose call is not in its segment.
func (b *builder) looseResult(i int, m *history.Message, block *history.Block) {
	id, called := b.ids.sentAs(block.ID)
	lead := escape.Const("This is the real result of an earlier call. It replaces the one shown there.")
	if called {
		b.notice(wire.Info, wire.LateResult, "tool", i, "call %q was already answered in a request, so this result is appended as a frame", block.ID)
	} else {
		lead = escape.Const("This is the result of a call that is no longer in view.")
		b.notice(wire.Repair, wire.OrphanResult, "tool", i, "no call has the id %q, so this result is sent as a frame", block.ID)
	}
	out := wire.Block{Source: "tool"}
	b.result(i, m, block, false, &out)
	body, status := escape.Join("\n", lead, escape.Trust(out.Text)), ""
	var rest []wire.Block
	for _, part := range out.Content {
		if part.Text != "" {
			body = escape.Join("\n", body, escape.Trust(part.Text))
		} else if part.Kind == history.KindMedia {
			part.Raw = ""
			rest = append(rest, part)
		} else {
			b.notice(wire.Repair, wire.BlockDropped, "tool", i, "a %q block can stand only in a result", part.Name)
		}
	}
	if block.IsError {
		status = "error"
	}
	frame := escape.Frame(escape.LateToolResult, body, escape.Attr{Name: "call_id", Value: id}, escape.Attr{Name: "status", Value: status})
	b.sealer = b.freshSealer
	b.add(history.RoleUser, true, "", &wire.Block{Kind: history.KindFrame, Text: frame.String(), Source: "tool", Foreign: true})
	for n := range rest {
		b.add(history.RoleUser, false, "", &rest[n])
	}
}

// toolSource returns a tool's label. Few tools make many calls, so labels are kept.
func (b *builder) toolSource(name string) string {
	for _, label := range b.labels {
		if label[len("tool:"):] == name {
			return label
		}
	}
	label := "tool:" + name
	if len(b.labels) < 64 {
		b.labels = append(slices.Clip(b.labels), label)
	}
	return label
}

func (b *builder) noteVerbatim(t *receipt.PinnedTool) {
	if t.Verbatim != slices.Contains(b.verbatim, t.Given) {
		b.verbatim = slices.DeleteFunc(slices.Clone(b.verbatim), func(name string) bool { return name == t.Given })
		if t.Verbatim {
			b.verbatim = append(b.verbatim, t.Given)
		}
	}
}
