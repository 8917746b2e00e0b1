package inject

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/escape"
)

// An Injection is one piece of context for the model that is not in the
// transcript. The zero value of every field but the content is the usual
// choice: state, appended after the user's message.
//
// Injections are keyed by source and Namespace. The injections of one answer
// that share a key are shown together, and are shown again only when any of
// them changes.
type Injection struct {
	// Namespace tells apart the things that one source reports on. It may be empty.
	Namespace string
	// Position says where in the request the injection goes.
	Position Position

	// Text is untrusted. It is escaped and shown in a frame (a reserved tag) that
	// names the source.
	Text string
	// Trusted is the host's own text, shown before Text. If it is a frame and
	// there is no other content, it is shown as it is.
	Trusted escape.Text
	// Media follows the text. At the System position the model gets only a line
	// that mentions it.
	Media []Media

	// Document, unless it is zero, makes the injection a passage that the model
	// can cite by number. Each passage is a separate note: it is not sent again
	// while the model can still see it, whatever other passages come with it.
	Document Document

	// Note marks something that happened or was found, as opposed to state. When
	// a source stops returning state, the model is told that it no longer holds;
	// when it stops returning a note, nothing is said.
	Note bool
	// ID makes the injection an event: a note that is shown once for each ID, even
	// if an earlier event had the same text. If it is still returned after a fold has
	// dropped it, it is shown again. The model does not see the ID.
	ID string
	// PlacedEachCompile makes an AfterUser injection per-request instead of
	// persistent. It follows the newest user message and is paid for in full on
	// every request, but old copies never pile up.
	PlacedEachCompile bool
	// Diff lets a small change to this state be sent as the lines that changed. It
	// suits a long text that changes a little at a time. The state is sent whole
	// again after 20 changes, when the changes outgrow half of it, and after a fold.
	// How well a model follows such changes has not been measured.
	Diff bool
	// Priority decides what is left out when a request cannot hold every
	// injection: the lowest goes first. What a [Required] module says always stays.
	Priority int
}

// Validate returns an error if the position is unknown, or if the injection's
// fields cannot be combined.
func (in Injection) Validate() error {
	switch {
	case !in.Position.known():
		return fmt.Errorf("unknown position %d: use inject.AfterUser or inject.System", int(in.Position))
	case in.Position == System && (in.Note || in.PlacedEachCompile):
		return fmt.Errorf("the %v position holds persistent state: drop Note and PlacedEachCompile, or use inject.AfterUser", System)
	case in.Position == System && in.Document != Document{}:
		return errors.New("a document cannot go in the system prompt: drop the Document, or use inject.AfterUser")
	case in.ID != "" && (in.Position == System || in.Moves()):
		return errors.New("an injection with an ID is a persistent note: drop the ID, or use inject.AfterUser without PlacedEachCompile")
	}
	return nil
}

// Moves reports whether the injection is per-request: placed anew in each
// request, and never replayed.
func (in Injection) Moves() bool { return in.Position == beforeUser || in.PlacedEachCompile }

// IsBlank reports whether the injection has nothing to show. A blank injection
// is ignored.
func (in Injection) IsBlank() bool {
	return len(in.Media) == 0 && strings.TrimSpace(in.Text) == "" && strings.TrimSpace(in.Trusted.String()) == ""
}

// A Position says where an injection goes.
type Position int

const (
	// AfterUser is the default. It appends the injection at the end of the request,
	// where it stays. It costs one cache write when it changes and a cache read
	// from then on. It never breaks the cache, but old copies stay until a fold.
	AfterUser Position = iota

	// System puts the injection in the system prompt, with the operator's
	// authority. A change is appended like AfterUser. Withdrawing it rewrites the
	// system prompt, which costs the whole cache.
	System

	beforeUser

	// BeforeUser puts the injection before the newest user message, anew for each
	// request. The injection and that message are paid for in full every time. On
	// models whose thinking is tied to the prefix, the thinking that followed the
	// injection is lost.
	//
	// Deprecated: Use AfterUser, with PlacedEachCompile for per-request text.
	BeforeUser = beforeUser
)

var positionNames = [...]string{AfterUser: "afterUser", System: "system", beforeUser: "beforeUser"}

func (p Position) known() bool { return p >= 0 && int(p) < len(positionNames) }

// String returns "afterUser", "system" or "beforeUser".
func (p Position) String() string {
	if !p.known() {
		return fmt.Sprintf("Position(%d)", int(p))
	}
	return positionNames[p]
}

// MarshalText returns the position's name.
func (p Position) MarshalText() ([]byte, error) {
	return []byte(p.String()), Injection{Position: p}.Validate()
}

// UnmarshalText reads a position's name.
func (p *Position) UnmarshalText(name []byte) error {
	i := slices.Index(positionNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("unknown position %.40q: use afterUser, system or beforeUser", name)
	}
	*p = Position(i)
	return nil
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
	// Type is a MIME type, such as "image/png".
	Type string
	// Name is the file's name. It may be empty.
	Name string
	// Data is the content itself, not encoded.
	Data []byte
	// URL is where the provider can fetch the content, if there is no Data.
	URL string
}

// A Result is what one source has to say for one request. The host sets Source,
// never the module.
type Result struct {
	// Source is the name of the module, which the model sees.
	Source string
	// Injections is the source's whole state: any state that is missing from it
	// has ended. All the state of a source that has no Result has ended too.
	Injections []Injection
	// Err says why there is no answer. The source then keeps its last state.
	Err error
	// Took is how long the module took to answer or fail. If it was late, that is
	// how long it was waited for.
	Took time.Duration
	// Required says that no request may leave without Injections, as with [Required].
	Required bool
	// Stands says that Injections is the answer for the whole user turn, as with
	// [OncePerTurn]. The answer is then stored with the reply, on its receipt,
	// for the rest of the tool loop.
	Stands bool
	// Skipped says that the source was not asked. The source keeps its last
	// state, and any answer that it gave with Stands in this turn.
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
