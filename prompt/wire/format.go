// Package wire is the contract between the compiler and a provider's format.
//
// A format is a provider's request and reply JSON. The compiler does everything
// that formats have in common: it pairs calls with results, escapes untrusted
// text, places injections and chooses cache markers, guided by the [Traits] of
// a [Model]. It hands the outcome to a [Format] as a [Request] that is already
// valid for the provider, so a format only has to encode it.
//
// A host meets this package in three places: a Model, which a provider's package
// returns and the host may adjust; the [Reply] that comes back; and the [Notice]
// values in a report. To add a format, implement Format and whichever of
// [Streamer], [Importer], [Checker], [Marker], [ToolAdapter], [CacheReader]
// and [Catalog] apply, and run package wiretest on it.
package wire

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/stet/stet/prompt/history"
)

// A Format encodes requests and decodes replies. Its methods are pure and safe
// for concurrent use. A request's body is its envelope around its messages.
type Format interface {
	// Name identifies the format, as in "anthropic". Receipts depend on it.
	Name() string

	// Envelope encodes everything but the messages.
	Envelope(r *Request) (Envelope, error)

	// AppendMessage appends m to the message array that dst ends in, as any
	// number of elements, with a comma first unless dst ends in "[". The bytes
	// may depend on nothing but m and model, since they are reused in later
	// requests. Apart from the marker itself, they may not depend on Block.Mark.
	AppendMessage(dst []byte, model *Model, m *Message) []byte

	// Decode reads a whole reply. An error body gives a [*ProviderError].
	// The compiler sets the message's Role, Issuer, Agent and Receipt.
	Decode(body []byte) (Reply, error)
}

// An Envelope is a request without its messages.
type Envelope struct {
	// Before is the start of the body. It ends inside the message array.
	Before []byte
	// After is the rest of the body. It starts by closing the message array.
	After []byte
	// Path is where the provider's own API takes the request, as in "/v1/messages".
	Path string
	// Header holds what the body needs, such as beta flags, and no credentials.
	Header http.Header
	// Notices tells of any setting or content that had to be changed.
	Notices []Notice
	// Settings lists the settings, as they are sent, that are part of the
	// provider's cache key. The compiler declares a cache break when any of them
	// changes.
	Settings []CacheSetting
}

// A Marker is a Format with explicit cache markers.
type Marker interface {
	// CanMark reports whether b, in a message of the given role, can end a cached prefix.
	CanMark(role history.Role, b *Block) bool
}

// A ToolAdapter is a Format whose provider does not take every tool definition.
type ToolAdapter interface {
	// AdaptTools returns the tools in the provider's dialect, in order and under
	// the same names, less those that cannot be translated. It reports each loss
	// and does not modify its argument.
	AdaptTools(model *Model, tools []history.Tool) ([]history.Tool, []Notice)
}

// A Streamer is a Format that reads streamed replies.
type Streamer interface {
	// NewAccumulator returns an empty Accumulator for one reply.
	NewAccumulator() Accumulator
}

// An Accumulator builds one reply from the events of a stream.
type Accumulator interface {
	// Add takes one event: its JSON and, where the JSON does not tell, its name.
	// It returns what the event added for a reader to see, which is often nothing.
	// An error event gives a [*ProviderError]. Add does not keep data.
	Add(name string, data []byte) ([]Delta, error)
	// Reply returns the reply so far. If the stream has not ended, it holds the
	// complete blocks only and its Stop is [StopInterrupted].
	Reply() Reply
}

// A Delta is a piece of a streamed reply.
type Delta struct {
	// Text continues the visible text. Joined, the pieces are the finished
	// reply's Message.Text(). A reply that broke off lacks the pieces of its
	// unfinished blocks.
	Text string
	// Thinking continues the readable thinking. It is for showing, not for storing.
	Thinking string
	// Call starts or continues a tool call. It is zero in a delta that has words.
	Call CallDelta
}

// A CallDelta is a piece of a tool call, for showing while the model writes it.
// Run a call only once the finished reply has it.
type CallDelta struct {
	// Index counts the calls of the reply before this one.
	Index int
	// ID is the call's id. Only the first piece has it.
	ID string
	// Name is the tool's name. Only the first piece has it.
	Name string
	// Args continues the JSON text of the arguments.
	Args string
}

// An Importer is a Format that reads request bodies.
type Importer interface {
	// Import takes a request body apart. It fails if the body is not in this format.
	Import(body []byte) (Conversation, error)
}

// A Conversation is a request body taken apart. Cache markers are left out of its blocks.
// Whatever holds Raw data has the format's name as its Issuer.
type Conversation struct {
	// Format is the name of the format that it was read from.
	Format string
	// Model is the model's id, if the body names one.
	Model string
	// System holds each block of the system prompt.
	System []string
	// Attribution is a billing line at the start of System, which the format's own
	// provider takes out. No other provider should get it.
	Attribution string
	// Tools are the tools that the body declares.
	Tools []history.Tool
	// History holds the body's messages.
	History []history.Message
	// Params has every other top-level field of the body in Extra, exactly, for
	// compiling to the same format. The other fields of Params repeat the
	// settings that mean the same in any format.
	Params Params
	// Unshared has the path, as in "metadata.team", of each setting that only
	// Params.Extra holds. Any other format loses these settings.
	Unshared []string
	// Speakers has the name that the body gives to a message's author, by the
	// message's index in History.
	Speakers map[int]string
	// Raw is a JSON object in which the format notes how the body was encoded, so
	// that it can encode the conversation alike. It may be empty.
	Raw string
	// Marked lists the blocks before the first reply that had a cache marker, other
	// than the body's last block. The indexes count through System and then through
	// the blocks of History, and -1 stands for the tools.
	Marked []int
	// Notices tells of anything in the body that the fields above cannot hold.
	Notices []Notice
}

// A Checker is a Format that knows its provider's rejection rules.
type Checker interface {
	// Check lists what the provider would reject in a body, whoever made it. If
	// model has no ID, the model that the body names is looked up. The error is
	// for a body that is not a JSON object.
	//
	// It never guesses, so it passes what it has no rules for: the limits of a model
	// that is Unknown, the inside of a block of an unknown type, and content that
	// the provider holds. The command "stet check" names those.
	Check(body []byte, model Model) ([]Finding, error)
}

// A Finding is one reason for a provider to reject a request.
type Finding struct {
	// Path locates the fault, as in "messages[2].content[0].id".
	Path string `json:"path"`
	// Problem says what is wrong there.
	Problem string `json:"problem"`
	// Remedy says how to put it right.
	Remedy string `json:"remedy"`
}

func (f Finding) String() string { return f.Path + ": " + f.Problem + "; " + f.Remedy }

// A Catalog is a Format with a table of models.
type Catalog interface {
	// Model looks up a model. An unknown id gets cautious traits.
	Model(id string) Model
}

// Import takes apart a request body in the model's format, for prompt.Import. It
// fails if the body is not such a request, or if the format is no [Importer].
func (m Model) Import(body []byte) (Conversation, error) {
	if m.Format == nil {
		return Conversation{}, errors.New("wire: the model has no Format; take the model from a provider's package")
	}
	importer, ok := m.Format.(Importer)
	if !ok {
		return Conversation{}, fmt.Errorf("wire: the format %q reads no request bodies", m.Format.Name())
	}
	return importer.Import(body)
}
