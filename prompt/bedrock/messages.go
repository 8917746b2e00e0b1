package bedrock

import (
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// Bedrock takes neither a document without text beside it nor blank text.
const (
	documentCaption = `{"text":"` + words.DocumentCaption + `"}`
	emptyResult     = `{"text":"` + words.NoOutput + `"}`
)

func (format) AppendMessage(dst []byte, _ *wire.Model, m *wire.Message) []byte {
	w := &jsonx.Writer{Buf: dst}
	codec.Object(w, jsonx.Value(m.Raw), codec.Text("role", string(m.Role)),
		codec.Nested("content", func() { writeBlocks(w, m.Blocks, firstUncaptioned(m), m.TTL) }))
	return w.Buf
}

func (format) NoteMessage(m *wire.Message, i int) (notices []wire.Notice) {
	note := func(code wire.Code, format string, args ...any) {
		notices = append(notices, codec.Notice(wire.Info, code, codec.Index("messages", i), format, args...))
	}
	if firstUncaptioned(m) >= 0 {
		note(wire.Fallback, "a line of text was added, since a document cannot stand alone")
	}
	for j := range m.Blocks {
		switch b := &m.Blocks[j]; {
		case b.Kind == history.KindCall && hasReservedKey(jsonx.Value(b.Args)):
			note(wire.Renamed, "call %q has an empty key or a nested %s, which Bedrock refuses, so an underscore is added", b.ID, typeKey)
		case slices.ContainsFunc(b.Content, isRefusedJSON):
			note(wire.Fallback, "the result of call %q is sent as text, since Bedrock would refuse it as json", b.ID)
		}
	}
	return notices
}

// writeBlocks writes a list of blocks, with a caption before the one at the given index.
func writeBlocks(w *jsonx.Writer, blocks []wire.Block, uncaptioned int, ttl time.Duration) {
	w.Open("[")
	for i := range blocks {
		if i == uncaptioned {
			w.Open(documentCaption)
		}
		writeBlock(w, &blocks[i])
		if blocks[i].Mark {
			writeCachePoint(w, ttl)
		}
	}
	w.Lit("]")
}

// firstUncaptioned returns the index of the first document of a message that
// has no persistent text, or -1.
func firstUncaptioned(m *wire.Message) int {
	first := -1
	for i := range m.Blocks {
		b := &m.Blocks[i]
		if codec.IsText(b) && !b.Moving && b.Raw == "" {
			return -1
		}
		if first < 0 && isDocument(b) {
			first = i
		}
	}
	return first
}

func (f format) CanMark(_ history.Role, b *wire.Block) bool {
	switch {
	case codec.IsText(b):
		return strings.TrimSpace(b.Text) != ""
	case f.nova:
		return false
	case isDocument(b):
		return b.Media.Type == "application/pdf"
	}
	return b.Kind == history.KindMedia || b.Kind == history.KindCall || b.Kind == history.KindResult
}

func writeBlock(w *jsonx.Writer, b *wire.Block) {
	switch raw := jsonx.Value(b.Raw); {
	case b.Kind == history.KindCall:
		writeUnion(w, "toolUse", raw, codec.JSON("input", withoutReservedKeys(jsonx.Value(b.Args))),
			codec.Text("name", b.Name), codec.Text("toolUseId", b.ID))
	case b.Kind == history.KindResult:
		writeResult(w, b)
	case b.Kind == history.KindThinking && raw.Get(reasoningText...) != "":
		w.With(raw, reasoningText, func() { w.Str(b.Text) })
	case b.Kind == history.KindThinking, b.Kind == history.KindOpaque:
		w.Raw(raw)
	case b.Kind == wire.KindAddTool:
		w.Open(`{"toolAddition":{"tool":{"name":`).Str(b.Name).Lit("}}}")
	case b.Kind == wire.KindRemoveTool:
		w.Open(`{"toolRemoval":{"tool":{"name":`).Str(b.Name).Lit("}}}")
	case b.Kind == history.KindMedia && b.Media != nil:
		writeMedia(w, b)
	case raw == "" || !writeWrappedText(w, b.Text, raw):
		w.Open(`{"text":`).Str(b.Text).Lit("}")
	}
}

// writeUnion writes an object whose one member is of the given kind and has the fields.
func writeUnion(w *jsonx.Writer, kind string, template jsonx.Value, fields ...codec.Field) {
	codec.Object(w.Open("{").Key(kind), template.Get(kind), fields...)
	w.Lit("}")
}

func writeCachePoint(w *jsonx.Writer, ttl time.Duration) {
	if ttl >= time.Hour {
		w.Open(`{"cachePoint":{"type":"default","ttl":"1h"}}`)
	} else {
		w.Open(`{"cachePoint":{"type":"default"}}`)
	}
}

// writeWrappedText writes text that came as something else, if it still fits that form.
func writeWrappedText(w *jsonx.Writer, text string, template jsonx.Value) bool {
	switch kind, old := member(template); kind {
	case "citationsContent":
		if textOf(old.Get("content"), "") != text {
			template = template.With(`[{"text":`+jsonx.Quote(text)+`}]`, kind, "content")
		}
		w.Raw(template)
	case "guardContent":
		w.With(template, guardedText, func() { w.Str(text) })
	case "json":
		v, ok := asDocument(text)
		if !ok {
			return false
		}
		w.Open(`{"json":`).Raw(jsonx.Repair(v)).Lit("}")
	default:
		return false
	}
	return true
}

func writeResult(w *jsonx.Writer, b *wire.Block) {
	raw := jsonx.Value(b.Raw)
	status := codec.Text("status", "success").If(raw.Get("toolResult", "status") == `"success"`)
	if b.IsError {
		status = codec.Text("status", "error")
	}
	writeUnion(w, "toolResult", raw, codec.Text("toolUseId", b.ID), codec.Nested("content", func() {
		w.Open("[")
		if strings.TrimSpace(b.Text) != "" {
			w.Lit(`{"text":`).Str(b.Text).Lit("}")
		} else if len(b.Content) == 0 && (raw.Get("toolResult", "content") != "[]" || b.IsError) {
			w.Lit(emptyResult)
		}
		for i := range b.Content {
			writeBlock(w, &b.Content[i])
		}
		w.Lit("]")
	}), status)
}

func (f format) Repair(_ codec.Prefix, b wire.Block) ([]wire.Block, string) {
	if sent := claude.RepairError(b); sent != nil && f.facts.IsClaude() {
		return sent, "an error result can hold only text, so the rest follows the results"
	}
	return nil, ""
}

func (format) LacksUploads() bool { return true }

// RefusesBesideResults reports whether m is a document for Claude, other than a PDF. The
// provider then misses the results of its turn, and says that their calls are unanswered.
func (f format) RefusesBesideResults(m *history.Media) bool {
	return f.vendor == vendorClaude && m.Type != "application/pdf" && isDocument(&wire.Block{Kind: history.KindMedia, Media: m})
}

// Bedrock reads a call's input and a result's json as a Smithy document. That has
// to be an object with no empty key, and with no key "__type" below its top level.

const typeKey = "__type"

// withoutReservedKeys returns a document with underscores added to each key that Bedrock would refuse.
func withoutReservedKeys(document jsonx.Value) jsonx.Value {
	if !strings.Contains(string(document), `""`) && !strings.Contains(string(document), typeKey) {
		return document
	}
	var w jsonx.Writer
	if !writeDocument(&w, document, false) {
		return document
	}
	return w.Value()
}

func hasReservedKey(document jsonx.Value) bool { return withoutReservedKeys(document) != document }

// writeDocument writes v for [withoutReservedKeys], and reports whether it changed a key.
func writeDocument(w *jsonx.Writer, v jsonx.Value, nested bool) (changed bool) {
	switch {
	case v.IsObject():
		w.Open("{")
		for key, member := range v.Members() {
			if key == "" || nested && key == typeKey {
				changed = true
				key += "_"
				for v.Get(key) != "" {
					key += "_"
				}
			}
			changed = writeDocument(w.Key(key), member, true) || changed
		}
		w.Lit("}")
	case v.IsArray():
		w.Open("[")
		for _, item := range v.Items() {
			changed = writeDocument(w, item, true) || changed
		}
		w.Lit("]")
	default:
		w.Raw(v)
	}
	return changed
}

// asDocument returns the document that text encodes, if Bedrock takes it.
func asDocument(text string) (jsonx.Value, bool) {
	v, err := jsonx.ParseObject(text)
	return v, err == nil && !hasReservedKey(v)
}

func isRefusedJSON(b wire.Block) bool {
	if !jsonx.Value(b.Raw).Get("json").Exists() {
		return false
	}
	_, ok := asDocument(b.Text)
	return !ok
}
