// Package history is the conversation as a host stores it.
//
// A history is a plain []Message that the host owns. It holds what was said,
// and no context that modules injected. That context is recorded in each
// reply's [Message.Receipt], a string from which later requests repeat it.
// Append to a history, slice it to rewind or branch, and store it with
// encoding/json.
//
//	msgs = append(msgs, history.UserText("What is in go.mod?"))
//	// compile, send, accept
//	msgs = append(msgs, reply.Message)
//	for _, call := range reply.Message.Calls() {
//		msgs = append(msgs, history.User(history.Result(call.ID, run(call))))
//	}
//
// Receipts and frames (the host's own tagged text) are trusted and private.
// Pass messages through [ToClient] before showing them, and pass a client's
// messages through [FromClient] before using them.
package history

import "strings"

// A Role says whose turn a message is.
type Role string

// The roles.
const (
	// RoleUser is the user's turn. It also carries tool results.
	RoleUser Role = "user"
	// RoleAssistant is the model's turn.
	RoleAssistant Role = "assistant"
	// RoleSystem is an instruction from the host that holds from its place on.
	RoleSystem Role = "system"
)

// An Actor says who caused a message, for transcripts. The model never sees it.
type Actor string

// The actors.
const (
	// ActorUser is a person.
	ActorUser Actor = "user"
	// ActorAgent is the model.
	ActorAgent Actor = "agent"
	// ActorSystem is the host.
	ActorSystem Actor = "system"
	// ActorTrigger is an event, such as a schedule or a webhook.
	ActorTrigger Actor = "trigger"
)

// A Message is one entry of a conversation. Its stored form is JSON. It has its
// own MarshalJSON, so put it in a named field of a struct rather than embed it.
type Message struct {
	// Role says whose turn the message is.
	Role Role `json:"role"`
	// Blocks is the content, in order.
	Blocks []Block `json:"blocks,omitempty"`

	// Agent names the agent that wrote a reply, where several share a history.
	Agent string `json:"agent,omitempty"`

	// Receipt records what stet added to the request that produced this reply, so
	// that later requests can repeat it. On a fold, it records what must outlast
	// the summarized messages. Store it as an opaque string, unchanged.
	Receipt string `json:"receipt,omitempty"`

	// Issuer names the provider that issued the message. Raw and the Raw of each
	// block are sent to that provider alone.
	Issuer string `json:"issuer,omitempty"`
	// Raw holds that provider's own fields for the whole message, as JSON text.
	Raw string `json:"raw,omitempty"`
	// Paused marks a reply whose turn the provider has not finished. Until the
	// turn is finished, only tool results are put after the reply.
	Paused bool `json:"paused,omitempty"`
	// Unfinished says why a reply ended short of an answer, such as "max_tokens" or
	// "refusal". It is the reply's wire.Stop, and never affects a request.
	Unfinished string `json:"unfinished,omitempty"`

	// Fold makes this message a compaction of those before it.
	Fold *Fold `json:"fold,omitempty"`

	// Actor says who caused the message. It never affects a request.
	Actor Actor `json:"actor,omitempty"`
	// Meta is for the host's own data. It never affects a request.
	Meta map[string]string `json:"meta,omitempty"`
}

// A Fold is a compaction: it shrinks what the model sees of the messages before
// it. Those messages stay whole in storage. Package fold makes folds.
type Fold struct {
	// Keep is how many messages directly before the fold are left as they are.
	Keep int `json:"keep"`
	// Summary, unless blank, is shown in place of all older messages.
	Summary string `json:"summary,omitempty"`
	// ClearResults puts a short placeholder in place of each older tool result.
	ClearResults bool `json:"clear_results,omitempty"`
	// ClearMedia puts a short placeholder in place of each older image or
	// document.
	ClearMedia bool `json:"clear_media,omitempty"`
	// ClearArgs puts a short placeholder in place of each long argument of an older call.
	ClearArgs bool `json:"clear_args,omitempty"`
	// MaxResultBytes, if positive, cuts the middle out of each older result that is
	// longer. Of the folds that set it, the newest decides.
	MaxResultBytes int `json:"max_result_bytes,omitempty"`
	// Spare names the tools whose calls and results are not cleared, one on each line. Of
	// the folds that clear results, the newest decides for all older results.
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
// sent with the system role if the model supports that. Untrusted text never
// is.
//
//	history.System(history.Frame(escape.Const("Answer in French.")))
func System(blocks ...Block) Message {
	return Message{Role: RoleSystem, Actor: ActorSystem, Blocks: blocks}
}

// Text returns the message's text blocks, joined.
func (m Message) Text() string {
	var text strings.Builder
	for i := range m.Blocks {
		if m.Blocks[i].Kind == KindText {
			text.WriteString(m.Blocks[i].Text)
		}
	}
	return text.String()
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
