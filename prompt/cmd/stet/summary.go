package main

import (
	"cmp"
	"slices"

	"github.com/stet/stet/prompt/cache"
)

// What a summary keeps is bounded, whatever the length of the log.
const (
	maxBars     = 512
	maxExamples = 100 // breaks of one cause
	maxDamage   = 100
)

// A request is one body of the log, explained.
type request struct {
	Number int `json:"request"`
	Line   int `json:"line"`
	cache.Step
}

type damage struct {
	Line    int    `json:"line"`
	Problem string `json:"problem"`
}

// A summary is what is said of the whole log.
type summary struct {
	Name, Format, Note string
	// Model is that of the first request.
	Model       string
	OtherModels bool

	Requests, Breaks, Lost, Unreadable int
	Total                              cache.Bill

	Causes []*causeSummary // dearest first
	Advice []*adviceSummary
	Damage []damage
	Bars   []bar

	// PerBar is how many requests a bar stands for. It doubles when the bars run out.
	PerBar     int
	lastDamage int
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
	s.Requests, s.lastDamage = s.Requests+1, 0
	s.OtherModels = s.OtherModels || r.Model != s.Model
	b := bar{First: r.Number, Last: r.Number, Read: r.Read, Written: r.Written, Uncached: r.Uncached}
	if r.Break != nil {
		b.Breaks, b.Example = 1, s.addBreak(r)
		b.Lost = max(min(r.Break.Kept+r.Break.Lost-max(r.Read, r.Break.Kept), b.Written+b.Uncached), 0)
		b.Written, b.Uncached = max(b.Written-b.Lost, 0), b.Uncached-max(b.Lost-b.Written, 0)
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
		i, s.Causes = len(s.Causes), append(s.Causes, &causeSummary{Cause: r.Break.Cause, Fix: r.Break.Fix})
	}
	c := s.Causes[i]
	c.Count, c.Lost = c.Count+1, c.Lost+r.Break.Lost
	s.Breaks, s.Lost = s.Breaks+1, s.Lost+r.Break.Lost
	slices.SortStableFunc(s.Causes, func(a, b *causeSummary) int { return b.Lost - a.Lost })
	if len(c.Examples) == maxExamples {
		return 0
	}
	c.Examples = append(c.Examples, r)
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
		s.Bars, s.PerBar = s.Bars[:maxBars/2], s.PerBar*2
	}
	s.Bars = append(s.Bars, b)
}

// addDamage reports whether d is news, and not a second symptom on one line.
func (s *summary) addDamage(d damage) bool {
	if d.Line == s.lastDamage {
		return false
	}
	s.Unreadable, s.lastDamage = s.Unreadable+1, d.Line
	if len(s.Damage) < maxDamage {
		s.Damage = append(s.Damage, d)
	}
	return true
}
