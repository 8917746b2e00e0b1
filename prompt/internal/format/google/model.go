// Package google holds what is true of Gemini models on any platform.
package google

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/wire"
)

// A Version is a model's generation, as major*100 + minor.
type Version int

// The versions at which the rules change.
const (
	Unknown Version = 0
	V25     Version = 205 // thinking budgets, the implicit cache
	V3      Version = 300 // thinking levels, checked signatures, media in results
	V35     Version = 305 // context belongs in a result's text
	V36     Version = 306 // nothing beside a result, no prefill
	V4      Version = 400 // no thinking budgets, no explicit cache
	V5      Version = 500
)

// parseVersion reads a version such as "3.5" or "4". Anything else is Unknown.
func parseVersion(text string) Version {
	majorText, minorText, _ := strings.Cut(text, ".")
	major, err := strconv.Atoi(majorText)
	if err != nil {
		return Unknown
	}
	minor, _ := strconv.Atoi(minorText) // none is 0
	return Version(major*100 + minor)
}

// Before reports whether v is known to be older than other.
func (v Version) Before(other Version) bool { return v != Unknown && v < other }

// A Model is one row of the table. It covers the ids that contain its tier, from
// its Version up to that of a row above.
type Model struct {
	Version Version
	tier    string
	// Window is the most tokens that a request may hold, or 0 if unknown.
	Window int
	// minCached is the shortest prefix that is cached, or 0 if there is no cache.
	minCached int
	// Levels lists the thinking levels, lowest first.
	Levels []string
	// MinBudget and MaxBudget bound a thinking budget.
	MinBudget, MaxBudget int
	// CanStop says that a budget of 0 turns thinking off.
	CanStop bool
	// ThinksIfAsked says that thinking is off until a budget is given.
	ThinksIfAsked bool
	// Guessed says that the id is not in the table. The row is then the newest,
	// if the id names a later generation, and otherwise a cautious one.
	Guessed bool
	// Price is the list price on the Gemini API.
	Price wire.Price
}

const million = 1 << 20

var (
	twoLevels   = []string{"low", "high"}
	threeLevels = []string{"low", "medium", "high"}
	fromMinimal = []string{"minimal", "low", "medium", "high"}
	fiveLevels  = []string{"minimal", "low", "medium", "high", "xhigh"}
	toXHigh     = []string{"low", "medium", "high", "xhigh"}

	cautious = Model{minCached: 4096, Levels: twoLevels, Guessed: true}

	table = []Model{
		{Version: V4, tier: "helium", Window: million, minCached: 4096, Levels: fiveLevels},
		{Version: V4, tier: "hydrogen", Window: million, minCached: 4096, Levels: toXHigh},
		{Version: V4, tier: "neon", Window: million, minCached: 4096, Levels: toXHigh},
		{Version: V4, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: 307, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: V36, tier: "flash", Window: million, minCached: 4096, Levels: fromMinimal},
		{Version: V36, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: V35, tier: "flash", Window: million, minCached: 4096, Levels: fromMinimal},
		{Version: V35, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: V3, tier: "flash", Window: million, minCached: 4096, Levels: fromMinimal},
		{Version: 301, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: V3, Window: million, minCached: 4096, Levels: twoLevels},
		{
			Version: V25, tier: "flash-lite", Window: million, minCached: 2048,
			MinBudget: 512, MaxBudget: 24576, CanStop: true, ThinksIfAsked: true,
		},
		{Version: V25, tier: "flash", Window: million, minCached: 2048, MinBudget: 1, MaxBudget: 24576, CanStop: true},
		{Version: V25, Window: million, minCached: 2048, MinBudget: 128, MaxBudget: 32768},
		{Version: 105, Window: million},
	}

	// aliases gives the version of the ids that name none. Google moves them to
	// new models, so each has rules that the older models of its tier accept too.
	aliases = map[string]Version{
		"flash": 307, "flash-lite": 307, "pro": 307,
		"argon": V4, "carbon": V4, "helium": V4, "hydrogen": V4, "neon": V4,
	}

	versionPattern = regexp.MustCompile(`(?:^|/)gemini-(\d(?:\.\d\d?)?)($|[-@:].*)`)
	aliasPattern   = regexp.MustCompile(`(?:^|/)gemini-([a-z-]+?)(-latest)?(?:$|[:@]|-preview|-\d)`)
)

// Lookup finds a model by the id that the Gemini API, Vertex AI or a gateway gives it.
func Lookup(id string) Model {
	if match := aliasPattern.FindStringSubmatch(id); match != nil && (match[2] != "" || aliases[match[1]] >= V4) {
		m := find(aliases[match[1]], match[1])
		if m.Version == V4 {
			id = "gemini-4-" + match[1]
		}
		m.Price = priceOf(id)
		return m
	}
	match := versionPattern.FindStringSubmatch(id)
	if match == nil {
		return cautious
	}
	version := parseVersion(match[1])
	m := find(version, match[2])
	m.Guessed = m.Guessed || version >= V5
	m.Price = priceOf(id)
	return m
}

// priceOf returns the price of an id that may have a path before it and a gateway's route after it.
func priceOf(id string) wire.Price {
	name, _, _ := strings.Cut(path.Base(id), ":")
	return prices.Lookup("gemini", name).Price
}

// find returns the first row that covers a version and the rest of an id.
func find(version Version, rest string) Model {
	i := slices.IndexFunc(table, func(m Model) bool { return m.Version <= version && strings.Contains(rest, m.tier) })
	if i < 0 {
		return cautious
	}
	return table[i]
}

// Known reports whether m is a row of the table.
func (m Model) Known() bool { return m.Version != Unknown }

// NearestLevel returns the thinking level closest to an effort, for a model that has levels.
func (m Model) NearestLevel(effort string) string {
	switch {
	case slices.Contains(m.Levels, effort):
		return effort
	case effort == "none" || effort == "minimal":
		return m.Levels[0]
	case effort == "max":
		return m.Levels[len(m.Levels)-1]
	}
	return "high"
}

// NearestBudget returns the thinking budget closest to n that m takes. A budget
// of -1 leaves the choice to the model.
func (m Model) NearestBudget(n int) int {
	if m.MaxBudget == 0 || n == -1 || n == 0 && m.CanStop {
		return n
	}
	return min(max(n, m.MinBudget), m.MaxBudget)
}

// Cache returns the rules of the model's implicit cache. The lifetime is the
// most that Google states, and entries often go sooner.
func (m Model) Cache() wire.CacheRules {
	if m.minCached == 0 {
		return wire.CacheRules{}
	}
	rules := wire.CacheRules{
		Automatic: true,
		MinTokens: m.minCached,
		ReadPrice: 0.1,
		Lifetimes: []wire.Lifetime{{TTL: 24 * time.Hour, WritePrice: 1}},
	}
	if m.Version >= V4 {
		rules.ReadPrice = 0.05
	}
	return rules
}
