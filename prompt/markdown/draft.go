package markdown

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

// A piece is a run of rendered text, not yet escaped. With a lookup, the text
// is what stands there if the lookup fails.
type piece struct {
	text   string
	lookup *lookup
}

type lookupKind int

const (
	embedLookup lookupKind = iota
	titleLookup
	queryLookup
)

type lookup struct {
	kind   lookupKind
	link   string
	query  json.RawMessage
	margin string // begins each further line of what is found
}

// A draft collects the pieces of one source, without any I/O.
type draft struct {
	config Config
	pieces []piece
	text   strings.Builder // since the last lookup
	room   int             // bytes left; negative once the source is too large

	margin   string  // begins each line
	gap      string  // written before the next text, if there is any
	previous written // the last block that showed anything
}

// render returns the pieces of a source that has passed its check, trimmed.
func (c Config) render(src Source, room int) (pieces []piece, fits bool) {
	d := &draft{config: c, room: room}
	if len(src.Blocks) > 0 {
		d.nodes(src.Blocks, 0, "")
	} else {
		d.markdown(src.Markdown)
	}
	if last := strings.TrimRightFunc(d.text.String(), unicode.IsSpace); last != "" {
		d.pieces = append(d.pieces, piece{text: last})
	}
	return d.pieces, d.room >= 0
}

func (d *draft) empty() bool { return d.pieces == nil && d.text.Len() == 0 }

func (d *draft) write(s string) {
	if d.empty() {
		s = strings.TrimLeftFunc(s, unicode.IsSpace)
	}
	if s == "" || d.room < 0 {
		return
	}
	if len(s) <= d.room {
		s = d.gap + indent(s, d.margin)
	}
	if d.room -= len(s); d.room >= 0 {
		d.text.WriteString(s)
		d.gap = ""
	}
}

func (d *draft) lookUp(l lookup, fallback string) {
	if d.room -= len(d.gap) + len(fallback); d.room < 0 {
		return
	}
	if before := d.text.String() + d.gap; before != "" {
		d.pieces = append(d.pieces, piece{text: before})
	}
	l.margin = d.margin + l.margin
	d.pieces = append(d.pieces, piece{fallback, &l})
	d.gap = ""
	d.text.Reset()
}

func (d *draft) embed(link, margin string) {
	link = d.config.KnowledgeBase.rewrite(link)
	d.lookUp(lookup{kind: embedLookup, link: link, margin: margin}, "> "+hyperlink("Embed: "+destination(link), link))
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

func oneLine(s string) string { return strings.Join(strings.Fields(tidy(s)), " ") }

func hyperlink(text, link string) string { return "[" + label(text) + "](" + destination(link) + ")" }

var labelEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "|", `\|`)

// label keeps text inside its brackets, and inside its table cell.
func label(text string) string { return labelEscaper.Replace(oneLine(text)) }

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
