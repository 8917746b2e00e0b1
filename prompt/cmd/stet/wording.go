package main

import (
	"fmt"
	"math"
	"strings"
)

// This file has the sentences that the text and the page share.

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
		caveats = append(caveats, fmt.Sprintf("%s could not be compiled or had over %d MiB, and counted as sent.",
			plural(m.Uncompiled, "request"), maxRecompiledBytes>>20))
	}
	if m.Extrapolated > 0 {
		caveats = append(caveats, fmt.Sprintf("For %s of this long log, the cost through stet is taken from a sample of its conversations.",
			plural(m.Extrapolated, "request")))
	}
	return caveats
}
