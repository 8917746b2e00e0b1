package gemini

import (
	"iter"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// The provider reads JSON as protocol buffers do: a field has a camelCase and a
// snake_case name, null means absent, and one value may stand for a list of it.

// is reports whether key is either form of the camelCase name.
func is(key, name string) bool {
	return key == name || len(key) > len(name) && key[0] == name[0] && camel(key) == name
}

func camel(key string) string {
	if !strings.Contains(key, "_") {
		return key
	}
	out := make([]byte, 0, len(key))
	for i := 0; i < len(key); i++ {
		c := key[i]
		if c == '_' && i+1 < len(key) && 'a' <= key[i+1] && key[i+1] <= 'z' {
			i++
			c = key[i] - 'a' + 'A'
		}
		out = append(out, c)
	}
	return string(out)
}

// camelKeys returns v with the camelCase name for each field of its objects.
func camelKeys(v jsonx.Value) jsonx.Value {
	if !v.IsObject() {
		return v
	}
	var w jsonx.Writer
	for key, member := range v.Members() {
		w.Key(camel(key)).Raw(camelKeys(member))
	}
	return "{" + w.Value() + "}"
}

// find returns a field, and its key as it is written in v. An absent field
// gives name.
func find(v jsonx.Value, name string) (key string, member jsonx.Value) {
	key = name
	for k, m := range v.Members() {
		if is(k, name) {
			key = k
			if m.Exists() {
				return k, m
			}
		}
	}
	return key, ""
}

// get follows a path of fields.
func get(v jsonx.Value, path ...string) jsonx.Value {
	for _, name := range path {
		_, v = find(v, name)
	}
	return v
}

// keysIn returns a path of fields as they are written in v.
func keysIn(v jsonx.Value, path ...string) []string {
	keys := make([]string, len(path))
	for i, name := range path {
		keys[i], v = find(v, name)
	}
	return keys
}

// set returns v with the field at path set, or removed if member is "".
func set(v, member jsonx.Value, path ...string) jsonx.Value {
	keys := keysIn(v, path...)
	if member != "" {
		return v.With(member, keys...)
	}
	last := len(keys) - 1
	if parent := v.Get(keys[:last]...); parent.Get(keys[last]) != "" {
		return v.With(parent.Without(keys[last]), keys[:last]...)
	}
	return v
}

// repeated yields the elements of a repeated field.
func repeated(v jsonx.Value) iter.Seq2[int, jsonx.Value] {
	return func(yield func(int, jsonx.Value) bool) {
		if v.IsArray() {
			v.Items()(yield)
		} else if v.Exists() {
			yield(0, v)
		}
	}
}

// elements yields the elements of a repeated field of v, each with its JSON path.
func elements(path string, v jsonx.Value, name string) iter.Seq2[string, jsonx.Value] {
	return func(yield func(string, jsonx.Value) bool) {
		key, list := find(v, name)
		for i, item := range repeated(list) {
			at := strings.TrimPrefix(path+"."+key, ".")
			if list.IsArray() {
				at = codec.Index(at, i)
			}
			if !yield(at, item) {
				return
			}
		}
	}
}

// integer reads a number, which may be in quotes.
func integer(v jsonx.Value) int { return codec.Unquoted(v).Int() }
