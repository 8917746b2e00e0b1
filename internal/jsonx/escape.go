package jsonx

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// A spelling gives, for each ASCII byte, what is written for it: up to six bytes,
// first byte lowest, with their count in the top byte.
type spelling [utf8.RuneSelf]uint64

var (
	inText   = spell(true)  // text that becomes a JSON string
	inString = spell(false) // a JSON string that only lacks the HTML escapes
)

var shortEscape = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func spell(text bool) (table spelling) {
	const hex = "0123456789abcdef"
	for c := range byte(utf8.RuneSelf) {
		out := []byte{c}
		if text && shortEscape[c] != 0 {
			out = []byte{'\\', shortEscape[c]}
		} else if c < ' ' || c == '<' || c == '>' || c == '&' {
			out = []byte{'\\', 'u', '0', '0', hex[c>>4], hex[c&15]}
		}
		var packed [8]byte
		packed[7] = byte(copy(packed[:], out))
		table[c] = binary.LittleEndian.Uint64(packed[:])
	}
	return table
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// append writes s in the spelling.
//
// Source code needs an escape every dozen bytes, at places that no branch
// predictor can guess. So no branch looks for them: each byte stores eight from
// the table and moves on by as many as count.
func (table *spelling) append(dst []byte, s string) []byte {
	n := plainRun(s)
	dst, s = append(dst, s[:n]...), s[n:]
	for len(s) > 0 {
		const room = 64 + 8
		if cap(dst)-len(dst) < room {
			dst = slices.Grow(dst, room)
		}
		out := (*[room]byte)(dst[len(dst) : len(dst)+room])
		var at uint64
		put := func(c uint64) {
			spelled := table[c&0x7f]
			binary.LittleEndian.PutUint64(out[at&63:], spelled)
			at += spelled >> 56
		}
		if len(s) >= 8 {
			if x := word(s); x&highBits == 0 {
				put(x)
				put(x >> 8)
				put(x >> 16)
				put(x >> 24)
				put(x >> 32)
				put(x >> 40)
				put(x >> 48)
				put(x >> 56)
				dst, s = dst[:len(dst)+int(at)], s[8:]
				continue
			}
		}
		for ; len(s) > 0 && s[0] < utf8.RuneSelf; s = s[1:] { // fewer than eight
			put(uint64(s[0]))
		}
		dst, s = appendNonASCII(dst[:len(dst)+int(at)], s)
	}
	return dst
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

// plainRun returns how many leading bytes of s need no escape, to within eight.
// Subtracting borrows into the high bit of a byte that is below the subtrahend,
// and the lowest such byte is exact.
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
	return i
}

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
