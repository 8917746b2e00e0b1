package openai

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
)

// schemaRules returns what the server takes of JSON Schema, and whether it holds
// a strict tool to OpenAI's rules.
func (p profile) schemaRules() (rules schema.Provider, strict bool) {
	switch p.Schemas {
	case servers.SchemasOpenAI:
		return schema.OpenAI, true
	case servers.SchemasClaude:
		return schema.Claude, false
	case servers.SchemasGemini:
		return schema.Gemini, false
	case servers.SchemasKimi:
		return schema.Kimi, false
	}
	return schema.Lenient, false
}

// AdaptTools implements [wire.ToolAdapter].
func (p profile) AdaptTools(_ *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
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

// function checks the definition of a function.
func (c *checker) function(v jsonx.Value, path string) {
	c.tools[c.name(v, path)] = true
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
