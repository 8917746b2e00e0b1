package prompttest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A definition is a setting or a tool, as a golden file shows it.
type definition struct{ label, flags, body string }

func definitions(req *prompt.Request) []definition {
	return append(settings("", jsonx.Value(req.Body)), tools(req)...)
}

func tools(req *prompt.Request) []definition {
	var list []definition
	for _, tool := range req.Tools() {
		flags := flag("strict", tool.Strict) + flag("deferred", tool.Deferred)
		list = append(list, definition{"[tool] " + word(tool.Name), flags, toolBody(&tool)})
	}
	return list
}

func toolBody(tool *history.Tool) string {
	body := quote(tool.Description)
	if tool.Schema != "" && !tool.Builtin {
		body += "schema\n" + quote(indent(tool.Schema))
	}
	if tool.Raw != "" {
		body += "definition\n" + quote(indent(tool.Raw))
	}
	return body
}

// unlisted names the members of a body that a golden file shows in another way, or
// that tell the model nothing. Any other member is shown, so that none is missed.
var unlisted = strings.Fields(`
	model messages input contents system systemInstruction tools toolConfig.tools
	max_tokens max_completion_tokens max_output_tokens generationConfig.maxOutputTokens inferenceConfig.maxTokens
	stream stream_options store include cache_control prompt_cache_key prompt_cache_retention prompt_cache_options`)

// settings lists the other members of an object in the body, such as the output schema.
func settings(prefix string, object jsonx.Value) []definition {
	var list []definition
	for key, value := range object.Members() {
		path := prefix + key
		switch {
		case slices.Contains(unlisted, path):
		case slices.ContainsFunc(unlisted, func(name string) bool { return strings.HasPrefix(name, path+".") }):
			list = append(list, settings(path+".", value)...)
		default:
			list = append(list, definition{label: "[setting] " + word(path), body: quote(indent(string(value)))})
		}
	}
	return list
}

// declaredTools stands for the definitions that a request still holds of tools
// which have since been changed or removed.
func declaredTools(req *prompt.Request) []definition {
	declared := string(jsonx.Value(req.Body).Get("tools"))
	atTop := slices.DeleteFunc(req.Report().Blocks, func(b prompt.BlockReport) bool { return b.Place != "tools" })
	changed := len(atTop) > len(req.Tools())
	for _, m := range req.Messages() {
		for _, b := range m.Blocks {
			changed = changed || b.Kind == wire.KindAddTool || b.Kind == wire.KindRemoveTool
			if b.Tool != nil {
				declared += toolBody(b.Tool)
			}
		}
	}
	if !changed {
		return nil
	}
	return []definition{{label: "[earlier definitions of tools] " + summary([]byte(declared))}}
}

// writeChanges shows the definitions that are gone, new or changed.
func writeChanges(out *strings.Builder, before, now []definition) {
	old := map[string]definition{}
	for _, d := range before {
		old[d.label] = d
	}
	kept := map[string]bool{}
	for _, d := range now {
		kept[d.label] = true
	}
	for _, d := range before {
		if !kept[d.label] {
			fmt.Fprintf(out, "\n%s is gone\n", d.label)
		}
	}
	for _, d := range now {
		if old[d.label] != d {
			fmt.Fprintf(out, "\n%s%s\n%s", d.label, d.flags, d.body)
		}
	}
}
