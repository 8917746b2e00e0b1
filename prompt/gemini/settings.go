package gemini

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

var (
	maxTokensPath = []string{"generationConfig", "maxOutputTokens"}
	budgetPath    = []string{"generationConfig", "thinkingConfig", "thinkingBudget"}
	levelPath     = []string{"generationConfig", "thinkingConfig", "thinkingLevel"}
	thoughtsPath  = []string{"generationConfig", "thinkingConfig", "includeThoughts"}
	callingPath   = []string{"toolConfig", "functionCallingConfig"}
	modePath      = []string{"toolConfig", "functionCallingConfig", "mode"}
	allowedPath   = []string{"toolConfig", "functionCallingConfig", "allowedFunctionNames"}
)

// settings are a request's top-level fields in the making. They start as the
// extra parameters, and the neutral settings fill the gaps: a plain merge would
// send a field twice where the host writes it in snake_case.
type settings struct {
	row     *google.Model
	body    jsonx.Value
	notices []wire.Notice
}

func (s *settings) set(member jsonx.Value, path ...string) { s.body = set(s.body, member, path...) }

func (s *settings) changed(place, detail string, args ...any) {
	s.notices = append(s.notices, codec.Notice(wire.Repair, wire.ParamChanged, place, detail, args...))
}

// thinkingOf returns the thinking that a body asks for. A budget of -1 leaves it
// to the model, as no budget does.
func thinkingOf(body jsonx.Value) wire.Thinking {
	level, budget := strings.ToLower(get(body, levelPath...).Str()), get(body, budgetPath...)
	switch {
	case level != "" && level != "thinking_level_unspecified":
		return wire.Thinking{Effort: level}
	case budget.Exists() && integer(budget) == 0:
		return wire.Thinking{Effort: "none"}
	}
	return wire.Thinking{Budget: max(integer(budget), 0)}
}

func (s *settings) thinking(t wire.Thinking) {
	const place = "generationConfig.thinkingConfig"
	hasLevel, hasBudget := get(s.body, levelPath...).Exists(), get(s.body, budgetPath...).Exists()
	if hasLevel || hasBudget {
		t = thinkingOf(s.body)
	}
	if hasLevel && s.row.Version.Before(google.V3) {
		s.changed(place, "thinkingLevel is dropped, since the model takes none")
		s.set("", levelPath...)
		hasLevel = false
	}
	if hasBudget && (hasLevel || s.row.Version >= google.V4) {
		s.changed(place, "thinkingBudget gives way to a thinking level")
		s.set("", budgetPath...)
		hasBudget = false
	}
	switch {
	case hasBudget:
		if asked := integer(get(s.body, budgetPath...)); s.row.NearestBudget(asked) != asked {
			s.budget(place, asked)
		}
	case hasLevel || t == wire.Thinking{}:
	case s.row.Version.Before(google.V25):
		if t.Effort != "none" {
			s.changed(place, "thinking is dropped, since the model does not think")
		}
	case s.row.Version.Before(google.V3) || s.row.Version.Before(google.V4) && t.Effort == "":
		s.budget(place, codec.Budget(t))
	default:
		asked := codec.Effort(t)
		level := s.row.NearestLevel(asked)
		if level != asked {
			s.changed(place, "the model has no thinking level %q, so %q is sent", asked, level)
		}
		s.set(jsonx.Quote(strings.ToUpper(level)), levelPath...)
	}
}

func (s *settings) budget(place string, asked int) {
	budget := s.row.NearestBudget(asked)
	if budget != asked {
		s.changed(place, "a thinking budget of %d is outside the model's range, so %d is sent", asked, budget)
	}
	s.set(number(budget), budgetPath...)
}

// showThinking asks for summaries of the thinking. Vertex AI refuses that while
// thinking is off.
func (s *settings) showThinking() {
	budget := get(s.body, budgetPath...)
	switch {
	case get(s.body, thoughtsPath...).Exists():
	case s.row.Version.Before(google.V25):
	case budget.Exists() && integer(budget) == 0:
	case !budget.Exists() && s.row.ThinksIfAsked:
	default:
		s.set("true", thoughtsPath...)
	}
}

// usesExplicitCache reports whether the request names an explicit cache, which
// then has to supply the system prompt, the tools and their settings.
func (s *settings) usesExplicitCache(r *wire.Request) bool {
	if get(s.body, "cachedContent").Str() == "" {
		return false
	}
	if s.row.Version >= google.V4 {
		s.changed("cachedContent", "it is dropped, since the model has no explicit cache; put what it held in the request")
		s.set("", "cachedContent")
		return false
	}
	hasConfig := get(s.body, "toolConfig").Exists()
	if hasConfig {
		s.set("", "toolConfig")
	}
	if hasConfig || len(r.System) > 0 || len(r.Tools) > 0 || r.Params.ToolChoice != wire.ToolsAuto {
		s.changed("cachedContent",
			"the system prompt, tools and tool choice are left out, since the provider takes them only from the named cache")
	}
	return true
}

func modeOf(body jsonx.Value) string { return strings.ToUpper(get(body, modePath...).Str()) }

// narrows reports whether a calling mode takes allowedFunctionNames.
func narrows(mode string) bool { return mode == "ANY" || mode == "VALIDATED" }

func (s *settings) toolChoice(r *wire.Request) {
	const place = "toolConfig.functionCallingConfig"
	hasFunctions := slices.ContainsFunc(r.Tools, func(t history.Tool) bool { return !t.Builtin })
	if modeOf(s.body) == "" {
		switch {
		case r.Params.ToolChoice == wire.ToolsRequired:
			s.set(`"ANY"`, modePath...)
			if r.Params.ToolName != "" && !get(s.body, allowedPath...).Exists() {
				s.set("["+jsonx.Quote(r.Params.ToolName)+"]", allowedPath...)
			}
		case r.Params.ToolChoice == wire.ToolsNone && hasFunctions:
			s.set(`"NONE"`, modePath...)
		case slices.ContainsFunc(r.Tools, func(t history.Tool) bool { return t.Strict && !t.Builtin }):
			s.set(`"VALIDATED"`, modePath...)
		}
	}

	mode, asked, dropped := modeOf(s.body), 0, 0
	var kept jsonx.Writer
	kept.Open("[")
	for _, name := range repeated(get(s.body, allowedPath...)) {
		asked++
		if narrows(mode) && slices.ContainsFunc(r.Tools, func(t history.Tool) bool { return !t.Builtin && t.Name == name.Str() }) {
			kept.Raw(name)
		} else {
			dropped++
		}
	}
	switch {
	case mode == "ANY" && (!hasFunctions || asked > 0 && dropped == asked):
		s.changed(place, "the forced call is dropped, since no tool that it allows is offered")
		s.set("", callingPath...)
		if get(s.body, "toolConfig") == "{}" {
			s.set("", "toolConfig")
		}
	case dropped > 0 && !narrows(mode):
		s.changed(place, "allowedFunctionNames is dropped, since it needs the mode ANY or VALIDATED")
		s.set("", allowedPath...)
	case dropped > 0:
		s.changed(place, "%d of allowedFunctionNames are dropped, since no such tool is offered", dropped)
		s.set(kept.Lit("]").Value(), allowedPath...)
	}
}
