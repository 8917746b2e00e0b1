package anthropic

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

var layout = claude.Layout{
	MaxTokens:   []string{"max_tokens"},
	Thinking:    []string{"thinking"},
	Effort:      []string{"output_config", "effort"},
	Temperature: []string{"temperature"},
	TopP:        []string{"top_p"},
	TopK:        []string{"top_k"},
}

func (f format) Envelope(r *wire.Request) (wire.Envelope, error) {
	s := f.settings(r)
	env := wire.Envelope{After: []byte("]}"), Path: "/v1/messages", Header: http.Header{}, Notices: s.Notices()}
	env.Settings = f.cacheSettings(s.Body)
	flags := betasFor(r, s.Body)
	stream := r.Params.Stream
	version := s.Get("anthropic_version").Str()
	switch {
	case version == "":
		env.Header.Set("Anthropic-Version", "2023-06-01")
	case strings.HasPrefix(version, "bedrock"):
		// InvokeModel takes streaming from the path and beta flags from the body.
		env.Path = "/model/" + url.QueryEscape(r.Model.ID) + choose(stream, "/invoke-with-response-stream", "/invoke")
		s.AddBetas(flags, "anthropic_beta")
		stream, flags = false, nil
	default:
		env.Path = "/publishers/anthropic/models/" + url.PathEscape(r.Model.ID) + choose(stream, ":streamRawPredict", ":rawPredict")
	}
	if len(flags) > 0 {
		env.Header.Set("Anthropic-Beta", strings.Join(flags, ","))
	}

	w := &jsonx.Writer{Buf: make([]byte, 0, claude.EnvelopeSize(r))}
	w.Lit(choose(stream, `{"stream":true`, "{"))
	if version == "" {
		w.Open(`"model":`).Str(r.Model.ID)
	}
	codec.Fill(w, string(s.Body), nil, nil)
	writeTools(w, r)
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

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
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
			writeMarker(w, r.Params.CacheTTL)
		}
		w.Lit("}")
	}
	// A deferred tool is no part of the cached prefix until an addition names it.
	for _, t := range r.Added {
		if t.Raw != "" {
			t.Raw = string(jsonx.Value(t.Raw).Without("defer_loading"))
		}
		writeTool(w.Open("{"), &t)
		w.Open(`"defer_loading":true}`)
	}
	w.Lit("]")
}

func isDeferred(t *history.Tool) bool { return jsonx.Value(t.Raw).Get("defer_loading").Bool() }

// settings returns the top-level fields other than the model and the prompt.
func (f format) settings(r *wire.Request) *claude.Settings {
	p := &r.Params
	s := &claude.Settings{Model: f.facts, Layout: &layout, Body: "{}"}
	if p.MaxTokens > 0 {
		s.Set(claude.Number(p.MaxTokens), "max_tokens")
	}
	s.Think(p.Thinking)
	hasTools := len(r.Tools)+len(r.Added) > 0
	switch {
	case jsonx.Value(p.Extra).Get("tool_choice", "type").Exists(): // a union: merging would mix two choices
	case p.ToolChoice == wire.ToolsNone && hasTools:
		s.Set(`{"type":"none"}`, "tool_choice")
	case p.ToolChoice == wire.ToolsRequired && p.ToolName != "":
		s.Set(`{"type":"tool","name":`+jsonx.Quote(p.ToolName)+`}`, "tool_choice")
	case p.ToolChoice == wire.ToolsRequired:
		s.Set(`{"type":"any"}`, "tool_choice")
	}
	s.Body = jsonx.Merge(s.Body, jsonx.Value(p.Extra))
	s.DefaultMaxTokens()
	forced := reviewToolChoice(s, hasTools, func(name string) bool { return claude.Offers(r, name) })
	reviewPrewarm(s, p.Stream || forced)
	s.Review(claude.Turn{Forced: forced, Bare: claude.OpensWithoutThinking(r.Messages)})
	reviewAutomaticMarker(s, r)
	return s
}

// reviewToolChoice fixes the tool choice and reports whether it then forces a call.
func reviewToolChoice(s *claude.Settings, hasTools bool, offers func(name string) bool) bool {
	path := []string{"tool_choice"}
	choice := s.Get(path...)
	kind, name := choice.Get("type").Str(), choice.Get("name").Str()
	auto := func() jsonx.Value { return choice.Without("name").With(`"auto"`, "type") }
	remote := s.Get("mcp_servers").Len() > 0 // their tools are not in the body
	switch {
	case !choice.Exists() || kind == "none":
	case !hasTools && !remote:
		s.Fix(path, "", "there is a tool choice but no tool")
	case kind == "":
		s.Fix(path, auto(), "the tool choice is not an object with a type")
	case kind == "auto":
	case kind != "any" && kind != "tool":
		s.Fix(path, auto(), fmt.Sprintf("%q is not a tool choice", kind))
	case s.Model.Has(claude.NoForcedTools):
		s.Fix(path, auto(), "this model cannot be forced to call a tool")
	case kind == "tool" && !remote && !offers(name):
		s.Fix(path, auto(), fmt.Sprintf("the chosen tool %q is not offered", name))
	default:
		return true
	}
	return false
}

// reviewPrewarm fixes an output limit of 0, which only fills the cache, in a
// request that expects output.
func reviewPrewarm(s *claude.Settings, wantsOutput bool) {
	switch limit := s.Get("max_tokens"); {
	case limit == "0" && (wantsOutput || s.Get("output_config", "format").Exists()):
		s.Fix(layout.MaxTokens, "1", "a limit of 0 cannot go with streaming, a forced tool or an output format")
	case limit.Int() < 0:
		s.Fix(layout.MaxTokens, "1", "the limit is negative")
	}
}

// reviewAutomaticMarker removes a top-level cache_control that cannot stand
// beside the request's own markers.
func reviewAutomaticMarker(s *claude.Settings, r *wire.Request) {
	automatic := s.Get("cache_control")
	if !automatic.Exists() {
		return
	}
	markers := 0
	count := func(blocks []wire.Block) {
		for i := range blocks {
			if blocks[i].Mark {
				markers++
			}
		}
	}
	if count(r.System); r.MarkTools {
		markers++
	}
	for i := range r.Messages {
		count(r.Messages[i].Blocks)
	}
	switch path := []string{"cache_control"}; {
	case markers >= claude.MaxMarkers:
		s.Fix(path, "", "all four cache markers are already placed")
	case markers > 0 && claude.TTL(automatic) >= time.Hour != (r.Params.CacheTTL >= time.Hour):
		s.Fix(path, "", "its lifetime differs from that of the other cache markers")
	}
}
