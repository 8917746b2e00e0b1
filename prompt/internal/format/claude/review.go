package claude

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stet/stet/internal/jsonx"
)

// A Turn is what the rest of a request means for its settings.
type Turn struct {
	// Forced says that the tool choice forces a call.
	Forced bool
	// Bare is as [OpensWithoutThinking].
	Bare bool
}

// Review fixes every setting that the model would reject.
func (s *Settings) Review(turn Turn) {
	if m := s.Model; m.Known() && s.Get(s.Layout.MaxTokens...).Int() > m.MaxOutput {
		s.Fix(s.Layout.MaxTokens, Number(m.MaxOutput), "the limit is above the most that this model writes")
	}
	s.reviewMode()
	s.reviewBudget(turn)
	s.reviewEffort()
	s.reviewSampling()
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
		s.Fix(budgetPath, Number(minBudget), "the thinking budget is below the minimum")
	case limit.Exists() && budget >= limit.Int():
		s.Fix(budgetPath, Number(max(limit.Int()/2, minBudget)), "the thinking budget is not below the output limit")
	}
}

func (s *Settings) reviewEffort() {
	m, path := s.Model, s.Layout.Effort
	level, mode := s.Get(path...).Str(), s.mode()
	switch nearest := m.NearestEffort(level); {
	case level == "" || !m.Known():
	case m.Lacks(Effort):
		s.Fix(path, "", "this model takes no effort level")
	case !slices.Contains([]string{"low", "medium", "high", "xhigh", "max"}, nearest):
		s.Fix(path, "", fmt.Sprintf("%q is not an effort level", level))
	case nearest != level:
		s.Fix(path, jsonx.Quote(nearest), fmt.Sprintf("this model does not take effort %q", level))
	case (level == "xhigh" || level == "max") && m.Has(CapsEffort) && (mode == "disabled" || mode == "between_tools"):
		s.Fix(path, `"high"`, fmt.Sprintf("effort %q needs thinking", level))
	}
}

func (s *Settings) reviewSampling() {
	at, mode := s.Layout, s.mode()
	fixed := ""
	if s.Model.Has(NoSampling) {
		fixed = "this model does not let sampling be changed"
	} else if mode == "enabled" || mode == "adaptive" {
		fixed = "sampling cannot be changed while thinking is on"
	}
	s.reviewFraction(at.Temperature, 1, fixed)
	s.reviewFraction(at.TopP, 0.95, fixed)
	if fixed != "" && s.Get(at.TopK...).Exists() {
		s.Fix(at.TopK, "", fixed)
	}
	if s.Model.Has(OneSampler) && s.Get(at.Temperature...).Exists() && s.Get(at.TopP...).Exists() {
		s.Fix(at.TopP, "", "this model takes temperature or top_p, not both")
	}
}

// reviewFraction keeps a setting within 0 and 1, or within least and 1 if there
// is a reason why sampling is fixed.
func (s *Settings) reviewFraction(path []string, least float64, fixed string) {
	v := s.Get(path...)
	if !v.Exists() {
		return
	}
	switch n, err := strconv.ParseFloat(string(v), 64); {
	case err != nil:
		s.Fix(path, "", "the value is not a number")
	case fixed != "" && n < least:
		s.Fix(path, "", fixed)
	case n < 0 || n > 1:
		s.Fix(path, Number(int(max(0, min(n, 1)))), "the value is outside the range from 0 to 1")
	}
}
