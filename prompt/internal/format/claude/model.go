// Package claude holds what is true of Claude models on any platform.
package claude

import (
	"regexp"
	"strings"
	"time"

	"github.com/stet/stet/prompt/wire"
)

// A Feature is something that only some models do.
type Feature uint32

// The features.
const (
	Budget         Feature = 1 << iota // thinks within a budget of tokens
	Adaptive                           // decides how much to think
	AlwaysThinks                       // refuses disabled thinking
	BetweenTools                       // has "between_tools" in place of disabled thinking
	Effort                             // takes low, medium and high effort
	EffortMax                          // and "max"
	EffortXHigh                        // and "xhigh"
	CapsEffort                         // refuses more than high effort without thinking
	OneSampler                         // refuses temperature together with top_p
	NoSampling                         // refuses temperature, top_p and top_k
	NoPrefill                          // refuses a trailing assistant message
	NoForcedTools                      // refuses a tool choice that forces a call
	Modern                             // is of generation 4.5 or later
	Strict                             // enforces tool schemas
	SystemMessages                     // takes system messages and tool changes in a conversation
	EffortMessages                     // takes a change of effort there
	Binds                              // ties thinking to all that came before it
	// Unconfirmed says that SystemMessages is known at second hand only: such
	// messages are neither sent by default nor reported as faults.
	Unconfirmed
)

// A Model is one row of the table. The zero Model is one that is not in it.
type Model struct {
	Window, MaxOutput int
	minCached         int
	readPrice         float64
	features          Feature
}

const (
	gen45 = Budget | OneSampler | Modern | Strict
	gen46 = gen45 | Adaptive | Effort | EffortMax | NoPrefill
	gen47 = gen46&^Budget | EffortXHigh | NoSampling
	gen5  = gen47 | SystemMessages | CapsEffort
	gen55 = gen5 | EffortMessages | Binds | NoForcedTools | AlwaysThinks
	gen52 = gen55&^EffortMessages | Unconfirmed
)

var table = map[string]Model{
	"fable-5-2":      {1_000_000, 128_000, 512, 0.025, gen52},
	"mythos-5-2":     {1_000_000, 128_000, 512, 0.025, gen52},
	"fable-5-1":      {1_000_000, 128_000, 512, 0.025, gen55},
	"mythos-5-1":     {1_000_000, 128_000, 512, 0.025, gen55},
	"fable-5":        {1_000_000, 128_000, 512, 0.1, gen5 | AlwaysThinks},
	"mythos-5":       {1_000_000, 128_000, 512, 0.1, gen5 | AlwaysThinks},
	"mythos-preview": {1_000_000, 128_000, 2048, 0.1, gen46},
	"opus-5-5":       {1_000_000, 128_000, 512, 0.05, gen55},
	"opus-5":         {1_000_000, 128_000, 512, 0.1, gen5 | EffortMessages},
	"opus-4-8":       {1_000_000, 128_000, 1024, 0.1, gen47 | SystemMessages},
	"opus-4-7":       {1_000_000, 128_000, 2048, 0.1, gen47},
	"opus-4-6":       {1_000_000, 128_000, 4096, 0.1, gen46},
	"opus-4-5":       {200_000, 64_000, 4096, 0.1, gen45 | Effort},
	"opus-4-1":       {200_000, 32_000, 1024, 0.1, Budget | OneSampler | Strict},
	"opus-4":         {200_000, 32_000, 1024, 0.1, Budget},
	"sonnet-5-5":     {1_000_000, 128_000, 512, 0.1, gen55 | BetweenTools},
	"sonnet-5":       {1_000_000, 128_000, 1024, 0.1, gen47},
	"sonnet-4-6":     {1_000_000, 128_000, 1024, 0.1, gen46},
	"sonnet-4-5":     {200_000, 64_000, 1024, 0.1, gen45},
	"sonnet-4":       {200_000, 64_000, 1024, 0.1, Budget},
	"haiku-5-5":      {1_000_000, 128_000, 512, 0.1, gen5 | EffortMessages | Binds | Unconfirmed},
	"haiku-4-5":      {200_000, 64_000, 4096, 0.1, gen45},
	"3-7-sonnet":     {200_000, 128_000, 1024, 0.1, Budget},
	"3-5-sonnet":     {200_000, 8192, 1024, 0.1, 0},
	"3-5-haiku":      {200_000, 8192, 2048, 0.1, 0},
	"3-opus":         {200_000, 4096, 1024, 0.1, 0},
	"3-sonnet":       {200_000, 4096, 1024, 0.1, 0},
	"3-haiku":        {200_000, 4096, 2048, 0.1, 0},
}

// idPattern finds a table key between a platform's prefix and a date or version.
var idPattern = regexp.MustCompile(`(?:^|[-/])claude-([a-z0-9-]+?)(?:-0|-latest)?(?:-\d{8})?(?:-v\d+)?(?:[@:\[].*)?$`)

// Lookup finds a model by the id that Anthropic, Bedrock, Vertex or a gateway gives it.
func Lookup(id string) Model {
	match := idPattern.FindStringSubmatch(strings.ReplaceAll(strings.ToLower(id), ".", "-"))
	if match == nil {
		return Model{}
	}
	return table[match[1]]
}

// Known reports whether m is in the table.
func (m Model) Known() bool { return m.Window > 0 }

// Has reports whether m is known to have any of the features in f.
func (m Model) Has(f Feature) bool { return m.features&f != 0 }

// Lacks reports whether m is known to have none of the features in f.
func (m Model) Lacks(f Feature) bool { return m.Known() && !m.Has(f) }

// Traits returns the traits that do not depend on the platform. An unknown model
// may well be a new one, so it is taken to bind thinking.
func (m Model) Traits() wire.Traits {
	return wire.Traits{
		BindsThinking: !m.Lacks(Binds),
		Prefill:       m.Lacks(NoPrefill),
		AnyFirst:      m.Has(Modern),
		ErrorFlag:     true,
	}
}

// Cache returns the rules of the model's prefix cache.
func (m Model) Cache() wire.CacheRules {
	if !m.Known() {
		m.minCached, m.readPrice = 1024, 0.1
	}
	return wire.CacheRules{
		Markers:        4,
		LookBack:       20,
		MinTokens:      m.minCached,
		StripsThinking: m.Has(Budget) && m.Lacks(Effort), // effort came with the models that keep it
		ReadPrice:      m.readPrice,
		Lifetimes:      []wire.Lifetime{{TTL: 5 * time.Minute, WritePrice: 1.25}, {TTL: time.Hour, WritePrice: 2}},
	}
}
