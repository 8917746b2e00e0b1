package gpt

import (
	"regexp"

	"github.com/stet/stet/prompt/wire"
)

// The days on which prices were read.
const (
	october  = "2026-10-28"
	december = "2026-12-25"
)

// prices lists whole ids, since the models of one row differ in price.
var prices = map[string]struct {
	input, output float64
	date          string
}{
	"gpt-6.2-astra":      {8, 40, december},
	"gpt-6.2-sol":        {2, 10, december},
	"gpt-6.1-sol":        {2, 10, december},
	"gpt-6.1-terra":      {1, 5, december},
	"gpt-6-astra":        {10, 50, december},
	"gpt-6-sol":          {2, 10, december},
	"gpt-6-luna":         {0.1, 0.5, december},
	"gpt-5.6-sol":        {4, 20, december},
	"gpt-5.6-terra":      {2, 12, december},
	"gpt-5.6-luna":       {0.2, 1.2, december},
	"gpt-5.5":            {5, 30, october},
	"gpt-5.5-pro":        {30, 180, october},
	"gpt-5.4":            {2.5, 15, october},
	"gpt-5.4-pro":        {30, 180, october},
	"gpt-5.4-mini":       {0.75, 4.5, october},
	"gpt-5.4-nano":       {0.2, 1.25, october},
	"gpt-5.3-codex":      {1.75, 14, october},
	"gpt-5.2":            {1.75, 14, october},
	"gpt-5.2-codex":      {1.75, 14, october},
	"gpt-5.1":            {1.25, 10, october},
	"gpt-5.1-codex":      {1.25, 10, october},
	"gpt-5.1-codex-max":  {1.25, 10, october},
	"gpt-5.1-codex-mini": {0.25, 2, october},
	"gpt-5":              {1.25, 10, october},
	"gpt-5-codex":        {1.25, 10, october},
	"gpt-5-mini":         {0.25, 2, october},
	"gpt-5-nano":         {0.05, 0.4, october},
	"o3":                 {2, 8, october},
	"gpt-4.1":            {2, 8, october},
	"gpt-4.1-mini":       {0.4, 1.6, october},
	"gpt-4o":             {2.5, 10, october},
	"gpt-4o-mini":        {0.15, 0.6, october},
}

var snapshotDate = regexp.MustCompile(`-202[5-9]-\d\d-\d\d$`) // older snapshots have prices of their own

func price(id string) wire.Price {
	const step = 272_000
	listed, ok := prices[snapshotDate.ReplaceAllString(id, "")]
	if !ok {
		return wire.Price{}
	}
	p := wire.Price{Input: listed.input, Output: listed.output, Date: listed.date}
	if find(id).Window == large {
		p.Step = step
		p.StepInput = 2 * p.Input
		p.StepOutput = 1.5 * p.Output
	}
	return p
}
