package prompt

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/tokens"
	"github.com/stet/stet/prompt/wire"
)

// A Compiler makes requests for one model. It holds no conversation, never
// changes, and is safe for concurrent use.
type Compiler struct {
	model *wire.Model // as the host gave it
	// former is the same model under the Server that an earlier release gave it, or nil.
	former      *wire.Model
	settings    given.Settings
	strict      bool
	keepPartial bool
}

// New returns a Compiler for a model, such as anthropic.Model("claude-opus-5-5").
func New(model wire.Model, opts ...Option) (*Compiler, error) {
	if model.Format == nil {
		return nil, inputError(inputerr.New(ErrInvalid, "model", "take it from a provider's package, as in anthropic.Model(id)",
			"it has no Format"))
	}
	model = cloneModel(model)
	c := Compiler{model: &model, former: replay.FormerModel(&model)}
	c.settings = given.Settings{Estimator: tokens.For(model.ID), KnownTraits: receipt.Know(&model.Traits)}
	return c.With(opts...)
}

// With returns a Compiler like c with further options. It is cheap enough for
// settings that differ from one request to the next.
func (c *Compiler) With(opts ...Option) (*Compiler, error) {
	if err := c.usable(); err != nil {
		return nil, err
	}
	next := *c
	for _, opt := range opts {
		if opt.apply == nil {
			continue
		}
		if err := opt.apply(&next); err != nil {
			return nil, inputError(err)
		}
	}
	return &next, nil
}

// usable refuses a Compiler that New did not make.
func (c *Compiler) usable() error {
	if c == nil || c.model == nil {
		return inputError(inputerr.New(ErrInvalid, "compiler", "make it with prompt.New", "it has no model"))
	}
	return nil
}

// Model returns the model that c compiles for.
func (c *Compiler) Model() wire.Model {
	if c.usable() != nil {
		return wire.Model{}
	}
	return cloneModel(*c.model)
}

func cloneModel(m wire.Model) wire.Model {
	m.Cache.Lifetimes = slices.Clone(m.Cache.Lifetimes)
	// Empty lists become nil, as they do in a receipt, so that traits compare equal.
	m.Traits.Media = append([]wire.MediaRule(nil), m.Traits.Media...)
	for i := range m.Traits.Media {
		rule := &m.Traits.Media[i]
		rule.Types = append([]string(nil), rule.Types...)
		rule.Schemes = append([]string(nil), rule.Schemes...)
	}
	return m
}

// Compile returns the request for in. It is pure: it does no I/O, does not
// change in, and gives the same bytes for the same input in any process. So a
// preview is a request that is not sent, and a failed request needs no undoing.
//
// The error is an [*InputError], or in strict mode a [*StrictError].
func (c *Compiler) Compile(in Input) (*Request, error) {
	if err := c.usable(); err != nil {
		return nil, err
	}
	var memo *compile.Memo
	if in.Memo != nil {
		in.Memo.mu.Lock()
		defer in.Memo.mu.Unlock()
		memo = &in.Memo.work
	}
	compiled, err := compile.Compile(*c.given(in), memo)
	if err != nil {
		return nil, inputError(err)
	}
	req := c.request(compiled)
	if c.strict && len(strictProblems(req.summary())) > 0 {
		return nil, &StrictError{req}
	}
	return req, nil
}

// given returns in as the stages of a compile take it.
func (c *Compiler) given(in Input) *given.Input {
	return &given.Input{
		Model:    replay.ModelFor(c.model, c.former, in.History, in.Agent),
		Settings: c.settings,
		System:   in.System,
		Tools:    in.Tools,
		History:  in.History,
		Context:  in.Context,
		Agent:    in.Agent,
		Closing:  in.Closing,
		Running:  in.Running,
		Rebase:   in.Rebase,
		Now:      in.Now,
		Warmed:   in.Warmed,
		Lessons:  in.lessons,
	}
}
