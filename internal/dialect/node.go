package dialect

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
)

// A node is a JSON object that is being edited. Of a repeated key the last counts.
type node struct {
	// text is the object as it was read, or "" once it has changed.
	text jsonx.Value
	// values has the value of each of keys, or "" for a member that was removed.
	keys   []string
	values []jsonx.Value
	// index finds the keys of a large object.
	index map[string]int
	// moved holds the members that are to be described instead.
	moved *node
}

// smallObject is the most members for which a search beats an index.
const smallObject = 32

func parseNode(object jsonx.Value) *node {
	const usual = 6
	n := &node{keys: make([]string, 0, usual), values: make([]jsonx.Value, 0, usual)}
	for key, v := range object.Members() {
		n.set(key, v)
	}
	n.text = object
	return n
}

func (n *node) find(key string) int {
	if len(n.keys) <= smallObject {
		return slices.Index(n.keys, key)
	}
	if n.index == nil {
		n.index = map[string]int{}
	}
	for i := len(n.index); i < len(n.keys); i++ {
		n.index[n.keys[i]] = i
	}
	if i, ok := n.index[key]; ok {
		return i
	}
	return -1
}

func (n *node) get(key string) jsonx.Value {
	if i := n.find(key); i >= 0 {
		return n.values[i]
	}
	return ""
}

func (n *node) hasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return n.get(key) != "" })
}

func (n *node) set(key string, v jsonx.Value) {
	switch i := n.find(key); {
	case i >= 0 && n.values[i] != v:
		n.values[i] = v
		n.text = ""
	case i < 0 && v != "":
		n.keys = append(n.keys, key)
		n.values = append(n.values, v)
		n.text = ""
	}
}

func (n *node) remove(key string) { n.set(key, "") }

// move takes a member out, to be described instead.
func (n *node) move(key string) {
	v := n.get(key)
	if v == "" {
		return
	}
	if n.moved == nil {
		n.moved = parseNode("{}")
	}
	n.moved.set(key, v)
	n.remove(key)
}

func (n *node) value() jsonx.Value {
	if n.text != "" {
		return n.text
	}
	var w jsonx.Writer
	w.Open("{")
	for i, key := range n.keys {
		if v := n.values[i]; v != "" {
			w.Key(key).Raw(v)
		}
	}
	return w.Lit("}").Value()
}

func array(items ...jsonx.Value) jsonx.Value {
	var w jsonx.Writer
	w.Open("[")
	for _, item := range items {
		w.Raw(item)
	}
	return w.Lit("]").Value()
}

func items(array jsonx.Value) []jsonx.Value {
	var out []jsonx.Value
	for _, item := range array.Items() {
		out = append(out, item)
	}
	return out
}

// names returns the strings of an array, or else the string that v is.
func names(v jsonx.Value) []string {
	if v.IsString() {
		return []string{v.Str()}
	}
	var out []string
	for _, item := range v.Items() {
		if item.IsString() {
			out = append(out, item.Str())
		}
	}
	return out
}

func nameSet(v jsonx.Value) map[string]bool {
	set := map[string]bool{}
	for _, name := range names(v) {
		set[name] = true
	}
	return set
}

// nameList returns an array of the names, each once.
func nameList(names []string) jsonx.Value {
	var quoted []jsonx.Value
	for _, name := range unique(names) {
		quoted = append(quoted, jsonx.Quote(name))
	}
	return array(quoted...)
}

// unique returns list without its repeats, in order.
func unique[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

func isNameList(v jsonx.Value) bool { return v.IsArray() && len(unique(names(v))) == v.Len() }
func isBool(v jsonx.Value) bool     { return v == "true" || v == "false" }
func isSchema(v jsonx.Value) bool   { return v.IsObject() || isBool(v) }

// hasType reports whether the value of a "type" keyword includes name.
func hasType(typ jsonx.Value, name string) bool {
	return typ.Str() == name || typ.IsArray() && slices.Contains(names(typ), name)
}
