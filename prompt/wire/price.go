package wire

import (
	"cmp"
	"math"
	"time"
)

// A Price is a model's list price in US dollars. The prices of cache reads and
// writes are multiples of Input, and are in [CacheRules]. The zero Price is unknown.
type Price struct {
	// Input is the price of a million uncached input tokens.
	Input float64
	// Output is the price of a million output tokens.
	Output float64
	// WebSearch is the price of one web search that the provider runs.
	WebSearch float64

	// Step is the size of a prompt, in tokens, above which the whole request
	// costs more. It is 0 if the price is flat.
	Step int
	// StepInput replaces Input above Step.
	StepInput float64
	// StepOutput replaces Output above Step.
	StepOutput float64

	// Tiers are the prices of service other than the standard.
	Tiers Tiers
	// Peak multiplies the price of tokens from Monday to Friday, during PeakHours.
	Peak float64
	// PeakHours has bit h set for the hour that begins at h o'clock UTC.
	PeakHours uint32

	// Date is the day on which the price was read, as in "2026-12-01".
	Date string
	// Until is the day, in UTC, on which Next takes the place of this price. It is
	// empty if no change has been announced.
	Until string
	// Next is the price from Until on.
	Next *Price
}

// Tiers gives the price of tokens in each [Usage].Tier, as a multiple of the
// standard price. Zero is unknown.
type Tiers struct {
	// Batch is for requests sent through a batch API.
	Batch float64
	// Flex is for slower service.
	Flex float64
	// Priority is for service ahead of others.
	Priority float64
	// Fast is for faster output.
	Fast float64
}

func (t Tiers) of(tier string) float64 {
	switch tier {
	case "":
		return 1
	case "batch":
		return t.Batch
	case "flex":
		return t.Flex
	case "priority":
		return t.Priority
	case "fast":
		return t.Fast
	}
	return 0
}

// Cost returns what a request with the given usage costs, in US dollars: what the
// provider says it charged, or else m's price at the time and in the tier of u. If
// part of that is unknown, Cost reports false, with what the rest costs at the
// standard price.
func (m Model) Cost(u Usage) (dollars float64, known bool) {
	if u.Charged > 0 {
		return u.Charged, true
	}
	at := u.Time.UTC()
	for m.Price.Next != nil && at.Format(time.DateOnly) >= m.Price.Until {
		m.Price = *m.Price.Next
	}
	if m.Price.Input == 0 && m.Price.Output == 0 {
		return 0, false
	}
	dollars = m.tokenCost(u) + m.tokenCost(Usage{
		Input:      u.CompactionInput,
		CacheRead:  u.CompactionCacheRead,
		CacheWrite: u.CompactionCacheWrite,
		Output:     u.CompactionOutput,
	})
	tier := m.Price.Tiers.of(u.Tier)
	if known = tier > 0; known {
		dollars *= tier
	}
	if m.Price.isPeak(at) {
		dollars *= m.Price.Peak
	}
	advice, adviceKnown := m.advisorCost(u)
	return dollars + advice + float64(u.WebSearches)*m.Price.WebSearch, known && adviceKnown
}

func (p Price) isPeak(at time.Time) bool {
	weekend := at.Weekday() == time.Saturday || at.Weekday() == time.Sunday
	return !at.IsZero() && !weekend && p.PeakHours&(1<<at.Hour()) != 0
}

// advisorCost prices the work of an advisor at that model's list price.
func (m Model) advisorCost(u Usage) (dollars float64, known bool) {
	if u.Advisor == nil {
		return 0, true
	}
	catalog, ok := m.Format.(Catalog)
	if !ok {
		return 0, false
	}
	advice := *u.Advisor
	advice.Time = u.Time
	return catalog.Model(advice.Model).Cost(advice)
}

func (m Model) tokenCost(u Usage) float64 {
	const million = 1e6
	input, output := m.Price.perMillion(u.Input)
	return (m.Cache.weigh(u)*input + float64(u.Output)*output) / million
}

func (p Price) perMillion(promptTokens int) (input, output float64) {
	if p.Step > 0 && promptTokens > p.Step {
		return p.StepInput, p.StepOutput
	}
	return p.Input, p.Output
}

// weigh returns the cost of a prompt in uncached tokens.
func (c CacheRules) weigh(u Usage) float64 {
	read, short, long := cmp.Or(c.ReadPrice, 1), c.Lifetime(0).WritePrice, c.Lifetime(math.MaxInt64).WritePrice
	uncached := max(u.Input-u.CacheRead-u.CacheWrite, 0)
	shortWrites := max(u.CacheWrite-u.CacheWriteLong, 0)
	return float64(uncached) + float64(u.CacheRead)*read + float64(shortWrites)*short + float64(u.CacheWriteLong)*long
}
