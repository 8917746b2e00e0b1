package jsonx

import (
	"encoding/binary"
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
		n := plainRun(s)
		dst, s = append(dst, s[:n]...), s[n:]
		for len(s) >= chunkBytes && (word(s)|word(s[8:])|word(s[16:])|word(s[24:]))&highBits == 0 {
			dst = slices.Grow(dst, len(chunkRoom{}))
			n := spellChunk((*chunkRoom)(dst[len(dst):cap(dst)]), s)
			if dst, s = dst[:len(dst)+n], s[chunkBytes:]; n == chunkBytes && len(s) > 4096 {
				break // perhaps base64, which is quicker to skip
			}
		}
		if len(s) > 0 && s[0] < utf8.RuneSelf {
			dst, s = append(dst, spellings[s[0]].bytes()...), s[1:]
		} else {
			dst, s = appendNonASCII(dst, s)
		}
	}
	return dst
}

const chunkBytes = 32

// A chunkRoom takes eight bytes at any offset that a byte can hold.
type chunkRoom [256 + 8]byte

// spellChunk escapes the first chunkBytes of s, which are ASCII, and returns how
// many bytes that made.
//
// Source code needs an escape every dozen bytes, at places that no branch
// predictor can guess. So no branch looks for them: each byte stores all eight
// of its spelling and moves on by as many as count.
//
//go:noinline
func spellChunk(out *chunkRoom, s string) int {
	var at uint
	put := func(c byte) {
		binary.LittleEndian.PutUint64(out[at&255:], binary.LittleEndian.Uint64(spellings[c][:]))
		at += uint(spellings[c][7])
	}
	s = s[:chunkBytes]
	for i := 0; i <= chunkBytes-4; i += 4 {
		put(s[i])
		put(s[i+1])
		put(s[i+2])
		put(s[i+3])
	}
	return int(at)
}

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
//
// It tests eight at a time. Subtracting borrows into the high bit of a byte that
// is below the subtrahend, and the lowest such byte is exact.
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
		// Adding carries into the high bit of each byte that is not zero.
		not := func(x uint64, c byte) uint64 { return (x ^ lowBits*uint64(c)) + lowBits*0x7f }
		slashes := ^not(ascii, '\\') & highBits
		escaped := slashes<<8 | carry
		special := x | ^(not(ascii, '&') & not(ascii|lowBits*2, '>') & (not(ascii, '"') | escaped)) | slashes&escaped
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
