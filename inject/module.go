package inject

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
)

// A Module is a source of context.
type Module interface {
	// Inject returns everything the module has to say for this turn, changed or
	// not: the compiler works out what is new. It should return when ctx is done,
	// and may be called for several turns at once.
	Inject(ctx context.Context, turn Turn) ([]Injection, error)
}

// Func adapts a function to a [Module].
type Func func(ctx context.Context, turn Turn) ([]Injection, error)

// Inject calls f.
func (f Func) Inject(ctx context.Context, turn Turn) ([]Injection, error) { return f(ctx, turn) }

// A Declarer is a [Module] with terms of its own, such as a remote server whose
// permissions change while it is registered. Few modules need to be one.
type Declarer interface {
	Module
	// Terms is called once, by [Registry.Add]. From then on the registry reads the
	// result without calling the module, so it sees changes even if the module hangs.
	Terms() *Terms
}

// Declare applies terms to the call that ctx belongs to. A [Declarer] begins its
// Inject with Declare, so that its terms hold when another module wraps it.
func Declare(ctx context.Context, terms *Terms) {
	if c, ok := ctx.Value(callKey{}).(*call); ok && terms != nil {
		c.declare(terms)
	}
}

// Terms are what a module declares about itself. They never widen what the host
// granted. The fields must not change once the module is added.
type Terms struct {
	// Kind is what logs and errors call the source. The default is "module".
	Kind string
	// Timeout replaces the default timeout. The host's [Timeout] option wins.
	Timeout time.Duration
	// MaxBytes replaces the default size budget. The host's [MaxBytes] option wins.
	MaxBytes int

	denied atomic.Pointer[[]Position]
}

// SetDenied replaces the list of positions that the module may not use, whatever
// the host granted. It applies at once, also to gathers that are under way.
func (t *Terms) SetDenied(positions ...Position) {
	positions = slices.Clone(positions)
	t.denied.Store(&positions)
}

func (p Position) deniedBy(t *Terms) bool {
	denied := t.denied.Load()
	return denied != nil && slices.Contains(*denied, p)
}
