package jsonx

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
)

// string reads the string at p.i. Its digest is that of its usual encoding,
// which escapes only what has a short escape and must be escaped. Nearly every
// string is written that way, and is then digested as it stands.
func (p *parser) string() digest.Sum {
	end := StringEnd(p.s, p.i)
	text := p.s[p.i+1 : max(end-1, p.i+1)]
	if end < len(p.s) && isUsual(text) {
		p.i = end
	} else {
		text = p.unusualString(len(text))
	}
	if !p.hash {
		return 0
	}
	return digest.Sum('s').Text(text)
}

// The states of isUsual, each a shift into a row of usualSteps.
const (
	inPlain   = 0
	inEscape  = 6
	isUnusual = 12
)

// usualSteps[c] holds, six bits each, the state after c from each state.
var usualSteps = func() (rows [256]uint32) {
	for c := range rows {
		plain, escape := inPlain, isUnusual
		if c == '\\' {
			plain = inEscape
		} else if c < ' ' {
			plain = isUnusual
		}
		if unescaped[c] != 0 && c != '/' {
			escape = inPlain
		}
		rows[c] = uint32(plain<<inPlain | escape<<inEscape | isUnusual<<isUnusual)
	}
	return rows
}()

// isUsual reports whether the inside of a string is valid and in the usual
// encoding. It is a state machine that takes one shift for each byte, and no
// branch: shifting a byte's row by the state leaves the next state in the low bits.
func isUsual(s string) bool {
	state, rest := uint32(inPlain), s
	for ; len(rest) >= 4 && state&31 != isUnusual; rest = rest[4:] {
		state = usualSteps[rest[0]] >> (state & 31)
		state = usualSteps[rest[1]] >> (state & 31)
		state = usualSteps[rest[2]] >> (state & 31)
		state = usualSteps[rest[3]] >> (state & 31)
	}
	for i := range len(rest) % 4 {
		state = usualSteps[rest[i]] >> (state & 31)
	}
	return state&31 == inPlain && utf8.ValidString(s)
}

// usualRun counts the bytes at the start of s that are ASCII in the usual encoding.
func usualRun(s string) int {
	n := 0
	for n < len(s) {
		switch c := s[n]; {
		case c == '\\' && n+1 < len(s) && unescaped[s[n+1]] != 0 && s[n+1] != '/':
			n += 2
		case c == '\\' || c == '"' || c < ' ' || c >= utf8.RuneSelf:
			return n
		default:
			n++
		}
	}
	return n
}

// unusualString reads any string at p.i, of about the given length. If p hashes,
// it returns its inside in the usual encoding.
func (p *parser) unusualString(length int) string {
	var usual strings.Builder
	if p.hash {
		usual.Grow(length)
	}
	for p.i++; p.i < len(p.s) && p.s[p.i] >= ' '; {
		rest := p.s[p.i:]
		if n := usualRun(rest); n > 0 {
			if p.hash {
				usual.WriteString(rest[:n])
			}
			p.i += n
			continue
		}
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == '"':
			p.i++
			return usual.String()
		case r != '\\':
			p.broken = p.broken || r == utf8.RuneError && size == 1
		case len(rest) > 1 && unescaped[rest[1]] != 0:
			r = rune(unescaped[rest[1]])
			size = 2
		default:
			if r, size = unicodeEscape(rest); size == 0 {
				p.i++
				p.fail("an invalid escape")
				return ""
			}
			p.broken = p.broken || utf16.IsSurrogate(r)
		}
		p.i += size
		if p.hash && r < utf8.RuneSelf && shortEscape[r] != 0 {
			usual.Write([]byte{'\\', shortEscape[r]})
		} else if p.hash {
			usual.WriteRune(r)
		}
	}
	p.fail("a control character or line break inside a string")
	return ""
}

// Repair replaces stray bytes and halves of surrogate pairs with U+FFFD.
func Repair(v Value) Value {
	s := clip.Mend(string(v))
	var out []byte
	for done, i := 0, 0; ; {
		n := strings.IndexByte(s[i:], '\\')
		if n < 0 {
			if out == nil {
				return Value(s)
			}
			return Value(append(out, s[done:]...))
		}
		i += n
		r, size := unicodeEscape(s[i:])
		if utf16.IsSurrogate(r) {
			out = append(append(out, s[done:i]...), `\ufffd`...)
			done = i + size
		}
		i = min(i+max(size, 2), len(s))
	}
}
