package wire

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

	// Date is the day on which the price was read, as in "2026-12-01".
	Date string
}

// Cost returns what a request with the given usage costs at m's prices, in US
// dollars. It reports false if the price of m is unknown.
func (m Model) Cost(u Usage) (dollars float64, known bool) {
	if m.Price.Input == 0 && m.Price.Output == 0 {
		return 0, false
	}
	compaction := Usage{
		Input:      u.CompactionInput,
		CacheRead:  u.CompactionCacheRead,
		CacheWrite: u.CompactionCacheWrite,
		Output:     u.CompactionOutput,
	}
	return m.tokenCost(u) + m.tokenCost(compaction) + float64(u.WebSearches)*m.Price.WebSearch, true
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
	read, short, long := c.ReadPrice, 1.0, 1.0
	if read == 0 {
		read = 1
	}
	if n := len(c.Lifetimes); n > 0 {
		short = max(c.Lifetimes[0].WritePrice, 1)
		long = max(c.Lifetimes[n-1].WritePrice, 1)
	}
	uncached := max(u.Input-u.CacheRead-u.CacheWrite, 0)
	shortWrites := max(u.CacheWrite-u.CacheWriteLong, 0)
	return float64(uncached) + float64(u.CacheRead)*read + float64(shortWrites)*short + float64(u.CacheWriteLong)*long
}
