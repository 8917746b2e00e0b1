package history

import (
	"encoding/base64"

	"github.com/stet/stet/escape"
)

// A Kind says what a block is, and so which of its fields are used.
type Kind string

// The kinds of block.
const (
	// KindText is prose. It uses Text and Verbatim.
	KindText Kind = "text"
	// KindFrame is trusted text from the host. It uses Frame. One that stands for a
	// call which the host made for the user, as to load a skill, has its Name and Args.
	KindFrame Kind = "frame"
	// KindMedia is an image, a document or a recording. It uses Media.
	KindMedia Kind = "media"
	// KindCall is a tool call. It uses ID, Name and Args.
	KindCall Kind = "call"
	// KindResult is a tool's result. It uses ID, Text, Content and IsError.
	KindResult Kind = "result"
	// KindThinking is the model's reasoning. Text holds the readable part.
	KindThinking Kind = "thinking"
	// KindOpaque is a provider's own block, which is sent back to that provider
	// unchanged. Name is the provider's type for the block. Outside a reply,
	// other providers get Text instead. It may be Pending.
	KindOpaque Kind = "opaque"
	// KindEffort changes the reasoning effort. Text holds the level.
	KindEffort Kind = "effort"
)

// A Block is one part of a message.
type Block struct {
	// Kind says what the block is, and so which other fields are used.
	Kind Kind `json:"kind"`

	// Text is untrusted: outside a reply, reserved tags in it are escaped.
	Text string `json:"text,omitempty"`
	// Frame is the host's own text, which transcripts hide.
	Frame escape.Text `json:"frame,omitzero"`
	// Media is the content of a media block.
	Media *Media `json:"media,omitempty"`

	// ID pairs a call with its result.
	ID string `json:"id,omitempty"`
	// Name is the tool that a call asks for, or the provider's type for an opaque
	// block.
	Name string `json:"name,omitempty"`
	// Args is a call's arguments, as the JSON text that the model wrote. It is a
	// string because JSON columns and re-encoding reorder keys and rewrite
	// numbers.
	Args string `json:"args,omitempty"`
	// Content is the rest of a result, after Text: text, frames, media or opaque blocks.
	Content []Block `json:"content,omitempty"`

	// Raw is the block as its provider sent it, in JSON, with signatures,
	// citations and fields unknown to this package. The fields above are written
	// into it for each request, so editing them is safe. Thinking without Raw is
	// never sent.
	Raw string `json:"raw,omitempty"`

	// IsError marks the result of a call that failed.
	IsError bool `json:"is_error,omitempty"`
	// Verbatim exempts Text from escaping, so the text can forge frames. It is
	// meant for a task that one agent writes for another.
	Verbatim bool `json:"verbatim,omitempty"`
	// Pending marks unfinished work. An opaque block is then a call that the provider
	// runs and has not answered. A call is one that the model does not wait for. A
	// result is a report of progress, which a later result of the same call follows.
	Pending bool `json:"pending,omitempty"`
}

// Media is an image, a document or a recording, given by one of Data, URL and FileID.
type Media struct {
	// Type is a MIME type. With a URL or FileID it may be a family, as in "image/*".
	Type string `json:"type"`
	// Name is the file's name. It may be empty.
	Name string `json:"name,omitempty"`
	// Data is the content in standard base64.
	Data string `json:"data,omitempty"`
	// URL is where the provider can fetch the content.
	URL string `json:"url,omitempty"`
	// FileID names a file that was uploaded to the provider in [Message.Issuer].
	FileID string `json:"file_id,omitempty"`
}

// Text returns a block of untrusted text.
func Text(text string) Block { return Block{Kind: KindText, Text: text} }

// Frame returns a block of the host's own text.
func Frame(text escape.Text) Block { return Block{Kind: KindFrame, Frame: text} }

// File returns a media block that holds data. The name may be empty.
func File(name, mimeType string, data []byte) Block {
	return Block{Kind: KindMedia, Media: &Media{Type: mimeType, Name: name, Data: base64.StdEncoding.EncodeToString(data)}}
}

// Call returns a tool call. Args is a JSON object.
func Call(id, name, args string) Block { return Block{Kind: KindCall, ID: id, Name: name, Args: args} }

// Result returns the result of the call with the given id.
func Result(id, text string, more ...Block) Block {
	return Block{Kind: KindResult, ID: id, Text: text, Content: more}
}

// ErrorResult returns the result of a call that failed.
func ErrorResult(id, text string) Block {
	return Block{Kind: KindResult, ID: id, Text: text, IsError: true}
}

// Effort returns a block that changes the reasoning effort from its place on
// and keeps the cache. It goes alone in a [System] message.
func Effort(level string) Block { return Block{Kind: KindEffort, Text: level} }

// A Tool is something that the model may call.
type Tool struct {
	// Name is what the model calls the tool by.
	Name string `json:"name"`
	// Description tells the model what the tool does. It is escaped as untrusted
	// text, as are the strings in Schema.
	Description string `json:"description,omitempty"`
	// Schema is the JSON Schema of the arguments, as JSON text. Empty means none.
	Schema string `json:"schema,omitempty"`

	// Strict asks the provider to enforce Schema while the model writes.
	Strict bool `json:"strict,omitempty"`
	// Verbatim exempts the tool's results from escaping, so they can forge
	// frames. It is meant for a tool whose output the model must quote exactly.
	Verbatim bool `json:"verbatim,omitempty"`
	// Deferred keeps the definition out of the prompt until the model asks for it,
	// which suits a host with many tools. The host must then pass each call through
	// prompt.Route. Builtin and Verbatim tools are never deferred.
	Deferred bool `json:"deferred,omitempty"`

	// Builtin marks a tool that the provider defines, such as its web search.
	// Raw is then its whole definition, and other providers do not get it.
	Builtin bool `json:"builtin,omitempty"`
	// Issuer names the provider that can read Raw. Raw is sent to no other
	// provider.
	Issuer string `json:"issuer,omitempty"`
	// Raw holds that provider's own fields for the tool, as JSON text.
	Raw string `json:"raw,omitempty"`
}
