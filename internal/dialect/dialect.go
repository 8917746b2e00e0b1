// Package dialect rewrites a JSON Schema for a reader that takes only part of
// the standard, such as a provider or a validator.
//
// Each rule both finds a fault and repairs it, so checking a schema and adapting
// it cannot disagree. A repair accepts every value that the original accepted,
// except under [Typed], [Closed] and [AllRequired]. Constrained decoding needs those,
// and they rule out only what the schema does not name: other types and properties.
package dialect

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
)

// A Rule is a demand that a reader makes of a schema. Rules combine with |.
type Rule uint32

// The rules.
const (
	WellFormed  Rule = 1 << iota // it is valid under the meta-schema of draft 2020-12
	NoTuples                     // items is not an array; WellFormed implies it
	PlainRoot                    // the root has properties, and no enum, const or not
	HasItems                     // an array has an object for its items
	Declared                     // a required name is among the properties
	NoBooleans                   // true and false do not stand for schemas
	FilledEnums                  // an enum has a value
	ScalarEnums                  // enum and const hold no object or array
	NoNullEnums                  // an enum does not mix null with other values
	Standard                     // it has no keyword from outside JSON Schema, such as nullable

	noRootRefs // no reference points at the root, which is about to change

	LocalRefs // a reference points at a part of the schema
	TopRefs   // it points at the root, or at an entry of the root's $defs or definitions
	DefsRefs  // as TopRefs, but for definitions
	BareRefs  // nothing stands beside a reference
	Finite    // recursion can end
	Guarded   // it passes through an optional or nullable property, or an array that may be empty
	Acyclic   // there is no recursion

	BareUnions  // only annotations stand beside anyOf
	FlatAllOf   // an allOf of several schemas holds no reference or union
	SingleAllOf // an allOf holds one schema
	Typed       // every schema says what type it has
	Closed      // an object forbids additional properties
	AllRequired // every property is required; an optional one becomes nullable
)

// A Dialect is what one reader takes. The zero Dialect takes everything.
type Dialect struct {
	Rules Rule
	// Refused lists keywords that may not appear.
	Refused []string
	// Formats lists the values that "format" may have. Nil allows any.
	Formats []string
	// Patterns holds the features that a regular expression may not have.
	Patterns Feature

	// MaxMinItems bounds the value of minItems. Here and below, 0 is no limit.
	MaxMinItems int
	// MaxEnum bounds the values of one enum.
	MaxEnum int
	// MaxProperties bounds the properties of all objects together.
	MaxProperties int
	// MaxLevels bounds how deeply objects nest.
	MaxLevels int
	// MaxBytes bounds the schema as compact JSON.
	MaxBytes int

	// Rename returns a valid name for a property of the root. Nil allows any
	// name.
	Rename func(name string) string
	// Describe words an object of keywords that had to go, for the description
	// that takes their place. If it is nil, they go without a trace.
	Describe func(keywords jsonx.Value) string
}

// An Effect says what repairing a fault costs.
type Effect int

// The effects, mildest first.
const (
	Equivalent Effect = iota // the meaning is kept
	Loosened                 // a constraint is only described
	Unfit                    // there is no repair
)

// A Fault is one place where a schema breaks a rule.
type Fault struct {
	// Path is "" for the root, and otherwise as in ".properties.tags.items".
	Path    string
	Problem string
	Effect  Effect
}

// Worst returns the first fault with the gravest effect, or the zero Fault.
func Worst(faults []Fault) Fault {
	if len(faults) == 0 {
		return Fault{}
	}
	return slices.MaxFunc(faults, func(a, b Fault) int { return int(a.Effect - b.Effect) })
}

// Faults lists where s breaks the dialect's rules. Of many faults it gives the
// first few of each effect. Here and below, s has passed jsonx.Parse.
func (d Dialect) Faults(s jsonx.Value) []Fault {
	p := newPass(d, s)
	p.run()
	return p.faults
}

// Fit returns s in the dialect, and the faults that it had. A schema with no
// faults is returned byte for byte. If a fault is Unfit, the result is of no use.
func (d Dialect) Fit(s jsonx.Value) (jsonx.Value, []Fault) {
	if len(d.Faults(s)) == 0 {
		return s, nil
	}
	return d.Rewrite(s, "")
}

// Rewrite is like Fit, but also brings a schema with no faults to draft 2020-12.
// Unless wrapper is empty, the result describes an object whose one property has
// that name and holds the value.
func (d Dialect) Rewrite(s jsonx.Value, wrapper string) (jsonx.Value, []Fault) {
	d.Rules |= WellFormed
	p := newPass(d, s)
	p.run()
	var faults []Fault
	for i := range maxPasses {
		if p.widened {
			d.Refused = slices.Concat(d.Refused, antitone)
		}
		p = newPass(d, s)
		p.rewriting = true
		if i == 0 {
			p.wrapper = wrapper
		}
		out := p.run()
		faults = append(faults, p.faults...)
		if out == s || Worst(p.faults).Effect == Unfit {
			return out, faults
		}
		s = out
	}
	return s, append(faults, Fault{Problem: "the schema is too tangled to rewrite", Effect: Unfit})
}

// maxPasses bounds rewriting, in which one repair can call for another.
const maxPasses = 6

// antitone lists the keywords that can refuse more when another accepts more.
var antitone = []string{"not", "if", "oneOf", "maxContains", "unevaluatedProperties", "unevaluatedItems"}
