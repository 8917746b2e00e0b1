package cache

import (
	"fmt"
	"slices"

	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// Advice points at a cost that is not a cache break: markers that are missing
// or badly placed, or an entry that expired. The wording of Detail and Fix may
// change between releases.
type Advice struct {
	// Cause names the kind of cost.
	Cause Cause `json:"cause"`
	// Path locates the cost in the request, as in "messages[2].content[0]".
	Path string `json:"path"`
	// Detail says what happened.
	Detail string `json:"detail"`
	// Fix says how to avoid the cost.
	Fix string `json:"fix"`
}

func (a Advice) String() string {
	return fmt.Sprintf("%s at %s: %s\n  fix: %s", a.Cause, a.Path, a.Detail, a.Fix)
}

type adviser []Advice

// add gives each cause once for a request.
func (list *adviser) add(cause Cause, path, format string, args ...any) {
	if !slices.ContainsFunc(*list, func(a Advice) bool { return a.Cause == cause }) {
		*list = append(*list, Advice{cause, path, fmt.Sprintf(format, args...), fixes[cause]})
	}
}

// advise looks at r before it changes the cache.
func advise(entries *store, p placement, r *request) []Advice {
	var list adviser
	if r.outline.Held != "" {
		list.add(HeldByProvider, r.outline.Held, "the provider holds part of this prompt, which the figures leave out")
	}
	if r.model.Cache.Markers > 0 {
		list.markers(r)
	}
	if p.previous == nil {
		return list
	}
	switch b := p.unshared; {
	case b == nil:
	case b.Cause == SideRequest:
		list.add(SideRequest, b.Path,
			"a request about a conversation has its own tools or system prompt, so it cannot read the conversation's cache")
	default:
		list.add(b.Cause, b.Path, "conversations cannot share their opening, since %s", b.Detail)
	}
	if common := commonBlocks(p.previous, r); losesThinking(p.previous, r, common) {
		list.add(ThinkingStripped, p.previous.blocks[common].path(),
			"this model drops earlier thinking at a new user message, and with it the cache of the last turn")
	} else {
		list.reach(entries, p, r, common)
	}
	return list
}

// markers judges where one request has its markers.
func (list *adviser) markers(r *request) {
	rules, marked := r.model.Cache, r.markers()
	for _, path := range r.stray {
		list.add(MisplacedMarker, path, "a marker is on something that is outside the cached prefix")
	}
	for n, i := range marked {
		b := &r.blocks[i]
		if !markable(b) {
			list.add(MisplacedMarker, b.path(), "thinking and empty text cannot carry a marker")
		}
		if !looksBack(rules) {
			continue
		}
		if n == rules.Markers {
			list.add(TooManyMarkers, b.path(), "the request has %d markers, and the provider takes %d", len(marked), rules.Markers)
		}
		if n > 0 && r.lifetime(b.ttl).TTL > r.lifetime(r.blocks[marked[n-1]].ttl).TTL {
			list.add(LifetimeOrder, b.path(), "this marker has a longer lifetime than the one before it, which the provider refuses")
		}
	}

	_, writes := r.breakpoints()
	last := &r.blocks[len(r.blocks)-1]
	switch {
	case len(writes) == 0 && last.end >= max(rules.MinTokens, 1):
		list.add(MissingMarker, last.path(), "the request has no cache marker, so nothing is cached")
	case len(marked) > 0 && r.blocks[writes[len(writes)-1]].end < rules.MinTokens:
		b := &r.blocks[writes[len(writes)-1]]
		list.add(BelowMinimum, b.path(),
			"the marked prefix has about %d tokens, and the model caches none under %d", b.end, rules.MinTokens)
	}
}

// reach explains why r cannot read all that it shares with the last request.
func (list *adviser) reach(entries *store, p placement, r *request, common int) {
	rules, last := r.model.Cache, p.previous
	for common > 0 && r.blocks[common-1].kind == cacheread.KindSettings {
		common--
	}
	if common == 0 {
		return
	}
	stored := common - 1 // the end of the longest shared prefix that has an entry
	for ; stored >= 0; stored-- {
		if _, found, _ := entries.find(r.blocks[stored].key); found {
			break
		}
	}
	reads, writes := r.breakpoints()
	if stored >= 0 {
		b := &r.blocks[stored]
		if _, _, alive := entries.find(b.key); !alive {
			list.add(Expired, b.path(), "the entry of about %d tokens that ends here had expired", b.end)
		} else if len(writes) > 0 && !slices.Contains(reads, stored) {
			list.add(DistantMarker, b.path(), "the entry of about %d tokens that ends here is not within reach of a marker", b.end)
		}
	}

	end := &r.blocks[common-1]
	_, written := last.breakpoints()
	unread := end.end - r.before(stored+1)
	if len(written) == 0 || unread == 0 || end.end < rules.MinTokens {
		return
	}
	switch newest := written[len(written)-1]; {
	case newest >= common && p.broken == nil && unread >= max(rules.MinTokens, 1):
		list.add(MissingMarker, end.path(), "about %d tokens are shared with an earlier request, but had no marker after them", unread)
	case newest >= common && p.broken != nil && end.section == wire.SectionMessages:
		list.add(WastedMarker, last.blocks[newest].path(),
			"the last request was cached up to a block that did not last, so about %d tokens that did cannot be read", unread)
	case newest < common && unread >= max(rules.MinTokens, 1):
		list.add(MissingMarker, end.path(), "about %d tokens were sent again unchanged, but had no marker after them", unread)
	}
}
