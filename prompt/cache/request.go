package cache

import (
	"slices"
	"strconv"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A request is a body laid out in the order in which the provider caches it.
// It keeps no part of the body alive.
type request struct {
	model wire.Model
	// outline has no Items, and the model among its Settings.
	outline wire.CacheOutline
	blocks  []block
	tokens  int
	// tail counts the tokens that follow the blocks and are never cached.
	tail int
	// stray locates markers on things that are outside the cached prefix.
	stray []string
}

// The kinds of block that no message has.
const (
	kindSettings history.Kind = "settings"
	kindTool     history.Kind = "tool"
)

// A block is the smallest thing that can end a cached prefix. Each section opens
// with a block of kindSettings, which stands for the settings that key the rest.
type block struct {
	*content
	// index is that of the block's item in its array, or -1.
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
	if b.item == nil {
		return ""
	}
	return itemPath(b.item.Path, b.index) + b.subpath
}

func itemPath(path string, index int) string {
	if index < 0 {
		return path
	}
	return path + "[" + strconv.Itoa(index) + "]"
}

func markable(b *block) bool { return b.kind != history.KindThinking && !b.blank }

// part returns the blocks of a section, without its settings.
func (r *request) part(s wire.Section) []block {
	start := 1 + slices.IndexFunc(r.blocks, func(b block) bool { return b.section == s })
	if s == wire.SectionMessages {
		return r.blocks[start:]
	}
	end := start
	for r.blocks[end].section == s {
		end++
	}
	return r.blocks[start:end]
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
	for i := len(r.blocks) - 1; i >= 0 && r.model.Cache.StripsThinking; i-- {
		if b := &r.blocks[i]; b.role == history.RoleUser && b.kind != history.KindResult && b.kind != kindTool {
			return i
		}
	}
	return 0
}

// withoutThinking removes the thinking from the first n blocks, in place.
func withoutThinking(blocks []block, n int) []block {
	if n == 0 {
		return blocks
	}
	kept := blocks[:0]
	opens := false
	for _, b := range blocks[:n] {
		opens = opens || b.opens
		if b.kind != history.KindThinking {
			b.opens = opens
			opens = false
			kept = append(kept, b)
		}
	}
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
