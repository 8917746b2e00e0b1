package markdown

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stet/stet/escape"
)

// markers has what begins each child of a block, by the block's childrenType.
var markers = map[string]string{"Ordered": "1. ", "Unordered": "- ", "Blockquote": "> "}

// nodes writes siblings at the current margin, each after mark.
func (d *draft) nodes(nodes []Node, depth int, mark string) {
	outer := d.margin
	defer func() { d.margin = outer }()
	for _, node := range nodes {
		if d.room < 0 {
			return
		}
		own, below := outer+strings.Repeat(" ", len(mark)), outer
		if mark == "> " {
			own = outer + mark
			below = outer + mark
		}
		d.margin = own
		d.gap = d.separator(outer, mark)
		room := d.room
		d.block(node, depth)
		if d.room != room {
			// A block that shows nothing gives its place to its children.
			below += "  "
			d.previous = written{outer, mark}
		}
		d.gap = ""
		if node.Block.Type != "Table" {
			d.margin = below
			d.nodes(node.Children, depth+1, markers[node.Block.Attributes.ChildrenType])
		}
	}
}

// written is where a block was put.
type written struct{ margin, mark string }

// separator returns what goes before a block: a blank line, or only a line break
// between list items. Inside a quote the blank line is quoted too.
func (d *draft) separator(margin, mark string) string {
	isItem := func(mark string) bool { return mark == "- " || mark == "1. " }
	switch {
	case d.text.Len() == 0:
		return margin + mark
	case isItem(mark) && isItem(d.previous.mark):
		return "\n" + margin + mark
	}
	before, after, shared := d.previous.margin+d.previous.mark, margin+mark, 0
	for shared < min(len(before), len(after)) && before[shared] == after[shared] {
		shared++
	}
	return "\n" + strings.TrimRight(after[:shared], " ") + "\n" + after
}

func (d *draft) block(node Node, depth int) {
	b := node.Block
	link := d.config.KnowledgeBase.rewrite(b.Link)
	switch name := cmp.Or(b.Attributes.Name, b.Text); b.Type {
	case "Heading":
		d.gap += strings.Repeat("#", min(depth+1, 6)) + " "
		d.inline(b, fitHeading)
	case "Code":
		d.write(escape.Fence(b.Attributes.Language, tidy(b.Text)))
	case "Math":
		d.write("$$\n" + strings.TrimSpace(tidy(b.Text)) + "\n$$")
	case "Image":
		d.write("!" + hyperlink(b.Text, d.config.mediaLink(b.Link)))
	case "Video", "File":
		d.write(hyperlink(cmp.Or(name, b.Type), d.config.mediaLink(b.Link)))
	case "WebEmbed", "Button", "Nostr":
		d.write(hyperlink(cmp.Or(name, link, b.Type), link))
	case "Embed":
		d.embed(b.Link, "")
	case "Query":
		margin := d.place.margin + d.margin
		d.lookUp("", "<!-- query: not run -->", func(ctx context.Context, r *resolver) ([]part, error) {
			return r.query(ctx, b.Attributes.Query, margin)
		})
	case "Table":
		d.table(node.Children)
	default:
		d.inline(b, func(s string) string { return s })
	}
}

var lineBreak = regexp.MustCompile("[\n\v\f\u0085\u2028\u2029]")

func fitHeading(s string) string { return lineBreak.ReplaceAllString(s, " ") }

func fitCell(s string) string {
	return lineBreak.ReplaceAllString(strings.ReplaceAll(s, "|", `\|`), "<br>")
}

func (d *draft) table(children []Node) {
	var rows []Node
	columns, width := map[string]int{}, 0
	for _, child := range children {
		if _, known := columns[child.Block.ID]; child.Block.Type == "TableColumn" && !known {
			columns[child.Block.ID] = len(columns)
		} else if child.Block.Type == "TableRow" {
			rows = append(rows, child)
			width = max(width, len(child.Children))
		}
	}
	if width = cmp.Or(len(columns), width); width == 0 || rows == nil {
		return
	}
	if !rows[0].Block.Attributes.IsHeader {
		rows = slices.Insert(rows, 0, Node{}) // Markdown has no table without a header
	}
	for i := 0; i < len(rows) && d.room >= 0; i++ {
		cells := make([]Block, width)
		for at, cell := range rows[i].Children {
			known := at < width
			if id := cell.Block.Attributes.ColumnID; id != "" && len(columns) > 0 {
				at, known = columns[id]
			}
			if known && cells[at].ID == "" {
				cells[at] = cell.Block
			}
		}
		if i > 0 {
			d.write("\n")
		}
		for _, cell := range cells {
			d.write("| ")
			d.inline(cell, fitCell)
			d.write(" ")
		}
		d.write("|")
		if i == 0 {
			d.write("\n" + strings.Repeat("| --- ", width) + "|")
		}
	}
}

// A span is an open annotation.
type span struct{ open, close string }

// An edge is where a range of an annotation starts (+1) or ends (-1).
type edge struct {
	at, step   int
	annotation *Annotation
}

func edgesOf(annotations []Annotation, length int) []edge {
	var edges []edge
	for i, a := range annotations {
		for j := range a.Starts {
			if start, end := max(a.Starts[j], 0), min(a.Ends[j], length); start < end {
				edges = append(edges, edge{start, +1, &annotations[i]}, edge{end, -1, &annotations[i]})
			}
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.step, b.step)) })
	return edges
}

// inline writes a block's text with its annotations. Ranges may overlap, but
// Markdown nests, so styles are closed and reopened as needed. Fit adapts the
// text to its place.
func (d *draft) inline(b Block, fit func(string) string) {
	if len(b.Text)/4 > d.room { // even if all of it is placeholders or line ends
		d.room = -1
		return
	}
	w := inlineWriter{draft: d, fit: fit}
	text, done := []rune(b.Text), 0
	active, link := map[string]int{}, ""
	for _, e := range append(edgesOf(b.Annotations, len(text)), edge{at: len(text)}) {
		if e.at > done && active["Embed"] == 0 {
			w.text(string(text[done:e.at]), d.spans(active, link), active["Code"] > 0)
		}
		done = e.at
		if e.annotation == nil || d.room < 0 {
			break
		}
		a := e.annotation
		if a.Type == "Link" && e.step > 0 {
			link = a.Link
		}
		active[a.Type] += e.step
		if a.Type == "Embed" && e.step > 0 {
			target := d.config.KnowledgeBase.rewrite(a.Link)
			w.restyle(nil)
			w.started = true
			d.lookUp(target, hyperlink(destination(target), target), func(ctx context.Context, r *resolver) ([]part, error) {
				return r.mention(ctx, target)
			})
		}
	}
	w.space = ""
	w.restyle(nil)
}

// spans returns the active annotations, outermost first.
func (d *draft) spans(active map[string]int, link string) []span {
	var spans []span
	if active["Link"] > 0 {
		spans = append(spans, span{"[", "](" + destination(d.config.KnowledgeBase.rewrite(link)) + ")"})
	}
	for _, style := range [][3]string{{"Bold", "**", "**"}, {"Italic", "_", "_"}, {"Strike", "~~", "~~"}, {"Underline", "<u>", "</u>"}} {
		if active[style[0]] > 0 {
			spans = append(spans, span{style[1], style[2]})
		}
	}
	return spans
}

type inlineWriter struct {
	draft   *draft
	fit     func(string) string
	open    []span
	space   string // held back, since "**bold **" is not bold
	started bool
}

func (w *inlineWriter) text(s string, spans []span, code bool) {
	s = strings.ReplaceAll(tidy(s), "\ufffc", "") // the placeholder of an inline embed
	rest := strings.TrimLeftFunc(s, unicode.IsSpace)
	if w.started {
		w.space += s[:len(s)-len(rest)]
	}
	core := strings.TrimRightFunc(rest, unicode.IsSpace)
	if core == "" {
		return
	}
	w.restyle(spans)
	w.space = rest[len(core):]
	w.started = true
	if code {
		core = codeSpan(core)
	} else if len(spans) > 0 && spans[0].open == "[" {
		core = bracketEscaper.Replace(core)
	}
	w.draft.write(w.fit(core))
}

var bracketEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)

// restyle closes and opens spans until exactly those wanted are open.
func (w *inlineWriter) restyle(wanted []span) {
	keep := 0
	for keep < len(w.open) && slices.Contains(wanted, w.open[keep]) {
		keep++
	}
	for _, s := range slices.Backward(w.open[keep:]) {
		w.draft.write(s.close)
	}
	w.draft.write(w.fit(w.space))
	w.open = w.open[:keep]
	w.space = ""
	for _, s := range wanted {
		if !slices.Contains(w.open, s) {
			w.draft.write(s.open)
			w.open = append(w.open, s)
		}
	}
}

func codeSpan(code string) string {
	longest := 0
	for run := range strings.FieldsFuncSeq(code, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	if longest > 0 {
		code = " " + code + " "
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + code + ticks
}
