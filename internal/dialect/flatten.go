package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

// These bound the work of flattening, and so end reference cycles.
const (
	maxParts = 256
	maxWork  = 64 << 20
)

var errNotObject = errors.New(`its schema does not describe an object; wrap the value in a property of {"type":"object"}`)

// Flatten returns s with "type":"object" at its root. It merges in a $ref there and,
// unless keepUnions, an allOf, anyOf or oneOf. Every object that fits s fits the result.
// A schema that needs no change is returned byte for byte.
func (d Dialect) Flatten(s jsonx.Value, keepUnions bool) (jsonx.Value, []Fault, error) {
	merged := []string{"$ref", "allOf", "anyOf", "oneOf"}
	if keepUnions {
		merged = merged[:1]
	}
	if n := parseNode(s); n.get("type").Str() == "object" && !n.hasAny(merged...) {
		return s, nil, nil
	}
	var faults []Fault
	if refersOutsideDefinitions(s) { // flattening would change what such a reference means
		s, faults = d.detach(s)
	}
	f := flattener{pass: newPass(d, s), merged: merged}
	root, err := f.flatten(s)
	if err != nil {
		return "", nil, err
	}
	if f.widened {
		root.move("unevaluatedProperties") // the parts that evaluated some are gone
		root.move("anyOf")
		root.move("oneOf")
	}
	f.describeMoved(root)
	return jsonx.Merge(`{"type":"object"}`, root.value()), append(faults, f.faults...), nil
}

// Wrap returns the schema of an object whose one property has the given name and fits s.
func (d Dialect) Wrap(s jsonx.Value, name string) (jsonx.Value, []Fault) {
	s, faults := d.detach(s)
	out := jsonx.Value(`{"type":"object"}`).With(array(jsonx.Quote(name)), "required")
	for _, key := range definitionKeys {
		if defs := s.Get(key); defs != "" {
			out = out.With(defs, key)
			s = s.Without(key)
		}
	}
	return out.With(s, "properties", name), faults
}

// detach makes each reference point at a definition, so that the rest of s can be moved.
func (d Dialect) detach(s jsonx.Value) (jsonx.Value, []Fault) {
	return Dialect{Rules: noRootRefs, Describe: d.Describe}.Rewrite(s)
}

func refersOutsideDefinitions(s jsonx.Value) (found bool) {
	Walk(s, func(sub jsonx.Value) {
		ref := sub.Get("$ref").Str()
		found = found || ref != "" && !strings.HasPrefix(ref, "#/$defs/") && !strings.HasPrefix(ref, "#/definitions/")
	})
	return found
}

type flattener struct {
	*pass
	merged []string // the keywords to merge in
	parts  int
	work   int // bytes read
}

func (f *flattener) flatten(s jsonx.Value) (*node, error) {
	f.parts++
	f.work += len(s)
	if f.parts > maxParts || f.work > maxWork {
		return nil, fmt.Errorf("the root of its schema refers to itself, is too large or has over %d parts; give it plain properties", maxParts)
	}
	n := parseNode(s)
	if typ := n.get("type"); !s.IsObject() && s != "true" || typ.Exists() && !hasType(typ, "object") {
		return nil, errNotObject
	}
	n.set("type", `"object"`)
	for _, key := range f.merged {
		n.remove(key)
	}
	for _, key := range f.merged {
		parts := items(s.Get(key))
		if ref := s.Get(key); key == "$ref" && ref != "" {
			parts = []jsonx.Value{f.refs.resolve(ref.Str())}
			if parts[0] == "" {
				return nil, fmt.Errorf("its schema refers to %q, which is not in it; inline that part", ref.Str())
			}
		}
		isUnion := key == "anyOf" || key == "oneOf"
		var objects []*node
		for _, part := range parts {
			flat, err := f.flatten(part)
			if err == nil {
				objects = append(objects, flat)
			} else if !isUnion || !errors.Is(err, errNotObject) { // no arguments could match a branch that is no object
				return nil, err
			}
		}
		if len(objects) == 0 && len(parts) > 0 {
			return nil, errNotObject
		}
		if isUnion && len(objects) > 1 {
			objects = []*node{f.either(key, objects)}
		}
		for _, object := range objects {
			f.add(n, object)
		}
	}
	return n, nil
}

// together lists the keywords that mean something only beside those of their own schema.
var together = [][]string{{"if", "then", "else"}, {"patternProperties", "additionalProperties"}}

// add gives n the constraints of part. Where they clash, n wins.
func (f *flattener) add(n, part *node) {
	for _, keys := range together {
		for _, key := range keys {
			if n.hasAny(keys...) && part.hasAny(key) && !jsonx.Equal(n.get(key), part.get(key)) {
				f.fault(Loosened, key, "only the first of the root's parts keeps its %s", key)
				part.remove(key)
			}
		}
	}
	for _, key := range part.keys {
		switch old, v := n.get(key), part.get(key); {
		case old == "" || v == "":
			n.set(key, cmp.Or(old, v))
		case key == "properties":
			n.set(key, joinProperties("allOf", []*node{n, part}))
		case key == "required":
			n.set(key, nameList(append(names(old), names(v)...)))
		case constrains(key) && !jsonx.Equal(old, v):
			f.fault(Loosened, key, "only the first of the root's parts keeps its %s", key)
		}
	}
}

// either returns a schema that takes whatever one of the branches takes. Under the
// union's keyword it has what tells the branches apart, which is only to be described.
func (f *flattener) either(keyword string, branches []*node) *node {
	f.fault(Loosened, keyword, "the branches of a union at the root are merged")
	n := parseNode("{}")
	n.set("properties", joinProperties("anyOf", branches))
	required := names(branches[0].get("required"))
	var outlines []jsonx.Value
	for _, branch := range branches {
		also := nameSet(branch.get("required"))
		required = slices.DeleteFunc(required, func(name string) bool { return !also[name] })
		outlines = append(outlines, outline(branch))
		if len(beside(branch, "required", constrains)) > 1 { // beside its type: outlines may overlap where branches do not
			keyword = "anyOf"
		}
	}
	if len(required) > 0 {
		n.set("required", nameList(required))
	}
	if !slices.Contains(outlines, "{}") {
		n.set(keyword, array(outlines...))
	}
	return n
}

// outline keeps of a branch the properties that it requires, fixes or alone allows.
func outline(branch *node) jsonx.Value {
	out, fixed := parseNode("{}"), parseNode("{}")
	out.set("required", branch.get("required"))
	properties := parseNode(branch.get("properties"))
	for _, name := range properties.keys {
		value := properties.get(name).Get("const")
		if enum := properties.get(name).Get("enum"); enum.Len() == 1 {
			value = enum.Index(0)
		}
		if value != "" {
			fixed.set(name, `{"const":`+value+`}`)
		}
	}
	if len(fixed.keys) > 0 {
		out.set("properties", fixed.value())
	}
	if isClosed(branch) {
		out.set("propertyNames", `{"enum":`+nameList(properties.keys)+`}`)
	}
	return out.value()
}

func isClosed(n *node) bool {
	return n.get("additionalProperties") == "false" && !n.hasAny("patternProperties")
}

// joinProperties puts the differing definitions of each property under keyword.
func joinProperties(keyword string, schemas []*node) jsonx.Value {
	joined := parseNode("{}")
	variants := map[string][]jsonx.Value{}
	open, namedByOpen := 0, map[string]int{}
	for _, n := range schemas {
		for name, sub := range n.get("properties").Members() {
			joined.set(name, sub)
			if !slices.ContainsFunc(variants[name], func(v jsonx.Value) bool { return jsonx.Equal(v, sub) }) {
				variants[name] = append(variants[name], sub)
			}
			if !isClosed(n) {
				namedByOpen[name]++
			}
		}
		if !isClosed(n) {
			open++
		}
	}
	for name, subs := range variants {
		if keyword == "anyOf" && namedByOpen[name] < open && !slices.Contains(subs, "{}") {
			subs = append(subs, "{}") // a branch that does not name it takes any value
		}
		if len(subs) > 1 {
			joined.set(name, jsonx.Value("").With(array(subs...), keyword))
		}
	}
	return joined.value()
}
