package anthropic

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Wait returns the provider's tool "wait", with which Claude waits for a slow call,
// from Opus 4.8 on. Offer it from a conversation's first request. A call in
// prompt.Input.Running then stays open, and its late result is sent as a result.
//
// Answer a call of the tool once a result is ready, or limit has passed.
func Wait(limit time.Duration) history.Tool {
	seconds := codec.Number(int(min(max(limit, time.Second), 24*time.Hour) / time.Second))
	raw := `{"type":"wait_20261101","name":"wait","max_wait_seconds":` + seconds + `}`
	return history.Tool{Name: "wait", Builtin: true, Issuer: formatName, Raw: string(raw)}
}

func isWait(tool jsonx.Value) bool { return strings.HasPrefix(tool.Get("type").Str(), "wait_") }

// TakesRunning holds for the host's own tools, unless code that the provider runs made the call.
func (format) TakesRunning(before codec.Prefix, result wire.Block) bool {
	return cmp.Or(jsonx.Value(result.CallRaw).Get("caller", "type").Str(), "direct") == "direct" &&
		slices.ContainsFunc(before.Tools, func(t history.Tool) bool { return t.Builtin && isWait(jsonx.Value(t.Raw)) }) &&
		slices.ContainsFunc(before.Tools, func(t history.Tool) bool { return !t.Builtin && t.Name == result.Name })
}

func (f format) AdaptTools(_ *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
	return f.facts.Schemas().Adapt(tools)
}

func (format) SearchTool(tools []history.Tool) (history.Tool, bool) {
	const name = "tool_search_tool_bm25" // it takes plain words, where its twin takes a regular expression
	search := history.Tool{Name: name, Builtin: true, Raw: `{"type":"` + name + `_20251119","name":"` + name + `"}`}
	return search, codec.NeedsSearch(tools, func(t *history.Tool) bool {
		return strings.HasPrefix(jsonx.Value(t.Raw).Get("type").Str(), "tool_search_tool_")
	})
}

func (f format) AdaptOutput(_ *wire.Model, p wire.Params, tools []history.Tool) codec.Output {
	return f.facts.Schemas().Output(p, tools, func(s jsonx.Value) jsonx.Value {
		return `{"output_config":{"format":{"type":"json_schema","schema":` + s + `}}}`
	})
}

func writeTools(w *jsonx.Writer, r *wire.Request) {
	if len(r.Tools)+len(r.Added) == 0 {
		return
	}
	marked := -1
	if r.MarkTools {
		for marked = len(r.Tools) - 1; marked >= 0 && isDeferred(&r.Tools[marked]); {
			marked--
		}
	}
	w.Open(`"tools":[`)
	for i := range r.Tools {
		writeTool(w.Open("{"), &r.Tools[i])
		if i == marked {
			w.Open(markerFor(r.Params.CacheTTL))
		}
		w.Lit("}")
	}
	// A deferred tool is no part of the cached prefix until an addition names it.
	for _, t := range r.Added {
		t.Deferred = false // it is written below
		if t.Raw != "" {
			t.Raw = string(jsonx.Value(t.Raw).Without("defer_loading"))
		}
		writeTool(w.Open("{"), &t)
		w.Open(`"defer_loading":true}`)
	}
	w.Lit("]")
}

func isDeferred(t *history.Tool) bool {
	return t.Deferred || jsonx.Value(t.Raw).Get(codec.DeferLoading).Bool()
}

// writeTool writes the members of a tool's definition.
func writeTool(w *jsonx.Writer, t *history.Tool) {
	raw := jsonx.Value(t.Raw)
	if t.Builtin {
		codec.Fill(w, raw)
		return
	}
	codec.Fill(w, raw, codec.Text("name", t.Name),
		codec.Text("description", t.Description).If(t.Description != "" || raw.Get("description") != ""),
		codec.JSON("input_schema", claude.SchemaOf(t)),
		codec.JSON("strict", codec.Bool(t.Strict)).If(t.Strict || raw.Get("strict") != ""))
	if t.Deferred && !codec.StatesDeferral(t) {
		w.Key(codec.DeferLoading).Bool(true)
	}
}
