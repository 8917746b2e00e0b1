package fold

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// unbounded is the size of a request that is too large to compile.
const unbounded = math.MaxInt32

// A Policy says when to fold and how much. The zero Policy is ready to use.
// Sizes are those of prompt.Report, which real usage corrects.
type Policy struct {
	// Budget is the size of a request, in tokens, past which a fold is due. The
	// default is 80% of the model's window, or 100,000 if that is unknown, and no
	// more than 80% of the size at which the model's price steps up. Budget is at
	// most 90% of the window, which leaves room to ask for a summary.
	Budget int
	// Keep is how many tokens of the newest messages stay as they are. The
	// default is a quarter of Budget. Keep is at most half of the budget that
	// remains after the system prompt, tools and context. The newest exchange
	// always stays.
	Keep int
	// Instruction asks the model for the summary, in place of the default.
	Instruction escape.Text
	// Spare names the tools whose results are never cleared, such as one that asks the
	// user a question. A summary still replaces those results with the other old messages.
	Spare []string
	// KeepResults, if positive, also clears tool results to save money, and is how
	// many of the newest are never cleared. The older ones are cleared when the cache
	// has expired (see [prompt.Input].Now), or once reading them on each request has
	// cost as much as writing the rest of the prompt again.
	//
	// Setting KeepResults accepts two losses. The model must call a tool again
	// for an old result, and thinking that is tied to the prefix is lost at each
	// clearing.
	KeepResults int
	// Force makes a fold due however small the request is, as when the user asks
	// for compaction or the provider says that the prompt is too long. If Budget
	// is larger than the request, the request's size is used as the budget.
	Force bool
}

// Plan returns the fold that is due before c compiles in. It returns nil if the
// request is within the budget (but see KeepResults). It also returns nil if
// the request fits the window and a fold would free less than a tenth of the
// budget, since another fold would be due at once. With Force, it returns nil
// only if there is nothing older than the newest exchange.
//
// It costs a compile, which in.Memo makes cheap, and several more when the
// request is over the budget. The error is Compile's, unless a fold would cure it.
func (p Policy) Plan(c *prompt.Compiler, in prompt.Input) (*Plan, error) {
	report, err := measure(c, in)
	if report.Tokens == 0 {
		return nil, err
	}
	model := c.Model()
	earlier := replay.FoldsFor(&model, in.History, in.Agent)
	results := p.oldResults(in, earlier)
	if plan := p.planToFit(c, in, earlier, report.Tokens, results.cut); plan != nil {
		return plan, nil
	}
	if err != nil || !results.haveCostEnough(model.Cache, &report) {
		return nil, err
	}
	plan := p.newPlan(in, earlier)
	plan.clearCut = results.cut
	plan.resultsCut = results.cut
	plan.summaryCut = results.cut
	plan.clearIsEnough = true
	return plan, nil
}

func (p Policy) newPlan(in prompt.Input, earlier replay.Folds) *Plan {
	in.History = slices.Clone(in.History)
	in.Memo = nil
	in.Rebase = false // a fold rebases anyway
	return &Plan{
		in: in, sum: sum(in.History), shown: len(in.History),
		start: earlier.Start, earlier: earlier.Summary, instruction: p.Instruction, spare: slices.Clone(p.Spare),
	}
}

// planToFit returns the fold that brings a request of now tokens within the budget,
// or nil. It clears no result from message keptResults on.
func (p Policy) planToFit(c *prompt.Compiler, in prompt.Input, earlier replay.Folds, now, keptResults int) *Plan {
	window := cmp.Or(c.Model().Window, unbounded-1)
	budget := min(p.budget(c.Model()), window/10*9)
	if now <= budget && !p.Force {
		return nil
	}
	budget = min(budget, now)

	plan := p.newPlan(in, earlier)
	// The next summary is taken to be as long as the last.
	summary := history.Fold{Summary: cmp.Or(earlier.Summary, "summary")}
	cuts := findCuts(in.History, earlier.Start, in.Running)

	least := plan.sizeAfter(c, cuts[len(cuts)-1].index, summary)
	frees := least < unbounded && now-least >= budget/10
	rescues := least <= window && now > window
	forced := p.Force && least < unbounded && len(cuts) > 1
	if !frees && !rescues && !forced {
		return nil
	}

	bare := plan.sizeAfter(c, len(in.History), summary)
	keep := min(cmp.Or(max(p.Keep, 0), budget/4), (budget-bare)/2)
	first := sort.Search(len(cuts)-1, func(i int) bool { return plan.sizeAfter(c, cuts[i].index, summary)-bare <= keep })
	if forced {
		first = max(first, 1)
	}
	plan.clearCut = slices.MinFunc(cuts[first:], func(a, b cut) int { return a.flaws - b.flaws }).index
	plan.summaryCut = plan.clearCut
	plan.resultsCut = min(plan.clearCut, keptResults)

	// Clearing must win back half of the room that a summary would.
	summarized := plan.sizeAfter(c, plan.summaryCut, summary)
	cleared := plan.sizeAfter(c, plan.resultsCut, plan.clearing())
	plan.clearIsEnough = cleared < now && cleared <= summarized+max(budget-summarized, 0)/2

	if limit := window / 20 * 19; now > limit {
		plan.fitQuestion(c, cuts, limit)
	}
	return plan
}

func (p Policy) budget(model wire.Model) int {
	if p.Budget > 0 {
		return p.Budget
	}
	budget := cmp.Or(model.Window/5*4, 100_000)
	if step := model.Price.Step; step > 0 {
		budget = min(budget, step/5*4)
	}
	return budget
}

// sizeAfter measures a fold by compiling it. An error would be the one that the
// request has without the fold.
func (p *Plan) sizeAfter(c *prompt.Compiler, cut int, fold history.Fold) int {
	trial := p.in
	trial.History = append(slices.Clip(trial.History), p.message(len(trial.History)-cut, fold))
	report, _ := measure(c, trial)
	return report.Tokens
}

// fitQuestion leaves the summary room in the window: the summary request shows only
// the messages to be folded, and no more are folded than fit in limit tokens.
func (p *Plan) fitQuestion(c *prompt.Compiler, cuts []cut, limit int) {
	fitting := sort.Search(len(cuts), func(i int) bool {
		if cuts[i].index > p.clearCut {
			return true
		}
		report, _ := measure(c, p.question(cuts[i].index))
		return report.Tokens > limit
	})
	if fitting > 1 {
		p.summaryCut = cuts[fitting-1].index
	}
	p.shown = p.summaryCut
}

// measure returns the report of a request, also of one that strict mode refuses.
// With an error its Tokens are unbounded if the request is too large, and otherwise 0.
func measure(c *prompt.Compiler, in prompt.Input) (prompt.Report, error) {
	req, err := c.Compile(in)
	var strict *prompt.StrictError
	switch {
	case err == nil:
		return req.Report(), nil
	case errors.As(err, &strict):
		return strict.Request.Report(), nil
	case errors.Is(err, prompt.ErrTooLarge):
		return prompt.Report{Tokens: unbounded}, err
	}
	return prompt.Report{}, err
}
