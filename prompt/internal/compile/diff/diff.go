// Package diff is the stage of a compile that finds what is new: it compares
// what the host says is true now with what the model has been shown.
package diff

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// A Plan is what a request adds to the history. Later stages only read it.
type Plan struct {
	Base   *receipt.Base
	BaseID digest.Sum
	// BaseAt is the first message whose changes to the base replay.
	BaseAt int
	// NewBase is the base as JSON, unless a receipt already has it.
	NewBase receipt.RawJSON
	// Rebase says why an earlier base was given up, if one was.
	Rebase *Reason
	// Model has the traits that Base calls for.
	Model *wire.Model
	// NewTags are the tags that this request adds to an earlier base.
	NewTags []escape.Tag
	// Escaper escapes untrusted text, and has read nothing.
	Escaper seal.Sealer
	// Reescaper is for what earlier requests or other models may not have reserved. It is nil if that is nothing.
	Reescaper *seal.Sealer

	// Prefill says that the request ends with the assistant's words.
	Prefill bool
	// Held says that nothing may be appended, as after an unfinished reply.
	Held bool
	// Unexplained lists the reserved tags whose frames, should the request have any, need the guide.
	Unexplained []escape.Tag

	// Output says how the request asks for typed output.
	Output codec.Output

	Entries []receipt.Entry
	Revoked []receipt.Revocation
	// Tools holds every tool that the model has been shown under the base.
	Tools   []ShownTool
	Notices []wire.Notice

	offered  []receipt.Entry // all that the modules say
	required map[string]bool // by source
}

// A Reason explains a rebase.
type Reason struct {
	Place, Source, Detail string
	// Upgrade says that stet has changed, and not what the host asks for.
	Upgrade bool
}

// A planner makes a plan under one base.
type planner struct {
	*Plan
	ledger  *replay.Ledger
	in      *given.Input
	isNew   bool // the base is being written
	want    wanted
	numbers map[inject.Document]int // of the documents that are new
	waits   bool                    // something new could not be appended
}

// wanted is the host's input, rendered.
type wanted struct {
	sections    []section
	tools       []receipt.PinnedTool
	toolNotices []wire.Notice
	injections  []receipt.Entry // in order
	byKey       map[receipt.Key][]receipt.Entry
	diffs       map[receipt.Key]bool // the state that may be shown as changed lines
}

// Decide returns the plan for a request. It appends what is new to the conversation's
// base, which is its system prompt and tools. If that cannot be done it writes a new
// base: that is a rebase.
func Decide(in *given.Input, l *replay.Ledger, open *segment.Segment, cache *ToolCache) (*Plan, error) {
	if err := validate(in); err != nil {
		return nil, err
	}
	base, err := l.Base(in.KnownTraits)
	if err != nil {
		return nil, err
	}
	var newTags []escape.Tag
	var rebase *Reason
	if base != nil {
		base, newTags, rebase = reserve(in, l, base)
	}
	if base != nil {
		p, err := newPlanner(in, l, open, base, cache)
		if err != nil {
			return nil, err
		}
		p.NewTags = newTags
		if rebase = p.extend(); rebase == nil {
			p.addInjections()
			return p.Plan, nil
		}
	}

	p, err := newPlanner(in, l, open, nil, cache)
	if err != nil {
		return nil, err
	}
	p.Rebase = rebase
	p.fillBase()
	p.addInjections()
	return p.Plan, nil
}

// emptyBase returns a new base without its sections and tools.
func emptyBase(in *given.Input, neededTags []escape.Tag) *receipt.Base {
	return &receipt.Base{Edition: receipt.Edition, Rules: receipt.Rules{
		Tags:           baseTags(in, neededTags),
		MaxResultBytes: in.ResultLimit(),
		ResultAdvice:   clip.Mend(in.ResultAdvice.String()),
		Traits:         in.Model.Traits,
	}}
}

// newPlan returns a plan that adds nothing to a conversation with the given base.
func newPlan(model *wire.Model, base *receipt.Base) *Plan {
	tokens := controlTokens(model)
	plan := &Plan{Base: base, Model: resume(model, base), Escaper: seal.New(base.Tags, tokens)}
	if extra := words.ExtraTags(base.Tags); len(extra)+len(tokens) > 0 {
		reescaper := seal.WithTags(plan.Escaper, extra)
		plan.Reescaper = &reescaper
	}
	return plan
}

// resume returns model as a conversation with the given base goes on with it.
func resume(model *wire.Model, base *receipt.Base) *wire.Model {
	resumed := *model
	resumed.Traits = base.Traits
	if base.Edition < receipt.Edition {
		takeLimits(&resumed.Traits, &model.Traits)
	}
	return &resumed
}

// takeLimits gives the traits that an earlier release stored the limits that are
// known today, since the provider refuses a request that passes them.
func takeLimits(stored, today *wire.Traits) {
	stored.MaxTools = today.MaxTools
	stored.MaxCalls = today.MaxCalls
	stored.CallID = today.CallID
	stored.ToolName = today.ToolName
	stored.Media = today.Media
	stored.MaxMediaBytes = today.MaxMediaBytes
	if today.AfterResults == wire.TextAfterReply {
		stored.AfterResults = today.AfterResults
	}
}

// newPlanner renders the host's input by the rules of base, or of a new base if that is nil.
func newPlanner(in *given.Input, l *replay.Ledger, open *segment.Segment, base *receipt.Base, cache *ToolCache) (*planner, error) {
	isNew := base == nil
	if isNew {
		base = emptyBase(in, neededTags(l, in))
	}
	p := &planner{Plan: newPlan(in.Model, base), ledger: l, in: in, isNew: isNew}
	p.Prefill = in.Params.Prefill && p.Model.Traits.Prefill && open.EndsOnReply()
	p.Held = p.Prefill || open.EndsPaused(p.Model.Issuer()) || l.EndsFinal

	tools, index := p.withDeferral()
	if !l.JustUpgraded() && pinnedAsGiven(tools, base.Tools) {
		p.want.tools = base.Tools
	} else {
		var err error
		p.want.tools, p.want.toolNotices, err = cache.prepare(tools, keepsToolOrder(in), p.Plan, l.HasCalls)
		if err != nil {
			return nil, err
		}
	}
	p.Output = adaptOutput(in, p.want.tools)
	p.renderSections(append(slices.Clip(in.System), p.outputSection(), index))
	p.renderContext()
	p.explainFrames()
	return p, nil
}

// fillBase puts the wanted sections and tools into a new base.
func (p *planner) fillBase() {
	l := p.ledger
	p.Base.Tools = p.want.tools
	for _, s := range p.want.sections {
		p.Base.Sections = append(p.Base.Sections, s.PinnedSection)
	}
	p.markFirstLive()
	p.NewBase = p.Base.JSON()
	p.BaseAt = len(l.Items)
	p.BaseID = digest.Of(string(p.NewBase)).Sum(l.History(len(l.Items))).Sum(l.BaseID)
	p.Tools = showTools(p.Base, nil)
	p.Notices = append(p.Notices, p.want.toolNotices...)
}

// extend appends the changes that bring the ledger's base up to date, or says why it cannot.
func (p *planner) extend() *Reason {
	p.BaseID = p.ledger.BaseID
	p.BaseAt = p.ledger.BaseAt
	if p.in.Rebase {
		return &Reason{Place: "system", Source: "host", Detail: "the host asked for a rebase"}
	}
	if reason := p.changeTools(); reason != nil {
		return reason
	}
	if reason := p.changeSections(); reason != nil {
		return reason
	}
	if p.Base.Edition == receipt.Edition && p.rulesChanged() {
		p.notice(wire.Advice, wire.Pinned, "",
			"this conversation keeps the limits and model traits that it began with; set Input.Rebase to take the new ones")
	}
	return nil
}

// rulesChanged reports whether a new base would have other limits or traits.
func (p *planner) rulesChanged() bool {
	sameTraits := reflect.DeepEqual(&p.Base.Traits, &p.in.Model.Traits)
	isLearned := p.in.MaxResultBytes == 0 && p.in.Window != p.in.Model.Window // a rebase would forget it
	sameLimit := p.Base.MaxResultBytes == p.in.ResultLimit() || isLearned
	return !sameTraits || !sameLimit || p.Base.ResultAdvice != clip.Mend(p.in.ResultAdvice.String())
}

// add appends e to the request. If the request is held, e waits for the next
// one, and only a module's state is recorded.
func (p *planner) add(e receipt.Entry) {
	if p.Held && !e.Hidden && !p.waits {
		p.waits = true
		p.notice(wire.Advice, wire.Deferred, e.Label(), "nothing can follow %s, so new context waits for the next request", p.heldBy())
	}
	if p.Held && !e.Slot.IsState() && !e.Stands {
		return
	}
	e.Hidden = e.Hidden || p.Held
	p.Entries = append(p.Entries, e)
}

func (p *planner) heldBy() string {
	if p.ledger.EndsFinal {
		return "the instruction to summarize"
	}
	return "an unfinished reply"
}

func (p *planner) notice(level wire.Level, code wire.Code, source, format string, args ...any) {
	p.Notices = append(p.Notices, wire.Notice{Level: level, Code: code, Source: source, Detail: fmt.Sprintf(format, args...)})
}

// Recorded returns the plan that r records. The ledger must have read just the
// messages that the request behind r saw, and is of no further use. The plan is
// nil if the base of that request is not stored.
func Recorded(in *given.Input, l *replay.Ledger, r *receipt.Receipt) (*Plan, error) {
	var newBase receipt.RawJSON
	if r.HasBase() {
		l.Rebase(len(l.Items), r)
		newBase = l.Bases.Newest()
	}
	l.Reserve(r)
	base, err := l.Base(in.KnownTraits)
	if base == nil || l.BaseID != r.Sums.Base {
		return nil, err
	}
	p := newPlan(in.Model, base)
	p.BaseID = l.BaseID
	p.BaseAt = l.BaseAt
	p.NewBase = newBase
	p.Prefill = r.Prefill
	p.Held = true // so that nothing is added to what r records
	p.Entries = r.Entries
	p.Revoked = r.Revoked
	p.Tools = applyChanges(showTools(base, l.Changes), r.Entries)
	var callable []receipt.PinnedTool
	for _, t := range p.Tools {
		if !t.Removed {
			callable = append(callable, *t.Now)
		}
	}
	p.Output = adaptOutput(in, callable)
	return p, nil
}
