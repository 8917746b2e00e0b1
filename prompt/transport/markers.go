package transport

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/stet/stet/internal/aging"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// hostChoseNoMarkers reports whether the client has marked other requests to the same
// provider, and left this one bare. It may know that nothing will read it. Clients
// that share a Transport are told apart by their user agents and credentials.
func (x *exchange) hostChoseNoMarkers(h http.Header) bool {
	client := digest.Of(x.provider, x.host.format.Name())
	for _, name := range []string{"User-Agent", "Authorization", "X-Api-Key", "Api-Key"} {
		client = client.Text(h.Get(name))
	}
	if x.host.outline.Markers > 0 || x.host.outline.MarksEnd {
		x.firstTime(client)
		return false
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	_, marks := x.noted.Get(client)
	return marks
}

// withMarkers returns r's body with cache markers added in place.
func (r *request) withMarkers(reuse reuse) string {
	e := editor{request: r}
	for _, i := range r.placeMarkers(reuse) {
		b := &r.outline.Blocks[i]
		e.replace(b.Span, r.format.Mark(b, ""))
	}
	return e.done()
}

// placeMarkers returns the blocks that should get a marker.
func (r *request) placeMarkers(reuse reuse) []int {
	rules, blocks := r.model.Cache, r.outline.Blocks
	room := rules.Markers - r.outline.Markers
	if rules.Automatic {
		room-- // the provider marks the end itself
	}
	if room <= 0 || r.outline.Managed || r.outline.Partial {
		return nil
	}

	// Markers go only after the host's, whose lifetime may be longer and so must come first.
	floor := len(blocks)
	for floor > 0 && blocks[floor-1].Marker == "" {
		floor--
	}
	var marked []int
	markBefore := func(end int) {
		for i := end - 1; i >= floor && len(marked) < room; i-- {
			if !blocks[i].CanMark {
				continue
			}
			if !slices.Contains(marked, i) {
				marked = append(marked, i)
			}
			return
		}
	}

	// A host that places markers may have left the end bare on purpose.
	written := reuse.shared
	switch {
	case rules.Automatic:
		written = len(blocks)
	case reuse.pays, !reuse.loses && r.outline.Markers == 0:
		written = len(blocks)
		markBefore(endOf(blocks, wire.SectionMessages))
	}
	if !rules.Automatic || reuse.loses {
		markBefore(reuse.shared) // the provider looks back only so far for the last entry
	}
	// Inside what is written anyway, markers are free, and serve other conversations.
	for _, section := range []wire.Section{wire.SectionSystem, wire.SectionTools} {
		if end := endOf(blocks, section); end <= written {
			markBefore(end)
		}
	}
	return marked
}

// endOf counts the blocks up to the last of a section that is no reply.
func endOf(blocks []block, section wire.Section) int {
	end := len(blocks)
	for end > 0 && (blocks[end-1].Section != section || blocks[end-1].IsReply() || blocks[end-1].Kind == cacheread.KindSettings) {
		end--
	}
	return end
}

// A prefixTable holds digests of recent prompts, to tell how much of a new one the
// provider has seen. It holds no text. Nothing but cache markers and log lines
// depends on it, so losing it, or sharing it between conversations, is harmless.
type prefixTable struct {
	mu sync.Mutex
	// seen has the time at which each prefix was last sent.
	seen aging.Map[time.Time]
	// steps describes requests, by the key that each one's follow-up can work out.
	steps aging.Map[step]
	// restless says, by model and tools, whether the latest follow-up showed a host
	// whose system prompt changes too often for markers to pay.
	restless aging.Map[bool]
}

// A step is a request, as its follow-up needs to know it. Sizes are in bytes.
type step struct {
	whole digest.Sum
	// size is that of the prompt, and sharedSize that of the prefix which had been sent before.
	size, sharedSize int
	// balance is what marking the end of each request would have saved so far
	// in this conversation, over marking only what has been repeated.
	balance float64
	reuse
}

// A reuse says how a request relates to earlier ones.
type reuse struct {
	// shared counts the leading blocks that were sent within the cache's lifetime.
	shared int
	// pays says that marking the end has saved money in this conversation, and
	// loses that it has cost money, in this one or, for a first request, in the host's others.
	pays, loses bool
	// brokenAt is the first block of the last request that this one lacks, or -1.
	// lostBytes is then the size of that request from there on.
	brokenAt, lostBytes int
}

// maxPrefixes bounds each generation of a table's maps.
const maxPrefixes = 1 << 16

// compare relates a request of the named conversation, or of an unknown one, to the earlier
// ones. Calling record makes it one of those, which a refused request must not be.
func (t *prefixTable) compare(r *request, conversation string, now time.Time) (_ reuse, record func()) {
	blocks := r.outline.Blocks
	if r.outline.Partial {
		return reuse{brokenAt: -1}, func() {}
	}
	// Element i of each describes the first i blocks.
	sums := append(make([]digest.Sum, 0, len(blocks)+1), digest.Of(r.format.Name(), r.model.ID))
	sizes := make([]int, 1, len(blocks)+1)
	for i := range blocks {
		sums = append(sums, blocks[i].Prefix)
		sizes = append(sizes, sizes[i]+len(blocks[i].Value))
	}
	keyOf := func(n int) digest.Sum { return sums[0].Text(conversation).Sum(landmark(blocks[:n])) }
	key := keyOf(len(blocks))
	life := defaultLifetime(r.model.Cache)

	t.mu.Lock()
	defer t.mu.Unlock()
	known, alive := t.longestSeen(sums, now, life.TTL)
	s := step{whole: sums[len(blocks)], size: sizes[len(blocks)], sharedSize: sizes[alive]}
	s.reuse = reuse{shared: alive, brokenAt: -1}
	host, system := sums[endOf(blocks, wire.SectionTools)], endOf(blocks, wire.SectionSystem)
	restless, _ := t.restless.Get(host)
	answered, _ := lastReply(blocks) // the length of the request that the newest reply answered
	again, repeats := t.steps.Get(key)
	switch last, follows := t.steps.Get(keyOf(answered)); {
	case repeats && again.whole == s.whole && alive == len(blocks):
		s = again // a retry is sent as the first attempt was
		s.brokenAt = -1
	case follows && answered > 0:
		extends := slices.Contains(sums[:known+1], last.whole) || known >= answered
		if extends && alive == known {
			s.balance = last.balance + (1-r.model.Cache.ReadPrice)*float64(last.size-last.sharedSize)
		} else {
			s.balance = last.balance - (life.WritePrice-1)*float64(max(last.size-s.sharedSize, 0))
		}
		if !extends {
			s.brokenAt, s.lostBytes = known, max(last.size-sizes[known], 0)
		}
		s.pays = s.balance > 0
		s.loses = s.balance < 0
		restless = s.loses && known < system
	case known < system:
		s.loses = restless
	}
	return s.reuse, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.seen.Age(maxPrefixes)
		t.steps.Age(maxPrefixes)
		t.restless.Age(maxPrefixes)
		for _, sum := range sums[1:] {
			t.seen.Put(sum, now, 1)
		}
		t.steps.Put(key, s, 1)
		t.restless.Put(host, restless, 1)
	}
}

// longestSeen counts the blocks of the longest prefix that was ever sent, and of
// the longest that was sent within ttl.
func (t *prefixTable) longestSeen(sums []digest.Sum, now time.Time, ttl time.Duration) (known, alive int) {
	for n := len(sums) - 1; n > 0; n-- {
		sent, ok := t.seen.Get(sums[n])
		if !ok {
			continue
		}
		known = max(known, n)
		if ttl == 0 || now.IsZero() || sent.IsZero() || now.Sub(sent) <= ttl {
			return known, n
		}
	}
	return known, 0
}

func defaultLifetime(rules wire.CacheRules) wire.Lifetime {
	if len(rules.Lifetimes) == 0 {
		return wire.Lifetime{WritePrice: 1}
	}
	return rules.Lifetimes[0]
}

// lastReply returns the bounds of the last run of reply blocks. Both are 0 if there is none.
func lastReply(blocks []block) (start, end int) {
	end = len(blocks)
	for end > 0 && !blocks[end-1].IsReply() {
		end--
	}
	start = end
	for start > 0 && blocks[start-1].IsReply() {
		start--
	}
	return start, end
}

// landmark digests the part of a request that a follow-up is likeliest to repeat
// even if it breaks the cache: the newest reply with the block before it, or the
// first message if there is no reply.
func landmark(blocks []block) digest.Sum {
	start, end := lastReply(blocks)
	if end == 0 {
		first := slices.IndexFunc(blocks, func(b block) bool { return b.IsInput() })
		if first < 0 {
			return 0
		}
		return blocks[first].Sum
	}
	var sum digest.Sum
	for _, b := range blocks[max(start-1, 0):end] {
		sum = sum.Sum(b.Sum)
	}
	return sum
}
