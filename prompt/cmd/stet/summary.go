package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/wire"
)

// What a summary keeps is bounded, whatever the length of the log.
const (
	maxBars     = 512
	maxExamples = 100 // breaks of one cause
	maxFindings = 100
)

// figures are the part of a summary that -json prints.
type figures struct {
	tally
	cache.Bill
	// Formats lists those of the requests, in the order in which they first came.
	Formats       []string `json:"formats,omitempty"`
	Conversations int      `json:"conversations"`
	Breaks        int      `json:"breaks"`
	Lost          int      `json:"lost"`
	// Midway counts the conversations whose start is not in the log, or was forgotten.
	Midway int `json:"begun_midway"`
	// Timed counts the requests with a time.
	Timed int `json:"timed"`
	// Failed counts the requests that the log shows to have failed.
	Failed int `json:"failed"`
	// Faulty counts the requests with findings.
	Faulty int      `json:"with_findings"`
	Money  money    `json:"money"`
	Wastes []*waste `json:"causes,omitempty"` // dearest first
}

// A summary is what is said of the whole log.
type summary struct {
	figures
	Name   string
	Models []string

	Causes   []*causeSummary // by tokens lost
	Advice   []*adviceSummary
	Findings []findingSummary
	Bars     []bar
	// PerBar is how many requests a bar stands for. It doubles when the bars run out.
	PerBar int

	doubt             string
	lastTime          time.Time
	forward, backward int
}

type findingSummary struct {
	wire.Finding
	Request, Line int
}

type causeSummary struct {
	Cause       cache.Cause
	Fix         string
	Count, Lost int
	Examples    []request
}

type adviceSummary struct {
	cache.Advice
	First, Count int
}

// A bar splits the tokens of a run of requests. Lost ones were in the request
// before and had to be sent at full price again; they are not also Written or Uncached.
type bar struct {
	First, Last                   int
	Read, Lost, Written, Uncached int
	Breaks                        int
	// Example is the number of a request whose break is on the page, or 0.
	Example int
}

func (b bar) Input() int { return b.Read + b.Lost + b.Written + b.Uncached }

func (b bar) plus(next bar) bar {
	return bar{
		b.First, next.Last, b.Read + next.Read, b.Lost + next.Lost, b.Written + next.Written, b.Uncached + next.Uncached,
		b.Breaks + next.Breaks, cmp.Or(b.Example, next.Example),
	}
}

func (s *summary) add(r request) {
	s.describe(r)
	s.Bill = s.Plus(r.Bill)
	s.addMoney(r)
	s.addFindings(r)
	b := bar{First: r.Number, Last: r.Number, Read: r.Read, Written: r.Written, Uncached: r.Uncached}
	if r.Break != nil {
		b.Breaks = 1
		b.Example = s.addBreak(r)
		b.Lost = max(min(r.Break.Kept+r.Break.Lost-max(r.Read, r.Break.Kept), b.Written+b.Uncached), 0)
		b.Uncached -= max(b.Lost-b.Written, 0)
		b.Written = max(b.Written-b.Lost, 0)
	}
	s.addBar(b)
	for _, a := range r.Advice {
		if known := s.advised(a.Cause); known != nil {
			known.Count++
		} else {
			s.Advice = append(s.Advice, &adviceSummary{a, r.Number, 1})
		}
	}
}

// describe notes what kind of log r is from.
func (s *summary) describe(r request) {
	if r.Model != "" {
		s.Models = addNew(s.Models, r.Model)
	}
	s.Formats = addNew(s.Formats, r.Format)
	if r.Conversation > s.Conversations && r.hasReply {
		s.Midway++
	}
	s.Conversations = max(s.Conversations, r.Conversation)
	s.doubt = cmp.Or(s.doubt, r.doubt)
	if r.Failure != "" {
		s.Failed++
	}
	if r.Time.IsZero() {
		return
	}
	if r.Time.Before(s.lastTime) {
		s.backward++
	} else if s.Timed > 0 && r.Time.After(s.lastTime) {
		s.forward++
	}
	s.Timed++
	s.lastTime = r.Time
}

// Note says what makes the figures doubtful, if anything does.
func (s *summary) Note() string {
	note := s.doubt
	if s.backward > s.forward {
		note += " The times run backward, so the figures are wrong. Put the oldest request first, as with tac."
	}
	return strings.TrimSpace(note)
}

func (s *summary) addMoney(r request) {
	s.Money.add(r.money)
	for _, w := range r.wastes {
		i := slices.IndexFunc(s.Wastes, func(known *waste) bool { return known.Cause == w.Cause })
		if i < 0 {
			s.Wastes = append(s.Wastes, &w)
			continue
		}
		known := s.Wastes[i]
		known.Requests++
		known.Tokens += w.Tokens
		known.amount = known.plus(w.amount)
	}
	slices.SortStableFunc(s.Wastes, func(a, b *waste) int { return b.compare(a.amount) })
}

func (s *summary) addFindings(r request) {
	if len(r.Findings) > 0 {
		s.Faulty++
	}
	for _, f := range r.newFindings[:min(len(r.newFindings), maxFindings-len(s.Findings))] {
		f.Path = strings.Clone(f.Path) // or it might keep the body alive
		s.Findings = append(s.Findings, findingSummary{f, r.Number, r.Line})
	}
}

func (s *summary) advised(cause cache.Cause) *adviceSummary {
	if i := slices.IndexFunc(s.Advice, func(a *adviceSummary) bool { return a.Cause == cause }); i >= 0 {
		return s.Advice[i]
	}
	return nil
}

// addBreak returns the request's number if it is kept as an example, or else 0.
func (s *summary) addBreak(r request) int {
	i := slices.IndexFunc(s.Causes, func(c *causeSummary) bool { return c.Cause == r.Break.Cause })
	if i < 0 {
		i = len(s.Causes)
		s.Causes = append(s.Causes, &causeSummary{Cause: r.Break.Cause, Fix: r.Break.Fix})
	}
	c := s.Causes[i]
	c.Count++
	c.Lost += r.Break.Lost
	s.Breaks++
	s.Lost += r.Break.Lost
	slices.SortStableFunc(s.Causes, func(a, b *causeSummary) int { return b.Lost - a.Lost })
	if len(c.Examples) == maxExamples {
		return 0
	}
	c.Examples = append(c.Examples, request{Number: r.Number, Line: r.Line, Step: r.Step})
	return r.Number
}

func (s *summary) addBar(b bar) {
	s.PerBar = max(s.PerBar, 1)
	if n := len(s.Bars) - 1; n >= 0 && b.Last-s.Bars[n].First < s.PerBar {
		s.Bars[n] = s.Bars[n].plus(b)
		return
	}
	if len(s.Bars) == maxBars {
		for i := range maxBars / 2 {
			s.Bars[i] = s.Bars[2*i].plus(s.Bars[2*i+1])
		}
		s.Bars = s.Bars[:maxBars/2]
		s.PerBar *= 2
	}
	s.Bars = append(s.Bars, b)
}
