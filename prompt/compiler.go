package prompt

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/mark"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// A Compiler makes requests for one model. It holds no conversation, never
// changes, and is safe for concurrent use.
type Compiler struct {
	model *wire.Model
	settings
}

// New returns a Compiler for a model, such as anthropic.Model("claude-opus-5-5").
func New(model wire.Model, opts ...Option) (*Compiler, error) {
	if model.Format == nil {
		return nil, inputError(inputerr.New(ErrInvalid, "model", "take it from a provider's package, as in anthropic.Model(id)", "it has no Format"))
	}
	model = cloneModel(model)
	return (&Compiler{model: &model, settings: settings{maxResultBytes: defaultMaxResultBytes}}).With(opts...)
}

// With returns a Compiler like c with further options. It is cheap, so it
// serves for settings that differ from one request to the next.
func (c *Compiler) With(opts ...Option) (*Compiler, error) {
	next := *c
	for _, opt := range opts {
		if opt.apply == nil {
			continue
		}
		if err := opt.apply(&next.settings); err != nil {
			return nil, inputError(err)
		}
	}
	return &next, nil
}

// Model returns the model that c compiles for.
func (c *Compiler) Model() wire.Model { return cloneModel(*c.model) }

// Input is all that is true now. The compiler works out what of it is new.
type Input struct {
	// System is the system prompt. Tools may come in any order.
	System []system.Section
	Tools  []history.Tool
	// History is the whole conversation, with the receipts of its replies.
	History []history.Message
	// Context is what each source says now, as from inject.Registry.Gather.
	// Pass it on every request: the state of a source that is missing is withdrawn.
	Context []inject.Result

	// Agent names who is to answer, where several agents share a history. Each
	// sees only its own injections.
	Agent string
	// Closing is the user turn to add if History ends with a reply.
	Closing escape.Text
	// Running lists the ids of calls whose results will come later. Their
	// stand-in results say so, and the real ones are appended when they come.
	Running []string
	// Rebase writes the system prompt and tools anew, with all appended changes
	// in them and with the compiler's present limits and traits. If that changes
	// the request, it is a cache break.
	Rebase bool

	// Memo, if set, makes the next turn of a long conversation cheaper to compile.
	Memo *Memo
}

// Compile returns the request for in. It is pure: it does no I/O, does not
// change in, and gives the same bytes for the same input in any process. So a
// preview is a request that is not sent, and a failed one needs no undoing.
//
// The error is an [*InputError], or in strict mode a [*StrictError].
func (c *Compiler) Compile(in Input) (*Request, error) {
	memo := in.Memo
	if memo != nil {
		memo.mu.Lock()
		defer memo.mu.Unlock()
	}
	job, err := c.layOut(&in, false)
	if err != nil {
		return nil, inputError(err)
	}
	req, err := job.request()
	if err != nil {
		return nil, inputError(err)
	}
	if c.strict {
		if err := req.strictError(); err != nil {
			return nil, err
		}
	}
	return req, nil
}

// A job is one compile, between its stages.
type job struct {
	*Compiler
	in     *Input
	ledger *replay.Ledger
	plan   *diff.Plan
	layout *layout.Layout
}

// layOut runs the stages that come before marking and encoding.
func (c *Compiler) layOut(in *Input, importing bool) (*job, error) {
	j := &job{Compiler: c, in: in}
	tools, checkpoint := new(diff.ToolCache), (*layout.Checkpoint)(nil)
	folds := replay.FindFolds(in.History, in.Agent)
	memo := in.Memo
	if memo != nil && memo.resumes(c.model, in, folds) {
		j.ledger = memo.ledger
	} else {
		j.ledger = replay.New(in.Agent, c.model.Issuer()+" "+c.model.ID, folds)
	}
	err := j.ledger.Read(in.History)
	if memo != nil {
		memo.remember(c.model, in, j.ledger, err)
		tools, checkpoint = &memo.tools, &memo.checkpoint
	}
	if err != nil {
		return nil, err
	}

	j.plan, err = diff.Decide(j.ledger, &diff.Input{
		Model: c.model, HostTags: c.tags, System: in.System, Tools: in.Tools, Context: in.Context, Rebase: in.Rebase, KeepToolOrder: importing,
		Rules: receipt.Rules{Tags: append(escape.Reserved(), c.tags...), MaxResultBytes: c.maxResultBytes, ResultAdvice: clip.Mend(c.resultAdvice.String()), Traits: c.model.Traits},
	}, tools)
	if err != nil {
		return nil, err
	}

	var kept bool
	j.layout, kept = layout.Build(&layout.Input{
		History: in.History, Ledger: j.ledger, Plan: j.plan, Issuer: c.model.Issuer(),
		Closing: in.Closing, Running: in.Running, Prefill: c.params.Prefill, Importing: importing && len(j.plan.Notices) == 0,
	}, checkpoint)
	if memo != nil && !kept {
		memo.encoded = encodedPrefix{}
	}
	if j.layout.Held {
		j.plan.Defer(j.ledger)
	}
	return j, nil
}

// request marks and encodes the layout.
func (j *job) request() (*Request, error) {
	r := &Request{compiler: j.Compiler, agent: j.in.Agent, tools: j.plan.Tools, draft: j.draftReceipt()}
	matched := j.newestMatch()
	neutral, notices := j.neutral(r)

	earlier := 0
	if matched != nil {
		earlier = matched.Mark
	}
	var firstMarked int
	r.draft.Mark, firstMarked = mark.Place(neutral, r.draft.Blocks, earlier, j.layout.Moving != 0)

	envelope, err := j.model.Format.Envelope(neutral)
	if err != nil {
		return nil, inputerr.New(ErrInvalid, "options", "change the model or the options", "%v", err)
	}
	if memo := j.in.Memo; memo != nil {
		r.Body = memo.encoded.encode(neutral, envelope, j.layout.Bytes, min(j.layout.Settled, firstMarked))
	} else {
		r.Body = encode(neutral, envelope, j.layout.Bytes)
	}
	if limit := j.model.MaxBodyBytes; limit > 0 && len(r.Body) > limit {
		return nil, inputerr.New(ErrTooLarge, "history", "fold it, or clear old results and media", "the body has %d bytes and the provider takes %d", len(r.Body), limit)
	}
	r.Header, r.Path, r.messages = envelope.Header, envelope.Path, neutral.Messages
	if r.Header == nil {
		r.Header = map[string][]string{}
	}
	r.Header.Set("Content-Type", "application/json")
	if n := len(neutral.System); n > 0 {
		r.system[len(r.system)-1].Mark = neutral.System[n-1].Mark
	}
	j.report(r, matched, append(notices, envelope.Notices...))
	return r, nil
}

// neutral returns the request as a format takes it, and sets r's system prompt.
func (j *job) neutral(r *Request) (*wire.Request, []wire.Notice) {
	model, base := *j.model, j.plan.Base
	model.Traits = base.Traits
	n := &wire.Request{Model: &model, Messages: j.layout.Messages, PrefixKey: "stet-" + j.layout.Points[0].Sum.Hex()}
	r.system, n.System = layout.System(base)
	anyRemoved := slices.ContainsFunc(j.plan.Tools, func(t diff.ShownTool) bool { return t.Removed })
	if anyRemoved {
		n.Callable = []string{}
	}
	n.Tools = make([]history.Tool, 0, len(base.Tools))
	for i, t := range j.plan.Tools {
		if i < len(base.Tools) {
			n.Tools = append(n.Tools, t.First.Tool)
		} else {
			n.Added = append(n.Added, t.First.Tool)
		}
		if anyRemoved && !t.Removed {
			n.Callable = append(n.Callable, t.Now.Name)
		}
	}
	var notices []wire.Notice
	n.Params, notices = j.fitParams()
	return n, notices
}

func cloneModel(m wire.Model) wire.Model {
	// Empty lists become nil, as they do in a receipt, so that traits compare equal.
	m.Cache.Lifetimes, m.Traits.Media = slices.Clone(m.Cache.Lifetimes), append([]wire.MediaRule(nil), m.Traits.Media...)
	for i := range m.Traits.Media {
		rule := &m.Traits.Media[i]
		rule.Types, rule.Schemes = append([]string(nil), rule.Types...), append([]string(nil), rule.Schemes...)
	}
	return m
}
