package inject

import "context"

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
	// ID identifies this one inference. A retry has a new one.
	ID string
	// Index counts the conversation's turns from 0.
	Index int
	// Model is the provider's id of the model that will be asked.
	Model string
	// UserText is the newest user message, or empty if the turn has none. It is foreign text.
	UserText string
}
