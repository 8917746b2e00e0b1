package caching

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// A Cleanup drops superseded copies of injections. The zero Cleanup drops nothing.
type Cleanup struct {
	// Reach counts the newest valid receipts whose superseded copies are dropped.
	Reach int
	// Copies lists what is dropped, in order.
	Copies []layout.Copy
	// readAt counts the persistent blocks that the provider can still read from its cache.
	readAt int

	// First is the first request whose copies can be dropped, now or later.
	First int
	// volatile lists the units that changed in the last request and again in this one.
	volatile []receipt.Key
}

// decideCleanup applies the rent rule. Each request pays the read price for the superseded
// copies that it carries. They are dropped once that rent adds up to the price of
// writing again what follows them, which is nothing if the cache is cold.
func (p *Policy) decideCleanup(in *layout.Input, laidOut *layout.Layout) Cleanup {
	l := in.Ledger
	now := len(l.Valid)
	first := firstDroppable(in)
	copies := findSuccessors(laidOut.Copies, first)
	c := Cleanup{First: first}
	for _, old := range copies {
		if old.Request == now-1 && old.next == now {
			c.volatile = append(c.volatile, old.Key)
		}
	}
	// Another break gets a request of its own, so that each has one cause.
	last := l.Newest()
	if now == 0 || last != l.Items[l.Valid[now-1]].Receipt || !laidOut.Matches(last) {
		return c
	}

	// The provider can go on from the last request's anchor, or from its end.
	anchor := anchorOf(copies, now-1)
	for _, from := range [...]int{first, anchor.Request, now - 1} {
		stale := superseded(copies, max(from, first))
		if len(stale) == 0 {
			continue
		}
		readAt, cached := cachedSpan(&in.Model.Cache, last, stale[0].At, anchor.At)
		if p.Cold || p.rentIsPaid(in, laidOut, stale, readAt, cached) {
			c.drop(stale, now)
			c.readAt = readAt
			break
		}
	}
	return c
}

func (c *Cleanup) drop(stale []link, now int) {
	c.Reach = now - stale[0].Request
	for _, old := range stale {
		c.Copies = append(c.Copies, old.Copy)
	}
}

// Dropped returns the copies as a set.
func (c *Cleanup) Dropped() map[replay.CopyID]bool {
	dropped := make(map[replay.CopyID]bool, len(c.Copies))
	for _, old := range c.Copies {
		dropped[old.CopyID] = true
	}
	return dropped
}

// anchor returns the count of persistent blocks before the copy that the next
// clean-up will probably begin with, or 0. After is the request with c applied.
func (c *Cleanup) anchor(after *layout.Layout, now int) int {
	return anchorOf(findSuccessors(after.Copies, c.First), now).At
}

// volatileAt returns the count of persistent blocks before the request's first volatile
// copy, or 0. The next request will probably drop that copy, so it is not worth caching.
func (c *Cleanup) volatileAt(after *layout.Layout, now int) int {
	at := 0
	for _, added := range slices.Backward(after.Copies) {
		if added.Request < now {
			break
		}
		if slices.Contains(c.volatile, added.Key) {
			at = added.At
		}
	}
	return at
}

// firstDroppable returns the first request whose copies no thinking that must be kept has seen.
// The provider needs the thinking of an unfinished tool loop whatever the host allows.
func firstDroppable(in *layout.Input) int {
	l := in.Ledger
	if !in.Plan.Model.Traits.BindsThinking {
		return 0
	}
	for n, i := range slices.Backward(l.Valid) {
		if in.MayLoseThinking && i < l.LoopStart {
			break
		}
		if l.Items[i].Receipt.Sums.Thought != 0 {
			return n + 1
		}
	}
	return 0
}

// A link is a copy, and the request that superseded it, or 0.
type link struct {
	layout.Copy
	next int
}

// findSuccessors links the copies that were added by request first or later.
func findSuccessors(copies []layout.Copy, first int) []link {
	for len(copies) > 0 && copies[0].Request < first {
		copies = copies[1:]
	}
	links := make([]link, len(copies))
	later := map[receipt.Key]*link{}
	for i, c := range slices.Backward(copies) {
		links[i].Copy = c
		if next := later[c.Key]; next != nil && next.Request > c.Request && !next.IsChange {
			links[i].next = next.Request
		} else if next != nil { // two parts of one unit, or a copy and a change to it
			links[i].next = next.next
		}
		later[c.Key] = &links[i]
	}
	return links
}

// superseded returns the superseded copies that were added by request from or later.
func superseded(copies []link, from int) []link {
	return slices.DeleteFunc(slices.Clone(copies), func(c link) bool { return c.next == 0 || c.Request < from })
}

// anchorOf returns the copy before which the given request keeps a cache marker:
// the oldest that is superseded by then, or else the first of the newest copies.
func anchorOf(copies []link, request int) layout.Copy {
	var newest layout.Copy
	for i, c := range copies {
		switch {
		case c.Request > request:
			return newest
		case c.next != 0 && c.next <= request:
			return c.Copy
		case i == 0 || c.Request > newest.Request && !c.IsChange:
			newest = c.Copy
		}
	}
	return newest
}

// cachedSpan returns two counts of persistent blocks: what the provider can read of a
// request that changes after block change, and what it could read with no change.
func cachedSpan(rules *wire.CacheRules, last *receipt.Receipt, change, anchor int) (readAt, cached int) {
	switch {
	case rules.Markers == 0:
		return change, last.Blocks
	case last.Mark <= change:
		return last.Mark, last.Mark
	case anchor <= change:
		return anchor, last.Mark
	}
	return 0, last.Mark
}

// horizon is how many more requests a cache can be expected to stay warm. In traces of
// coding agents it is 20 to 40, however long the cache has been warm. After that a
// pause, a fold or the end of the conversation makes the clean-up free.
const horizon = 40

// rentIsPaid reports whether the stale copies have cost as much as dropping them
// would, and would cost that much again within the horizon.
func (p *Policy) rentIsPaid(in *layout.Input, laidOut *layout.Layout, stale []link, readAt, cached int) bool {
	points, now := laidOut.Points, len(in.Ledger.Valid)
	rewritten := points[min(cached, len(points)-1)].Tokens - points[readAt].Tokens
	carried, ahead := 0, 0
	for _, c := range stale {
		carried += c.Tokens * (now - c.next + 1)
		ahead += c.Tokens * horizon
		if c.At < cached {
			rewritten -= c.Tokens
		}
	}
	read := in.Model.Cache.ReadPrice
	return float64(min(carried, ahead))*read >= float64(rewritten)*(max(p.Lifetime.WritePrice, 1)-read)
}
