// Package gpt holds what is true of OpenAI's models on any platform.
package gpt

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/wire"
)

// A Feature is something that only some models do.
type Feature uint8

// The features.
const (
	TextOnly    Feature = 1 << iota // takes no media
	Audio                           // takes audio, and no other media
	NoSystem                        // takes neither system nor developer messages
	Retains                         // takes a prompt_cache_retention of 24h
	NoChatTools                     // takes tools only in the Responses format
	Hears                           // takes audio in the Responses format, beside other media
	NoProMode                       // refuses the reasoning mode "pro"
	NoUltrafast                     // refuses the service tier "ultrafast"
)

// A Model is one row of the table. The zero Model is one that is not in it.
type Model struct {
	// Prefix begins the ids that the row covers.
	Prefix string
	// Version is 100 times the major version plus the minor one. The o-series counts as 4.5.
	Version int
	// Window counts input tokens only.
	Window int
	// ReadPrice is the price of a cache read, as a multiple of input. It is 0 without a cache.
	ReadPrice float64
	// Efforts is empty for a model that does not reason.
	Efforts  Efforts
	Features Feature

	// Price is zero unless the id is on the price list.
	Price wire.Price
	// Guessed says that the id is newer than the table, and has its family's newest row.
	Guessed bool
}

// Efforts lists levels of reasoning, lowest first, with spaces between.
type Efforts string

const (
	scale   = "none minimal low medium high xhigh max"
	toHigh  = "low medium high"
	toExtra = "none low medium high xhigh"
	toMax   = "low medium high xhigh max"
	large   = 922_000
)

// The first row whose prefix fits applies. Newer versions come first.
var table = []Model{
	{Prefix: "gpt-6.3-astra", Version: 603, Window: large, ReadPrice: 0.05, Efforts: toMax, Features: Hears | NoProMode | NoUltrafast},
	{Prefix: "gpt-6.2", Version: 602, Window: large, ReadPrice: 0.05, Efforts: toMax, Features: NoChatTools},
	{Prefix: "gpt-6.1-terra", Version: 601, Window: large, ReadPrice: 0.05, Efforts: "none " + toMax},
	{Prefix: "gpt-6.1", Version: 601, Window: large, ReadPrice: 0.05, Efforts: toMax, Features: NoChatTools},
	{Prefix: "gpt-6-astra", Version: 600, Window: large, ReadPrice: 0.1, Efforts: toMax, Features: NoChatTools},
	{Prefix: "gpt-6-sol", Version: 600, Window: large, ReadPrice: 0.1, Efforts: "none " + toMax},
	{Prefix: "gpt-6", Version: 600, Window: large, ReadPrice: 0.1, Efforts: "none " + toMax},
	{Prefix: "gpt-5.6", Version: 506, Window: large, ReadPrice: 0.1, Efforts: "none " + toMax},
	{Prefix: "gpt-5.5-pro", Version: 505, Window: large, Efforts: "low medium high xhigh", Features: Retains},
	{Prefix: "gpt-5.5", Version: 505, Window: large, ReadPrice: 0.1, Efforts: toExtra, Features: Retains},
	{Prefix: "gpt-5.4-pro", Version: 504, Window: large, Efforts: "medium high xhigh"},
	{Prefix: "gpt-5.4-mini", Version: 504, Window: 272_000, ReadPrice: 0.1, Efforts: toExtra},
	{Prefix: "gpt-5.4-nano", Version: 504, Window: 272_000, ReadPrice: 0.1, Efforts: toExtra},
	{Prefix: "gpt-5.4", Version: 504, Window: large, ReadPrice: 0.1, Efforts: toExtra, Features: Retains},
	{Prefix: "gpt-5.3-chat", Version: 503, Window: 128_000, ReadPrice: 0.1, Efforts: "medium"},
	{Prefix: "gpt-5.3", Version: 503, Window: 272_000, ReadPrice: 0.1, Efforts: toExtra},
	{Prefix: "gpt-5.2-chat", Version: 502, Window: 128_000, ReadPrice: 0.1, Efforts: "medium"},
	{Prefix: "gpt-5.2", Version: 502, Window: 272_000, ReadPrice: 0.1, Efforts: toExtra, Features: Retains},
	{Prefix: "gpt-5.1-chat", Version: 501, Window: 128_000, ReadPrice: 0.1, Efforts: "medium", Features: Retains},
	{Prefix: "gpt-5.1", Version: 501, Window: 272_000, ReadPrice: 0.1, Efforts: "none " + toHigh, Features: Retains},
	{Prefix: "gpt-5-chat", Version: 500, Window: 128_000, ReadPrice: 0.1},
	{Prefix: "gpt-5-pro", Version: 500, Window: 272_000, Efforts: "high"},
	{Prefix: "gpt-5-codex", Version: 500, Window: 272_000, ReadPrice: 0.1, Efforts: toHigh, Features: Retains},
	{Prefix: "gpt-5-mini", Version: 500, Window: 272_000, ReadPrice: 0.1, Efforts: "minimal " + toHigh},
	{Prefix: "gpt-5-nano", Version: 500, Window: 272_000, ReadPrice: 0.1, Efforts: "minimal " + toHigh},
	{Prefix: "gpt-5", Version: 500, Window: 272_000, ReadPrice: 0.1, Efforts: "minimal " + toHigh, Features: Retains},
	{Prefix: "codex-mini", Version: 405, Window: 200_000, ReadPrice: 0.25, Efforts: toHigh},
	{Prefix: "computer-use-preview", Version: 405, Efforts: toHigh},
	{Prefix: "o4-mini", Version: 405, Window: 200_000, ReadPrice: 0.25, Efforts: toHigh},
	{Prefix: "o3-mini", Version: 405, Window: 200_000, ReadPrice: 0.5, Efforts: toHigh, Features: TextOnly},
	{Prefix: "o3", Version: 405, Window: 200_000, ReadPrice: 0.25, Efforts: toHigh},
	{Prefix: "o1-mini", Version: 405, Window: 128_000, ReadPrice: 0.5, Features: TextOnly | NoSystem},
	{Prefix: "o1-preview", Version: 405, Window: 128_000, ReadPrice: 0.5, Features: TextOnly | NoSystem},
	{Prefix: "o1", Version: 405, Window: 200_000, ReadPrice: 0.5, Efforts: toHigh},
	{Prefix: "gpt-4.1-mini", Version: 401, Window: 1_047_576, ReadPrice: 0.25},
	{Prefix: "gpt-4.1-nano", Version: 401, Window: 1_047_576, ReadPrice: 0.25},
	{Prefix: "gpt-4.1", Version: 401, Window: 1_047_576, ReadPrice: 0.25, Features: Retains},
	{Prefix: "gpt-audio", Version: 400, Window: 128_000, Features: Audio},
	{Prefix: "gpt-4o-audio", Version: 400, Window: 128_000, Features: Audio},
	{Prefix: "gpt-4o-mini-audio", Version: 400, Window: 128_000, Features: Audio},
	{Prefix: "gpt-4o", Version: 400, Window: 128_000, ReadPrice: 0.5},
	{Prefix: "chatgpt-4o", Version: 400, Window: 128_000},
	{Prefix: "gpt-4-turbo", Version: 400, Window: 128_000},
	{Prefix: "gpt-4-vision", Version: 400, Window: 128_000},
	{Prefix: "gpt-4", Version: 400, Features: TextOnly},
	{Prefix: "gpt-3.5-turbo", Version: 305, Window: 16_385, Features: TextOnly},
}

var (
	numbered = regexp.MustCompile(`^gpt-([5-9])(?:\.(\d\d?))?(?:$|[-:])`)
	named    = regexp.MustCompile(`^gpt-(daybreak|rosalind)(?:$|[-:])`)
)

// Lookup finds a model by its id, which may be dated, fine-tuned
// ("ft:gpt-4o:org::x"), Bedrock's ("us.openai.gpt-6-sol") or a gateway's ("openai/gpt-6-sol").
func Lookup(id string) Model {
	id = strings.TrimPrefix(id, "openai/")
	if _, name, ok := strings.Cut(id, "openai."); ok {
		id = name
	}
	m := rowFor(strings.TrimPrefix(id, "ft:"))
	if m.Known() {
		listing := prices.Lookup("openai", id)
		m.Price = listing.Price
		m.Window = cmp.Or(m.Window, listing.Window)
	}
	return m
}

// rowFor returns the row of an id, or the nearest row for one that is newer than the table.
func rowFor(id string) Model {
	for _, m := range table {
		if rest, ok := strings.CutPrefix(id, m.Prefix); ok && (rest == "" || rest[0] == '-' || rest[0] == ':') {
			return m
		}
	}
	if named.MatchString(id) {
		return newest(506) // the oldest generation that they can be of
	}
	if match := numbered.FindStringSubmatch(id); match != nil {
		major, _ := strconv.Atoi(match[1])
		minor, _ := strconv.Atoi(match[2])
		return newest(100*major + minor)
	}
	return Model{}
}

// newest returns the newest row up to a version. What a model takes or refuses differs
// within a generation, so that is not guessed.
func newest(version int) Model {
	m := table[slices.IndexFunc(table, func(m Model) bool { return m.Version <= version })]
	m.Features &^= Hears | NoChatTools | NoProMode | NoUltrafast
	m.Guessed = true
	return m
}

// Known reports whether m is a row of the table.
func (m Model) Known() bool { return m.Version > 0 }

// Has reports whether m has any of the features in f.
func (m Model) Has(f Feature) bool { return m.Features&f != 0 }

// HasMarkers reports whether m takes explicit cache markers.
func (m Model) HasMarkers() bool { return m.Version >= 506 }

// Reasons reports whether m is sure to reason at the given effort, which may be
// empty. A model that reasons takes only the default temperature and top_p.
func (m Model) Reasons(effort string) bool {
	offByDefault := m.Efforts.has("none") && m.Version < 505
	return m.Efforts != "" && effort != "none" && (effort != "" || !offByDefault)
}

// ReasoningBarsChatTools reports whether m takes tools in Chat Completions only
// once the given effort, which may be empty, is changed to "none".
func (m Model) ReasoningBarsChatTools(effort string) bool {
	if !m.Efforts.has("none") || effort == "none" {
		return false
	}
	return m.Version >= 506 || m.Version >= 504 && effort != ""
}

// TakesStop reports whether m takes stop sequences in Chat Completions.
func (m Model) TakesStop() bool {
	return m.Efforts == "" || m.Prefix == "o1" || m.Prefix == "o3-mini" || strings.HasSuffix(m.Prefix, "-chat")
}

// Cache returns the rules of the model's prefix cache that hold in every format.
func (m Model) Cache() wire.CacheRules {
	if m.ReadPrice == 0 {
		return wire.CacheRules{}
	}
	rules := wire.CacheRules{Automatic: true, MinTokens: 1024, Step: 128, ReadPrice: m.ReadPrice}
	switch {
	case m.HasMarkers():
		rules.Markers = 4
		rules.LookBack = 1 // a read needs a marker at the very place of the write
		rules.Step = 0
		rules.Lifetimes = []wire.Lifetime{{TTL: 30 * time.Minute, WritePrice: 1.25}}
	case m.Has(Retains):
		// Extended retention is the default. It usually lasts half an hour, and a day at best.
		rules.Lifetimes = []wire.Lifetime{{TTL: 30 * time.Minute, WritePrice: 1}, {TTL: 24 * time.Hour, WritePrice: 1}}
	default:
		rules.Lifetimes = []wire.Lifetime{{TTL: 5 * time.Minute, WritePrice: 1}}
	}
	if m.Version == 505 {
		rules.Step = 2048
	}
	return rules
}

// Nearest returns the level that is closest to the one asked for, or "" if
// there are no levels. Reasoning is never turned off unasked.
func (e Efforts) Nearest(effort string) string {
	own := strings.Fields(string(e))
	switch {
	case len(own) == 0:
		return ""
	case rank(effort) < 0: // newer than this table
		return effort
	}
	for _, level := range own {
		if rank(level) >= rank(effort) {
			return level
		}
	}
	return own[len(own)-1]
}

// TooLow reports whether effort is missing from the low end of the levels. At the
// high end, the variants that share a row differ.
func (e Efforts) TooLow(effort string) bool {
	lowest, _, _ := strings.Cut(string(e), " ")
	return e != "" && rank(effort) >= 0 && rank(effort) < max(rank(lowest), rank("low")) && !e.has(effort)
}

func (e Efforts) has(effort string) bool { return slices.Contains(strings.Fields(string(e)), effort) }

func rank(effort string) int { return slices.Index(strings.Fields(scale), effort) }
