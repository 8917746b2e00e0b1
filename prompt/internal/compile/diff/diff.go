// Package diff is the stage of a compile that finds what is new: it compares
// what the host says is true now with what the model has been shown.
package diff

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// MaxBytes bounds the sections, tools and injections of one request together.
const MaxBytes = 64 << 20

// Input is what the host says is true now.
type Input struct {
	Model *wire.Model
	// Rules are for a new base. HostTags are those of its tags that the host declared.
	Rules    receipt.Rules
	HostTags []escape.Tag

	System  []system.Section
	Tools   []history.Tool
	Context []inject.Result
	Rebase  bool
	// KeepToolOrder leaves a new base's tools unsorted.
	KeepToolOrder bool
}

// A Plan is what a request adds to the history.
type Plan struct {
	Base   *receipt.Base
	BaseID digest.Sum
	// BaseAt is the first message whose changes to the base replay.
	BaseAt int
	// NewBase is the base as JSON, unless a receipt already has it.
	NewBase receipt.RawJSON
	// Rebase says why an earlier base was given up, if one was.
	Rebase *Reason

	Entries []receipt.Entry
	Revoked []receipt.Revocation
	// Tools holds every tool that the model has been shown under the base.
	Tools   []ShownTool
	Notices []wire.Notice
}

// A Reason explains a rebase.
type Reason struct{ Place, Source, Detail string }

// Decide makes the plan. It does not change l. The cache may be a new one.
func Decide(l *replay.Ledger, in *Input, cache *ToolCache) (*Plan, error) {
	if err := validate(in); err != nil {
		return nil, err
	}
	base, err := l.Base()
	if err != nil {
		return nil, err
	}
	var rebase *Reason
	if base != nil {
		p, w, err := want(l, in, base, &base.Rules, cache)
		if err != nil {
			return nil, err
		}
		p.Base, p.BaseID, p.BaseAt = base, l.BaseID, l.BaseAt
		if rebase = p.extend(l, in, w); rebase == nil {
			p.addModules(l, w)
			return p, nil
		}
	}
	p, w, err := want(l, in, nil, &in.Rules, cache)
	if err != nil {
		return nil, err
	}
	p.Base = &receipt.Base{Render: receipt.RenderVersion, Rules: in.Rules, Tools: w.tools}
	for _, s := range w.sections {
		p.Base.Sections = append(p.Base.Sections, s.PinnedSection)
	}
	p.NewBase, p.Rebase, p.BaseAt = p.Base.JSON(), rebase, len(l.Items)
	p.BaseID = digest.Of(string(p.NewBase)).Sum(l.History(len(l.Items))).Sum(l.BaseID)
	p.Tools = showTools(p.Base, nil)
	p.Notices = append(p.Notices, w.toolNotices...)
	p.addModules(l, w)
	return p, nil
}

// wanted is the host's input, rendered.
type wanted struct {
	sections    []section
	tools       []receipt.PinnedTool
	toolNotices []wire.Notice
	rows        []receipt.Entry // from modules, in order
	units       map[receipt.Key][]receipt.Entry
}

func want(l *replay.Ledger, in *Input, base *receipt.Base, rules *receipt.Rules, cache *ToolCache) (*Plan, *wanted, error) {
	p, w := new(Plan), new(wanted)
	r := renderer{sealer: *escape.NewSealer(rules.Tags...), tags: rules.Tags, plan: p}
	r.sections(w, in.System)
	r.modules(w, l, in.Context)
	if base != nil && pinnedAsGiven(in.Tools, base.Tools) {
		w.tools = base.Tools
		return p, w, nil
	}
	var err error
	w.tools, w.toolNotices, err = cache.prepare(in, rules, l.HasCalls)
	return p, w, err
}

// extend appends the changes that bring the base up to date, or says why it cannot.
func (p *Plan) extend(l *replay.Ledger, in *Input, w *wanted) *Reason {
	if in.Rebase {
		return &Reason{"system", "host", "the host asked for a rebase"}
	}
	for _, tag := range in.HostTags {
		if !slices.Contains(p.Base.Tags, tag) {
			return &Reason{"system", "host", fmt.Sprintf("the tag %q is newly reserved", string(tag))}
		}
	}
	if reason := p.changeTools(l, w); reason != nil {
		return reason
	}
	if reason := p.changeSections(l, w); reason != nil {
		return reason
	}
	pinned, now := p.Base.Rules, in.Rules
	if pinned.Tags, now.Tags = nil, nil; !reflect.DeepEqual(pinned, now) {
		p.notice(wire.Advice, wire.Pinned, "", "this conversation keeps the limits and model traits that it began with; set Input.Rebase to take the new ones")
	}
	return nil
}

func (p *Plan) notice(level wire.Level, code wire.Code, source, format string, args ...any) {
	p.Notices = append(p.Notices, wire.Notice{Level: level, Code: code, Source: source, Detail: fmt.Sprintf(format, args...)})
}

func validate(in *Input) error {
	size := 0
	names := make(map[string]bool, len(in.System))
	for i, s := range in.System {
		if names[s.Name] {
			return inputerr.New(inputerr.ErrInvalid, fmt.Sprintf("system[%d]", i), "give each section its own name", "two sections are named %q", s.Name)
		}
		names[s.Name] = s.Name != ""
		size += len(s.Text.String())
	}
	for i := range in.Tools {
		size += len(in.Tools[i].Description) + len(in.Tools[i].Schema) + len(in.Tools[i].Raw)
	}
	clear(names)
	for i, result := range in.Context {
		if result.Source == "" || names[result.Source] {
			return inputerr.New(inputerr.ErrInvalid, fmt.Sprintf("context[%d]", i), "give each source one Result, under its own name", "the source %q is empty or repeated", result.Source)
		}
		names[result.Source] = true
		for _, injection := range result.Injections {
			if err := injection.Validate(); err != nil {
				return inputerr.New(inputerr.ErrInvalid, fmt.Sprintf("source %q", result.Source), "fix the module", "%v", err)
			}
			size += len(injection.Text) + len(injection.Trusted.String())
			for _, media := range injection.Media {
				size += len(media.Data)
			}
		}
	}
	if size > MaxBytes {
		return inputerr.New(inputerr.ErrTooLarge, "input", "give modules a size budget", "sections, tools and injections have %d bytes and the limit is %d", size, MaxBytes)
	}
	return nil
}
