package cache

import (
	"slices"
	"time"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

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
