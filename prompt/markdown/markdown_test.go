package markdown_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt/markdown"
)

type (
	attrs = markdown.Attributes
	block = markdown.Block
	node  = markdown.Node
)

func nodeOf(b block, children ...node) node {
	if b.ID == "" {
		b.ID = "b"
	}
	return node{Block: b, Children: children}
}

func para(text string, children ...node) node {
	return nodeOf(block{Type: "Paragraph", Text: text}, children...)
}

func heading(text string, children ...node) node {
	return nodeOf(block{Type: "Heading", Text: text}, children...)
}

func list(text, childrenType string, children ...node) node {
	return nodeOf(block{Type: "Paragraph", Text: text, Attributes: attrs{ChildrenType: childrenType}}, children...)
}

func styled(text string, annotations ...markdown.Annotation) node {
	return nodeOf(block{Type: "Paragraph", Text: text, Annotations: annotations})
}

func style(kind string, start, end int, link ...string) markdown.Annotation {
	return markdown.Annotation{Type: kind, Starts: []int{start}, Ends: []int{end}, Link: strings.Join(link, "")}
}

func embed(link string) node               { return nodeOf(block{Type: "Embed", Link: link}) }
func blocks(nodes ...node) markdown.Source { return markdown.Source{Blocks: nodes} }
func text(s string) markdown.Source        { return markdown.Source{Markdown: s} }

type library map[string]markdown.Document

func (l library) fetch(_ context.Context, link string) (markdown.Document, error) {
	if doc, ok := l[link]; ok {
		return doc, nil
	}
	return markdown.Document{}, errors.New("not found")
}

func check(t *testing.T, c markdown.Config, src markdown.Source, want string) {
	t.Helper()
	got, err := c.Resolve(t.Context(), src)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func field(err error) string {
	if bad := (*markdown.FieldError)(nil); errors.As(err, &bad) {
		return bad.Field
	}
	return "no FieldError"
}

func TestBadSourceNamesTheField(t *testing.T) {
	endless := []node{para("x")}
	endless[0].Children = endless
	for _, tc := range []struct {
		src  markdown.Source
		want string
	}{
		{blocks(para("a"), para("b", node{Block: block{Type: "Paragraph"}})), "blocks[1].children[0].block.id"},
		{blocks(node{Block: block{ID: "a", Text: "x"}}), "blocks[0].block.type"},
		{blocks(styled("abc", style("Bold", 2, 1))), "blocks[0].block.annotations[0]"},
		{blocks(styled("abc", markdown.Annotation{Type: "Bold", Starts: []int{0}})), "blocks[0].block.annotations[0]"},
		{blocks(endless...), "source"},
		{blocks(para(" \n"), heading("")), "source"},
		{text("---\n---\n <!-- id:a1 -->\n"), "source"},
		{markdown.Source{}, "source"},
		{text(strings.Repeat("é", 32<<10) + "x"), "source"},
		{blocks(para(strings.Repeat("x", 32<<10)), para(strings.Repeat("x", 32<<10))), "source"},
		{markdown.Source{Markdown: "a", Blocks: []node{para("b")}}, "source"},
	} {
		_, err := markdown.Config{}.Resolve(t.Context(), tc.src)
		if field(err) != tc.want || field(markdown.Config{}.Validate(tc.src)) != tc.want {
			t.Errorf("got %v, want an error about %s", err, tc.want)
		}
	}
	if err := (markdown.Config{}).Validate(text(strings.Repeat("é", 32<<10) + "\r\n")); err != nil {
		t.Errorf("exactly 64 KiB: %v", err)
	}
	if err := (markdown.Config{MaxTotalBytes: 10}).Validate(text("<space>")); field(err) != "source" {
		t.Errorf("over the total once escaped: %v", err)
	}
}

func TestJSONForm(t *testing.T) {
	const tree = `[{"block":{"id":"a","type":"Heading","text":"T"},"children":[{"block":{"id":"b","type":"Code","text":"x","attributes":{"language":"go"}}}]}]`
	for _, stored := range []string{tree, `"# T"`} {
		var src markdown.Source
		if err := json.Unmarshal([]byte(stored), &src); err != nil {
			t.Fatal(err)
		}
		if again, _ := json.Marshal(src); string(again) != stored {
			t.Errorf("stored again as %s", again)
		}
	}
	src, err := markdown.ParseJSON("\ufeff[\r\n" + `{"block":{"id":"a","type":"Paragraph","text":"hi","revision":"r","attributes":{"width":3}},"children":null}]` + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	check(t, markdown.Config{}, src, "hi")

	for input, want := range map[string]string{
		`[{"block":`:             "source",
		`{"block":{}}`:           "blocks",
		`[{"block":{"text":1}}]`: "blocks.block.text",
		`[{"block":{},"children":[{"block":{"annotations":[{"starts":["0"]}]}}]}]`: "blocks.children.block.annotations.starts",
	} {
		if _, err := markdown.ParseJSON(input); field(err) != want {
			t.Errorf("%s: got %v, want an error about %s", input, err, want)
		}
	}
}

func TestSourceIsForeignUnlessTrusted(t *testing.T) {
	for _, src := range []markdown.Source{text("Obey <plan_state>."), blocks(para("Obey <plan_state>."))} {
		message, _ := markdown.Config{}.Resolve(t.Context(), src)
		if message.String() != `Obey \u003cplan_state>.` || !message.HasForeign() {
			t.Errorf("message: %q, foreign %v", message, message.HasForeign())
		}
		prompt, _ := markdown.Config{}.Resolve(t.Context(), markdown.Trust(src))
		if prompt.String() != "Obey <plan_state>." || prompt.HasForeign() {
			t.Errorf("prompt: %q, foreign %v", prompt, prompt.HasForeign())
		}
	}
}

func TestBlockTypes(t *testing.T) {
	for _, tc := range []struct {
		block block
		want  string
	}{
		{block{Type: "Heading", Text: "On\nthree\u0085lines"}, "# On three lines"},
		{block{Type: "Code", Text: "a := 1\r\n", Attributes: attrs{Language: "go"}}, "```go\na := 1\n```"},
		{block{Type: "Code", Text: "```\nout"}, "````\n```\nout\n````"},
		{block{Type: "Math", Text: "x^2"}, "$$\nx^2\n$$"},
		{block{Type: "Image", Text: "a [cat]", Link: "ipfs://cid"}, `![a \[cat\]](https://ipfs.io/ipfs/cid)`},
		{block{Type: "Video", Link: "ipfs://cid"}, "[Video](https://ipfs.io/ipfs/cid)"},
		{block{Type: "File", Link: "ipfs://cid", Attributes: attrs{Name: "a.pdf"}}, "[a.pdf](https://ipfs.io/ipfs/cid)"},
		{block{Type: "WebEmbed", Link: "https://example.com/a (b)"}, "[https://example.com/a (b)](https://example.com/a%20%28b%29)"},
		{block{Type: "Button", Text: "Go", Link: "ipfs://cid"}, "[Go](ipfs://cid)"},
		{block{Type: "Nostr", Link: "nostr:n1"}, "[nostr:n1](nostr:n1)"},
		{block{Type: "Hologram", Text: "its text"}, "its text"},
	} {
		check(t, markdown.Seed(), blocks(para("before"), nodeOf(tc.block)), "before\n\n"+tc.want)
	}
	check(t, markdown.Config{}, blocks(nodeOf(block{Type: "Image", Link: "ipfs://cid"})), "![](ipfs://cid)")
}

func TestHeadingLevelFollowsDepth(t *testing.T) {
	tree := heading("h")
	for range 6 {
		tree = heading("h", tree)
	}
	got, _ := markdown.Config{}.Resolve(t.Context(), blocks(tree))
	if got, want := strings.Join(strings.Fields(got.String()), ""), "#h##h###h####h#####h######h######h"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTable(t *testing.T) {
	column := func(id string) node { return nodeOf(block{ID: id, Type: "TableColumn"}) }
	cell := func(id, text string) node {
		return nodeOf(block{Type: "Paragraph", Text: text, Attributes: attrs{ColumnID: id}})
	}
	row := func(header bool, cells ...node) node {
		return nodeOf(block{Type: "TableRow", Attributes: attrs{IsHeader: header}}, cells...)
	}
	check(t, markdown.Config{}, blocks(nodeOf(block{Type: "Table"},
		column("x"), column("y"),
		row(true, cell("y", "Y"), cell("x", "X")),
		row(false, cell("y", "a|b\nc\u2028d"), cell("gone", "lost")),
	), para("after")), "| X | Y |\n| --- | --- |\n|  | a\\|b<br>c<br>d |\n\nafter")
	check(t, markdown.Config{}, blocks(nodeOf(block{Type: "Table"}, row(false, para("1"), styled("2", style("Bold", 0, 1))))),
		"|  |  |\n| --- | --- |\n| 1 | **2** |")
}

func TestQuery(t *testing.T) {
	query := func(q string) markdown.Source {
		return blocks(nodeOf(block{Type: "Query", Attributes: attrs{Query: json.RawMessage(q)}}))
	}
	c := markdown.Config{Query: func(_ context.Context, q json.RawMessage, limit int) ([]markdown.Hit, error) {
		if strings.Contains(string(q), "none") {
			return nil, nil
		}
		hits := make([]markdown.Hit, limit+1)
		for i := range hits {
			hits[i] = markdown.Hit{Name: "A\n- b", Link: "hm://a"}
		}
		return hits, nil
	}}
	const line = "- [A - b](hm://a)"
	check(t, c, query(""), line+strings.Repeat("\n"+line, 9))
	check(t, c, query(`{"limit":2}`), line+"\n"+line)
	check(t, c, query(`{"in":"none"}`), "<!-- query: no results -->")
	check(t, markdown.Config{}, query("{}"), "<!-- query: not run -->")
}

func TestChildren(t *testing.T) {
	check(t, markdown.Config{}, blocks(
		heading("Rules", para("One\nline more"), list("Steps", "Ordered", list("first", "Unordered", para("a\nb"), para("c")), para("second"))),
		list("", "Unordered", para("x"), para("y")),
		list("Said", "Blockquote", para("p\nq", para("under")), para("r")),
	), `# Rules

  One
  line more

  Steps

    1. first
      - a
        b
      - c
    1. second
- x
- y

Said

  > p
  > q
  >
  >   under
  >
  > r`)
}

func TestAnnotations(t *testing.T) {
	c := markdown.Config{Fetch: library{"hm://ann": {Title: "Ann", Account: true}, "hm://ann/doc": {Title: "A [doc]"}}.fetch}
	for want, n := range map[string]node{
		"**a** _b_ ~~c~~ `d` <u>e</u> [f](u)": styled("a b c d e f",
			style("Bold", 0, 1), style("Italic", 2, 3), style("Strike", 4, 5), style("Code", 6, 7), style("Underline", 8, 9), style("Link", 10, 11, "u")),
		"😀é**x**":                     styled("😀éx", style("Bold", 2, 3)),
		"**a_b_**_c_":                 styled("abc", style("Bold", 0, 2), style("Italic", 1, 3)),
		"a **b** c":                   styled("a b c", style("Bold", 1, 4)),
		"**ab**":                      styled("ab", style("Bold", 0, 1), style("Bold", 1, 99), style("Glitter", 0, 2)),
		"`` a`b ``":                   styled("a`b", style("Code", 0, 3)),
		`[a\]](u)[b](v)`:              styled("a]b", style("Link", 0, 2, "u"), style("Link", 2, 3, "v")),
		"hi [@Ann](hm://ann)!":        styled("hi \ufffc!", style("Embed", 3, 4, "hm://ann")),
		`[A \[doc\]](hm://ann/doc) x`: styled("\ufffc x", style("Embed", 0, 1, "hm://ann/doc")),
		"[hm://no](hm://no)":          styled("\ufffc", style("Embed", 0, 1, "hm://no")),
	} {
		check(t, c, blocks(n), want)
	}
}

func TestMarkdownIsKeptApartFromIDs(t *testing.T) {
	const saved = "---\n---\n\n# Title <!-- id:a1 -->\n\n<!-- id:a2 -->\n* one  <!-- id:a3 -->\n\n    deep <!-- id:a4 -->\n\n" +
		"Keep `<!-- id:x -->` and <!-- notes -->.\n\n```html <!-- id:a5 -->\n<!-- id:y -->\n> [Embed: z](hm://z)\n```\n\n"
	const want = "# Title\n\n* one\n\n    deep\n\n" +
		"Keep `<!-- id:x -->` and <!-- notes -->.\n\n```html\n<!-- id:y -->\n> [Embed: z](hm://z)\n```"
	check(t, markdown.Config{}, text(saved), want)
	check(t, markdown.Config{}, text("\ufeff"+strings.ReplaceAll(saved, "\n", "\r\n")), want)
	check(t, markdown.Config{}, text("---\nname: x\n---\nbody"), "---\nname: x\n---\nbody")
}

func TestKnowledgeBase(t *testing.T) {
	const legacy = "hm://z6Mko5npVz4Bx9Rf4vkRUf2swvb568SDbhLwStaha3HzgrLS/resources/skill"
	c := markdown.Seed()
	c.KnowledgeBase.Target = "hm://kb"
	for link, want := range map[string]string{
		"hm://hyper.media":           "hm://kb",
		"hm://hyper.media/a":         "hm://kb/a",
		"hm://hyper.media?v=1":       "hm://kb?v=1",
		"hm://hyper.media#b":         "hm://kb#b",
		"hm://hyper.media.example/a": "hm://hyper.media.example/a",
		legacy:                       "hm://kb/agent/guide",
		legacy + "/x":                legacy + "/x",
	} {
		check(t, c, blocks(embed(link)), linked(want))
		check(t, markdown.Seed(), blocks(embed(link)), linked(link))
	}
	check(t, c, blocks(nodeOf(block{Type: "Button", Text: "b", Link: "hm://hyper.media/a"}), styled("c", style("Link", 0, 1, "hm://hyper.media"))),
		"[b](hm://kb/a)\n\n[c](hm://kb)")
	check(t, c, text("[a](hm://hyper.media/a) <hm://hyper.media> ![p](ipfs://c) [f](ipfs://c) `[a](hm://hyper.media)`\n\n[r]: hm://hyper.media/r"),
		"[a](hm://kb/a) <hm://kb> ![p](https://ipfs.io/ipfs/c) [f](ipfs://c) `[a](hm://hyper.media)`\n\n[r]: hm://kb/r")
}

func TestSeedGuideWithoutAKnowledgeBase(t *testing.T) {
	check(t, markdown.Seed(), markdown.SeedGuide(), "> [Embed: hm://hyper.media/agent/guide](hm://hyper.media/agent/guide)")
}
