package inject

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// A call asks one module about one turn.
type call struct {
	source   *source
	ctx      context.Context
	cancel   context.CancelFunc
	expire   context.CancelCauseFunc // ends the call at a declared timeout
	unlink   func() bool             // detaches cancel from the source's life
	began    time.Time
	deadline time.Time // from the source's timeout; ctx may have an earlier deadline

	// The channel is this call's alone, so a late answer can reach no other turn.
	done   chan answer
	answer answer // set by wait

	mu       sync.Mutex
	declared []*Terms // by the modules that the source's module wraps

	// These are guarded by source.strays.mu.
	finished bool
	stray    bool
	overdue  *time.Timer // makes an abandoned call a stray at its deadline
}

// An answer is the outcome of a call. It shares no memory with the module.
type answer struct {
	injections []Injection
	err        *Error
	skipped    bool
	took       time.Duration
}

// start begins a call, which must then be waited for.
func (s *source) start(ctx context.Context, turn Turn) *call {
	now := time.Now()
	c := &call{source: s, began: now, deadline: now.Add(s.timeout), done: make(chan answer, 1)}
	ctx, c.expire = context.WithCancelCause(context.WithValue(ctx, callKey{}, c))
	c.ctx, c.cancel = context.WithDeadline(ctx, c.deadline)
	c.unlink = context.AfterFunc(s.life, c.cancel)
	if s.oncePerTurn && turn.inToolLoop() {
		c.finished = true
		c.done <- answer{skipped: true}
		return c
	}
	go c.run(turn.seenBy(s.name))
	return c
}

// callKey finds a call in its context.
type callKey struct{}

// A timeout is the cause of a call that ended at a declared timeout.
type timeout time.Duration

func (t timeout) Error() string {
	return fmt.Sprintf("no answer in time (its timeout is %v)", time.Duration(t))
}

func (c *call) declare(terms *Terms) {
	if terms == c.source.terms {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.declared = append(c.declared, terms)
	if terms.Timeout > 0 && !c.source.setsTimeout {
		timer := time.AfterFunc(terms.Timeout, func() { c.expire(timeout(terms.Timeout)) })
		context.AfterFunc(c.ctx, func() { timer.Stop() })
	}
}

// limits returns the positions that the call may use at this moment, and its budget for text.
func (c *call) limits() (allowed positionSet, maxBytes int) {
	s := c.source
	allowed = s.granted &^ s.terms.deniedSet()
	maxBytes = s.maxBytes
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, terms := range c.declared {
		allowed &^= terms.deniedSet()
		if !s.setsMaxBytes {
			maxBytes = max(maxBytes, terms.MaxBytes)
		}
	}
	return allowed, maxBytes
}

// wait sets c.answer. It returns in time whether or not the module does.
func (c *call) wait() {
	defer c.expire(nil)
	defer c.unlink()
	select {
	case c.answer = <-c.done:
	case <-c.ctx.Done():
		if c.source.strays.abandon(c) {
			c.answer = c.late()
			c.answer.took = time.Since(c.began)
		} else {
			c.answer = <-c.done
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
		a.took = time.Since(c.began)
		c.done <- a
		c.source.strays.finish(c)
	}()
	a = c.ask(turn)
	returned = true
}

func (c *call) ask(turn Turn) answer {
	s := c.source
	admitted := s.strays.admit(c.ctx, min(strayGrace, s.timeout/2))
	switch {
	case c.ctx.Err() != nil:
		return c.late()
	case !admitted:
		return answer{err: s.fail(ErrStuck)}
	}
	injections, err := s.module.Inject(c.ctx, turn)
	if err == nil {
		_, maxBytes := c.limits()
		err = s.checkSize(injections, maxBytes)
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
	limit, err := timeout(c.source.timeout), c.ctx.Err()
	if errors.As(context.Cause(c.ctx), &limit) {
		err = context.DeadlineExceeded
	}
	return answer{err: c.source.fail(fmt.Errorf("%w: %w", limit, err))}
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
