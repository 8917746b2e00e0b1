package inject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// maxParts bounds the injections and media of one answer. Each gets a frame or a
// block in the request, which the byte budgets do not count.
const maxParts = 256

// A source is a registered module, with the conditions that it runs under.
type source struct {
	name   string
	label  string // such as: module "clock"
	module Module
	terms  *Terms

	timeout       time.Duration
	required      bool
	oncePerTurn   bool
	granted       positionSet
	agents        []string // nil for all
	maxBytes      int
	maxMediaBytes int
	// These say that an option set the limit, which no terms then change.
	setsTimeout, setsMaxBytes bool

	life   context.Context // done on removal
	stop   context.CancelFunc
	strays strays
}

func newSource(name string, module Module, opts []Option) (*source, error) {
	if module == nil {
		return nil, errors.New("the module is nil")
	}
	s := &source{
		name:          name,
		module:        module,
		terms:         new(Terms),
		timeout:       defaultTimeout,
		granted:       setOf([]Position{AfterUser, beforeUser}),
		maxBytes:      defaultMaxBytes,
		maxMediaBytes: defaultMaxMediaBytes,
	}
	if declarer, ok := module.(Declarer); ok {
		s.terms = cmp.Or(declarer.Terms(), s.terms)
	}
	s.label = fmt.Sprintf("%s %q", cmp.Or(s.terms.Kind, "module"), name)
	if s.terms.Timeout > 0 {
		s.timeout = s.terms.Timeout
	}
	if s.terms.MaxBytes > 0 {
		s.maxBytes = s.terms.MaxBytes
	}
	for _, opt := range opts {
		if opt.apply == nil {
			continue
		}
		if err := opt.apply(s); err != nil {
			return nil, err
		}
	}
	s.timeout = min(s.timeout, maxTimeout)
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

func (s *source) serves(agent string) bool {
	return s.agents == nil || slices.Contains(s.agents, agent)
}

// check reports why an injection has to be dropped, if it has.
func (s *source) check(in Injection, allowed positionSet) error {
	switch err := in.Validate(); {
	case err != nil:
		return err
	case !s.granted.has(in.Position):
		return fmt.Errorf("the %v position is not granted: list it in inject.Grant when adding the module", in.Position)
	case !allowed.has(in.Position):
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
