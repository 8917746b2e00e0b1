// Generate writes the table of package prices from three public data sets. The
// first that has a price for a model gives it, and likewise a window.
//
//	go run ./generate data.json@2026-10-15 api.json@2026-07-01 configs@2026-10-28 > new && mv new table.go
//
// Each argument is a path and the day of its data:
//   - data.json is prices/new_data/v2/data.json of github.com/pydantic/genai-prices.
//   - api.json is models.dev/api.json.
//   - configs is the folder internal/providers/configs of github.com/charmbracelet/catwalk.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/wire"
)

// providers gives each provider's name in stet, and in the data sets that are read for it.
var providers = []struct{ name, genai, modelsDev, catwalk string }{
	{"anthropic", "anthropic", "", ""},
	{"bedrock", "aws", "", ""},
	{"deepseek", "deepseek", "", ""},
	{"gemini", "google", "", ""},
	{"glm", "zai", "zai", "zai"},
	{"groq", "groq", "groq", "groq"},
	{"kimi", "moonshotai", "moonshotai", "moonshot"},
	{"mistral", "mistral", "mistral", ""},
	{"openai", "openai", "openai", ""},
	{"openrouter", "openrouter", "", ""},
	{"perplexity", "perplexity", "", ""},
	{"qwen", "", "alibaba", "alibaba-singapore"},
	{"xai", "x-ai", "xai", "xai"},
}

// unused matches the keys that are never looked up: a platform's or gateway's names
// for models that are priced from their maker's row, and models that hold no conversation.
var unused = regexp.MustCompile(`^(gemini|bedrock) .*claude|^bedrock (regional\.|.*gpt-[5-9])|` +
	`^openrouter ([^/]*$|anthropic/|google/gemini|openai/(gpt-\d|o\d))|^(xai|openai) .*/|embed|ocr|tts|transcribe|realtime|gpt-image`)

type source struct{ path, date string }

type options struct {
	today                     string // prices that have ended by then are left out
	genai, modelsDev, catwalk source
}

func main() {
	o := options{today: time.Now().UTC().Format(time.DateOnly)}
	for i, s := range []*source{&o.genai, &o.modelsDev, &o.catwalk} {
		if len(os.Args) != 4 || !strings.Contains(os.Args[i+1], "@") {
			log.Fatal("usage: generate data.json@DATE api.json@DATE configs@DATE")
		}
		at := strings.LastIndexByte(os.Args[i+1], '@')
		s.path, s.date = os.Args[i+1][:at], os.Args[i+1][at+1:]
	}
	table, err := read(o)
	if err != nil {
		log.Fatal(err)
	}
	write(os.Stdout, table, o)
}

func read(o options) (map[string]prices.Listing, error) {
	var genai []struct {
		ID     string
		Models []model
	}
	var modelsDev map[string]struct{ Models map[string]modelsDevModel }
	if err := errors.Join(readJSON(o.genai.path, &genai), readJSON(o.modelsDev.path, &modelsDev)); err != nil {
		return nil, err
	}
	table := map[string]prices.Listing{}
	for _, p := range providers {
		add := func(id string, l prices.Listing) {
			key := p.name + " " + strings.ToLower(id)
			if old, ok := table[key]; ok {
				old.Window = cmp.Or(old.Window, l.Window)
				l = old
			}
			if l.Price.Input > 0 && l.Price.Output > 0 && !unused.MatchString(key) {
				table[key] = l
			}
		}
		for _, source := range genai {
			if source.ID != p.genai {
				continue
			}
			for _, m := range source.Models {
				for _, id := range append(m.Match.ids(), m.ID) {
					add(id, m.listing(o))
				}
			}
		}
		for id, m := range modelsDev[p.modelsDev].Models {
			add(id, m.listing(o))
		}
		if p.catwalk == "" {
			continue
		}
		var catwalk struct{ Models []catwalkModel }
		if err := readJSON(filepath.Join(o.catwalk.path, p.catwalk+".json"), &catwalk); err != nil {
			return nil, err
		}
		for _, m := range catwalk.Models {
			add(m.ID, m.listing(o))
		}
	}
	return table, nil
}

func readJSON[T any](name string, into *T) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// A model is an entry of genai-prices.
type model struct {
	ID       string
	Match    match
	Window   int `json:"context_window"`
	Prices   periods
	Variants []period `json:"price_variants"`
}

// A match says which ids are a model's.
type match struct {
	Equals, Contains string
	StartsWith       string `json:"starts_with"`
	Or, And          []match
}

// ids returns the ids that m spells out.
func (m match) ids() []string {
	var ids []string
	if id := cmp.Or(m.Equals, m.StartsWith, m.Contains); id != "" {
		ids = append(ids, strings.TrimRight(id, "-@"))
	}
	for _, inner := range slices.Concat(m.Or, m.And) {
		ids = append(ids, inner.ids()...)
	}
	return ids
}

// A period is a set of rates, and when it holds.
type period struct {
	When struct {
		Processing string
		Tier       string `json:"service_tier"`
	}
	Constraint struct {
		From      string `json:"start_date"`
		StartTime string `json:"start_time"`
		EndTime   string `json:"end_time"`
	}
	Prices struct {
		Input    rate `json:"input_mtok"`
		Output   rate `json:"output_mtok"`
		Read     rate `json:"cache_read_mtok"`
		Searches rate `json:"web_searches_kcount"`
	}
}

// periods is a list, or the rates alone of a price that has never changed.
type periods []period

func (p *periods) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]period)(p))
	}
	*p = make(periods, 1)
	return json.Unmarshal(data, &(*p)[0].Prices)
}

// A rate is a number, or a base with steps.
type rate struct {
	Base  float64
	Tiers []struct {
		Start int
		Price float64
	}
}

func (r *rate) UnmarshalJSON(data []byte) error {
	type plain rate
	if data[0] == '{' {
		return json.Unmarshal(data, (*plain)(r))
	}
	return json.Unmarshal(data, &r.Base)
}

// listing returns the price that holds today, with those that are announced to follow.
func (m model) listing(o options) prices.Listing {
	l := prices.Listing{Window: m.Window}
	last := &l.Price
	for _, p := range m.Prices {
		switch {
		case p.Constraint.StartTime != "":
			start, _ := time.Parse("15:04:05Z", p.Constraint.StartTime)
			end, _ := time.Parse("15:04:05Z", p.Constraint.EndTime)
			if start.Minute() != 0 || end.Minute() != 0 || end.Before(start) {
				return prices.Listing{} // no price is better than a wrong one
			}
			last.Peak = ratio(p.Prices.Input.Base, last.Input)
			last.PeakHours |= 1<<end.Hour() - 1<<start.Hour()
		case p.Constraint.From > o.today:
			next := m.price(p, o)
			last.Until, last.Next = p.Constraint.From, &next
			last = &next
		default:
			l.Price, l.ReadPrice = m.price(p, o), ratio(p.Prices.Read.Base, p.Prices.Input.Base)
		}
	}
	return l
}

func (m model) price(p period, o options) wire.Price {
	input, output := p.Prices.Input, p.Prices.Output
	price := wire.Price{Input: input.Base, Output: output.Base, Date: o.genai.date}
	if !strings.HasPrefix(m.ID, "gemini-2") { // which bills by the request, and not by the search
		price.WebSearch = ratio(p.Prices.Searches.Base, 1000)
	}
	if len(input.Tiers) > 0 && len(output.Tiers) > 0 {
		price.Step, price.StepInput, price.StepOutput = input.Tiers[0].Start, input.Tiers[0].Price, output.Tiers[0].Price
	}
	tiers := map[string]float64{}
	for _, v := range slices.SortedStableFunc(slices.Values(m.Variants), byStart) {
		if v.Constraint.From <= max(o.today, p.Constraint.From) {
			tiers[v.When.Processing+v.When.Tier] = ratio(v.Prices.Input.Base, input.Base)
		}
	}
	price.Tiers = wire.Tiers{Batch: tiers["batch"], Flex: tiers["flex"], Priority: tiers["priority"], Fast: tiers["fast"]}
	return price
}

func byStart(a, b period) int { return strings.Compare(a.Constraint.From, b.Constraint.From) }

// ratio returns a/b to six places.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return math.Round(a/b*1e6) / 1e6
}

type modelsDevModel struct {
	Limit struct{ Context, Input int }
	Cost  struct {
		Input, Output float64
		Read          float64 `json:"cache_read"`
		Tiers         []struct {
			Tier          struct{ Size int }
			Input, Output float64
		}
	}
}

func (m modelsDevModel) listing(o options) prices.Listing {
	price := wire.Price{Input: m.Cost.Input, Output: m.Cost.Output, Date: o.modelsDev.date}
	if len(m.Cost.Tiers) > 0 {
		step := m.Cost.Tiers[0]
		price.Step, price.StepInput, price.StepOutput = step.Tier.Size, step.Input, step.Output
	}
	return prices.Listing{Price: price, ReadPrice: ratio(m.Cost.Read, m.Cost.Input), Window: cmp.Or(m.Limit.Input, m.Limit.Context)}
}

type catwalkModel struct {
	ID        string
	Window    int     `json:"context_window"`
	Input     float64 `json:"cost_per_1m_in"`
	Output    float64 `json:"cost_per_1m_out"`
	CachedIn  float64 `json:"cost_per_1m_in_cached"`
	CachedOut float64 `json:"cost_per_1m_out_cached"`
}

func (m catwalkModel) listing(o options) prices.Listing {
	read := min(cmp.Or(m.CachedIn, m.CachedOut), cmp.Or(m.CachedOut, m.CachedIn)) // rows differ on which is the read
	return prices.Listing{
		Price:     wire.Price{Input: m.Input, Output: m.Output, Date: o.catwalk.date},
		ReadPrice: ratio(read, m.Input),
		Window:    m.Window,
	}
}

const header = `// Code generated by ./generate on %s. DO NOT EDIT.
//
// The figures are from these data sets, all under the MIT licence:
//   - genai-prices of %s, copyright Pydantic Services Inc. (github.com/pydantic/genai-prices)
//   - models.dev of %s, copyright models.dev (github.com/anomalyco/models.dev)
//   - catwalk of %s, copyright Charmbracelet, Inc. (github.com/charmbracelet/catwalk)

package prices

import "github.com/stet/stet/prompt/wire"

// table is sorted by key. It is plain data, so it costs nothing at start-up.
var table = [...]row{
`

func write(w io.Writer, table map[string]prices.Listing, o options) {
	fmt.Fprintf(w, header, o.today, o.genai.date, o.modelsDev.date, o.catwalk.date)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		l := table[key]
		fmt.Fprintf(w, "\t{%q, Listing{%s, %v, %d}},\n", key, literal(l.Price), l.ReadPrice, l.Window)
	}
	fmt.Fprintln(w, "}")
}

var zeroField = regexp.MustCompile(`, \w+:(0|0x0|""|wire.Tiers\{Batch:0\})([,}])`)

// literal returns p as Go source, without its zero fields.
func literal(p wire.Price) string {
	next := ""
	if p.Next != nil {
		next = ", Next:&" + strings.ReplaceAll(literal(*p.Next), ": ", ":")
	}
	p.Next = nil
	text := strings.Replace(fmt.Sprintf("%#v", p), ", Next:(*wire.Price)(nil)", next, 1)
	for zeroField.MatchString(text) {
		text = zeroField.ReplaceAllString(text, "$2")
	}
	return strings.ReplaceAll(text, ":", ": ")
}
