package openai

import (
	"cmp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// noArguments is the schema of a tool that has none, valid in strict mode too.
const noArguments = `{"type":"object","properties":{},"required":[],"additionalProperties":false}`

// writeFunction writes a function's definition into an open object: the members
// of its template in their order, and then whichever of its own that lacks.
func writeFunction(w *jsonx.Writer, t *history.Tool, template jsonx.Value) {
	w.Splice(template, func(key string, old jsonx.Value) bool {
		if old != "null" {
			return false
		}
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
			written++
			if written == 1 && legacy {
				w.Open(`"functions":[`)
			} else if written == 1 {
				w.Open(`"tools":[`)
			}
			writeChatTool(w.Open("{"), t)
			if r.MarkTools && f.Claude && i == len(r.Tools)-1 {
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
