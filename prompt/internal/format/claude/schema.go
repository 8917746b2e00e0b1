package claude

import (
	"fmt"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// The limits on the strict tools of one request.
const (
	maxStrictTools = 20
	maxOptional    = 24
	maxUnions      = 16
)

// Schemas judges the tool schemas of one request, in order.
type Schemas struct {
	// NoStrict says that the model has no strict mode.
	NoStrict bool
	// Lenient lifts the rules that only Claude has.
	Lenient bool

	strict, optional, unions int
}

// Adapt returns tools with schemas that the model takes.
func (s Schemas) Adapt(tools []history.Tool) ([]history.Tool, []wire.Notice) {
	return schema.Adapt(tools, func(t history.Tool) (history.Tool, []string, error) {
		out, lost, err := schema.Object(jsonx.Value(t.Schema), s.Lenient)
		if err != nil {
			return t, nil, err
		}
		if t.Strict && out == schema.Empty {
			out = out.With("false", "additionalProperties")
		}
		t.Schema = string(out)
		if t.Strict {
			if faults := s.admit("schema", out); len(faults) > 0 {
				t.Strict = false
				lost = append(lost, "it is sent without strict mode, since "+faults[0].Problem+" at "+faults[0].Path)
			}
		}
		return t, lost, nil
	})
}

// Check reports what is wrong with the next tool's schema.
func (s *Schemas) Check(found *codec.Findings, path string, root jsonx.Value, strict bool) {
	const remedy = `send a schema with "type":"object" and put the rest in its properties`
	if !root.IsObject() {
		found.Add(path, remedy, "the schema is missing or not a JSON object")
		return
	}
	if root.Get("type").Str() != "object" {
		found.Add(path+".type", remedy, "the root of the schema is not of type object")
	}
	for _, keyword := range []string{"oneOf", "allOf", "anyOf"} {
		if !s.Lenient && root.Get(keyword) != "" {
			found.Add(path+"."+keyword, remedy, "the root of the schema uses %s", keyword)
		}
	}
	if strict {
		*found = append(*found, s.admit(path, root)...)
	}
}

// admit returns what keeps a schema from being strict. If nothing does, the
// schema counts toward the limits of the request.
func (s *Schemas) admit(path string, root jsonx.Value) codec.Findings {
	var found codec.Findings
	const remedy = "turn strict off for this tool"
	if s.NoStrict {
		found.Add(path, remedy, "this model has no strict mode")
	}
	if s.NoStrict || s.Lenient {
		return found
	}
	optional, unions := checkStrict(&found, path, root)
	switch {
	case s.strict == maxStrictTools:
		found.Add(path, remedy, "there are more than %d strict tools", maxStrictTools)
	case s.optional+optional > maxOptional:
		found.Add(path, remedy+", or make some required", "strict tools have more than %d optional parameters", maxOptional)
	case s.unions+unions > maxUnions:
		found.Add(path, remedy+", or give some a single type", "strict tools have more than %d parameters of union type", maxUnions)
	case unions == maxUnions:
		found.Add(path, remedy+", or give some a single type", "%d parameters of union type are too complex for one strict schema", maxUnions)
	}
	if len(found) == 0 {
		s.strict, s.optional, s.unions = s.strict+1, s.optional+optional, s.unions+unions
	}
	return found
}

// checkStrict reports the keywords that strict mode refuses, and counts parameters.
func checkStrict(found *codec.Findings, path string, root jsonx.Value) (optional, unions int) {
	const remedy = "remove it and say so in the description, or turn strict off"
	refs := references{root: root}
	schema.Walk(root, func(at string, sub jsonx.Value) {
		isObject := false
		for key, v := range sub.Members() {
			problem := ""
			switch key {
			case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "maxItems":
				problem = "strict mode does not take " + key
			case "minItems":
				if v.Int() > 1 {
					problem = "strict mode takes no minItems above 1"
				}
			case "$ref":
				problem = refs.problem(v.Str())
			case "type":
				isObject = isObject || strings.Contains(string(v), `"object"`)
			case "properties":
				isObject = true
				optional += max(0, v.Len()-sub.Get("required").Len())
				for name, property := range v.Members() {
					if !property.IsObject() {
						found.Add(path+at+".properties."+name, "give it a type, or turn strict off", "strict mode does not take a boolean schema")
					} else if property.Get("anyOf") != "" || property.Get("type").Len() > 1 {
						unions++
					}
				}
			}
			if problem != "" {
				found.Add(path+at+"."+key, remedy, "%s", problem)
			}
		}
		if isObject && sub.Get("additionalProperties") != "false" {
			found.Add(path+at+".additionalProperties", "set it, or turn strict off", "strict mode needs additionalProperties to be false")
		}
	})
	return optional, unions
}

// references follows the $ref members of one schema.
type references struct {
	root jsonx.Value
	// known has the problem with each reference that has been or is being followed.
	known map[string]string
}

func (r *references) problem(ref string) string {
	if problem, ok := r.known[ref]; ok {
		return problem
	}
	if r.known == nil {
		r.known = map[string]string{}
	}
	target := schema.Resolve(r.root, ref)
	problem := ""
	if target == "" {
		problem = fmt.Sprintf("strict mode does not take the external or dangling reference %q", ref)
	}
	r.known[ref] = fmt.Sprintf("strict mode does not take the recursive reference %q", ref) // if it is met on the way
	schema.Walk(target, func(_ string, sub jsonx.Value) {
		if next := sub.Get("$ref"); problem == "" && next.IsString() {
			problem = r.problem(next.Str())
		}
	})
	r.known[ref] = problem
	return problem
}

// Schemas returns the judge of one request to m.
func (m Model) Schemas() Schemas { return Schemas{NoStrict: m.Lacks(Strict)} }
