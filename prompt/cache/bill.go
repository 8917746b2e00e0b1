package cache

import (
	"slices"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// A Bill is the simulated cost of one or more prompts.
type Bill struct {
	// Input is the number of tokens in the prompts: the sum of Read, Written and
	// Uncached.
	Input int `json:"input"`
	// Read counts the tokens that were read from the cache.
	Read int `json:"read"`
	// Written counts the tokens that were written to the cache.
	Written int `json:"written"`
	// Uncached counts the tokens that were neither read nor written.
	Uncached int `json:"uncached"`
	// Cost is in units of the price of one uncached token. It ignores the higher
	// price of very long prompts. For money, see [Step].Usage.
	Cost float64 `json:"cost"`
}

// Plus returns the sum of two bills.
func (b Bill) Plus(c Bill) Bill {
	return Bill{b.Input + c.Input, b.Read + c.Read, b.Written + c.Written, b.Uncached + c.Uncached, b.Cost + c.Cost}
}

// Relative returns the cost as a multiple of the cost with no cache.
func (b Bill) Relative() float64 {
	if b.Input == 0 {
		return 1
	}
	return b.Cost / float64(b.Input)
}

// charge applies r to the cache, and returns what that costs.
func (s *store) charge(r *request) (Bill, wire.Usage) {
	var u wire.Usage
	var long wire.Lifetime
	if matchesTokens(r.model.Cache) {
		u, long = s.chargeTokens(r)
	} else {
		u, long = s.chargeBreakpoints(r)
	}
	u.Input = r.tokens
	bill := Bill{Input: u.Input, Read: u.CacheRead, Written: u.CacheWrite, Uncached: u.Input - u.CacheRead - u.CacheWrite}
	bill.Cost = float64(bill.Uncached) + float64(bill.Read)*r.model.Cache.ReadPrice +
		float64(u.CacheWrite-u.CacheWriteLong)*max(r.shortest().WritePrice, 1) +
		float64(u.CacheWriteLong)*max(long.WritePrice, 1)
	return bill, u
}

// chargeTokens reads the longest known prefix, and stores every prefix. It also
// returns the lifetime of what it writes.
func (s *store) chargeTokens(r *request) (wire.Usage, wire.Lifetime) {
	rules, life := r.model.Cache, r.lifetime(0)
	var u wire.Usage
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
	if end := r.cacheable(); end >= rules.MinTokens {
		u.CacheWrite = end - u.CacheRead
	}
	if life != r.shortest() {
		u.CacheWriteLong = u.CacheWrite
	}
	return u, life
}

// chargeBreakpoints reads the longest prefix that the provider finds, and writes
// the rest up to the last breakpoint. It also returns the longest lifetime written.
func (s *store) chargeBreakpoints(r *request) (wire.Usage, wire.Lifetime) {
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
		CacheRead:      found - again,
		CacheWrite:     max(end-found, 0) + again,
		CacheWriteLong: max(longEnd-found, 0) + again,
	}, long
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
