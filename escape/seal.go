package escape

import (
	"cmp"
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
	tags *tagSet
	open string // an unfinished tag at the end of the text so far, such as "</plan"
}

// NewSealer returns a Sealer for exactly the given tags.
func NewSealer(tags ...Tag) *Sealer { return &Sealer{tags: newTagSet(tags)} }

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
		tags   = cmp.Or(z.tags, reservedSet)
		prefix uint32 // a hash of name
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
			if len(name) > 0 && tags.has(name) && (closes || !loose || attributesFollow(s[i:])) {
				return true, ""
			}
		case c == '/' && len(name) == 0:
			closes = true
		case len(name) == 0 && strings.HasPrefix(s[i:], `\/`): // as JSON may spell a slash
		case c == '/' || c == '>' || c == other:
			return (c != other || closes) && tags.has(name), ""
		default:
			if prefix = extend(prefix, c); !tags.mayBegin(prefix) || len(name) == maxTagBytes {
				return false, ""
			}
			name = append(name, c)
		}
	}
	switch {
	case tags.has(name):
		return true, ""
	case !tags.begins(name):
		return false, ""
	case closes:
		return false, "</" + string(name)
	case loose:
		return false, "< " + string(name)
	}
	return false, "<" + string(name)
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
