package gemini

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func (format) NewAccumulator() wire.Accumulator { return new(accumulator) }

// An accumulator joins chunks, each of which has the form of a whole reply.
type accumulator struct {
	blocks []history.Block
	// text is that of the last block, while the next chunk may continue it.
	text strings.Builder
	// call is one whose arguments are still arriving.
	call *partialCall
	// delta is what the last chunk added.
	delta wire.Delta

	id, raw, finishReason, blockReason string
	usage                              wire.Usage
	recognised, ended, moreCandidates  bool
}

func (a *accumulator) Add(_ string, data []byte) (wire.Delta, error) {
	if string(data) == "[DONE]" { // gateways add it
		return wire.Delta{}, nil
	}
	chunk, err := codec.Parse(data)
	if err != nil {
		return wire.Delta{}, err
	}
	err = a.add(chunk)
	return a.delta, err
}

func (a *accumulator) add(chunk jsonx.Value) error {
	a.delta = wire.Delta{}
	if err := codec.Error(chunk); err != nil {
		return err
	}
	a.id = cmp.Or(a.id, get(chunk, "responseId").Str())
	usage, feedback, candidates := get(chunk, "usageMetadata"), get(chunk, "promptFeedback"), chunk.Get("candidates")
	a.recognised = a.recognised || usage.IsObject() || feedback.IsObject() || candidates.IsArray()
	if u := usageOf(usage); u != (wire.Usage{}) {
		a.usage = u
	}
	if reason := get(feedback, "blockReason").Str(); reason != "" {
		a.blockReason, a.ended = reason, true
	}
	for i, candidate := range candidates.Items() {
		if index := candidate.Get("index"); index.Int() != 0 || i > 0 && !index.Exists() {
			a.moreCandidates = true
			continue
		}
		content := candidate.Get("content")
		a.raw = cmp.Or(contentRaw(content), a.raw)
		for n, part := range repeated(content.Get("parts")) {
			if err := a.addPart(part, n == 0); err != nil {
				return err
			}
		}
		if reason := get(candidate, "finishReason").Str(); reason != "" && reason != "FINISH_REASON_UNSPECIFIED" {
			a.finishReason, a.ended = reason, true
		}
	}
	return nil
}

func (a *accumulator) addPart(part jsonx.Value, opensChunk bool) error {
	if call := get(part, "functionCall"); call.IsObject() && (a.call != nil || isPartial(call)) {
		if a.call == nil {
			a.call = new(partialCall)
		}
		whole, err := a.call.add(part)
		if whole == "" {
			return err
		}
		part, a.call = whole, nil
	}
	b := readPart(part)
	if isEmpty(b) {
		return nil
	}
	switch b.Kind {
	case history.KindText:
		a.delta.Text += b.Text
	case history.KindThinking:
		a.delta.Thinking += b.Text
	}
	// A signature vouches for its own part, so that part is joined to no other.
	joinable := b.Text != "" && b.Kind != history.KindOpaque && !signed(part)
	last := len(a.blocks) - 1
	if !joinable || !opensChunk || a.text.Len() == 0 || a.blocks[last].Raw != b.Raw {
		a.text.Reset()
		a.blocks, last = append(a.blocks, b), last+1
	}
	if joinable {
		a.text.WriteString(b.Text)
		a.blocks[last].Text = a.text.String()
	}
	return nil
}

func (a *accumulator) Reply() wire.Reply {
	blocks := slices.Clone(a.blocks)
	calls := 0
	for i, b := range blocks {
		if b.Kind == history.KindCall {
			if b.ID == "" {
				blocks[i].ID = madeID(a.id, calls, b)
			}
			calls++
		}
	}
	r := wire.Reply{ID: a.id, Usage: a.usage, Stop: stopOf(a.finishReason, calls > 0)}
	switch {
	case !a.ended:
		r.Stop, blocks = wire.StopInterrupted, a.complete(blocks)
	case a.blockReason != "":
		r.Stop = wire.StopRefusal
		r.Notices = append(r.Notices, codec.Notice(wire.Advice, wire.BlockDropped, "promptFeedback", "the provider blocked the prompt: %q", a.blockReason))
	case a.call != nil:
		r.Notices = append(r.Notices, codec.Notice(wire.Advice, wire.BlockDropped, "candidates[0]", "the reply ended inside a call, which is left out"))
	}
	if a.moreCandidates {
		r.Notices = append(r.Notices, codec.Notice(wire.Info, wire.BlockDropped, "candidates", "only the first candidate is read"))
	}
	r.Message = history.Message{Role: history.RoleAssistant, Blocks: blocks, Raw: a.raw}
	return r
}

// complete returns the blocks that a broken stream had finished. Text is finished
// only once something else follows it, and a server's call once it is answered.
func (a *accumulator) complete(blocks []history.Block) []history.Block {
	for a.call == nil && len(blocks) > 0 {
		last := blocks[len(blocks)-1]
		if last.Kind != history.KindText {
			if last.Kind == history.KindOpaque && (last.Name == "toolCall" || last.Name == "executableCode") {
				blocks = blocks[:len(blocks)-1]
			}
			break
		}
		blocks = blocks[:len(blocks)-1]
	}
	return slices.DeleteFunc(blocks, func(b history.Block) bool {
		return b.Kind == history.KindThinking && !signed(jsonx.Value(b.Raw))
	})
}
