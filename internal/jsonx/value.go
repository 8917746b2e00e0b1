package jsonx

import (
	"iter"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stet/stet/internal/le64"
)

// A Value is the text of one JSON value, with no space around it. The empty
// Value stands for one that is absent, and every method returns its zero result
// for a Value of the wrong type, so lookups chain. Methods expect text that
// passed [Parse]; on other text they return nonsense but do not panic.
type Value string

// Exists reports whether v is present and not null.
func (v Value) Exists() bool { return v != "" && v != "null" }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v != "" && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v != "" && v[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return len(v) >= 2 && v[0] == '"' }

// Bool reports whether v is true.
func (v Value) Bool() bool { return v == "true" }

// Int returns a number's whole part.
func (v Value) Int() int {
	if !v.Exists() {
		return 0 // without the errors that strconv would allocate
	}
	if n, err := strconv.Atoi(string(v)); err == nil {
		return n
	}
	f, _ := strconv.ParseFloat(string(v), 64)
	return int(max(min(f, 1<<31-1), -(1 << 31)))
}

// Str returns a string's contents.
func (v Value) Str() string {
	if !v.IsString() {
		return ""
	}
	s := string(v[1 : len(v)-1])
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	return string(appendUnescaped(make([]byte, 0, len(s)), s))
}

// Get follows a path of object keys.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		object := v
		v = ""
		for key, member := range object.Members() {
			if key == name {
				v = member
				break
			}
		}
	}
	return v
}

// Index returns element i of an array.
func (v Value) Index(i int) Value {
	for n, item := range v.Items() {
		if n == i {
			return item
		}
	}
	return ""
}

// Len returns the number of elements of an array or members of an object.
func (v Value) Len() int {
	n := 0
	for range v.Items() {
		n++
	}
	for range v.Members() {
		n++
	}
	return n
}

// Members yields an object's members in order.
func (v Value) Members() iter.Seq2[string, Value] {
	inside := ""
	if v.IsObject() {
		inside = string(v[1:])
	}
	return RemainingMembers(inside)
}

// RemainingMembers yields the members in what is left of an object's text.
func RemainingMembers(text string) iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for key, rest := next(Value(text)); key != ""; key, rest = next(rest) {
			var member Value
			if member, rest = next(rest); !yield(key.Str(), member) {
				return
			}
		}
	}
}

// Items yields an array's elements in order.
func (v Value) Items() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if !v.IsArray() {
			return
		}
		item, rest := next(v[1:])
		for i := 0; item != "" && yield(i, item); i++ {
			item, rest = next(rest)
		}
	}
}

// next returns the next key or value inside a container, or "" at its end.
func next(s Value) (token, rest Value) {
	for len(s) > 0 && (s[0] == ',' || s[0] == ':' || isSpace(s[0])) {
		s = s[1:]
	}
	if len(s) > 0 && s[0] == '"' {
		end := StringEnd(string(s), 0)
		return s[:end], s[end:]
	}
	depth := 0
	for i := 0; i < len(s); {
		switch s[i] {
		case '"':
			i = StringEnd(string(s), i)
		case '{', '[':
			depth++
			i++
			continue
		case '}', ']':
			if depth == 0 {
				return s[:i], s[i:]
			}
			depth--
			i++
		case ',', ' ', '\n', '\r', '\t':
			if depth == 0 {
				return s[:i], s[i:]
			}
			fallthrough
		default:
			i++
			continue
		}
		if depth == 0 {
			return s[:i], s[i:]
		}
	}
	return s, ""
}

// StringEnd returns the index after the string that opens at s[open], or
// the length of s if the string is not closed.
func StringEnd(s string, open int) int {
	if len(s) > open+8 { // most keys end within a word, which is quicker than a call
		x := le64.Load(s[open+1 : open+9])
		stops := equal(x, '"') | equal(x, '\\')
		if i := open + 1 + bits.TrailingZeros64(stops)/8; stops != 0 && s[i] == '"' {
			return i + 1
		}
	}
	for i := open + 1; ; i++ {
		n := strings.IndexByte(s[i:], '"')
		if n < 0 {
			return len(s)
		}
		i += n
		slashes := 0
		for s[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i + 1
		}
		i = skipEscapedQuotes(s, i+1) - 1
	}
}

// skipEscapedQuotes returns an index, from i on, before which the string does not
// end. One escaped quote is seldom alone, and reading words is quicker than a
// search for each. It gives up after a run of words with no quote.
func skipEscapedQuotes(s string, i int) int {
	const patience = 8
	for quiet := 0; quiet < patience && i+8 <= len(s); i += 8 {
		window := s[i-2 : i+8]
		quotes := equal(le64.Load(window[2:]), '"')
		if quotes == 0 {
			quiet++
			continue
		}
		quiet = 0
		// The words that start one and two bytes earlier have what precedes each
		// quote. Only a quote after exactly one backslash is sure to be escaped.
		escaped := equal(le64.Load(window[1:]), '\\') &^ equal(le64.Load(window), '\\')
		if quotes&^escaped != 0 {
			break
		}
	}
	return i
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func appendUnescaped(dst []byte, s string) []byte {
	for {
		n := strings.IndexByte(s, '\\')
		if n < 0 || n == len(s)-1 {
			return append(dst, s...)
		}
		dst = append(dst, s[:n]...)
		s = s[n:]
		if s[1] != 'u' {
			dst = append(dst, unescaped[s[1]])
			s = s[2:]
			continue
		}
		r, size := unicodeEscape(s)
		dst = utf8.AppendRune(dst, r)
		s = s[max(size, 2):]
	}
}

// unicodeEscape reads the \uXXXX, or surrogate pair of them, that starts s.
// The size is 0 if there is none. Half a pair is returned as it is.
func unicodeEscape(s string) (r rune, size int) {
	if r = hex4(s); r < 0 {
		return utf8.RuneError, 0
	}
	if utf16.IsSurrogate(r) {
		if pair := utf16.DecodeRune(r, hex4(s[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func hex4(s string) rune {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return -1
	}
	var r rune
	for _, c := range []byte(s[2:6]) {
		switch lower := c | 0x20; {
		case '0' <= c && c <= '9':
			r = r<<4 | rune(c-'0')
		case 'a' <= lower && lower <= 'f':
			r = r<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return r
}
