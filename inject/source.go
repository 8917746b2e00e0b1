package inject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	defaultTimeout       = 15 * time.Second
	maxTimeout           = 30 * time.Second
	defaultMaxBytes      = 64 << 10
	defaultMaxMediaBytes = 8 << 20
	// maxParts bounds the injections and media of one answer. Each gets a frame or a
	// block in the request, which the byte budgets do not count.
	maxParts = 256
)

// A source is a registered module, with the conditions that it runs under.
type source struct {
	name   string
	label  string // such as: module "clock"
	module Module
	terms  *Terms

	required      bool
	oncePerTurn   bool
	granted       []Position
	agents        []string // nil for all
	maxMediaBytes int
	// These are zero unless an option set them, and then no terms change them.
	hostTimeout  time.Duration
	hostMaxBytes int

	life    context.Context // done on removal
	stop    context.CancelFunc
	running running
}

func newSource(name string, module Module, opts []Option) (*source, error) {
	if module == nil {
		return nil, errors.New("the module is nil")
	}
	s := &source{
		name:          name,
		module:        module,
		terms:         new(Terms),
		granted:       []Position{AfterUser, beforeUser},
		maxMediaBytes: defaultMaxMediaBytes,
	}
	if declarer, ok := module.(Declarer); ok {
		s.terms = cmp.Or(declarer.Terms(), s.terms)
	}
	s.label = fmt.Sprintf("%s %q", cmp.Or(s.terms.Kind, "module"), name)
	for _, opt := range opts {
		if opt.apply == nil {
			continue
		}
		if err := opt.apply(s); err != nil {
			return nil, err
		}
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func (s *source) timeout() time.Duration {
	return min(cmp.Or(s.hostTimeout, max(s.terms.Timeout, 0), defaultTimeout), maxTimeout)
}

func (s *source) serves(agent string) bool {
	return s.agents == nil || slices.Contains(s.agents, agent)
}

// check reports why an injection has to be dropped, if it has.
func (s *source) check(in Injection, revoked []Position) error {
	switch err := in.Validate(); {
	case err != nil:
		return err
	case !slices.Contains(s.granted, in.Position):
		return fmt.Errorf("the %v position is not granted: list it in inject.Grant when adding the module", in.Position)
	case slices.Contains(revoked, in.Position):
		return fmt.Errorf("the %v position is denied by the source's own terms", in.Position)
	}
	return nil
}

func (s *source) checkSize(injections []Injection, maxBytes int) error {
	var parts, text, media int
	for _, in := range injections {
		parts += 1 + len(in.Media)
		if parts > maxParts {
			return fmt.Errorf("answer %w: it has over %d injections and media items: join some", ErrTooLarge, maxParts)
		}
		text += len(in.Namespace) + len(in.ID) + len(in.Text) + len(in.Trusted.String())
		text += len(in.Document.Title) + len(in.Document.Source)
		for _, m := range in.Media {
			text += len(m.Type) + len(m.Name) + len(m.URL)
			media += len(m.Data)
		}
	}
	switch {
	case text > maxBytes:
		return fmt.Errorf("answer %w: %d bytes of text, and inject.MaxBytes is %d", ErrTooLarge, text, maxBytes)
	case media > s.maxMediaBytes:
		return fmt.Errorf("answer %w: %d bytes of media, and inject.MaxMediaBytes is %d", ErrTooLarge, media, s.maxMediaBytes)
	}
	return nil
}

// An Option sets how a module runs. Pass it to [Registry.Add].
type Option struct{ apply func(*source) error }

// Timeout sets how long the module has to answer. The default is 15 seconds, and
// anything over 30 seconds counts as 30.
func Timeout(d time.Duration) Option {
	return Option{func(s *source) error {
		s.hostTimeout = d
		return positive("Timeout", d)
	}}
}

// Required makes the module's failure fail the whole gather, for context that a
// request must not leave without.
func Required() Option {
	return Option{func(s *source) error {
		s.required = true
		return nil
	}}
}

// OncePerTurn asks the module only for the first request of each user turn, as
// suits a search for the user's words. The answer holds through the tool loop
// that follows, and a module that fails is not asked again in that loop. The
// answer is stored on the conversation's receipts and not in the registry, even
// if it is PlacedEachCompile.
//
// [Past.InToolLoop] marks a tool loop. In a Turn with no Past, an empty
// UserText does.
func OncePerTurn() Option {
	return Option{func(s *source) error {
		s.oncePerTurn = true
		return nil
	}}
}

// Grant lists all the positions that the module may use. The default is every
// position but [System]. An injection at any other position is dropped and
// logged, and what the source put there earlier is taken out of the prompt.
func Grant(positions ...Position) Option {
	return Option{func(s *source) error {
		for _, p := range positions {
			if err := (Injection{Position: p}).Validate(); err != nil {
				return err
			}
		}
		s.granted = slices.Clone(positions)
		return nil
	}}
}

// Agents limits the module to turns of the named agents. For any other agent
// the module is not called and has no Result.
func Agents(names ...string) Option {
	return Option{func(s *source) error {
		if len(names) == 0 {
			return errors.New("inject.Agents names no agent: leave it out to serve them all")
		}
		s.agents = slices.Clone(names)
		return nil
	}}
}

// MaxBytes sets the budget for the text of one answer, which includes
// namespaces and the types, names and URLs of media. The default is 64 KiB. A
// larger answer fails with [ErrTooLarge], as does an answer with over 256
// injections and media items. An answer is never cut, since the model would
// take part of a state for the whole.
func MaxBytes(n int) Option {
	return Option{func(s *source) error {
		s.hostMaxBytes = n
		return positive("MaxBytes", n)
	}}
}

// MaxMediaBytes is like [MaxBytes] for the data of media. The default is 8 MiB.
func MaxMediaBytes(n int) Option {
	return Option{func(s *source) error {
		s.maxMediaBytes = n
		return positive("MaxMediaBytes", n)
	}}
}

func positive[T int | time.Duration](option string, value T) error {
	if value <= 0 {
		return fmt.Errorf("inject.%s(%v) must be positive: leave it out for the default", option, value)
	}
	return nil
}
