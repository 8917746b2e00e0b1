package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stet/stet/prompt/cache"
)

// A reporter prints an explanation while the log is read.
type reporter interface {
	// add is given the summary of the requests before r.
	add(r request, sum *summary)
	end(sum *summary)
}

type textReporter struct {
	out  *console
	seen findingSet
}

func (t *textReporter) add(r request, sum *summary) {
	const row = "%7s %6s %10s %10s %10s %10s %6s %12s"
	if r.Number == 1 {
		t.out.printf(row, "request", "line", "tokens", "read", "written", "uncached", "cost", "conversation")
	}
	if r.Failure != "" {
		t.out.printf("%7d %6d  did not succeed (%s), and is not costed", r.Number, r.Line, r.Failure)
	} else {
		t.out.printf(row, fmt.Sprint(r.Number), fmt.Sprint(r.Line),
			number(r.Input), number(r.Read), number(r.Written), number(r.Uncached), relative(r.Bill), fmt.Sprint(r.Conversation))
	}
	if r.Reported != nil && (r.expectedRead > 0) != (r.Read > 0) {
		t.out.printf("  these are the provider's figures; the bodies suggest %s read", plural(r.expectedRead, "token"))
	}
	for _, f := range t.seen.news(r.Findings) {
		t.out.printf("  finding: %s: %s", f.Path, f.Problem)
		t.out.printf("    fix: %s", f.Remedy)
	}
	if b := r.Break; b != nil {
		t.out.printf("  break: %s at %s, %s lost", b.Cause, b.Path, plural(b.Lost, "token"))
		t.out.printf("    %s", b.Detail)
		t.out.printf("    - %s", excerpt(b.Before))
		t.out.printf("    + %s", excerpt(b.After))
		t.out.printf("    fix: %s", b.Fix)
	}
	for _, a := range r.Advice {
		if sum.advised(a.Cause) == nil { // later ones are only counted
			t.out.printf("  advice: %s at %s", a.Cause, a.Path)
			t.out.printf("    %s", a.Detail)
			t.out.printf("    fix: %s", a.Fix)
		}
	}
}

func excerpt(text string) string {
	if text == "" {
		return "(nothing)"
	}
	return text
}

func relative(b cache.Bill) string { return fmt.Sprintf("%.2fx", b.Relative()) }

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func (t *textReporter) end(sum *summary) {
	if sum.Requests == 0 {
		return
	}
	t.out.printf("")
	t.out.printf("%s, %s. %s: %.0f%% of %s read from the cache, at %s the uncached cost.",
		plural(sum.Requests, "request"), plural(sum.Breaks, "break"), sum.Basis(),
		percent(sum.Read, sum.Input), plural(sum.Input, "token"), relative(sum.Bill))
	for _, c := range sum.Causes {
		t.out.printf("  %s: %s, %s lost", c.Cause, plural(c.Count, "break"), plural(c.Lost, "token"))
	}
	for _, a := range sum.Advice {
		t.out.printf("  %s: advice on %s", a.Cause, plural(a.Count, "request"))
	}
	t.out.printf("%s", sum.Reading())
	if sum.Faulty > 0 {
		t.out.printf("The provider would refuse %s; see the findings above.", plural(sum.Faulty, "request"))
	}
	if sum.Unreadable > 0 {
		t.out.printf("Skipped %s of the input.", plural(sum.Unreadable, "unreadable part"))
	}
	if note := sum.Note(); note != "" {
		t.out.printf("%s", note)
	}
	t.endWithMoney(sum)
}

func (t *textReporter) endWithMoney(sum *summary) {
	if sum.Input == 0 {
		return
	}
	t.out.printf("")
	t.out.printf("%s", sum.CostHeading())
	for _, line := range sum.CostLines() {
		t.out.printf("%s", strings.TrimRight(fmt.Sprintf("  %-42s %12s  %s", line.Label, line.Figure, line.Change), " "))
	}
	for _, caveat := range sum.Caveats() {
		t.out.printf("%s", caveat)
	}
	if len(sum.Wastes) > 0 {
		t.out.printf("")
		t.out.printf("Paid for again, dearest first:")
	}
	for _, w := range sum.Wastes {
		t.out.printf("  %-18s %12s  %s in %s", w.Cause, sum.WasteFigure(w), plural(w.Tokens, "token"), plural(w.Requests, "request"))
		t.out.printf("    fix: %s", w.Fix)
	}
}

// A jsonReporter prints one object, with each request on a line of its own.
type jsonReporter struct{ out *console }

func compact[T any](v T) string {
	data, _ := json.Marshal(v) // structs of strings and finite numbers
	return printableJSON(string(data))
}

func (j jsonReporter) add(r request, _ *summary) {
	separator := ","
	if r.Number == 1 {
		j.out.printf(`{"requests":[`)
		separator = " "
	}
	j.out.printf("%s%s", separator, compact(r))
}

func (j jsonReporter) end(sum *summary) {
	if sum.Requests == 0 {
		j.out.printf(`{"requests":[`)
	}
	j.out.printf(`],"summary":%s}`, compact(struct {
		*figures
		RelativeCost float64 `json:"relative_cost"`
		Note         string  `json:"note,omitempty"`
	}{&sum.figures, sum.Relative(), sum.Note()}))
}
