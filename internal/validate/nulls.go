package validate

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stet/stet/internal/jsonx"
)

// WithoutNulls returns v less each null that stands for an absent property: one
// that the schema makes optional and does not allow to be null.
func (s *Schema) WithoutNulls(v jsonx.Value) jsonx.Value {
	if _, bad := Decode("$", v); bad != nil {
		return v
	}
	p := pruner{steps: 1000 + 100*len(v)}
	return p.prune(s.begin().Schema, v)
}

// A pruner counts its steps, since nested unions can multiply them.
type pruner struct{ steps int }

func (p *pruner) prune(s *jsonschema.Schema, v jsonx.Value) jsonx.Value {
	p.steps--
	if s == nil || p.steps < 0 || !v.IsObject() && !v.IsArray() {
		return v
	}
	v = p.prune(s.Ref, p.parts(s, v))
	for _, part := range s.AllOf {
		v = p.prune(part, v)
	}
	for _, branch := range slices.Concat(s.AnyOf, s.OneOf) {
		pruned := p.prune(branch, v)
		if decoded, _ := Decode("$", pruned); branch.Validate(decoded) == nil {
			return pruned
		}
	}
	return v
}

// parts prunes the elements or members of v.
func (p *pruner) parts(s *jsonschema.Schema, v jsonx.Value) jsonx.Value {
	var w jsonx.Writer
	if v.IsArray() {
		w.Open("[")
		for i, item := range v.Items() {
			w.Raw(p.prune(itemSchema(s, i), item))
		}
		return w.Lit("]").Value()
	}
	w.Open("{")
	for name, member := range v.Members() {
		property := s.Properties[name]
		absent := member == "null" && property != nil && !slices.Contains(s.Required, name) && property.Validate(nil) != nil
		if !absent {
			w.Key(name).Raw(p.prune(property, member))
		}
	}
	return w.Lit("}").Value()
}

func itemSchema(s *jsonschema.Schema, i int) *jsonschema.Schema {
	if i < len(s.PrefixItems) {
		return s.PrefixItems[i]
	}
	if earlierDraft, ok := s.Items.(*jsonschema.Schema); ok {
		return earlierDraft
	}
	return s.Items2020
}
