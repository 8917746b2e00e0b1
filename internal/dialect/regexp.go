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
	NotGo                         // package regexp cannot compile it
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

// features returns those of the given features that pattern has.
func features(pattern string, among Feature) Feature {
	if among == 0 {
		return 0
	}
	s := scanner{rest: pattern}
	for s.rest != "" {
		s.next()
	}
	if among&NotPython != 0 && malformed(s.plain.String()) {
		s.found |= NotPython
	}
	if among&NotGo != 0 {
		if _, err := regexp.Compile(pattern); err != nil {
			s.found |= NotGo
		}
	}
	return s.found & among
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

// A scanner finds the features of a pattern.
type scanner struct {
	rest  string
	found Feature
	// plain is the pattern so far, with placeholders for what package regexp
	// lacks.
	plain strings.Builder
	// behind says, for each open group, whether it is in a lookbehind.
	behind []bool
}

var (
	escapeToken = regexp.MustCompile(`^(?s)\\(?:u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|x[0-9A-Fa-f]{2}|N\{[^}]{1,99}\}|[0-7]{3}|.)?`)
	groupToken  = regexp.MustCompile(`^\((?:\?(?:<?[=!]|[:>]|P?<|P=|[a-z-]*[:)])?)?`)
	rangeToken  = regexp.MustCompile(`^\{\d*,\d*\}`)
)

// take consumes n bytes and writes their placeholder.
func (s *scanner) take(n int, placeholder string) {
	s.plain.WriteString(placeholder)
	s.rest = s.rest[n:]
}

func (s *scanner) inLookbehind() bool { return len(s.behind) > 0 && s.behind[len(s.behind)-1] }

func (s *scanner) next() {
	switch c := s.rest[:1]; c {
	case `\`:
		s.escape(false)
	case "[":
		s.class()
	case "(":
		s.group()
	case ")":
		s.behind = s.behind[:max(len(s.behind)-1, 0)]
		s.take(1, c)
	default:
		if s.inLookbehind() && (strings.Contains("*+?|", c) || rangeToken.MatchString(s.rest)) {
			s.found |= NotPython // a lookbehind must have a fixed width
		}
		s.take(1, c)
	}
}

func (s *scanner) group() {
	token := groupToken.FindString(s.rest)
	behind := s.inLookbehind()
	placeholder := "("
	switch token {
	case "(?=", "(?!":
		s.found |= Lookaround
	case "(?<=", "(?<!":
		s.found |= Lookaround
		behind = true
	case "(?P=":
		s.found |= Backreference
	case "(?<":
		s.found |= NotPython
	}
	if strings.HasSuffix(token, ")") { // flags for the whole pattern
		if s.plain.Len() > 0 {
			s.found |= NotPython
		}
		placeholder = ""
	} else {
		s.behind = append(s.behind, behind)
	}
	s.take(len(token), placeholder)
}

// escape consumes an escape, and reports whether it stands for a set of characters.
func (s *scanner) escape(inClass bool) (isSet bool) {
	token := escapeToken.FindString(s.rest)
	name := token[1:]
	placeholder := token
	switch {
	case len(name) > 1 && name[0] == 'u':
		placeholder = `\x{` + name[1:] + `}`
	case len(name) != 1:
	case strings.Contains("dDsSwW", name):
		isSet = true
	case strings.Contains("afnrtv", name):
	case name == "b" && inClass:
		placeholder = `\x08`
	case (name == "b" || name == "B") && !inClass:
		s.found |= WordBoundary
	case (name == "A" || name == "Z") && !inClass:
		placeholder = "$"
	case '1' <= name[0] && name[0] <= '9' && !inClass:
		s.found |= Backreference
		placeholder = "x"
	case name == "k":
		s.found |= Backreference | NotPython
	case 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z':
		s.found |= NotPython
	}
	s.take(len(token), placeholder)
	return isSet
}

func (s *scanner) class() {
	s.take(1, "[")
	for _, first := range [...]string{"^", "]"} {
		if strings.HasPrefix(s.rest, first) {
			s.take(1, first)
		}
	}
	for s.rest != "" && s.rest[0] != ']' {
		switch s.rest[0] {
		case '\\':
			ranged := strings.HasSuffix(s.plain.String(), "-") && s.startsRange()
			isSet := s.escape(true)
			if isSet && (ranged || strings.HasPrefix(s.rest, "-") && !strings.HasPrefix(s.rest, "-]")) {
				s.found |= NotPython // a set cannot be an end of a range, as in [\w-.]
			}
		case '[':
			s.take(1, `\[`)
		default:
			s.take(1, s.rest[:1])
		}
	}
}

// startsRange reports whether the hyphen just read follows a lone character, and
// so is no literal.
func (s *scanner) startsRange() bool {
	before := strings.TrimSuffix(s.plain.String(), "-")
	closesRange := len(before) >= 2 && before[len(before)-2] == '-'
	return !closesRange && !strings.HasSuffix(before, `\`) && !strings.HasSuffix(before, "[") && !strings.HasSuffix(before, "[^")
}
