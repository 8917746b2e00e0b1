package wire

import "github.com/stet/stet/prompt/history"

// A CacheReader is a Format that tells how its provider's cache reads a request
// body, whoever made the body. Package cache needs that reading to explain misses
// and to simulate bills, and knows it already for stet's own formats.
type CacheReader interface {
	// CacheOutline returns the [Envelope].Settings that a body was made with, and
	// its blocks in the order in which the provider caches them. The error is for
	// a JSON object that is not a request in this format.
	CacheOutline(body []byte) ([]CacheSetting, []CacheBlock, error)
}

// A Section is one of the three parts of a cached prefix.
type Section int

// The sections, in the order in which providers cache them.
const (
	// SectionTools holds the tool definitions.
	SectionTools Section = iota
	// SectionSystem holds the system prompt.
	SectionSystem
	// SectionMessages holds the conversation.
	SectionMessages
)

// A CacheSetting is a setting that is part of the provider's cache key, and is
// not at its default.
type CacheSetting struct {
	// Path locates the setting, as in "reasoning.effort".
	Path string
	// Value is the setting's JSON, encoded alike for all values that mean the
	// same.
	Value string
	// From is the first section whose cache is lost when the setting changes.
	// With [SectionTools] the whole prefix is lost.
	From Section
	// Routes says that the setting only names a cache, and means nothing to the model.
	Routes bool
}

// A CacheBlock is the smallest part of a request that can end a cached prefix:
// a tool, or a block of the system prompt or of a message.
type CacheBlock struct {
	// Section is the part of the prefix that the block is in.
	Section Section
	// Path locates the block, as in "messages[2].content[0]".
	Path string
	// Role is the speaker. It is empty for a tool.
	Role history.Role
	// Kind is empty for a tool, and for a block that no kind fits.
	Kind history.Kind
	// JSON is the block without any marker. Its spacing and escapes do not matter.
	JSON string
	// Marked says that a cache marker follows the block.
	Marked bool
}
