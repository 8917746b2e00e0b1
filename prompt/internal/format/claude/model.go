// Package claude holds what is true of Claude models on any platform.
package claude

import (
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
