package inject

import (
	"errors"
	"fmt"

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
