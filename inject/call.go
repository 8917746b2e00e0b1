package inject

import (
	"bytes"
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/stet/stet/internal/clip"
)

// Causes of an [Error], for [errors.Is]. The cause of a timeout is
// [context.DeadlineExceeded].
var (
	// ErrPanic means that the module panicked or ended its goroutine.
	ErrPanic = errors.New("panic")
	// ErrTooLarge means that an answer was past a size limit.
	ErrTooLarge = errors.New("too large")
	// ErrStuck means that the module was not called, because 8 or more calls are
	// still running after their timeout. It is called again once there are fewer.
	ErrStuck = errors.New("not called while earlier calls hang: Inject must return when its context is done")
)

// An Error says why a source gave no answer. Gather puts one in [Result.Err],
// or returns it if the source is [Required].
type Error struct {
	// Source is the name under which the module was added.
	Source string
	// Err is the cause.
	Err error
	// Stack is the module's stack trace if it panicked.
	Stack string

	message string // fixed early: Err's methods are the module's code
}

const maxMessageBytes = 1 << 10

func (s *source) fail(err error) *Error {
	message := clip.Ellipsis(fmt.Sprintf("%s: %v", s.label, err), maxMessageBytes)
	return &Error{Source: s.name, Err: err, message: message}
}

// Error names the source and the cause.
func (e *Error) Error() string {
	if e.message == "" {
		return fmt.Sprintf("module %q: %v", e.Source, e.Err)
	}
	return e.message
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// A call asks one module about one turn.
type call struct {
	source *source
	began  time.Time
	ctx    context.Context
	cancel context.CancelFunc
	expire context.CancelCauseFunc // ends the call at a declared timeout
	unlink func() bool             // detaches cancel from the source's life

	// The channel is this call's alone, so a late answer can reach no other turn.
	done   chan answer
	answer answer // set by wait

	mu       sync.Mutex
	declared []*Terms // by the modules that the source's module wraps
}

// An answer is the outcome of a call. It shares no memory with the module.
type answer struct {
	injections []Injection
	err        *Error
	skipped    bool
	took       time.Duration
}

// callKey finds a call in its context.
type callKey struct{}

// A timeout is the cause of a call that ended at a declared timeout.
type timeout time.Duration

func (t timeout) Error() string {
	return fmt.Sprintf("no answer in time (its timeout is %v)", time.Duration(t))
}

// start begins a call, which must then be waited for.
func (s *source) start(ctx context.Context, turn Turn) *call {
	c := &call{source: s, began: time.Now(), done: make(chan answer, 1)}
	ctx, c.expire = context.WithCancelCause(context.WithValue(ctx, callKey{}, c))
	c.ctx, c.cancel = context.WithTimeout(ctx, s.timeout())
	c.unlink = context.AfterFunc(s.life, c.cancel)
	if s.oncePerTurn && turn.inToolLoop() {
		c.done <- answer{skipped: true}
	} else {
		go c.run(turn.seenBy(s.name))
	}
	return c
}

// wait sets c.answer. It returns in time whether or not the module does.
func (c *call) wait() {
	defer c.expire(nil)
	defer c.unlink()
	select {
	case c.answer = <-c.done:
	case <-c.ctx.Done():
		if len(c.done) > 0 { // it came while another call was waited for
			c.answer = <-c.done
		} else {
			c.answer = c.late()
		}
	}
}

// run sends an answer on c.done, however the module ends.
func (c *call) run(turn Turn) {
	var a answer
	returned := false
	defer func() {
		if !returned {
			a = c.crashed(recover())
		}
		a.took = cmp.Or(a.took, time.Since(c.began))
		c.done <- a
	}()
	a = c.ask(turn)
	returned = true
}

func (c *call) ask(turn Turn) answer {
	s := c.source
	stuck := s.running.stuck(c.ctx, min(strayGrace, s.timeout()/2))
	switch {
	case c.ctx.Err() != nil:
		return c.late()
	case stuck:
		return answer{err: s.fail(ErrStuck)}
	}
	entry := s.running.add(c.began.Add(s.timeout()))
	defer s.running.remove(entry)
	injections, err := s.module.Inject(c.ctx, turn)
	if err == nil {
		err = s.checkSize(injections, c.maxBytes())
	}
	switch {
	case c.ctx.Err() != nil:
		return c.late()
	case err != nil:
		// Unwrapping a nil pointer in an error panics. Let it do so here, not in the host.
		_ = errors.Is(err, ErrPanic)
		return answer{err: s.fail(err)}
	}
	return answer{injections: clone(injections)}
}

func (c *call) late() answer {
	limit, err := timeout(c.source.timeout()), c.ctx.Err()
	if errors.As(context.Cause(c.ctx), &limit) {
		err = context.DeadlineExceeded
	}
	// The call may have ended long before anyone looks.
	deadline, _ := c.ctx.Deadline()
	took := min(time.Since(c.began), deadline.Sub(c.began), time.Duration(limit))
	return answer{err: c.source.fail(fmt.Errorf("%w: %w", limit, err)), took: max(took, 0)}
}

func (c *call) crashed(value any) answer {
	if value == nil {
		value = "runtime.Goexit was called"
	}
	err := c.source.fail(fmt.Errorf("%w: %v", ErrPanic, value))
	err.Stack = string(debug.Stack())
	return answer{err: err}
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

func (c *call) declare(terms *Terms) {
	if terms == c.source.terms {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.declared = append(c.declared, terms)
	if terms.Timeout > 0 && c.source.hostTimeout == 0 {
		timer := time.AfterFunc(terms.Timeout, func() { c.expire(timeout(terms.Timeout)) })
		context.AfterFunc(c.ctx, func() { timer.Stop() })
	}
}

// maxBytes returns the call's budget for text.
func (c *call) maxBytes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := cmp.Or(max(c.source.terms.MaxBytes, 0), defaultMaxBytes)
	for _, terms := range c.declared {
		n = max(n, terms.MaxBytes)
	}
	return cmp.Or(c.source.hostMaxBytes, n)
}

// revoked returns the positions that the call may not use at this moment.
func (c *call) revoked() []Position {
	c.mu.Lock()
	defer c.mu.Unlock()
	var revoked []Position
	for p := Position(0); p.known(); p++ {
		if !slices.Contains(c.source.granted, p) || p.deniedBy(c.source.terms) || slices.ContainsFunc(c.declared, p.deniedBy) {
			revoked = append(revoked, p)
		}
	}
	return revoked
}

const (
	// maxStrays is above 1 so that one lost call does not disable a module for
	// every conversation.
	maxStrays = 8
	// strayGrace lets a module that does heed its context return from a burst of
	// timeouts before it is taken for stuck.
	strayGrace = 100 * time.Millisecond
)

// running tracks a module's calls. A stray is one that still runs after its timeout.
// Nothing can end a stray, so the only way to bound them is to start no more calls.
type running struct {
	mu sync.Mutex
	// The oldest comes first. These are the module's own deadlines, since a call
	// that the host ends early says nothing about the module's health.
	deadlines list.List
}

func (r *running) add(deadline time.Time) *list.Element {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.deadlines.PushBack(deadline)
}

func (r *running) remove(entry *list.Element) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deadlines.Remove(entry)
}

// stuck reports whether there are too many strays, even when they have had grace to return.
func (r *running) stuck(ctx context.Context, grace time.Duration) bool {
	now := time.Now()
	if r.strays(now) < maxStrays {
		return false
	}
	select {
	case <-time.After(grace):
	case <-ctx.Done():
	}
	return r.strays(now) == maxStrays
}

// strays counts the calls that were due by the given time, up to maxStrays.
func (r *running) strays(by time.Time) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := 0
	for e := r.deadlines.Front(); e != nil && n < maxStrays && !e.Value.(time.Time).After(by); e = e.Next() {
		n++
	}
	return n
}
