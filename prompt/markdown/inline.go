package markdown

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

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
			d.lookUp(lookup{kind: titleLookup, link: target}, hyperlink(destination(target), target))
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
