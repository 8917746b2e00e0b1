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
)

// unbounded is the size of a request that is too large to compile.
const unbounded = math.MaxInt32

// A Policy says when to fold and how much. The zero Policy is ready to use.
// Sizes are those of prompt.Report, which real usage corrects.
type Policy struct {
	// Budget is the size of a request, in tokens, past which a fold is due. The
	// default is 80% of the model's window, or 100,000 if that is unknown. It is
	// at most 90% of the window, which leaves room to ask for a summary.
	Budget int
	// Keep is how many tokens of the newest messages stay as they are. The
	// default is a quarter of Budget, and the most is half of what the system
	// prompt, tools and context leave of it. The newest exchange always stays.
	Keep int
	// Instruction asks the model for the summary, in place of the default.
	Instruction escape.Text
}

// Plan returns the fold that is due before c compiles in. It returns nil if the
// request is within the budget, or if it fits the window and a fold would free
// less than a tenth of the budget, and so be due again at once.
//
// It costs a compile, which in.Memo makes cheap, and several more when the
// request is over the budget. The error is Compile's, unless a fold would cure it.
func (p Policy) Plan(c *prompt.Compiler, in prompt.Input) (*Plan, error) {
	window := c.Model().Window
	budget := cmp.Or(max(p.Budget, 0), window/5*4, 100_000)
	window = cmp.Or(window, unbounded-1)
	budget = min(budget, window/10*9)
	now, err := size(c, in)
	if now <= budget {
		return nil, err
	}

	in.History, in.Memo, in.Rebase = slices.Clone(in.History), nil, false // a fold rebases anyway
	earlier := replay.FindFolds(in.History, in.Agent)
	plan := &Plan{in: in, start: earlier.Start, earlier: earlier.Summary, instruction: p.Instruction}
	// Folds are measured by compiling them. An error would be the one in hand.
	after := func(cut int, fold history.Fold) int {
		trial := in
		trial.History = append(slices.Clip(in.History), plan.message(len(in.History)-cut, fold))
		tokens, _ := size(c, trial)
		return tokens
	}
	asking := func(upTo int) int {
		tokens, _ := size(c, plan.question(upTo))
		return tokens
	}
	// The next summary is taken to be as long as the last.
	summary := history.Fold{Summary: cmp.Or(earlier.Summary, "summary")}
	cuts := findCuts(in.History, earlier.Start, in.Running)
	worthwhile := func(tokens int) bool {
		return tokens < unbounded && now-tokens >= budget/10 || tokens <= window && now > window
	}
	if !worthwhile(after(cuts[len(cuts)-1].index, summary)) {
		return nil, err
	}

	bare := after(len(in.History), summary)
	keep := min(cmp.Or(max(p.Keep, 0), budget/4), (budget-bare)/2)
	first := sort.Search(len(cuts)-1, func(i int) bool { return after(cuts[i].index, summary)-bare <= keep })
	plan.clearCut = slices.MinFunc(cuts[first:], func(a, b cut) int { return a.flaws - b.flaws }).index
	plan.summaryCut, plan.shown = plan.clearCut, len(in.History)

	// Clearing must win back half of the room that a summary would.
	summarized := after(plan.summaryCut, summary)
	plan.clearIsEnough = after(plan.clearCut, clearing()) <= summarized+max(budget-summarized, 0)/2

	// The summary needs room in the window. Of a request that leaves too little,
	// show only the messages to be folded, and fold no more than can be shown.
	if limit := window / 20 * 19; now > limit {
		fitting := sort.Search(len(cuts), func(i int) bool {
			return cuts[i].index > plan.clearCut || asking(cuts[i].index) > limit
		})
		if fitting > 1 {
			plan.summaryCut = cuts[fitting-1].index
		}
		plan.shown = plan.summaryCut
	}
	plan.sum = sum(in.History)
	return plan, nil
}

// size returns the tokens in a request, also of one that strict mode refuses.
// With an error it is unbounded if the request is too large, and otherwise 0.
func size(c *prompt.Compiler, in prompt.Input) (int, error) {
	req, err := c.Compile(in)
	var strict *prompt.StrictError
	switch {
	case err == nil:
		return req.Report().Tokens, nil
	case errors.As(err, &strict):
		return strict.Request.Report().Tokens, nil
	case errors.Is(err, prompt.ErrTooLarge):
		return unbounded, err
	}
	return 0, err
}
