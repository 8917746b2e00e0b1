package markdown

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/internal/show"
)

// A part is a run of escaped text. If it has a lookup, the text is what stands
// there if the lookup fails.
type part struct {
	text   escape.Text
	lookup lookup
	link   string // what is looked up, for the log
}

// A lookup returns the parts that replace its own.
type lookup func(context.Context, *resolver) ([]part, error)

func size(parts []part) int {
	n := 0
	for _, p := range parts {
		n += len(p.text.String())
	}
	return n
}

// A place is where an embedded document goes.
type place struct {
	margin string   // begins each line after the first
	within []string // the embeds around it, and its own
}

// A draft collects the parts of one source, without any I/O.
type draft struct {
	config  Config
	trusted bool
	place   place

	parts []part
	text  strings.Builder // all so far, neither escaped nor moved to its place
	done  int             // how much of text is in parts
	room  int             // bytes left; negative once the source is too large

	margin   string  // begins each line
	gap      string  // written before the next text, if there is any
	previous written // the last block that showed anything
}

// render drafts a source that has passed its check.
func (c Config) render(src Source, at place, room int) *draft {
	d := &draft{config: c, trusted: src.trusted, place: at, room: room}
	if len(src.Blocks) > 0 {
		d.nodes(src.Blocks, 0, "")
	} else {
		d.markdown(src.Markdown)
	}
	d.flush()
	return d
}

func (d *draft) write(s string) {
	if d.text.Len() == 0 {
		s = strings.TrimLeftFunc(s, unicode.IsSpace)
	}
	if s == "" {
		return
	}
	// Margins are paid for first, since they can multiply the size of short lines.
	d.room -= len(d.gap) + len(s) + strings.Count(s, "\n")*len(d.margin) + strings.Count(d.gap+s, "\n")*len(d.place.margin)
	if d.room >= 0 {
		d.text.WriteString(d.gap + indent(s, d.margin))
		d.gap = ""
	}
}

// flush makes a part of the text that has been written since the last one.
func (d *draft) flush() {
	text := d.text.String()[d.done:]
	d.done = d.text.Len()
	switch {
	case text == "":
	case d.trusted:
		d.parts = append(d.parts, part{text: escape.Trust(text)})
	default:
		d.parts = append(d.parts, part{text: escape.Free(indent(spoilEmbedComments(text), d.place.margin))})
	}
}

// lookUp writes fallback, which is one line, as a part that find may replace.
func (d *draft) lookUp(link, fallback string, find lookup) {
	d.room -= len(d.gap) + len(fallback) + strings.Count(d.gap, "\n")*len(d.place.margin)
	if d.room < 0 {
		return
	}
	d.text.WriteString(d.gap)
	d.gap = ""
	d.flush()
	d.text.WriteString(fallback)
	d.flush()
	last := &d.parts[len(d.parts)-1]
	last.link = link
	last.lookup = find
}

func (d *draft) embed(link, margin string) {
	link = d.config.KnowledgeBase.rewrite(link)
	at := place{d.place.margin + d.margin + margin, append(slices.Clip(d.place.within), link)}
	d.lookUp(link, "> "+hyperlink("Embed: "+destination(link), link), func(ctx context.Context, r *resolver) ([]part, error) {
		return r.embed(ctx, link, at)
	})
}

// indent puts margin after each line break of s. Empty lines get no trailing space.
func indent(s, margin string) string {
	if margin == "" {
		return s
	}
	lines := strings.Split(s, "\n")
	for i := 1; i < len(lines); i++ {
		if lines[i] == "" && i < len(lines)-1 {
			lines[i] = strings.TrimRight(margin, " ")
		} else {
			lines[i] = margin + lines[i]
		}
	}
	return strings.Join(lines, "\n")
}

// tidy gives text as it would be if saved plainly: valid UTF-8 with \n line ends.
func tidy(s string) string {
	s = strings.ToValidUTF8(strings.TrimPrefix(s, "\ufeff"), "\ufffd")
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

func hyperlink(text, link string) string { return "[" + label(text) + "](" + destination(link) + ")" }

var labelEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "|", `\|`)

// label keeps text inside its brackets, and inside its table cell.
func label(text string) string { return labelEscaper.Replace(show.OneLine(text)) }

// destination percent-encodes whatever could end a link, a cell or a comment.
func destination(link string) string {
	var out strings.Builder
	for _, r := range link {
		if unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(`<>()"\|`+"`", r) {
			for _, b := range []byte(string(r)) {
				fmt.Fprintf(&out, "%%%02X", b)
			}
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (c Config) mediaLink(link string) string {
	if cid, ok := strings.CutPrefix(link, "ipfs://"); ok && c.Gateway != "" {
		return c.Gateway + cid
	}
	return c.KnowledgeBase.rewrite(link)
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

func title(s string) string { return clip.Ellipsis(show.OneLine(s), maxTitleBytes) }

// untrustedLink is a link whose label and destination were both looked up.
func untrustedLink(text, link string) escape.Text { return escape.Line(hyperlink(text, link)) }
