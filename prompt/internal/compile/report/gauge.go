package report

import (
	"cmp"
	"math"

	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/tokens"
)

// A Gauge corrects the estimates of one request by what the provider has counted.
//
// It compares a count with this layout's estimate of the same prefix, and never with
// the estimate on a receipt, which another release or tokenizer may have made.
type Gauge struct {
	// percent is how many tokens of text the provider counts for 100 estimated ones.
	percent int
	// whole is the request's persistent blocks, and perRequest the others.
	whole, perRequest tokens.Size
	// newest is the longest prefix that was counted. After textFrom there is hardly anything but text.
	newest, textFrom prefix
	endsInText       bool
}

// A prefix is a start of the request, with the provider's count of it.
type prefix struct {
	tokens.Size
	counted int
}

// NewGauge returns the gauge of a layout.
func NewGauge(ledger *replay.Ledger, l *layout.Layout) Gauge {
	g := Gauge{percent: cmp.Or(ledger.Past.Scale, 100), whole: l.Points[l.Blocks()].Size, perRequest: l.PerRequest}
	g.note(prefix{})
	const lookBack = 16
	for _, i := range ledger.Valid[max(len(ledger.Valid)-lookBack, 0):] {
		if r := ledger.Items[i].Receipt; r.Tokens > 0 && l.Matches(r) {
			g.note(prefix{l.Points[r.Blocks].Size, r.Tokens})
		}
	}
	return g
}

// note takes in the next longer prefix.
func (g *Gauge) note(p prefix) {
	g.newest = p
	// A guess may be off by many times its size, so even a small one would skew the text.
	if rest := g.whole.Plus(g.perRequest).Minus(p.Size); !g.endsInText && rest.Guessed*50 <= rest.Tokens {
		g.textFrom = p
		g.endsInText = true
	}
}

// Scaled returns an estimate with its text corrected.
func (g Gauge) Scaled(size tokens.Size) int {
	return size.Guessed + int(int64(size.Tokens-size.Guessed)*int64(g.percent)/100)
}

// Total returns the size of the request.
func (g Gauge) Total() int {
	return g.newest.counted + g.Scaled(g.whole.Plus(g.perRequest).Minus(g.newest.Size))
}

// Learn returns what a receipt keeps of the provider's count of the request: the part
// for the persistent blocks, and the new correction of text, or 0 if the last one stands.
func (g Gauge) Learn(input int) (counted, percent int) {
	input = min(input, 1e8)
	counted = int(int64(input) * int64(g.whole.Tokens) / int64(max(g.whole.Tokens+g.perRequest.Tokens, 1)))
	if !g.endsInText {
		return counted, 0
	}
	// In a short text the provider's fixed overhead would swamp the ratio.
	const prior, least, most, noise = 500, 50, 400, 2
	actual := float64(input-g.textFrom.counted)*100 + prior*float64(g.percent)
	estimated := float64(g.whole.Plus(g.perRequest).Minus(g.textFrom.Size).Tokens) + prior
	ratio := min(max(actual/estimated, least), most)
	if math.Abs(ratio-float64(g.percent)) < noise {
		return counted, 0
	}
	return counted, int(ratio)
}

// previous returns the size of an earlier request whose blocks the layout may not have.
func (g Gauge) previous(counted, estimated int) int {
	return cmp.Or(counted, g.Scaled(tokens.Size{Tokens: estimated}))
}
