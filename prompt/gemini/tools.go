package gemini

import (
	"fmt"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

const plainTool = `{"name":null,"description":null,"parametersJsonSchema":null}`

func (f format) AdaptTools(_ *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
	return schema.Adapt(tools, func(t history.Tool) (history.Tool, []string, error) {
		var lost []string
		if t.Schema != "" {
			s, err := jsonx.Parse(t.Schema)
			if err != nil {
				return t, nil, err
			}
			var fitted jsonx.Value
			if fitted, lost, err = schema.Gemini.Tool(s); err != nil {
				return t, nil, err
			}
			if fitted != s {
				t.Schema = string(fitted)
			}
		}
		if t.Strict && f.row.Version < google.V25 {
			t.Strict = false
			lost = append(lost, "the model is not known to enforce schemas, so the tool is not strict")
		}
		return t, lost, nil
	})
}

func checkSchema(found *codec.Findings, path string, s jsonx.Value) {
	if _, _, err := schema.Object(s, true); err != nil {
		found.Add(path, "give an object schema that is complete in itself", "the schema does not describe an object")
		return
	}
	schema.Gemini.CheckTool(found, path, s)
}

func writeTools(w *jsonx.Writer, tools []history.Tool) {
	if len(tools) == 0 {
		return
	}
	w.Open(`"tools":[`)
	for i := range tools {
		if raw := jsonx.Value(tools[i].Raw); tools[i].Builtin && raw.IsObject() {
			w.Raw(raw)
		}
	}
	if slices.ContainsFunc(tools, func(t history.Tool) bool { return !t.Builtin }) {
		w.Open(`{"functionDeclarations":[`)
		for i := range tools {
			if !tools[i].Builtin {
				writeDeclaration(w, &tools[i])
			}
		}
		w.Lit("]}")
	}
	w.Lit("]")
}

func writeDeclaration(w *jsonx.Writer, t *history.Tool) {
	raw, toolSchema := jsonx.Value(t.Raw), jsonx.Value(t.Schema)
	schemaKey, _ := find(raw, "parametersJsonSchema")
	original := raw.Get("parameters") // it stands for as long as the schema is unedited
	unedited := original != "" && jsonx.Equal(schemaOf(original), toolSchema)
	codec.Object(w, raw, codec.Text("name", t.Name),
		codec.Text("description", t.Description).If(t.Description != "" || raw.Get("description") != ""),
		codec.JSON("parameters", original).If(unedited), codec.JSON(schemaKey, toolSchema).If(!unedited))
}

func (im *importer) tools(body jsonx.Value) {
	var tools []history.Tool
	for path, group := range elements("", body, "tools") {
		im.Expect(group.IsObject(), path, "an object")
		for key, member := range group.Members() {
			if member.Exists() && !is(key, "functionDeclarations") {
				raw := jsonx.Value("").With(member, key)
				tools = append(tools, history.Tool{Name: camel(key), Builtin: true, Issuer: formatName, Raw: string(raw)})
			}
		}
		for path, d := range elements(path, group, "functionDeclarations") {
			im.Expect(d.Get("name").IsString(), path+".name", "a string")
			tools = append(tools, importDeclaration(d))
		}
	}
	taken := map[string]bool{}
	for _, t := range tools {
		taken[t.Name] = taken[t.Name] || !t.Builtin
	}
	for i, t := range tools {
		for n := i; t.Builtin && taken[tools[i].Name]; n++ {
			tools[i].Name = fmt.Sprintf("%s_%d", t.Name, n)
		}
		taken[tools[i].Name] = true
	}
	im.Tools = tools
}

func importDeclaration(d jsonx.Value) history.Tool {
	t := history.Tool{Name: d.Get("name").Str(), Description: d.Get("description").Str()}
	key, s := find(d, "parametersJsonSchema")
	if parameters := d.Get("parameters"); s.Exists() {
		t.Schema, d = readable(jsonx.Value(jsonx.Compact(s))), d.Without("parameters")
	} else if parameters.Exists() {
		t.Schema = readable(schemaOf(parameters))
		var faults codec.Findings
		checkOpenAPI(&faults, "", parameters)
		if faults != nil {
			d = d.Without("parameters")
		}
	}
	t.Raw = codec.Template(d, plainTool, "name", "description", key)
	if t.Raw != "" {
		t.Issuer = formatName
	}
	return t
}

func (f format) AdaptOutput(_ *wire.Model, p wire.Params, tools []history.Tool) codec.Output {
	if len(tools) > 0 && f.row.Version.Before(google.V3) {
		return codec.Output{Unsupported: "this model takes no schema for a reply together with tools"}
	}
	// The fields are merged with the host's, so they follow the host's name for
	// generationConfig.
	extra := jsonx.Value(p.Extra)
	fields := jsonx.Value("").With(jsonx.Quote(jsonType), keysIn(extra, mimeTypePath...)...)
	if f.row.Version.Before(google.V25) {
		return codec.Output{Fields: string(fields), Unsupported: "this model takes no JSON Schema for a reply"}
	}
	fitted, notices, unfit := schema.Gemini.Output(jsonx.Value(p.Output))
	if unfit == "" {
		fields = fields.With(fitted, keysIn(extra, outputPath...)...)
	}
	return codec.Output{Fields: string(fields), Unsupported: unfit, Notices: notices}
}

// outputOf returns the schema that a body asks the reply to fit, or "".
func outputOf(body jsonx.Value) string {
	if get(body, mimeTypePath...).Str() != jsonType {
		return ""
	}
	if s := get(body, outputPath...); s.Exists() {
		return schema.Imported(s)
	}
	var w jsonx.Writer
	writeSchema(&w, get(body, openAPIOutputPath...))
	return schema.Imported(w.Value())
}
