// Package jsonx reads and writes JSON as text, so that key order and digits
// survive. It writes what encoding/json writes (compact, HTML-escaped) without
// reflection, and is fuzzed against it.
package jsonx

import (
	"math/bits"
	"strconv"
	"unicode/utf8"
)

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
	inString := false
	for len(s) > 0 {
		if inString {
			n := plainRun(s)
			dst, s = append(dst, s[:n]...), s[n:]
			if len(s) == 0 {
				break
			}
		}
		c, size := s[0], 1
		switch {
		case c == '"':
			inString = !inString
			dst = append(dst, c)
		case c == '\\' && len(s) > 1:
			dst, size = append(dst, c, s[1]), 2
		case inString:
			dst, size = appendSpecial(dst, s)
		case !isSpace(c):
			dst = append(dst, c)
		}
		s = s[size:]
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

// Quote returns s as a JSON string.
func Quote(s string) Value { return new(Writer).Str(s).Value() }

func appendEscaped(dst []byte, s string) []byte {
	for {
		n := plainRun(s)
		dst = append(dst, s[:n]...)
		if n == len(s) {
			return dst
		}
		size := 1
		if short := shortEscape[s[n]]; short != 0 {
			dst = append(dst, '\\', short)
		} else {
			dst, size = appendSpecial(dst, s[n:])
		}
		s = s[n+size:]
	}
}

var shortEscape = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// appendSpecial writes the first character of s, which is not plain and has no
// short escape, and returns its size.
func appendSpecial(dst []byte, s string) ([]byte, int) {
	const hex = "0123456789abcdef"
	if c := s[0]; c < utf8.RuneSelf {
		return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15]), 1
	}
	r, size := utf8.DecodeRuneInString(s)
	switch {
	case r == utf8.RuneError && size == 1:
		return append(dst, `\ufffd`...), 1
	case r == '\u2028' || r == '\u2029':
		return append(dst, '\\', 'u', '2', '0', '2', hex[r&15]), size
	}
	return append(dst, s[:size]...), size
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// plainRun returns how many leading bytes of s can be copied into a JSON string
// as they are. It tests eight bytes at a time: subtracting borrows into the high
// bit of a byte that is below the subtrahend, and the lowest such byte is exact.
func plainRun(s string) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		x := word(s[i : i+8])
		special := x | (x - lowBits*' ') |
			((x ^ lowBits*'\\') - lowBits) |
			(((x | lowBits*4) ^ lowBits*'&') - lowBits) | // " and &
			(((x | lowBits*2) ^ lowBits*'>') - lowBits) // < and >
		if special &= highBits; special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	for ; i < len(s); i++ {
		if c := s[i]; c < ' ' || c >= utf8.RuneSelf || c == '\\' || c|4 == '&' || c|2 == '>' {
			break
		}
	}
	return i
}

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }
