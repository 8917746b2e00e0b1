package wire

import (
	"encoding/json"
	"time"

	"github.com/stet/stet/prompt/history"
)

// A Request is a prompt in neutral form, valid under its model's traits: every
// call is answered at the start of the next message, in call order; no block or
// message is blank; ids and names are valid; text is escaped; JSON is valid;
// and any Raw data is the model's own. A Format must not modify it.
type Request struct {
	// Model is the target, with the traits that the conversation keeps.
	Model *Model
	// Params are the request's settings.
	Params Params

	// System is the system prompt, as text blocks. Most requests have one block.
	System []Block
	// Tools are declared from the start.
	Tools []history.Tool
	// Added are the tools that a KindAddTool block introduces and Tools lacks.
	Added []history.Tool
	// Callable names the tools that may be called now. It is nil unless a tool
	// that is still declared has been removed.
	Callable []string
	// MarkTools asks for a cache marker after Tools, when no fixed System follows them.
	MarkTools bool
	// UncachedEnd says that the blocks after the last marker will probably not be
	// read again, so a provider should not be paid to cache them.
	UncachedEnd bool
	// PrefixKey is the same for all requests with these Tools and this System, live
	// sections aside. It serves as a cache key where one is needed and Params has none.
	PrefixKey string

	// Messages is the conversation, with its injections in place.
	Messages []Message
}

// A Message is one turn as the model will see it.
type Message struct {
	// Role says whose turn the message is.
	Role history.Role
	// Blocks is the content, in order.
	Blocks []Block
	// Raw holds the provider's own fields for the message, as JSON text.
	Raw string
	// Stripped says that thinking was taken out of this reply.
	Stripped bool
	// Expires says that the model sees this system message only until the next user
	// message. It costs nothing after that, but every later request must still have
	// it. It holds only text, takes no cache marker, and needs Traits.ExpiresSystem.
	Expires bool
	// TTL is the lifetime of any marker in this message, or 0 for the default.
	TTL time.Duration
}

// The kinds of block that only the compiler writes, in system messages. In
// both, Name is the tool's name.
const (
	// KindAddTool offers a tool from this place on. Its definition is in Tool,
	// unless the block only restores a tool that is still declared.
	KindAddTool history.Kind = "add_tool"
	// KindRemoveTool withdraws a tool from this place on.
	KindRemoveTool history.Kind = "remove_tool"
)

// A Block is a history.Block made ready to send.
type Block struct {
	// Kind says what the block is, and so which other fields are used.
	Kind history.Kind
	// Text is the text of a text block, a frame, a result or thinking, already
	// escaped where that is needed.
	Text string
	// ID pairs a call with its result.
	ID string
	// Name is the tool of a call, a result or a tool change, or the provider's
	// type for an opaque block.
	Name string
	// Args is a call's arguments. It is always a JSON object.
	Args string
	// Raw is the block as its provider sent it, in JSON, or empty. The Format
	// writes the other fields into it.
	Raw string
	// Content is the rest of a result, after Text.
	Content []Block
	// Media is the content of a media block.
	Media *history.Media
	// Tool is the definition that a KindAddTool block introduces.
	Tool *history.Tool
	// CallRaw is the Raw of the call that a result answers.
	CallRaw string
	// Repeat counts the earlier media of the request with this Media's name, for
	// providers that want names to differ.
	Repeat int

	// Source says where the block came from: "user", "assistant", "tool:NAME",
	// "section:NAME", "module:NAME", "host" or "stet".
	Source string
	// Foreign says that the block holds untrusted text, which the host did not
	// write.
	Foreign bool
	// Moving says that the block is per-request: later requests will not have it
	// here.
	Moving bool
	// Joined says that the block's text is sent at the end of the result before
	// it, as Traits.AfterResults asks. A Format gets the result with that text in
	// it.
	Joined bool
	// Mark asks for a cache marker at the end of the block.
	Mark bool
	// IsError marks the result of a call that failed.
	IsError bool
	// Running says that a result leaves its call open for later results. Only stet's
	// own formats get one.
	Running bool
	// Redefines says that a KindAddTool block changes a declared tool's definition.
	Redefines bool
}

// Params are the settings of a request. A zero field leaves the choice to the
// provider, or to the format where the provider requires a value.
type Params struct {
	// MaxTokens limits the length of the reply.
	MaxTokens int
	// Stream asks for the reply as a stream of events.
	Stream bool
	// Thinking says how much the model should reason.
	Thinking Thinking
	// ShowThinking asks for thinking that a person can read, where the model thinks.
	ShowThinking bool
	// ToolChoice says whether the model may or must call a tool.
	ToolChoice ToolChoice
	// ToolName names the tool that the model must call, with [ToolsRequired]. It
	// may be empty.
	ToolName string
	// Output is a JSON Schema that the reply is to fit, as JSON text. The compiler
	// asks for it: in Extra for stet's own formats, and else in the system prompt.
	Output string
	// SerialCalls allows at most one tool call in a reply.
	SerialCalls bool
	// Prefill lets a request end with the assistant's words, for the model to continue.
	Prefill bool

	// Temperature makes sampling more random as it rises from 0.
	Temperature json.Number
	// TopP samples only from the likeliest tokens that have this much probability together.
	TopP json.Number
	// TopK samples only from this many of the likeliest tokens.
	TopK json.Number
	// Seed asks for the same sampling in each request that has it.
	Seed json.Number
	// PresencePenalty makes a token less likely once it has appeared.
	PresencePenalty json.Number
	// FrequencyPenalty makes a token less likely each time that it appears.
	FrequencyPenalty json.Number
	// StopSequences end the reply where the model writes one of them.
	StopSequences []string
	// User is the host's name for the end user, by which providers trace abuse.
	User string

	// CacheTTL is the lifetime of cache entries. In a Request it is one of the
	// model's lifetimes, or 0 for the default.
	CacheTTL time.Duration
	// CacheKey routes requests to one cache, on providers that take such a key.
	CacheKey string

	// Extra is a JSON object of further top-level fields. It is merged over what
	// the format writes for the fields above, object by object.
	Extra string
	// Raw is a JSON object in which an [Importer] notes how a body was encoded,
	// so that the same format can encode it alike. It is empty unless a body was
	// imported.
	Raw string
}

// Thinking asks the model to reason before it answers. Each format sends the
// nearest thing that its model takes.
type Thinking struct {
	// Effort is a level such as "low", "medium" or "high", or "none" for no thinking.
	Effort string
	// Budget is a number of tokens, for models that take one.
	Budget int
}

// A ToolChoice says whether the model has to call a tool.
type ToolChoice string

// The choices.
const (
	// ToolsAuto leaves the choice to the model.
	ToolsAuto ToolChoice = ""
	// ToolsNone forbids calls.
	ToolsNone ToolChoice = "none"
	// ToolsRequired makes the model call a tool.
	ToolsRequired ToolChoice = "required"
)
