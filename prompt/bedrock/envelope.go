package bedrock

import (
	"net/url"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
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

func (f format) Envelope(r *wire.Request) (wire.Envelope, error) {
	s := f.settings(r)
	env := wire.Envelope{
		After:    []byte("]}"),
		Path:     "/model/" + url.QueryEscape(r.Model.ID) + "/converse",
		Notices:  append(s.Notices(), documentNotices(r.Messages)...),
		Settings: f.cacheSettings(cacheread.ObjectOf(s.Body)),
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
	if holds(r.Messages, isToolChange) {
		flags = append(flags, claude.BetaToolChanges)
	}
	s.AddBetas(flags, modelFields, "anthropic_beta")

	w := &jsonx.Writer{Buf: make([]byte, 0, claude.EnvelopeSize(r))}
	codec.Fill(w.Open("{"), s.Body.Without("toolConfig"))
	if len(r.Tools)+len(r.Added) > 0 {
		f.writeTools(w, r, s.Get("toolConfig"))
	} else if holds(r.Messages, isServerCall) {
		w.Open(placeholderTools)
		env.Notices = append(env.Notices, codec.Notice(wire.Info, wire.Fallback, "tools",
			"a placeholder tool is declared, since the conversation holds a server tool's call"))
	}
	if len(r.System) > 0 {
		writeBlocks(w.Key("system"), r.System, -1, r.Params.CacheTTL)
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
	codec.Fill(w.Lit("]"), config)
	w.Lit("}")
}

func writeTool(w *jsonx.Writer, t *history.Tool) {
	raw := jsonx.Value(t.Raw)
	if t.Builtin {
		w.Raw(raw)
		return
	}
	writeUnion(w, "toolSpec", raw, codec.Text("name", t.Name), codec.Text("description", t.Description).If(t.Description != ""),
		codec.Nested("inputSchema", func() { codec.Object(w, "", codec.JSON("json", claude.SchemaOf(t))) }),
		codec.JSON("strict", codec.Bool(t.Strict)).If(t.Strict || raw.Get("toolSpec", "strict") == "false"))
}
