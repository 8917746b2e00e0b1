package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// gap returns how much stet pays over the reference, apart from folds, as a fraction.
func (r result) gap() float64 { return r.stet.cost(false)/r.reference.cost(false) - 1 }

// rival returns the cheapest baseline.
func (r result) rival() run {
	return slices.MinFunc(r.baselines, func(a, b run) int { return cmp.Compare(a.cost(true), b.cost(true)) })
}

func (r result) relative(to run) string {
	return fmt.Sprintf("%.3f", to.cost(true)/r.reference.cost(true))
}

func (r result) winner() string {
	rival := r.rival()
	ours, theirs := r.stet.cost(true), rival.cost(true)
	switch saved := 100 * (1 - min(ours, theirs)/max(ours, theirs)); {
	case saved < 0.005:
		return "tie with " + rival.strategy
	case ours < theirs:
		return fmt.Sprintf("stet, by %.2f%%", saved)
	default:
		return fmt.Sprintf("%s, by %.2f%%", rival.strategy, saved)
	}
}

func (r run) folds() string {
	if r.count(refill) == 0 {
		return ""
	}
	return fmt.Sprintf("%d (%d with a summary)", r.count(refill), r.count(summarize))
}

// String returns the table in Markdown.
func (t table) String() string {
	var out strings.Builder
	line := func(label string, cell func(result) string) {
		out.WriteString("| " + label)
		for _, r := range t.results {
			out.WriteString(" | " + cmp.Or(cell(r), "–"))
		}
		out.WriteString(" |\n")
	}
	fmt.Fprintf(&out, "Simulated input cost as a multiple of append only, by the %s rules of %s:\n\n", t.model.Format.Name(), t.model.ID)
	line("Strategy", func(r result) string { return r.workload })
	out.WriteString("|---" + strings.Repeat("|--:", len(t.results)) + "|\n")
	line("**stet with `Input.Now`**", func(r result) string { return "**" + r.relative(r.timed) + "**" })
	line("stet", func(r result) string { return r.relative(r.stet) })
	for i, b := range t.results[0].baselines {
		line(b.strategy, func(r result) string { return r.relative(r.baselines[i]) })
	}
	line("stet, `PlacedEachCompile`", func(r result) string { return r.relative(r.moving) })
	line("stet with folds that drop only injections", func(r result) string {
		if len(r.tidy.charges) == 0 {
			return ""
		}
		return fmt.Sprintf("%s (×%d)", r.relative(r.tidy), r.tidy.count(refill))
	})
	line("thinking: stet", func(r result) string { return r.relative(r.thinks) })
	line("thinking: stet with `Input.Now`", func(r result) string { return r.relative(r.thinksTimed) })
	line("thinking: that, with `AllowThinkingLoss`", func(r result) string { return r.relative(r.forgets) })
	line("*stet over append only, apart from folds*", func(r result) string { return fmt.Sprintf("%+.2f%%", 100*r.gap()) })
	line("*cheaper: stet or the best baseline*", result.winner)
	line("*requests with pile-up advice*", func(r result) string {
		if len(r.stet.pileUps) == 0 {
			return "0"
		}
		return fmt.Sprintf("%d, from no. %d", len(r.stet.pileUps), r.stet.pileUps[0]+1)
	})
	line("*folds of every strategy*", func(r result) string { return r.stet.folds() })
	line("*tokens in stet's first and last request*", func(r result) string {
		return fmt.Sprintf("%dk, %dk", (r.stet.charges[0].Input+500)/1000, (r.stet.charges[len(r.stet.charges)-1].Input+500)/1000)
	})
	line("*append only, in uncached tokens*", func(r result) string { return fmt.Sprintf("%.2fM", r.reference.cost(true)/1e6) })
	return out.String()
}
