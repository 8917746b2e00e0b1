package shared

import (
	"cmp"
	"regexp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// schemaRules returns what the server takes of JSON Schema, and whether it holds
// a strict tool to OpenAI's rules.
func (p Profile) schemaRules() (rules *schema.Provider, strict bool) {
	return cmp.Or(p.Schemas, &schema.Lenient), p.Schemas == &schema.OpenAI
}

// AdaptTools implements [wire.ToolAdapter].
func (p Profile) AdaptTools(_ *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
	rules, strict := p.schemaRules()
	return schema.Adapt(tools, func(t history.Tool) (history.Tool, []string, error) {
		if t.Schema == "" || t.Schema == "{}" && !t.Strict {
			return t, nil, nil
		}
		s, lost, err := rules.WithRootUnions(false).Tool(jsonx.Value(t.Schema))
		if err != nil {
			return t, nil, err
		}
		t.Schema = string(s)
		var faults codec.Findings
		if t.Strict && strict {
			schema.OpenAI.CheckStrict(&faults, "schema", s)
		}
		if len(faults) > 0 {
			t.Strict = false
			lost = append(lost, schema.NotStrict(faults[0]))
		}
		return t, lost, nil
	})
}

// Function checks the definition of a function.
func (c *Checker) Function(v jsonx.Value, path string) {
	c.Tools[c.Name(v, path)] = true
	path += ".parameters"
	s := v.Get("parameters")
	rules, exact := c.schemaRules()
	strict := v.Get("strict").Bool()
	switch {
	case !s.Exists() || s.IsObject() && s.Len() == 0 && !strict:
	case !s.IsObject() || s.Get("type").Str() != "object" && (exact || s.Get("type") != ""):
		c.Add(path, `give it "type":"object"`, "the schema does not describe an object")
	default:
		rules.CheckTool(&c.Findings, path, s)
		if strict && exact {
			rules.CheckStrict(&c.Findings, path, s)
		}
	}
}

// These match the models of OpenAI and Groq that take no schema for a reply.
var (
	onlyJSONMode = regexp.MustCompile(`^(gpt-3\.5-turbo|gpt-4-(turbo|1106|0125)|gpt-4o-2024-05-13|chatgpt-4o|llama-3\.\d-\d+b-[a-z]+$)`)
	noJSONMode   = regexp.MustCompile(`^(gpt-4(-32k)?(-0[36]1[34])?$|o1-(mini|preview)|gpt-(4o-(mini-)?)?audio)`)
)

// AdaptOutput implements [codec.Builtin].
func (p Profile) AdaptOutput(_ *wire.Model, params wire.Params, tools []history.Tool) codec.Output {
	const noSchema = "this model takes no schema for a reply"
	given := jsonx.Value(params.Output)
	switch takesNone := p.NoOutputSchema || onlyJSONMode.MatchString(p.ID); {
	case noJSONMode.MatchString(p.ID):
		return codec.Output{Unsupported: noSchema}
	case p.NoOutputWithTools && len(tools) > 0:
		return codec.Output{Unsupported: noSchema + " together with tools"}
	case takesNone && schema.IsObject(given): // JSON mode gives only objects
		return codec.Output{Unsupported: noSchema, Fields: p.withFormat(`{"type":"json_object"}`)}
	case takesNone:
		return codec.Output{Unsupported: noSchema}
	}
	rules := cmp.Or(p.Schemas, &schema.OpenAI) // a gateway may pass it on, and OpenAI's subset is the one most widely taken
	fitted, notices, unfit := rules.Output(given)
	if unfit == "" {
		return codec.Output{Fields: p.withSchema(fitted, "true"), Notices: notices}
	}
	loose, stillUnfit := rules.LooseOutput(given)
	if stillUnfit != "" || p.Schemas == &schema.Claude {
		return codec.Output{Unsupported: unfit}
	}
	return codec.Output{Fields: p.withSchema(loose, "false"), Notices: []wire.Notice{{
		Level: wire.Advice, Code: wire.SchemaChanged, Place: "output",
		Detail: "the schema is sent without strict mode, since " + unfit + "; validate the reply with package typed",
	}}}
}

// withSchema returns the fields that ask for a reply that fits s.
func (p Profile) withSchema(s, strict jsonx.Value) string {
	members := `"name":"` + schema.OutputName + `","schema":` + string(s) + `,"strict":` + string(strict)
	if p.IsChat {
		members = `"json_schema":{` + members + "}"
	}
	return p.withFormat(`{"type":"json_schema",` + members + "}")
}

func (p Profile) withFormat(format string) string {
	if p.IsChat {
		return `{"response_format":` + format + "}"
	}
	return `{"text":{"format":` + format + "}}"
}

// outputOf returns the schema that a body asks the reply to fit, or "".
func outputOf(body jsonx.Value) string {
	return schema.Imported(cmp.Or(body.Get("response_format", "json_schema", "schema"), body.Get("text", "format", "schema")))
}

// output checks the schema that the reply is to fit.
func (c *Checker) output() {
	format := c.Body.Get("text", "format")
	path := "text.format"
	if c.IsChat {
		format = c.Body.Get("response_format", "json_schema")
		path = "response_format.json_schema"
	}
	switch rules, exact := c.schemaRules(); {
	case c.IsChat && format.Exists() && (c.NoOutputSchema || onlyJSONMode.MatchString(c.ID) || noJSONMode.MatchString(c.ID)):
		c.Add(path, "ask for JSON in the prompt instead", "this model takes no schema for a reply")
	case exact && format.Get("strict").Bool():
		rules.CheckOutput(&c.Findings, path+".schema", format.Get("schema"))
	}
}

// noArguments is the schema of a tool that has none, valid in strict mode too.
const noArguments = `{"type":"object","properties":{},"required":[],"additionalProperties":false}`

// WriteFunction writes a function's definition into an open object: the members
// of its template in their order, and then whichever of its own that lacks.
func WriteFunction(w *jsonx.Writer, t *history.Tool, template string) {
	raw := jsonx.Value(template)
	field := func(key string, own codec.Field, wanted bool) codec.Field {
		if stated := raw.Get(key); stated.Exists() {
			return codec.JSON(key, stated)
		}
		return own.If(wanted || raw.Get(key) == "null")
	}
	codec.Fill(w, raw,
		field("name", codec.Text("name", t.Name), true),
		field("description", codec.Text("description", t.Description), t.Description != ""),
		field("parameters", codec.JSON("parameters", jsonx.Value(cmp.Or(t.Schema, noArguments))), t.Schema != "" || t.Strict || raw == ""),
		field("strict", codec.JSON("strict", codec.Bool(t.Strict)), t.Strict))
}

var functionHoles = []string{"name", "description", "parameters", "strict"}
