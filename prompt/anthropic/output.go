package anthropic

import (
	"cmp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

var _ wire.OutputAdapter = format{}

func (f format) AdaptOutput(_ *wire.Model, p wire.Params, tools []history.Tool) wire.Output {
	return f.facts.Schemas().Output(p, tools, func(s jsonx.Value) jsonx.Value {
		return `{"output_config":{"format":{"type":"json_schema","schema":` + s + `}}}`
	})
}

// outputOf returns the schema that a body asks the reply to fit, or "".
func outputOf(body jsonx.Value) string {
	return schema.Imported(cmp.Or(body.Get("output_config", "format", "schema"), body.Get("output_format", "schema")))
}

func (c *checker) output(body jsonx.Value) {
	if format := body.Get("output_config", "format"); format.Exists() {
		c.schemas.CheckOutput(&c.Findings, "output_config.format.schema", format.Get("schema"))
	}
}
