package main

import (
	"bufio"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/stet/stet/prompt/cache"
)

//go:embed page.html
var pageSource string

func writePage(w io.Writer, sum *summary) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"number": number, "plural": plural, "relative": relative, "printable": printable, "diff": diff,
		"percent":  func(part, whole int) string { return fmt.Sprintf("%.4g", percent(part, whole)) },
		"share":    func(part, whole int) string { return fmt.Sprintf("%.0f%%", percent(part, whole)) },
		"minus":    func(a, b int) int { return a - b },
		"sentence": sentence,
		"join":     strings.Join,
		"title":    func(c cache.Cause) string { return sentence(strings.ReplaceAll(string(c), "_", " ")) },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	if err := page.Execute(buffered, sum); err != nil {
		return err
	}
	return buffered.Flush()
}

func sentence(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

// Mean returns the tokens of the bar's average request.
func (b bar) Mean() int { return b.Input() / (b.Last - b.First + 1) }

// Label names the requests that the bar stands for.
func (b bar) Label() string {
	if b.First == b.Last {
		return number(b.First)
	}
	return number(b.First) + "–" + number(b.Last)
}

// Tallest returns the height of the chart, in tokens.
func (s *summary) Tallest() int {
	tallest := 0
	for _, b := range s.Bars {
		tallest = max(tallest, b.Mean())
	}
	return tallest
}

// Labelled reports whether bar i is one of the dozen that have a label under them.
func (s *summary) Labelled(i int) bool { return i%((len(s.Bars)+11)/12) == 0 }

// A diffLine is an excerpt with the part that differs picked out.
type diffLine struct{ Head, Changed, Tail string }

func diff(b *cache.Break) [2]diffLine {
	before, after := []rune(printable(b.Before)), []rune(printable(b.After))
	head, tail, shorter := 0, 0, min(len(before), len(after))
	for head < shorter && before[head] == after[head] {
		head++
	}
	for tail < shorter-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	line := func(r []rune) diffLine {
		return diffLine{string(r[:head]), string(r[head : len(r)-tail]), string(r[len(r)-tail:])}
	}
	return [2]diffLine{line(before), line(after)}
}
