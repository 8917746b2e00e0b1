package prompt

import (
	"slices"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/mark"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/internal/compile/timing"
	"github.com/stet/stet/prompt/wire"
)

// Compile returns the request for in. It is pure: it does no I/O, does not
// change in, and gives the same bytes for the same input in any process. So a
// preview is a request that is not sent, and a failed request needs no undoing.
//
// The error is an [*InputError], or in strict mode a [*StrictError].
func (c *Compiler) Compile(in Input) (*Request, error) {
	if err := c.usable(); err != nil {
		return nil, err
	}
	if in.Memo != nil {
		in.Memo.mu.Lock()
		defer in.Memo.mu.Unlock()
	}
	j := &job{Compiler: c, in: &in}
	if err := j.prepare(); err != nil {
		return nil, inputError(err)
	}
	req, err := j.request()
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

// A job is one compile. Each stage sets one field, and reads only those before it.
type job struct {
	*Compiler
	in        *Input
	importing bool

	output wire.Output
	ledger *replay.Ledger
	open   *segment.Segment
	plan   *diff.Plan
	clock  timing.Clock
	layout *layout.Layout
	// cleanup is decided from layout. If it drops anything, layout is built again.
	cleanup timing.Cleanup
}

// prepare runs the stages that come before marking and encoding.
func (j *job) prepare() error {
	model := replay.ModelFor(j.model, j.former, j.in.History, j.in.Agent)
	if err := j.readHistory(model); err != nil {
		return err
	}
	j.open = segment.Open(j.ledger, j.in.History)
	if err := j.makePlan(model); err != nil {
		return err
	}
	j.readClock()
	j.buildLayout()
	j.cleanUp()
	return nil
}

func (j *job) readHistory(model *wire.Model) error {
	in, memo := j.in, j.in.Memo
	folds := replay.FoldsFor(model, in.History, in.Agent)
	if memo != nil && memo.resumes(model, in, folds) {
		j.ledger = memo.ledger
	} else {
		j.ledger = replay.New(in.Agent, replay.Lane(in.Agent, model), folds)
	}
	err := j.ledger.Read(in.History)
	if memo != nil {
		memo.remember(model, in, j.ledger, err)
	}
	return err
}

// makePlan decides how to ask for typed output, and then what is new.
func (j *job) makePlan(model *wire.Model) error {
	j.output = j.adaptOutput(model, j.in.Tools)
	if err := j.findChanges(model); err != nil {
		return err
	}
	if j.params.Output == "" || len(j.in.Tools) > 0 || len(j.plan.Tools) == 0 {
		return nil
	}
	// Tools of stet's own can outlast the host's, and some models take no schema beside a tool.
	j.output = j.adaptOutput(model, callable(j.plan.Tools))
	return j.findChanges(model)
}

func (j *job) findChanges(model *wire.Model) (err error) {
	tools := new(diff.ToolCache)
	if j.in.Memo != nil {
		tools = &j.in.Memo.tools
	}
	j.plan, err = diff.Decide(j.ledger, &diff.Input{
		Model:          model,
		MaxResultBytes: j.maxResultBytes,
		ResultAdvice:   clip.Mend(j.resultAdvice.String()),
		HostTags:       j.tags,
		System:         j.sections(),
		Tools:          j.in.Tools,
		Context:        j.in.Context,
		Closing:        j.in.Closing,
		Rebase:         j.in.Rebase,
		KeepToolOrder:  j.importing || j.keepsToolOrder(),
		Open:           j.open,
		Prefill:        j.params.Prefill,
	}, tools)
	return err
}

// keepsToolOrder reports whether the compiler was imported from a body of its own
// format, whose order of tools the provider may have cached.
func (j *job) keepsToolOrder() bool { return j.params.Raw != "" }

func (j *job) layoutInput() *layout.Input {
	return &layout.Input{
		History:   j.in.History,
		Ledger:    j.ledger,
		Open:      j.open,
		Plan:      j.plan,
		Closing:   j.in.Closing,
		Running:   j.in.Running,
		Importing: j.importing && j.plan.DeclaresExactly(j.in.Tools),
	}
}

func (j *job) buildLayout() {
	in, memo := j.layoutInput(), j.in.Memo
	if memo == nil {
		j.layout, _ = layout.Build(in, nil)
		return
	}
	var kept bool
	j.layout, kept = layout.Build(in, &memo.checkpoint)
	if !kept {
		memo.encoded = encodedPrefix{}
	}
}

// request marks and encodes the layout, and reports on the result.
func (j *job) request() (*Request, error) {
	matched := j.newestMatch()
	neutral, notices := j.neutral()
	marks := j.placeMarkers(neutral, matched)
	envelope, err := neutral.Model.Format.Envelope(neutral)
	if err != nil {
		return nil, inputerr.New(ErrInvalid, "options", "change the model or the options", "%v", err)
	}
	body, err := j.encode(neutral, envelope, marks.firstMessage)
	if err != nil {
		return nil, err
	}

	r := &Request{
		Body:      body,
		Header:    jsonHeader(envelope.Header),
		Path:      envelope.Path,
		compiler:  j.Compiler,
		system:    j.markedSections(neutral),
		tools:     j.plan.Tools,
		baseTools: len(j.plan.Base.Tools),
		messages:  neutral.Messages,
		neutral:   neutral,
		draft:     j.draft(marks.blocks, j.keyedSettings(neutral, &envelope)),
	}
	j.recordTiming(&r.draft.receipt, neutral.Params.CacheTTL)
	r.summary = j.summarize(&r.draft.receipt, matched, append(notices, envelope.Notices...))
	r.summary.CacheTTL = j.lifetime(neutral.Params.CacheTTL).TTL
	return r, nil
}

// neutral returns the request as a format takes it.
func (j *job) neutral() (*wire.Request, []wire.Notice) {
	r := &wire.Request{
		Model:     j.plan.Model,
		System:    slices.Clone(j.layout.System),
		Tools:     make([]history.Tool, 0, len(j.plan.Base.Tools)),
		Messages:  j.layout.Messages,
		PrefixKey: "stet-" + j.layout.Fixed.Sum.Hex(),
	}
	anyRemoved := slices.ContainsFunc(j.plan.Tools, func(t diff.ShownTool) bool { return t.Removed })
	if anyRemoved {
		r.Callable = []string{}
	}
	for i, t := range j.plan.Tools {
		if i < len(j.plan.Base.Tools) {
			r.Tools = append(r.Tools, t.First.Tool)
		} else {
			r.Added = append(r.Added, t.First.Tool)
		}
		if anyRemoved && !t.Removed {
			r.Callable = append(r.Callable, t.Now.Name)
		}
	}
	var notices []wire.Notice
	r.Params, notices = j.fitParams()
	r.Params.Extra = j.withOutput(r.Params.Extra)
	return r, append(notices, j.output.Notices...)
}

// markers says where the cache markers of a request went.
type markers struct {
	blocks       int // persistent blocks up to the marker that the next request will read
	firstMessage int // the first message with a marker
}

func (j *job) placeMarkers(r *wire.Request, matched *receipt.Receipt) markers {
	var m markers
	m.blocks, m.firstMessage = mark.Place(r, j.places(matched))
	m.firstMessage = min(m.firstMessage, j.hostMarks.restore(r))
	return m
}
