package cacheread

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// An Outline is a request body as its provider's cache reads it. Its strings
// are parts of the body, and keep all of it alive.
type Outline struct {
	// Blocks are in the order in which they are cached. Each section opens with
	// a block of [KindSettings].
	Blocks []Block
	// Aside has the blocks that are in no cached prefix.
	Aside []Block
	// List is the body's array of messages, and Messages are its elements.
	List     jsonx.Span
	Messages []Message
	// Markers counts the cache markers in Blocks and Aside.
	Markers int
	// Foreign says why the body is not a request in this format, or is nil.
	Foreign error
	// Managed says that the body steers the cache by a top-level setting.
	Managed bool
	// Partial says that the provider holds some of the prompt.
	Partial bool
	Pairing Pairing
	Terms
}

// Terms are what a body means for the cache, apart from its blocks.
type Terms struct {
	Vocabulary *Vocabulary
	// Settings equal those of the [wire.Envelope] that the body was made from.
	Settings []wire.CacheSetting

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
	// StripsThinking says that the provider takes out the thinking of earlier turns.
	StripsThinking bool

	// JoinsRuns says that a run of calls, or of results, is one position of
	// [wire.CacheRules].LookBack.
	JoinsRuns bool
	// MinGrowth is the number of tokens that a request must add to what it reads.
	// If it adds fewer, that many of the cached tokens are billed in full.
	MinGrowth int
}

// A Message is one element of the array of messages.
type Message struct {
	jsonx.Span
	Role history.Role
}

// The kinds of block that no message has.
const (
	KindSettings history.Kind = "settings" // stands for the settings that key all that follows
	KindTool     history.Kind = "tool"
)

// RoleTool is the speaker of a result that is a message of its own.
const RoleTool history.Role = "tool"

// A Block is the smallest thing that can end a cached prefix.
type Block struct {
	// Span is the block in the body. It is empty for [KindSettings].
	jsonx.Span
	// Read is what the cache reads of it, which is all but a billing line.
	Read jsonx.Value
	// Place locates the block's message, tool or setting, and Within the block in that.
	Place, Within Place
	Section       wire.Section
	// Kind is empty if no kind fits.
	Kind history.Kind
	Role history.Role
	// Label is whatever else the model sees of the speaker, such as a name.
	Label string
	// ID is that of a call, or of the call that a result answers.
	ID string
	// Name is that of the tool which the block defines or calls. A result may have it too.
	Name string

	// Written digests the block's JSON, markers included.
	Written digest.Sum
	// Content is equal for all blocks that the provider reads alike.
	Content digest.Sum
	// Sum digests Content and the speaker.
	Sum digest.Sum
	// Prefix digests the prompt up to the block's end, less any thinking that the
	// provider is going to take out. So one request extends another if it has the
	// Prefix of the other's last block.
	Prefix digest.Sum

	// Marker is the block's cache marker, as the text of an object's member.
	Marker string
	// TTL is the lifetime that the marker asks for, or 0.
	TTL     time.Duration
	CanMark bool
	// Opens says that the block starts a message which the provider does not merge
	// with the one before. Thinking starts none, since it may be taken out.
	Opens bool
	// Blank says that the block is text with nothing but white space.
	Blank bool
	// Uncached says that the model sees the block until a user message follows it.
	Uncached bool
	// Deferred says that the tool stays out of the prompt until a block loads it.
	Deferred bool
	// Single says that pairing asks nothing of the block: a call needs no result
	// in this body, and a result no call.
	Single bool
	// Interim says that the result leaves its call running, so a later turn may have another.
	Interim bool

	turn  int      // see [Pairing]
	loads []string // the deferred tools that the block brings into the prompt
}

// Path locates the block, as in "messages[2].content[0]".
func (b *Block) Path() string { return b.Place.Path(b.Within) }

// IsReply reports whether the model wrote the block.
func (b *Block) IsReply() bool { return b.Role == history.RoleAssistant }

// IsInput reports whether the block is in a message that is not the model's.
func (b *Block) IsInput() bool {
	return b.Section == wire.SectionMessages && b.Kind != KindSettings && !b.IsReply()
}

// A Place names a member and, unless Index is negative, one of its elements.
type Place struct {
	Member string
	Index  int
}

// Whole returns the place of a whole member.
func Whole(member string) Place { return Place{member, -1} }

func (p Place) String() string {
	if p.Index < 0 {
		return p.Member
	}
	return p.Member + "[" + strconv.Itoa(p.Index) + "]"
}

// Path joins p and a place within it.
func (p Place) Path(within Place) string {
	if within.Member == "" {
		return p.String()
	}
	return p.String() + "." + within.String()
}

// Each yields the elements of a member that is an array, or else its one value.
func Each(member string, v jsonx.Node) iter.Seq2[Place, jsonx.Node] {
	return func(yield func(Place, jsonx.Node) bool) {
		if v.Exists() && !v.IsArray() {
			yield(Whole(member), v)
			return
		}
		for i, element := range v.Items() {
			if !yield(Place{member, i}, element) {
				return
			}
		}
	}
}

// outlineOf reads a body that is known to be valid JSON, for no model in particular.
func outlineOf(f Format, body jsonx.Value) *Outline {
	return Read(&wire.Model{Format: f}, TreeOf(body))
}

// SharedMarkers returns [wire.Conversation].Marked for a request.
func SharedMarkers(f Format, request jsonx.Value) []int {
	if !strings.Contains(string(request), "cache") {
		return nil
	}
	blocks := outlineOf(f, request).Blocks
	blocks = slices.DeleteFunc(blocks, func(b Block) bool { return b.Kind == KindSettings })
	var marked []int
	index := -1
	for i, b := range blocks {
		if b.IsReply() || i == len(blocks)-1 {
			break
		}
		if b.Kind != KindTool {
			index++
		}
		if b.Marker != "" {
			marked = append(marked, index)
		}
	}
	return slices.Compact(marked)
}
