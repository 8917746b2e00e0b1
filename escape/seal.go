package escape

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Sealer escapes consecutive pieces of text, such as the blocks of a request,
// so that no reserved tag is formed even across pieces. It never changes a
// piece that it has returned: when a later piece would complete a tag, the
// later piece is escaped.
//
// The zero Sealer knows the tags of [Reserved]. A copy of a Sealer continues
// independently.
type Sealer struct {
	tags *tagSet
	open string // an unfinished tag at the end of the text so far, such as "</plan"
}

// NewSealer returns a Sealer for exactly the given tags.
func NewSealer(tags ...Tag) *Sealer {
	if slices.Equal(tags, reserved) {
		return new(Sealer)
	}
	return &Sealer{tags: newTagSet(tags)}
}

// Free returns the next piece, which is untrusted, escaped as by the function
// [Free].
func (z *Sealer) Free(s string) string {
	if z.open != "" {
		s = z.resume(s)
	}
	var out strings.Builder
	done := 0
	for i := range openersIn(s) {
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

// Text returns the next piece, which is trusted. Untrusted prose inside the
// piece is escaped again, because it was first escaped without this Sealer's
// tags.
func (z *Sealer) Text(t Text) string { return z.reescape(t).s }

func (z *Sealer) reescape(t Text) Text {
	return t.mapPieces(func(piece string, free bool) string {
		// The host's text is read too: it may end in a bracket that untrusted text
		// follows.
		escaped := z.Free(piece)
		if free {
			return escaped
		}
		return piece
	})
}

// resume continues the unfinished tag into s. If s would complete the tag,
// resume escapes the first visible character of s.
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

// read examines the text after an opening bracket. If the text ends while it
// could still become a reserved tag, open is what was read, in plain ASCII.
func (z *Sealer) read(s string) (isTag bool, open string) {
	var (
		tags   = cmp.Or(z.tags, reservedSet)
		n      name
		lead   = "<"
		judged int // the size of the name when it was last looked up
	)
	for i, r := range s {
		switch c := fold(r); {
		case c == '/' && n.size == 0:
			lead = "</"
		case n.size == 0 && strings.HasPrefix(s[i:], `\/`): // JSON may escape a slash
		case c == filler && !isSpace(r):
			n.gap()
		case c == filler && n.size == 0:
			if lead == "<" {
				lead = "< "
			}
		case c == filler || c == '/' || c == '>' || c == other:
			if judged != n.size && (c != other || lead == "</") {
				if tag := tags.find(&n); tag != nil && endsTag(lead, tag, s[i:]) {
					return true, ""
				}
			}
			if c != filler {
				return false, ""
			}
			n.gap()
			judged = n.size
		case n.size == maxTagBytes:
			return false, ""
		default:
			n.add(c)
			if !tags.mayBegin(&n) {
				return false, ""
			}
		}
	}
	switch {
	case tags.find(&n) != nil:
		return true, ""
	case !tags.begins(&n):
		return false, ""
	}
	return false, lead + n.String()
}

// endsTag reports whether a reserved name between lead and rest reads as a tag,
// and not as a comparison such as `x < space && y` or `n<space/2`.
func endsTag(lead string, tag *name, rest string) bool {
	if lead == "</" {
		return true
	}
	// A name of one word may well be a variable, and so may any after a space.
	doubtful := tag.gaps == 0 || lead == "< "
	slash := false
	for i, r := range rest {
		switch c := fold(r); {
		case c == '>' || !doubtful:
			return true
		case c == filler:
		case slash:
			return false
		case c == '/':
			slash = true
		case c == other:
			return isQuote(r) || r == '=' && !strings.HasPrefix(rest[i:], "==")
		}
	}
	return true
}
