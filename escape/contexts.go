package escape

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/stet/stet/internal/seal"
)

// Free escapes prose or code. It changes only what could be read as a reserved
// tag, in any case, with any spacing or with look-alike characters: the opening
// bracket becomes an escape such as \u003c. "a < b" and "<div>" arrive
// unchanged. If s already has such an escape before a reserved tag, its backslash
// becomes \u005c, so that two different texts are never shown alike.
func Free(s string) Text { return finish(seal.Free(s)) }

// Line escapes a one-line field or an attribute value. Every opening angle
// bracket, double quote, line break and control character becomes an escape, and
// so does the start of any open model's control token, such as [INST].
func Line(s string) Text { return Text(seal.Line(s)) }

// JSON escapes JSON text for use inside a frame. Every opening angle bracket
// becomes an escape such as \u003c, so the result decodes to the same value.
// Text that is not valid JSON is quoted as one JSON string first.
func JSON(text string) Text {
	if !json.Valid([]byte(text)) {
		quoted, _ := json.Marshal(text) // a string always marshals
		text = string(quoted)
	}
	return Text(seal.JSON(text))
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
