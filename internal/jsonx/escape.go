package jsonx

import (
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/stet/stet/internal/le64"
)

var shortEscape = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// encodings gives, for each ASCII byte, what is written for it in a string.
var encodings = func() (table [256]encoding) {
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

// An encoding is up to six bytes, with their count in the last.
type encoding [8]byte

func (s *encoding) bytes() []byte { return s[:s[7]] }

// Most of a prompt is the inside of strings, so the loops over them test eight
// bytes at a time. They load the bytes as one word, the first byte lowest, and
// compute a mask: a word that has the high bit set in each byte that passes a
// test. A mask of zero lets them skip all eight, and otherwise its trailing
// zeros, divided by eight, give the index of the first such byte. Plain loops
// make a cold compile a fifth slower.
//
// A byte times lowBits is that byte eight times over.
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
		case len(s) >= chunkBytes+pieceBytes:
			dst = slices.Grow(dst, len(chunkRoom{}))
			read, written := encodeChunk((*chunkRoom)(dst[len(dst):cap(dst)]), s)
			dst = dst[:len(dst)+written]
			s = s[read:]
		default:
			n := plainRun(s)
			dst = append(dst, s[:n]...)
			s = s[n:]
			if s != "" && s[0] < utf8.RuneSelf {
				dst = append(dst, encodings[s[0]].bytes()...)
				s = s[1:]
			}
		}
	}
	return dst
}

const chunkBytes, pieceBytes = 64, 32

// A chunkRoom takes a piece at any offset that nine bits can hold.
type chunkRoom [512 + pieceBytes]byte

// encodeChunk escapes the first chunkBytes of s, or up to a byte that is not ASCII.
//
// Source code needs an escape every dozen bytes, at places that no branch
// predictor can guess. So it finds them all first, as bits, and copies what lies
// between in pieces of one size, each written over the surplus of the last.
func encodeChunk(out *chunkRoom, s string) (read, written int) {
	s = s[:chunkBytes+pieceBytes]
	stops := uint64(1)<<(pieceBytes-1) | 1<<(chunkBytes-1) | // so that no run outgrows a piece
		asBits(le64.Load(s[0:8])) | asBits(le64.Load(s[8:16]))<<8 | asBits(le64.Load(s[16:24]))<<16 | asBits(le64.Load(s[24:32]))<<24 |
		asBits(le64.Load(s[32:40]))<<32 | asBits(le64.Load(s[40:48]))<<40 |
		asBits(le64.Load(s[48:56]))<<48 | asBits(le64.Load(s[56:64]))<<56
	// Each pass clears the lowest bit. The masks with 63 and 511 change no index,
	// and only let the compiler leave out its bounds checks.
	for ; stops != 0; stops &= stops - 1 {
		from, to := s[read&63:][:pieceBytes], out[written&511:][:pieceBytes]
		copy(to[:16], from[:16]) // in halves, which the compiler turns into single moves
		copy(to[16:], from[16:])
		next := bits.TrailingZeros64(stops) & 63
		written += next - read
		if s[next] >= utf8.RuneSelf {
			return next, written
		}
		encoded := &encodings[s[next]]
		*(*encoding)(out[written&511:]) = *encoded
		read = next + 1
		written += int(encoded[7])
	}
	return read, written
}

// suspects sets the high bit of each byte of x that needs an escape or is not
// ASCII. To save steps it also suspects a few others, such as ! and |, which
// are then encoded as themselves.
func suspects(x uint64) uint64 {
	// Subtracting borrows into the high bit of a byte that is below the subtrahend,
	// so each test first flips or clears bits until its characters are the lowest.
	// A borrow may reach the next byte too, which only adds a suspect.
	low := (x ^ lowBits*7) - lowBits*0x27                   // controls, " and &, but not the space
	brackets := (x&(lowBits*0x1d) ^ lowBits*0x1c) - lowBits // <, > and \
	return (x | low | brackets) & highBits
}

// asBits returns a bit for each suspect among eight bytes. The factor has every
// seventh bit set, so the product has the eight high bits side by side at its top.
func asBits(x uint64) uint64 { return suspects(x) * 0x0002040810204081 >> 56 }

// differs sets the high bit of each byte of ascii that is not c: adding 0x7f
// carries into that bit from any lower one. The other bits mean nothing.
func differs(ascii uint64, c byte) uint64 { return (ascii ^ lowBits*uint64(c)) + lowBits*0x7f }

// equal returns the mask of the bytes of x that are c, which has to be ASCII.
func equal(x uint64, c byte) uint64 { return ^(differs(x&^highBits, c) | x) & highBits }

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
			dst = append(append(dst, s[:i]...), encodings[s[i]].bytes()...)
			s = s[i+1:]
			i = 0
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
			dst = append(append(dst, s[done:i]...), escape...)
			done = i + size
		}
		i += size
	}
	return append(dst, s[done:i]...), s[i:]
}

// plainRun returns a count of leading bytes of s that need no escape.
func plainRun(s string) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		if special := suspects(le64.Load(s[i : i+8])); special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	for i < len(s) && encodings[s[i]][7] == 1 {
		i++
	}
	return i
}

// quotedRun is like plainRun for the inside of a JSON string. It goes on past
// most escapes, which are too many to stop at, but never ends inside one.
func quotedRun(s string) int {
	i := 0
	var carry uint64 // the mask of a word's first byte, if the last word ended in a backslash
	for ; i+8 <= len(s); i += 8 {
		x := le64.Load(s[i : i+8])
		ascii := x &^ highBits
		slashes := ^differs(ascii, '\\') & highBits
		escaped := slashes<<8 | carry
		notHTML := differs(ascii, '&') & differs(ascii|lowBits*2, '>') // < and > differ in that one bit
		notEnd := differs(ascii, '"') | escaped
		doubled := slashes & escaped // it escapes nothing itself, so the masks are wrong past it
		special := (x | ^(notHTML & notEnd) | doubled) & highBits
		if special != 0 {
			at := bits.TrailingZeros64(special)
			return i + at/8 - int(escaped>>at&1) // less one if that is inside an escape
		}
		carry = slashes >> 56
	}
	for i -= int(carry >> 7); i < len(s) && encodings[s[i]][7] == 1; {
		i++
	}
	return i
}
