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

// money is what one request or a whole log cost, and would cost through stet.
type money struct {
	// Input is by the provider's usage where the log has it, and else simulated.
	Input amount `json:"input"`
	// OutputDollars is all that the provider's usage shows beyond the input.
	OutputDollars float64 `json:"output_dollars"`
	// Simulated is the input as it was sent, which is the baseline for Repaired
	// and Compiled.
	Simulated amount `json:"simulated"`
	// Repaired is the input as the transport would send it with no conversation named.
	Repaired amount `json:"through_transport"`
	// Compiled is the input as a host would send it that compiles with stet.
	Compiled amount `json:"compiled"`

	// Reported counts the requests with the provider's usage.
	Reported int `json:"reported"`
	// Unpriced counts the requests to models with no known price.
	Unpriced int `json:"unpriced"`
	// Uncompiled counts the requests that are costed as they were sent: too large, impossible
	// to compile, or of a conversation that had to be forgotten.
	Uncompiled int `json:"uncompiled"`
	// Extrapolated counts the requests whose cost through stet is taken from a sample.
	Extrapolated int `json:"extrapolated"`
}

func (m *money) add(other money) {
	m.Input = m.Input.plus(other.Input)
	m.OutputDollars += other.OutputDollars
	m.Simulated = m.Simulated.plus(other.Simulated)
	m.Repaired = m.Repaired.plus(other.Repaired)
	m.Compiled = m.Compiled.plus(other.Compiled)
	m.Reported += other.Reported
	m.Unpriced += other.Unpriced
	m.Uncompiled += other.Uncompiled
	m.Extrapolated += other.Extrapolated
}

// extrapolate adds what the rest, which m counts as it was sent, would save at the sample's rate.
func (m *money) extrapolate(sample money, rest amount) {
	rate := func(through, sent float64) float64 { return cmp.Or(through, 1)/cmp.Or(sent, 1) - 1 }
	change := func(through amount) amount {
		sent := sample.Simulated
		return amount{rest.Cost * rate(through.Cost, sent.Cost), rest.Dollars * rate(through.Dollars, sent.Dollars)}
	}
	m.Repaired = m.Repaired.plus(change(sample.Repaired))
	m.Compiled = m.Compiled.plus(change(sample.Compiled))
}

// inputCost prices the prompt of a request.
func inputCost(m wire.Model, u wire.Usage) amount {
	dollars, _ := m.Cost(scale(u, 1)) // 0 if unknown
	return amount{cache.BillOf(m, u).Cost, dollars}
}

func times(tokens int, factor float64) int { return int(math.Round(float64(tokens) * factor)) }

// scale returns the prompt of u alone, with its tokens multiplied by factor.
func scale(u wire.Usage, factor float64) wire.Usage {
	return wire.Usage{
		Input: times(u.Input, factor), CacheRead: times(u.CacheRead, factor),
		CacheWrite: times(u.CacheWrite, factor), CacheWriteLong: times(u.CacheWriteLong, factor),
		Time: u.Time, Tier: u.Tier,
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
		// They cost what would be saved if they had been read from the cache.
		before := inputCost(m, paid)
		paid.CacheRead += tokens
		paid.CacheWrite = max(paid.CacheWrite-tokens, 0)
		paid.CacheWriteLong = max(paid.CacheWriteLong-tokens, 0)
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

// dollars writes a sum with enough digits to compare small ones.
func dollars(d float64) string {
	if math.Abs(d) < 1 {
		return fmt.Sprintf("$%.4f", d)
	}
	cents := int(math.Round(d * 100))
	return fmt.Sprintf("$%s.%02d", number(cents/100), cents%100)
}
