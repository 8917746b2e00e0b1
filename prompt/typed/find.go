package typed

import (
	"errors"
	"regexp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/show"
)

// A candidate is a piece of a reply that may be its answer.
type candidate struct {
	value jsonx.Value
	err   error // if it begins like JSON and is not
}

var (
	// landmark matches where the search stops: a bracket, the end of the reasoning, or
	// a line that holds one string, number or boolean.
	landmark = regexp.MustCompile(show.ReasoningEnd.String() + `|[{\[]|\n[ \t]*("(?:[^"\\\n]|\\.)*"|-?\d[\d.e+-]*|true|false)[ \t\r]*(?m:$)`)

	beginsLikeJSON = regexp.MustCompile(`\A[\[\s]*(\{\s*(["']|\w+\s*:|//)|\[\s*["\[{]|\[\s*-?[\d.]+\s*,)`)
	restOfLine     = regexp.MustCompile("\\A[ \t\r]*(\n|\\z|```)")
)

// candidates returns the outermost JSON values in text, and never a part of a broken
// one. Values on lines of their own, as in a code fence, rule out those in sentences.
func candidates(text string) []candidate {
	if value, err := jsonx.Parse(text); err == nil {
		return []candidate{{value: value}}
	}
	text = "\n" + show.AfterReasoning(text)
	var apart, inline []candidate
	for at, work := 0, 0; ; {
		match := landmark.FindStringIndex(text[at:])
		if match == nil {
			break
		}
		start := at + match[0]
		at += match[1]
		piece := text[start:at]
		switch {
		case piece[0] == '\n':
			if value, err := jsonx.Parse(piece); err == nil {
				apart = append(apart, candidate{value: value})
			}
			continue
		case len(piece) > 1: // all before it was reasoning, whose tag the chat template opened
			apart, inline = nil, nil
			continue
		}
		piece, closed := bracketed(text[start:])
		value, err := jsonx.Parse(piece)
		switch {
		case err == nil || beginsLikeJSON.MatchString(piece):
			at = start + len(piece)
			if end := show.ReasoningEnd.FindStringIndex(piece); err != nil && end != nil { // a draft that the reasoning left open
				at = start + end[0]
			}
			if startsLine(text[:start]) && restOfLine.MatchString(text[at:]) {
				apart = append(apart, candidate{value, err})
			} else {
				inline = append(inline, candidate{value, err})
			}
		case closed && piece[0] == '{':
			at = start + len(piece)
		}
		work += len(piece)
		if work > 32*len(text) {
			return []candidate{{err: errors.New("it has too many stray brackets")}}
		}
	}
	if apart != nil {
		return apart
	}
	return inline
}

// startsLine reports whether the line so far has at most the opening of a code fence.
func startsLine(before string) bool {
	before = strings.TrimSuffix(strings.TrimRight(before, " \t"), "json")
	return strings.HasSuffix(before, "\n") || strings.HasSuffix(before, "```")
}

// bracketed returns text up to the partner of its first bracket, or all of it.
func bracketed(text string) (piece string, closed bool) {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth == 0 {
				return text[:i+1], true
			}
		}
	}
	return text, false
}
