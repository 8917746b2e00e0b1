package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/stet/stet/prompt/wire"
)

// An outcome is what a run of choices has cost, and the cache entry that it leaves.
type outcome struct {
	cost     float64
	cached   int
	lifetime wire.Lifetime
}

// clairvoyant returns the cost of the best choices for a host that knows every pause
// beforehand. Each request is marked with any lifetime or not at all, and each pause
// is bridged by keep-alives or not. It is dynamic programming over token counts.
func clairvoyant(t *trace, rules wire.CacheRules) float64 {
	outcomes := []outcome{{}}
	for _, r := range t.requests {
		var next []outcome
		for _, before := range outcomes {
			for _, o := range before.wait(r.gap, rules.ReadPrice) {
				if r.reset {
					o.cached = min(o.cached, t.base, r.size)
				}
				next = append(next, o.send(r.size, rules)...)
			}
		}
		outcomes = undominated(next, rules.ReadPrice)
	}
	return outcomes[0].cost
}

// wait returns the ways to spend a pause.
func (o outcome) wait(gap time.Duration, readPrice float64) []outcome {
	if o.cached == 0 || gap <= o.lifetime.TTL {
		return []outcome{o}
	}
	every := keepAliveInterval(o.lifetime.TTL)
	keepAlives := (gap - o.lifetime.TTL + every - 1) / every
	bridged := o
	bridged.cost += float64(keepAlives) * float64(o.cached) * readPrice
	return []outcome{{cost: o.cost}, bridged}
}

// send returns the ways to mark a request.
func (o outcome) send(size int, rules wire.CacheRules) []outcome {
	cost := func(read int, price float64) float64 {
		return o.cost + float64(read)*rules.ReadPrice + float64(size-read)*price
	}
	ways := []outcome{{cost(o.cached, 1), o.cached, o.lifetime}}
	if size < rules.MinTokens {
		return ways
	}
	for _, lifetime := range rules.Lifetimes {
		read := o.cached
		if lifetime.TTL > o.lifetime.TTL { // a short entry cannot be made to last longer
			read = 0
		}
		ways = append(ways, outcome{cost(read, lifetime.WritePrice), size, lifetime})
	}
	return ways
}

// undominated returns the outcomes that no other is sure to beat, cheapest first.
func undominated(all []outcome, readPrice float64) []outcome {
	slices.SortFunc(all, func(a, b outcome) int { return cmp.Compare(a.cost, b.cost) })
	var kept []outcome
	for _, o := range all {
		beats := func(cheaper outcome) bool {
			lacks := o.cached
			if cheaper.lifetime.TTL >= o.lifetime.TTL {
				lacks = max(o.cached-cheaper.cached, 0)
			}
			return cheaper.cost+float64(lacks)*(o.lifetime.WritePrice-readPrice) <= o.cost
		}
		if !slices.ContainsFunc(kept, beats) {
			kept = append(kept, o)
		}
	}
	return kept
}
