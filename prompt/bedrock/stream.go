package bedrock

import (
	"cmp"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func (format) NewAccumulator() wire.Accumulator { return new(accumulator) }

type accumulator struct {
	// summary has the members of the events that speak of the whole reply.
	summary jsonx.Value
	content claude.Stream
}

func (a *accumulator) Add(name string, data []byte) ([]wire.Delta, error) {
	err := a.add(name, data)
	return a.content.Deltas(), err
}

func (a *accumulator) add(name string, data []byte) error {
	event, err := codec.Parse(data)
	if err != nil {
		return err
	}
	if name == "" && event.Get("type").Str() == "message_start" {
		return errors.New("this stream is of InvokeModel, not of Converse; read it with a model of package anthropic")
	}
	if name == "" {
		name, event = identify(event)
	}
	index := event.Get("contentBlockIndex").Int()
	switch name {
	case "messageStart":
		return a.content.Begin(false)
	case "contentBlockStart":
		return a.start(index, event.Get("start"))
	case "contentBlockDelta":
		return a.extend(index, event.Get("delta"))
	case "contentBlockStop":
		return a.content.Stop(index, false)
	case "messageStop":
		a.summary = jsonx.Merge(a.summary, event)
		return a.content.End()
	case "metadata":
		a.summary = jsonx.Merge(a.summary, event)
		return nil
	}
	if !strings.HasSuffix(name, "Exception") {
		name = ""
	}
	return providerError(name, event)
}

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

// start begins a block of the union's kind.
func (a *accumulator) start(index int, union jsonx.Value) error {
	kind, _ := member(union)
	if kind == "" {
		return nil
	}
	given := replyBlock(union)
	return a.content.Start(index, &claude.Block{Kind: given.Kind, Start: union, ID: given.ID, Name: given.Name})
}

func (a *accumulator) extend(index int, union jsonx.Value) error {
	kind, delta := member(union)
	piece := claude.Piece{Kind: history.KindOpaque, Item: delta}
	switch kind {
	case "":
		return nil
	case "toolUse":
		return a.content.Extend(index, claude.Piece{Kind: history.KindCall, Input: delta.Get("input")})
	case "text":
		if delta == `""` { // some models open any block so
			return nil
		}
		piece = claude.Piece{Kind: history.KindText, Text: delta}
	case "citation":
		kind, piece.Kind = "text", history.KindText
	case "reasoningContent":
		piece = claude.Piece{
			Kind: history.KindThinking, Text: delta.Get("text"), Signature: delta.Get("signature"), Item: delta.Get("redactedContent"),
		}
	}
	// Text and reasoning have no event that starts them.
	if b := a.content.At(index); b == nil || b.Kind != piece.Kind || b.Closed && len(b.Signature) > 0 {
		if err := a.start(index, jsonx.Value("").With("{}", kind)); err != nil {
			return err
		}
	}
	return a.content.Extend(index, piece)
}

func (a *accumulator) Reply() wire.Reply {
	stop := claude.StopOf(a.summary.Get("stopReason").Str())
	return a.content.Reply(stop, readStreamed, func(blocks []history.Block, unfinished bool) wire.Reply {
		return newReply(blocks, a.summary, unfinished)
	})
}

// readStreamed reads a block as a whole reply would have had it.
func readStreamed(b *claude.Block, input jsonx.Value) history.Block {
	kind, v := member(b.Start)
	switch {
	case kind == "text" && len(b.Items) == 0:
		v = b.Text.Value()
	case kind == "text":
		kind, v = "citationsContent", `{"citations":`+b.List()+`}`
		if len(b.Text) > 0 {
			v = v.With(`[{"text":`+b.Text.Value()+`}]`, "content")
		}
	case kind == "toolUse":
		v = jsonx.Merge(`{"input":`+input+`}`, v)
	case kind == "toolResult":
		var content jsonx.Writer
		for _, list := range b.Items {
			for _, item := range list.Items() {
				content.Raw(item)
			}
		}
		v = jsonx.Merge(`{"content":[`+content.Value()+`]}`, v)
	case kind == "reasoningContent" && len(b.Items) > 0:
		v = `{"redactedContent":` + joinBinary(b.Items) + `}`
	case kind == "reasoningContent":
		v = `{"reasoningText":{"signature":` + b.Signature.Value() + `,"text":` + b.Text.Value() + `}}`
	case kind == "image":
		v = v.With(joinBinary(b.Items, "source", "bytes"), "source", "bytes")
	default:
		for _, delta := range b.Items {
			v = jsonx.Merge(v, delta)
		}
	}
	return replyBlock(jsonx.Value("").With(cmp.Or(v, "{}"), kind))
}

// joinBinary joins the base64 at a path of each piece, which has padding of its own.
func joinBinary(pieces []jsonx.Value, path ...string) jsonx.Value {
	var all []byte
	for _, piece := range pieces {
		if data, err := base64.StdEncoding.AppendDecode(all, []byte(piece.Get(path...).Str())); err == nil {
			all = data
		}
	}
	return jsonx.Quote(base64.StdEncoding.EncodeToString(all))
}
