// Package jsonx reads and writes JSON as text, so that key order and digits
// survive. It writes what encoding/json writes (compact, HTML-escaped) without
// reflection, and is fuzzed against it.
//
// There is one scanner. [Parse] runs it to check a text, and allocates nothing;
// the [Value] that it returns is scanned again by each lookup. [ParseTree] also
// records where every value is, for a caller that visits all of a large text.
package jsonx

import "strconv"

// A Writer appends JSON to Buf. It supplies commas itself, judging by the last
// byte written, so it can continue a buffer that another Writer began.
type Writer struct{ Buf []byte }

// Comma writes a comma unless the next value is the first of its container or
// follows a key.
func (w *Writer) Comma() *Writer {
	if n := len(w.Buf); n > 0 {
		if c := w.Buf[n-1]; c != '{' && c != '[' && c != ':' && c != ',' {
			w.Buf = append(w.Buf, ',')
		}
	}
	return w
}

// Open starts the next value or member with literal JSON, such as
// `{"type":"text"` or `"content":[`.
func (w *Writer) Open(literal string) *Writer { return w.Comma().Lit(literal) }

// Lit writes literal JSON, such as `]}`, with no comma.
func (w *Writer) Lit(literal string) *Writer {
	w.Buf = append(w.Buf, literal...)
	return w
}

// Key starts an object member.
func (w *Writer) Key(name string) *Writer { return w.Str(name).Lit(":") }

// Str writes one string: the concatenation of parts.
func (w *Writer) Str(parts ...string) *Writer {
	w.Open(`"`)
	for _, s := range parts {
		w.Buf = appendEscaped(w.Buf, s)
	}
	return w.Lit(`"`)
}

// Chars writes s inside a string that the caller opened and will close.
func (w *Writer) Chars(s string) *Writer {
	w.Buf = appendEscaped(w.Buf, s)
	return w
}

// Int writes a number.
func (w *Writer) Int(n int) *Writer {
	w.Buf = strconv.AppendInt(w.Comma().Buf, int64(n), 10)
	return w
}

// Bool writes true or false.
func (w *Writer) Bool(b bool) *Writer { return w.Open(strconv.FormatBool(b)) }

// Raw writes a valid JSON value, compacted and HTML-escaped.
func (w *Writer) Raw(v Value) *Writer {
	dst, s := w.Comma().Buf, string(v)
	for len(s) > 0 {
		switch c := s[0]; {
		case c == '"':
			dst, s = appendString(dst, s)
		case isSpace(c):
			s = s[1:]
		default:
			dst = append(dst, c)
			s = s[1:]
		}
	}
	w.Buf = dst
	return w
}

// Splice writes the members of object in order, into an object that the caller
// opened and will close. It writes each key and then calls fill, which either
// writes a new value and returns true, or returns false to keep the old one.
func (w *Writer) Splice(object Value, fill func(key string, old Value) bool) *Writer {
	for key, old := range object.Members() {
		w.Key(key)
		if !fill(key, old) {
			w.Raw(old)
		}
	}
	return w
}

// Value returns what has been written.
func (w *Writer) Value() Value { return Value(w.Buf) }

// Compact returns v as [Writer.Raw] writes it, so that a pretty-printed body
// reads like any other.
func Compact(v Value) string { return string(new(Writer).Raw(v).Buf) }

// Quote returns s as a JSON string.
func Quote(s string) Value { return new(Writer).Str(s).Value() }

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }
