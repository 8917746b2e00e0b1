package prompttest

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

const markerLabel = "^ cache marker"

// An entry is one block as a golden file shows it.
type entry struct {
	label, body        string
	perRequest, marked bool
}

// same ignores markers, which move without changing what the model is told.
func (e entry) same(other entry) bool { return e.label == other.label && e.body == other.body }

func render(reqs []*prompt.Request) string {
	var (
		out      strings.Builder
		previous []entry
		tools    []history.Tool
	)
	for i, req := range reqs {
		if i > 0 {
			out.WriteString("\n")
		}
		model := req.Model()
		blocks := entries(req)
		fmt.Fprintf(&out, "=== request %d: %s %s\n", i+1, word(model.Format.Name()), word(model.ID))
		writeReport(&out, req.Report())
		repeated := commonPrefix(previous, blocks)
		if i > 0 {
			fmt.Fprintf(&out, "repeats %d of the %d blocks of request %d\n", repeated, len(previous), i)
			for n, e := range blocks[:repeated] {
				if e.marked {
					fmt.Fprintf(&out, "%s after block %d, %s\n", markerLabel, n+1, e.label)
				}
			}
		}
		writeToolChanges(&out, tools, req.Tools())
		for _, e := range blocks[repeated:] {
			fmt.Fprintf(&out, "\n%s\n%s", e.label, e.body)
			if e.marked {
				out.WriteString(markerLabel + "\n")
			}
		}
		previous = blocks
		tools = req.Tools()
	}
	return out.String()
}

func writeReport(out *strings.Builder, report prompt.Report) {
	if b := report.Break; b != nil {
		fmt.Fprintf(out, "BREAK %s%s%s\n", b.Cause, field("from", b.Source), field("at", b.Place))
	}
	for _, n := range report.Notices {
		if !n.Replayed {
			fmt.Fprintf(out, "%s %s%s%s\n", n.Level, word(string(n.Code)), field("from", n.Source), field("at", n.Place))
		}
	}
}

func writeToolChanges(out *strings.Builder, before, now []history.Tool) {
	for _, old := range before {
		if !slices.ContainsFunc(now, func(t history.Tool) bool { return t.Name == old.Name }) {
			fmt.Fprintf(out, "\n[tool] %s is gone\n", word(old.Name))
		}
	}
	for _, tool := range now {
		if slices.Contains(before, tool) {
			continue
		}
		flags := flag("strict", tool.Strict) + flag("deferred", tool.Deferred)
		fmt.Fprintf(out, "\n[tool] %s%s\n%s", word(tool.Name), flags, quote(tool.Description))
		if tool.Builtin {
			out.WriteString("definition\n" + quote(indent(tool.Raw)))
		} else if tool.Schema != "" {
			out.WriteString("schema\n" + quote(indent(tool.Schema)))
		}
	}
}

// entries lists the system prompt and the messages of req, block by block.
func entries(req *prompt.Request) []entry {
	var list []entry
	add := func(role string, blocks []wire.Block) {
		for _, b := range blocks {
			label := "[" + role + "] " + describe(b) + field("from", b.Source) + flag("foreign", b.Foreign) + flag("moving", b.Moving)
			list = append(list, entry{label: label, body: content(b), perRequest: b.Moving, marked: b.Mark})
		}
	}
	add("system prompt", req.System())
	for _, m := range req.Messages() {
		add(string(m.Role), m.Blocks)
	}
	return list
}

func commonPrefix(a, b []entry) int {
	n := 0
	for n < len(a) && n < len(b) && a[n].same(b[n]) {
		n++
	}
	return n
}

func describe(b wire.Block) string {
	label := word(string(b.Kind))
	if b.IsError {
		label = "error " + label
	}
	if b.Name != "" {
		label += " " + word(b.Name)
	}
	label += field("id", b.ID)
	if m := b.Media; m != nil {
		label += " " + word(m.Type) + field("name", m.Name) + field("url", m.URL) + field("file", m.FileID)
		if data, _ := base64.StdEncoding.DecodeString(m.Data); len(data) > 0 {
			label += " " + summary(data)
		}
	}
	if b.Kind == history.KindOpaque {
		label += " " + summary([]byte(b.Raw))
	}
	return label
}

func summary(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("(%d bytes, sha256 %x)", len(data), sum[:4])
}

func content(b wire.Block) string {
	text := quote(b.Text) + quote(b.Args)
	for _, part := range b.Content {
		text += "with " + describe(part) + "\n" + content(part)
	}
	return text
}

func indent(text string) string {
	var out bytes.Buffer
	if json.Indent(&out, []byte(text), "", "  ") != nil {
		return text
	}
	return out.String()
}

func field(name, value string) string {
	if value == "" {
		return ""
	}
	return " " + name + " " + word(value)
}

func flag(name string, set bool) string {
	if !set {
		return ""
	}
	return ", " + name
}

// word returns a name for use in a label, quoted unless it is plainly one word.
func word(s string) string {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/[]+@", r)
	}
	if s == "" || strings.ContainsFunc(s, odd) {
		return strconv.QuoteToASCII(s)
	}
	return s
}

// quote returns prompt text as lines that start with a bar. No two texts give the same lines.
func quote(text string) string {
	if text == "" {
		return ""
	}
	var out strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		out.WriteString("|")
		if line != "" {
			out.WriteString(" ")
		}
		for i, r := range line {
			// Editors strip white space at the end of a line, so its last character
			// is written as a code point.
			if blank := r == ' ' || r == '\t'; blank && i == len(line)-1 || !blank && hidden(r) {
				fmt.Fprintf(&out, "⟨%U⟩", r)
			} else {
				out.WriteRune(r)
			}
		}
		out.WriteString("\n")
	}
	return out.String()
}

// hidden reports whether a reader would miss r, or could take it for the start
// of a code point.
func hidden(r rune) bool {
	return r == '⟨' || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Z,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
