// Package receipt is the stored record of what one request added to the prompt.
// The README beside this file describes its text.
package receipt

import (
	"cmp"
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/wire"
)

// A Receipt holds rendered text and the digests that say where it still applies.
type Receipt struct {
	Sums Sums `json:"sums"`
	// Seen counts the messages that the request was compiled from, from the first
	// that no summary replaces.
	Seen int `json:"seen,omitempty"`
	// Blocks counts the request's persistent blocks, and Mark those up to its cache marker.
	Blocks int `json:"blocks,omitempty"`
	Mark   int `json:"mark,omitempty"`
	// Size is the estimated tokens of those blocks, and Tokens the provider's count.
	Size   int `json:"size,omitempty"`
	Tokens int `json:"tokens,omitempty"`
	// Scale is how many tokens of text the provider counts for 100 estimated ones, or 0 if that has not changed.
	Scale int `json:"scale,omitempty"`
	// Keyed is the cache-relevant settings as they were sent.
	Keyed Keyed `json:"keyed,omitempty"`
	// At is the time of the request in Unix seconds, or 0 if the host gave none.
	At int64 `json:"at,omitempty"`
	// TTL is the lifetime of its cache entries in seconds, or 0 for the default. It is stored only with At.
	TTL int64 `json:"ttl,omitempty"`
	// Drop counts the valid receipts before this one whose superseded entries the request dropped for good.
	Drop int `json:"drop,omitempty"`

	Ending
	Revoked []Revocation `json:"revoked,omitempty"`
	// Tags are reserved from this request on, beside those of the base.
	Tags []escape.Tag `json:"tags,omitempty"`
	// Base is a [Base] as JSON, which is decoded only if it is the one in use.
	Base RawJSON `json:"base,omitempty"`
	// Patch stands for Base when an earlier base is nearly the same: see [Bases].
	Patch RawJSON `json:"patch,omitempty"`
	// Renamed gives, by call id and then by the host's name for a parameter, the
	// other name that the model wrote for it.
	Renamed map[string]map[string]string `json:"renamed,omitempty"`
	// LastDocument is the highest number of a document in Entries. It outlasts
	// erasure, so that no number is given twice.
	LastDocument int `json:"last_document,omitempty"`
	// Learned is all that refusals have taught the lane. It is nil if an earlier receipt says the same.
	Learned []refusal.Adjustment `json:"learned,omitzero"`
	// Carried is a copy of the reply.
	Carried *history.Message `json:"reply,omitempty"`
	// Unstored says that the request had per-request entries which Entries lacks.
	Unstored bool `json:"unstored,omitempty"`
	// Erased says that text was erased from this receipt or from an earlier one of its agent.
	Erased bool `json:"erased,omitempty"`

	// Edition is that of the release that compiled the request.
	Edition int `json:"-"`
	// ID is the checksum of the stored text.
	ID digest.Sum `json:"-"`
}

// Sums are a receipt's digests.
type Sums struct {
	Lane     digest.Sum // agent and target
	History  digest.Sum // what was seen, and the previous valid receipt; 0 for an imported reply
	Last     digest.Sum // the last message seen
	Base     digest.Sum // the id of the base
	Wire     digest.Sum // the request as rendered, without per-request blocks
	Reply    digest.Sum // the reply's canonical content
	Exact    digest.Sum // the reply as it was received; 0 if it needs a repair
	Thought  digest.Sum // its thinking, and where that stood
	Settings digest.Sum // unread, and 0 after edition 1
	Agent    digest.Sum
	Moving   digest.Sum // the per-request blocks, and where they stood
}

// IsOld reports whether an earlier release wrote the receipt.
func (r *Receipt) IsOld() bool { return r.Edition < Edition }

// Imported reports whether the receipt was made for a reply in an imported
// request. It vouches for the reply's thinking, but adds and cuts nothing.
func (r *Receipt) Imported() bool { return r.Sums.History == 0 }

// An Ending is what a request put at the end of the history that it saw.
type Ending struct {
	Entries []Entry `json:"add,omitempty"`
	// Running lists the calls whose placeholder result says that they still run.
	Running []string `json:"running,omitempty"`
	// Prefill says that the request ended with the assistant's words.
	Prefill bool `json:"prefill,omitempty"`
}

// A Slot says what an entry is, and so how long it lasts.
type Slot string

// The slots.
const (
	State   Slot = "state"
	Note    Slot = "note"
	System  Slot = "system" // a module's part of the system prompt
	Section Slot = "section"
	Tool    Slot = "tool"
	Closing Slot = "closing"
	After   Slot = "after"  // placed each compile
	Before  Slot = "before" // before the newest user message
	// Expiring is like After, but stays in place as a system message that the provider stops showing.
	Expiring Slot = "expiring"
	// Stale says that a module's state could not be refreshed. It is Gone once the module answers again.
	Stale Slot = "stale"
)

var slots = []Slot{State, Note, System, Section, Tool, Closing, After, Before, Expiring, Stale}

// IsState reports whether entries of the slot are what a module has to say until it says something else.
func (s Slot) IsState() bool { return s == State || s == Stale || s == System }

// PerRequest reports whether entries of the slot are placed anew in each request.
func (s Slot) PerRequest() bool { return s == After || s == Before }

// Supersedes reports whether an entry of the slot makes the earlier ones with its key useless.
func (s Slot) Supersedes() bool { return s.IsState() || s == Section }

// ChangesBase reports whether entries of the slot hold only under one base.
func (s Slot) ChangesBase() bool { return s == System || s == Section || s == Tool }

// Position returns the position that a module needs for the slot, if it is a module's.
func (s Slot) Position() (inject.Position, bool) {
	switch s {
	case State, Note, After, Expiring:
		return inject.AfterUser, true
	case System:
		return inject.System, true
	case Before:
		return inject.BeforeUser, true //nolint:staticcheck // deprecated, and still supported
	}
	return 0, false
}

// A Key identifies a unit: the entries that replace each other over time.
type Key struct {
	Slot   Slot   `json:"slot"`
	Source string `json:"source,omitempty"`
	Name   string `json:"name,omitempty"` // of the namespace, section or tool
}

// The sections in which the compiler explains frames, where the host does not.
const (
	GuideSection = "stet-guide"
	TagsSection  = "stet-tags"
)

// ExplainsFrames reports whether k is one of those sections.
func (k Key) ExplainsFrames() bool {
	return k.Slot == Section && (k.Name == GuideSection || k.Name == TagsSection)
}

// Label returns the key as a wire.Block's Source.
func (k Key) Label() string {
	switch k.Slot {
	case Section, Tool:
		return string(k.Slot) + ":" + k.Name
	case Closing:
		return k.Source
	}
	return "module:" + k.Source
}

// An Entry is one addition, already rendered.
type Entry struct {
	Key
	Text string `json:"text,omitempty"`
	// Change, if set, is shown in place of Text. It gives the lines that differ from the entry before.
	Change string          `json:"change,omitempty"`
	Media  []history.Media `json:"media,omitempty"`
	Tool   *PinnedTool     `json:"tool,omitempty"`
	// ID names an event: a note that is shown once, whatever else its key holds.
	ID string `json:"id,omitempty"`
	// Document is set for a passage that the model can cite.
	Document *Document `json:"document,omitempty"`
	// Frames lists the tags that the host itself wrote in Text, of those that not
	// every conversation reserves.
	Frames []escape.Tag `json:"frames,omitempty"`

	// Host says that Text holds no untrusted text.
	Host bool `json:"host,omitempty"`
	// Gone says that the unit no longer holds.
	Gone bool `json:"gone,omitempty"`
	// Hidden says that the entry records a module's state and was not appended.
	Hidden bool `json:"hidden,omitempty"`
	// Stands says that the entry is part of its source's answer for the whole user turn.
	Stands bool `json:"stands,omitempty"`
	// Priority is that of the injection. It counts again when the entry is restated.
	Priority int `json:"priority,omitempty"`
	// Introduces says that no earlier receipt has the number of Document.
	Introduces bool `json:"-"`
	// Redefines says that Tool replaces another definition.
	Redefines bool `json:"redefines,omitempty"`
}

// Shows returns the text that the model reads.
func (e *Entry) Shows() string { return cmp.Or(e.Change, e.Text) }

// Holds reports whether a unit says something that has not been withdrawn.
func Holds(unit []Entry) bool { return len(unit) > 0 && !unit[0].Gone }

// Same reports whether two units would show the model the same thing.
func Same(a, b []Entry) bool {
	return slices.EqualFunc(a, b, func(x, y Entry) bool {
		return x.Text == y.Text && x.Gone == y.Gone && slices.Equal(x.Media, y.Media)
	})
}

// A Revocation takes a source's entries at one position out of all earlier receipts.
type Revocation struct {
	Source   string          `json:"source"`
	Position inject.Position `json:"position"`
}

// Covers reports whether the revocation applies to a unit.
func (r Revocation) Covers(k Key) bool {
	position, ok := k.Slot.Position()
	return ok && position == r.Position && k.Source == r.Source
}

// A Document is the number under which an entry is shown, and what the number stands for.
type Document struct {
	Number int    `json:"number"`
	Title  string `json:"title,omitempty"`
	Source string `json:"source,omitempty"`
}

// LastDocument returns the highest number of a document in entries, or 0.
func LastDocument(entries []Entry) int {
	last := 0
	for i := range entries {
		if d := entries[i].Document; d != nil {
			last = max(last, d.Number)
		}
	}
	return last
}

// Keyed digests the settings that are part of a provider's cache key. It has
// keyedBits bits for each section of the prompt that a change would cost, so
// that two values tell how much of the cache is lost. Default settings give 0.
type Keyed uint64

const keyedBits = 20

var keyedSections = [...]wire.Section{wire.SectionTools, wire.SectionSystem, wire.SectionMessages}

// With returns k with one more setting. The order of settings does not matter.
func (k Keyed) With(s wire.CacheSetting) Keyed {
	for i, section := range keyedSections {
		if s.From == section {
			k ^= Keyed(digest.Of(s.Path, s.Value)) % (1 << keyedBits) << (i * keyedBits)
		}
	}
	return k
}

// FirstChange returns the first section whose settings differ between k and other.
func (k Keyed) FirstChange(other Keyed) (from wire.Section, changed bool) {
	for i, section := range keyedSections {
		if (k^other)>>(i*keyedBits)%(1<<keyedBits) != 0 {
			return section, true
		}
	}
	return from, false
}
