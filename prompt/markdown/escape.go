package markdown

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/seal"
)

// A part is a piece that has been escaped and indented.
type part struct {
	text   escape.Text
	lookup *lookup
}

func escapePieces(pieces []piece, margin string, trusted bool) []part {
	parts := make([]part, len(pieces))
	for i, p := range pieces {
		if trusted {
			parts[i].text = escape.Trust(indent(p.text, margin))
		} else {
			parts[i].text = escape.Free(indent(spoilEmbedComments(p.text), margin))
		}
		if p.lookup != nil {
			l := *p.lookup
			l.margin = margin + l.margin
			parts[i].lookup = &l
		}
	}
	return parts
}

func size(parts []part) int {
	n := 0
	for _, p := range parts {
		n += len(p.text.String())
	}
	return n
}

// commentStart matches a symbol, and then the "!" or the dashes that would open
// a comment if that symbol is a bracket.
var commentStart = regexp.MustCompile(`([<˂ᐸ‹\p{Sm}\p{Ps}])[\s\pZ\pC\pM]*(?:[!！ǃ﹗❗]|\p{Pd}{2})`)

var embedTag = seal.New([]string{"embed"}, nil)

func isBracket(s string) bool { return !strings.HasPrefix(escape.Line(s).String(), s) }

// spoilEmbedComments escapes the bracket of anything that reads as the comment
// before or after an embed. Other comments are left alone. To cover look-alike
// characters, it asks whether the text would be a closing tag if it began "</".
func spoilEmbedComments(s string) string {
	var out strings.Builder
	matches, done := commentStart.FindAllStringSubmatchIndex(s, -1), 0
	matches = slices.DeleteFunc(matches, func(m []int) bool { return !isBracket(s[m[2]:m[3]]) })
	for i, m := range matches {
		end := len(s)
		if i+1 < len(matches) {
			end = matches[i+1][0]
		}
		bracket := s[m[2]:m[3]]
		probe := bracket + "/" + strings.ReplaceAll(s[m[1]:end], "−", "-")
		if !strings.HasPrefix(embedTag.Again(probe, nil), bracket) {
			out.WriteString(s[done:m[2]] + escape.Line(bracket).String())
			done = m[3]
		}
	}
	return out.String() + s[done:]
}

const maxTitleBytes = 256

// commentField keeps untrusted text inside a comment, and inside its own field.
func commentField(s string) escape.Text {
	return escape.Line(fieldEscaper.Replace(s))
}

var fieldEscaper = strings.NewReplacer(">", `\u003e`, "; ", `\u003b `)

func title(s string) string { return clip.Ellipsis(oneLine(s), maxTitleBytes) }

// untrustedLink is a link whose label and destination were both looked up.
func untrustedLink(text, link string) escape.Text { return escape.Line(hyperlink(text, link)) }
