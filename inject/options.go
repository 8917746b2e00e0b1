package inject

import (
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
)

// An Option sets how a module runs. Pass it to [Registry.Add].
type Option struct{ apply func(*source) error }

// Timeout sets how long the module has to answer. The default is 15 seconds, and
// anything over 30 seconds counts as 30.
func Timeout(d time.Duration) Option {
	return Option{func(s *source) error {
		s.timeout = d
		s.setsTimeout = true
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
		s.granted = setOf(positions)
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
		s.maxBytes = n
		s.setsMaxBytes = true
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
