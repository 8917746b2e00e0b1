package claude

import (
	"cmp"

	"github.com/stet/stet/internal/dialect"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// The limits on the strict schemas of one request.
const (
	maxStrictTools = 20
	maxOptional    = 24
	maxUnions      = 16
)

// Schemas judges the schemas of one request, in order.
type Schemas struct {
	// NoStrict says that the model has no strict mode.
	NoStrict bool
	// Lenient lifts the rules that only Claude has.
	Lenient bool
	// Standard says that a strict schema may have only the keywords of JSON Schema.
	Standard bool

	strict, optional, unions int
}

// Schemas returns the judge of one request to m.
func (m Model) Schemas() Schemas {
	return Schemas{NoStrict: m.Lacks(Strict), Standard: m.Has(StandardSchemas)}
}

func (s *Schemas) provider() schema.Provider {
	if s.Lenient {
		return schema.Lenient.WithRootUnions(true)
	}
	return schema.Claude
}

// Adapt returns tools with schemas that the model takes.
func (s Schemas) Adapt(tools []history.Tool) ([]history.Tool, []wire.Notice) {
	return schema.Adapt(tools, s.adapt)
}

func (s *Schemas) adapt(t history.Tool) (history.Tool, []string, error) {
	out, lost, err := s.provider().Tool(jsonx.Value(t.Schema))
	if err != nil {
		return t, nil, err
	}
	if t.Strict && out == schema.Empty {
		out = out.With("false", "additionalProperties")
	}
	if t.Strict && s.Standard {
		out = schema.Standard(out)
	}
	t.Schema = string(out)
	if t.Strict {
		if faults := s.admit("schema", out); len(faults) > 0 {
			t.Strict = false
			lost = append(lost, schema.NotStrict(faults[0]))
		}
	}
	return t, lost, nil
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
		root = root.Without("type")
	}
	s.provider().CheckTool(found, path, root)
	if strict {
		*found = append(*found, s.admit(path, root)...)
	}
}

// admit returns what keeps a tool's schema from being strict. If nothing does,
// the schema counts toward the limits of the request.
func (s *Schemas) admit(path string, root jsonx.Value) codec.Findings {
	var found codec.Findings
	const remedy = "turn strict off for this tool"
	if s.NoStrict {
		found.Add(path, remedy, "this model has no strict mode")
	}
	if s.NoStrict || s.Lenient {
		return found
	}
	schema.Claude.CheckStrict(&found, path, root)
	if s.Standard {
		schema.CheckStandard(&found, path, root)
	}
	if s.strict == maxStrictTools {
		found.Add(path, remedy, "there are more than %d strict tools", maxStrictTools)
	}
	optional, unions := s.checkComplexity(&found, path, root)
	if len(found) == 0 {
		s.strict++
		s.optional += optional
		s.unions += unions
	}
	return found
}

// checkComplexity counts the parameters that make a grammar costly, and reports
// if they are too many for the request.
func (s *Schemas) checkComplexity(found *codec.Findings, path string, root jsonx.Value) (optional, unions int) {
	dialect.Walk(root, func(sub jsonx.Value) {
		properties := sub.Get("properties")
		optional += max(0, properties.Len()-sub.Get("required").Len())
		for _, property := range properties.Members() {
			if property.Get("anyOf") != "" || property.Get("type").Len() > 1 {
				unions++
			}
		}
	})
	const single = "give some a single type, or use fewer strict schemas"
	switch {
	case s.optional+optional > maxOptional:
		found.Add(path, "make some required, or use fewer strict schemas",
			"strict schemas have more than %d optional parameters", maxOptional)
	case s.unions+unions > maxUnions:
		found.Add(path, single, "strict schemas have more than %d parameters of union type", maxUnions)
	case unions == maxUnions:
		found.Add(path, single, "%d parameters of union type are too complex for one strict schema", maxUnions)
	}
	return optional, unions
}

// Output adapts the schema of typed output, which shares the request's limits
// with the strict tools. Fields encodes the top-level fields that hold it.
func (s Schemas) Output(p wire.Params, tools []history.Tool, fields func(schema jsonx.Value) jsonx.Value) codec.Output {
	switch {
	case s.NoStrict || s.Lenient:
		return codec.Output{Unsupported: "this model is not known to take a schema for a reply"}
	case p.Prefill:
		return codec.Output{Unsupported: "a schema for the reply is refused together with a prefill"}
	}
	fitted, notices, unfit := schema.Claude.Output(jsonx.Value(p.Output))
	if unfit != "" {
		return codec.Output{Unsupported: unfit}
	}
	for _, t := range tools {
		if !t.Strict || t.Builtin {
			continue
		}
		v, _ := jsonx.Parse(t.Schema) // the compiler reports a broken one
		t.Schema = string(v)
		_, _, _ = s.adapt(t) // it is counted
	}
	var found codec.Findings
	s.checkComplexity(&found, "", fitted)
	if len(found) > 0 {
		return codec.Output{Unsupported: found[0].Problem}
	}
	return codec.Output{Fields: string(fields(fitted)), Notices: notices}
}

// CheckOutput reports what is wrong with the schema of typed output. Call it
// after the tools have been checked.
func (s *Schemas) CheckOutput(found *codec.Findings, path string, root jsonx.Value) {
	switch {
	case s.NoStrict:
		found.Add(path, "ask for JSON in the prompt instead", "this model takes no schema for a reply")
	case !s.Lenient:
		schema.Claude.CheckOutput(found, path, root)
		if s.Standard {
			schema.CheckStandard(found, path, root)
		}
		s.checkComplexity(found, path, root)
	}
}

// SchemaOf returns the schema to send for a tool, since one is required.
func SchemaOf(t *history.Tool) jsonx.Value {
	return jsonx.Value(cmp.Or(t.Schema, `{"type":"object","properties":{},"additionalProperties":false}`))
}
