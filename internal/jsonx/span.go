package jsonx

import "iter"

// A Span is a value and its place in a larger text, for editing that text in place.
type Span struct {
	Value
	// At is the offset of the value's first byte.
	At int
}

// Fields yields an object's members in order, each with its place.
func (s Span) Fields() iter.Seq2[string, Span] {
	return func(yield func(string, Span) bool) {
		if !s.IsObject() {
			return
		}
		for key, rest := next(s.Value[1:]); key != ""; key, rest = next(rest) {
			var member Value
			member, rest = next(rest)
			if !yield(key.Str(), s.inner(member, rest)) {
				return
			}
		}
	}
}

// Elements yields an array's elements in order, each with its place.
func (s Span) Elements() iter.Seq2[int, Span] {
	return func(yield func(int, Span) bool) {
		if !s.IsArray() {
			return
		}
		item, rest := next(s.Value[1:])
		for i := 0; item != "" && yield(i, s.inner(item, rest)); i++ {
			item, rest = next(rest)
		}
	}
}

// Field returns an object's member, or the zero Span.
func (s Span) Field(name string) Span {
	for key, member := range s.Fields() {
		if key == name {
			return member
		}
	}
	return Span{}
}

// Strings yields every string in v, keys included, with its place in v.
func (v Value) Strings() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for i := 0; i < len(v); i++ {
			if v[i] != '"' {
				continue
			}
			end := StringEnd(string(v), i)
			if !yield(Span{v[i:end], i}) {
				return
			}
			i = end - 1
		}
	}
}

// inner locates the value v of s, after which only rest is left.
func (s Span) inner(v, rest Value) Span {
	return Span{v, s.At + len(s.Value) - len(rest) - len(v)}
}
