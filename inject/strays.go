package inject

import (
	"context"
	"sync"
	"time"
)

const (
	// maxStrays is above 1 so that one lost call does not disable a module for
	// every conversation.
	maxStrays = 8
	// strayGrace lets a module that does heed its context return from a burst of
	// timeouts before it is taken for stuck.
	strayGrace = 100 * time.Millisecond
)

// strays counts a module's calls that still run after their timeout. Nothing can
// end them, so the only way to bound them is to start no more.
type strays struct {
	mu    sync.Mutex
	count int
	full  chan struct{} // set while count >= maxStrays, and closed when it falls
}

// admit reports whether another call may start, waiting up to grace.
func (s *strays) admit(ctx context.Context, grace time.Duration) bool {
	s.mu.Lock()
	full := s.full
	s.mu.Unlock()
	if full == nil {
		return true
	}
	select {
	case <-full:
		return true
	case <-time.After(grace):
	case <-ctx.Done():
	}
	return false
}

// abandon gives up on a call. It reports false if the call has just finished.
//
// A call that the host cancelled says nothing about the module's health, so it
// counts only if it still runs when its own timeout has passed.
func (s *strays) abandon(c *call) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.finished {
		return false
	}
	left := time.Until(c.deadline)
	if left <= 0 {
		s.add(c)
		return true
	}
	c.overdue = time.AfterFunc(left, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !c.finished {
			s.add(c)
		}
	})
	return true
}

// add counts a call as a stray. s.mu is held.
func (s *strays) add(c *call) {
	c.stray = true
	s.count++
	if s.count == maxStrays {
		s.full = make(chan struct{})
	}
}

// finish records that a call has ended.
func (s *strays) finish(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.finished = true
	if c.overdue != nil {
		c.overdue.Stop()
	}
	if !c.stray {
		return
	}
	s.count--
	if s.count == maxStrays-1 {
		close(s.full)
		s.full = nil
	}
}
