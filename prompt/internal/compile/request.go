package compile

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/caching"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/report"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/wire"
)

// A Request is the outcome of a compile.
type Request struct {
	Body     []byte
	Envelope wire.Envelope
	// Neutral is what the format was given to encode.
	Neutral wire.Request
	// Sections has a block for each section of the system prompt.
	Sections []wire.Block
	// Tools holds every tool that the model has been shown. Those of Neutral.Tools come first.
	Tools   []diff.ShownTool
	Draft   Draft
	Summary report.Summary
	// Floor is the count of tokens below which the server must have cut the prompt, or 0.
	Floor int

	learned learned
}

// neutralRequest returns the request as a format takes it, without cache markers.
func neutralRequest(content *layout.Input, laidOut *layout.Layout, policy *caching.Policy) *wire.Request {
	plan := content.Plan
	r := &wire.Request{
		Model:     plan.Model,
		Params:    content.Params,
		System:    slices.Clone(laidOut.System),
		Tools:     make([]history.Tool, 0, len(plan.Base.Tools)),
		Messages:  laidOut.Messages,
		PrefixKey: "stet-" + laidOut.Fixed.Sum.Hex(),
	}
	r.Params.CacheTTL = policy.TTL
	r.Params.Extra = string(jsonx.Merge(jsonx.Value(plan.Output.Fields), jsonx.Value(r.Params.Extra)))
	if r.Params.ToolName != "" {
		r.Params.ToolName = legal.Name(r.Params.ToolName, plan.Model.Traits.ToolName)
	}

	anyRemoved := slices.ContainsFunc(plan.Tools, func(t diff.ShownTool) bool { return t.Removed })
	if anyRemoved {
		r.Callable = []string{}
	}
	for i, t := range plan.Tools {
		if i < len(plan.Base.Tools) {
			r.Tools = append(r.Tools, t.First.Tool)
		} else {
			r.Added = append(r.Added, t.First.Tool)
		}
		if anyRemoved && !t.Removed {
			r.Callable = append(r.Callable, t.Now.Name)
		}
	}
	return r
}

// markedSections returns the sections of the system prompt, with the markers that r has after them.
func markedSections(l *layout.Layout, r *wire.Request) []wire.Block {
	sections := slices.Clone(l.Sections)
	if l.Fixed.Blocks > 0 {
		sections[l.Fixed.Sections-1].Mark = r.System[l.Fixed.Blocks-1].Mark
	}
	if n := len(r.System); n > 0 {
		sections[len(sections)-1].Mark = r.System[n-1].Mark
	}
	return sections
}
