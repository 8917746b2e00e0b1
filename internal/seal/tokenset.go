package seal

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A tokenSet holds the control tokens of a chat template.
type tokenSet struct {
	tokens []token  // in the order of their rests
	leads  []string // the first character of each token, once
	// after gives, for the byte after a lead, the range of tokens that go on so. Code
	// is full of brackets, and this dismisses most of them.
	after [256]struct{ from, to uint16 }
}

type token struct{ lead, rest string }

func newTokenSet(tokens []string) *tokenSet {
	if len(tokens) == 0 {
		return nil
	}
	set := &tokenSet{tokens: make([]token, len(tokens))}
	for i, text := range tokens {
		_, size := utf8.DecodeRuneInString(text)
		set.tokens[i] = token{text[:size], text[size:]}
		if !slices.Contains(set.leads, text[:size]) {
			set.leads = append(set.leads, text[:size])
		}
	}
	slices.SortFunc(set.tokens, func(a, b token) int { return strings.Compare(a.rest, b.rest) })
	for i, t := range set.tokens {
		span := &set.after[t.rest[0]]
		if span.to == 0 {
			span.from = uint16(i)
		}
		span.to = uint16(i + 1)
	}
	return set
}

// findTokens ignores white space between pieces, since a template may trim each.
func (z *Sealer) findTokens(spots []int, s string) []int {
	trimmed := strings.TrimLeftFunc(s, unicode.IsSpace)
	first := len(s) - len(trimmed)
	if trimmed == "" {
		return spots
	}
	open := z.openToken
	text := open + strings.TrimRightFunc(trimmed, unicode.IsSpace)
	z.openToken = ""
	for _, lead := range z.tokens.leads {
		for i := range indexes(text, lead) {
			switch isToken, unfinished := z.tokens.read(lead, text[i+len(lead):]); {
			case isToken:
				spots = append(spots, first+max(i-len(open), 0))
			case unfinished && len(text)-i > len(z.openToken):
				z.openToken = text[i:]
			}
		}
	}
	return spots
}

// read examines the text after a lead. A token counts even if the text ends before
// its closing marks, since the host's words that follow could supply those.
func (set *tokenSet) read(lead, text string) (isToken, unfinished bool) {
	if text == "" {
		return false, true
	}
	span := set.after[text[0]]
	for _, t := range set.tokens[span.from:span.to] {
		missing, fits := match(t.rest, text)
		fits = fits && t.lead == lead
		if fits && strings.Trim(missing, "|｜>[]▷") == "" {
			return true, false
		}
		unfinished = unfinished || fits
	}
	return false, unfinished
}

// match reports whether text begins like pattern, and what is missing if text ends first.
func match(pattern, text string) (missing string, fits bool) {
	for ; pattern != "" && text != ""; pattern = pattern[1:] {
		size := 1
		if pattern[0] == '*' {
			size = nameSize(text)
		} else if pattern[0] != text[0] {
			size = 0
		}
		if size == 0 {
			return "", false
		}
		text = text[size:]
	}
	return pattern, true
}

const maxNameBytes = 64

// nameSize returns the length of the name that s begins with, as in <|im_start|>.
func nameSize(s string) int {
	for i, r := range s {
		isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if i >= maxNameBytes || !isLetter && !strings.ContainsRune(`0123456789_▁:./-"`, r) {
			return i
		}
	}
	return len(s)
}
