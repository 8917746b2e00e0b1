package markdown

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Markdown is kept as its author wrote it, apart from these. They are found by
// pattern, and the parser tells which matches are only examples in code.
var (
	emptyFrontMatter = regexp.MustCompile(`\A\s*---[ \t]*\n\s*---[ \t]*(?:\n|\z)`)
	idComment        = regexp.MustCompile(`(?m)^[ \t]*<!-- ?id:[^<>\n]*-->[ \t]*\n|[ \t]*<!-- ?id:[^<>\n]*-->`)
	embedLine        = regexp.MustCompile(`(?m)^([ \t]*)> ?\[Embed:(?:[^\]\\\n]|\\.|\[[0-9:]*\])*\]\(([^\s()]+)\)[ \t]*$`)
	linkTarget       = regexp.MustCompile(`(?m)(?:(?:!\[[^\[\]\n]*)?\]\(<?|^ {0,3}\[[^\]\n]+\]:[ \t]*<?|<)([a-zA-Z][a-zA-Z0-9+.-]*://[^\s<>()]*)`)
)

func (d *draft) markdown(s string) {
	if (len(s)-len("\ufeff"))/2 > d.room { // too long even if every line ends in CRLF
		d.room = -1
		return
	}
	if s = tidy(s); len(strings.TrimSpace(s)) > d.room {
		d.room = -1
		return
	}
	s = emptyFrontMatter.ReplaceAllString(s, "")
	s = strings.TrimSpace(replace(s, idComment, func(string) string { return "" }))
	if d.config.Gateway != "" || d.config.KnowledgeBase.Target != "" {
		s = replace(s, linkTarget, func(match string) string {
			link := linkTarget.FindStringSubmatch(match)[1]
			if match[0] == '!' {
				return strings.TrimSuffix(match, link) + d.config.mediaLink(link)
			}
			return strings.TrimSuffix(match, link) + d.config.KnowledgeBase.rewrite(link)
		})
	}
	done := 0
	for _, m := range outsideCode(s, embedLine) {
		d.write(s[done:m[3]])
		d.embed(s[m[4]:m[5]], s[m[2]:m[3]])
		done = m[1]
	}
	d.write(s[done:])
}

// replace changes each match outside code.
func replace(s string, pattern *regexp.Regexp, with func(match string) string) string {
	var out strings.Builder
	done := 0
	for _, m := range outsideCode(s, pattern) {
		out.WriteString(s[done:m[0]] + with(s[m[0]:m[1]]))
		done = m[1]
	}
	return out.String() + s[done:]
}

// deepPrefix matches a line that opens an absurd number of quotes or lists.
var deepPrefix = regexp.MustCompile(`(?m)^[-+*>.)0-9 \t]{128}`)

// parse finds the blocks and code spans of s. The parser takes quadratic time
// over some inline syntax and over deep nesting. So it skips that syntax, and
// reads a copy of s, of the same length, without the nesting.
func parse(s string) ast.Node {
	source := []byte(strings.ReplaceAll(s, "\\``", "xx`"))
	for _, m := range deepPrefix.FindAllIndex(source, -1) {
		source[m[1]-1] = 'x'
	}
	return parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100)),
	).Parse(text.NewReader(source))
}

// outsideCode returns the matches that do not end in a code fence or a code span.
// Indentation does not count as code, since nested blocks are exported that way.
func outsideCode(s string, pattern *regexp.Regexp) [][]int {
	matches := pattern.FindAllStringSubmatchIndex(s, -1)
	if matches == nil || !strings.ContainsAny(s, "`~") {
		return matches
	}
	code := make([]bool, len(s))
	mark := func(segment text.Segment) {
		for i := segment.Start; i < segment.Stop; i++ {
			code[i] = true
		}
	}
	_ = ast.Walk(parse(s), func(n ast.Node, _ bool) (ast.WalkStatus, error) {
		switch n := n.(type) {
		case *ast.FencedCodeBlock:
			for i := range n.Lines().Len() {
				mark(n.Lines().At(i))
			}
		case *ast.Text:
			if n.Parent().Kind() == ast.KindCodeSpan {
				mark(n.Segment)
			}
		}
		return ast.WalkContinue, nil
	})
	return slices.DeleteFunc(matches, func(m []int) bool { return code[m[1]-1] })
}

var fenceRun = regexp.MustCompile("`{3,}|~{3,}")

// missingFence returns the line that s needs if it leaves a code fence open,
// which would turn the rest of the prompt into code.
func missingFence(s string) string {
	if !fenceRun.MatchString(s) {
		return ""
	}
	if last := parse(s + "\n\nafter").LastChild(); last.Kind() == ast.KindFencedCodeBlock {
		return "\n" + fenceRun.FindString(s[lineStart(s, last.Pos()):])
	}
	return ""
}

func lineStart(s string, at int) int {
	return strings.LastIndexByte(s[:min(max(at, 0), len(s))], '\n') + 1
}

// markdownBlock returns the top-level block of s that has the given id: for a
// heading, its whole section.
func markdownBlock(s, id string) (string, bool) {
	s = tidy(s)
	pattern, err := regexp.Compile(`<!-- ?id:` + regexp.QuoteMeta(id) + `(?: [^<>\n]*)?-->`)
	if err != nil {
		return "", false
	}
	matches := outsideCode(s, pattern)
	if len(matches) == 0 {
		return "", false
	}
	block := parse(s).FirstChild()
	for block.NextSibling() != nil && lineStart(s, block.NextSibling().Pos()) <= matches[0][0] {
		block = block.NextSibling()
	}
	start, next := lineStart(s, block.Pos()), block.NextSibling()
	if block.Kind() == ast.KindHTMLBlock && start == matches[0][0] && next != nil {
		next = next.NextSibling() // an id alone on its line names the list or table below
	}
	if heading, ok := block.(*ast.Heading); ok {
		for ; next != nil; next = next.NextSibling() {
			if other, ok := next.(*ast.Heading); ok && other.Level <= heading.Level {
				break
			}
		}
	}
	if next == nil {
		return s[start:], true
	}
	return s[start:max(start, lineStart(s, next.Pos()))], true
}
