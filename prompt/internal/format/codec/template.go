package codec

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
)

// Template returns what a block's Raw should hold: object, with null for each
// of the named members, whose values the neutral block has. An encoder fills
// them in again with jsonx.Writer.Splice. It returns "" if the outcome is plain,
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

// Fill writes the members of template in order, and then those of holes that it
// lacks, into an object that the caller opened. For each hole, write writes the
// whole member or nothing; old is the template's value, if it has one. So an
// empty template gives the plain form, and a damaged one loses no needed member.
func Fill(w *jsonx.Writer, template string, holes []string, write func(key string, old jsonx.Value)) {
	var written uint
	if template != "" {
		for key, old := range jsonx.Value(template).Members() {
			if i := slices.Index(holes, key); i < 0 {
				w.Key(key).Raw(old)
			} else if written&(1<<i) == 0 {
				written |= 1 << i
				write(key, old)
			}
		}
	}
	for i, key := range holes {
		if written&(1<<i) == 0 {
			write(key, "")
		}
	}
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
