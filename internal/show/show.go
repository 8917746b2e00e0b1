// Package show prepares values to be read rather than parsed.
package show

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
)

// Cut shortens s until it takes at most n bytes once escaped, and ends it with
// mark if anything was lost. The result is not yet escaped, so no escape is
// ever cut in half. Escaping must not make text shorter.
func Cut[T fmt.Stringer](s, mark string, n int, escaped func(string) T) string {
	fits := func(s string) bool { return len(s) <= n && len(escaped(s).String()) <= n }
	if fits(s) {
		return s
	}
	if !fits(mark) {
		mark = ""
	}
	low, high := 0, min(n, len(s))+1 // a prefix of low bytes fits, and one of high does not
	for high-low > 1 {
		if mid := (low + high) / 2; fits(clip.Bytes(s, mid) + mark) {
			low = mid
		} else {
			high = mid
		}
	}
	return clip.Bytes(s, low) + mark
}

// Fit returns s escaped, in at most n bytes. If it was shortened it ends in "…".
func Fit[T fmt.Stringer](s string, n int, escaped func(string) T) T {
	return escaped(Cut(s, "…", n, escaped))
}

// CutJSON is like [Cut] for a string that will stand in JSON. Its quotes do not count.
func CutJSON(s string, n int) string {
	return Cut(s, "…", n+len(`""`), func(s string) escape.Text { return escape.JSON(JSON(s, "")) })
}

// Item escapes one of several fields on a line that " · " separates, so that it
// cannot read as two.
func Item(s string) escape.Text { return escape.Line(strings.ReplaceAll(s, "·", `\u00b7`)) }

// OneLine makes each run of space and control characters one space, and trims s.
func OneLine(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, "\ufffd"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\ufeff'
	}), " ")
}

// FencedJSON returns valid JSON text indented, in a code fence.
func FencedJSON(text string) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(text), "", "  ")
	return escape.Fence("json", indented.String())
}

// JSON encodes v without encoding/json's HTML escapes, which garble URLs. It is
// for values that always marshal: strings, valid raw messages, and structs and
// slices of them. An empty indent gives one line.
func JSON(v any, indent string) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	_ = enc.Encode(v)
	return strings.TrimSuffix(out.String(), "\n")
}

var reasoningStart = regexp.MustCompile(`(?i)\A\s*(<(think|thinking|thought|reasoning|seed:think)>|\[THINK\]|◁think▷|<\|channel\|?>(analysis|thought))`)

// ReasoningEnd matches what ends the reasoning that an open model writes into its
// text, when the server does not parse it out.
var ReasoningEnd = regexp.MustCompile(`(?i)</(think|thinking|thought|reasoning|seed:think)>|\[/THINK\]|◁/think▷|<\|channel\|>final(<\|message\|>)?|<channel\|>`)

// AfterReasoning returns what follows the reasoning that opens text.
func AfterReasoning(text string) string {
	for reasoningStart.MatchString(text) {
		end := ReasoningEnd.FindStringIndex(text)
		if end == nil {
			return ""
		}
		text = text[end[1]:]
	}
	return text
}
