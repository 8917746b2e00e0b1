// Package schema fits the JSON Schemas of tools to what providers take.
package schema

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// Adapt runs adapt on each tool that is not built in, and reports the outcome.
// Adapt's function returns the tool to send and a phrase for each thing lost, or
// an error to leave the tool out.
func Adapt(tools []history.Tool, adapt func(history.Tool) (history.Tool, []string, error)) ([]history.Tool, []wire.Notice) {
	out := make([]history.Tool, 0, len(tools))
	var notices []wire.Notice
	for _, tool := range tools {
		if tool.Builtin {
			out = append(out, tool)
			continue
		}
		report := func(level wire.Level, code wire.Code, detail string) {
			notices = append(notices, wire.Notice{
				Level: level, Code: code, Source: "tool:" + tool.Name, Place: "tools",
				Detail: "tool " + strconv.Quote(tool.Name) + detail,
			})
		}
		adapted, lost, err := adapt(tool)
		switch {
		case err != nil:
			report(wire.Repair, wire.ToolDropped, " is left out: "+err.Error())
			continue
		case len(lost) > 0:
			report(wire.Repair, wire.SchemaChanged, ": "+strings.Join(lost, "; "))
		case tool.Schema != "" && adapted.Schema != tool.Schema:
			report(wire.Info, wire.SchemaChanged, ": its schema is respelled for the provider, with the same meaning")
		}
		out = append(out, adapted)
	}
	return out, notices
}

// Walk visits s and every schema object inside it, parents first. The path is ""
// for s, and otherwise as in ".properties.tags.items" or ".anyOf[1]", to be
// appended to the path of s. References are not followed.
func Walk(s jsonx.Value, visit func(path string, sub jsonx.Value)) { walk("", s, visit) }

func walk(path string, s jsonx.Value, visit func(string, jsonx.Value)) {
	if !s.IsObject() {
		return
	}
	visit(path, s)
	for key, member := range s.Members() {
		switch key {
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
			for name, sub := range member.Members() {
				walk(path+"."+key+"."+name, sub, visit)
			}
		case "items", "prefixItems", "anyOf", "oneOf", "allOf", "not", "if", "then", "else", "contains", "contentSchema",
			"additionalProperties", "additionalItems", "propertyNames", "unevaluatedProperties", "unevaluatedItems":
			if member.IsObject() {
				walk(path+"."+key, member, visit)
			}
			for i, sub := range member.Items() {
				walk(path+"."+key+"["+strconv.Itoa(i)+"]", sub, visit)
			}
		}
	}
}

// Resolve returns what a local reference such as "#/$defs/Node" points at in
// root, or "" if the reference is external or points at nothing.
func Resolve(root jsonx.Value, ref string) jsonx.Value {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return ""
	}
	for _, step := range steps[1:] {
		if i, err := strconv.Atoi(step); err == nil && root.IsArray() {
			root = root.Index(i)
		} else {
			root = root.Get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	return root
}
