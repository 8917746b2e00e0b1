package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/wire"
)

// An amount is a cost of input.
type amount struct {
	// Cost is in units of the price of one uncached token.
	Cost float64 `json:"cost"`
	// Dollars is at list prices. It leaves out the requests to models with no known price.
	Dollars float64 `json:"dollars"`
}

func (a amount) plus(b amount) amount { return amount{a.Cost + b.Cost, a.Dollars + b.Dollars} }

func (a amount) compare(b amount) int {
	return cmp.Or(cmp.Compare(a.Dollars, b.Dollars), cmp.Compare(a.Cost, b.Cost))
}

// inputCost prices the prompt of a request.
func inputCost(m wire.Model, u wire.Usage) amount {
	input := wire.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, CacheWriteLong: u.CacheWriteLong}
	var a amount
	input.Time = u.Time
	input.Tier = u.Tier
	a.Dollars, _ = m.Cost(input) // 0 if unknown
	m.Price = wire.Price{Input: 1e6}
	a.Cost, _ = m.Cost(input)
	if m.Cache.ReadPrice == 0 && m.Cache.Automatic { // one's own server, where a read is free
		a.Cost -= float64(u.CacheRead)
	}
	return a
}

func times(tokens int, factor float64) int { return int(math.Round(float64(tokens) * factor)) }

// scale corrects simulated tokens by what the provider counted for the same request.
func scale(u wire.Usage, factor float64) wire.Usage {
	return wire.Usage{
		Input: times(u.Input, factor), CacheRead: times(u.CacheRead, factor),
		CacheWrite: times(u.CacheWrite, factor), CacheWriteLong: times(u.CacheWriteLong, factor),
	}
}

// A waste is what one cause added to the cost of a request or of a log.
type waste struct {
	Cause    cache.Cause `json:"cause"`
	Requests int         `json:"requests"`
	// Tokens counts those that an earlier request had too, and that were paid for again.
	Tokens int `json:"tokens"`
	amount
	Fix string `json:"fix"`
}

// unexplainedMiss is the cause of a miss that the provider reported and the bodies do not show.
const (
	unexplainedMiss cache.Cause = "unexplained_miss"
	unexplainedFix              = "The bodies show no cause. The entry may have expired or been evicted, " +
		"or the request may have reached another account or region."
)

// wastesOf shares out what a request paid for again. paid is its usage, reported
// or simulated, and factor corrects the step's estimates.
func wastesOf(m wire.Model, step cache.Step, paid wire.Usage, factor float64) []waste {
	missed := min(times(step.Repeated, factor), paid.Input) - paid.CacheRead
	if missed <= 0 {
		return nil
	}
	reported := paid.CacheRead
	var wastes []waste
	blame := func(cause cache.Cause, fix string, tokens int) {
		tokens = min(tokens, missed)
		if tokens <= 0 {
			return
		}
		missed -= tokens
		before := inputCost(m, paid)
		paid = asRead(paid, tokens)
		after := inputCost(m, paid)
		wastes = append(wastes, waste{cause, 1, tokens, amount{before.Cost - after.Cost, before.Dollars - after.Dollars}, fix})
	}

	explained := step.Repeated - step.Read
	advice, advised := costlyAdvice(step.Advice)
	if b := step.Break; b != nil {
		// What lies before the break is lost to it only for want of a marker there.
		early := 0
		if advised {
			early = min(max(b.Kept-step.Read, 0), explained)
		}
		blame(advice.Cause, advice.Fix, times(early, factor))
		blame(b.Cause, b.Fix, times(explained-early, factor))
	} else if advised {
		blame(advice.Cause, advice.Fix, times(explained, factor))
	}
	// Estimates are rough, so only a large miss beyond the simulated one counts.
	if step.Read > 0 && missed > paid.Input/4 && reported < times(step.Read, factor) {
		blame(unexplainedMiss, unexplainedFix, missed)
	}
	return wastes
}

// isAboutLegality reports whether advice holds whatever the request cost.
func isAboutLegality(c cache.Cause) bool {
	return c == cache.MisplacedMarker || c == cache.LifetimeOrder || c == cache.TooManyMarkers
}

// costlyAdvice returns the advice that best explains a miss.
func costlyAdvice(list []cache.Advice) (best cache.Advice, found bool) {
	for _, a := range list {
		if a.Cause == cache.Expired || a.Cause == cache.SideRequest {
			return a, true
		}
		if !found && a.Cause != cache.HeldByProvider && !isAboutLegality(a.Cause) {
			best = a
			found = true
		}
	}
	return best, found
}

// asRead returns u as if more of the start of its prompt had been read from the cache.
func asRead(u wire.Usage, tokens int) wire.Usage {
	u.CacheRead += tokens
	u.CacheWrite = max(u.CacheWrite-tokens, 0)
	u.CacheWriteLong = max(u.CacheWriteLong-tokens, 0)
	return u
}

// dollars writes a sum with enough digits to compare small ones.
func dollars(d float64) string {
	if math.Abs(d) < 1 {
		return fmt.Sprintf("$%.4f", d)
	}
	cents := int(math.Round(d * 100))
	return fmt.Sprintf("$%s.%02d", number(cents/100), cents%100)
}
