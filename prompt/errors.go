package prompt

import (
	"errors"
	"fmt"

	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/wire"
)

// The kinds of [InputError], for errors.Is. A receipt from a later release
// gives history.ErrNewer.
var (
	// ErrInvalid is input or an option that makes no sense, such as a tool with no name.
	ErrInvalid = inputerr.ErrInvalid
	// ErrDamaged is a receipt that storage has cut short or rewritten.
	ErrDamaged = inputerr.ErrDamaged
	// ErrTooLarge is input past one of stet's limits, or a body past the provider's.
	ErrTooLarge = inputerr.ErrTooLarge
)

// An InputError is input that cannot be compiled, even with repairs.
type InputError struct {
	// Place names the culprit, as in `history[3]`, `tool "read"` or `source "clock"`.
	Place string
	// Problem says what is wrong there.
	Problem string
	// Remedy says what to do about it.
	Remedy string
	// Err is the kind of error.
	Err error
}

func (e *InputError) Error() string { return "prompt: " + (*inputerr.Error)(e).Error() }

// Unwrap returns the kind of error.
func (e *InputError) Unwrap() error { return e.Err }

func inputError(err error) error {
	var refusal *inputerr.Error
	if errors.As(err, &refusal) {
		return (*InputError)(refusal)
	}
	return err
}

// A StrictError is a request that [Strict] refused.
type StrictError struct {
	// Request is the refused request, with its report. A host that accepts the
	// cause, such as its own fold, may still send the request.
	Request *Request
}

func (e *StrictError) Error() string {
	var problems []string
	if e.Request.usable() == nil {
		problems = strictProblems(e.Request.summary())
	}
	text := "prompt: strict mode refuses this request"
	if len(problems) > 0 {
		text += ": " + problems[0]
	}
	if len(problems) > 1 {
		text += fmt.Sprintf(" (and %d more in the report)", len(problems)-1)
	}
	return text
}

// isChosen reports whether a break is the known price of something that the host
// asked for in this very request, which strict mode lets pass.
func (c Cause) isChosen() bool { return c == CauseSettings || c == CauseCleanup }

func strictProblems(report Report) []string {
	if report.Break != nil && report.Break.Cause == CauseUpgrade {
		return nil // the host cannot avoid it, nor the repairs that come with it
	}
	var problems []string
	if report.Break != nil && !report.Break.Cause.isChosen() {
		problems = append(problems, printable(report.Break.String()))
	}
	for _, n := range report.Notices {
		if n.Level == wire.Repair && !n.Replayed {
			problems = append(problems, printable(n.String()))
		}
	}
	return problems
}
