package bedrock

import (
	"cmp"
	"encoding/base64"
	"fmt"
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
	blocks  []*streamedBlock
	byIndex map[int]*streamedBlock
	usage   jsonx.Value
	reason  string
	unshown codec.Unshown
	ended   bool
}

type streamedBlock struct {
	kind            string
	start           jsonx.Value // the member of a block of that kind, as far as it is known
	text, signature claude.Pieces
	binary          []byte
	list            jsonx.Writer // citations, or a result's content
	closed          bool
}

func (a *accumulator) Add(name string, data []byte) (wire.Delta, error) {
	err := a.add(name, data)
	return a.unshown.Take(a.ended), err
}

func (a *accumulator) add(name string, data []byte) error {
	event, err := codec.Parse(data)
	if err != nil {
		return fmt.Errorf("bedrock: stream event: %w", err)
	}
	if name == "" {
		name, event = identify(event)
	}
	switch name {
	case "contentBlockStart":
		b := a.block(event)
		b.kind, b.start = member(event.Get("start"))
	case "contentBlockDelta":
		delta := event.Get("delta")
		a.block(event).add(member(delta))
		a.unshown.Text.Add(delta.Get("text"))
		a.unshown.Thinking.Add(delta.Get("reasoningContent", "text"))
	case "contentBlockStop":
		a.block(event).closed = true
	case "messageStop":
		a.reason, a.ended = event.Get("stopReason").Str(), true
	case "metadata":
		a.usage = event.Get("usage")
	default:
		if !isException(name) {
			name = ""
		}
		return providerError(name, event)
	}
	return nil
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

// block returns the block that an event is about. Only some kinds have a start event.
func (a *accumulator) block(event jsonx.Value) *streamedBlock {
	index := event.Get("contentBlockIndex").Int()
	if a.byIndex[index] == nil {
		a.byIndex[index] = &streamedBlock{}
		a.blocks = append(a.blocks, a.byIndex[index])
	}
	return a.byIndex[index]
}

func (b *streamedBlock) add(kind string, delta jsonx.Value) {
	switch kind {
	case "":
		return
	case "text":
		b.text.Add(delta)
	case "citation":
		b.list.Raw(delta)
		kind = "text"
	case "toolUse":
		b.text.Add(delta.Get("input"))
	case "toolResult":
		for _, item := range delta.Items() {
			b.list.Raw(item)
		}
	case "reasoningContent":
		b.text.Add(delta.Get("text"))
		b.signature.Add(delta.Get("signature"))
		b.addBinary(delta.Get("redactedContent"))
	case "image":
		b.addBinary(delta.Get("source", "bytes"))
	default:
		b.start = jsonx.Merge(b.start, delta)
	}
	if b.kind == "" || b.kind == "text" && len(b.text) == 0 { // some models open with empty text
		b.kind = kind
	}
}

// addBinary decodes each piece, since each has padding of its own.
func (b *streamedBlock) addBinary(piece jsonx.Value) {
	if data, err := base64.StdEncoding.AppendDecode(b.binary, []byte(piece.Str())); err == nil {
		b.binary = data
	}
}

// whole returns the block as a whole reply would have it, and any arguments that
// are not JSON.
func (b *streamedBlock) whole() (block jsonx.Value, broken string) {
	kind, v := b.kind, b.start
	list, binary := "["+b.list.Value()+"]", jsonx.Quote(base64.StdEncoding.EncodeToString(b.binary))
	switch {
	case kind == "text" && list == "[]":
		v = b.text.Value()
	case kind == "text" && len(b.text) == 0:
		kind, v = "citationsContent", `{"citations":`+list+`}`
	case kind == "text":
		kind, v = "citationsContent", `{"citations":`+list+`,"content":[{"text":`+b.text.Value()+`}]}`
	case kind == "toolUse":
		var input jsonx.Value
		input, broken = b.text.Input()
		v = jsonx.Merge(`{"input":`+input+`}`, v)
	case kind == "toolResult":
		v = jsonx.Merge(`{"content":`+list+`}`, v)
	case kind == "reasoningContent" && len(b.binary) > 0:
		v = `{"redactedContent":` + binary + `}`
	case kind == "reasoningContent":
		v = `{"reasoningText":{"signature":` + b.signature.Value() + `,"text":` + b.text.Value() + `}}`
	case kind == "image":
		v = v.With(binary, "source", "bytes")
	}
	return jsonx.Value("{}").With(cmp.Or(v, "{}"), kind), broken
}

func (a *accumulator) Reply() wire.Reply {
	var blocks []history.Block
	var notices []wire.Notice
	for i, b := range a.blocks {
		if b.kind == "" {
			continue
		}
		v, broken := b.whole()
		block := replyBlock(v)
		switch {
		case broken != "" && a.reason == "tool_use" && block.Kind == history.KindCall:
			block.Args = broken // the model meant it, so the host has to answer it
		case broken != "",
			!b.closed && (!a.ended || block.Kind == history.KindCall && a.reason != "tool_use"),
			!a.ended && block.Kind == history.KindThinking && block.Raw == "":
			notices = append(notices, claude.Unfinished(i))
			continue
		}
		blocks = append(blocks, block)
	}
	reply := newReply(blocks, a.reason, a.usage)
	reply.Notices = notices
	if !a.ended {
		reply.Stop = wire.StopInterrupted
	}
	return reply
}
