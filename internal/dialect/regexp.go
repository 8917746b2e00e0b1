package dialect

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// A Feature is something in a regular expression that not every engine takes.
// Features combine with |.
type Feature uint8

// The features.
const (
	NotPython Feature = 1 << iota // Python's re module cannot compile it
	Lookaround
	Backreference
	WordBoundary
)

func (f Feature) problem() string {
	switch {
	case f&Lookaround != 0:
		return "uses lookaround, which is not supported"
	case f&Backreference != 0:
		return "uses a backreference, which is not supported"
	case f&WordBoundary != 0:
		return "uses a word boundary, which is not supported"
	}
	return "is malformed, or in a syntax that is not supported"
}

const anEscape = `\\(?:u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|x[0-9A-Fa-f]{2}|N\{[^}]{1,99}\}|[0-7]{3}|.)`

var (
	// token matches an escape, a class, the start of a group, a range of repeats, or a character.
	token = regexp.MustCompile(`(?s)` + anEscape + `|\[\^?\]?(?:\\.|[^\]\\])*\]?|\(\?(?:<?[=!]|[:>]|P?<|P=|[a-z-]*[:)])|\{\d*,\d*\}|.`)
	// classItem matches a character or a set, and the other end if it begins a range.
	classItem = regexp.MustCompile(`(?s)(` + anEscape + `|.)(?:-(` + anEscape + `|[^\]]))?`)

	isSet = regexp.MustCompile(`^\\[dDsSwW]$`)
	// unknownEscape matches a letter that Python does not know after a backslash.
	unknownEscape = regexp.MustCompile(`^\\[ceg-mo-quxyzCE-RT-VXY]$`)
)

// features returns those of the given features that pattern has.
func features(pattern string, among Feature) (found Feature) {
	if among == 0 {
		return 0
	}
	var plain strings.Builder // the pattern with stand-ins for what package regexp lacks
	behind := []bool{false}   // for each open group, whether it is in a lookbehind
	for _, t := range token.FindAllString(pattern, -1) {
		inLookbehind := behind[len(behind)-1]
		found |= featuresOf(t)
		switch {
		case t == ")":
			behind = behind[:max(len(behind)-1, 1)]
		case t[0] == '(' && strings.HasSuffix(t, ")"):
			if plain.Len() > 0 { // flags for the whole pattern must come first
				found |= NotPython
			}
			t = ""
		case t[0] == '(':
			behind = append(behind, inLookbehind || t == "(?<=" || t == "(?<!")
			t = "("
		case inLookbehind && (strings.Contains("*+?|", t) || t[0] == '{' && len(t) > 1): // its width must be fixed
			found |= NotPython
		case slices.Contains([]string{"^", "$", `\A`, `\Z`, `\b`, `\B`}, t):
			t = "|" // which cannot be repeated either
		case t[0] == '\\' && len(t) > 1:
			t = "x"
		case t[0] == '[':
			t = "[" + strings.ReplaceAll(unicodeEscape.ReplaceAllString(t[1:], `\x{$1}`), "[:", "[[")
		}
		plain.WriteString(t)
	}
	if malformed(plain.String()) {
		found |= NotPython
	}
	return found & among
}

var unicodeEscape = regexp.MustCompile(`\\u([0-9A-Fa-f]{4})`)

func featuresOf(token string) Feature {
	switch {
	case slices.Contains([]string{"(?=", "(?!", "(?<=", "(?<!"}, token):
		return Lookaround
	case token == `\b` || token == `\B`:
		return WordBoundary
	case token == `\k`:
		return Backreference | NotPython
	case token == "(?P=" || len(token) == 2 && `\1` <= token && token <= `\9`:
		return Backreference
	case token == "(?<" || unknownEscape.MatchString(token):
		return NotPython
	case token[0] == '[':
		for _, item := range classItem.FindAllStringSubmatch(strings.TrimPrefix(token[1:], "^"), -1) {
			from, to := item[1], item[2]
			setInRange := to != "" && (isSet.MatchString(from) || isSet.MatchString(to)) // as in [\w-.]
			if setInRange || unknownEscape.MatchString(from) || unknownEscape.MatchString(to) {
				return NotPython
			}
		}
	}
	return 0
}

// malformed reports whether pattern has an error that is one in Python as well as in Go.
func malformed(pattern string) bool {
	shared := []syntax.ErrorCode{
		syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket,
		syntax.ErrInvalidCharRange, syntax.ErrMissingRepeatArgument, syntax.ErrTrailingBackslash,
	}
	var bad *syntax.Error
	_, err := syntax.Parse(pattern, syntax.Perl)
	return errors.As(err, &bad) && slices.Contains(shared, bad.Code)
}
