package history

import (
	"encoding/base64"

	"github.com/stet/stet/escape"
)

// A Kind says what a block is, and so which of its fields are used.
type Kind string

// The kinds of block, each with its fields.
const (
	KindText     Kind = "text"     // Text, Verbatim
	KindFrame    Kind = "frame"    // Frame
	KindMedia    Kind = "media"    // Media
	KindCall     Kind = "call"     // ID, Name, Args
	KindResult   Kind = "result"   // ID, Text, Content, IsError
	KindThinking Kind = "thinking" // Text, as far as it is readable
	KindOpaque   Kind = "opaque"   // Name (the issuer's type), Text (for other providers, outside a reply), Pending
	KindEffort   Kind = "effort"   // Text
)

// A Block is one part of a message.
type Block struct {
	Kind Kind `json:"kind"`

	// Text is foreign: outside a reply, reserved tags in it are escaped.
	Text string `json:"text,omitempty"`
	// Frame is the host's own text, which transcripts hide.
	Frame escape.Text `json:"frame,omitzero"`
	Media *Media      `json:"media,omitempty"`

	// ID pairs a call with its result.
	ID   string `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	// Args is JSON text as the model wrote it. It is a string because
	// json.RawMessage and JSON columns reorder keys and respell numbers.
	Args string `json:"args,omitempty"`
	// Content is the rest of a result, after Text: text, frames, media or opaque blocks.
	Content []Block `json:"content,omitempty"`

	// Raw is JSON text with the issuer's own form of the block: signatures,
	// citations and fields unknown to this package. The fields above are filled
	// into it, so editing them is safe. Thinking without Raw is never sent.
	Raw string `json:"raw,omitempty"`

	IsError bool `json:"is_error,omitempty"`
	// Verbatim exempts Text from escaping, so it can forge frames. It is meant
	// for a brief that one agent writes to another.
	Verbatim bool `json:"verbatim,omitempty"`
	// Pending marks a call to a tool that the provider runs and has not answered.
	Pending bool `json:"pending,omitempty"`
}

// Media is an image, a document or a recording, given by one of Data, URL and FileID.
type Media struct {
	// Type is a MIME type. With a URL or FileID it may be a family, as in "image/*".
	Type string `json:"type"`
	Name string `json:"name,omitempty"`
	// Data is the content in standard base64.
	Data string `json:"data,omitempty"`
	URL  string `json:"url,omitempty"`
	// FileID names an upload held by the message's issuer.
	FileID string `json:"file_id,omitempty"`
}

// Text returns a block of foreign text.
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
