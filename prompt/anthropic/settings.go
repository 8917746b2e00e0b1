package anthropic

import (
	"cmp"
	"fmt"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

var layout = claude.Layout{
	MaxTokens: []string{"max_tokens"},
	Thinking:  []string{"thinking"},
	Effort:    []string{"output_config", "effort"},
	Places: codec.Places{
		Temperature:   []string{"temperature"},
		TopP:          []string{"top_p"},
		TopK:          []string{"top_k"},
		StopSequences: []string{"stop_sequences"},
		User:          []string{"metadata", "user_id"},
	},
}

var serialCallsPath = []string{"tool_choice", "disable_parallel_tool_use"}

// settings returns the top-level fields other than the model and the prompt.
func (f format) settings(r *wire.Request) *claude.Settings {
	p := &r.Params
	s := &claude.Settings{Model: f.facts, Layout: &layout}
	if f.platform.isCloud() {
		s.Set(jsonx.Quote(cmp.Or(f.version, f.platform.defaultVersion())), "anthropic_version")
	}
	if p.MaxTokens > 0 {
		s.Set(codec.Number(p.MaxTokens), "max_tokens")
	}
	s.Fill(&layout.Places, p)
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
	if kind := s.Get("tool_choice", "type"); p.SerialCalls && hasTools && kind != `"none"` {
		s.Set(cmp.Or(kind, `"auto"`), "tool_choice", "type")
		s.Set("true", serialCallsPath...)
	}
	if token := codec.TokenOf(r.Messages, resumption); token != "" {
		s.Set(`{"type":"enabled","token":`+token+`}`, resumption)
	}
	s.UnquoteNumbers()
	s.DefaultMaxTokens()
	f.review(s, r)
	if p.ShowThinking {
		s.ShowThinking()
	}
	reviewAutomaticMarker(s, r)
	return s
}

// review fixes the settings that the platform, the API version or the model would refuse.
func (f format) review(s *claude.Settings, r *wire.Request) {
	p := f.platformFor(s.Body, r.Model.ID)
	p.review(s)
	if version := cmp.Or(s.Get("anthropic_version").Str(), f.version); isStrict(version) {
		s.LeaveOut(fmt.Sprintf("API version %q takes no sampling settings", version), layout.Temperature, layout.TopP, layout.TopK)
	}
	reviewToolChoice(s, r)
	s.Clamp([]string{"server_timeout_minutes"}, 15, 60)
	reviewCompaction(s)
	reviewPrewarm(s, r.Params.Stream)
	s.Review(claude.TurnOf(r, forcesCall(s)))
}

func forcesCall(s *claude.Settings) bool {
	kind := s.Get("tool_choice", "type").Str()
	return kind == "any" || kind == "tool"
}

func hasOutputFormat(s *claude.Settings) bool {
	return s.Get("output_config", "format").Exists() || s.Get("output_format").Exists()
}

// reviewCompaction removes from a request for a summary what only shapes a reply.
func reviewCompaction(s *claude.Settings) {
	if !s.Get("compaction").Exists() {
		return
	}
	const problem = "a request for compaction does not take this field"
	s.LeaveOut(problem, []string{"context_management"}, layout.StopSequences)
	s.LeaveOut(problem, []string{"output_config", "format"}, []string{"output_format"})
	if forcesCall(s) {
		s.LeaveOut(problem, []string{"tool_choice"})
	}
}

func reviewToolChoice(s *claude.Settings, r *wire.Request) {
	choice := s.Get("tool_choice")
	kind, name := choice.Get("type").Str(), choice.Get("name").Str()
	if !choice.Exists() || kind == "none" {
		s.LeaveOut("a tool choice of none takes no other field", serialCallsPath)
		return
	}
	remote := s.Get("mcp_servers").Len() > 0 // their tools are not in the body
	all := prefix{Prefix: codec.Prefix{Tools: r.Tools, Messages: r.Messages}}
	s.ReviewChoice(claude.Choice{
		Path: []string{"tool_choice"}, Kind: kind, Name: name, Auto: choice.Without("name").With(`"auto"`, "type"),
		HasTools: remote || len(r.Tools)+len(r.Added) > 0,
		Offered:  name != "" && (remote || claude.Offers(r, name) || r.Callable == nil && all.declares(name)),
	})
}

// reviewPrewarm fixes an output limit of 0, which only fills the cache, in a
// request that expects output.
func reviewPrewarm(s *claude.Settings, stream bool) {
	switch limit := s.Get("max_tokens"); {
	case limit == "0" && (stream || forcesCall(s) || hasOutputFormat(s)):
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
	markers := countMarkers(r.System)
	if r.MarkTools {
		markers++
	}
	for i := range r.Messages {
		markers += countMarkers(r.Messages[i].Blocks)
	}
	switch path := []string{"cache_control"}; {
	case markers >= claude.MaxMarkers:
		s.Fix(path, "", "all four cache markers are already placed")
	case markers > 0 && (claude.TTL(automatic) >= time.Hour) != (r.Params.CacheTTL >= time.Hour):
		s.Fix(path, "", "its lifetime differs from that of the other cache markers")
	}
}

func countMarkers(blocks []wire.Block) (n int) {
	for i := range blocks {
		if blocks[i].Mark {
			n++
		}
	}
	return n
}
