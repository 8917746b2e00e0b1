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
// Only code that builds a frame or a system section needs this package.
package escape

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
)

// Text is trusted text: the host's own words, with any untrusted text among
// them already escaped. It is immutable, and the zero Text is empty.
type Text struct {
	_     [0]func() // compare with Equal
	s     string
	marks *marks // nil for plain host text
}

// marks is what a Text remembers of how it was made.
type marks struct {
	Foreign bool     `json:"foreign,omitempty"`
	Free    [][2]int `json:"free,omitempty"` // byte ranges from Free, to escape again for a host's own tags
	Tools   []string `json:"tools,omitempty"`
}

// constant is unexported so that only an untyped constant converts to it.
type constant string

// Const returns host-written text. It accepts only a constant.
func Const(s constant) Text { return Text{s: string(s)} }

// Trust declares that s, which is not a constant, was written by the host: a
// prompt from its own configuration, say. Nothing in it is escaped.
func Trust(s string) Text { return Text{s: s} }

// ToolName returns the name of a tool in backticks, for guidance that tells the
// model to use it. The compiler reports such guidance in a request that does
// not offer the tool.
func ToolName(name string) Text {
	return Text{s: "`" + Line(name).s + "`", marks: &marks{Tools: []string{name}}}
}

// String returns the text.
func (t Text) String() string { return t.s }

// IsZero reports whether t is empty.
func (t Text) IsZero() bool { return t.s == "" }

// HasForeign reports whether t contains escaped untrusted text.
func (t Text) HasForeign() bool { return t.marks != nil && t.marks.Foreign }

// ToolNames returns the tools that t names through [ToolName].
func (t Text) ToolNames() []string { return slices.Clone(t.made().Tools) }

// Equal reports whether t and u hold the same text, made in the same way.
func (t Text) Equal(u Text) bool {
	a, b := t.made(), u.made()
	return t.s == u.s && a.Foreign == b.Foreign && slices.Equal(a.Free, b.Free) && slices.Equal(a.Tools, b.Tools)
}

func (t Text) made() marks {
	if t.marks == nil {
		return marks{}
	}
	return *t.marks
}

// Join puts sep between the parts that are not empty.
func Join(sep constant, parts ...Text) Text {
	var b builder
	for _, part := range parts {
		if part.s != "" && b.s.Len() > 0 {
			b.add(Const(sep))
		}
		b.add(part)
	}
	return b.text()
}

// Format replaces each %s in format with the next of args. It knows no other
// verb. A %s with no argument stays as it is, and spare arguments are ignored.
func Format(format constant, args ...Text) Text {
	var b builder
	rest := string(format)
	for _, arg := range args {
		before, after, ok := strings.Cut(rest, "%s")
		if !ok {
			break
		}
		b.add(Trust(before))
		b.add(arg)
		rest = after
	}
	b.add(Trust(rest))
	return b.text()
}

type builder struct {
	s     strings.Builder
	marks marks
}

func (b *builder) add(t Text) {
	at, m := b.s.Len(), t.made()
	b.s.WriteString(t.s)
	b.marks.Foreign = b.marks.Foreign || m.Foreign
	for _, span := range m.Free {
		b.marks.Free = append(b.marks.Free, [2]int{at + span[0], at + span[1]})
	}
	for _, name := range m.Tools {
		if !slices.Contains(b.marks.Tools, name) {
			b.marks.Tools = append(b.marks.Tools, name)
		}
	}
}

func (b *builder) text() Text {
	if !b.marks.Foreign && b.marks.Tools == nil {
		return Trust(b.s.String())
	}
	// Pieces that were harmless apart may form a tag together.
	return new(Sealer).reescape(Text{s: b.s.String(), marks: &b.marks})
}

type storedText struct {
	Text string `json:"text"`
	marks
}

// MarshalJSON stores the text together with its untrusted ranges and tool
// names.
func (t Text) MarshalJSON() ([]byte, error) {
	// encoding/json would repair stray bytes too, but move the ranges off their text.
	t = t.mapPieces(func(piece string, _ bool) string { return clip.Mend(piece) })
	return json.Marshal(storedText{t.s, t.made()})
}

// UnmarshalJSON reads what MarshalJSON wrote. Like [Trust], it trusts its
// input, which must come from the host's own storage.
func (t *Text) UnmarshalJSON(data []byte) error {
	var stored storedText
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	end := 0
	for _, span := range stored.Free {
		if span[0] < end || span[1] < span[0] || span[1] > len(stored.Text) {
			return errors.New(`escape: the "free" ranges of a stored text do not fit it; restore it from a backup`)
		}
		end = span[1]
	}
	*t = Text{s: stored.Text, marks: &stored.marks}
	return nil
}

// mapPieces rewrites each run of host text and of free text, in order.
func (t Text) mapPieces(f func(piece string, free bool) string) Text {
	if len(t.made().Free) == 0 {
		return Text{s: f(t.s, false), marks: t.marks}
	}
	var out strings.Builder
	m := *t.marks
	done := 0
	m.Free = nil
	for _, span := range t.marks.Free {
		out.WriteString(f(t.s[done:span[0]], false))
		start := out.Len()
		out.WriteString(f(t.s[span[0]:span[1]], true))
		m.Free = append(m.Free, [2]int{start, out.Len()})
		done = span[1]
	}
	out.WriteString(f(t.s[done:], false))
	return Text{s: out.String(), marks: &m}
}
