package bedrock

import (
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

const uploadNote = `{"text":"` + words.UploadLeftOut + `"}`

// The members that are written from neutral fields, in their plain order.
var (
	messageKeys = []string{"role", "content"}
	callKeys    = []string{"input", "name", "toolUseId"}
	resultKeys  = []string{"toolUseId", "content", "status"}
)

func (format) AppendMessage(dst []byte, _ *wire.Model, m *wire.Message) []byte {
	w := &jsonx.Writer{Buf: dst}
	codec.Fill(w.Open("{"), m.Raw, messageKeys, func(key string, _ jsonx.Value) {
		if key == "role" {
			w.Open(`"role":`).Str(string(m.Role))
			return
		}
		w.Open(`"content":[`)
		uncaptioned := firstUncaptioned(m)
		for i := range m.Blocks {
			if i == uncaptioned {
				w.Open(documentCaption)
			}
			writeBlock(w, &m.Blocks[i], m.TTL)
		}
		w.Lit("]")
	})
	return w.Lit("}").Buf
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

func writeBlock(w *jsonx.Writer, b *wire.Block, ttl time.Duration) {
	switch b.Kind {
	case history.KindCall:
		writeCall(w, b)
	case history.KindResult:
		writeResult(w, b)
	case history.KindThinking:
		raw := jsonx.Value(b.Raw)
		if raw.Get(reasoningText...) != "" {
			raw = raw.With(jsonx.Quote(b.Text), reasoningText...)
		}
		w.Raw(raw)
	case wire.KindAddTool:
		w.Open(`{"toolAddition":{"tool":{"name":`).Str(b.Name).Lit("}}}")
	case wire.KindRemoveTool:
		w.Open(`{"toolRemoval":{"tool":{"name":`).Str(b.Name).Lit("}}}")
	default:
		writeContent(w, b)
	}
	if b.Mark {
		writeCachePoint(w, ttl)
	}
}

func writeCachePoint(w *jsonx.Writer, ttl time.Duration) {
	if ttl >= time.Hour {
		w.Open(`{"cachePoint":{"type":"default","ttl":"1h"}}`)
	} else {
		w.Open(`{"cachePoint":{"type":"default"}}`)
	}
}

// writeContent writes a block that may also stand inside a result.
func writeContent(w *jsonx.Writer, b *wire.Block) {
	switch {
	case isUpload(b):
		w.Open(uploadNote)
	case b.Kind == history.KindMedia && b.Media != nil:
		writeMedia(w, b)
	case b.Kind == history.KindOpaque:
		w.Raw(jsonx.Value(b.Raw))
	case b.Raw == "" || !writeWrappedText(w, b.Text, jsonx.Value(b.Raw)):
		w.Open(`{"text":`).Str(b.Text).Lit("}")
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
		w.Raw(template.With(jsonx.Quote(text), guardedText...))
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

// inner returns the template of a block's one member.
func inner(raw, kind string) string { return string(jsonx.Value(raw).Get(kind)) }

func writeCall(w *jsonx.Writer, b *wire.Block) {
	codec.Fill(w.Open(`{"toolUse":{`), inner(b.Raw, "toolUse"), callKeys, func(key string, _ jsonx.Value) {
		switch key {
		case "input":
			if args := jsonx.Value(b.Args); hasReservedKey(args) {
				writeDocument(w.Open(`"input":`), args, false)
			} else {
				w.Open(`"input":`).Raw(args)
			}
		case "name":
			w.Open(`"name":`).Str(b.Name)
		case "toolUseId":
			w.Open(`"toolUseId":`).Str(b.ID)
		}
	})
	w.Lit("}}")
}

func writeResult(w *jsonx.Writer, b *wire.Block) {
	codec.Fill(w.Open(`{"toolResult":{`), inner(b.Raw, "toolResult"), resultKeys, func(key string, old jsonx.Value) {
		switch {
		case key == "toolUseId":
			w.Open(`"toolUseId":`).Str(b.ID)
		case key == "content":
			w.Open(`"content":[`)
			if strings.TrimSpace(b.Text) != "" {
				w.Lit(`{"text":`).Str(b.Text).Lit("}")
			} else if len(b.Content) == 0 && (old != "[]" || b.IsError) {
				w.Lit(emptyResult)
			}
			for i := range b.Content {
				writeContent(w, &b.Content[i])
			}
			w.Lit("]")
		case b.IsError:
			w.Open(`"status":"error"`)
		case old == `"success"`:
			w.Open(`"status":"success"`)
		}
	})
	w.Lit("}}")
}

func (f format) Repair(_ codec.Prefix, b wire.Block) ([]wire.Block, string) {
	if !f.facts.IsClaude() {
		return nil, ""
	}
	return claude.RepairError(b)
}

// RefusesBesideResults reports whether m is a document for Claude, other than a PDF. The
// provider then misses the results of its turn, and says that their calls are unanswered.
func (f format) RefusesBesideResults(m *history.Media) bool {
	return f.vendor == vendorClaude && m.Type != "application/pdf" && isDocument(&wire.Block{Kind: history.KindMedia, Media: m})
}
