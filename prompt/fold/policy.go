package fold

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// unbounded is the size of a request that is too large to compile.
const unbounded = math.MaxInt32

// A Policy says when to fold and how much. The zero Policy is ready to use.
// Sizes and the window are those of prompt.Report, which real usage and refusals correct.
type Policy struct {
	// Budget is the size of a request, in tokens, past which a fold is due. The
	// default is 80% of the model's window, or 100,000 if that is unknown, and no
	// more than 80% of the size at which the model's price steps up. Budget is at
	// most 90% of the window, which leaves room to ask for a summary.
	//
	// If no fold could meet the budget, a fold is due only once it would halve the
	// request, or the request nears the window.
	Budget int
	// Keep is how many tokens of the newest messages stay as they are. The
	// default is a quarter of Budget. Keep is at most half of the budget that
	// remains after the system prompt, tools and context. The newest exchange
	// always stays.
	Keep int
	// Instruction asks the model for the summary, in place of the default.
	Instruction escape.Text
	// Spare names the tools whose calls and results are never cleared, such as one that asks
	// the user a question. A summary still replaces them with the other old messages.
	Spare []string
	// KeepResults, if positive, also clears tool results to save money, and is how
	// many of the newest are never cleared. The older ones are cleared when the cache
	// has expired (see [prompt.Input].Now), or once reading them on each request has
	// cost as much as writing the rest of the prompt again.
	//
	// Setting KeepResults accepts two losses. The model sees an old result again only
	// through [prompt.ReadBackTool], and thinking that is tied to the prefix is lost at
	// each clearing.
	KeepResults int
	// Force makes a fold due however small the request is, as when the user asks
	// for compaction. If Budget is larger than the request, the request's size is
	// used as the budget.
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
	f, err := p.newFolder(c, in)
	if err != nil {
		return nil, err
	}
	if plan := f.plan(); plan != nil {
		return plan, nil
	}
	return nil, f.now.err
}

// A folder applies a policy to one request.
type folder struct {
	Policy
	compiler *prompt.Compiler
	model    wire.Model
	in       prompt.Input
	// measured is the context that counts toward sizes: in.Context, or only what cannot give way.
	measured       []inject.Result
	window, budget int
	now            measure // of in
}

// A measure is the report of a request, also of one that strict mode refuses. If the
// body is too large to compile, its Tokens are unbounded.
type measure struct {
	prompt.Report
	err error
}

func measureOf(c *prompt.Compiler, in prompt.Input) measure {
	req, err := compileAnyway(c, in)
	switch {
	case err == nil:
		return measure{Report: req.Report()}
	case errors.Is(err, prompt.ErrTooLarge):
		return measure{prompt.Report{Tokens: unbounded}, err}
	}
	return measure{err: err}
}

// compileAnyway returns the request for in, also if strict mode refuses it.
func compileAnyway(c *prompt.Compiler, in prompt.Input) (*prompt.Request, error) {
	req, err := c.Compile(in)
	var strict *prompt.StrictError
	if errors.As(err, &strict) {
		return strict.Request, nil
	}
	return req, err
}

func (p Policy) newFolder(c *prompt.Compiler, in prompt.Input) (*folder, error) {
	f := &folder{Policy: p, compiler: c, model: c.Model(), in: in, measured: in.Context, now: measureOf(c, in)}
	if f.now.err != nil && f.now.Tokens != unbounded {
		return nil, f.now.err
	}
	window := cmp.Or(f.now.Window, f.model.Window) // a refusal may have taught a smaller one
	f.window = cmp.Or(window, unbounded-1)
	f.budget = p.Budget
	if p.Budget <= 0 {
		f.budget = cmp.Or(window/5*4, 100_000)
		if step := f.model.Price.Step; step > 0 {
			f.budget = min(f.budget, step/5*4)
		}
	}

	// Context that gives way takes whatever room a fold makes, and would hide its effect.
	// So the rest is measured alone, and must leave such context half of the window.
	gaveWay := slices.ContainsFunc(f.now.Notices, func(n wire.Notice) bool { return n.Code == wire.NoRoom })
	if gaveWay {
		f.budget = min(f.budget, f.window/2)
	}
	if gaveWay || f.now.Tokens > f.window {
		f.measured = slices.DeleteFunc(slices.Clone(in.Context), func(r inject.Result) bool { return !r.Required })
		f.now = f.measureWith()
	}
	return f, nil
}

// ceiling is the size that leaves room for a reply, and for the estimate's error.
func (f *folder) ceiling() int { return f.window / 10 * 9 }

// measureWith measures the request as it would be with some more messages.
func (f *folder) measureWith(folds ...history.Message) measure {
	trial := f.in
	trial.History = append(slices.Clip(trial.History), folds...)
	trial.Context = f.measured
	trial.Memo = nil
	return measureOf(f.compiler, trial)
}

// sizeAfter measures a fold that keeps the messages from cut on.
func (f *folder) sizeAfter(cut int, fold history.Fold) int {
	return f.measureWith(foldMessage(f.in.Agent, len(f.in.History)-cut, fold)).Tokens
}

// plan returns the fold that is due, or nil.
func (f *folder) plan() *Plan {
	earlier := f.folds()
	results := f.oldResults(earlier)
	if plan := f.planToFit(earlier, results.cut); plan != nil {
		return plan
	}
	if !results.haveCostEnough(f.model.Cache, &f.now.Report) {
		return nil
	}
	plan := f.newPlan(earlier)
	plan.clearCut = results.cut
	plan.resultsCut = results.cut
	plan.summaryCut = results.cut
	plan.clearIsEnough = true
	return plan
}

// folds reads the folds that the history already has.
func (f *folder) folds() replay.Folds { return replay.FoldsFor(&f.model, f.in.History, f.in.Agent) }

func (f *folder) newPlan(earlier replay.Folds) *Plan {
	in := f.in
	in.History = slices.Clone(in.History)
	in.Memo = nil
	in.Rebase = false // a fold rebases anyway
	return &Plan{
		in: in, model: &f.model, sum: sumOf(in.History), shown: len(in.History),
		start: earlier.Start, earlier: earlier.Summary, instruction: f.Instruction, clearing: f.clearing(),
	}
}

// planToFit returns the fold that brings the request within the budget, or nil. It
// clears no result from message keptResults on.
func (f *folder) planToFit(earlier replay.Folds, keptResults int) *Plan {
	now, budget := f.now.Tokens, min(f.budget, f.ceiling())
	if now <= budget && !f.Force {
		return nil
	}
	budget = min(budget, now)

	// The next summary is taken to be as long as the last, unless all depends on a shorter one.
	summary := history.Fold{Summary: "summary"}
	if now <= f.window {
		summary.Summary = cmp.Or(earlier.Summary, summary.Summary)
	}
	cuts := findCuts(f.in.History, earlier.Start, f.in.Running)

	least := f.sizeAfter(cuts[len(cuts)-1].index, summary)
	lasts := least <= budget || least <= now/2 || now > f.ceiling()
	frees := least < unbounded && now-least >= budget/10 && lasts
	rescues := least <= f.window && now > f.window
	forced := f.Force && least < unbounded && len(cuts) > 1
	if !frees && !rescues && !forced {
		return nil
	}

	plan := f.newPlan(earlier)
	bare := f.sizeAfter(len(f.in.History), summary)
	keep := min(cmp.Or(max(f.Keep, 0), budget/4), (budget-bare)/2)
	first := sort.Search(len(cuts)-1, func(i int) bool { return f.sizeAfter(cuts[i].index, summary)-bare <= keep })
	if forced {
		first = max(first, 1)
	}
	plan.clearCut = slices.MinFunc(cuts[first:], func(a, b cut) int { return a.flaws - b.flaws }).index
	plan.summaryCut = plan.clearCut
	plan.resultsCut = min(plan.clearCut, keptResults)

	// Clearing must win back half of the room that a summary would.
	summarized := f.sizeAfter(plan.summaryCut, summary)
	cleared := f.sizeAfter(plan.resultsCut, plan.clearing)
	plan.clearIsEnough = cleared < now && cleared <= summarized+max(budget-summarized, 0)/2
	plan.shrinks = summarized < now

	if limit := f.window / 20 * 19; now > limit {
		plan.fitQuestion(f.compiler, cuts, limit)
	}
	return plan
}

// fitQuestion leaves the summary room in the window: the summary request shows only
// the messages to be folded, and no more are folded than fit in limit tokens.
func (p *Plan) fitQuestion(c *prompt.Compiler, cuts []cut, limit int) {
	countFitting := func() int {
		return sort.Search(len(cuts), func(i int) bool {
			return cuts[i].index > p.clearCut || measureOf(c, p.question(cuts[i].index)).Tokens > limit
		})
	}
	fitting := countFitting()
	if fitting <= 1 { // not even the oldest exchange
		p.hidesResults = true
		fitting = countFitting()
	}
	if fitting > 1 {
		p.summaryCut = cuts[fitting-1].index
	}
	p.shown = p.summaryCut
}
