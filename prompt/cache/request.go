package cache

import (
	"slices"
	"sort"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// A request is a body laid out in the order in which the provider caches it.
// It keeps no part of the body alive.
type request struct {
	model wire.Model
	// outline has the model among its Settings.
	outline cacheread.Terms
	blocks  []block
	tokens  int
	// tail counts the tokens that follow the blocks and are never cached.
	tail int
	// replies counts the turns of the assistant.
	replies int
	// stray locates markers on things that are outside the cached prefix.
	stray []string
}

// A block is the smallest thing that can end a cached prefix. Each section opens
// with a block of cacheread.KindSettings, which stands for the settings that key the rest.
type block struct {
	*content
	// index is that of the block's message or tool in its array, or -1.
	index int

	key digest.Sum // of the prefix that ends here
	end int        // tokens in that prefix
	ttl time.Duration

	section wire.Section
	opens   bool // starts a message that the provider does not merge with the last
	marked  bool
}

func (b *block) equal(other *block) bool { return b.sum == other.sum && b.opens == other.opens }

func (b *block) path() string {
	return cacheread.Place{Member: b.member, Index: b.index}.Path(b.within)
}

func markable(b *block) bool { return b.kind != history.KindThinking && !b.blank }

// part returns the blocks of a section, without its settings.
func (r *request) part(s wire.Section) []block {
	return r.blocks[r.start(s)+1 : r.start(s+1)]
}

// start returns the index of a section's settings, or past the last section that of the end.
func (r *request) start(s wire.Section) int {
	return sort.Search(len(r.blocks), func(i int) bool { return r.blocks[i].section >= s })
}

func (r *request) firstMessage() int { return r.start(wire.SectionMessages) + 1 }

// cacheable returns the tokens that could be cached.
func (r *request) cacheable() int { return r.before(len(r.blocks)) }

// commonBlocks returns the number of blocks with which two requests both begin.
func commonBlocks(a, b *request) int {
	return sort.Search(min(len(a.blocks), len(b.blocks)), func(i int) bool { return a.blocks[i].key != b.blocks[i].key })
}

// bytesFrom returns about how much memory r keeps alive, if another request has its first n blocks.
func (r *request) bytesFrom(n int) int {
	bytes := n * blockBytes / 4 // their places, without their content
	for i := n; i < len(r.blocks); i++ {
		bytes += r.blocks[i].bytes()
	}
	return bytes
}

// countReplies counts the runs of the assistant's blocks.
func countReplies(blocks []block) int {
	n := 0
	for i := range blocks {
		if blocks[i].role == history.RoleAssistant && (i == 0 || blocks[i-1].role != history.RoleAssistant) {
			n++
		}
	}
	return n
}

// before returns the tokens that precede block i.
func (r *request) before(i int) int {
	if i == 0 {
		return 0
	}
	return r.blocks[i-1].end
}

// strippedUpTo returns the index before which the provider takes out all thinking:
// that of the user's last own block, on the models that do so, or else 0.
func (r *request) strippedUpTo() int {
	for i := len(r.blocks) - 1; i >= 0 && r.outline.StripsThinking; i-- {
		if b := &r.blocks[i]; b.role == history.RoleUser && b.kind != history.KindResult && b.kind != cacheread.KindTool {
			return i
		}
	}
	return 0
}

// withoutThinking removes the thinking from the first n blocks, in place.
func withoutThinking(blocks []block, n int) []block {
	kept := slices.DeleteFunc(blocks[:n], func(b block) bool { return b.kind == history.KindThinking })
	return append(kept, blocks[n:]...)
}

// changedSettings returns the settings of a section that differ between two
// requests, as pairs. A setting that is at its default has no Value.
func changedSettings(prev, next *request, section wire.Section) [][2]wire.CacheSetting {
	var pairs [][2]wire.CacheSetting
	for _, s := range slices.Concat(next.outline.Settings, prev.outline.Settings) {
		pair := [2]wire.CacheSetting{prev.setting(s), next.setting(s)}
		if s.From == section && pair[0] != pair[1] && !slices.Contains(pairs, pair) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// setting returns r's own value of a setting.
func (r *request) setting(like wire.CacheSetting) wire.CacheSetting {
	for _, s := range r.outline.Settings {
		if s.Path == like.Path && s.From == like.From {
			return s
		}
	}
	like.Value = ""
	return like
}
