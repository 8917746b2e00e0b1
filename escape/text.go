// Package escape keeps untrusted text from posing as the host.
//
// The host is your program. It speaks to the model in frames: text inside a
// reserved tag, such as <plan_state>…</plan_state>. Anything that the host did
// not write (a user's message, a web page, a file name) is untrusted, and must
// not be able to close or forge a frame. So trust is a type: a plain string is
// untrusted, and a [Text] is safe to show as it is.
//
// Host-written text becomes a Text through [Const], or through [Trust], the one
// call that a security review has to search for. Untrusted text becomes a Text
// through the function for its context:
//
//	[Free]  prose and code; only what reads as a reserved tag is touched
//	[Line]  a one-line field or an attribute
//	[JSON]  a JSON value, which still decodes to the same value
//	[Fence] a code fence that the code cannot close; pass it on to Free
//
// [Join], [Format] and [Frame] put Texts together. Shorten untrusted text
// before escaping it, never after.
//
// The compiler escapes user messages, tool results and injections by itself.
// Only code that builds a frame or a system section needs this package, and
// package prompt/template makes a Text from a prompt file.
package escape

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/stet/stet/internal/seal"
)

// Text is trusted text: the host's own words, with any untrusted text among
// them already escaped. It is immutable, and the zero Text is empty.
type Text seal.Text

// constant is unexported so that only an untyped constant converts to it.
type constant string

// Const returns host-written text. It accepts only a constant.
func Const(s constant) Text { return Trust(string(s)) }

// Trust declares that s, which is not a constant, was written by the host: a
// prompt from its own configuration, say. Nothing in it is escaped.
func Trust(s string) Text { return Text(seal.Host(s)) }

// ToolName returns the name of a tool in backticks, for guidance that tells the
// model to use it. The compiler reports such guidance in a request that does
// not offer the tool.
func ToolName(name string) Text { return Text(seal.Naming(name, "`"+Line(name).String()+"`")) }

// String returns the text, with its untrusted parts escaped for every tag of
// [Reserved]. The compiler escapes those parts for what the conversation
// reserves instead, so give the compiler the Text and not this string.
func (t Text) String() string { return seal.Text(t).String() }

// IsZero reports whether t is empty.
func (t Text) IsZero() bool { return t.String() == "" }

// HasForeign reports whether t contains escaped untrusted text.
func (t Text) HasForeign() bool { return seal.Text(t).HasForeign() }

// ToolNames returns the tools that t names through [ToolName].
func (t Text) ToolNames() []string { return seal.Text(t).ToolNames() }

// Equal reports whether t and u hold the same text, made in the same way.
func (t Text) Equal(u Text) bool { return seal.Text(t).Equal(seal.Text(u)) }

// MarshalJSON stores the text together with its untrusted ranges and tool
// names.
func (t Text) MarshalJSON() ([]byte, error) { return seal.Text(t).MarshalJSON() }

// UnmarshalJSON reads what MarshalJSON wrote. Like [Trust], it trusts its
// input, which must come from the host's own storage.
func (t *Text) UnmarshalJSON(data []byte) error { return (*seal.Text)(t).UnmarshalJSON(data) }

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

// Join puts sep between the parts that are not empty.
func Join(sep constant, parts ...Text) Text {
	var b seal.Builder
	for _, part := range parts {
		if !part.IsZero() && b.Len() > 0 {
			b.AddHost(string(sep))
		}
		b.Add(seal.Text(part))
	}
	return finish(b.Text())
}

// Format replaces each %s in format with the next of args. It knows no other
// verb. A %s with no argument stays as it is, and spare arguments are ignored.
func Format(format constant, args ...Text) Text {
	var b seal.Builder
	rest := string(format)
	for _, arg := range args {
		before, after, ok := strings.Cut(rest, "%s")
		if !ok {
			break
		}
		b.AddHost(before)
		b.Add(seal.Text(arg))
		rest = after
	}
	b.AddHost(rest)
	return finish(b.Text())
}

// finish makes a draft safe to show. Pieces that were harmless apart may form a tag together.
func finish(draft seal.Text) Text { return Text(builtIn.Finish(draft)) }
