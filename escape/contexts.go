package escape

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/stet/stet/internal/clip"
)

// Free escapes prose or code. It changes only what could be read as a reserved
// tag, in any case, with any spacing or with look-alike characters: the opening
// bracket becomes an escape such as \u003c. "a < b" and "<div>" arrive
// unchanged.
func Free(s string) Text {
	if s == "" {
		return Text{}
	}
	s = new(Sealer).Free(clip.Mend(s))
	return Text{s: s, marks: &marks{Foreign: true, Free: [][2]int{{0, len(s)}}}}
}

// Line escapes a one-line field or an attribute value. Every opening angle
// bracket, double quote, line break and control character becomes an escape.
func Line(s string) Text {
	return Free(escapeRunes(s, func(r rune) bool { // as free text, it cannot end a tag that another piece began
		return isOpener(r) || isQuote(r) || unicode.IsControl(r) || r == '\u2028' || r == '\u2029'
	}))
}

// JSON escapes JSON text for use inside a frame. Every opening angle bracket
// becomes an escape such as \u003c, so the result decodes to the same value.
// Text that is not valid JSON is quoted as one JSON string first.
func JSON(text string) Text {
	if !json.Valid([]byte(text)) {
		quoted, _ := json.Marshal(text) // a string always marshals
		text = string(quoted)
	}
	return Text{s: escapeRunes(text, isOpener), marks: &marks{Foreign: true}}
}

// Fence puts code in a Markdown fence that is longer than any run of backticks
// inside. The code is unchanged, so the result is still untrusted. Pass the
// result to [Free] to get a Text.
func Fence(language, code string) string {
	longest, run := 2, 0
	for i := range len(code) {
		run++
		if code[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	language = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("+#._-", r) {
			return r
		}
		return -1
	}, language)
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(code, "\n") + "\n" + fence
}

func escapeRunes(s string, unsafe func(rune) bool) string {
	var out strings.Builder
	for _, r := range s {
		if unsafe(r) {
			out.WriteString(escapeRune(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func escapeRune(r rune) string {
	if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}
