package gemini

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func (format) NewAccumulator() wire.Accumulator { return newAccumulator() }

func newAccumulator() *accumulator { return &accumulator{wholeCalls: map[callKey]int{}} }

// An accumulator joins chunks, each of which has the form of a whole reply.
type accumulator struct {
	metadata

	blocks []history.Block
	// raw is the Raw of the message.
	raw string
	// text is the text of the last block, while the next chunk may continue it.
	text strings.Builder
	// call is the call whose arguments are still arriving.
	call *partialCall
	// calls counts the complete calls.
	calls int
	// wholeCalls has the position in blocks of each complete call.
	wholeCalls map[callKey]int
	// earlier counts the blocks that came before the current chunk.
	earlier int
	// idChunks counts the chunks that had the reply's id.
	idChunks int

	// shown is the text and thinking that the last chunk added, and pieces its calls.
	shown  wire.Delta
	pieces []wire.CallDelta

	recognised, ended, moreCandidates bool
}

func (a *accumulator) Add(_ string, data []byte) ([]wire.Delta, error) {
	if string(data) == "[DONE]" { // gateways add it
		return nil, nil
	}
	chunk, err := codec.Parse(data)
	if err != nil {
		return nil, err
	}
	err = a.add(chunk)
	return codec.Deltas(a.shown, a.pieces), err
}

func (a *accumulator) add(chunk jsonx.Value) error {
	a.shown = wire.Delta{}
	a.pieces = nil
	a.earlier = len(a.blocks)
	if err := codec.Error(chunk); err != nil {
		return err
	}
	if err := a.identify(get(chunk, "responseId").Str()); err != nil {
		return err
	}
	candidates := chunk.Get("candidates")
	if candidates.IsArray() || get(chunk, "usageMetadata").IsObject() || get(chunk, "promptFeedback").IsObject() {
		a.recognised = true
	}
	a.addChunk(chunk)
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
		a.addCandidate(candidate)
	}
	a.ended = a.ended || a.ending.Get("finishReason") != "" || a.feedback != ""
	return nil
}

// identify notes a chunk's response id. Some gateways make up an id for each
// chunk, so only a change from a steady id shows that a second reply has begun.
func (a *accumulator) identify(id string) error {
	a.id = cmp.Or(a.id, id)
	switch {
	case id == "":
	case id == a.id:
		a.idChunks++
	case a.idChunks > 1:
		return fmt.Errorf("responseId: the stream of reply %.80q goes on as reply %.80q; send the request again", a.id, id)
	}
	return nil
}

func (a *accumulator) addPart(part jsonx.Value, opensChunk bool) error {
	call := get(part, "functionCall")
	switch {
	case call.IsObject() && (a.call != nil || isPartial(call)):
		return a.addPiece(part)
	case call.IsObject() && call.Len() == 0:
		return nil // the end of a streamed call, repeated
	}
	b := readPart(part)
	switch {
	case isEmpty(b):
		return nil
	case b.Kind == history.KindCall:
		return a.addCall(b, signed(part))
	case b.Kind == history.KindText:
		a.shown.Text += b.Text
	case b.Kind == history.KindThinking:
		a.shown.Thinking += b.Text
	}
	// A signature vouches for its own part, so that part is joined to no other.
	joinable := b.Text != "" && b.Kind != history.KindOpaque && !signed(part)
	if !joinable || !opensChunk || a.text.Len() == 0 || a.blocks[len(a.blocks)-1].Raw != b.Raw {
		a.push(b)
	}
	if joinable {
		a.text.WriteString(b.Text)
		a.blocks[len(a.blocks)-1].Text = a.text.String()
	}
	return nil
}

func (a *accumulator) push(b history.Block) {
	a.text.Reset()
	a.blocks = append(a.blocks, b)
	if b.Kind == history.KindCall {
		a.calls++
	}
}

// addCall adds a call that came whole, unless an earlier chunk had it. Only an
// id or a signature tells a repeated chunk from a second call like the first.
func (a *accumulator) addCall(call history.Block, signed bool) error {
	key := callKey{name: call.Name, id: call.ID}
	if call.ID == "" {
		key.raw, key.args = call.Raw, call.Args
	}
	if i, seen := a.wholeCalls[key]; seen && i < a.earlier && (call.ID != "" || signed) {
		if a.blocks[i].Args != call.Args {
			return fmt.Errorf("functionCall: the call %.80q came twice, with different arguments; send the request again", call.ID)
		}
		if signed {
			a.blocks[i].Raw = call.Raw
		}
		return nil
	}
	if call.ID == "" {
		call.ID = madeID(a.id, a.calls, call)
	}
	a.pieces = append(a.pieces, wire.CallDelta{Index: a.calls, ID: call.ID, Name: call.Name, Args: call.Args})
	a.wholeCalls[key] = len(a.blocks)
	a.push(call)
	return nil
}

// A callKey is the same for a call and its repetition.
type callKey struct{ name, id, raw, args string }

// addPiece adds a piece of a call whose arguments are streamed.
func (a *accumulator) addPiece(part jsonx.Value) error {
	piece := wire.CallDelta{Index: a.calls}
	if a.call == nil {
		start := readCall(part)
		if start.Name == "" {
			return errors.New("functionCall: arguments came for a call that has not begun; send the request again")
		}
		// The host sees the id before the arguments, so they cannot go into it.
		piece.ID = cmp.Or(start.ID, madeID(a.id, a.calls, history.Block{Name: start.Name}))
		piece.Name = start.Name
		a.call = &partialCall{id: piece.ID}
	}
	whole, err := a.call.add(part)
	if err != nil {
		return err
	}
	piece.Args = a.call.takeShown()
	if whole != "" {
		call := readCall(whole)
		call.ID = cmp.Or(call.ID, a.call.id)
		if a.call.args.children == nil {
			piece.Args = call.Args
		}
		a.wholeCalls[callKey{name: call.Name, id: call.ID}] = len(a.blocks)
		a.push(call)
		a.call = nil
	}
	a.pieces = append(a.pieces, piece)
	return nil
}

func (a *accumulator) Reply() wire.Reply {
	reason, message, token := a.ending.Get("finishReason").Str(), a.ending.Get("finishMessage").Str(), a.ending.Get(tokenField)
	r := wire.Reply{
		Message: history.Message{Role: history.RoleAssistant, Blocks: slices.Clone(a.blocks), Raw: a.raw},
		Stop:    stopOf(reason, a.calls > 0),
		Usage:   a.fullUsage(),
		ID:      a.id,
	}
	notify := func(level wire.Level, place, detail string, args ...any) {
		r.Notices = append(r.Notices, codec.Notice(level, wire.BlockDropped, place, detail, args...))
	}
	switch {
	case !a.ended:
		r.Stop = wire.StopInterrupted
		r.Message.Blocks = a.complete(r.Message.Blocks)
	case a.feedback != "":
		r.Stop = wire.StopRefusal
		notify(wire.Advice, "promptFeedback", "the provider blocked the prompt: %q", get(a.feedback, "blockReason").Str())
	case a.call != nil:
		notify(wire.Advice, "candidates[0]", "the reply ended inside a call, which is left out")
	case reason == "CONTINUATION" && a.calls > 0:
		r.Stop = wire.StopToolCalls // their results have to come next
	case reason == "CONTINUATION" && token != "":
		codec.Pause(&r, tokenField, token)
	case (r.Stop == wire.StopInvalid || r.Stop == wire.Stop(reason)) && message != "":
		notify(wire.Advice, "candidates[0]", "the provider ended the reply with %.80q: %.400q", reason, message)
	}
	codec.WithholdCalls(&r, a.call != nil)
	if a.moreCandidates {
		notify(wire.Info, "candidates", "only the first candidate is read")
	}
	r.Extra = a.extra(r.Stop)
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
