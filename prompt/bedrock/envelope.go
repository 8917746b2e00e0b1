package bedrock

import (
	"net/url"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

const (
	placeholderTools = `"toolConfig":{"tools":[{"toolSpec":{"name":"` + words.NoToolsName + `",` +
		`"description":"` + words.NoToolsDescription + `",` +
		`"inputSchema":{"json":{"type":"object","properties":{}}}}}]}`
)

var toolKeys = []string{"name", "description", "inputSchema", "strict"}

func (f format) Envelope(r *wire.Request) (wire.Envelope, error) {
	s := f.settings(r)
	env := wire.Envelope{
		After:    []byte("]}"),
		Path:     "/model/" + url.QueryEscape(r.Model.ID) + "/converse",
		Notices:  append(s.Notices(), documentNotices(r.Messages)...),
		Settings: f.cacheSettings(s.Body),
	}
	if r.Params.Stream {
		env.Path += "-stream"
	}
	flags := claude.ThinkingBetas(s.Get(s.Layout.Thinking...))
	for i := range r.Messages {
		m := &r.Messages[i]
		if firstUncaptioned(m) >= 0 {
			env.Notices = append(env.Notices, codec.Notice(wire.Info, wire.Fallback, codec.Index("messages", i),
				"a line of text was added, since a document cannot stand alone"))
		}
	}
	if holds(r.Messages, hasUpload) {
		env.Notices = append(env.Notices, codec.Notice(wire.Repair, wire.MediaReplaced, "messages",
			"Bedrock has no file ids, so a note stands for each file given by one; give its Data instead"))
	}
	if holds(r.Messages, isToolChange) {
		flags = append(flags, claude.BetaToolChanges)
	}
	s.AddBetas(flags, modelFields, "anthropic_beta")

	w := &jsonx.Writer{Buf: make([]byte, 0, claude.EnvelopeSize(r))}
	codec.Fill(w.Open("{"), string(s.Body), []string{"toolConfig"}, func(string, jsonx.Value) {})
	if len(r.Tools)+len(r.Added) > 0 {
		f.writeTools(w, r, s.Get("toolConfig"))
	} else if holds(r.Messages, isServerCall) {
		w.Open(placeholderTools)
		env.Notices = append(env.Notices, codec.Notice(wire.Info, wire.Fallback, "tools",
			"a placeholder tool is declared, since the conversation holds a server tool's call"))
	}
	if len(r.System) > 0 {
		w.Open(`"system":[`)
		for i := range r.System {
			writeBlock(w, &r.System[i], r.Params.CacheTTL)
		}
		w.Lit("]")
	}
	env.Before = w.Open(`"messages":[`).Buf
	return env, nil
}

func holds(messages []wire.Message, matches func(*wire.Block) bool) bool {
	for i := range messages {
		for j := range messages[i].Blocks {
			if matches(&messages[i].Blocks[j]) {
				return true
			}
		}
	}
	return false
}

func isToolChange(b *wire.Block) bool {
	return b.Kind == wire.KindAddTool || b.Kind == wire.KindRemoveTool ||
		b.Kind == history.KindOpaque && (b.Name == "toolAddition" || b.Name == "toolRemoval")
}

func isServerCall(b *wire.Block) bool { return b.Kind == history.KindOpaque && b.Name == "toolUse" }

func (f format) writeTools(w *jsonx.Writer, r *wire.Request, config jsonx.Value) {
	w.Open(`"toolConfig":{"tools":[`)
	for i := range r.Tools {
		writeTool(w, &r.Tools[i])
	}
	if r.MarkTools && len(r.Tools) > 0 && !f.nova {
		writeCachePoint(w, r.Params.CacheTTL)
	}
	for i := range r.Added {
		writeTool(w, &r.Added[i])
	}
	codec.Fill(w.Lit("]"), string(config), nil, nil)
	w.Lit("}")
}

func writeTool(w *jsonx.Writer, t *history.Tool) {
	if t.Builtin {
		w.Raw(jsonx.Value(t.Raw))
		return
	}
	codec.Fill(w.Open(`{"toolSpec":{`), inner(t.Raw, "toolSpec"), toolKeys, func(key string, old jsonx.Value) {
		switch {
		case key == "name":
			w.Open(`"name":`).Str(t.Name)
		case key == "description" && t.Description != "":
			w.Open(`"description":`).Str(t.Description)
		case key == "inputSchema" && t.Schema == "":
			w.Open(`"inputSchema":{"json":{"type":"object","properties":{},"additionalProperties":false}}`)
		case key == "inputSchema":
			w.Open(`"inputSchema":{"json":`).Raw(jsonx.Value(t.Schema)).Lit("}")
		case key == "strict" && (t.Strict || old == "false"):
			w.Open(`"strict":`).Bool(t.Strict)
		}
	})
	w.Lit("}}")
}
