package escape

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Sealer escapes consecutive pieces of text, such as the blocks of a request,
// so that no reserved tag is spelled even across pieces. It never goes back on
// a piece: when a later one would complete a tag, that later one is changed.
//
// The zero Sealer knows the tags of [Reserved]. A copy continues on its own.
type Sealer struct {
	tags []Tag
	open string // an unfinished tag at the end of the text so far, such as "</plan"
}

// NewSealer returns a Sealer for exactly the given tags.
func NewSealer(tags ...Tag) *Sealer { return &Sealer{tags: append([]Tag{}, tags...)} }

// Free returns the next piece, which is foreign, escaped as by the function [Free].
func (z *Sealer) Free(s string) string {
	if z.open != "" {
		s = z.resume(s)
	}
	var out strings.Builder
	done := 0
	for i := indexOpener(s, 0); i >= 0; i = indexOpener(s, i+1) {
		r, size := utf8.DecodeRuneInString(s[i:])
		if isTag, open := z.read(s[i+size:]); isTag {
			out.WriteString(s[done:i])
			out.WriteString(escapeRune(r))
			done = i + size
		} else if open != "" {
			z.open = open
		}
	}
	if done == 0 {
		return s
	}
	out.WriteString(s[done:])
	return out.String()
}

// Text returns the next piece, which the host vouches for. Free text inside it
// is escaped again, since it was made without knowing this Sealer's tags.
func (z *Sealer) Text(t Text) string { return z.reseal(t).s }

func (z *Sealer) reseal(t Text) Text {
	return t.mapPieces(func(piece string, free bool) string {
		if free {
			return z.Free(piece)
		}
		if strings.TrimSpace(piece) != "" {
			z.open = ""
		}
		return piece
	})
}

// resume continues the unfinished tag into s, and spoils it if s completes it.
func (z *Sealer) resume(s string) string {
	isTag, open := z.read(z.open[1:] + s)
	z.open = open
	if !isTag {
		return s
	}
	for i, r := range s {
		if fold(r) != filler {
			_, size := utf8.DecodeRuneInString(s[i:])
			return s[:i] + escapeRune(r) + s[i+size:]
		}
	}
	return s
}

// read judges the text after an opening bracket. If it runs out while it could
// still become a reserved tag, open is what was read, in plain spelling.
func (z *Sealer) read(s string) (isTag bool, open string) {
	var (
		buf    [maxTagBytes]byte
		name   = buf[:0]
		closes bool // a slash came first
		loose  bool // space came first, as in a comparison
	)
	for i, r := range s {
		c := fold(r)
		switch {
		case c == filler:
			if !unicode.IsSpace(r) {
				continue
			}
			loose = loose || len(name) == 0
			if _, whole := z.match(name); whole && (closes || !loose || attributesFollow(s[i:])) {
				return true, ""
			}
		case c == '/' && len(name) == 0:
			closes = true
		case len(name) == 0 && strings.HasPrefix(s[i:], `\/`): // as JSON may spell a slash
		case c == '/' || c == '>' || c == other:
			_, whole := z.match(name)
			return whole && (c != other || closes), ""
		default:
			name = append(name, c)
			if prefix, _ := z.match(name); !prefix {
				return false, ""
			}
		}
	}
	if _, whole := z.match(name); whole {
		return true, ""
	}
	switch {
	case closes:
		return false, "</" + string(name)
	case loose:
		return false, "< " + string(name)
	}
	return false, "<" + string(name)
}

// match reports whether the folded name begins a reserved tag, and whether it is one.
func (z *Sealer) match(name []byte) (prefix, whole bool) {
	if len(name) == 0 {
		return true, false
	}
	tags := z.tags
	if tags == nil {
		tags = reserved
	}
next:
	for _, tag := range tags {
		n := 0
		for i := range len(tag) {
			switch c := foldASCII[tag[i]&0x7f]; {
			case c == filler:
			case n == len(name):
				prefix = true
				continue next
			case c != name[n]:
				continue next
			default:
				n++
			}
		}
		if n == len(name) {
			return true, true
		}
	}
	return prefix, false
}

// attributesFollow tells `< space a="b">` from `x < space && y`.
func attributesFollow(s string) bool {
	for i, r := range s {
		switch c := fold(r); {
		case r == '=':
			return !strings.HasPrefix(s[i:], "==")
		case c == other:
			return false
		case c == '>' || c == '/':
			return true
		}
	}
	return true
}
