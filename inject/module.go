package inject

import (
	"context"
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

// A Turn says which request context is wanted for. The host fills in what it
// knows; every field may be empty. Anything else that a host's own modules need
// can travel in the context.
type Turn struct {
	// Conversation identifies the conversation, for modules that keep state for each.
	Conversation string
	// Agent names the agent that is about to speak.
	Agent string
	// Channel is the agent's home channel, if it is bound to one. See [Registry.IsChannel].
	Channel string
	// ID identifies this one inference. A retry has a new one.
	ID string
	// Index counts the conversation's turns from 0.
	Index int
	// Model is the provider's id of the model that will be asked.
	Model string
	// UserText is the user's message, which is foreign text. It is empty when the
	// model carries on without a new one, as after tool results.
	UserText string
}

// A Declarer is a [Module] with terms of its own, such as a remote server whose
// permissions change while it is registered. Few modules need to be one.
type Declarer interface {
	Module
	// Terms is called once, by [Registry.Add]. From then on the registry reads the
	// result without calling the module, so it sees changes even if the module hangs.
	Terms() *Terms
}

// Terms are what a module declares about itself. They never widen what the host
// granted. The fields must not change once the module is added.
type Terms struct {
	// Kind is what logs and errors call the source. The default is "module".
	Kind string
	// Timeout replaces the default timeout. The host's [Timeout] option wins.
	Timeout time.Duration

	denied atomic.Uint32 // a positionSet
}

// SetDenied replaces the list of positions that the module may not use, whatever
// the host granted. It applies at once, also to gathers that are under way.
func (t *Terms) SetDenied(positions ...Position) { t.denied.Store(uint32(setOf(positions))) }
