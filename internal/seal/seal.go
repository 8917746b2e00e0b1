// Package seal keeps untrusted text from spelling a reserved tag, or a control
// token of a model's chat template. Package escape is its public face.
//
// The first character of an imitation is replaced by an escape: <tag> is shown
// as \u003ctag>. Text that already reads \u003ctag> gets the same treatment, and
// is shown as \u005cu003ctag>. So an escape can be undone, and two different
// texts are never shown alike.
package seal

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A Sealer escapes consecutive pieces of text, such as the blocks of a request,
// so that nothing reserved is formed even across pieces. It never changes a
// piece that it has returned: when a later piece would complete a tag or a token,
// the later piece is escaped. A copy of a Sealer continues independently.
type Sealer struct {
	tags   *tagSet
	tokens *tokenSet // nil if there are none

	// What is unfinished at the end of the text so far, such as "</plan" and "<|im_".
	openTag, openToken string
}

// New returns a Sealer for the given tags and control tokens. A tag is found in
// any case, spacing or look-alike spelling, since a model reads it. A token is
// found only as it is spelled, since a tokenizer reads it. In a token, * stands
// for a name.
func New[T ~string](tags []T, tokens []string) Sealer {
	return Sealer{tags: newTagSet(tags), tokens: newTokenSet(tokens)}
}

// WithTags returns a Sealer for other tags and z's tokens, which is cheaper than a new one.
func WithTags[T ~string](z Sealer, tags []T) Sealer {
	return Sealer{tags: newTagSet(tags), tokens: z.tokens}
}

// OnlyTokens returns a Sealer for z's tokens and no tags, and whether there are any tokens.
func (z Sealer) OnlyTokens() (Sealer, bool) {
	return Sealer{tags: anyModel.tags, tokens: z.tokens}, z.tokens != nil
}

// Free returns the next piece, which is untrusted, escaped.
func (z *Sealer) Free(s string) string { return escapeAt(s, z.find(s)) }

// Again escapes s, which stands alone and has been escaped before, perhaps for other tags
// or tokens. It leaves the escapes in s as they are, and each tag for which isReal,
// if it is not nil, reports true.
func (z Sealer) Again(s string, isReal func(tag string) bool) string {
	return escapeAt(s, slices.DeleteFunc(z.find(s), func(i int) bool { return s[i] == '\\' || isReal != nil && isReal(TagAt(s[i:])) }))
}

// TagAt returns the name of the opening or closing tag that s begins with, as it is spelled, or "".
func TagAt(s string) string {
	rest, isTag := strings.CutPrefix(s, "<")
	rest = strings.TrimPrefix(rest, "/")
	end := strings.IndexAny(rest[:min(len(rest), MaxTagBytes+1)], "> \n/")
	if !isTag || end < 0 {
		return ""
	}
	return rest[:end]
}

func (z *Sealer) isOpen() bool { return z.openTag != "" || z.openToken != "" }

// find reads the next piece, and returns the index of each character to escape, in order.
func (z *Sealer) find(s string) []int {
	var spots []int
	if z.isOpen() && strings.HasPrefix(s[firstVisible(s):], `\u`) {
		spots = append(spots, firstVisible(s)) // or it would pass for the escape that spoils a split tag
	}
	spots = z.findTags(spots, s)
	if z.tokens != nil {
		spots = z.findTokens(spots, s)
	}
	s = strings.TrimRightFunc(s, unicode.IsSpace) // as in findTokens
	for i := range indexes(s, `\u`) {
		if r, size := unescape(s[i:]); size > 0 && z.begins(r, s[i+size:]) {
			spots = append(spots, i)
		}
	}
	slices.Sort(spots)
	return slices.Compact(spots)
}

// begins reports whether r, followed by rest, begins something reserved.
func (z *Sealer) begins(r rune, rest string) bool {
	if isOpener(r) {
		if isTag, _ := z.tags.read(rest); isTag {
			return true
		}
	}
	if z.tokens == nil {
		return false
	}
	isToken, _ := z.tokens.read(string(r), rest)
	return isToken
}

func (z *Sealer) findTags(spots []int, s string) []int {
	if z.openTag != "" {
		var isTag bool
		isTag, z.openTag = z.tags.read(z.openTag[1:] + s)
		if first := firstVisible(s); isTag && first < len(s) {
			spots = append(spots, first)
		}
	}
	for i := range openersIn(s) {
		_, size := utf8.DecodeRuneInString(s[i:])
		if isTag, open := z.tags.read(s[i+size:]); isTag {
			spots = append(spots, i)
		} else if open != "" {
			z.openTag = open
		}
	}
	return spots
}

// firstVisible returns the index of the first character of s that is no filler, or len(s).
func firstVisible(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool { return fold(r) == filler }))
}

// indexes yields the index of each sub in s.
func indexes(s, sub string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; ; i += len(sub) {
			n := strings.Index(s[i:], sub)
			i += n
			if n < 0 || !yield(i) {
				return
			}
		}
	}
}

// escapeAt escapes the characters of s at the given indexes.
func escapeAt(s string, spots []int) string {
	if len(spots) == 0 {
		return s
	}
	var out strings.Builder
	done := 0
	for _, i := range spots {
		r, size := utf8.DecodeRuneInString(s[i:])
		out.WriteString(s[done:i])
		out.WriteString(escapeRune(r))
		done = i + size
	}
	out.WriteString(s[done:])
	return out.String()
}

func escapeRune(r rune) string {
	if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

// unescape reads the escape at the start of s, however often its backslash has
// been escaped in turn. The size is 0 if there is no escape.
func unescape(s string) (r rune, size int) {
	rest := s[len(`\`):]
	for strings.HasPrefix(rest, "u005c") {
		rest = rest[len("u005c"):]
	}
	const digits = 4
	if len(rest) <= digits || rest[0] != 'u' || strings.Trim(rest[1:1+digits], "0123456789abcdef") != "" {
		return 0, 0
	}
	code, _ := strconv.ParseUint(rest[1:1+digits], 16, 16)
	return rune(code), len(s) - len(rest) + 1 + digits
}
