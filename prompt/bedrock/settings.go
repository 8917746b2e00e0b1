package bedrock

import (
	"fmt"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

const modelFields = "additionalModelRequestFields"

// The members of modelFields in which models other than Claude take an effort level.
const (
	novaReasoning = "reasoningConfig"
	flatEffort    = "reasoning_effort"
	gptReasoning  = "reasoning"
)

var (
	toolChoicePath = []string{"toolConfig", "toolChoice"}
	gptEffortPath  = []string{modelFields, gptReasoning, "effort"}

	layout = claude.Layout{
		MaxTokens: []string{"inferenceConfig", "maxTokens"},
		Thinking:  []string{modelFields, "thinking"},
		Effort:    []string{modelFields, "output_config", "effort"},
		Places: codec.Places{
			Temperature:   []string{"inferenceConfig", "temperature"},
			TopP:          []string{"inferenceConfig", "topP"},
			StopSequences: []string{"inferenceConfig", "stopSequences"},
		},
	}
)

// newSettings returns empty settings, laid out like those in given.
func (f format) newSettings(given jsonx.Value) *claude.Settings {
	at := layout
	if f.nova {
		at.TopK = []string{modelFields, "inferenceConfig", "topK"}
	} else if f.vendor == vendorClaude || f.vendor == "" {
		at.TopK = []string{modelFields, "top_k"}
	}
	if given.Get(modelFields, "reasoning_config").IsObject() { // Bedrock's other name for it
		at.Thinking = []string{modelFields, "reasoning_config"}
	}
	if given.Get("outputConfig", "effort").Exists() && f.vendor == vendorClaude {
		at.Effort = []string{"outputConfig", "effort"}
	}
	return &claude.Settings{Model: f.facts, Layout: &at}
}

// settings returns the top-level fields other than the prompt.
func (f format) settings(r *wire.Request) *claude.Settings {
	p, extra := &r.Params, jsonx.Value(r.Params.Extra)
	s := f.newSettings(extra)
	if p.MaxTokens > 0 {
		s.Set(codec.Number(p.MaxTokens), layout.MaxTokens...)
	}
	s.Fill(&s.Layout.Places, p)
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
	if p.SerialCalls && hasTools {
		s.Lacks("parallel_tool_calls")
	}
	s.Body = jsonx.Merge(s.Body, extra)
	if path := []string{"toolConfig", "tools"}; s.Get(path...) != "" {
		s.Fix(path, "", "tools cannot be given as an extra field")
	}
	s.UnquoteNumbers()
	if p.Thinking != (wire.Thinking{}) && s.Get(s.Layout.Thinking...).Get("budget_tokens").Exists() {
		s.DefaultMaxTokens() // Bedrock's own default may be below the budget
	}
	f.review(s, r)
	if p.ShowThinking && f.vendor == vendorClaude { // other models have no such setting here
		s.ShowThinking()
	}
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
	case level != "" && f.effortField == gptReasoning && f.gpt.Efforts != "":
		s.Set(jsonx.Quote(codec.Effort(t)), gptEffortPath...)
	case level == "" || level == "none" && f.effortField != flatEffort:
	case f.effortField == novaReasoning:
		s.Set(`{"type":"enabled","maxReasoningEffort":`+jsonx.Quote(level)+`}`, modelFields, novaReasoning)
	case f.effortField != flatEffort:
		s.Fix(s.Layout.Thinking, "", "it is not known how to ask this model to think")
	case level == "none":
		s.Fix([]string{modelFields, f.effortField}, `"low"`, "this model cannot turn thinking off")
	default:
		s.Set(jsonx.Quote(level), modelFields, f.effortField)
	}
}

// review fixes every setting that Bedrock or the model would reject.
func (f format) review(s *claude.Settings, r *wire.Request) {
	kind, detail := member(s.Get(toolChoicePath...))
	if s.Get(toolChoicePath...).Len() != 1 {
		kind = ""
	}
	name := detail.Get("name").Str()
	forced := s.ReviewChoice(claude.Choice{
		Path: toolChoicePath, Kind: kind, Name: name, Auto: `{"auto":{}}`,
		HasTools: len(r.Tools)+len(r.Added) > 0, Offered: claude.Offers(r, name),
	})
	s.UnquoteNumbers()
	switch limit := s.Get(layout.MaxTokens...); {
	case limit.Exists() && limit.Int() < 1:
		s.Fix(layout.MaxTokens, "1", "the limit is not a positive number")
	case f.maxOutput > 0 && limit.Int() > f.maxOutput:
		s.Fix(layout.MaxTokens, codec.Number(f.maxOutput), "the limit is above the most that this model writes")
	}
	if s.Get(modelFields, novaReasoning, "maxReasoningEffort").Str() == "high" {
		s.LeaveOut("Nova does not take it at high reasoning effort", layout.MaxTokens, layout.Temperature, layout.TopP, s.Layout.TopK)
	}
	if f.gpt.Known() {
		f.reviewGPT(s)
	}
	s.Review(claude.TurnOf(r, forced))
}

// reviewGPT fixes the settings that OpenAI's reasoning models refuse.
func (f format) reviewGPT(s *claude.Settings) {
	if flat := s.Get(modelFields, flatEffort); flat.Exists() {
		s.Fix([]string{modelFields, flatEffort}, "", "this model takes its effort in reasoning.effort")
		if !s.Get(gptEffortPath...).Exists() {
			s.Set(flat, gptEffortPath...)
		}
	}
	effort := s.Get(gptEffortPath...).Str()
	nearest := f.gpt.Efforts.Nearest(effort)
	if nearest != effort && nearest != "" && (effort != "none" || !f.gpt.Guessed) {
		s.Fix(gptEffortPath, jsonx.Quote(nearest), fmt.Sprintf("this model does not take the effort %q", effort))
		effort = nearest
	}
	for _, path := range [][]string{layout.Temperature, layout.TopP} {
		if v := s.Get(path...); v.Exists() && !jsonx.Equal(v, "1") && f.gpt.Reasons(effort) {
			s.Fix(path, "", "this model does not take it while it reasons")
		}
	}
}
