// Package history is the conversation as a host stores it.
//
// A history is a plain []Message that the host owns. It holds what was said and
// nothing that modules injected: that is on the [Message.Receipt] of each reply.
// Append to it, slice it to rewind or branch, and store it with encoding/json.
//
//	msgs = append(msgs, history.UserText("What is in go.mod?"))
//	// compile, send, accept
//	msgs = append(msgs, reply.Message)
//	for _, call := range reply.Message.Calls() {
//		msgs = append(msgs, history.User(history.Result(call.ID, run(call))))
//	}
//
// Receipts and frames are trusted and private. Pass messages through [ToClient]
// before showing them, and through [FromClient] before believing them.
package history

// A Role says whose turn a message is.
type Role string

// The roles.
const (
	RoleUser      Role = "user" // also carries tool results
	RoleAssistant Role = "assistant"
	RoleSystem    Role = "system" // an instruction from the host, from this place on
)

// An Actor says who caused a message, for transcripts. The model never sees it.
type Actor string

// The actors.
const (
	ActorUser    Actor = "user"
	ActorAgent   Actor = "agent"
	ActorSystem  Actor = "system"
	ActorTrigger Actor = "trigger"
)

// A Message is one entry of a conversation. Its stored form is JSON. It has its
// own MarshalJSON, so put it in a named field of a struct rather than embed it.
type Message struct {
	Role   Role    `json:"role"`
	Blocks []Block `json:"blocks,omitempty"`

	// Agent names the agent that wrote a reply, where several share a history.
	Agent string `json:"agent,omitempty"`

	// Receipt records what the request behind a reply added to the prompt.
	// On a fold, it records what must outlast the summarized messages.
	// Store it as an opaque string, unchanged.
	Receipt string `json:"receipt,omitempty"`

	// Issuer names the provider that can read Raw and the Raw of each block.
	// They are sent to no other.
	Issuer string `json:"issuer,omitempty"`
	// Raw is JSON text with the issuer's own fields for the whole message.
	Raw string `json:"raw,omitempty"`
	// Paused marks a reply whose turn the provider has not finished. Nothing but
	// tool results is put after it until it has.
	Paused bool `json:"paused,omitempty"`

	// Fold makes this message a compaction of those before it.
	Fold *Fold `json:"fold,omitempty"`

	// Actor and Meta are the host's own. They never affect a request.
	Actor Actor             `json:"actor,omitempty"`
	Meta  map[string]string `json:"meta,omitempty"`
}

// A Fold shrinks what the model sees of the messages before it, which stay
// whole in storage. Package fold makes them.
type Fold struct {
	// Keep is how many messages directly before the fold are left as they are.
	Keep int `json:"keep"`
	// Summary, unless blank, is shown in place of all older messages.
	Summary string `json:"summary,omitempty"`
	// ClearResults and ClearMedia put a short note in place of each older tool
	// result, and of each older image or document.
	ClearResults bool `json:"clear_results,omitempty"`
	ClearMedia   bool `json:"clear_media,omitempty"`
	// Spare names the tools whose results are not cleared, one on each line. That of
	// the newest fold that clears applies to all older results.
	Spare string `json:"spare,omitempty"`
}

// User returns a user message.
func User(blocks ...Block) Message { return Message{Role: RoleUser, Blocks: blocks} }

// UserText returns a user message that is just text.
func UserText(text string) Message { return User(Text(text)) }

// Assistant returns an assistant message that has no receipt, such as an
// example, or a reply from before the host used a compiler.
func Assistant(blocks ...Block) Message { return Message{Role: RoleAssistant, Blocks: blocks} }

// System returns an instruction that holds from its place on. Frame blocks are
// sent with the system role where the model takes one; foreign text never is.
//
//	history.System(history.Frame(escape.Const("Answer in French.")))
func System(blocks ...Block) Message {
	return Message{Role: RoleSystem, Actor: ActorSystem, Blocks: blocks}
}

// Text returns the message's text blocks, joined.
func (m Message) Text() string {
	text := ""
	for i := range m.Blocks {
		if m.Blocks[i].Kind == KindText {
			text += m.Blocks[i].Text
		}
	}
	return text
}

// Calls returns the tool calls that the host has to run.
func (m Message) Calls() []Block {
	var calls []Block
	for _, b := range m.Blocks {
		if b.Kind == KindCall {
			calls = append(calls, b)
		}
	}
	return calls
}
