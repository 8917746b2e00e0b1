package bedrock

import (
	"cmp"
	"net/url"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/schema"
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
	toolChange, serverCall := survey(r.Messages)
	env := wire.Envelope{
		After:    []byte("]}"),
		Path:     "/model/" + url.QueryEscape(r.Model.ID) + "/converse",
		Notices:  s.Notices(),
		Settings: f.cacheSettings(cacheread.TreeOf(s.Body)),
	}
	if r.Params.Stream {
		env.Path += "-stream"
	}
	flags := claude.ThinkingBetas(s.Get(s.Layout.Thinking...))
	if toolChange {
		flags = append(flags, claude.BetaToolChanges)
	}
	s.AddBetas(flags, modelFields, "anthropic_beta")

	w := &jsonx.Writer{Buf: make([]byte, 0, codec.EnvelopeSize(r))}
	codec.Fill(w.Open("{"), s.Body.Without("toolConfig"))
	if len(r.Tools)+len(r.Added) > 0 {
		f.writeTools(w, r, s.Get("toolConfig"))
	} else if serverCall {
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

// survey reports whether messages hold a change of tools, and a server tool's call.
func survey(messages []wire.Message) (toolChange, serverCall bool) {
	for i := range messages {
		for j := range messages[i].Blocks {
			switch b := &messages[i].Blocks[j]; b.Kind {
			case wire.KindAddTool, wire.KindRemoveTool:
				toolChange = true
			case history.KindOpaque:
				toolChange = toolChange || b.Name == "toolAddition" || b.Name == "toolRemoval"
				serverCall = serverCall || b.Name == "toolUse"
			}
		}
	}
	return toolChange, serverCall
}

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

func (f format) AdaptTools(_ *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
	return f.schemas().Adapt(tools)
}

// schemas holds a model that may be Claude to Claude's rules.
func (f format) schemas() claude.Schemas {
	return claude.Schemas{
		NoStrict: f.nova || f.facts.Lacks(claude.Modern),
		Standard: f.facts.Has(claude.StandardSchemas),
		Lenient:  f.vendor != "" && f.vendor != vendorClaude,
	}
}

func (f format) AdaptOutput(_ *wire.Model, p wire.Params, tools []history.Tool) codec.Output {
	return f.schemas().Output(p, tools, func(s jsonx.Value) jsonx.Value {
		return `{"outputConfig":{"textFormat":{"type":"json_schema","structure":{"jsonSchema":{"name":"` + schema.OutputName +
			`","schema":` + jsonx.Quote(jsonx.Compact(s)) + `}}}}}`
	})
}

// outputSchema returns the schema in a body's outputConfig, which holds it as a string.
func outputSchema(body jsonx.Value) jsonx.Value {
	s, _ := jsonx.Parse(body.Get("outputConfig", "textFormat", "structure", "jsonSchema", "schema").Str())
	return s
}

// outputOf returns the schema that a body asks the reply to fit, or "".
func outputOf(body jsonx.Value) string {
	return schema.Imported(cmp.Or(outputSchema(body), body.Get(modelFields, "output_config", "format", "schema")))
}
