package dialect

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
)

// A node is a JSON object that is being edited. Of a repeated key the last counts.
type node struct {
	// text is the object as it was read, or "" once it has changed.
	text    jsonx.Value
	keys    []string
	members map[string]jsonx.Value
	// moved holds the members that are to be described instead.
	moved *node
}

func parseNode(object jsonx.Value) *node {
	n := &node{members: map[string]jsonx.Value{}}
	for key, v := range object.Members() {
		n.set(key, v)
	}
	n.text = object
	return n
}

func (n *node) get(key string) jsonx.Value { return n.members[key] }

func (n *node) hasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return n.members[key] != "" })
}

func (n *node) set(key string, v jsonx.Value) {
	old, listed := n.members[key]
	if old == v {
		return
	}
	if !listed {
		n.keys = append(n.keys, key)
	}
	n.members[key] = v
	n.text = ""
}

func (n *node) remove(key string) { n.set(key, "") }

func (n *node) move(key string) {
	n.note(key, n.get(key))
	n.remove(key)
}

// note adds a member to what is described.
func (n *node) note(key string, v jsonx.Value) {
	if v == "" {
		return
	}
	if n.moved == nil {
		n.moved = parseNode("{}")
	}
	n.moved.set(key, v)
}

func (n *node) value() jsonx.Value {
	if n.text != "" {
		return n.text
	}
	var w jsonx.Writer
	w.Open("{")
	for _, key := range n.keys {
		if v := n.members[key]; v != "" {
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

// names returns the strings of an array, each once, or else the string that v is.
func names(v jsonx.Value) []string {
	if v.IsString() {
		return []string{v.Str()}
	}
	var out []string
	seen := map[string]bool{}
	for _, item := range v.Items() {
		if name := item.Str(); item.IsString() && !seen[name] {
			seen[name] = true
			out = append(out, name)
		}
	}
	return out
}

func nameList(names []string) jsonx.Value {
	var w jsonx.Writer
	w.Open("[")
	for _, name := range names {
		w.Str(name)
	}
	return w.Lit("]").Value()
}

func isNameList(v jsonx.Value) bool { return v.IsArray() && len(names(v)) == v.Len() }
func isBool(v jsonx.Value) bool     { return v == "true" || v == "false" }
func isSchema(v jsonx.Value) bool   { return v.IsObject() || isBool(v) }

// hasType reports whether the value of a "type" keyword includes name.
func hasType(typ jsonx.Value, name string) bool { return slices.Contains(names(typ), name) }
