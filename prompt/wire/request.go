package wire

import (
	"time"

	"github.com/stet/stet/prompt/history"
)

// A Request is a prompt in neutral form, legal under its model's traits: every
// call is answered at the start of the next message, in call order; no block or
// message is blank; ids and names are legal; text is escaped; JSON is valid;
// and any Raw data is the model's own. A Format must not modify it.
type Request struct {
	Model  *Model
	Params Params

	// System is the system prompt, as text blocks. Most requests have one.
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

	Messages []Message
}

// A Message is one turn as the model will see it.
type Message struct {
	Role   history.Role
	Blocks []Block
	// Raw is that of the stored message.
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

// The kinds of block that only the compiler writes, in system messages. Name is
// the tool's. An addition has its definition in Tool, unless it only restores a
// tool that is still declared.
const (
	KindAddTool    history.Kind = "add_tool"
	KindRemoveTool history.Kind = "remove_tool"
)

// A Block is a history.Block made ready to send. The text of a frame is in
// Text, and a result has the Name of its call.
type Block struct {
	Kind    history.Kind
	Text    string
	ID      string
	Name    string
	Args    string // always a JSON object
	Raw     string
	Content []Block
	Media   *history.Media
	Tool    *history.Tool
	// CallRaw is the Raw of the call that a result answers.
	CallRaw string
	// Repeat counts the earlier media of the request with this Media's name, for
	// providers that want names to differ.
	Repeat int

	// Source says where the block came from: "user", "assistant", "tool:NAME",
	// "section:NAME", "module:NAME", "host" or "stet".
	Source string
	// Foreign says that it holds text which the host did not write.
	Foreign bool
	// Moving says that later requests will not have it here.
	Moving bool
	// Joined says that its text is sent at the end of the result before it, as
	// Traits.AfterResults asks. A Format gets the result with that text in it.
	Joined bool
	// Mark asks for a cache marker at its end.
	Mark    bool
	IsError bool
	// Redefines says that a KindAddTool block changes a declared tool's definition.
	Redefines bool
}

// Params are the settings of a request. A zero field leaves the choice to the
// provider, or to the format where the provider requires one.
type Params struct {
	MaxTokens int
	Stream    bool
	Thinking  Thinking
	// ShowThinking asks for thinking that a person can read, where the model thinks.
	ShowThinking bool
	// ToolChoice is one of the constants; with ToolsRequired, ToolName may name the tool.
	ToolChoice ToolChoice
	ToolName   string
	// Output is a JSON Schema that the reply is to fit, as JSON text. The compiler
	// asks an [OutputAdapter] how to say so, and adds its fields to Extra.
	Output string
	// Prefill lets a request end with the assistant's words, for the model to continue.
	Prefill bool

	// CacheTTL is the lifetime of cache entries. In a Request it is one of the
	// model's lifetimes, or 0 for the default.
	CacheTTL time.Duration
	CacheKey string

	// Extra is a JSON object of further top-level fields. It is merged over what
	// the format writes for the fields above, object by object.
	Extra string
	// Raw is a JSON object in which an [Importer] notes how a body was spelled, so
	// that the same format can spell it alike. It is empty unless a body was imported.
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
	ToolsAuto     ToolChoice = ""
	ToolsNone     ToolChoice = "none"
	ToolsRequired ToolChoice = "required"
)
