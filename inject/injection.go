package inject

import "github.com/stet/stet/escape"

// An Injection is one piece of context. The zero value of every field but the
// content is the usual choice: state, appended after the user's message.
//
// Injections are keyed by source and Namespace. Those of one answer that share
// a key are a unit, which is shown again only when any part of it changes.
type Injection struct {
	// Namespace tells apart the things that one source reports on. It may be empty.
	Namespace string
	Position  Position

	// Text is foreign. It is escaped and shown in a frame that names the source.
	Text string
	// Trusted is the host's own text, shown before Text. If it is a frame and
	// there is no other content, it is shown as it is.
	Trusted escape.Text
	// Media follows the text. The System position carries only a note of it.
	Media []Media

	// Document, unless it is zero, makes the injection a passage that the model can
	// cite by number. A passage is a note of its own: it is not sent again while the
	// model can still see it, whatever is found beside it.
	Document Document

	// Note marks something that happened or was found, as opposed to state. When
	// a source stops returning state, the model is told that it no longer holds;
	// when it stops returning a note, nothing is said.
	Note bool
	// ID makes the injection an event: a note that is shown once for each ID, even
	// if an earlier event had the same text. The model does not see the ID.
	ID string
	// PlacedEachCompile keeps an AfterUser injection out of the lasting prompt.
	// It follows the newest user message and is paid for in full on every
	// request, but old copies never pile up.
	PlacedEachCompile bool
}

// A Document says where a passage comes from. Both fields are untrusted, and the
// model sees them. Passages with an equal Document share one number, which stays the
// same through the conversation. Function prompt.Documents maps the numbers back.
type Document struct {
	// Title is the document's name for people.
	Title string
	// Source is where the document is: a URL, a path or an id.
	Source string
}

// Media is an image, a document or a recording, given by Data or by URL.
type Media struct {
	Type string // a MIME type
	Name string
	Data []byte
	URL  string
}

// A Result is what one source has to say for one request. The host sets Source,
// never the module.
type Result struct {
	Source string
	// Injections is the source's whole state: what is missing from it is gone.
	// So is all state of a source that has no Result.
	Injections []Injection
	// Err says why there is no answer. The source then keeps its last state.
	Err error
	// Stands says that Injections is the answer for the whole user turn, as with
	// [OncePerTurn]. The reply's receipt then keeps the answer for the tool loop.
	Stands bool
	// Skipped says that the source was not asked. It keeps its last state, and the
	// rest of an answer that Stands.
	Skipped bool
	// Revoked lists positions that the source may not use. Whatever it put there
	// earlier is taken out of this agent's prompt for good, as a declared cache break.
	// Stored receipts and other agents' prompts keep the text: prompt.Erase removes it.
	Revoked []Position
}

// Revoke returns a Result that takes all of a source's text out of one agent's
// prompt. To remove the text from storage and for all agents, use prompt.Erase.
func Revoke(source string) Result {
	return Result{Source: source, Revoked: []Position{AfterUser, System, beforeUser}}
}
