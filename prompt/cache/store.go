package cache

import (
	"slices"
	"time"

	"github.com/stet/stet/internal/aging"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// generation is how many entries are written or renewed before the ones that
// have not been are forgotten.
const generation = 200_000

// A store is a provider's cache: a set of prefixes, each with a lifetime.
type store struct {
	entries aging.Map[entry]
	now     int64 // in Unix milliseconds
	timed   bool
}

type entry struct {
	ttl     time.Duration
	expires int64 // in Unix milliseconds, or 0 for never
}

// begin starts a request.
func (s *store) begin(now time.Time) {
	s.now = now.UnixMilli()
	s.timed = !now.IsZero()
	s.entries.Age(generation)
}

func (s *store) find(key digest.Sum) (e entry, found, alive bool) {
	e, found = s.entries.Get(key)
	return e, found, found && (e.expires == 0 || !s.timed || s.now <= e.expires)
}

// keep makes an entry last for at least ttl from now, and reports whether it was
// alive. A ttl of 0 is for ever.
func (s *store) keep(key digest.Sum, ttl time.Duration) bool {
	e, _, alive := s.find(key)
	if !alive {
		e = entry{}
	}
	e.ttl = max(e.ttl, ttl)
	if ttl > 0 && s.timed {
		e.expires = max(e.expires, s.now+ttl.Milliseconds())
	}
	s.entries.Put(key, e, 1)
	return alive
}

// charge applies r to the cache, and returns what the provider would report.
func (s *store) charge(r *request) wire.Usage {
	if matchesTokens(r.model.Cache) {
		return s.chargeTokens(r)
	}
	return s.chargeBreakpoints(r)
}

// chargeTokens reads the longest known prefix, and stores every prefix.
func (s *store) chargeTokens(r *request) wire.Usage {
	rules, life := r.model.Cache, r.lifetime(0)
	u := wire.Usage{Input: r.tokens}
	visit := func(key digest.Sum, tokens int) {
		if tokens >= rules.MinTokens && s.keep(key, life.TTL) {
			u.CacheRead = tokens
		}
	}
	var key digest.Sum
	for i := range r.blocks {
		b := &r.blocks[i]
		if len(b.pieces) > 0 {
			key = key.Text(string(b.role))
		}
		for _, p := range b.pieces {
			visit(key.Sum(p.sum), r.before(i)+p.tokens)
		}
		key = b.key
		if b.kind != cacheread.KindSettings {
			visit(key, b.end)
		}
	}
	if growth := r.outline.MinGrowth; r.tokens-u.CacheRead < growth {
		u.CacheRead = max(u.CacheRead-growth, 0)
	}
	if rules.Step > 0 {
		u.CacheRead -= u.CacheRead % rules.Step
	}
	if end := r.tokens - r.tail; end >= rules.MinTokens {
		u.CacheWrite = end - u.CacheRead
	}
	if life != r.shortest() {
		u.CacheWriteLong = u.CacheWrite
	}
	return u
}

// chargeBreakpoints reads the longest prefix that the provider finds, and writes
// the rest up to the last breakpoint.
func (s *store) chargeBreakpoints(r *request) wire.Usage {
	rules := r.model.Cache
	reads, writes := r.breakpoints()
	writes = slices.DeleteFunc(writes, func(i int) bool { return r.blocks[i].end < rules.MinTokens })

	// A token is billed once, at the longest lifetime that covers it.
	long := r.shortest()
	end, longEnd := 0, 0
	for _, i := range writes {
		end = r.blocks[i].end
		if life := r.lifetime(r.blocks[i].ttl); life != r.shortest() && life.TTL >= long.TTL {
			long = life
			longEnd = end
		}
	}
	hit := s.longest(r, reads, 0)
	found := r.before(hit + 1)

	// A short entry cannot be made to last longer: its tokens are written again.
	longHit := s.longest(r, reads, long.TTL)
	again := max(min(longEnd, found)-r.before(longHit+1), 0)
	for _, i := range writes {
		b := &r.blocks[i]
		if e, _, alive := s.find(b.key); rules.Automatic && alive && r.lifetime(b.ttl).TTL > e.ttl {
			again = max(again, min(b.end, found))
		}
	}

	s.renew(r, hit)
	if again > 0 {
		s.renew(r, longHit)
	}
	for _, i := range writes {
		s.write(r, &r.blocks[i])
	}
	return wire.Usage{
		Input:          r.tokens,
		CacheRead:      found - again,
		CacheWrite:     max(end-found, 0) + again,
		CacheWriteLong: max(longEnd-found, 0) + again,
	}
}

// longest returns the last of the given blocks that ends a living entry with a
// lifetime of at least ttl, or -1.
func (s *store) longest(r *request, blocks []int, ttl time.Duration) int {
	for _, i := range slices.Backward(blocks) {
		if e, _, alive := s.find(r.blocks[i].key); alive && e.ttl >= ttl {
			return i
		}
	}
	return -1
}

// renew notes a read of the entry that ends at block i, unless i is -1.
func (s *store) renew(r *request, i int) {
	if i < 0 {
		return
	}
	e, _, _ := s.find(r.blocks[i].key)
	if r.model.Cache.Automatic {
		e.ttl = r.shortest().TTL // a read does not restart a long lifetime
	}
	s.keep(r.blocks[i].key, e.ttl)
}

// write stores the prefix that ends at a breakpoint.
func (s *store) write(r *request, b *block) {
	ttl := r.lifetime(b.ttl).TTL
	if e, _, alive := s.find(b.key); r.model.Cache.Automatic && alive && ttl <= e.ttl {
		ttl = r.shortest().TTL // only a read
	}
	s.keep(b.key, ttl)
}
