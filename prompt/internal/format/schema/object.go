package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stet/stet/internal/dialect"
	"github.com/stet/stet/internal/jsonx"
)

// Empty is the schema of a tool that takes no arguments.
const Empty jsonx.Value = `{"type":"object","properties":{}}`

// These bound the work of flattening, and so end reference cycles.
const (
	maxBranches = 256
	maxWork     = 64 << 20
)

var errTooLarge = errors.New("the root of its schema is too large to flatten; give it plain properties")

var errNotObject = errors.New(`its schema does not describe an object; wrap the value in a property of {"type":"object"}`)

// Object returns s with "type":"object" at its root, as providers demand of a
// tool. It flattens a $ref at the root and, unless rootUnions, an allOf, anyOf
// or oneOf there. Lost has a phrase for each constraint that did not survive. A
// schema that needs no change is returned byte for byte. S is empty or has
// passed jsonx.Parse.
func Object(s jsonx.Value, rootUnions bool) (out jsonx.Value, lost []string, err error) {
	if !s.Exists() || s == "true" || s.IsObject() && s.Len() == 0 {
		return Empty, nil, nil
	}
	f := flattener{resolve: dialect.Pointers(s), keepUnions: rootUnions}
	if out, err = f.flatten(s); err != nil {
		return "", nil, err
	}
	if out == s {
		return s, nil, nil
	}
	resolve := dialect.Pointers(out)
	dialect.Walk(out, func(sub jsonx.Value) {
		if ref := sub.Get("$ref").Str(); resolve(ref) == "" && f.resolve(ref) != "" {
			err = fmt.Errorf("its schema refers to %q, inside a root union that has to be flattened; move that part to $defs", ref)
		}
	})
	if err != nil {
		return "", nil, err
	}
	slices.Sort(f.lost)
	return out, slices.Compact(f.lost), nil
}

type flattener struct {
	resolve    func(ref string) jsonx.Value
	keepUnions bool
	branches   int
	work       int // bytes read and written
	lost       []string
}

func (f *flattener) flatten(s jsonx.Value) (jsonx.Value, error) {
	f.branches++
	f.work += len(s)
	if f.branches > maxBranches {
		return "", fmt.Errorf("the root of its schema refers to itself, or has over %d branches", maxBranches)
	}
	if f.work > maxWork {
		return "", errTooLarge
	}
	if s == "true" {
		s = "{}"
	}
	if !s.IsObject() {
		return "", errNotObject
	}
	out := s
	var typ jsonx.Value
	for key, member := range s.Members() {
		var part jsonx.Value
		var err error
		switch {
		case key == "type":
			typ = member
		case key == "$ref":
			part = f.resolve(member.Str())
			if part == "" {
				return "", fmt.Errorf("its schema refers to %q, which is not in it; inline that part", member.Str())
			}
			part, err = f.flatten(part)
		case f.keepUnions:
		case key == "allOf":
			part, err = f.all(member)
		case key == "anyOf" || key == "oneOf":
			part, err = f.either(key, member)
		}
		if err != nil {
			return "", err
		}
		if part != "" {
			out = f.both(out.Without(key), part)
		}
		if part != "" && f.work > maxWork {
			return "", errTooLarge
		}
	}
	switch {
	case typ.Str() == "object":
		return out, nil
	case typ.Exists() && !slices.Contains(stringsOf(typ), "object"):
		return "", errNotObject
	}
	return jsonx.Merge(`{"type":"object"}`, out.Without("type")), nil
}

func (f *flattener) all(branches jsonx.Value) (jsonx.Value, error) {
	out := jsonx.Value("{}")
	for _, branch := range branches.Items() {
		flat, err := f.flatten(branch)
		if err != nil {
			return "", err
		}
		out = f.both(out, flat)
	}
	return out, nil
}

// either returns a schema that takes whatever one of the object branches takes.
func (f *flattener) either(keyword string, branches jsonx.Value) (jsonx.Value, error) {
	var objects []jsonx.Value
	for _, branch := range branches.Items() {
		flat, err := f.flatten(branch)
		if errors.Is(err, errNotObject) {
			continue // arguments are always an object, so nothing could match it
		}
		if err != nil {
			return "", err
		}
		objects = append(objects, flat)
	}
	switch len(objects) {
	case 0:
		return "", errNotObject
	case 1:
		return objects[0], nil
	}
	f.lost = append(f.lost, "the branches of the root "+keyword+" are merged, so the schema no longer says which properties go together")
	required := stringsOf(objects[0].Get("required"))
	for _, o := range objects[1:] {
		also := setOf(o.Get("required"))
		required = slices.DeleteFunc(required, func(name string) bool { return !also[name] })
	}
	return withRequired(Empty.With(properties("anyOf", objects...), "properties"), required), nil
}

// both returns a schema with the constraints of a and b. Where they clash, a wins.
func (f *flattener) both(a, b jsonx.Value) jsonx.Value {
	out := a
	for key, member := range b.Members() {
		f.work += len(out)
		if f.work > maxWork {
			break
		}
		switch old := a.Get(key); {
		case old == "":
			out = out.With(member, key)
		case key == "properties":
			out = out.With(properties("allOf", a, b), key)
		case key == "required":
			known := setOf(old)
			more := slices.DeleteFunc(stringsOf(member), func(name string) bool { return known[name] })
			out = withRequired(out, append(stringsOf(old), more...))
		case key != "type" && key != "title" && key != "description" && !jsonx.Equal(old, member):
			f.lost = append(f.lost, fmt.Sprintf("only the first %q of the root's parts is kept", key))
		}
	}
	return out
}

// properties joins those of the schemas. Differing definitions of one name go under keyword.
func properties(keyword string, schemas ...jsonx.Value) jsonx.Value {
	var names []string
	variants := map[string][]jsonx.Value{}
	for _, s := range schemas {
		for name, sub := range s.Get("properties").Members() {
			if variants[name] == nil {
				names = append(names, name)
			}
			if !slices.ContainsFunc(variants[name], func(v jsonx.Value) bool { return jsonx.Equal(v, sub) }) {
				variants[name] = append(variants[name], sub)
			}
		}
	}
	var w jsonx.Writer
	w.Open("{")
	for _, name := range names {
		w.Key(name)
		if len(variants[name]) == 1 {
			w.Raw(variants[name][0])
			continue
		}
		w.Open("{").Key(keyword).Open("[")
		for _, sub := range variants[name] {
			w.Raw(sub)
		}
		w.Lit("]}")
	}
	return w.Lit("}").Value()
}

func withRequired(s jsonx.Value, names []string) jsonx.Value {
	if len(names) == 0 {
		return s
	}
	var w jsonx.Writer
	w.Open("[")
	for _, name := range names {
		w.Str(name)
	}
	return s.With(w.Lit("]").Value(), "required")
}

func stringsOf(array jsonx.Value) []string {
	var out []string
	for _, item := range array.Items() {
		out = append(out, item.Str())
	}
	return out
}

func setOf(array jsonx.Value) map[string]bool {
	set := map[string]bool{}
	for _, item := range array.Items() {
		set[item.Str()] = true
	}
	return set
}

// outline returns the root unions of s that flat lacks, with only what tells their
// branches apart: the properties that each requires, and those with a fixed value.
func outline(s, flat jsonx.Value) jsonx.Value {
	if s == flat {
		return ""
	}
	resolve := dialect.Pointers(s)
	var out jsonx.Value
	for _, keyword := range [...]string{"anyOf", "oneOf"} {
		if s.Get(keyword).Len() < 2 || flat.Get(keyword) != "" {
			continue
		}
		var w jsonx.Writer
		w.Open("[")
		for _, branch := range s.Get(keyword).Items() {
			branch = cmp.Or(resolve(branch.Get("$ref").Str()), branch)
			w.Open("{")
			if required := branch.Get("required"); required.Len() > 0 {
				w.Key("required").Raw(required)
			}
			if fixed := fixedProperties(branch); fixed != "{}" {
				w.Key("properties").Raw(fixed)
			}
			w.Lit("}")
		}
		out = out.With(w.Lit("]").Value(), keyword)
	}
	return out
}

func fixedProperties(s jsonx.Value) jsonx.Value {
	var w jsonx.Writer
	w.Open("{")
	for name, property := range s.Get("properties").Members() {
		value := property.Get("const")
		if enum := property.Get("enum"); enum.Len() == 1 {
			value = enum.Index(0)
		}
		if value != "" {
			w.Key(name).Open(`{"const":`).Raw(value).Lit("}")
		}
	}
	return w.Lit("}").Value()
}
