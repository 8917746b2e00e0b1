// Package render holds every word that stet itself shows to a model, and chooses
// how untrusted text is escaped. Both depend on a conversation's render version.
//
// What a released version returns never changes. To reword something, add a
// constant beside the old one and choose between them by the version.
package render

import "github.com/stet/stet/escape"

// A Version numbers the wording and the rules by which a history is rendered.
type Version int

// The versions.
const (
	V1 Version = 1
	V2 Version = 2
	// Newest is the version of a new conversation, unless the host pins another.
	Newest = V2
)

// Tags returns the built-in tags that every conversation of the version reserves.
func (Version) Tags() []escape.Tag { return escape.Reserved() }

// Sealer returns what escapes untrusted text in a conversation that reserves tags.
func (Version) Sealer(tags []escape.Tag) escape.Sealer { return *escape.NewSealer(tags...) }
