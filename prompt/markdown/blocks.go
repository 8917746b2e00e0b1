package markdown

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
)

// marker returns what begins each child of a block with the given childrenType.
func marker(childrenType string) string {
	switch childrenType {
	case "Ordered":
		return "1. "
	case "Unordered":
		return "- "
	case "Blockquote":
		return "> "
	}
	return ""
}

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
			d.nodes(node.Children, depth+1, marker(node.Block.Attributes.ChildrenType))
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
	case d.empty():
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
		d.lookUp(lookup{kind: queryLookup, query: b.Attributes.Query}, "<!-- query: not run -->")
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
