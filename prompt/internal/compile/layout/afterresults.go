package layout

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// endsInResults reports whether the last block is a result, or is joined to one.
func (o *output) endsInResults() bool {
	m := o.last()
	if m == nil {
		return false
	}
	last := &m.Blocks[len(m.Blocks)-1]
	return last.Kind == history.KindResult || last.Joined
}

// addFrame appends text that stet puts in the user turn: as a message of its own,
// or joined to the results before it if the model needs that.
func (o *output) addFrame(frame *wire.Block) {
	if o.afterResults == wire.TextFollows || !o.endsInResults() {
		o.add(history.RoleUser, true, "", frame)
		return
	}
	o.notice(wire.Info, wire.Fallback, frame.Source, -1, "this model needs a reply after tool results, so the text joins the last result")
	frame.Joined = true
	o.add(history.RoleUser, false, "", frame)
}

// joinsMedia reports whether injected media joins results, as injected text does.
func joinsMedia(traits *wire.Traits) bool {
	staysApart := func(rule wire.MediaRule) bool { return !rule.InResults }
	return traits.AfterResults == wire.TextJoined && !slices.ContainsFunc(traits.Media, staysApart)
}

// addMedia is like addFrame, for media or the note that replaces it.
func (o *output) addMedia(media *wire.Block, apart bool) {
	media.Joined = o.joinsMedia && o.endsInResults()
	o.add(history.RoleUser, apart && !media.Joined, "", media)
}

// replyToResults adds a short reply if the request ends in results, and the model
// takes nothing else after them. Moving says that a per-request block follows the reply.
func (o *output) replyToResults(moving bool) {
	if o.afterResults != wire.TextAfterReply || !o.endsInResults() {
		return
	}
	o.change(wire.Info, wire.TurnAdded, "stet", -1, "this model takes only a reply after tool results, so a short one is added")
	o.addShortReply(moving)
}

// separateFromResults adds a short reply if the provider refuses block in the turn of the last results.
func (o *output) separateFromResults(block *wire.Block) {
	if block.Media == nil || !o.format.RefusesBesideResults(block.Media) {
		return
	}
	if m := o.last(); m == nil || m.Blocks[0].Kind != history.KindResult {
		return
	}
	o.change(wire.Info, wire.TurnAdded, block.Source, -1, "this model takes no such media beside tool results, so a short reply parts them")
	o.addShortReply(block.Moving)
}

func (o *output) addShortReply(moving bool) {
	reply := wire.Block{Kind: history.KindText, Text: words.ResultsReceived, Source: "stet", Moving: moving}
	o.add(history.RoleAssistant, true, "", &reply)
}

// Join returns messages as a format gets them, with the text of each joined
// block at the end of its result. Until then the blocks stay apart, so that each
// keeps its source and can move.
func Join(messages []wire.Message) []wire.Message {
	isJoined := func(b wire.Block) bool { return b.Joined }
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		if !slices.ContainsFunc(m.Blocks, isJoined) {
			continue
		}
		blocks := make([]wire.Block, 0, len(m.Blocks))
		for _, block := range m.Blocks {
			if block.Joined {
				join(&blocks[len(blocks)-1], &block)
			} else {
				blocks = append(blocks, block)
			}
		}
		m.Blocks = blocks
	}
	return messages
}

func join(result, frame *wire.Block) {
	switch {
	case frame.Kind == history.KindMedia:
		result.Content = append(slices.Clip(result.Content), *frame)
	case len(result.Content) > 0:
		part := wire.Block{Kind: history.KindText, Text: words.JoinedGap + frame.Text}
		result.Content = append(slices.Clip(result.Content), part)
	case result.Text == "":
		result.Text = frame.Text
	default:
		result.Text += words.JoinedGap + frame.Text
	}
	// No later request could read a cache entry that ends in per-request text.
	result.Mark = (result.Mark || frame.Mark) && !frame.Moving
}
