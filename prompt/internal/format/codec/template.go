package codec

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
)

// Template returns what a block's Raw should hold: object, with null for each
// of the named members, whose values the neutral block has. An encoder fills
// them in again with [Fill]. It returns "" if the outcome is plain,
// the form that the encoder writes anyway.
func Template(object jsonx.Value, plain string, holes ...string) string {
	var w jsonx.Writer
	w.Open("{").Splice(object, func(key string, _ jsonx.Value) bool {
		hole := slices.Contains(holes, key)
		if hole {
			w.Lit("null")
		}
		return hole
	}).Lit("}")
	if string(w.Buf) == plain {
		return ""
	}
	return string(w.Buf)
}

// A Field is a member of an object that is written from neutral data. Its key needs no escaping.
type Field struct {
	key, value      string
	write           func()
	isJSON, omitted bool
}

// Text returns a field that is a string.
func Text(key, text string) Field { return Field{key: key, value: text} }

// JSON returns a field that is any value. It is left out if the value is empty.
func JSON(key string, v jsonx.Value) Field {
	return Field{key: key, value: string(v), isJSON: true, omitted: v == ""}
}

// Nested returns a field whose value a function writes.
func Nested(key string, write func()) Field { return Field{key: key, write: write} }

// If returns a field that is left out unless it is wanted.
func (f Field) If(wanted bool) Field {
	f.omitted = f.omitted || !wanted
	return f
}

func (f *Field) writeOnce(w *jsonx.Writer) {
	if f.omitted {
		return
	}
	f.omitted = true
	switch w.Open(`"`).Lit(f.key).Lit(`":`); {
	case f.write != nil:
		f.write()
	case f.isJSON:
		w.Raw(jsonx.Value(f.value))
	default:
		w.Str(f.value)
	}
}

// Fill writes the members of template in order, into an object that the caller opened.
// A field takes the place of the member with its key, or else comes last. So an empty
// template gives the plain form, and a damaged one loses no needed member.
func Fill(w *jsonx.Writer, template jsonx.Value, fields ...Field) {
	if template != "" { // most blocks have none
		for key, old := range template.Members() {
			if i := slices.IndexFunc(fields, func(f Field) bool { return f.key == key }); i < 0 {
				w.Key(key).Raw(old)
			} else {
				fields[i].writeOnce(w)
			}
		}
	}
	for i := range fields {
		fields[i].writeOnce(w)
	}
}

// Object is like [Fill], and writes the whole object.
func Object(w *jsonx.Writer, template jsonx.Value, fields ...Field) {
	Fill(w.Open("{"), template, fields...)
	w.Lit("}")
}

// HasOnly reports whether object has no members but the named ones.
func HasOnly(object jsonx.Value, keys ...string) bool {
	for key := range object.Members() {
		if !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}
