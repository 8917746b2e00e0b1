// Package dialect rewrites a JSON Schema for a reader that takes only part of
// the standard, such as a provider or a validator.
//
// Each rule both finds a fault and repairs it, so checking a schema and adapting
// it cannot disagree. A repair accepts every value that the original accepted,
// except under [Typed], [Closed] and [AllRequired]. Constrained decoding needs those,
// and they rule out only what the schema does not name: other types and properties.
package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/clip"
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
	return d.Rewrite(s)
}

// Rewrite is like Fit, but also brings a schema with no faults to draft 2020-12.
func (d Dialect) Rewrite(s jsonx.Value) (jsonx.Value, []Fault) {
	d.Rules |= WellFormed
	p := newPass(d, s)
	p.run()
	var faults []Fault
	for range maxPasses {
		if p.widened {
			d.Refused = slices.Concat(d.Refused, antitone)
		}
		p = newPass(d, s)
		p.rewriting = true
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

const (
	maxFaults    = 16  // of each effect
	maxNesting   = 200 // of JSON, leaving room for the request around the schema
	maxStepBytes = 80  // of a key in a path
)

// A pass applies a dialect's rules to each part of a schema, once.
type pass struct {
	Dialect
	root jsonx.Value
	// rewriting says that the schema changes anyway, so that parts may move and
	// the forms of other drafts may go.
	rewriting bool

	refs       references
	path       []string
	levels     int
	properties int
	// widened says that some part now accepts more than it did.
	widened bool

	faults []Fault
	counts [Unfit + 1]int
}

func newPass(d Dialect, root jsonx.Value) *pass {
	return &pass{Dialect: d, root: root, refs: newReferences(root)}
}

func (p *pass) has(rules Rule) bool { return p.Rules&rules != 0 }

func (p *pass) atRoot() bool { return len(p.path) == 0 }

func (p *pass) run() jsonx.Value {
	if tooDeep(p.root) {
		p.fault(Unfit, "", "the schema is nested more than %d deep", maxNesting)
		return p.root
	}
	out := p.addHoisted(p.schema(p.root))
	if p.MaxProperties > 0 && p.properties > p.MaxProperties {
		p.fault(Unfit, "", "the schema has more than %d properties", p.MaxProperties)
	}
	if p.MaxBytes > 0 && len(out) > p.MaxBytes && len(jsonx.Compact(out)) > p.MaxBytes {
		p.fault(Unfit, "", "the schema has more than %d bytes", p.MaxBytes)
	}
	return out
}

// schema returns the repaired form of whatever stands where a schema belongs.
func (p *pass) schema(s jsonx.Value) jsonx.Value {
	s = p.asObject(s)
	if !s.IsObject() {
		return s
	}
	n := parseNode(s)
	if p.has(WellFormed) {
		p.wellFormed(n)
	} else if p.has(NoTuples) {
		p.tuple(n)
	}
	if p.atRoot() {
		p.rootRules(n)
	}
	p.reference(n)
	if p.rewriting {
		p.dropIdentifiers(n)
	}
	p.keywords(n)
	p.unions(n)
	p.shape(n)
	p.children(n)
	if p.has(AllRequired) {
		p.requireAll(n)
	}
	p.describeMoved(n)
	if p.rewriting && n.get("nullable") == "true" && !p.atRoot() {
		n.remove("nullable")
		return nullable(n.value())
	}
	return n.value()
}

func (p *pass) children(n *node) {
	for _, key := range n.keys {
		v := n.get(key)
		switch kind := kinds[key]; {
		case v == "":
		case kind == schemaOrFlag && isBool(v):
		case kind == oneSchema || kind == schemaOrFlag:
			n.set(key, p.child("."+key, v))
		case kind == schemaList && v.IsArray():
			list := items(v)
			for i, sub := range list {
				list[i] = p.child("."+key+"["+strconv.Itoa(i)+"]", sub)
			}
			if p.rewriting {
				n.set(key, array(list...))
			}
		case kind == schemaMap && v.IsObject():
			n.set(key, p.namedChildren(key, v))
		}
	}
}

func (p *pass) namedChildren(key string, object jsonx.Value) jsonx.Value {
	members := parseNode(object)
	if key == "properties" {
		p.properties += len(members.keys)
		p.levels++
		defer func() { p.levels-- }()
		if p.MaxLevels > 0 && p.levels > p.MaxLevels {
			p.fault(Unfit, key, "objects are nested more than %d deep", p.MaxLevels)
		}
	}
	for _, name := range members.keys {
		sub := members.get(name)
		if key != "dependencies" || !isNameList(sub) {
			members.set(name, p.child("."+key+"."+clip.Ellipsis(name, maxStepBytes), sub))
		}
	}
	return members.value()
}

func (p *pass) child(step string, s jsonx.Value) jsonx.Value {
	p.path = append(p.path, step)
	out := p.schema(s)
	p.path = p.path[:len(p.path)-1]
	return out
}

// fault records a fault in a keyword of the schema being visited or, if key is
// empty, in that schema as a whole.
func (p *pass) fault(effect Effect, key, format string, args ...any) {
	p.widened = p.widened || effect == Loosened
	p.counts[effect]++
	if p.counts[effect] > maxFaults {
		return
	}
	path := strings.Join(p.path, "")
	if key != "" {
		path += "." + key
	}
	p.faults = append(p.faults, Fault{path, fmt.Sprintf(format, args...), effect})
}

// companions lists the keywords whose meaning depends on another.
var companions = map[string][]string{
	"if":                {"then", "else"},
	"contains":          {"minContains", "maxContains"},
	"prefixItems":       {"items"},
	"patternProperties": {"additionalProperties"},
}

// loosen records a fault, and moves its keyword into the description.
func (p *pass) loosen(n *node, key, format string, args ...any) {
	p.fault(Loosened, key, format, args...)
	n.move(key)
	for _, companion := range companions[key] {
		n.move(companion)
	}
}

func (p *pass) describeMoved(n *node) {
	if n.moved == nil {
		return
	}
	p.widened = p.widened || slices.ContainsFunc(n.moved.keys, constrains)
	if p.Describe == nil {
		return
	}
	text := p.Describe(n.moved.value())
	if old := n.get("description").Str(); old != "" {
		text = old + "\n" + text
	}
	n.set("description", jsonx.Quote(text))
}

// tooDeep reports whether v nests more than maxNesting deep.
func tooDeep(v jsonx.Value) bool {
	if strings.Count(string(v), "{")+strings.Count(string(v), "[") <= maxNesting {
		return false
	}
	const around = jsonx.MaxDepth - maxNesting
	_, err := jsonx.Parse(strings.Repeat("[", around) + string(v) + strings.Repeat("]", around))
	return err != nil
}

// Walk visits s and every schema object inside it, parents first. It does not
// follow references.
func Walk(s jsonx.Value, visit func(sub jsonx.Value)) {
	if !s.IsObject() {
		return
	}
	visit(s)
	for _, sub := range subschemas(s) {
		Walk(sub, visit)
	}
}

// subschemas lists what stands directly in s where a schema belongs.
func subschemas(s jsonx.Value) []jsonx.Value {
	var subs []jsonx.Value
	for key, member := range s.Members() {
		switch kinds[key] {
		case schemaMap:
			for _, sub := range member.Members() {
				subs = append(subs, sub)
			}
		case oneSchema, schemaOrFlag, schemaList:
			if member.IsObject() {
				subs = append(subs, member)
			}
			subs = append(subs, items(member)...)
		}
	}
	return subs
}
