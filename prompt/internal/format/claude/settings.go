package claude

import (
	"fmt"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

const (
	minBudget = 1024
	// answerRoom is what the default output limit leaves beyond a thinking budget.
	answerRoom = 4096
)

// A Layout gives the path at which a format keeps each setting.
type Layout struct {
	codec.Places
	MaxTokens, Thinking, Effort []string
}

// Settings are those of a request to one model.
type Settings struct {
	codec.Settings
	Model  Model
	Layout *Layout
}

// Think sets the nearest thing to t that the model takes.
func (s *Settings) Think(t wire.Thinking) {
	m, at := s.Model, s.Layout
	switch {
	case t == wire.Thinking{}:
	case t.Effort == "none" && m.Has(BetweenTools):
		s.Set(`{"type":"between_tools"}`, at.Thinking...)
	case t.Effort == "none" && m.Has(AlwaysThinks):
		s.Fix(at.Effort, `"low"`, "this model cannot turn thinking off")
	case t.Effort == "none":
		s.Set(`{"type":"disabled"}`, at.Thinking...)
	case m.Lacks(Budget) && m.Has(Adaptive), t.Effort != "" && !m.Lacks(Adaptive):
		s.Set(`{"type":"adaptive"}`, at.Thinking...)
		s.Set(jsonx.Quote(m.NearestEffort(codec.Effort(t))), at.Effort...)
	case codec.Budget(t) == 0:
		s.Fix(at.Thinking, "", fmt.Sprintf("%q is not an effort level", t.Effort))
	default:
		s.Set(budgeted(codec.Budget(t)), at.Thinking...)
		if t.Effort != "" && m.Has(Effort) {
			s.Set(jsonx.Quote(m.NearestEffort(t.Effort)), at.Effort...)
		}
	}
}

// ShowThinking asks for a readable summary of whatever thinking the settings lead
// to, unless they say how to display it. Call it after [Settings.Review].
func (s *Settings) ShowThinking() {
	thinking := s.Get(s.Layout.Thinking...)
	if !thinking.Exists() && s.Model.Has(ThinksByDefault) {
		thinking = `{"type":"adaptive"}`
	}
	mode := thinking.Get("type").Str()
	if (mode == "adaptive" || mode == "enabled") && !thinking.Get("display").Exists() {
		s.Set(thinking.With(`"summarized"`, "display"), s.Layout.Thinking...)
	}
}

// NearestEffort returns the level closest to the given one that m takes.
func (m Model) NearestEffort(level string) string {
	switch {
	case level == "none", level == "minimal":
		return "low"
	case level == "xhigh" && m.Lacks(EffortXHigh), level == "max" && m.Lacks(EffortMax):
		return "high"
	}
	return level
}

// DefaultMaxTokens sets an output limit if there is none. It is small enough
// for the official SDKs to send without streaming.
func (s *Settings) DefaultMaxTokens() {
	if s.Get(s.Layout.MaxTokens...).Exists() {
		return
	}
	limit := 8192
	if s.Model.MaxOutput >= 64_000 {
		limit = 16_384
	}
	limit = max(limit, s.Get(s.Layout.Thinking...).Get("budget_tokens").Int()+answerRoom)
	if s.Model.Known() {
		limit = min(limit, s.Model.MaxOutput)
	}
	s.Set(codec.Number(limit), s.Layout.MaxTokens...)
}

func budgeted(tokens int) jsonx.Value {
	return `{"type":"enabled","budget_tokens":` + codec.Number(tokens) + `}`
}

// OpensWithoutThinking reports whether messages end inside a turn of the
// assistant, such as a tool loop, that did not begin with thinking.
func OpensWithoutThinking(messages []wire.Message) bool {
	bare, inTurn := false, true
	for i := len(messages) - 1; i >= 0; i-- {
		m := &messages[i]
		switch {
		case len(m.Blocks) == 0:
		case m.Role == history.RoleUser:
			inTurn = m.Blocks[0].Kind == history.KindResult // the first of a run decides
		case m.Role == history.RoleAssistant && !inTurn:
			return bare
		case m.Role == history.RoleAssistant:
			bare = m.Blocks[0].Kind != history.KindThinking
		}
	}
	return bare
}

// efforts returns the level of each change of effort in messages.
func efforts(messages []wire.Message) []string {
	var levels []string
	for i := range messages {
		m := &messages[i]
		if m.Role != history.RoleSystem {
			continue
		}
		if len(m.Blocks) == 1 && m.Blocks[0].Kind == history.KindEffort {
			levels = append(levels, m.Blocks[0].Text)
		} else if level := jsonx.Value(m.Raw).Get("output_config", "effort").Str(); level != "" {
			levels = append(levels, level)
		}
	}
	return levels
}

// Offers reports whether the model may call the named tool now.
func Offers(r *wire.Request, name string) bool {
	if r.Callable != nil {
		return slices.Contains(r.Callable, name)
	}
	named := func(t history.Tool) bool { return t.Name == name }
	return slices.ContainsFunc(r.Tools, named) || slices.ContainsFunc(r.Added, named)
}
