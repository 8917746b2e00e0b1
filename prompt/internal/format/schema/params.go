package schema

import (
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/wire"
)

// parameterName returns a name that Claude takes for a top-level property.
func parameterName(name string) string {
	return legal.Name(name, wire.NameRule{Max: 64, Extra: "_.-"})
}

// Renamed compares a tool's schema before and after it was adapted. It returns
// the original name of each parameter that got a new one, by the new name.
func Renamed(before, after jsonx.Value) map[string]string {
	if before == after || before.Get("properties") == after.Get("properties") {
		return nil
	}
	sent := keys(after.Get("properties"))
	var given map[string]string
	// Flattening and references can bring a parameter from anywhere in the schema.
	for text := range before.Strings() {
		if name := parameterName(text.Str()); sent[name] && !sent[text.Str()] {
			if given == nil {
				given = map[string]string{}
			}
			given[name] = text.Str()
		}
	}
	return given
}

func keys(object jsonx.Value) map[string]bool {
	set := map[string]bool{}
	for key := range object.Members() {
		set[key] = true
	}
	return set
}

// RenameArgs gives the top-level keys of a call's arguments their new names, and
// leaves every other byte alone. It also returns the names that undo the change.
// A key keeps its name if the arguments already have the new one.
func RenameArgs(args string, names map[string]string) (renamed string, undo map[string]string) {
	if len(names) == 0 {
		return args, nil
	}
	object, err := jsonx.ParseObject(args)
	if err != nil {
		return args, nil
	}
	taken := keys(object)
	var edits []jsonx.Edit
	end := 0 // of the member before
	for key, value := range (jsonx.Span{Value: object, At: strings.IndexByte(args, '{')}).Fields() {
		if name, ok := names[key]; ok && !taken[name] {
			if undo == nil {
				undo = map[string]string{}
			}
			undo[name] = key
			from, to := end+strings.IndexByte(args[end:], '"'), strings.LastIndexByte(args[:value.At], '"')+1
			edits = append(edits, jsonx.Edit{Old: jsonx.Span{Value: jsonx.Value(args[from:to]), At: from}, New: string(jsonx.Quote(name))})
		}
		end = value.At + len(value.Value)
	}
	return string(jsonx.Apply(jsonx.Value(args), edits)), undo
}
