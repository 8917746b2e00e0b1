package openai

import (
	"cmp"
	"regexp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
)

var _ wire.OutputAdapter = profile{}

// These match the models of OpenAI and Groq that take no schema for a reply.
var (
	onlyJSONMode = regexp.MustCompile(`^(gpt-3\.5-turbo|gpt-4-(turbo|1106|0125)|gpt-4o-2024-05-13|chatgpt-4o|llama-3\.\d-\d+b-[a-z]+$)`)
	noJSONMode   = regexp.MustCompile(`^(gpt-4(-32k)?(-0[36]1[34])?$|o1-(mini|preview)|gpt-(4o-(mini-)?)?audio)`)
)

// AdaptOutput implements [wire.OutputAdapter].
func (p profile) AdaptOutput(_ *wire.Model, params wire.Params, tools []history.Tool) wire.Output {
	const noSchema = "this model takes no schema for a reply"
	given := jsonx.Value(params.Output)
	switch {
	case noJSONMode.MatchString(p.ID):
		return wire.Output{Unsupported: noSchema}
	case p.NoOutputWithTools && len(tools) > 0:
		return wire.Output{Unsupported: noSchema + " together with tools"}
	case p.NoOutputSchema || onlyJSONMode.MatchString(p.ID):
		return p.jsonMode(given, noSchema)
	}
	rules, _ := p.schemaRules()
	if p.Schemas == servers.SchemasAny { // a gateway may pass it on, and OpenAI's subset is the one most widely taken
		rules = schema.OpenAI
	}
	fitted, notices, unfit := rules.Output(given)
	if unfit == "" {
		return wire.Output{Fields: p.outputFields(fitted, "true"), Notices: notices}
	}
	loose, stillUnfit := rules.LooseOutput(given)
	if stillUnfit != "" || p.Schemas == servers.SchemasClaude {
		return wire.Output{Unsupported: unfit}
	}
	return wire.Output{Fields: p.outputFields(loose, "false"), Notices: []wire.Notice{{
		Level: wire.Advice, Code: wire.SchemaChanged, Place: "output",
		Detail: "the schema is sent without strict mode, since " + unfit + "; validate the reply with package typed",
	}}}
}

func (p profile) outputFields(s, strict jsonx.Value) string {
	members := `"name":"` + schema.OutputName + `","schema":` + string(s) + `,"strict":` + string(strict)
	if p.isChat {
		return `{"response_format":{"type":"json_schema","json_schema":{` + members + `}}}`
	}
	return `{"text":{"format":{"type":"json_schema",` + members + `}}}`
}

// jsonMode asks for any JSON object, unless the schema wants another type.
func (p profile) jsonMode(s jsonx.Value, why string) wire.Output {
	out := wire.Output{Unsupported: why}
	switch {
	case !schema.IsObject(s):
	case p.isChat:
		out.Fields = `{"response_format":{"type":"json_object"}}`
	default:
		out.Fields = `{"text":{"format":{"type":"json_object"}}}`
	}
	return out
}

// outputOf returns the schema that a body asks the reply to fit, or "".
func outputOf(body jsonx.Value) string {
	return schema.Imported(cmp.Or(body.Get("response_format", "json_schema", "schema"), body.Get("text", "format", "schema")))
}

// output checks the schema that the reply is to fit.
func (c *checker) output() {
	format := c.body.Get("text", "format")
	path := "text.format"
	if c.isChat {
		format = c.body.Get("response_format", "json_schema")
		path = "response_format.json_schema"
	}
	switch rules, exact := c.schemaRules(); {
	case c.isChat && format.Exists() && (c.NoOutputSchema || onlyJSONMode.MatchString(c.ID) || noJSONMode.MatchString(c.ID)):
		c.Add(path, "ask for JSON in the prompt instead", "this model takes no schema for a reply")
	case exact && format.Get("strict").Bool():
		rules.CheckOutput(&c.Findings, path+".schema", format.Get("schema"))
	}
}
