package fold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A TooLargeError says that no fold brings a request within the model's window, by
// the compiler's estimate. It matches prompt.ErrTooLarge.
type TooLargeError struct {
	// Tokens is the size of the smallest request that folds could make.
	Tokens int
	// Window is the most that the model takes.
	Window int
	// Source names the largest part of that request: "tools" for their definitions,
	// or else as in [prompt.BlockReport], such as "user" or "section:NAME".
	Source string
	// SourceTokens is the size of that part.
	SourceTokens int
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("fold: the request has about %d tokens even when folded, and the model takes %d; "+
		"shorten %q, which has %d, or use a model with a larger window", e.Tokens, e.Window, e.Source, e.SourceTokens)
}

// Unwrap returns prompt.ErrTooLarge.
func (e *TooLargeError) Unwrap() error { return prompt.ErrTooLarge }

type sender = func(context.Context, *prompt.Request) (wire.Reply, error)

// Apply returns in.History, with any folds that are due appended. The request then
// fits the model's window, or the error matches prompt.ErrTooLarge: see [TooLargeError].
// It goes through these steps as far as it must, and makes no fold that enlarges the request:
//
//  1. It clears old tool results, media and long arguments, where that frees enough.
//  2. It asks the model for a summary through send, such as the Send method of a
//     relay.Client. A history of several windows takes several summaries.
//  3. If the model calls a tool instead, it asks again with tools barred.
//  4. If the request is still too near the window, it cuts the newest results.
//
// With an error it still returns a history to go on with, which lacks only the fold
// that failed. To write the summary in the background or with another model, use
// [Policy.Plan].
func (p Policy) Apply(
	ctx context.Context, c *prompt.Compiler, in prompt.Input, send func(context.Context, *prompt.Request) (wire.Reply, error),
) ([]history.Message, error) {
	f, err := p.newFolder(c, in)
	if err != nil {
		return in.History, err
	}
	err = f.foldOld(ctx, send)
	// A summary that failed can be tried again, so it is no reason to cut a request that fits.
	if f.now.Tokens > f.window || f.now.Tokens > f.ceiling() && err == nil {
		err = errors.Join(err, f.squeeze())
	}
	if len(f.measured) < len(in.Context) && !errors.Is(err, prompt.ErrTooLarge) {
		if whole := measureOf(c, f.in); whole.Tokens > f.window { // with all that could not give way after all
			err = errors.Join(err, f.tooLarge(whole))
		}
	}
	return f.in.History, err
}

// add appends a fold if that makes the request smaller, and reports whether it does.
func (f *folder) add(fold history.Message) bool {
	after := f.measureWith(fold)
	if after.Tokens >= f.now.Tokens && f.now.Tokens != unbounded {
		return false
	}
	f.in.History = append(slices.Clip(f.in.History), fold)
	f.now = after
	return true
}

// foldOld clears or summarizes the older messages, if that is due.
func (f *folder) foldOld(ctx context.Context, send sender) error {
	const maxRefusals = 3
	refusals := 0
	for plan := f.plan(); plan != nil; plan = f.plan() {
		if fold, enough := plan.Clear(f.in.History); enough {
			f.add(fold)
			return nil
		}
		if !plan.shrinks {
			return nil
		}
		summary, asked, err := f.askForSummary(ctx, plan, send)
		var refusal *wire.ProviderError
		if errors.As(err, &refusal) && refusal.PromptTooLong() && refusals < maxRefusals {
			refusals++
			f.window = asked / 4 * 3 // the estimate is low, or the window is not what it was thought to be
			continue
		}
		if errors.Is(err, prompt.ErrTooLarge) { // to be summarized, which leaves the last resort
			return nil
		}
		if err != nil {
			return err
		}
		fold, err := plan.Summarize(f.in.History, summary)
		switch {
		case err != nil:
			return err
		case !f.add(fold):
			return fmt.Errorf("%w (it is no shorter than what it would replace)", ErrNoSummary)
		case plan.summaryCut == plan.clearCut: // the window did not hold the summary back
			return nil
		}
		f.Force = false
	}
	return nil
}

// askForSummary also returns the tokens of the last request that it sent. Each
// request after the first loses more of the cache, and leaves the model less choice.
func (f *folder) askForSummary(ctx context.Context, plan *Plan, send sender) (summary string, tokens int, err error) {
	var last []byte
	for _, request := range []func(*prompt.Compiler) (*prompt.Request, error){plan.SummaryRequest, plan.barTools, plan.dropTools} {
		req, err := request(f.compiler)
		if err != nil {
			return "", 0, err
		}
		if bytes.Equal(req.Body, last) { // the format has no such tool choice
			continue
		}
		last = req.Body
		report := req.Report()
		if report.Tokens > f.window {
			return "", 0, prompt.ErrTooLarge
		}
		reply, err := send(ctx, req)
		if err != nil {
			return "", report.Tokens, fmt.Errorf("fold: asking for a summary: %w", err)
		}
		if summary, err := Summary(reply); !errors.Is(err, errCalled) {
			return summary, report.Tokens, err
		}
	}
	return "", 0, errCalled
}

// barTools returns the summary request with a tool choice that forbids calls.
func (p *Plan) barTools(c *prompt.Compiler) (*prompt.Request, error) {
	return compileWith(c, wire.ToolsNone, p.question(p.shown))
}

// dropTools returns the summary request without tools, for a server that ignores the tool choice.
func (p *Plan) dropTools(c *prompt.Compiler) (*prompt.Request, error) {
	in := p.question(p.shown)
	in.Tools = nil
	in.Rebase = true
	return compileWith(c, wire.ToolsAuto, in)
}

func compileWith(c *prompt.Compiler, choice wire.ToolChoice, in prompt.Input) (*prompt.Request, error) {
	c, err := c.With(prompt.Output(""), prompt.ToolChoice(choice, ""))
	if err != nil {
		return nil, err
	}
	return compileAnyway(c, in)
}

// squeeze is the last resort for a request that is too near the window. It clears all
// but the newest exchange, and then cuts the results that are left.
func (f *folder) squeeze() error {
	cuts := findCuts(f.in.History, f.folds().Start, f.in.Running)
	clearing := foldMessage(f.in.Agent, len(f.in.History)-cuts[len(cuts)-1].index, f.clearing())
	// The limits to try grow as squares, up to eight bytes for each token of the window.
	const steps = 512
	most := min(f.window, 1<<20) * 8
	cutTo := func(step int) history.Message {
		return foldMessage(f.in.Agent, 0, history.Fold{MaxResultBytes: 1 + most/steps*step*step/steps})
	}

	least := f.measureWith(clearing, cutTo(0))
	switch fits := f.now.Tokens <= f.window; {
	case fits && f.now.Tokens-least.Tokens < f.window/20: // the next turn would break the cache again
		return nil
	case least.Tokens > f.window:
		return f.tooLarge(least)
	}
	if f.add(clearing) && f.now.Tokens <= f.ceiling() {
		return nil
	}
	// The results get what leaves a quarter of the window free, or else half of the room.
	target := max(f.window/4*3, least.Tokens+(f.window-least.Tokens)/2)
	f.add(cutTo(sort.Search(steps, func(step int) bool { return f.measureWith(cutTo(step+1)).Tokens > target })))
	if f.now.Tokens > f.window {
		return f.tooLarge(f.now)
	}
	return nil
}

// tooLarge returns the error for a request that cannot be made smaller.
func (f *folder) tooLarge(least measure) error {
	if least.err != nil {
		return least.err
	}
	e := &TooLargeError{Tokens: least.Tokens, Window: f.window}
	sizes := map[string]int{}
	for _, block := range least.Blocks {
		source := block.Source
		if block.Place == "tools" {
			source = "tools"
		}
		sizes[source] += block.Tokens
		if sizes[source] > e.SourceTokens {
			e.Source, e.SourceTokens = source, sizes[source]
		}
	}
	return e
}
