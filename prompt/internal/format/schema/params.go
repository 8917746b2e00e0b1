package schema

import (
	"slices"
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
	if before == after || sameKeys(before.Get("properties"), after.Get("properties")) {
		return nil
	}
	sent := map[string]bool{}
	for name := range after.Get("properties").Members() {
		sent[name] = true
	}
	var given map[string]string
	// Flattening and references can bring a parameter from anywhere in the schema.
	jsonx.MapStrings(before, func(text string) string {
		if name := parameterName(text); sent[name] && !sent[text] {
			if given == nil {
				given = map[string]string{}
			}
			given[name] = text
		}
		return text
	})
	return given
}

func sameKeys(a, b jsonx.Value) bool {
	keys := func(object jsonx.Value) (list []string) {
		for key := range object.Members() {
			list = append(list, key)
		}
		return list
	}
	return slices.Equal(keys(a), keys(b))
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
	taken := map[string]bool{}
	for key := range object.Members() {
		taken[key] = true
	}
	var out strings.Builder
	rest := args
	for key, value := range object.Members() {
		start := strings.IndexByte(rest, '"')
		end := start + quotedLen(rest[start:])
		if name, ok := names[key]; ok && !taken[name] {
			if undo == nil {
				undo = map[string]string{}
			}
			undo[name] = key
			out.WriteString(rest[:start] + string(jsonx.Quote(name)))
		} else {
			out.WriteString(rest[:end])
		}
		next := end + strings.Index(rest[end:], string(value)) + len(value)
		out.WriteString(rest[end:next])
		rest = rest[next:]
	}
	return out.String() + rest, undo
}

// quotedLen returns the length of the JSON string that s begins with.
func quotedLen(s string) int {
	i := 1
	for s[i] != '"' {
		if s[i] == '\\' {
			i++
		}
		i++
	}
	return i + 1
}
