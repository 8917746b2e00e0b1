package bedrock

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func (format) NewAccumulator() wire.Accumulator {
	return &accumulator{byIndex: map[int]*streamedBlock{}}
}

type accumulator struct {
	blocks []*streamedBlock
	// byIndex has the newest block of each index. Gateways use an index again.
	byIndex map[int]*streamedBlock
	// calls counts the calls for the host that have begun.
	calls int
	// summary has the members of the events that speak of the whole reply.
	summary jsonx.Value
	ended   bool

	unshown codec.Unshown
	// piece is what the last event added to a call.
	piece wire.CallDelta
}

func (a *accumulator) Add(name string, data []byte) ([]wire.Delta, error) {
	a.piece = wire.CallDelta{}
	err := a.add(name, data)
	return codec.Deltas(a.unshown.Take(a.ended), []wire.CallDelta{a.piece}), err
}

func (a *accumulator) add(name string, data []byte) error {
	event, err := codec.Parse(data)
	if err != nil {
		return fmt.Errorf("bedrock: stream event: %w", err)
	}
	if name == "" && event.Get("type").Str() == "message_start" {
		return errors.New("bedrock: this stream is of InvokeModel, not of Converse; read it with a model of package anthropic")
	}
	if name == "" {
		name, event = identify(event)
	}
	index := event.Get("contentBlockIndex").Int()
	switch name {
	case "messageStart":
		if len(a.blocks) > 0 {
			return outOfOrder("a second reply began")
		}
	case "contentBlockStart":
		return a.start(index, event.Get("start"))
	case "contentBlockDelta":
		return a.extend(index, event.Get("delta"))
	case "contentBlockStop":
		return a.stop(index)
	case "messageStop", "metadata":
		a.ended = a.ended || name == "messageStop"
		a.summary = jsonx.Merge(a.summary, event)
	default:
		if !isException(name) {
			name = ""
		}
		return providerError(name, event)
	}
	return nil
}

func outOfOrder(problem string, args ...any) error {
	return fmt.Errorf("bedrock: stream event: %s; send the request again", fmt.Sprintf(problem, args...))
}

func isException(name string) bool { return strings.HasSuffix(name, "Exception") }

// identify names an event that came without its name: either wrapped in it, as
// SDKs print events, or bare.
func identify(event jsonx.Value) (string, jsonx.Value) {
	for key, v := range event.Members() {
		switch {
		case v.IsObject() && event.Len() == 1 && key != "usage" && key != "error":
			return key, v
		case key == "start":
			return "contentBlockStart", event
		case key == "delta":
			return "contentBlockDelta", event
		case key == "stopReason":
			return "messageStop", event
		case key == "usage":
			return "metadata", event
		}
	}
	if event.Get("contentBlockIndex").Exists() {
		return "contentBlockStop", event
	}
	return "", event
}

// open begins a block. Text and reasoning that it displaces are complete.
func (a *accumulator) open(index int) *streamedBlock {
	if old := a.byIndex[index]; old != nil && old.kind != "toolUse" {
		old.closed = true
	}
	b := &streamedBlock{}
	a.byIndex[index] = b
	a.blocks = append(a.blocks, b)
	return b
}

func (a *accumulator) start(index int, union jsonx.Value) error {
	kind, start := member(union)
	if kind == "" {
		return nil
	}
	if first := a.sameCall(kind, start); first != nil {
		return a.startAgain(index, first)
	}
	b := a.open(index)
	b.kind = kind
	b.start = start
	if b.isCall() {
		b.callIndex = a.calls
		a.calls++
		a.piece = wire.CallDelta{Index: b.callIndex, ID: start.Get("toolUseId").Str(), Name: start.Get("name").Str()}
	}
	return nil
}

// sameCall returns the block that has already begun with this start, or nil.
func (a *accumulator) sameCall(kind string, start jsonx.Value) *streamedBlock {
	id, name := start.Get("toolUseId").Str(), start.Get("name").Str()
	if kind != "toolUse" || id == "" {
		return nil
	}
	i := slices.IndexFunc(a.blocks, func(b *streamedBlock) bool {
		return b.kind == kind && b.start.Get("toolUseId").Str() == id && b.start.Get("name").Str() == name
	})
	if i < 0 {
		return nil
	}
	return a.blocks[i]
}

// startAgain handles a start event that was resent.
func (a *accumulator) startAgain(index int, first *streamedBlock) error {
	switch {
	case first.closed:
		a.byIndex[index] = &streamedBlock{kind: first.kind, start: first.start, repeats: first}
	case len(first.text) == 0:
		a.byIndex[index] = first
	default:
		return outOfOrder("the call %.80q began again before it had ended", first.start.Get("toolUseId").Str())
	}
	return nil
}

func (a *accumulator) extend(index int, union jsonx.Value) error {
	kind, delta := member(union)
	b := a.byIndex[index]
	switch {
	case kind == "" || delta == `""` && b != nil && b.kind != "text":
		return nil
	case kind == "toolUse" && (b == nil || b.kind != kind):
		return outOfOrder("block %d got arguments, but no call has begun there", index)
	case kind == "toolUse":
		return a.extendCall(b, delta.Get("input"))
	case b == nil || !b.takes(kind):
		b = a.open(index)
	}
	b.add(kind, delta)
	a.unshown.Text.Add(union.Get("text"))
	a.unshown.Thinking.Add(union.Get("reasoningContent", "text"))
	return nil
}

func (a *accumulator) extendCall(b *streamedBlock, input jsonx.Value) error {
	switch {
	case input.Str() == "" || b.hasWhole(input):
		return nil
	case b.closed:
		return outOfOrder("the call %.80q got arguments after its end", b.start.Get("toolUseId").Str())
	}
	b.text.Add(input)
	if b.isCall() && b.repeats == nil {
		b.unshown.Add(input)
		a.piece = wire.CallDelta{Index: b.callIndex, Args: b.unshown.Take(false)}
	}
	return nil
}

func (a *accumulator) stop(index int) error {
	b := a.byIndex[index]
	if b == nil || b.closed {
		return nil
	}
	b.closed = true
	switch {
	case b.repeats != nil && b.text.Value().Str() != b.repeats.text.Value().Str():
		return outOfOrder("the call %.80q came twice, with different arguments", b.start.Get("toolUseId").Str())
	case b.repeats == nil && b.isCall() && len(b.text) == 0:
		a.piece = wire.CallDelta{Index: b.callIndex, Args: "{}"}
	}
	return nil
}

func (a *accumulator) Reply() wire.Reply {
	var blocks []history.Block
	var notices []wire.Notice
	unfinished := false
	wantsResults := a.summary.Get("stopReason").Str() == "tool_use"
	for i, b := range a.blocks {
		v, broken := b.whole()
		block := replyBlock(v)
		switch {
		case broken != "" && wantsResults && block.Kind == history.KindCall:
			block.Args = broken // the model meant it, so the host has to answer it
		case broken != "",
			!b.closed && (!a.ended || block.Kind == history.KindCall && !wantsResults),
			!a.ended && block.Kind == history.KindThinking && block.Raw == "":
			notices = append(notices, claude.Unfinished(i))
			unfinished = i == len(a.blocks)-1
			continue
		}
		blocks = append(blocks, block)
	}
	reply := newReply(blocks, a.summary, unfinished)
	reply.Notices = append(reply.Notices, notices...)
	if !a.ended {
		reply.Stop = wire.StopInterrupted
	}
	return reply
}
