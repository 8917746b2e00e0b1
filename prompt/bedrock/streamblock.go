package bedrock

import (
	"cmp"
	"encoding/base64"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// A streamedBlock is a block of a reply, as far as it has come.
type streamedBlock struct {
	kind            string
	start           jsonx.Value // the member of a block of that kind, as far as it is known
	text, signature claude.Pieces
	binary          []byte
	list            jsonx.Writer // citations, or a result's content
	closed          bool

	// callIndex counts the calls before this one.
	callIndex int
	// unshown has the arguments that the host has yet to see.
	unshown codec.Pending
	// repeats is the call that this block resends. The block is then no part of the reply.
	repeats *streamedBlock
}

// isCall reports whether b is a call for the host to run.
func (b *streamedBlock) isCall() bool {
	return b.kind == "toolUse" && b.start.Get("type").Str() != serverToolUse
}

// hasWhole reports whether input is all of the call's arguments, sent once more.
func (b *streamedBlock) hasWhole(input jsonx.Value) bool {
	if string(b.text) != string(input[1:len(input)-1]) {
		return false
	}
	_, broken := b.text.Input()
	return broken == ""
}

// takes reports whether a delta of the given kind continues b, and does not begin
// another block under the same index.
func (b *streamedBlock) takes(kind string) bool {
	switch {
	case kind == "citation":
		return b.kind == "text"
	case b.kind == "text" && len(b.text) == 0:
		return true
	case kind == "text" || kind == "reasoningContent":
		return b.kind == kind && (!b.closed || len(b.signature) == 0)
	}
	return b.kind != "toolUse"
}

func (b *streamedBlock) add(kind string, delta jsonx.Value) {
	switch kind {
	case "text":
		b.text.Add(delta)
	case "citation":
		b.list.Raw(delta)
		kind = "text"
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
	list := "[" + b.list.Value() + "]"
	binary := jsonx.Quote(base64.StdEncoding.EncodeToString(b.binary))
	switch {
	case kind == "text" && list == "[]":
		v = b.text.Value()
	case kind == "text" && len(b.text) == 0:
		kind = "citationsContent"
		v = `{"citations":` + list + `}`
	case kind == "text":
		kind = "citationsContent"
		v = `{"citations":` + list + `,"content":[{"text":` + b.text.Value() + `}]}`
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
