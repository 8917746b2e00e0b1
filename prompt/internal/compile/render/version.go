// Package render holds every word that stet itself shows to a model, and chooses
// how untrusted text is escaped. Both depend on a conversation's render version.
//
// What a released version returns never changes. To reword something, add a
// constant beside the old one and choose between them by the version.
package render

// A Version numbers the wording and the rules by which a history is rendered.
type Version int

// The versions.
const (
	V1 Version = 1
	V2 Version = 2
	// Newest is the version of a new conversation, unless the host pins another.
	Newest = V2
)
