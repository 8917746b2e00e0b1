package prompt

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/compile/render"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// maxOutputBytes bounds the schema of typed output.
const maxOutputBytes = 1 << 20

// Output asks for a reply that fits a JSON Schema, given as JSON text. The empty
// string asks for free text again. Read the reply with package typed, which
// checks it against this schema.
//
// The schema is adapted to each provider. A constraint that the provider cannot
// enforce moves into a description, and the report names it. If the model cannot
// take the schema at all, it is put in the system prompt, with JSON mode where
// there is one, and the report says so. A change of schema can break the cache.
func Output(schema string) Option {
	if schema == "" {
		return set(func(s *settings) { s.params.Output = "" })
	}
	if len(schema) > maxOutputBytes {
		return invalid("Output", "ask for less in one reply", "the schema has %d bytes and the limit is %d", len(schema), maxOutputBytes)
	}
	v, err := jsonx.ParseObject(schema)
	if err != nil {
		return invalid("Output", "give a JSON Schema as the text of a JSON object", "%v", err)
	}
	compact := jsonx.Compact(jsonx.Repair(v))
	return set(func(s *settings) { s.params.Output = compact })
}

// typedOutput is how a request asks for typed output. It is zero if it does not.
type typedOutput struct{ wire.Output }

func (c *Compiler) typedOutput(model *wire.Model, in *Input) typedOutput {
	if c.params.Output == "" {
		return typedOutput{}
	}
	out := wire.Output{Unsupported: "this format takes no schema for a reply"}
	if adapter, ok := model.Format.(wire.OutputAdapter); ok {
		out = adapter.AdaptOutput(model, c.params, in.Tools)
	}
	if out.Unsupported != "" {
		out.Notices = append(slices.Clip(out.Notices), wire.Notice{
			Level: wire.Advice, Code: wire.Fallback, Place: "output",
			Detail: out.Unsupported + ", so the system prompt asks for it and nothing enforces it; validate the reply with package typed",
		})
	}
	return typedOutput{out}
}

// sections returns the host's sections, and one with the schema if the provider cannot take it.
func (o typedOutput) sections(given []system.Section, schema string) []system.Section {
	if o.Unsupported == "" {
		return given
	}
	return append(slices.Clip(given), system.Section{Name: "stet-output", Text: render.OutputRequest(schema), Live: true})
}

// extra returns the host's extra fields, laid over those that ask for the output.
func (o typedOutput) extra(given string) string {
	return string(jsonx.Merge(jsonx.Value(o.Fields), jsonx.Value(given)))
}
