package jsonx

import "slices"

// With returns the object v with the member at path set. An existing member
// keeps its place; missing objects on the way are made.
func (v Value) With(member Value, path ...string) Value {
	if len(path) == 0 {
		return member
	}
	var w Writer
	return w.With(v, path, func() { w.Raw(member) }).Value()
}

// With writes what [Value.With] returns, in one pass. It calls write for the member.
func (w *Writer) With(v Value, path []string, write func()) *Writer {
	if len(path) == 0 {
		write()
		return w
	}
	found := false
	w.Open("{").Splice(v, func(key string, old Value) bool {
		if key == path[0] {
			found = true
			w.With(old, path[1:], write)
		}
		return key == path[0]
	})
	if !found {
		w.Key(path[0]).With("", path[1:], write)
	}
	return w.Lit("}")
}

// Without returns the object v less the named members.
func (v Value) Without(keys ...string) Value {
	var w Writer
	w.Open("{")
	for key, member := range v.Members() {
		if !slices.Contains(keys, key) {
			w.Key(key).Raw(member)
		}
	}
	return w.Lit("}").Value()
}

// Merge lays over on top of base. Objects are merged member by member; any
// other value of over replaces that of base.
func Merge(base, over Value) Value {
	if over == "" {
		return base
	}
	if !base.IsObject() || !over.IsObject() {
		return over
	}
	var w Writer
	w.Open("{").Splice(base, func(key string, old Value) bool {
		w.Raw(Merge(old, over.Get(key)))
		return true
	})
	for key, member := range over.Members() {
		if base.Get(key) == "" {
			w.Key(key).Raw(member)
		}
	}
	return w.Lit("}").Value()
}

// MapStrings returns v with f applied to every string in it, keys included. A
// string that f leaves alone keeps its bytes.
func MapStrings(v Value, f func(string) string) Value {
	var w Writer
	s, done := string(v), 0
	for literal := range v.Strings() {
		old := literal.Str()
		if text := f(old); text != old {
			w.Lit(s[done : literal.At+1]).Chars(text).Lit(`"`)
			done = literal.At + len(literal.Value)
		}
	}
	if done == 0 {
		return v
	}
	return w.Lit(s[done:]).Value()
}

// An Edit replaces one span by new text.
type Edit struct {
	Old Span
	New string
}

// Apply returns text with the edits made. Their spans must be of text, and must not overlap.
func Apply(text Value, edits []Edit) []byte {
	edits = slices.SortedFunc(slices.Values(edits), func(a, b Edit) int { return a.Old.At - b.Old.At })
	size := len(text)
	for _, e := range edits {
		size += len(e.New) - len(e.Old.Value)
	}
	out := make([]byte, 0, size)
	done := 0
	for _, e := range edits {
		out = append(out, text[done:e.Old.At]...)
		out = append(out, e.New...)
		done = e.Old.At + len(e.Old.Value)
	}
	return append(out, text[done:]...)
}
