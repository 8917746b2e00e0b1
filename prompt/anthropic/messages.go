package anthropic

import (
	"encoding/base64"
	"strings"
	"time"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

const maxTitleBytes = 500

// The members that are written from neutral fields, in their plain order.
var (
	messageKeys  = []string{"role", "content"}
	textKeys     = []string{"type", "text"}
	callKeys     = []string{"type", "id", "name", "input"}
	resultKeys   = []string{"type", "tool_use_id", "content", "is_error"}
	imageKeys    = []string{"type", "source"}
	documentKeys = []string{"type", "source", "title"}
	toolKeys     = []string{"name", "description", "input_schema", "strict"}
)

func (f format) AppendMessage(dst []byte, _ *wire.Model, m *wire.Message) []byte {
	w := &jsonx.Writer{Buf: dst}
	if len(m.Blocks) == 1 && m.Blocks[0].Kind == history.KindEffort {
		level := f.facts.NearestEffort(m.Blocks[0].Text)
		return w.Open(`{"role":"system","content":[],"output_config":{"effort":`).Str(level).Lit("}}").Buf
	}
	if len(m.Blocks) == 1 && codec.IsToken(&m.Blocks[0], resumption) {
		return dst
	}
	if m.Expires {
		w.Open(`{"role":"system","clear_at":"next_user_message","content":[`)
		for i := range m.Blocks {
			writeContent(w.Open("{"), &m.Blocks[i]) // with no marker
			w.Lit("}")
		}
		return w.Lit("]}").Buf
	}
	codec.Fill(w.Open("{"), m.Raw, messageKeys, func(key string, _ jsonx.Value) {
		if key == "role" {
			w.Open(`"role":`).Str(string(m.Role))
			return
		}
		w.Open(`"content":[`)
		for i := range m.Blocks {
			writeBlock(w, &m.Blocks[i], m.TTL)
		}
		w.Lit("]")
	})
	return w.Lit("}").Buf
}

func (format) CanMark(role history.Role, b *wire.Block) bool {
	if codec.IsText(b) {
		// Only the text of a system message that clears itself has Raw data.
		return strings.TrimSpace(b.Text) != "" && (role != history.RoleSystem || b.Raw == "")
	}
	return b.Kind == history.KindMedia || b.Kind == history.KindCall || b.Kind == history.KindResult
}

func writeBlock(w *jsonx.Writer, b *wire.Block, ttl time.Duration) {
	if codec.IsToken(b, resumption) {
		return
	}
	w.Open("{")
	switch b.Kind {
	case history.KindCall:
		writeCall(w, b)
	case history.KindResult:
		writeResult(w, b)
	case history.KindThinking:
		w.Splice(jsonx.Value(b.Raw), func(key string, _ jsonx.Value) bool {
			if key == "thinking" {
				w.Str(b.Text)
			}
			return key == "thinking"
		})
	case wire.KindAddTool, wire.KindRemoveTool:
		writeToolChange(w, b)
	default:
		writeContent(w, b)
	}
	if b.Mark {
		writeMarker(w, ttl)
	}
	w.Lit("}")
}

// writeContent writes the members of a block that may also stand inside a result.
func writeContent(w *jsonx.Writer, b *wire.Block) {
	switch {
	case b.Kind == history.KindMedia && b.Media != nil:
		writeMedia(w, b.Media, b.Raw)
	case b.Kind == history.KindOpaque:
		codec.Fill(w, b.Raw, nil, nil)
	case b.Raw == "":
		w.Lit(`"type":"text","text":`).Str(b.Text)
	default:
		codec.Fill(w, b.Raw, textKeys, func(key string, _ jsonx.Value) {
			if key == "type" {
				w.Open(`"type":"text"`)
			} else {
				w.Open(`"text":`).Str(b.Text)
			}
		})
	}
}

func writeMarker(w *jsonx.Writer, ttl time.Duration) {
	if ttl >= time.Hour {
		w.Open(`"cache_control":{"type":"ephemeral","ttl":"1h"}`)
	} else {
		w.Open(`"cache_control":{"type":"ephemeral"}`)
	}
}

func writeCall(w *jsonx.Writer, b *wire.Block) {
	codec.Fill(w, b.Raw, callKeys, func(key string, _ jsonx.Value) {
		switch key {
		case "type":
			w.Open(`"type":"tool_use"`)
		case "id":
			w.Open(`"id":`).Str(b.ID)
		case "name":
			w.Open(`"name":`).Str(b.Name)
		case "input":
			w.Open(`"input":`).Raw(jsonx.Value(b.Args))
		}
	})
}

func writeResult(w *jsonx.Writer, b *wire.Block) {
	codec.Fill(w, b.Raw, resultKeys, func(key string, old jsonx.Value) {
		switch {
		case key == "type":
			w.Open(`"type":"tool_result"`)
		case key == "tool_use_id":
			w.Open(`"tool_use_id":`).Str(b.ID)
		case key == "is_error" && !b.Running && (b.IsError || old != ""):
			w.Open(`"is_error":`).Bool(b.IsError)
		case key == "content" && len(b.Content) > 0:
			w.Open(`"content":[`)
			if strings.TrimSpace(b.Text) != "" {
				w.Lit(`{"type":"text","text":`).Str(b.Text).Lit("}")
			}
			for i := range b.Content {
				writeContent(w.Open("{"), &b.Content[i])
				w.Lit("}")
			}
			w.Lit("]")
		case key == "content" && b.Text != "":
			w.Open(`"content":`).Str(b.Text)
		}
	})
	if b.Running {
		w.Open(`"status":"running"`)
	}
	if b.CallRaw != "" && jsonx.Value(b.Raw).Get("toolset_name") == "" {
		if family := jsonx.Value(b.CallRaw).Get("toolset_name"); family.IsString() {
			w.Open(`"toolset_name":`).Raw(family)
		}
	}
}

func writeMedia(w *jsonx.Writer, m *history.Media, template string) {
	typeName := "document"
	keys := documentKeys
	if codec.IsImage(m) {
		typeName = "image"
		keys = imageKeys
	}
	codec.Fill(w, template, keys, func(key string, _ jsonx.Value) {
		switch {
		case key == "type":
			w.Open(`"type":`).Str(typeName)
		case key == "source":
			writeSource(w.Open(`"source":`), m)
		case m.Name != "":
			w.Open(`"title":`).Str(clip.Bytes(m.Name, maxTitleBytes))
		}
	})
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

// writeTool writes the members of a tool's definition.
func writeTool(w *jsonx.Writer, t *history.Tool) {
	if t.Builtin {
		codec.Fill(w, t.Raw, nil, nil)
		return
	}
	codec.Fill(w, t.Raw, toolKeys, func(key string, old jsonx.Value) {
		switch {
		case key == "name":
			w.Open(`"name":`).Str(t.Name)
		case key == "description" && (t.Description != "" || old != ""):
			w.Open(`"description":`).Str(t.Description)
		case key == "input_schema" && t.Schema == "":
			w.Open(`"input_schema":{"type":"object","properties":{},"additionalProperties":false}`)
		case key == "input_schema":
			w.Open(`"input_schema":`).Raw(jsonx.Value(t.Schema))
		case key == "strict" && (t.Strict || old != ""):
			w.Open(`"strict":`).Bool(t.Strict)
		}
	})
	if t.Deferred && !codec.StatesDeferral(t) {
		w.Key(codec.DeferLoading).Bool(true)
	}
}
