package anthropic

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func (format) NewAccumulator() wire.Accumulator {
	return &accumulator{message: "{}", byIndex: map[int]*streamedBlock{}}
}

type accumulator struct {
	message jsonx.Value // all but the content
	blocks  []*streamedBlock
	byIndex map[int]*streamedBlock
	unshown codec.Unshown
	ended   bool
}

type streamedBlock struct {
	start                  jsonx.Value
	text, signature, input claude.Pieces
	citations              jsonx.Writer
	closed                 bool
}

func (a *accumulator) Add(name string, data []byte) (wire.Delta, error) {
	err := a.add(name, data)
	return a.unshown.Take(a.ended), err
}

func (a *accumulator) add(name string, data []byte) error {
	if strings.TrimSpace(string(data[:min(len(data), 16)])) == "[DONE]" { // some gateways add it
		return nil
	}
	event, err := codec.Parse(data)
	if err != nil {
		return fmt.Errorf("anthropic: stream event: %w", err)
	}
	index := event.Get("index").Int()
	switch kind := cmp.Or(event.Get("type").Str(), name); kind {
	case "message_start":
		a.update(event.Get("message"))
	case "message_delta":
		a.update(event.Get("delta"))
		a.update(event.Without("type", "delta"))
	case "message_stop":
		a.ended = true
	case "content_block_start":
		if !event.Get("content_block", "type").IsString() {
			return fmt.Errorf("anthropic: stream event: block %d starts without a type", index)
		}
		a.byIndex[index] = &streamedBlock{start: event.Get("content_block")}
		a.blocks = append(a.blocks, a.byIndex[index])
		a.show(a.byIndex[index], event.Get("content_block"))
	case "content_block_delta", "content_block_stop":
		b := a.byIndex[index]
		if b == nil {
			return fmt.Errorf("anthropic: stream event: %s for block %d, which has not started; pass every event in order", kind, index)
		}
		b.add(event.Get("delta"))
		a.show(b, event.Get("delta"))
		b.closed = kind == "content_block_stop"
	default:
		return providerError(event)
	}
	return nil
}

// show notes what a piece of b, which is its start or a delta, gives to read.
func (a *accumulator) show(b *streamedBlock, piece jsonx.Value) {
	switch b.start.Get("type").Str() {
	case "text":
		a.unshown.Text.Add(piece.Get("text"))
	case "thinking":
		a.unshown.Thinking.Add(piece.Get("thinking"))
	}
}

// update takes in fields of the message. Null leaves the earlier value standing.
func (a *accumulator) update(fields jsonx.Value) {
	for key, v := range fields.Members() {
		switch key {
		case "usage":
			for name, count := range v.Members() {
				if count.Exists() {
					a.message = a.message.With(count, key, name)
				}
			}
		case "content": // a resumed turn may arrive with blocks already whole
			for _, block := range v.Items() {
				a.blocks = append(a.blocks, &streamedBlock{start: block, closed: true})
				a.show(a.blocks[len(a.blocks)-1], block)
			}
		default:
			if v.Exists() {
				a.message = a.message.With(v, key)
			}
		}
	}
}

func (b *streamedBlock) add(delta jsonx.Value) {
	switch delta.Get("type").Str() {
	case "text_delta":
		b.text.Add(delta.Get("text"))
	case "thinking_delta":
		b.text.Add(delta.Get("thinking"))
	case "signature_delta":
		b.signature.Add(delta.Get("signature"))
	case "input_json_delta":
		b.input.Add(delta.Get("partial_json"))
	case "citations_delta":
		if citation := delta.Get("citation"); citation.Exists() {
			b.citations.Raw(citation)
		}
	case "compaction_delta":
		b.start = jsonx.Merge(b.start, delta.Without("type"))
	}
}

// whole returns the block as a whole reply would have it, and any arguments that
// are not JSON.
func (b *streamedBlock) whole() (block jsonx.Value, broken string) {
	block = b.start
	extend := func(key string, more claude.Pieces) {
		if len(more) > 0 {
			var all claude.Pieces
			all.Add(block.Get(key))
			block = block.With(append(all, more...).Value(), key)
		}
	}
	extend(choose(block.Get("type").Str() == "thinking", "thinking", "text"), b.text)
	extend("signature", b.signature)
	if len(b.citations.Buf) > 0 {
		block = block.With("["+b.citations.Value()+"]", "citations")
	}
	if len(b.input) > 0 || block.Get("type").Str() == "tool_use" && !block.Get("input").Exists() {
		var input jsonx.Value
		input, broken = b.input.Input()
		block = block.With(input, "input")
	}
	return block, broken
}

func (a *accumulator) Reply() wire.Reply {
	var blocks []history.Block
	var notices []wire.Notice
	callsDue := a.ended && a.message.Get("stop_reason").Str() == "tool_use"
	for i, b := range a.blocks {
		v, broken := b.whole()
		block := replyBlock(v)
		switch {
		case broken != "" && callsDue && block.Kind == history.KindCall:
			block.Args = broken // the model meant it, so the host has to answer it
		case broken != "",
			!b.closed && (!a.ended || block.Kind != history.KindText),
			!a.ended && block.Kind == history.KindThinking && block.Raw == "":
			notices = append(notices, claude.Unfinished(i))
			continue
		}
		blocks = append(blocks, block)
	}
	reply := newReply(a.message, blocks)
	reply.Notices = append(reply.Notices, notices...)
	if !a.ended {
		reply.Stop, reply.Message.Paused = wire.StopInterrupted, false
	}
	return reply
}
