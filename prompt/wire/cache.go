package wire

import (
	"time"

	"github.com/stet/stet/prompt/history"
)

// A CacheReader is a Format that knows how its provider's cache reads a request
// body, whoever made the body. Package cache explains misses and simulates bills
// from this reading. A Format without it gets a plain reading of its JSON, in
// which no setting is part of the cache key.
//
// Reading has two steps, so that a message which is resent is read only once.
type CacheReader interface {
	// CacheOutline lists the settings and items of body, which is a valid JSON
	// object. The error is for a body that is not a request in this format.
	CacheOutline(body string, model *Model) (CacheOutline, error)

	// CacheBlocks splits an item of an outline into blocks. The result may depend
	// on nothing but the Format and the item's Section, Path and JSON.
	CacheBlocks(item CacheItem) ([]CacheBlock, error)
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

// A CacheOutline is a request body in the order in which its provider caches it.
type CacheOutline struct {
	// Model is the model's id, if the body names one.
	Model string
	// Settings equal the Settings of the [Envelope] that the body was made from.
	Settings []CacheSetting
	// Items are the tools, the system prompt and the messages, in that order.
	Items []CacheItem

	// Held is the path of a field that refers to content which the provider holds.
	Held string
	// Continues says that the provider holds the earlier messages too.
	Continues bool

	// MarksEnd says that the body asks for a marker on the last block that can take one.
	MarksEnd bool
	// Explicit says that the body turns off the provider's own breakpoint.
	Explicit bool
	// TTL is the lifetime of entries whose marker names none, or 0 for the default.
	TTL time.Duration

	// JoinsRuns says that a run of calls, or of results, is one position of
	// [CacheRules].LookBack.
	JoinsRuns bool
	// MinGrowth is the number of tokens that a request must add to what it reads.
	// If it adds fewer, that many of the cached tokens are billed in full.
	MinGrowth int
	// TokenScale is how many tokens the model needs for text that is one token to
	// common tokenizers. Zero means 1.
	TokenScale float64
	// ToolTokens is the size of the provider's own instructions for using tools.
	ToolTokens int
}

// A CacheItem is a tool, a message or a part of the system prompt.
type CacheItem struct {
	// Section is the part of the prefix that the item is in.
	Section Section
	// Path locates the item or the array that holds it, as in "messages".
	Path string
	// Index is the item's place in that array, or -1 if Path is the item's own.
	Index int
	// JSON is the item as it is written in the body.
	JSON string
}

// A CacheBlock is the smallest part of a request that can end a cached prefix.
type CacheBlock struct {
	// Path locates the block in its item, as in ".content[0]". It is empty for the whole item.
	Path string
	// JSON is the block as it is written in the body.
	JSON string
	// Canonical is JSON that is equal for all blocks which the provider reads
	// alike. It holds no marker, and is a string for plain text. It is empty for
	// a block that only marks the block before it.
	Canonical string
	// Kind is the kind of a message's block, or empty if no kind fits.
	Kind history.Kind

	// Role is the speaker. A provider's own words for user and assistant are translated.
	Role history.Role
	// Label is whatever else the model sees of the speaker, such as a name.
	Label string
	// Opens says that the block starts a message which the provider does not
	// merge with the message before it.
	Opens bool

	// Text is what the model reads, for counting tokens.
	Text string
	// Media counts the images and documents in the block.
	Media int
	// OtherTokens is an estimate for the media and for encrypted data.
	OtherTokens int

	// Marked says that the block has a cache marker.
	Marked bool
	// TTL is the lifetime that the marker names, or 0.
	TTL time.Duration
	// Uncached says that the model sees the block until a user message follows
	// it, and that it is never part of a cached prefix.
	Uncached bool

	// Tool is the name of the tool that the block defines.
	Tool string
	// Deferred says that the tool stays out of the prompt until a block loads it.
	Deferred bool
	// Loads names the deferred tools that the block brings into the prompt.
	Loads []string
}
