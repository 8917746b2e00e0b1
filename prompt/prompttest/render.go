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
	label, body string
	// apart says that the block begins one of the host's messages, although the role stays the same.
	apart              bool
	perRequest, marked bool
}

func (e entry) moves() bool { return e.perRequest }

// String leaves out the marker, which moves without changing what the model is told.
func (e entry) String() string { return "\n" + e.label + flag("new message", e.apart) + "\n" + e.body }

// predecessors returns, for each request, the index of the last one before it
// with the same agent and model, or -1. A fork's first request follows its parent's.
func predecessors(reqs []*prompt.Request) []int {
	type lane struct{ agent, issuer, model string }
	seen := map[lane]int{}
	indexes := make([]int, len(reqs))
	for i, req := range reqs {
		key := lane{req.Agent(), req.Model().Issuer(), req.Model().ID}
		indexes[i] = seen[key] - 1
		seen[key] = i + 1
		if indexes[i] < 0 && req.Report().Previous > 0 {
			indexes[i] = parent(reqs[:i], req)
		}
	}
	return indexes
}

// parent returns the index of the last request to the same model that req repeats, or -1.
func parent(earlier []*prompt.Request, req *prompt.Request) int {
	for i, other := range slices.Backward(earlier) {
		if other.Model().Issuer() == req.Model().Issuer() && other.Model().ID == req.Model().ID && repeats(other, req) {
			return i
		}
	}
	return -1
}

func render(reqs []*prompt.Request) string {
	var out strings.Builder
	for i, before := range predecessors(reqs) {
		if i > 0 {
			out.WriteString("\n")
		}
		req, model := reqs[i], reqs[i].Model()
		fmt.Fprintf(&out, "=== request %d: %s %s%s\n", i+1, word(model.Format.Name()), word(model.ID), field("for", req.Agent()))
		writeReport(&out, req.Report())
		blocks := entries(req)
		if before < 0 {
			writeChanges(&out, nil, slices.Concat(definitions(req), declaredTools(req)))
		} else {
			blocks = writeRepeats(&out, entries(reqs[before]), blocks, before+1)
			writeChanges(&out, definitions(reqs[before]), definitions(req))
		}
		for _, e := range blocks {
			out.WriteString(e.String())
			if e.marked {
				out.WriteString(markerLabel + "\n")
			}
		}
	}
	return out.String()
}

// writeRepeats sums up the blocks that repeat those of an earlier request, and returns the others.
func writeRepeats(out *strings.Builder, previous, blocks []entry, request int) []entry {
	repeated := 0
	for repeated < min(len(previous), len(blocks)) && previous[repeated].String() == blocks[repeated].String() {
		repeated++
	}
	fmt.Fprintf(out, "repeats %d of the %d blocks of request %d\n", repeated, len(previous), request)
	for n, e := range blocks[:repeated] {
		if e.marked {
			fmt.Fprintf(out, "%s after block %d, %s\n", markerLabel, n+1, e.label)
		}
	}
	return blocks[repeated:]
}

func writeReport(out *strings.Builder, report prompt.Report) {
	if b := report.Break; b != nil {
		fmt.Fprintf(out, "BREAK %s%s%s\n", b.Cause, field("from", b.Source), field("at", b.Place))
	}
	for _, n := range report.Notices {
		isEstimated := n.Code == wire.PileUp || n.Code == wire.OverWindow
		if !n.Replayed && !isEstimated {
			fmt.Fprintf(out, "%s %s%s%s\n", n.Level, word(string(n.Code)), field("from", n.Source), field("at", n.Place))
		}
	}
}

// entries lists the system prompt and the messages of req, block by block.
func entries(req *prompt.Request) []entry {
	var list []entry
	last := history.Role("")
	for _, m := range slices.Insert(req.Messages(), 0, wire.Message{Role: "system prompt", Blocks: req.System()}) {
		for i, b := range m.Blocks {
			label := "[" + string(m.Role) + "] " + describe(b) + field("from", b.Source) +
				flag("foreign", b.Foreign) + flag("moving", b.Moving) + flag("joined", b.Joined) + flag("expires", m.Expires)
			e := entry{label: label, body: content(b), perRequest: b.Moving, marked: b.Mark}
			if i == 0 {
				e.apart = m.Role == last && slices.Contains([]string{"user", "assistant", "host"}, b.Source)
				e.body += providerData("message data", m.Raw)
			}
			list = append(list, e)
		}
		last = m.Role
	}
	return list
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
	return label
}

func summary(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("(%d bytes, sha256 %x)", len(data), sum[:4])
}

func content(b wire.Block) string {
	text := quote(b.Text) + quote(b.Args) + providerData("provider data", b.Raw)
	for _, part := range b.Content {
		text += "with " + describe(part) + "\n" + content(part)
	}
	return text
}

// providerData shows a provider's own JSON, such as a citation or a speaker's name.
// What is long is mostly a signature, and gets only a hash.
func providerData(label, raw string) string {
	const maxShown = 256
	switch {
	case raw == "":
		return ""
	case len(raw) > maxShown:
		return label + " " + summary([]byte(raw)) + "\n"
	}
	return label + "\n" + quote(raw)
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
