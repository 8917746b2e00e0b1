package validate

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
)

const maxNesting = 64

// Decode gives v the form that the validator takes. It refuses a repeated key,
// which the validator and the tool might read differently, and a number too
// large for the validator's exact arithmetic.
func Decode(path string, v jsonx.Value) (any, *field.Error) { return decode(path, v, 0) }

func decode(path string, v jsonx.Value, depth int) (any, *field.Error) {
	switch {
	case depth > maxNesting:
		return nil, field.Errorf(path, "nested more than %d deep", maxNesting)
	case v.IsObject():
		object := map[string]any{}
		for key, value := range v.Members() {
			at := Member(path, key)
			if _, repeated := object[key]; repeated {
				return nil, field.Errorf(at, "given twice")
			}
			var bad *field.Error
			if object[key], bad = decode(at, value, depth+1); bad != nil {
				return nil, bad
			}
		}
		return object, nil
	case v.IsArray():
		array := []any{}
		for i, value := range v.Items() {
			item, bad := decode(Element(path, i), value, depth+1)
			if bad != nil {
				return nil, bad
			}
			array = append(array, item)
		}
		return array, nil
	case v.IsString():
		return v.Str(), nil
	case v == "null":
		return nil, nil
	case v == "true" || v == "false":
		return v.Bool(), nil
	case !modestNumber(v):
		return nil, field.Errorf(path, "the number is out of range")
	}
	return json.Number(v), nil
}

// modestNumber reports whether exact arithmetic on the number v is cheap.
func modestNumber(v jsonx.Value) bool {
	const most = 400 // beyond any float64
	_, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
	n, err := strconv.Atoi(cmp.Or(exponent, "0"))
	return err == nil && -most <= n && n <= most && len(v) <= most
}

// WithoutNulls returns v less each null that stands for an absent property: one
// that the schema makes optional and does not allow to be null.
func (s *Schema) WithoutNulls(v jsonx.Value) jsonx.Value {
	if _, bad := Decode("$", v); bad != nil {
		return v
	}
	p := pruner{steps: 1000 + 100*len(v)}
	return p.prune(s.begin().Schema, v)
}

// A pruner counts its steps, since nested unions can multiply them, and its depth,
// since references can lead in a circle.
type pruner struct{ steps, depth int }

func (p *pruner) prune(s *jsonschema.Schema, v jsonx.Value) jsonx.Value {
	p.steps--
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > 16*maxNesting {
		p.steps = 0
	}
	if s == nil || p.steps <= 0 || !v.IsObject() && !v.IsArray() {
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
