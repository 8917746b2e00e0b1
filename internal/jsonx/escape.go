package jsonx

import (
	"math/bits"
	"slices"
	"unicode/utf8"
)

var shortEscape = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// spellings gives, for each ASCII byte, what is written for it in a string.
var spellings = func() (table [256]spelling) {
	const hex = "0123456789abcdef"
	for c := range byte(utf8.RuneSelf) {
		out := []byte{c}
		if shortEscape[c] != 0 {
			out = []byte{'\\', shortEscape[c]}
		} else if c < ' ' || c == '<' || c == '>' || c == '&' {
			out = []byte{'\\', 'u', '0', '0', hex[c>>4], hex[c&15]}
		}
		table[c][7] = byte(copy(table[c][:], out))
	}
	return table
}()

// A spelling is up to six bytes, with their count in the last.
type spelling [8]byte

func (s *spelling) bytes() []byte { return s[:s[7]] }

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// appendEscaped writes text as the inside of a JSON string.
func appendEscaped(dst []byte, s string) []byte {
	for len(s) > 0 {
		switch c := s[0]; {
		case c >= utf8.RuneSelf:
			dst, s = appendNonASCII(dst, s)
		case len(s) >= chunkBytes:
			dst = slices.Grow(dst, len(chunkRoom{}))
			read, written := spellChunk((*chunkRoom)(dst[len(dst):cap(dst)]), s)
			dst, s = dst[:len(dst)+written], s[read:]
		case spellings[c][7] > 1:
			dst, s = append(dst, spellings[c].bytes()...), s[1:]
		default:
			n := plainRun(s)
			dst, s = append(dst, s[:n]...), s[n:]
		}
	}
	return dst
}

const chunkBytes = 64

// A chunkRoom takes a chunk at any offset that nine bits can hold.
type chunkRoom [512 + chunkBytes]byte

// spellChunk escapes the first chunkBytes of s, or up to a byte that is not ASCII.
//
// Source code needs an escape every dozen bytes, at places that no branch
// predictor can guess. So it finds them all first, as bits, and copies what lies
// between in pieces of one size, each written over the surplus of the last.
func spellChunk(out *chunkRoom, s string) (read, written int) {
	var in [2 * chunkBytes]byte
	copy(in[:], s[:chunkBytes])
	var special uint64
	for i := 0; i <= chunkBytes-8; i += 8 {
		const gather = 0x0002040810204081 // moves the high bit of each byte to the top byte
		special = special>>8 | specialBytes(word(s[i:i+8]))*gather&(0xff<<56)
	}
	for {
		*(*[chunkBytes]byte)(out[written&511:]) = [chunkBytes]byte(in[read:])
		next := bits.TrailingZeros64(special)
		read, written = next, written+next-read
		if special == 0 || in[next] >= utf8.RuneSelf {
			return read, written
		}
		spelled := &spellings[in[next]]
		*(*spelling)(out[written&511:]) = *spelled
		read, written, special = read+1, written+int(spelled[7]), special&(special-1)
	}
}

// specialBytes sets the high bit of each byte of x that needs an escape or is not ASCII.
func specialBytes(x uint64) uint64 {
	ascii := x &^ highBits
	plain := (ascii + lowBits*(0x80-' ')) & differs(ascii, '\\') &
		differs(ascii|lowBits*4, '&') & // nor "
		differs(ascii|lowBits*2, '>') // nor <
	return (x | ^plain) & highBits
}

// differs sets the high bit of each byte of ascii that is not c, by carrying into it.
func differs(ascii uint64, c byte) uint64 { return (ascii ^ lowBits*uint64(c)) + lowBits*0x7f }

// appendString copies the JSON string that starts s, adding the HTML escapes,
// and returns the rest of s.
func appendString(dst []byte, s string) ([]byte, string) {
	for i := 1; ; {
		i += quotedRun(s[i:])
		switch {
		case i == len(s):
			return append(dst, s...), ""
		case s[i] == '"':
			return append(dst, s[:i+1]...), s[i+1:]
		case s[i] == '\\':
			i = min(i+2, len(s))
		case s[i] < utf8.RuneSelf:
			dst, s, i = append(append(dst, s[:i]...), spellings[s[i]].bytes()...), s[i+1:], 0
		default:
			dst, s = appendNonASCII(append(dst, s[:i]...), s[i:])
			i = 0
		}
	}
}

// appendNonASCII writes the leading characters of s that are not ASCII, and returns the rest.
func appendNonASCII(dst []byte, s string) ([]byte, string) {
	done, i := 0, 0
	for i < len(s) && s[i] >= utf8.RuneSelf {
		r, size := utf8.DecodeRuneInString(s[i:])
		escape := ""
		switch {
		case size == 1:
			escape = `\ufffd`
		case r == '\u2028':
			escape = `\u2028`
		case r == '\u2029':
			escape = `\u2029`
		}
		if escape != "" {
			dst, done = append(append(dst, s[done:i]...), escape...), i+size
		}
		i += size
	}
	return append(dst, s[done:i]...), s[i:]
}

// plainRun returns how many leading bytes of s need no escape.
func plainRun(s string) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		if special := specialBytes(word(s[i : i+8])); special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	for i < len(s) && spellings[s[i]][7] == 1 {
		i++
	}
	return i
}

// quotedRun is like plainRun for the inside of a JSON string. It goes on past
// most escapes, which are too many to stop at, but never ends inside one.
func quotedRun(s string) int {
	i, carry := 0, uint64(0)
	for ; i+8 <= len(s); i += 8 {
		x := word(s[i : i+8])
		ascii := x &^ highBits
		slashes := ^differs(ascii, '\\') & highBits
		escaped := slashes<<8 | carry
		special := x | ^(differs(ascii, '&') & differs(ascii|lowBits*2, '>') & (differs(ascii, '"') | escaped)) | slashes&escaped
		if special &= highBits; special != 0 {
			at := bits.TrailingZeros64(special)
			return i + at/8 - int(escaped>>at&1)
		}
		carry = slashes >> 56
	}
	for i -= int(carry >> 7); i < len(s) && spellings[s[i]][7] == 1; {
		i++
	}
	return i
}

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
