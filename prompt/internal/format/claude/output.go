package claude

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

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
