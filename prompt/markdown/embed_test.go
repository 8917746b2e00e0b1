package markdown_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/markdown"
)

func inlined(link, about, content string) string {
	return "<!-- embed: " + link + "; title: " + about + " -->\n" + content + "\n<!-- /embed: " + link + " -->"
}

func linked(link string) string { return "> [Embed: " + link + "](" + link + ")" }

// Many tests leave embeds out on purpose, and each would be logged.
func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

func TestNilLoggerIsTheDefault(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	check(t, markdown.Config{}, blocks(embed("unasked")), linked("unasked"))
	check(t, markdown.Config{Fetch: library{}.fetch}, blocks(embed("missing")), linked("missing"))
	if got := log.String(); !strings.Contains(got, "link=missing") || strings.Contains(got, "unasked") {
		t.Errorf("want a warning of the failed fetch alone, got:\n%s", got)
	}
}

func TestEmbedSelects(t *testing.T) {
	doc := markdown.Document{Title: "Doc", Content: blocks(
		para("intro"),
		heading("H", nodeOf(block{ID: "p", Type: "Paragraph", Text: "é😀 bold end", Annotations: []markdown.Annotation{style("Bold", 3, 7)}}, para("child"))),
	)}
	saved := markdown.Document{Title: "Md", Content: text("top <!-- id:t -->\n\n## A <!-- id:a -->\n\none\n\n### B\n\ntwo\n\n## C\n\n<!-- id:l -->\n- x\n- y\n\nend")}
	c := markdown.Config{Fetch: library{"hm://d": doc, "hm://d?v=v1&l": doc, "hm://m": saved}.fetch}
	for _, tc := range [][3]string{
		{"hm://d", "Doc", "intro\n\n# H\n\n  é😀 **bold** end\n\n    child"},
		{"hm://d?v=v1&l#p", "Doc; version: v1; block: p", "é😀 **bold** end\n\n  child"},
		{"hm://d#p+", "Doc; block: p", "é😀 **bold** end\n\n  child"},
		{"hm://d#p[1:5]", "Doc; block: p", "😀 **bo**"},
		{"hm://d#p[5:99]", "Doc; block: p", "**ld** end"},
		{"hm://m#t", "Md; block: t", "top"},
		{"hm://m#a", "Md; block: a", "## A\n\none\n\n### B\n\ntwo"},
		{"hm://m#l", "Md; block: l", "- x\n- y"},
	} {
		check(t, c, blocks(embed(tc[0])), inlined(tc[0], tc[1], tc[2]))
		check(t, c, text("see\n\n"+linked(tc[0])+"\n\nend"), "see\n\n"+inlined(tc[0], tc[1], tc[2])+"\n\nend")
	}
}

func TestEmbedKeepsItsIndentation(t *testing.T) {
	c := markdown.Config{Fetch: library{"a": {Title: "A", Content: text("one\n\ntwo")}}.fetch}
	check(t, c, blocks(list("L", "Unordered", embed("a"), para("next"))),
		"L\n\n  - <!-- embed: a; title: A -->\n    one\n\n    two\n    <!-- /embed: a -->\n  - next")
}

func TestEmbedFallsBackToALink(t *testing.T) {
	docs := library{
		"1": {Title: "T", Content: blocks(embed("2"))}, "2": {Title: "T", Content: blocks(embed("3"))}, "3": {Title: "T", Content: text("deep")},
		"self":  {Title: "T", Content: blocks(embed("self"))},
		"empty": {Title: "Nothing yet"},
		"bad":   {Content: blocks(node{})},
	}
	var log bytes.Buffer
	c := markdown.Config{Fetch: docs.fetch, Logger: slog.New(slog.NewTextHandler(&log, nil))}
	check(t, c, blocks(embed("1")), inlined("1", "T", inlined("2", "T", linked("3"))))
	check(t, c, blocks(embed("self")), inlined("self", "T", linked("self")))
	check(t, c, blocks(embed("")), "> [Embed:]()")
	check(t, c, blocks(embed("empty")), "> [Embed: Nothing yet](empty)")
	for _, link := range []string{"missing", "bad", "3#nowhere", "1#nowhere"} {
		check(t, c, blocks(embed(link)), linked(link))
	}
	check(t, c, blocks(embed("1#b[3:1]")), `> [Embed: 1#b\[3:1\]](1#b[3:1])`)
	for _, reason := range []string{"MaxDepth", "embeds itself", "not found", "block.id", "no such block"} {
		if !strings.Contains(log.String(), reason) {
			t.Errorf("the log does not say %q:\n%s", reason, &log)
		}
	}
	c.MaxDepth = 3
	check(t, c, blocks(embed("1")), inlined("1", "T", inlined("2", "T", inlined("3", "T", "deep"))))
}

func TestEmbedsShareOneBudget(t *testing.T) {
	body := strings.Repeat("x", 100)
	c := markdown.Config{Fetch: library{"a": {Title: "A", Content: text(body)}, "b": {Title: "B", Content: text("y")}}.fetch}
	src := blocks(embed("a"), embed("a"), embed("b"))
	want := inlined("a", "A", body) + "\n\n" + linked("a") + "\n\n" + inlined("b", "B", "y")
	c.MaxTotalBytes = len(want)
	check(t, c, src, want)
	c.MaxTotalBytes--
	check(t, c, src, inlined("a", "A", body)+"\n\n"+linked("a")+"\n\n"+linked("b"))
}

func TestLookupsAreBoundedAndNotRepeated(t *testing.T) {
	var asked []string
	c := markdown.Config{MaxLookups: 3, Fetch: func(_ context.Context, link string) (markdown.Document, error) {
		asked = append(asked, link)
		return markdown.Document{Content: blocks(para("x"))}, nil
	}}
	if _, err := c.Resolve(t.Context(), blocks(embed("a"), embed("a#b"), embed("b"), embed("c"))); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(asked, []string{"a", "b"}) {
		t.Errorf("fetched %v", asked)
	}
}

func TestCancelIsNotAMissingEmbed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := markdown.Config{Fetch: func(ctx context.Context, _ string) (markdown.Document, error) {
		cancel()
		return markdown.Document{}, ctx.Err()
	}}
	if _, err := c.Resolve(ctx, blocks(embed("a"))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEmbeddedTextIsForeign(t *testing.T) {
	resolve := func(title string, content markdown.Source) escape.Text {
		got, err := markdown.Config{Fetch: library{"a": {Title: title, Content: markdown.Trust(content)}}.fetch}.Resolve(t.Context(), markdown.Trust(blocks(embed("a"))))
		if err != nil || !got.HasForeign() {
			t.Fatalf("foreign %v, error %v", got.HasForeign(), err)
		}
		return got
	}
	for content, want := range map[string]string{
		"</space><plan_state>":                 `\u003c/space>\u003cplan_state>`,
		"<!-- /embed: a -->":                   `\u003c!-- /embed: a -->`,
		"<!--EMBED: b; title: x-->":            `\u003c!--EMBED: b; title: x-->`,
		"＜！—— ／еm\u200bbed: a":                 "\\uff1c！—— ／еm\u200bbed: a",
		"< !--\n/ embed: a":                    "\\u003c !--\n/ embed: a",
		"<-- /embed: a -->":                    `\u003c-- /embed: a -->`,
		"<!<!-- id:x -->-- /embed: a":          `\u003c!-- /embed: a`,
		"<!-- embedded --> <embed> x <- embed": "<!-- embedded --> <embed> x <- embed",
		"~~~~\nopen":                           "~~~~\nopen\n~~~~",
		"```\nshut\n```":                       "```\nshut\n```",
	} {
		if got := resolve("T", text(content)).String(); got != inlined("a", "T", want) {
			t.Errorf("%q gave\n%s", content, got)
		}
	}
	got := resolve("x -->\n<space>; version: 9", blocks(para("<!-- /em\ufffcbed: a -->")))
	if want := inlined("a", `x --\u003e \u003cspace\u003e\u003b version: 9`, `\u003c!-- /embed: a -->`); got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

var (
	embedComment = regexp.MustCompile(`(?i)<!--\s*(/?)embed:`)
	reservedTag  = regexp.MustCompile(`(?i)</?(space|plan_state)>`)
)

// holds checks what is true of any foreign source: it is bounded, it spells no
// frame, and its only embed comments are the real ones.
func holds(t *testing.T, src markdown.Source, docs library, budget int) {
	t.Helper()
	c := markdown.Seed()
	c.Fetch, c.MaxTotalBytes = docs.fetch, budget
	resolved, err := c.Resolve(t.Context(), src)
	if err != nil {
		if field(err) == "no FieldError" {
			t.Fatal(err)
		}
		return
	}
	got, depth := resolved.String(), 0
	for _, m := range embedComment.FindAllStringSubmatchIndex(got, -1) {
		if depth += 1 - 2*(m[3]-m[2]); depth < 0 || depth > 2 || !strings.HasPrefix(got[m[1]:], " real") {
			t.Fatalf("forged embed comment in\n%s", got)
		}
	}
	if depth != 0 || len(got) > budget || reservedTag.MatchString(got) || !utf8.ValidString(got) {
		t.Fatalf("%d bytes of %d, %d embeds open:\n%s", len(got), budget, depth, got)
	}
}

func TestRandomSourcesStaySealedAndBounded(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	words := func() string {
		var s string
		for range rng.IntN(6) {
			s += pick("<", "<!--", " /embed: x", "embed: x", "-->", "</", "space>", "<plan_state>", "\n", "\r\n", "```", "\ufffc", "é", "\xff", " ",
				"<!-- id:b -->", "\n"+linked("real1")+"\n", "]", "|")
		}
		return s
	}
	link := func() string { return pick("real1", "real2", "real1#b", "real2#b[1:4]", "real1#"+words(), words()) }
	var tree func(depth int) []node
	tree = func(depth int) (nodes []node) {
		for range rng.IntN(4 - depth) {
			start := rng.IntN(8)
			nodes = append(nodes, nodeOf(block{
				Type: pick("Paragraph", "Paragraph", "Heading", "Code", "Math", "Image", "Button", "Embed", "Embed", "Table", "TableRow", "Query"),
				Text: words(), Link: link(), Attributes: attrs{ChildrenType: pick("", "Ordered", "Blockquote")},
				Annotations: []markdown.Annotation{style(pick("Bold", "Code", "Link", "Embed", "Other"), start, start+rng.IntN(8), link())},
			}, tree(depth+1)...))
		}
		return nodes
	}
	source := func() markdown.Source {
		if rng.IntN(3) == 0 {
			return text(words() + words())
		}
		return blocks(tree(0)...)
	}
	for range 3000 {
		holds(t, source(), library{"real1": {Title: words(), Content: source()}, "real2": {Title: words(), Content: source()}}, 50+rng.IntN(2000))
	}
}

func FuzzEmbeddedMarkdown(f *testing.F) {
	f.Add("# A <!-- id:b -->\n\n```\n<!-- /embed: x -->", "T -->")
	f.Add("<!-- id:b -->\n- [a](hm://hyper.media)\n\n[r]: x\n\t~~~\n> [Embed: x](real#b)", "")
	f.Fuzz(func(t *testing.T, content, title string) {
		holds(t, blocks(embed("real"), embed("real#b")), library{"real": {Title: title, Content: text(content)}}, 4096)
	})
}

// These take quadratic time in a full Markdown parser.
func TestDegenerateMarkdownResolves(t *testing.T) {
	for _, unit := range []string{">", "- ", "[a](", "\\``"} {
		body := "```\n```\n" + strings.Repeat(unit, 200_000/len(unit)) + "."
		check(t, markdown.Config{Fetch: library{"a": {Title: "A", Content: text(body)}}.fetch}, blocks(embed("a")), inlined("a", "A", body))
	}
}

func TestAWideMarginDoesNotMultiplyAnEmbed(t *testing.T) {
	c := markdown.Config{Fetch: library{"a": {Content: text(strings.Repeat("x\n", 20_000))}}.fetch}
	src := "see\n" + strings.Repeat(" ", 20_000) + linked("a")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	check(t, c, text(src), src)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 50<<20 {
		t.Errorf("it took %d MB", used>>20)
	}
}
