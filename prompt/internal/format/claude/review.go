package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A Turn is what the rest of a request means for its settings.
type Turn struct {
	// Forced says that the tool choice forces a call.
	Forced bool
	// Bare is as [OpensWithoutThinking].
	Bare bool
	// Efforts has the level of each change of effort in the messages.
	Efforts []string
}

// TurnOf returns what r means for its settings, apart from its tool choice.
func TurnOf(r *wire.Request, forced bool) Turn {
	return Turn{Forced: forced, Bare: OpensWithoutThinking(r.Messages), Efforts: efforts(r.Messages)}
}

// A Choice is a request's tool choice, and what can be chosen.
type Choice struct {
	Path []string
	// Kind is "auto", "any" or "tool" in a valid choice, and Name is the tool of the last.
	Kind, Name string
	// Auto is the format's way to leave the choice to the model.
	Auto jsonx.Value
	// HasTools says that the request has any tool, and Offered that it has the named one.
	HasTools, Offered bool
}

// ReviewChoice fixes a tool choice that cannot be honoured, and reports whether a call is still forced.
func (s *Settings) ReviewChoice(c Choice) (forced bool) {
	switch {
	case !s.Get(c.Path...).Exists():
	case !c.HasTools:
		s.Fix(c.Path, "", "there is a tool choice but no tool")
	case c.Kind == "auto":
	case c.Kind != "any" && c.Kind != "tool":
		s.Fix(c.Path, c.Auto, "the tool choice is not an object of a known kind")
	case s.Model.Has(NoForcedTools):
		s.Fix(c.Path, c.Auto, "this model cannot be forced to call a tool")
	case c.Kind == "tool" && !c.Offered:
		s.Fix(c.Path, c.Auto, fmt.Sprintf("the chosen tool %q is not offered", c.Name))
	default:
		return true
	}
	return false
}

// Review fixes every setting that the model would reject.
func (s *Settings) Review(turn Turn) {
	s.UnquoteNumbers()
	if m := s.Model; m.Known() && s.Get(s.Layout.MaxTokens...).Int() > m.MaxOutput {
		s.Fix(s.Layout.MaxTokens, codec.Number(m.MaxOutput), "the limit is above the most that this model writes")
	}
	s.reviewMode()
	s.reviewBudget(turn)
	s.reviewEffortChanges(turn.Efforts)
	s.reviewEffort()
	s.reviewSampling()
	if s.Model.Known() {
		hasWords := func(_ int, sequence jsonx.Value) bool { return strings.TrimSpace(sequence.Str()) != "" }
		s.Keep(s.Layout.StopSequences, "a stop sequence has to hold more than white space", hasWords)
	}
}

// UnquoteNumbers fixes each number that was given as a string.
func (s *Settings) UnquoteNumbers() {
	at := s.Layout
	budget := append(slices.Clip(at.Thinking), "budget_tokens")
	for _, path := range [][]string{at.MaxTokens, budget, at.Temperature, at.TopP, at.TopK} {
		if v := s.Get(path...); v.IsString() && codec.Unquoted(v) != "" {
			s.Fix(path, codec.Unquoted(v), "the number is given as a string")
		}
	}
}

func (s *Settings) mode() string { return s.Get(s.Layout.Thinking...).Get("type").Str() }

func (s *Settings) reviewMode() {
	m, path, mode := s.Model, s.Layout.Thinking, s.mode()
	thinking := s.Get(path...)
	var nearest jsonx.Value
	switch {
	case mode == "" && thinking.Exists():
		s.Fix(path, "", "thinking is not an object with a type")
		return
	case mode == "enabled" && m.Lacks(Budget), mode == "adaptive" && m.Lacks(Adaptive):
		if m.Has(Adaptive) {
			nearest = thinking.Without("budget_tokens").With(`"adaptive"`, "type")
		} else if m.Has(Budget) {
			nearest = jsonx.Merge(thinking, budgeted(minBudget))
		}
	case mode == "disabled" && m.Has(AlwaysThinks), mode == "between_tools" && m.Lacks(BetweenTools):
		if m.Has(BetweenTools) {
			nearest = `{"type":"between_tools"}`
		} else if !m.Has(AlwaysThinks) {
			nearest = `{"type":"disabled"}`
		}
	case mode == "between_tools" && thinking.Len() > 1:
		s.Fix(path, `{"type":"between_tools"}`, `"between_tools" thinking takes no other field`)
		return
	case mode != "enabled" && thinking.Get("budget_tokens").Exists():
		s.Fix(path, thinking.Without("budget_tokens"), fmt.Sprintf("%q thinking takes no budget", mode))
		return
	default:
		return
	}
	s.Fix(path, nearest, fmt.Sprintf("this model does not take %q thinking", mode))
}

func (s *Settings) reviewBudget(turn Turn) {
	if s.mode() != "enabled" {
		return
	}
	path := s.Layout.Thinking
	budgetPath := append(slices.Clip(path), "budget_tokens")
	budget, limit := s.Get(budgetPath...).Int(), s.Get(s.Layout.MaxTokens...)
	switch {
	case turn.Forced:
		// The host's code relies on a forced call, and merely benefits from thinking.
		s.Fix(path, "", "thinking on a budget cannot go with a forced tool choice")
	case turn.Bare:
		s.Fix(path, "", "thinking on a budget needs the assistant's current turn to open with its thinking block")
	case limit.Exists() && limit.Int() <= minBudget:
		s.Fix(path, "", "the output limit leaves no room for the least thinking budget, 1024 tokens")
	case budget < minBudget:
		s.Fix(budgetPath, codec.Number(minBudget), "the thinking budget is below the minimum")
	case limit.Exists() && budget >= limit.Int():
		s.Fix(budgetPath, codec.Number(max(limit.Int()/2, minBudget)), "the thinking budget is not below the output limit")
	}
}

func (s *Settings) thinkingIsOff() bool {
	mode := s.mode()
	return mode == "disabled" || mode == "between_tools"
}

// reviewEffortChanges turns thinking on where the effort could not change without it.
func (s *Settings) reviewEffortChanges(levels []string) {
	if !s.Model.Has(SteadyEffort) || !s.thinkingIsOff() {
		return
	}
	first := cmp.Or(s.Get(s.Layout.Effort...).Str(), s.Model.DefaultEffort())
	if slices.ContainsFunc(levels, func(level string) bool { return s.Model.NearestEffort(level) != first }) {
		s.Fix(s.Layout.Thinking, `{"type":"adaptive"}`, "this model takes a change of effort only while it thinks")
	}
}

func (s *Settings) reviewEffort() {
	m := s.Model
	path := s.Layout.Effort
	level := s.Get(path...).Str()
	switch nearest := m.NearestEffort(level); {
	case level == "" || !m.Known():
	case m.Lacks(Effort):
		s.Fix(path, "", "this model takes no effort level")
	case !slices.Contains([]string{"low", "medium", "high", "xhigh", "max"}, nearest):
		s.Fix(path, "", fmt.Sprintf("%q is not an effort level", level))
	case nearest != level:
		s.Fix(path, jsonx.Quote(nearest), fmt.Sprintf("this model does not take effort %q", level))
	case (level == "xhigh" || level == "max") && m.Has(CapsEffort) && s.thinkingIsOff():
		s.Fix(path, `"high"`, fmt.Sprintf("effort %q needs thinking", level))
	}
}

func (s *Settings) reviewSampling() {
	const defaultTopP = 0.99
	at := s.Layout
	s.Clamp(at.Temperature, 0, 1)
	s.Clamp(at.TopP, 0, 1)
	switch mode := s.mode(); {
	case s.Model.Has(NoSampling):
		const problem = "this model does not let sampling be changed"
		s.allowRange(at.Temperature, 1, 1, problem)
		s.allowRange(at.TopP, defaultTopP, defaultTopP, problem)
		s.LeaveOut(problem, at.TopK)
	case mode == "enabled" || mode == "adaptive":
		const problem = "sampling cannot be changed while thinking is on"
		s.allowRange(at.Temperature, 1, 1, problem)
		s.allowRange(at.TopP, 0.95, 1, problem)
		s.LeaveOut(problem, at.TopK)
	}
	if s.Model.Has(OneSampler) && s.Get(at.Temperature...).Exists() {
		s.LeaveOut("this model takes temperature or top_p, not both", at.TopP)
	}
}

// allowRange removes a setting that is outside a range.
func (s *Settings) allowRange(path []string, least, most float64, problem string) {
	if n, err := strconv.ParseFloat(string(s.Get(path...)), 64); err == nil && (n < least || n > most) {
		s.Fix(path, "", problem)
	}
}
