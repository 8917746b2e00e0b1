package schema

import (
	"slices"

	"github.com/stet/stet/internal/dialect"
)

// A Provider is what one provider takes of JSON Schema. Adapting a schema and
// checking one both read it.
type Provider struct {
	// tool has the rules that the provider is known to enforce on every tool.
	tool dialect.Dialect
	// avoids has rules that it may enforce too. A check never reports them.
	avoids dialect.Rule
	// rootUnions says that a tool's root may be an allOf, anyOf or oneOf.
	rootUnions bool

	// strict has the further rules of a schema that constrains decoding.
	strict dialect.Dialect
	// unenforced lists keywords that constrained decoding does not enforce.
	unenforced []string
	// outputAvoids is like avoids, for typed output.
	outputAvoids dialect.Rule
	// objectOutput says that typed output must be an object.
	objectOutput bool
}

// noGrammar lists the keywords that no provider's constrained decoding takes.
var noGrammar = []string{
	"oneOf", "not", "if", "dependentRequired", "dependentSchemas", "dependencies",
	"uniqueItems", "contains", "minContains", "maxContains", "unevaluatedItems",
	"minProperties", "maxProperties", "propertyNames", "unevaluatedProperties",
}

// Claude validates each tool against the meta-schema, and the names of its
// top-level properties. See "Structured outputs schema rules" in Anthropic's
// documentation for the strict rules.
var Claude = Provider{
	tool: dialect.Dialect{Rules: dialect.WellFormed, Rename: parameterName},
	strict: dialect.Dialect{
		Rules: dialect.LocalRefs | dialect.Acyclic | dialect.ScalarEnums | dialect.BareUnions | dialect.FlatAllOf |
			dialect.Typed | dialect.Closed,
		Refused: slices.Concat(noGrammar, []string{
			"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems", "patternProperties",
		}),
		Formats:     []string{"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"},
		Patterns:    dialect.Lookaround | dialect.Backreference | dialect.WordBoundary,
		MaxMinItems: 1,
	},
	unenforced:   []string{"minLength", "maxLength"},
	outputAvoids: dialect.HasItems | dialect.Declared | dialect.TopRefs | dialect.Standard,
}

// OpenAI validates each tool against the meta-schema, compiling its patterns
// with Python. See "Supported schemas" in its guide to structured outputs for the
// strict rules.
var OpenAI = Provider{
	tool: dialect.Dialect{Rules: dialect.WellFormed | dialect.PlainRoot | dialect.HasItems, Patterns: dialect.NotPython},
	strict: dialect.Dialect{
		Rules: dialect.Declared | dialect.LocalRefs | dialect.TopRefs | dialect.BareRefs | dialect.SingleAllOf |
			dialect.Typed | dialect.Closed | dialect.AllRequired,
		Refused:       noGrammar,
		Formats:       []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"},
		Patterns:      dialect.Lookaround,
		MaxEnum:       1000,
		MaxProperties: 5000,
		MaxLevels:     10,
	},
	outputAvoids: dialect.BareUnions | dialect.ScalarEnums,
	objectOutput: true,
}

// Gemini ignores the keywords that it does not know, but needs a sound structure.
var Gemini = Provider{
	tool:       dialect.Dialect{Rules: dialect.NoTuples | dialect.Declared | dialect.LocalRefs | dialect.Guarded},
	avoids:     dialect.WellFormed,
	rootUnions: true,
	unenforced: slices.Concat(noGrammar, []string{
		"const", "pattern", "minLength", "maxLength", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "patternProperties",
	}),
	outputAvoids: dialect.DefsRefs | dialect.BareRefs,
}

// Kimi runs Moonshot's validator, walle, at its level "lite". Servers with an
// older walle enforce the rules that are avoided.
var Kimi = Provider{
	tool: dialect.Dialect{
		Rules: dialect.WellFormed | dialect.NoBooleans | dialect.FilledEnums |
			dialect.LocalRefs | dialect.DefsRefs | dialect.Finite,
		MaxEnum:       1000,
		MaxProperties: 3000,
		MaxLevels:     30,
		MaxBytes:      120_000,
	},
	avoids:       dialect.Declared | dialect.BareUnions,
	objectOutput: true,
}

// Lenient stands for a server with no known rules. It still gets a sound schema,
// since many such servers validate one or compile it to a grammar. Some, such as
// xAI's, refuse null in an enum.
var Lenient = Provider{avoids: dialect.WellFormed | dialect.LocalRefs | dialect.NoNullEnums}

// WithRootUnions returns p for a format that takes a union at a tool's root, or not.
func (p Provider) WithRootUnions(takes bool) Provider {
	p.rootUnions = takes
	return p
}
