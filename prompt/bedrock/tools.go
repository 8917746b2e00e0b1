package bedrock

import (
	"cmp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

func (f format) AdaptTools(_ *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
	return f.schemas().Adapt(tools)
}

// schemas holds a model that may be Claude to Claude's rules.
func (f format) schemas() claude.Schemas {
	return claude.Schemas{
		NoStrict: f.nova || f.facts.Lacks(claude.Modern),
		Standard: f.facts.Has(claude.StandardSchemas),
		Lenient:  f.vendor != "" && f.vendor != vendorClaude,
	}
}

func (f format) AdaptOutput(_ *wire.Model, p wire.Params, tools []history.Tool) codec.Output {
	return f.schemas().Output(p, tools, func(s jsonx.Value) jsonx.Value {
		return `{"outputConfig":{"textFormat":{"type":"json_schema","structure":{"jsonSchema":{"name":"` + schema.OutputName +
			`","schema":` + jsonx.Quote(jsonx.Compact(s)) + `}}}}}`
	})
}

// outputSchema returns the schema in a body's outputConfig, which holds it as a string.
func outputSchema(body jsonx.Value) jsonx.Value {
	s, _ := jsonx.Parse(body.Get("outputConfig", "textFormat", "structure", "jsonSchema", "schema").Str())
	return s
}

// outputOf returns the schema that a body asks the reply to fit, or "".
func outputOf(body jsonx.Value) string {
	return schema.Imported(cmp.Or(outputSchema(body), body.Get(modelFields, "output_config", "format", "schema")))
}
