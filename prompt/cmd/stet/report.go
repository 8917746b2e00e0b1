package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/stet/stet/prompt/cache"
)

// A reporter prints an explanation while the log is read.
type reporter interface {
	// add is given the summary of the requests before r.
	add(r request, sum *summary)
	end(sum *summary)
}

type textReporter struct{ out *console }

func (t textReporter) add(r request, sum *summary) {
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
	for _, f := range r.newFindings {
		t.out.printf("  finding: %s: %s", f.Path, f.Problem)
		t.out.printf("    fix: %s", f.Remedy)
	}
	if b := r.Break; b != nil {
		t.out.printf("  break: %s at %s, %s lost", b.Cause, b.Path, plural(b.Lost, "token"))
		t.out.printf("    %s", b.Detail)
		t.out.printf("    - %s", cmp.Or(b.Before, "(nothing)"))
		t.out.printf("    + %s", cmp.Or(b.After, "(nothing)"))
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

func relative(b cache.Bill) string { return fmt.Sprintf("%.2fx", b.Relative()) }

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func (t textReporter) end(sum *summary) {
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

func (t textReporter) endWithMoney(sum *summary) {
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

// The text and the page share the sentences below.

// Reading says how the log was read.
func (s *summary) Reading() string {
	text := fmt.Sprintf("Read as %s, in %s.", strings.Join(s.Formats, " and "), plural(s.Conversations, "conversation"))
	if s.Midway > 0 {
		text += fmt.Sprintf(" Of these, %s began midway: before the log, after a summary, or too far back to remember.", number(s.Midway))
	}
	if s.Timed == 0 {
		text += " The log has no times, so nothing expires."
	}
	if s.Failed > 0 {
		text += fmt.Sprintf(" %s failed.", plural(s.Failed, "request"))
	}
	if s.Skipped > 0 {
		text += fmt.Sprintf(" Passed over %s with no request.", plural(s.Skipped, "record"))
	}
	return text
}

// Basis says where the counts of tokens come from.
func (s *summary) Basis() string {
	switch s.Money.Reported {
	case 0:
		return "Simulated"
	case s.Requests - s.Failed:
		return "Reported"
	}
	return "Reported or simulated"
}

// inDollars reports whether any request has a known price.
func (s *summary) inDollars() bool { return s.Money.Input.Dollars > 0 }

// CostHeading names the unit of the figures.
func (s *summary) CostHeading() string {
	if s.inDollars() {
		return "Cost of the input, at list prices"
	}
	return "Cost of the input, in uncached tokens (no price is known)"
}

func (s *summary) value(a amount) float64 {
	if s.inDollars() {
		return a.Dollars
	}
	return a.Cost
}

func (s *summary) figure(a amount) string {
	if s.inDollars() {
		return dollars(a.Dollars)
	}
	return number(int(math.Round(a.Cost)))
}

// WasteFigure writes what a cause cost.
func (s *summary) WasteFigure(w *waste) string { return s.figure(w.amount) }

// A costLine is one way to send the log's requests, and its cost.
type costLine struct{ Label, Figure, Change string }

// CostLines returns what the log cost, and what it would cost through stet.
func (s *summary) CostLines() []costLine {
	m := s.Money
	var lines []costLine
	if m.Reported > 0 {
		lines = append(lines, costLine{Label: "as the provider reported it", Figure: s.figure(m.Input)})
	}
	return append(lines,
		costLine{Label: "as it was sent, simulated", Figure: s.figure(m.Simulated)},
		costLine{"through stet's transport, simulated", s.figure(m.Repaired), s.change(m.Repaired)},
		costLine{"compiled by stet, simulated", s.figure(m.Compiled), s.change(m.Compiled)},
	)
}

// change holds a simulated cost against that of the log as it was sent.
func (s *summary) change(a amount) string {
	sent := s.value(s.Money.Simulated)
	switch percent := math.Round(100 * (s.value(a) - sent) / sent); {
	case percent < 0:
		return fmt.Sprintf("%.0f%% less", -percent)
	case percent > 0:
		return fmt.Sprintf("%.0f%% more", percent)
	}
	return "the same"
}

// Caveats says what the figures rest on, and what they leave out.
func (s *summary) Caveats() []string {
	m, costed := s.Money, s.Requests-s.Failed
	var caveats []string
	switch {
	case m.Reported == 0:
		caveats = append(caveats, "The log has no usage, so tokens are estimated and output is left out.")
	case m.Reported < costed:
		caveats = append(caveats, fmt.Sprintf("The log has usage for %s of %s; the rest are simulated.",
			number(m.Reported), plural(costed, "request")))
	}
	if m.OutputDollars > 0 {
		caveats = append(caveats, fmt.Sprintf("Output and the provider's own tools cost another %s.", dollars(m.OutputDollars)))
	}
	if m.Unpriced > 0 && s.inDollars() {
		caveats = append(caveats, fmt.Sprintf("The figures leave out %s to models with no known price.", plural(m.Unpriced, "request")))
	}
	if s.Faulty > 0 {
		caveats = append(caveats, "Requests with findings are costed as if they were accepted. Their repairs may add tokens.")
	}
	if m.Uncompiled > 0 {
		caveats = append(caveats, fmt.Sprintf("%s could not be compiled, had over %d MiB or followed too many other conversations, and counted as sent.",
			plural(m.Uncompiled, "request"), maxRecompiledBytes>>20))
	}
	if m.Extrapolated > 0 {
		caveats = append(caveats, fmt.Sprintf("For %s of this long log, the cost through stet is taken from a sample of its conversations.",
			plural(m.Extrapolated, "request")))
	}
	return caveats
}
