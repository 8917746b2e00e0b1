package openai

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// noArguments is the schema of a tool that has none, legal in strict mode too.
const noArguments = `{"type":"object","properties":{},"required":[],"additionalProperties":false}`

// AdaptTools implements [wire.ToolAdapter].
func (p profile) AdaptTools(_ *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
	return schema.Adapt(tools, func(t history.Tool) (history.Tool, []string, error) {
		if t.Schema == "" || t.Schema == "{}" && !t.Strict {
			return t, nil, nil
		}
		s, lost, err := schema.Object(jsonx.Value(t.Schema), false)
		if err != nil {
			return t, nil, err
		}
		if p.server == "" {
			s = withItems(s)
		}
		if t.Strict && p.server == "" {
			if path, problem := strictFault(s); problem != "" {
				t.Strict, lost = false, append(lost, "strict mode, since the schema"+path+" "+problem)
			}
		}
		t.Schema = string(s)
		return t, lost, nil
	})
}

// hasType reports whether a schema's type is, or includes, the quoted name.
func hasType(s jsonx.Value, quoted string) bool {
	return strings.Contains(string(s.Get("type")), quoted)
}

// lacksItems reports whether s is an array's schema that OpenAI refuses for not describing its elements.
func lacksItems(s jsonx.Value) bool { return hasType(s, `"array"`) && s.Get("items") == "" }

// withItems gives each array that lacks it the schema for elements that allows anything.
func withItems(s jsonx.Value) jsonx.Value {
	if !strings.Contains(string(s), `"array"`) {
		return s
	}
	var lacking []jsonx.Value
	schema.Walk(s, func(_ string, sub jsonx.Value) {
		if lacksItems(sub) {
			lacking = append(lacking, sub)
		}
	})
	for _, sub := range lacking { // parents come first, and the edit leaves their children's text alone
		s = jsonx.Value(strings.ReplaceAll(string(s), string(sub), `{"items":{},`+string(sub[1:])))
	}
	return s
}

// strictFault returns the first place where s breaks the rules of strict mode.
func strictFault(s jsonx.Value) (path, problem string) {
	schema.Walk(s, func(at string, sub jsonx.Value) {
		if problem == "" {
			path, problem = at, strictProblem(sub)
		}
	})
	return path, problem
}

func strictProblem(s jsonx.Value) string {
	typed := false
	for key, v := range s.Members() {
		switch key {
		case "oneOf", "not", "if", "dependentRequired", "dependentSchemas":
			return "uses " + key
		case "allOf":
			if typed = true; v.Len() > 1 {
				return "uses " + key
			}
		case "type", "$ref", "anyOf", "enum", "const":
			typed = true
		}
	}
	if !typed {
		return "has no type"
	}
	if !hasType(s, `"object"`) {
		return ""
	}
	if s.Get("additionalProperties") != "false" {
		return "does not set additionalProperties to false"
	}
	required := map[string]bool{}
	for _, name := range s.Get("required").Items() {
		required[name.Str()] = true
	}
	for name := range s.Get("properties").Members() {
		if !required[name] {
			return "does not require " + string(jsonx.Quote(name))
		}
	}
	return ""
}

// writeFunction writes a function's definition into an open object: the members
// of its template in their order, and then whichever of its own that lacks.
func writeFunction(w *jsonx.Writer, t *history.Tool, template jsonx.Value) {
	w.Splice(template, func(key string, _ jsonx.Value) bool {
		switch key {
		case "name":
			w.Str(t.Name)
		case "description":
			w.Str(t.Description)
		case "parameters":
			w.Raw(jsonx.Value(cmp.Or(t.Schema, noArguments)))
		case "strict":
			w.Bool(t.Strict)
		default:
			return false
		}
		return true
	})
	if template.Get("name") == "" {
		w.Open(`"name":`).Str(t.Name)
	}
	if t.Description != "" && template.Get("description") == "" {
		w.Open(`"description":`).Str(t.Description)
	}
	if (t.Schema != "" || t.Strict || template == "") && template.Get("parameters") == "" {
		w.Open(`"parameters":`).Raw(jsonx.Value(cmp.Or(t.Schema, noArguments)))
	}
	if t.Strict && template.Get("strict") == "" {
		w.Open(`"strict":true`)
	}
}

// isLegacyTool reports whether t came from "functions", which came before "tools".
func isLegacyTool(t *history.Tool) bool {
	return t.Raw != "" && !t.Builtin && jsonx.Value(t.Raw).Get("function") == ""
}

func (f chat) writeTools(w *jsonx.Writer, r *wire.Request) {
	for _, legacy := range [...]bool{false, true} {
		written := 0
		for i := range r.Tools {
			t := &r.Tools[i]
			if isLegacyTool(t) != legacy {
				continue
			}
			if written++; written == 1 && legacy {
				w.Open(`"functions":[`)
			} else if written == 1 {
				w.Open(`"tools":[`)
			}
			writeChatTool(w.Open("{"), t)
			if r.MarkTools && f.claude && i == len(r.Tools)-1 {
				f.writeMarker(w, r.Params.CacheTTL)
			}
			w.Lit("}")
		}
		if written > 0 {
			w.Lit("]")
		}
	}
}

func writeChatTool(w *jsonx.Writer, t *history.Tool) {
	switch {
	case t.Builtin:
		writeExtras(w, t.Raw)
	case t.Raw == "":
		writeFunction(w.Lit(`"type":"function","function":{`), t, "")
		w.Lit("}")
	case isLegacyTool(t):
		writeFunction(w, t, jsonx.Value(t.Raw))
	default:
		w.Splice(jsonx.Value(t.Raw), func(key string, function jsonx.Value) bool {
			if key == "function" {
				writeFunction(w.Lit("{"), t, function)
				w.Lit("}")
			}
			return key == "function"
		})
	}
}

func writeResponsesTool(w *jsonx.Writer, t *history.Tool) {
	w.Open("{")
	switch {
	case t.Builtin:
		writeExtras(w, t.Raw)
	case t.Raw != "":
		writeFunction(w, t, jsonx.Value(t.Raw))
	default:
		writeFunction(w.Lit(`"type":"function"`), t, "")
		if !t.Strict { // left out, it means strict
			w.Open(`"strict":false`)
		}
	}
	w.Lit("}")
}
