package fold

import (
	"context"
	"fmt"
	"slices"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// Apply returns in.History, with a fold appended if a fold is due. It clears
// old tool results where that frees enough, and otherwise asks the model for a
// summary through send, such as the Send method of a relay.Client. A history
// that is several times the model's window takes several summaries.
//
// With an error it still returns a history to go on with, which lacks only the fold
// that failed. To write the summary in the background or with another model, use
// [Policy.Plan].
func (p Policy) Apply(
	ctx context.Context, c *prompt.Compiler, in prompt.Input, send func(context.Context, *prompt.Request) (wire.Reply, error),
) ([]history.Message, error) {
	for {
		plan, err := p.Plan(c, in)
		if plan == nil {
			return in.History, err
		}
		if fold, enough := plan.Clear(in.History); enough {
			return append(slices.Clip(in.History), fold), nil
		}
		ask, err := plan.SummaryRequest(c)
		if err != nil {
			return in.History, err
		}
		reply, err := send(ctx, ask)
		if err != nil {
			return in.History, fmt.Errorf("fold: asking for a summary: %w", err)
		}
		summary, err := Summary(reply)
		if err != nil {
			return in.History, err
		}
		fold, err := plan.Summarize(in.History, summary)
		if err != nil {
			return in.History, err
		}
		in.History = append(slices.Clip(in.History), fold)
		if plan.summaryCut == plan.clearCut { // the window did not hold the summary back
			return in.History, nil
		}
		p.Force = false
	}
}
