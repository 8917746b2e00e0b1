package prompt

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/words"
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

// adaptOutput says how to ask the model for typed output, if the host wants any.
func (c *Compiler) adaptOutput(model *wire.Model, tools []history.Tool) wire.Output {
	if c.params.Output == "" {
		return wire.Output{}
	}
	out := wire.Output{Unsupported: "this format takes no schema for a reply"}
	if adapter, ok := model.Format.(wire.OutputAdapter); ok {
		out = adapter.AdaptOutput(model, c.params, tools)
	}
	if out.Unsupported != "" {
		out.Notices = append(slices.Clip(out.Notices), wire.Notice{
			Level: wire.Advice, Code: wire.Fallback, Place: "output",
			Detail: out.Unsupported + ", so only the system prompt gives the schema; validate the reply with package typed",
		})
	}
	return out
}

// sections returns the host's sections, and one with the schema of typed output
// if the provider cannot take it.
func (j *job) sections() []system.Section {
	if j.output.Unsupported == "" {
		return j.in.System
	}
	request := system.Section{Name: "stet-output", Text: words.OutputRequest(j.params.Output), Live: true}
	return append(slices.Clip(j.in.System), request)
}

// withOutput lays the host's extra fields over those that ask for typed output.
func (j *job) withOutput(extra string) string {
	return string(jsonx.Merge(jsonx.Value(j.output.Fields), jsonx.Value(extra)))
}
