package bedrock

import (
	"fmt"
	"net/url"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

const (
	modelFields   = "additionalModelRequestFields"
	novaReasoning = "reasoningConfig"

	placeholderTools = `"toolConfig":{"tools":[{"toolSpec":{"name":"no_tools","description":"No tool is available. Do not call this.",` +
		`"inputSchema":{"json":{"type":"object","properties":{}}}}}]}`
)

var (
	toolChoicePath = []string{"toolConfig", "toolChoice"}
	toolKeys       = []string{"name", "description", "inputSchema", "strict"}

	layout = claude.Layout{
		MaxTokens:   []string{"inferenceConfig", "maxTokens"},
		Temperature: []string{"inferenceConfig", "temperature"},
		TopP:        []string{"inferenceConfig", "topP"},
		TopK:        []string{modelFields, "top_k"},
		Thinking:    []string{modelFields, "thinking"},
		Effort:      []string{modelFields, "output_config", "effort"},
	}
)

// newSettings returns empty settings, laid out like those in given.
func (f format) newSettings(given jsonx.Value) *claude.Settings {
	at := layout
	if given.Get(modelFields, "reasoning_config").IsObject() { // Bedrock's other name for it
		at.Thinking = []string{modelFields, "reasoning_config"}
	}
	if given.Get("outputConfig", "effort").Exists() && f.vendor == vendorClaude {
		at.Effort = []string{"outputConfig", "effort"}
	}
	return &claude.Settings{Model: f.facts, Layout: &at, Body: "{}"}
}

func (f format) Envelope(r *wire.Request) (wire.Envelope, error) {
	s := f.settings(r)
	env := wire.Envelope{
		After:    []byte("]}"),
		Path:     "/model/" + url.QueryEscape(r.Model.ID) + "/converse",
		Notices:  s.Notices(),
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

// settings returns the top-level fields other than the prompt.
func (f format) settings(r *wire.Request) *claude.Settings {
	p, extra := &r.Params, jsonx.Value(r.Params.Extra)
	s := f.newSettings(extra)
	if p.MaxTokens > 0 {
		s.Set(claude.Number(p.MaxTokens), layout.MaxTokens...)
	}
	f.think(s, p.Thinking)
	hasTools := len(r.Tools)+len(r.Added) > 0
	switch {
	case extra.Get(toolChoicePath...).Exists(): // a union: merging would mix two choices
	case p.ToolChoice == wire.ToolsNone && hasTools:
		s.Fix(toolChoicePath, "", "Converse has no tool choice that forbids calls")
	case p.ToolChoice == wire.ToolsRequired && p.ToolName != "":
		s.Set(jsonx.Quote(p.ToolName), "toolConfig", "toolChoice", "tool", "name")
	case p.ToolChoice == wire.ToolsRequired:
		s.Set(`{"any":{}}`, toolChoicePath...)
	}
	s.Body = jsonx.Merge(s.Body, extra)
	if path := []string{"toolConfig", "tools"}; s.Get(path...) != "" {
		s.Fix(path, "", "tools cannot be given as an extra field")
	}
	if p.Thinking != (wire.Thinking{}) && s.Get(s.Layout.Thinking...).Get("budget_tokens").Exists() {
		s.DefaultMaxTokens() // Bedrock's own default may be below the budget
	}
	f.review(s, hasTools, claude.OpensWithoutThinking(r.Messages), func(name string) bool { return claude.Offers(r, name) })
	return s
}

func (f format) think(s *claude.Settings, t wire.Thinking) {
	level := codec.Effort(t)
	switch level {
	case "minimal":
		level = "low"
	case "xhigh", "max":
		level = "high"
	}
	switch {
	case f.vendor == vendorClaude:
		s.Think(t)
	case level == "" || level == "none" && f.effortField != "reasoning_effort":
	case f.effortField == novaReasoning:
		s.Set(`{"type":"enabled","maxReasoningEffort":`+jsonx.Quote(level)+`}`, modelFields, novaReasoning)
	case f.effortField == "":
		s.Fix(s.Layout.Thinking, "", "it is not known how to ask this model to think")
	case level == "none":
		s.Fix([]string{modelFields, f.effortField}, `"low"`, "this model cannot turn thinking off")
	default:
		s.Set(jsonx.Quote(level), modelFields, f.effortField)
	}
}

// review fixes every setting that Bedrock or the model would reject.
func (f format) review(s *claude.Settings, hasTools, bare bool, offers func(name string) bool) {
	choice := s.Get(toolChoicePath...)
	kind, detail := member(choice)
	forced := false
	switch name := detail.Get("name").Str(); {
	case !choice.Exists():
	case !hasTools:
		s.Fix(toolChoicePath, "", "there is a tool choice but no tool")
	case choice.Len() != 1 || kind != "auto" && kind != "any" && kind != "tool":
		s.Fix(toolChoicePath, "", "the tool choice is not one of auto, any and tool")
	case kind == "auto":
	case f.facts.Has(claude.NoForcedTools):
		s.Fix(toolChoicePath, `{"auto":{}}`, "this model cannot be forced to call a tool")
	case kind == "tool" && !offers(name):
		s.Fix(toolChoicePath, `{"auto":{}}`, fmt.Sprintf("the chosen tool %q is not offered", name))
	default:
		forced = true
	}
	switch limit := s.Get(layout.MaxTokens...); {
	case limit.Exists() && limit.Int() < 1:
		s.Fix(layout.MaxTokens, "1", "the limit is not a positive number")
	case f.maxOutput > 0 && limit.Int() > f.maxOutput:
		s.Fix(layout.MaxTokens, claude.Number(f.maxOutput), "the limit is above the most that this model writes")
	}
	if s.Get(modelFields, novaReasoning, "maxReasoningEffort").Str() == "high" {
		for _, path := range [][]string{layout.MaxTokens, layout.Temperature, layout.TopP} {
			if s.Get(path...).Exists() {
				s.Fix(path, "", "Nova does not take it at high reasoning effort")
			}
		}
	}
	s.Review(claude.Turn{Forced: forced, Bare: bare})
}
