// Package inputerr is how the compile's stages refuse their input.
package inputerr

import (
	"errors"
	"fmt"
)

// The kinds of refusal. Package prompt exports them.
var (
	ErrInvalid    = errors.New("invalid input")
	ErrDamaged    = errors.New("damaged receipt")
	ErrTooLarge   = errors.New("input too large")
	ErrUnverified = errors.New("the request cannot be verified")
)

// An Error has the fields of prompt.InputError.
type Error struct {
	Place   string
	Problem string
	Remedy  string
	Err     error
}

func (e *Error) Error() string { return e.Place + ": " + e.Problem + "; " + e.Remedy }

// New returns an Error of the given kind. The problem is a format for args.
func New(kind error, place, remedy, problem string, args ...any) error {
	return &Error{Place: place, Problem: fmt.Sprintf(problem, args...), Remedy: remedy, Err: kind}
}

// Message names a message of the history.
func Message(index int) string { return fmt.Sprintf("history[%d]", index) }
