package anthropic

import (
	"cmp"
	"encoding/base64"
	"strings"
	"time"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

const maxTitleBytes = 500

func (f format) AppendMessage(dst []byte, _ *wire.Model, m *wire.Message) []byte {
	w := &jsonx.Writer{Buf: dst}
	if len(m.Blocks) == 1 && m.Blocks[0].Kind == history.KindEffort {
		level := f.facts.NearestEffort(m.Blocks[0].Text)
		return w.Open(`{"role":"system","content":[],"output_config":{"effort":`).Str(level).Lit("}}").Buf
	}
	if len(m.Blocks) == 1 && codec.IsToken(&m.Blocks[0], resumption) {
		return dst
	}
	template, marker := jsonx.Value(m.Raw), markerFor(m.TTL)
	if m.Expires {
		template, marker = `{"role":null,"clear_at":"next_user_message"}`, ""
	}
	codec.Object(w, template, codec.Text("role", string(m.Role)), codec.Nested("content", func() { writeBlocks(w, m.Blocks, marker) }))
	return w.Buf
}

func (format) CanMark(role history.Role, b *wire.Block) bool {
	if codec.IsText(b) {
		// Only the text of a system message that clears itself has Raw data.
		return strings.TrimSpace(b.Text) != "" && (role != history.RoleSystem || b.Raw == "")
	}
	return b.Kind == history.KindMedia || b.Kind == history.KindCall || b.Kind == history.KindResult
}

// writeBlocks writes a list of blocks. Marker is empty where they can have none.
func writeBlocks(w *jsonx.Writer, blocks []wire.Block, marker string) {
	w.Open("[")
	for i := range blocks {
		if b := &blocks[i]; !codec.IsToken(b, resumption) {
			writeMembers(w.Open("{"), b)
			if b.Mark && marker != "" {
				w.Open(marker)
			}
			w.Lit("}")
		}
	}
	w.Lit("]")
}

// writeMembers writes a block into an object that the caller opened.
func writeMembers(w *jsonx.Writer, b *wire.Block) {
	switch raw := jsonx.Value(b.Raw); {
	case b.Kind == history.KindCall:
		codec.Fill(w, raw, codec.Text("type", "tool_use"), codec.Text("id", b.ID), codec.Text("name", b.Name),
			codec.JSON("input", jsonx.Value(b.Args)))
	case b.Kind == history.KindResult:
		writeResult(w, b)
	case b.Kind == history.KindThinking:
		codec.Fill(w, raw, codec.Text("thinking", b.Text).If(raw.Get("thinking") != ""))
	case b.Kind == wire.KindAddTool, b.Kind == wire.KindRemoveTool:
		writeToolChange(w, b)
	case b.Kind == history.KindMedia && b.Media != nil:
		writeMedia(w, raw, b.Media)
	case b.Kind == history.KindOpaque:
		codec.Fill(w, raw)
	case raw == "": // the usual case
		w.Lit(`"type":"text","text":`).Str(b.Text)
	default:
		codec.Fill(w, raw, codec.Text("type", "text"), codec.Text("text", b.Text))
	}
}

func markerFor(ttl time.Duration) string {
	return choose(ttl >= time.Hour, `"cache_control":{"type":"ephemeral","ttl":"1h"}`, `"cache_control":{"type":"ephemeral"}`)
}

func writeResult(w *jsonx.Writer, b *wire.Block) {
	raw := jsonx.Value(b.Raw)
	content := codec.Text("content", b.Text).If(b.Text != "")
	if len(b.Content) > 0 {
		content = codec.Nested("content", func() { writeBlocks(w, claude.PartsOf(b), "") })
	}
	codec.Fill(w, raw, codec.Text("type", "tool_result"), codec.Text("tool_use_id", b.ID), content,
		codec.JSON("is_error", codec.Bool(b.IsError)).If(!b.Running && (b.IsError || raw.Get("is_error") != "")),
		codec.Text("status", "running").If(b.Running),
		codec.JSON("toolset_name", cmp.Or(raw.Get("toolset_name"), toolsetOf(b.CallRaw))))
}

func toolsetOf(call string) jsonx.Value {
	if name := jsonx.Value(call).Get("toolset_name"); name.IsString() {
		return name
	}
	return ""
}

func writeMedia(w *jsonx.Writer, template jsonx.Value, m *history.Media) {
	isImage := codec.IsImage(m)
	codec.Fill(w, template, codec.Text("type", choose(isImage, "image", "document")),
		codec.Nested("source", func() { writeSource(w, m) }),
		codec.Text("title", clip.Bytes(m.Name, maxTitleBytes)).If(!isImage && m.Name != ""))
}

func writeSource(w *jsonx.Writer, m *history.Media) {
	switch {
	case m.Data == "" && m.URL == "":
		w.Lit(`{"type":"file","file_id":`).Str(m.FileID)
	case m.Data == "":
		w.Lit(`{"type":"url","url":`).Str(m.URL)
	case strings.HasPrefix(m.Type, "text/"):
		text, _ := base64.StdEncoding.DecodeString(m.Data) // the compiler has checked it
		w.Lit(`{"type":"text","media_type":"text/plain","data":`).Str(string(text))
	default:
		w.Lit(`{"type":"base64","media_type":`).Str(m.Type).Lit(`,"data":`).Str(m.Data)
	}
	w.Lit("}")
}

func writeToolChange(w *jsonx.Writer, b *wire.Block) {
	switch {
	case b.Kind == wire.KindRemoveTool:
		w.Lit(`"type":"tool_removal","tool":{"type":"tool_reference","name":`).Str(b.Name)
	case b.Redefines && b.Tool != nil:
		writeTool(w.Lit(`"type":"tool_addition","tool":{"type":"tool_definition","definition":{`), b.Tool)
		w.Lit("}")
	default:
		w.Lit(`"type":"tool_addition","tool":{"type":"tool_reference","name":`).Str(b.Name)
	}
	w.Lit("}")
}
