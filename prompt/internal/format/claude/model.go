// Package claude holds what is true of Claude models on any platform.
package claude

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/wire"
)

// A Feature is something that only some models do. The values are never stored.
type Feature uint32

// The features.
const (
	Budget          Feature = 1 << iota // thinks within a budget of tokens
	Adaptive                            // decides how much to think
	AlwaysThinks                        // refuses disabled thinking
	ThinksByDefault                     // thinks when a request has no thinking field
	BetweenTools                        // has "between_tools" in place of disabled thinking
	Effort                              // takes low, medium and high effort
	EffortMax                           // takes "max" effort
	EffortXHigh                         // takes "xhigh" effort
	MediumByDefault                     // has medium as its default effort, not high
	CapsEffort                          // refuses more than high effort without thinking
	OneSampler                          // refuses temperature together with top_p
	NoSampling                          // refuses temperature, top_p and top_k
	NoPrefill                           // refuses a trailing assistant message
	NoForcedTools                       // refuses a tool choice that forces a call
	Modern                              // is of generation 4.5 or later
	Strict                              // enforces tool schemas
	SystemMessages                      // takes system messages and tool changes in a conversation
	EffortMessages                      // takes a change of effort in a conversation
	EffortOnBedrock                     // takes that change through Bedrock's InvokeModel too
	SteadyEffort                        // refuses that change while thinking is off
	PrefixBound                         // ties thinking to all that came before it
	StandardSchemas                     // refuses keywords from outside JSON Schema in a schema that it enforces
)

// A Model is what is known of one model. The zero Model is an unknown one.
type Model struct {
	// Window is the most tokens in a request.
	Window int
	// MaxOutput is the most tokens in a reply.
	MaxOutput int
	// Price is the list price. It is zero if unknown.
	Price wire.Price
	// Listed says that the table has this very model, and not only an older one of its family.
	Listed bool

	key       string
	minCached int
	readPrice float64
	// A feature that is in neither set is not known either way.
	has, lacks Feature
}

// Known reports whether the table has a row for m, or for an older model of its family.
func (m Model) Known() bool { return m.Window > 0 }

// Has reports whether m is known to have any of the features in f.
func (m Model) Has(f Feature) bool { return m.has&f != 0 }

// Lacks reports whether m is known to have none of the features in f.
func (m Model) Lacks(f Feature) bool { return m.lacks&f == f }

// Traits returns the traits that do not depend on the platform. An unknown
// model may well be new, so its thinking is taken to be tied to the prefix.
func (m Model) Traits() wire.Traits {
	return wire.Traits{
		BindsThinking: !m.Lacks(PrefixBound),
		Prefill:       m.Lacks(NoPrefill),
		AnyFirst:      m.Has(Modern),
		ErrorFlag:     true,
	}
}

// PriceOnBedrock returns the model's price under a Bedrock id.
func (m Model) PriceOnBedrock(id string) wire.Price {
	if m.Has(Modern) {
		return prices.OnBedrock(id, m.Price)
	}
	return m.Price
}

// Cache returns the rules of the model's prefix cache.
func (m Model) Cache() wire.CacheRules {
	rules := wire.CacheRules{
		Markers:        MaxMarkers,
		LookBack:       20,
		MinTokens:      1024,
		StripsThinking: m.Has(Budget) && m.Lacks(Effort), // effort came with the models that keep thinking
		ReadPrice:      0.1,
		Lifetimes:      []wire.Lifetime{{TTL: 5 * time.Minute, WritePrice: 1.25}, {TTL: time.Hour, WritePrice: 2}},
	}
	if m.Known() {
		rules.MinTokens = m.minCached
		rules.ReadPrice = m.readPrice
	}
	return rules
}

// DefaultEffort returns the effort of a request that names none.
func (m Model) DefaultEffort() string {
	if m.Has(MediumByDefault) {
		return "medium"
	}
	return "high"
}

// A row is one model of a table.
type row struct {
	window, maxOutput int
	minCached         int
	readPrice         float64
	features          Feature
}

const (
	gen45 = Budget | OneSampler | Modern | Strict
	gen46 = gen45 | Adaptive | Effort | EffortMax | NoPrefill
	gen47 = gen46&^Budget | EffortXHigh | NoSampling
	gen5  = gen47 | SystemMessages | CapsEffort | ThinksByDefault
	gen51 = gen5 | EffortMessages | PrefixBound | NoForcedTools | AlwaysThinks
)

var table = map[string]row{
	"fable-5-2":      {1_000_000, 128_000, 512, 0.025, gen51 | EffortOnBedrock},
	"mythos-5-2":     {1_000_000, 128_000, 512, 0.025, gen51 | EffortOnBedrock},
	"fable-5-1":      {1_000_000, 128_000, 512, 0.025, gen51 | EffortOnBedrock},
	"mythos-5-1":     {1_000_000, 128_000, 512, 0.025, gen51},
	"fable-5":        {1_000_000, 128_000, 512, 0.1, gen5 | AlwaysThinks},
	"mythos-5":       {1_000_000, 128_000, 512, 0.1, gen5 | AlwaysThinks},
	"mythos-preview": {1_000_000, 128_000, 2048, 0.1, gen46 | NoSampling | AlwaysThinks | ThinksByDefault},
	"opus-5-6":       {1_000_000, 128_000, 512, 0.05, gen51 | EffortOnBedrock | MediumByDefault | StandardSchemas},
	"opus-5-5":       {1_000_000, 128_000, 512, 0.05, gen51 | EffortOnBedrock | MediumByDefault},
	"opus-5":         {1_000_000, 128_000, 512, 0.1, gen5 | EffortMessages},
	"opus-4-8":       {1_000_000, 128_000, 1024, 0.1, gen47 | SystemMessages},
	"opus-4-7":       {1_000_000, 128_000, 2048, 0.1, gen47},
	"opus-4-6":       {1_000_000, 128_000, 4096, 0.1, gen46},
	"opus-4-5":       {200_000, 64_000, 4096, 0.1, gen45 | Effort},
	"opus-4-1":       {200_000, 32_000, 1024, 0.1, Budget | OneSampler | Strict},
	"opus-4":         {200_000, 32_000, 1024, 0.1, Budget},
	"sonnet-5-6":     {1_000_000, 128_000, 512, 0.05, gen51 | MediumByDefault | StandardSchemas},
	"sonnet-5-5":     {1_000_000, 128_000, 512, 0.05, gen51 | BetweenTools | SteadyEffort},
	"sonnet-5":       {1_000_000, 128_000, 1024, 0.1, gen47 | ThinksByDefault},
	"sonnet-4-6":     {1_000_000, 128_000, 1024, 0.1, gen46},
	"sonnet-4-5":     {200_000, 64_000, 1024, 0.1, gen45},
	"sonnet-4":       {200_000, 64_000, 1024, 0.1, Budget},
	"haiku-5-5":      {1_000_000, 128_000, 512, 0.1, gen5 | EffortMessages | SteadyEffort | PrefixBound | MediumByDefault},
	"haiku-4-5":      {200_000, 64_000, 4096, 0.1, gen45},
	"3-7-sonnet":     {200_000, 128_000, 1024, 0.1, Budget},
	"3-5-sonnet":     {200_000, 8192, 1024, 0.1, 0},
	"3-5-haiku":      {200_000, 8192, 2048, 0.1, 0},
	"3-opus":         {200_000, 4096, 1024, 0.1, 0},
	"3-sonnet":       {200_000, 4096, 1024, 0.1, 0},
	"3-haiku":        {200_000, 4096, 2048, 0.1, 0},
}

// newest has the key of each family's newest row.
var newest = map[string]string{
	"fable":  "fable-5-2",
	"mythos": "mythos-5-2",
	"opus":   "opus-5-6",
	"sonnet": "sonnet-5-6",
	"haiku":  "haiku-5-5",
}

// idPattern finds a table key between a platform's prefix and a date or version.
var idPattern = regexp.MustCompile(`(?:^|[-/])claude-([a-z0-9-]+?)(?:-0|-latest)?(?:-\d{8})?(?:-v\d+)?(?:[@:\[].*)?$`)

// Lookup finds a model by the id that Anthropic, Bedrock, Vertex, Foundry or a
// gateway gives it. An id that is newer than its family's newest row gets that row.
func Lookup(id string) Model {
	match := idPattern.FindStringSubmatch(strings.ReplaceAll(strings.ToLower(id), ".", "-"))
	if match == nil {
		return Model{}
	}
	key := match[1]
	name, fast := strings.CutSuffix(key, "-fast")
	r, listed := table[name]
	if family, version, _ := strings.Cut(name, "-"); !listed && isNewer(version, newest[family]) {
		r = table[newest[family]]
	}
	if r.window == 0 {
		return Model{key: key}
	}
	m := Model{
		Window: r.window, MaxOutput: r.maxOutput, Listed: listed,
		key: key, minCached: r.minCached, readPrice: r.readPrice, has: r.features, lacks: ^r.features,
	}
	if !fast { // fast mode has prices of its own
		m.Price = prices.Lookup("anthropic", "claude-"+name).Price
	}
	return m
}

// isNewer reports whether a version such as "5-7" comes after that of a table key.
func isNewer(version, key string) bool {
	_, listed, ok := strings.Cut(key, "-")
	return ok && slices.Compare(leadingNumbers(version), leadingNumbers(listed)) > 0
}

// leadingNumbers returns the major and minor number of a version, as far as it has them.
func leadingNumbers(version string) []int {
	var numbers []int
	for part := range strings.SplitSeq(version, "-") {
		n, err := strconv.Atoi(part)
		if err != nil || len(part) > 2 || len(numbers) == 2 { // a longer number is a date
			break
		}
		numbers = append(numbers, n)
	}
	return numbers
}
