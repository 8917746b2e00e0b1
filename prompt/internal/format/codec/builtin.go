package codec

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// Builtin is what the compiler asks of stet's own formats beyond the contract in
// package wire. A format embeds [Plain], and overrides the methods that apply to it.
type Builtin interface {
	// AdaptOutput says how to ask for a reply that fits params.Output, which is a
	// JSON object. The tools are those of the request, and may not be adapted yet.
	AdaptOutput(model *wire.Model, params wire.Params, tools []history.Tool) Output

	// SearchTool returns the provider's tool that finds deferred tools, and reports
	// whether a request with the given tools needs it added. It is asked only for a
	// model with Traits.SearchesTools.
	SearchTool(tools []history.Tool) (history.Tool, bool)

	// WarmEnvelope is like Envelope, for a request that caches the same prefix and
	// asks for no output and no stream. It reports false if r has no such form.
	WarmEnvelope(r *wire.Request) (wire.Envelope, bool)

	// Repair returns what to send in place of b, and why, under rules that traits
	// cannot state. An empty reason says that b is valid as it is. The first block
	// takes the place of b, and any others follow the results of its turn. Only a
	// result may give more than one block.
	//
	// The outcome may depend on nothing but the arguments, and text that Repair adds
	// must not need escaping. The compiler asks only about blocks that have Raw data,
	// Content or Media, and not about a reply that the provider wrote for this very prefix.
	Repair(before Prefix, b wire.Block) (sent []wire.Block, why string)

	// NoteMessage reports what AppendMessage changes in m, which is message i. Like
	// the bytes, the notices are reused, so that a long history is not read again.
	NoteMessage(m *wire.Message, i int) []wire.Notice

	// RefusesBesideResults reports whether the provider refuses some media in the turn
	// of a tool result. The compiler then puts a short reply before it.
	RefusesBesideResults(*history.Media) bool

	// LacksUploads reports whether the provider keeps no files, so that a file id names nothing.
	LacksUploads() bool

	// TakesRunning reports whether a result may leave its call open for later results.
	TakesRunning(before Prefix, result wire.Block) bool

	// IsSummary reports whether an opaque block of the format's own is a summary that
	// later requests must send first, in place of all that it summarises. The compiler
	// treats a reply that opens with one as a fold.
	IsSummary(b *history.Block) bool

	// FormerServer returns the Model.Server that an earlier release gave the model, if
	// that may differ from today's. Stored receipts name it.
	FormerServer() (server string, ok bool)
}

// BuiltinOf returns what the compiler may ask of any format.
func BuiltinOf(format wire.Format) Builtin {
	if builtin, ok := format.(Builtin); ok {
		return builtin
	}
	return Plain{}
}

// A Prefix is the part of a request that precedes a block.
type Prefix struct {
	Model *wire.Model
	// Tools are those declared so far.
	Tools    []history.Tool
	Messages []wire.Message
}

// An Output is a provider's way to ask for typed output.
type Output struct {
	// Fields is a JSON object of the top-level fields that ask for it, or is empty.
	Fields string
	// Unsupported says why Fields does not hold the schema, if it does not. The
	// compiler then reports that, and puts the schema in the system prompt.
	Unsupported string
	// Notices tells of each constraint that the provider will not enforce.
	Notices []wire.Notice
}

// Plain is the [Builtin] of a provider with none of those features or rules.
type Plain struct{}

// AdaptOutput leaves the schema to the system prompt.
func (Plain) AdaptOutput(*wire.Model, wire.Params, []history.Tool) Output {
	return Output{Unsupported: "this format takes no schema for a reply"}
}

// SearchTool reports false.
func (Plain) SearchTool([]history.Tool) (history.Tool, bool) { return history.Tool{}, false }

// WarmEnvelope reports false.
func (Plain) WarmEnvelope(*wire.Request) (wire.Envelope, bool) { return wire.Envelope{}, false }

// Repair finds every block valid.
func (Plain) Repair(Prefix, wire.Block) ([]wire.Block, string) { return nil, "" }

// NoteMessage reports nothing.
func (Plain) NoteMessage(*wire.Message, int) []wire.Notice { return nil }

// RefusesBesideResults reports false.
func (Plain) RefusesBesideResults(*history.Media) bool { return false }

// LacksUploads reports false.
func (Plain) LacksUploads() bool { return false }

// TakesRunning reports false.
func (Plain) TakesRunning(Prefix, wire.Block) bool { return false }

// IsSummary reports false.
func (Plain) IsSummary(*history.Block) bool { return false }

// FormerServer reports false.
func (Plain) FormerServer() (string, bool) { return "", false }
