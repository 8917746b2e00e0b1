package openai

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
)

// A draft is a JSON object that arrives in pieces. Its members keep the order
// in which they first came.
type draft struct{ members []*member }

// A member has one of its values set.
type member struct {
	key    string
	text   []byte // a string's contents so far, still escaped, so that a surrogate pair may be split
	object *draft
	list   []*draft
	whole  jsonx.Value
}

func (d *draft) add(piece jsonx.Value) *draft {
	for key, v := range piece.Members() {
		d.set(key, v)
	}
	return d
}

// replace takes the members of object whole, but for those named and those that say nothing.
func (d *draft) replace(object jsonx.Value, skip ...string) {
	for key, v := range object.Members() {
		if slices.Contains(skip, key) || hollow(v) {
			continue
		}
		if m := d.find(key); m != nil {
			m.whole = v
		} else {
			d.members = append(d.members, &member{key: key, whole: v})
		}
	}
}

func (d *draft) find(key string) *member {
	for _, m := range d.members {
		if m.key == key {
			return m
		}
	}
	return nil
}

func (d *draft) set(key string, v jsonx.Value) {
	if !v.Exists() {
		return
	}
	m := d.find(key)
	if m == nil {
		m = &member{key: key, whole: v}
		d.members = append(d.members, m)
	}
	switch {
	case v.IsString() && streamsText(key):
		m.text = append(m.text, v[1:len(v)-1]...)
		m.whole = ""
	case v.IsObject() && (isWrapper(key) || key == "audio"):
		if m.object == nil {
			m.object = new(draft)
		}
		m.object.add(v)
		m.whole = ""
	case v.IsArray() && (key == "thinking" || key == "annotations"):
		for _, part := range v.Items() {
			m.list = addPart(m.list, part)
			m.whole = ""
		}
	case !hollow(v): // servers repeat ids and names, or blank them
		m.whole = v
	}
}

// streamsText reports whether the pieces of a string are joined. Any other is replaced.
func streamsText(key string) bool {
	switch key {
	case "content", "refusal", "reasoning", "reasoning_content", "text", "summary", "arguments", "input", "transcript":
		return true
	}
	return false
}

func (d *draft) get(key string) jsonx.Value {
	switch m := d.find(key); {
	case m == nil:
		return ""
	case m.whole != "":
		return m.whole
	case m.object != nil:
		return m.object.value()
	case m.list != nil:
		return listOf(m.list)
	default:
		return `"` + jsonx.Value(m.text) + `"`
	}
}

func (d *draft) value() jsonx.Value {
	var w jsonx.Writer
	w.Open("{")
	for _, m := range d.members {
		w.Key(m.key).Raw(d.get(m.key))
	}
	return w.Lit("}").Value()
}

func listOf(drafts []*draft) jsonx.Value {
	var w jsonx.Writer
	w.Open("[")
	for _, d := range drafts {
		w.Open(string(d.value()))
	}
	return w.Lit("]").Value()
}
