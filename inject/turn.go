package inject

import "slices"

// A Turn describes the request that modules are asked about. The compiler's
// Turn method makes a Turn from the history:
//
//	in.Context, err = modules.Gather(ctx, compiler.Turn(conversationID, in))
//
// A host may also fill in just what it knows; every field may be empty. Anything
// else that a host's own modules need can travel in the context.
type Turn struct {
	// Conversation identifies the conversation, for modules that keep state for each.
	Conversation string
	// Agent names the agent that is about to speak.
	Agent string
	// Channel is the agent's home channel, if it is bound to one. See [Registry.IsChannel].
	Channel string
	// ID identifies this one request to the model. A retry has a new ID.
	ID string
	// Index counts the user's turns from 0. The requests of a tool loop share an
	// Index.
	Index int
	// Model is the provider's id of the model that will be asked.
	Model string
	// UserText is the user's message, which is untrusted text. It is empty when the
	// model carries on without a new one, as after tool results.
	UserText string
	// Tokens estimates the size of the request, before any new context. It grows
	// with every request, so round it before putting it in an injection.
	Tokens int
	// Window is the most tokens that a request may hold, or 0 if that is unknown.
	Window int
	// Past is what led up to the request, or nil if the host does not say. Modules
	// share it, and must not change it.
	Past *Past
}

// Past is what a module may know of the history. A module that works from it
// needs no store, and answers the same after a restart and on every replica.
type Past struct {
	// UserText is the text of the user's newest message. Unlike [Turn.UserText],
	// it stays the same through a tool loop.
	UserText string
	// InToolLoop says that the agent has called tools, and that the user has said
	// nothing since.
	InToolLoop bool
	// Recent holds the last 8 messages that have words, oldest first, for making
	// sense of a question such as "and the other one?". It leaves out injections,
	// thinking, tool calls and their results, and whatever a summary has replaced.
	Recent []Message
	// Calls lists the tool calls that the agent has made, oldest first.
	Calls []Call
	// Held lists the state that the module had when the conversation was last
	// summarized. It replaces older calls, which a host need not load. A
	// [Registry] shows each module only its own keys.
	Held []Key
}

// A Message is what a user or an agent said.
type Message struct {
	// Role is "user" or "assistant".
	Role string
	// Agent names the agent that wrote an assistant's message.
	Agent string
	// Text is untrusted.
	Text string
}

// A Call is a tool call that the agent made.
type Call struct {
	// Name is the host's name for the tool.
	Name string
	// Args is the JSON text that the model wrote. It is untrusted, and may be invalid.
	Args string
	// Succeeded says that the call has a result, and that the result is no error.
	Succeeded bool
}

// A Key names one piece of a module's state.
type Key struct {
	// Source is the name under which the module was added.
	Source string
	// Namespace is the namespace of the module's [Injection].
	Namespace string
}

func (t Turn) inToolLoop() bool {
	if t.Past == nil {
		return t.UserText == ""
	}
	return t.Past.InToolLoop
}

// seenBy returns the turn without the keys of other sources.
func (t Turn) seenBy(source string) Turn {
	if t.Past == nil || len(t.Past.Held) == 0 {
		return t
	}
	own := *t.Past
	own.Held = slices.DeleteFunc(slices.Clone(own.Held), func(k Key) bool { return k.Source != source })
	t.Past = &own
	return t
}
