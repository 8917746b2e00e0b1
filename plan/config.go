package plan

import (
	"context"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/show"
)

// A Config holds wording and limits. A zero field takes its default.
type Config struct {
	// PlanTool names the tool that writes the plan. The default wording mentions
	// the tool only if PlanTool is set.
	PlanTool string
	// ResultTool names the tool that delivers a typed result. The default wording
	// mentions the tool only if ResultTool is set.
	ResultTool string

	// Guidance follows the steps in <plan_state>.
	Guidance escape.Text
	// ContinueIntro opens the message that sends the model back to work.
	ContinueIntro escape.Text
	// ContinueOutro closes that message.
	ContinueOutro escape.Text
	// ResultOwed is the line in that message for an undelivered result.
	ResultOwed escape.Text
	// StepsOwed is the line in that message for open steps. Their labels follow
	// it.
	StepsOwed escape.Text
	// StopIntro opens the notice that ends a run with work still open. The user
	// reads the notice too.
	StopIntro escape.Text
	// StopOutro closes that notice.
	StopOutro escape.Text
	// ResultUnmet is the line in that notice for an undelivered result.
	ResultUnmet escape.Text
	// StepsUnmet is the line in that notice for open steps. Their labels follow
	// it.
	StepsUnmet escape.Text

	// MaxSteps is how many steps a plan may have. The default is 100.
	MaxSteps int
	// MaxLabelBytes limits the title, each label and each id. A longer title or
	// label is cut, and a longer id is an error. The default is 200.
	MaxLabelBytes int
	// MaxContinuations is how often a run is sent back to work, for all its
	// obligations together. The default is 3, and a negative number means never.
	MaxContinuations int

	// PlacedEachCompile shows the plan after the newest user message of every
	// request, as Seed Hypermedia's own runtime does. No old copy then stays in
	// the prompt, but the plan is paid for in full each time.
	PlacedEachCompile bool
	// Diff shows a small change of the plan as its changed lines: see [inject.Injection].
	Diff bool
}

// Seed returns the tool names of an agent on Seed Hypermedia, a network of
// signed, linked documents.
func Seed() Config { return Config{PlanTool: "plan", ResultTool: "return_result"} }

func (c Config) maxSteps() int      { return fallback.Limit(c.MaxSteps, 100) }
func (c Config) maxLabelBytes() int { return fallback.Limit(c.MaxLabelBytes, 200) }

// with returns " with `tool`", or nothing for a tool that has no name.
func with(tool string) escape.Text {
	if tool == "" {
		return escape.Text{}
	}
	return escape.Format(" with %s", escape.ToolName(tool))
}

// State returns the <plan_state> frame: a line "id · label · status" for each
// step, and then guidance. It is empty for an empty plan.
func (c Config) State(p Plan) escape.Text {
	if len(p.Steps) == 0 {
		return escape.Text{}
	}
	lines := make([]escape.Text, len(p.Steps))
	for i, s := range p.Steps {
		// The model has to repeat an id exactly, so it is not cut again.
		lines[i] = escape.Join(" · ", show.Item(s.ID), c.label(s.Label), show.Item(string(s.Status)))
	}
	guidance := fallback.Wording(c.Guidance, escape.Format(
		"This is your live checklist; it replaces any earlier copy. Before you finish, update it%s so that every status is true.",
		with(c.PlanTool)))
	return escape.Frame(escape.PlanState, escape.Join("\n\n", escape.Join("\n", lines...), guidance))
}

func (c Config) label(s string) escape.Text { return show.Fit(s, c.maxLabelBytes(), show.Item) }

// Module returns a module that shows the plan which load returns for the turn.
// If load fails, the model keeps the plan that it last saw.
func (c Config) Module(load func(context.Context, inject.Turn) (Plan, error)) inject.Module {
	return inject.Func(func(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
		p, err := load(ctx, turn)
		if err != nil || len(p.Steps) == 0 {
			return nil, err
		}
		state := c.State(p)
		inject.Declare(ctx, &inject.Terms{MaxBytes: len(state.String())}) // Write has bounded the plan
		return []inject.Injection{{Trusted: state, PlacedEachCompile: c.PlacedEachCompile, Diff: c.Diff}}, nil
	})
}
