package plan

import (
	"context"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/show"
)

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
