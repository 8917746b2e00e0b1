package inject

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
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
	granted       positionSet
	agents        []string // nil for all
	maxBytes      int
	maxMediaBytes int

	stopped chan struct{} // closed on removal
	strays  strays
}

// An answer is the outcome of one call. It shares no memory with the module.
type answer struct {
	injections []Injection
	err        *Error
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
		stopped:       make(chan struct{}),
	}
	if declarer, ok := module.(Declarer); ok {
		s.terms = cmp.Or(declarer.Terms(), s.terms)
	}
	s.label = fmt.Sprintf("%s %q", cmp.Or(s.terms.Kind, "module"), name)
	if s.terms.Timeout > 0 {
		s.timeout = s.terms.Timeout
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
	return s, nil
}

func (s *source) serves(agent string) bool {
	return s.agents == nil || slices.Contains(s.agents, agent)
}

func (s *source) isStopped() bool {
	select {
	case <-s.stopped:
		return true
	default:
		return false
	}
}

// allowed returns the positions that the source may use at this moment.
func (s *source) allowed() positionSet { return s.granted &^ positionSet(s.terms.denied.Load()) }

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

// ask calls the module, and returns in time whether or not the module does.
func (s *source) ask(ctx context.Context, turn Turn) answer {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if ctx.Err() != nil {
		return s.late(ctx)
	}
	if !s.strays.admit(ctx) {
		return answer{err: s.fail(ErrStuck)}
	}

	// The channel is this call's alone, so a late answer can reach no other turn.
	done := make(chan answer, 1)
	var c call
	go s.run(ctx, turn, func(a answer) {
		done <- a
		s.strays.finish(&c)
	})
	select {
	case a := <-done:
		return a
	case <-ctx.Done():
	case <-s.stopped:
	}
	if s.strays.abandon(&c) {
		return s.late(ctx)
	}
	return <-done
}

// run calls the module and then deliver, however the module ends.
func (s *source) run(ctx context.Context, turn Turn, deliver func(answer)) {
	var a answer
	returned := false
	defer func() {
		if !returned {
			value := recover()
			if value == nil {
				value = "runtime.Goexit was called"
			}
			a.err = s.fail(fmt.Errorf("%w: %v", ErrPanic, value))
			a.err.Stack = string(debug.Stack())
		}
		deliver(a)
	}()
	injections, err := s.module.Inject(ctx, turn)
	if err == nil {
		err = s.checkSize(injections)
	}
	switch {
	case ctx.Err() != nil:
		a = s.late(ctx)
	case err != nil:
		a.err = s.fail(err)
	default:
		a.injections = clone(injections)
	}
	returned = true
}

func (s *source) late(ctx context.Context) answer {
	return answer{err: s.fail(fmt.Errorf("no answer in time (its timeout is %v): %w", s.timeout, cmp.Or(ctx.Err(), context.Canceled)))}
}

func (s *source) checkSize(injections []Injection) error {
	var parts, text, media int
	for _, in := range injections {
		if parts += 1 + len(in.Media); parts > maxParts {
			return fmt.Errorf("answer %w: it has over %d injections and media items: join some", ErrTooLarge, maxParts)
		}
		text += len(in.Namespace) + len(in.Text) + len(in.Trusted.String())
		for _, m := range in.Media {
			text += len(m.Type) + len(m.Name) + len(m.URL)
			media += len(m.Data)
		}
	}
	switch {
	case text > s.maxBytes:
		return fmt.Errorf("answer %w: %d bytes of text, and inject.MaxBytes is %d", ErrTooLarge, text, s.maxBytes)
	case media > s.maxMediaBytes:
		return fmt.Errorf("answer %w: %d bytes of media, and inject.MaxMediaBytes is %d", ErrTooLarge, media, s.maxMediaBytes)
	}
	return nil
}

func clone(injections []Injection) []Injection {
	injections = slices.Clone(injections)
	for i := range injections {
		media := slices.Clone(injections[i].Media)
		for j := range media {
			media[j].Data = bytes.Clone(media[j].Data)
		}
		injections[i].Media = media
	}
	return injections
}
