package dialect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

// nameBound lists the keywords, besides properties and required, that can speak
// of an object's properties by name.
var nameBound = []string{
	"patternProperties", "propertyNames", "dependentRequired", "dependentSchemas", "dependencies", "if", "not", "enum", "const",
}

func (p *pass) rootRules(n *node) {
	if p.Rename != nil {
		p.renameProperties(n)
	}
	if !p.has(PlainRoot) {
		return
	}
	if !n.hasAny("properties") {
		p.fault(Equivalent, "", "the root of the schema has no properties")
		n.set("properties", "{}")
	}
	for _, key := range [...]string{"enum", "const", "not"} {
		if n.hasAny(key) {
			p.loosen(n, key, "the root of the schema uses %s", key)
		}
	}
}

func (p *pass) renameProperties(n *node) {
	properties := parseNode(n.get("properties"))
	if !slices.ContainsFunc(properties.keys, func(name string) bool { return p.Rename(name) != name }) {
		return
	}
	renamed := parseNode("{}")
	for _, name := range properties.keys {
		sub := properties.get(name)
		valid := p.Rename(name)
		if valid != name {
			effect := Equivalent
			if properties.hasAny(valid) {
				effect = Unfit
			}
			p.fault(effect, "properties", "the property name %.80q is not supported", name)
			if sub.IsObject() && !sub.Get("title").Exists() {
				sub = sub.With(jsonx.Quote(name), "title") // the new name may keep nothing of its meaning
			}
		}
		renamed.set(valid, sub)
	}
	n.set("properties", renamed.value())
	if required := names(n.get("required")); required != nil {
		for i, name := range required {
			if properties.hasAny(name) {
				required[i] = p.Rename(name)
			}
		}
		n.set("required", nameList(required))
	}
	for _, key := range nameBound {
		if n.hasAny(key) && p.rewriting {
			p.loosen(n, key, "%s may name a property that is renamed", key)
		}
	}
	p.Rules |= noRootRefs // what refers to the root means it with the old names
}

// keywords applies the rules that concern one keyword each.
func (p *pass) keywords(n *node) {
	for _, key := range n.keys {
		switch v := n.get(key); {
		case v == "":
		case p.has(Standard) && kinds[key] == anyValue && key != "const" && key != "default":
			p.nonstandard(n, key)
		case key == "oneOf" && slices.Contains(p.Refused, key) && !n.hasAny("anyOf"):
			p.fault(Loosened, key, "oneOf is not supported")
			n.remove(key)
			n.set("anyOf", v)
		case key == "const" && slices.Contains(p.Refused, key):
			p.fault(Equivalent, key, "const is not supported")
			n.remove(key)
			n.set("enum", array(v))
		case slices.Contains(p.Refused, key):
			p.loosen(n, key, "%s is not supported", key)
		case key == "format" && p.Formats != nil && !slices.Contains(p.Formats, v.Str()):
			p.loosen(n, key, "the format %.40q is not supported", v.Str())
		case key == "minItems" && p.MaxMinItems > 0 && v.Int() > p.MaxMinItems:
			p.loosen(n, key, "minItems above %d is not supported", p.MaxMinItems)
		case key == "pattern":
			p.pattern(n, key, v.Str())
		case key == "patternProperties":
			for pattern := range v.Members() {
				p.pattern(n, key, pattern)
			}
		case key == "const" && p.has(ScalarEnums) && isContainer(v):
			p.loosen(n, key, "a const that is an object or an array is not supported")
		case key == "enum" && v.IsArray() && (p.rewriting || p.MaxEnum > 0 || p.has(FilledEnums|ScalarEnums|NoNullEnums)):
			p.enum(n, v)
		}
	}
}

func (p *pass) nonstandard(n *node, key string) {
	p.fault(Equivalent, key, "%.40q is not a keyword of JSON Schema", key)
	if key == "example" && !n.hasAny("examples") {
		n.set("examples", array(n.get(key)))
	}
	if key != "nullable" || !n.get(key).Bool() || p.atRoot() { // else it becomes a type, once n is done
		n.remove(key)
	}
}

func isContainer(v jsonx.Value) bool { return v.IsObject() || v.IsArray() }

func (p *pass) pattern(n *node, key, pattern string) {
	if found := features(pattern, p.Patterns); found != 0 {
		p.loosen(n, key, "the regular expression %s", found.problem())
	}
}

func (p *pass) enum(n *node, enum jsonx.Value) {
	values := unique(items(enum))
	switch {
	case p.has(FilledEnums) && len(values) == 0:
		p.loosen(n, "enum", "the enum is empty")
	case p.has(ScalarEnums) && slices.ContainsFunc(values, isContainer):
		p.loosen(n, "enum", "an enum of objects or arrays is not supported")
	case p.MaxEnum > 0 && len(values) > p.MaxEnum:
		p.loosen(n, "enum", "the enum has more than %d values", p.MaxEnum)
	case p.has(NoNullEnums) && slices.Contains(values, "null") && len(values) > 1 && !p.atRoot():
		p.fault(Equivalent, "enum", "null in an enum is not supported")
		n.set("enum", array(slices.DeleteFunc(values, func(v jsonx.Value) bool { return v == "null" })...))
		if typ := n.get("type"); typ == "" || hasType(typ, "null") {
			n.set("nullable", "true") // it becomes a union, once n is done
		}
	case p.rewriting && len(values) < enum.Len():
		n.set("enum", array(values...))
	}
}

// constrains reports whether a keyword limits the values that fit.
func constrains(key string) bool {
	annotations := []string{"title", "description", "examples", "deprecated", "readOnly", "writeOnly", "definitions"}
	return key == "const" || kinds[key] != anyValue && !strings.HasPrefix(key, "$") && !slices.Contains(annotations, key)
}

// beside lists the keywords of n, other than key, for which counts is true.
func beside(n *node, key string, counts func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(n.keys), func(k string) bool { return k == key || !n.hasAny(k) || !counts(k) })
}

// unions applies the rules on how schemas are combined.
func (p *pass) unions(n *node) {
	if all := n.get("allOf"); all.Len() > 1 {
		p.intersection(all)
	} else if all != "" && p.rewriting && p.has(Closed) && !n.hasAny("anyOf") {
		n.remove("allOf")
		n.set("anyOf", all)
	}
	if n.hasAny("$ref") && p.has(BareRefs) {
		others := beside(n, "$ref", func(key string) bool { return !slices.Contains(definitionKeys, key) })
		switch {
		case len(others) == 0:
		case n.hasAny("anyOf", "properties"):
			p.fault(Unfit, "$ref", "a reference that is combined with another schema is not supported")
		default:
			p.fault(Equivalent, "$ref", "%.40s beside a reference is not supported", others[0])
			n.set("anyOf", array(jsonx.Value("").With(n.get("$ref"), "$ref")))
			n.remove("$ref")
		}
	}
	if n.get("anyOf").IsArray() && p.has(BareUnions) {
		p.bareUnion(n)
	}
}

func (p *pass) intersection(all jsonx.Value) {
	nested := slices.ContainsFunc(items(all), func(sub jsonx.Value) bool { return parseNode(sub).hasAny("$ref", "anyOf", "allOf") })
	// Closing each part of an intersection would shut out the others' properties.
	if p.has(SingleAllOf) || p.has(FlatAllOf) && nested || p.has(Closed) && p.rewriting {
		p.fault(Unfit, "allOf", "allOf with several schemas is not supported")
	}
}

func (p *pass) bareUnion(n *node) {
	union := n.get("anyOf")
	others := beside(n, "anyOf", constrains)
	switch {
	case len(others) == 0:
	case len(others) == 1 && others[0] == "type" && typeNames.allows(n.get("type")):
		p.distributeType(n)
	case p.has(Closed) && n.hasAny("properties") && strings.Contains(string(union), `"properties"`):
		p.fault(Unfit, "anyOf", "properties both in and beside anyOf are not supported")
	case n.hasAny("type", "properties"):
		p.loosen(n, "anyOf", "%s beside anyOf is not supported", others[0])
	default:
		for _, key := range others {
			p.loosen(n, key, "%s beside anyOf is not supported", key)
		}
	}
}

// distributeType moves the type of n into the branches of its anyOf.
func (p *pass) distributeType(n *node) {
	const problem = "type beside anyOf is not supported"
	typ := n.get("type")
	exact := true
	branches := items(n.get("anyOf"))
	for i, sub := range branches {
		switch own := sub.Get("type"); {
		case !sub.IsObject() || sub.Get("$ref") != "":
			exact = false
		case own == "":
			branches[i] = sub.With(typ, "type")
		case slices.ContainsFunc(names(own), func(name string) bool { return !hasType(typ, name) }):
			exact = false
		}
	}
	n.set("anyOf", array(branches...))
	if !exact {
		p.loosen(n, "type", problem)
		return
	}
	p.fault(Equivalent, "type", problem)
	n.remove("type")
}

// shape applies the rules on what arrays and objects must say of their parts.
func (p *pass) shape(n *node) {
	if p.has(Typed) && !n.hasAny("type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const") {
		effect := Equivalent
		switch {
		case n.hasAny("properties"):
			n.set("type", `"object"`)
		case n.hasAny("items"):
			n.set("type", `"array"`)
		default:
			effect = Unfit
		}
		p.fault(effect, "", "the schema has no type")
	}
	if elements := n.get("items"); p.has(HasItems) && hasType(n.get("type"), "array") && (elements == "" || isBool(elements)) {
		p.fault(Equivalent, "", "the array has no schema object for its items")
		n.set("items", boolAsObject(cmp.Or(elements, "true")))
	}
	if p.has(Declared) && n.hasAny("required") {
		p.declare(n)
	}
	if p.has(Closed) && (hasType(n.get("type"), "object") || n.hasAny("properties")) {
		p.closeObject(n)
	}
}

func (p *pass) declare(n *node) {
	effect := Equivalent
	if more := n.get("additionalProperties"); more == "false" || more.Len() > 0 || n.hasAny("unevaluatedProperties") {
		effect = Loosened // those pass over a declared property
	}
	properties := parseNode(n.get("properties"))
	for _, name := range names(n.get("required")) {
		if !properties.hasAny(name) {
			p.fault(effect, "required", "%.80q is required, but is not among the properties", name)
			properties.set(name, "{}")
		}
	}
	if len(properties.keys) > 0 {
		n.set("properties", properties.value())
	}
}

func (p *pass) closeObject(n *node) {
	const key = "additionalProperties"
	more := n.get(key)
	if more == "false" {
		return
	}
	effect := Equivalent
	patterned := n.moved != nil && n.moved.hasAny("patternProperties") || n.hasAny("patternProperties")
	if more != "" || patterned || n.get("properties").Len() == 0 { // its author wants further properties
		effect = Unfit
	}
	p.fault(effect, key, "%s is not false", key)
	n.set(key, "false")
}

func (p *pass) requireAll(n *node) {
	required := nameSet(n.get("required"))
	properties := parseNode(n.get("properties"))
	optional := slices.DeleteFunc(slices.Clone(properties.keys), func(name string) bool { return required[name] })
	for _, name := range optional {
		p.fault(Equivalent, "required", "the property %.80q is not required", name)
		properties.set(name, nullable(properties.get(name)))
	}
	if len(optional) > 0 {
		n.set("properties", properties.value())
		n.set("required", nameList(properties.keys))
	}
}

// nullable returns a schema that takes null, and whatever s takes.
func nullable(s jsonx.Value) jsonx.Value {
	const null = `{"type":"null"}`
	n := parseNode(s)
	typ := n.get("type")
	switch {
	case typ != "" && !n.hasAny("enum", "const", "$ref", "anyOf", "oneOf", "allOf", "not", "if"):
		n.set("type", nameList(append(names(typ), "null")))
		return n.value()
	case n.hasAny("anyOf") && !n.hasAny("$ref") && len(beside(n, "anyOf", constrains)) == 0:
		branches := slices.DeleteFunc(items(n.get("anyOf")), func(sub jsonx.Value) bool { return jsonx.Equal(sub, null) })
		n.set("anyOf", array(append(branches, null)...))
		return n.value()
	}
	return jsonx.Value("").With(array(s, null), "anyOf")
}
