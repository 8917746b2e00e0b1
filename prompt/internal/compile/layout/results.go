package layout

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// results answers the calls that have been laid out, in call order, and then the
// open calls whose late results have been found.
func (b *builder) results() {
	first := b.cursor.answered
	b.cursor.answered = len(b.cursor.sent)
	var turn resultsTurn
	for n := first; n < len(b.cursor.sent); n++ {
		b.result(&turn, &b.cursor.Calls[n], &b.cursor.sent[n])
	}
	for i := range b.cursor.late {
		b.result(&turn, &b.cursor.late[i].Call, &b.cursor.late[i].sent)
	}
	b.cursor.late = nil
	for n := range turn.displaced {
		b.out.add(history.RoleUser, false, "", &turn.displaced[n])
	}
}

// A resultsTurn is a user turn while its results are being laid out.
type resultsTurn struct {
	begun bool
	// displaced is what has to follow the results.
	displaced []wire.Block
}

// result answers one call.
func (b *builder) result(turn *resultsTurn, c *segment.Call, sent *sentCall) {
	if c.Result == nil && c.Block.Pending && sent.raw != "" { // its own provider does not wait for it
		b.leaveOpen(c, sent, false)
		return
	}
	running := c.IsOpen() || c.Result == nil && b.cursor.running[c.Block.ID]
	out := wire.Block{Kind: history.KindResult, ID: sent.id, Name: sent.name, CallRaw: sent.raw, Source: "stet"}
	if c.Result == nil {
		b.placeholderResult(c, running, &out)
	} else {
		out.Source = b.convert.toolSource(c.Block.Name)
		b.noteClearable(c.ResultIndex)
		b.reportPairing(c, out.Source)
		from := origin{tool: c.Block.Name, verbatim: slices.Contains(b.convert.verbatim, c.Block.Name), own: sent.own}
		b.convert.result(c.ResultIndex, b.message(c.ResultIndex), c.Result, from, &out)
		turn.displaced = b.displaceMedia(c.ResultIndex, &out, turn.displaced)
		_, moved := b.repair(c.ResultIndex, &out)
		turn.displaced = append(turn.displaced, moved...)
	}
	if out.IsError {
		b.labelError(c.ResultIndex, &out)
	}
	if running && b.out.format.TakesRunning(b.prefix(), out) {
		out.Running = true
		b.leaveOpen(c, sent, true)
	} else if running && c.Result != nil {
		b.out.change(wire.Info, wire.Fallback, out.Source, c.ResultIndex, "the provider keeps no call open here, so later results are frames")
	}
	b.out.add(history.RoleUser, !turn.begun, "", &out)
	turn.begun = true
}

// placeholderResult answers a call that has no result.
func (b *builder) placeholderResult(c *segment.Call, running bool, out *wire.Block) {
	source := b.convert.toolSource(c.Block.Name)
	if running {
		out.Text = words.RunningResult
		b.out.change(wire.Info, wire.MissingResult, source, c.Index, "a placeholder says that call %q is still running", c.Block.ID)
		return
	}
	out.Text = words.UnknownResult
	out.IsError = true
	b.out.change(wire.Repair, wire.MissingResult, source, c.Index, "a placeholder says that the outcome of call %q is unknown", c.Block.ID)
}

// labelError makes sure that the model can tell that a result is an error.
func (b *builder) labelError(i int, out *wire.Block) {
	if out.Text == "" && len(out.Content) == 0 {
		out.Text = words.SilentError
		b.out.change(wire.Info, wire.Fallback, out.Source, i, "an error result is empty, so a note stands in it")
	}
	if !b.traits().ErrorFlag {
		out.Text = words.ErrorLabel + out.Text
		out.IsError = false
	}
}

func (b *builder) reportPairing(c *segment.Call, source string) {
	switch i := c.ResultIndex; {
	case c.Doubled:
		b.out.change(wire.Repair, wire.DuplicateResult, source, i, "call %q has several results; only this, the last, is sent", c.Block.ID)
	case c.Late:
		b.out.change(wire.Repair, wire.LateResult, source, i, "it is moved up to follow call %q", c.Block.ID)
	case c.Early:
		b.out.change(wire.Info, wire.Reordered, source, i, "results are sent in the order of their calls")
	}
}

// displaceMedia takes out of a result the media that cannot be in one, and adds
// it, labelled, to what follows the results.
func (b *builder) displaceMedia(i int, out *wire.Block, displaced []wire.Block) []wire.Block {
	for n := range out.Content {
		part := &out.Content[n]
		if part.Kind != history.KindMedia || b.traits().Media[mediaRule(b.traits(), part.Media.Type)].InResults {
			continue
		}
		b.out.change(wire.Info, wire.MediaMoved, out.Source, i,
			"this provider takes no %s in a result, so it follows the results", part.Media.Type)
		note, label := words.DisplacedMedia(part.Media.Type, out.ID)
		displaced = append(displaced, wire.Block{Kind: history.KindFrame, Text: label, Source: "stet", Foreign: true}, *part)
		*part = wire.Block{Kind: history.KindText, Text: note, Source: "stet", Foreign: true}
	}
	return displaced
}

// looseResults frames the loose results of a message that is not the user's.
func (b *builder) looseResults(i int, m *history.Message) {
	for n := 0; n < len(m.Blocks) && len(b.cursor.loose) > 0; n++ {
		if b.cursor.takeLoose(&m.Blocks[n]) {
			b.results()
			b.looseResult(i, m, &m.Blocks[n])
		}
	}
}

// looseResult frames a result whose call is not in its segment.
func (b *builder) looseResult(i int, m *history.Message, block *history.Block) {
	id, called := b.ids.sentAs(block.ID)
	if called {
		b.out.change(wire.Info, wire.LateResult, "tool", i,
			"call %q was already answered in a request, so this result is appended as a frame", block.ID)
	} else {
		b.out.change(wire.Repair, wire.OrphanResult, "tool", i, "no call has the id %q, so this result is sent as a frame", block.ID)
	}
	out := wire.Block{Source: "tool"}
	b.convert.result(i, m, block, origin{tool: b.sparedTool(i, block.ID), own: !b.isShared}, &out)

	loose := words.LooseResult{CallID: id, Called: called, IsError: block.IsError, Texts: []string{out.Text}}
	var media []wire.Block
	for _, part := range out.Content {
		switch {
		case part.Text != "":
			loose.Texts = append(loose.Texts, part.Text)
		case part.Kind == history.KindMedia:
			part.Raw = ""
			media = append(media, part)
		default:
			b.out.change(wire.Repair, wire.BlockDropped, "tool", i, "a %q block can stand only in a result", part.Name)
		}
	}
	b.convert.endText()
	b.out.addFrame(&wire.Block{Kind: history.KindFrame, Text: loose.Frame(), Source: "tool", Foreign: true})
	for n := range media {
		b.out.addMedia(&media[n], false)
	}
}

// sparedTool returns the tool whose call a loose result in message i answers. It
// searches only if a fold may spare the result, and otherwise returns "".
func (b *builder) sparedTool(i int, id string) string {
	if folds := &b.convert.folds; folds.Spare == "" || i >= folds.ClearResults && i >= folds.ClearMedia {
		return ""
	}
	for _, m := range slices.Backward(b.in.History[:i]) {
		for _, call := range m.Calls() {
			if call.ID == id {
				return call.Name
			}
		}
	}
	return ""
}

// splitCalls answers the calls so far if their message can hold no more, so that
// the next call of reply i begins another message.
func (b *builder) splitCalls(i int) {
	limit := b.traits().MaxCalls
	if limit <= 0 || len(b.cursor.sent)-b.cursor.answered < limit {
		return
	}
	b.out.change(wire.Info, wire.Reordered, "assistant", i, "a message holds at most %d calls, so the rest follow their results", limit)
	b.results()
}

// An openCall is one for which the provider takes a result in a later turn. The late
// result of any other call is sent as a frame.
type openCall struct {
	segment.Call
	sent sentCall
	// takesProgress says that a result need not end the call.
	takesProgress bool
}

func (b *builder) leaveOpen(c *segment.Call, sent *sentCall, takesProgress bool) {
	if b.open == nil {
		b.open = map[string]openCall{}
	}
	block := *c.Block // the builder may outlive this history
	b.open[block.ID] = openCall{segment.Call{Block: &block, Index: c.Index}, *sent, takesProgress}
}

// findLate takes the results for open calls out of the messages up to the next reply,
// since a provider wants results before all else in their turn.
func (b *builder) findLate(order []int) {
	var others []*history.Block
	taken := map[string]int{} // by call id, the position in cursor.late
	for _, i := range order {
		m := b.message(i)
		if m.Role == history.RoleAssistant {
			break
		}
		for n := range m.Blocks {
			if result := &m.Blocks[n]; b.cursor.takeLoose(result) && !b.takeLate(i, result, taken) {
				others = append(others, result)
			}
		}
	}
	if len(others) > 0 {
		b.cursor.loose = append(others, b.cursor.loose...)
	}
}

// takeLate reports whether a result of message i answers an open call, and if so gives
// it to that call. It replaces a report of progress from the same turn.
func (b *builder) takeLate(i int, result *history.Block, taken map[string]int) bool {
	at, again := taken[result.ID]
	switch call, isOpen := b.open[result.ID]; {
	case again && b.cursor.late[at].IsOpen():
		b.out.change(wire.Info, wire.DuplicateResult, "tool", i, "it replaces a report of progress on call %q", result.ID)
	case isOpen && (call.takesProgress || !result.Pending):
		at = len(b.cursor.late)
		taken[result.ID] = at
		b.cursor.late = append(b.cursor.late, call)
		delete(b.open, result.ID)
	default:
		return false
	}
	b.cursor.late[at].Result = result
	b.cursor.late[at].ResultIndex = i
	return true
}
