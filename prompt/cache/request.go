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

// There are three kinds of cache. One matches any prefix of tokens. One is
// written at markers, and searched for some way back from each. One adds a
// breakpoint of its own to the markers, and is searched at the ends of messages.
func matchesTokens(c wire.CacheRules) bool { return c.Automatic && c.Markers == 0 }
func looksBack(c wire.CacheRules) bool     { return !c.Automatic && c.Markers > 0 }

// lifetime returns the model's lifetime for a marker that asks for ttl.
func (r *request) lifetime(ttl time.Duration) wire.Lifetime {
	choices := r.model.Cache.Lifetimes
	if len(choices) == 0 {
		return wire.Lifetime{WritePrice: 1}
	}
	if ttl == 0 {
		ttl = r.outline.TTL
	}
	return choices[max(slices.IndexFunc(choices, func(l wire.Lifetime) bool { return l.TTL == ttl }), 0)]
}

func (r *request) shortest() wire.Lifetime { return r.lifetime(-1) }

// markers returns the indexes of the marked blocks.
func (r *request) markers() []int {
	var marked []int
	for i := range r.blocks {
		if r.blocks[i].marked {
			marked = append(marked, i)
		}
	}
	return marked
}

// breakpoints returns the blocks at which the cache is searched and written, in order.
func (r *request) breakpoints() (reads, writes []int) {
	rules, marked := r.model.Cache, r.markers()
	if rules.Markers == 0 {
		return nil, nil
	}
	writes = latest(marked, rules.Markers)
	if looksBack(rules) {
		for _, i := range writes {
			reads = append(reads, r.window(i)...)
		}
		return sorted(reads), writes
	}

	const oldestRead, latestRead = 2, 50
	reads = slices.Concat(marked[:min(len(marked), oldestRead)], latest(marked, latestRead))
	if endings, opening := r.endings(); !r.outline.Explicit && len(endings) > 0 {
		const markersBesideOwn, earlierEndings = 3, 20
		writes = slices.Concat(latest(writes, markersBesideOwn), latest(endings, 1))
		reads = slices.Concat(reads, opening, latest(endings, 1+earlierEndings))
	}
	return sorted(reads), sorted(writes)
}

// window returns the blocks that are searched from the marker on block i.
func (r *request) window(i int) []int {
	var window []int
	positions, last := 0, cacheread.KindSettings
	for ; i >= 0; i-- {
		b := &r.blocks[i]
		if b.kind == cacheread.KindSettings {
			continue
		}
		if !r.outline.JoinsRuns || b.kind != last || b.kind != history.KindCall && b.kind != history.KindResult {
			positions++
		}
		if positions > max(r.model.Cache.LookBack, 1) {
			break
		}
		window = append(window, i)
		last = b.kind
	}
	return window
}

// endings returns the blocks at which the provider may put its own breakpoint:
// the ends of user messages, of runs of results, and of the opening instructions.
func (r *request) endings() (endings, opening []int) {
	end := &block{content: &content{}, section: wire.SectionMessages, opens: true}
	for i := range r.blocks {
		b, next := &r.blocks[i], end
		if i+1 < len(r.blocks) {
			next = &r.blocks[i+1]
		}
		switch {
		case b.kind == cacheread.KindSettings:
		case b.section == wire.SectionSystem && next.section != wire.SectionSystem:
			endings = append(endings, i)
			opening = []int{i}
		case b.role == history.RoleUser && (next.opens || next.role != b.role), b.kind == history.KindResult && next.kind != history.KindResult:
			endings = append(endings, i)
		}
	}
	return endings, opening
}

func latest(list []int, n int) []int { return list[max(len(list)-n, 0):] }

func sorted(list []int) []int { return slices.Compact(slices.Sorted(slices.Values(list))) }
