package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"

	"github.com/stet/stet/prompt/wire"
	"golang.org/x/sync/errgroup"
)

var errNoPrices = errors.New("no prices are known")

// bills holds what each policy paid for each trace, in uncached input tokens.
type bills struct {
	model    wire.Model
	policies []policy
	costs    map[string][]float64 // by the policy's key
}

func billTraces(ctx context.Context, traces []trace, model wire.Model, policies []policy) (*bills, error) {
	if model.Cache.ReadPrice == 0 || len(model.Cache.Lifetimes) == 0 || model.Price.Input == 0 {
		return nil, fmt.Errorf("%w for the model %q", errNoPrices, model.ID)
	}
	b := &bills{model: model, policies: policies, costs: map[string][]float64{}}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range policies {
		costs := make([]float64, len(traces))
		b.costs[p.key] = costs
		group.Go(func() error { return p.play(ctx, traces, model, costs) })
	}
	return b, group.Wait()
}

func (b *bills) total(key string) float64 {
	total := 0.0
	for _, cost := range b.costs[key] {
		total += cost
	}
	return total
}

// dearer returns the share of conversations that cost more under one policy than under another.
func (b *bills) dearer(key, than string) float64 {
	const noise = 1.001
	n := 0
	for i, cost := range b.costs[key] {
		if cost > noise*b.costs[than][i] {
			n++
		}
	}
	return float64(n) / float64(len(b.costs[key]))
}

// MarshalJSON returns the total of each policy.
func (b *bills) MarshalJSON() ([]byte, error) {
	totals := map[string]float64{}
	for key := range b.costs {
		totals[key] = math.Round(b.total(key))
	}
	return json.Marshal(totals)
}

// String returns the bills as a table in Markdown.
func (b *bills) String() string {
	var out strings.Builder
	first := b.policies[0].key
	fmt.Fprintf(&out, "Simulated input cost of %d conversations, by the %s rules of %s:\n\n",
		len(b.costs[first]), b.model.Format.Name(), b.model.ID)
	fmt.Fprintf(&out, "| Policy | | Ratio to `%s` | Conversations made dearer by keep-alives |\n|---|---|--:|--:|\n", first)
	for _, p := range b.policies {
		dearer := "–"
		if without := p.withoutKeepAlives(); b.costs[without] != nil {
			dearer = fmt.Sprintf("%.0f%%", 100*b.dearer(p.key, without))
		}
		fmt.Fprintf(&out, "| `%s` | %s | %.3f | %s |\n", p.key, p.description, b.total(p.key)/b.total(first), dearer)
	}
	return out.String()
}

// withoutKeepAlives returns the key of the policy that differs from p only in sending none, or "".
func (p policy) withoutKeepAlives() string {
	switch {
	case p.horizon != nil && p.fold != nil:
		return "summary"
	case p.horizon != nil:
		return "5m"
	case p.keeps && p.fold == nil:
		return "now"
	}
	return ""
}
