package anthropic

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/framing"
	"github.com/stet/stet/prompt/wire"
)

func (format) NewAccumulator() wire.Accumulator { return &accumulator{message: "{}"} }

type accumulator struct {
	message jsonx.Value // all but the content
	content claude.Stream
}

func (a *accumulator) Add(name string, data []byte) ([]wire.Delta, error) {
	err := a.add(name, data)
	return a.content.Deltas(), err
}

func (a *accumulator) add(name string, data []byte) error {
	if strings.TrimSpace(string(data[:min(len(data), 16)])) == "[DONE]" { // some gateways add it
		return nil
	}
	event, err := codec.Parse(data)
	if inner, wrapped := framing.Unwrap(event); wrapped { // as an SDK hands out InvokeModel's events
		event, err = codec.Parse(inner)
	}
	if err != nil {
		return err
	}
	index := codec.Unquoted(event.Get("index")).Int()
	switch cmp.Or(event.Get("type").Str(), name) {
	case "message_start":
		return a.startMessage(event.Get("message"))
	case "message_delta":
		a.update(event.Get("delta"))
		a.update(event.Without("type", "delta"))
		return nil
	case "message_stop":
		return a.content.End()
	case "content_block_start":
		return a.startBlock(index, event.Get("content_block"))
	case "content_block_delta":
		return a.extend(index, event.Get("delta"))
	case "content_block_stop":
		if a.content.At(index) == nil {
			return fmt.Errorf("block %d stops, but has not started; pass every event in order", index)
		}
		return a.content.Stop(index, event.Get("incomplete").Bool())
	}
	return providerError(event)
}

func (a *accumulator) startMessage(message jsonx.Value) error {
	if err := a.content.Begin(message.Get("id") == a.message.Get("id")); err != nil {
		return err
	}
	a.update(message)
	given := message.Get("content") // a resumed turn may arrive with blocks, which come before all others
	first := -given.Len()
	for i, whole := range given.Items() {
		if err := errors.Join(a.startBlock(first+i, whole), a.content.Stop(first+i, false)); err != nil {
			return err
		}
	}
	return nil
}

// update takes in fields of the message. Null leaves the earlier value standing.
func (a *accumulator) update(fields jsonx.Value) {
	for key, v := range fields.Members() {
		switch {
		case key == "usage":
			for name, count := range v.Members() {
				if count.Exists() {
					a.message = a.message.With(count, key, name)
				}
			}
		case key != "content" && v.Exists():
			a.message = a.message.With(v, key)
		}
	}
}

func (a *accumulator) startBlock(index int, start jsonx.Value) error {
	if !start.Get("type").IsString() {
		return fmt.Errorf("block %d starts without a type", index)
	}
	given := replyBlock(start)
	b := &claude.Block{Kind: given.Kind, Start: start, ID: start.Get("id").Str(), Name: given.Name}
	if start.Get("input").Len() > 0 {
		b.Args = jsonx.Compact(start.Get("input"))
	}
	if err := a.content.Start(index, b); err != nil {
		return err
	}
	return a.content.Extend(index, claude.Piece{Kind: b.Kind, Text: start.Get(textKey(b)), Signature: start.Get("signature")})
}

func textKey(b *claude.Block) string {
	return choose(b.Kind == history.KindThinking, "thinking", "text")
}

func (a *accumulator) extend(index int, delta jsonx.Value) error {
	var piece claude.Piece
	switch delta.Get("type").Str() {
	case "text_delta", "citations_delta":
		piece = claude.Piece{Kind: history.KindText, Text: delta.Get("text"), Item: delta.Get("citation")}
	case "thinking_delta", "signature_delta":
		piece = claude.Piece{Kind: history.KindThinking, Text: delta.Get("thinking"), Signature: delta.Get("signature")}
	case "input_json_delta":
		piece = claude.Piece{Kind: history.KindCall, Input: delta.Get("partial_json")}
	case "compaction_delta":
		if b := a.content.At(index); b != nil {
			b.Start = jsonx.Merge(b.Start, delta.Without("type"))
		}
	}
	return a.content.Extend(index, piece)
}

func (a *accumulator) Reply() wire.Reply {
	stop := claude.StopOf(a.message.Get("stop_reason").Str())
	return a.content.Reply(stop, readStreamed, func(blocks []history.Block, unfinished bool) wire.Reply {
		return newReply(a.message, blocks, unfinished)
	})
}

// readStreamed reads a block as a whole reply would have had it.
func readStreamed(b *claude.Block, input jsonx.Value) history.Block {
	block := b.Start
	if len(b.Text) > 0 {
		block = block.With(b.Text.Value(), textKey(b))
	}
	if len(b.Signature) > 0 {
		block = block.With(b.Signature.Value(), "signature")
	}
	if len(b.Items) > 0 {
		block = block.With(b.List(), "citations")
	}
	if len(b.Input) > 0 || b.Kind == history.KindCall && !block.Get("input").Exists() {
		block = block.With(input, "input")
	}
	return replyBlock(block)
}
