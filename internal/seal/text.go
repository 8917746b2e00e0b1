package seal

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
)

// A Text is the host's words with untrusted text among them. It keeps a draft, in
// which the untrusted text is as it came, because what must be escaped depends
// on the conversation and the model.
//
// A pinned escape is one that holds in every conversation. It is written into
// the draft and counts among the host's words, so it is never escaped in turn.
type Text struct {
	_     [0]func() // compare with Equal
	shown string
	marks *marks // nil for plain host text
}

// marks is what a Text remembers of how it was made.
type marks struct {
	Foreign bool     `json:"foreign,omitempty"`
	Free    [][2]int `json:"free,omitempty"` // the byte ranges of the draft that are untrusted
	Tools   []string `json:"tools,omitempty"`
	Tags    []string `json:"tags,omitempty"`  // of the frames that are not built in
	Draft   string   `json:"draft,omitempty"` // empty if it is the text as shown
}

// Host returns the host's own words.
func Host(s string) Text { return Text{shown: s} }

// Naming returns words of the host's that name a tool.
func Naming(tool, s string) Text { return Text{shown: s, marks: &marks{Tools: []string{tool}}} }

// Opening returns the start of a frame whose tag is the host's own.
func Opening(tag string) Text { return Text{shown: "<" + tag, marks: &marks{Tags: []string{tag}}} }

// Free returns untrusted text as a draft, which is unsafe to show: see [Sealer.Finish].
func Free(s string) Text {
	var b Builder
	b.addFree(clip.Mend(s), nil)
	return b.Text()
}

// anyModel escapes the control tokens of all models.
var anyModel = New([]string{}, commonTokens)

// Line returns untrusted text with every bracket, quote, line break and control token
// escaped. So it is safe for any model, even where it goes on as a plain string.
func Line(s string) Text {
	unsafe := func(r rune) bool {
		return isOpener(r) || isQuote(r) || unicode.IsControl(r) || r == '\u2028' || r == '\u2029'
	}
	s = clip.Mend(s)
	z := anyModel
	spots := z.find(s)
	for i, r := range s {
		if r == '\\' {
			if escaped, size := unescape(s[i:]); size > 0 {
				r = escaped
			}
		}
		if unsafe(r) {
			spots = append(spots, i)
		}
	}
	slices.Sort(spots)
	var b Builder
	b.addFree(s, slices.Compact(spots))
	return b.Text()
}

// JSON returns untrusted JSON text with every bracket escaped. The escapes that
// it already has are pinned, so that it always decodes to the same value.
func JSON(s string) Text {
	var b Builder
	for n, part := range strings.Split(clip.Mend(s), `\u`) {
		if n > 0 {
			b.AddHost(`\u`)
		}
		b.addFree(part, slices.Collect(openersIn(part)))
	}
	return b.Text()
}

// String returns the text as shown.
func (t Text) String() string { return t.shown }

// HasForeign reports whether t holds untrusted text.
func (t Text) HasForeign() bool { return t.marks != nil && t.marks.Foreign }

// ToolNames returns the tools that t names.
func (t Text) ToolNames() []string { return slices.Clone(t.made().Tools) }

// Tags returns the host's own tags whose frames t holds. The caller must not change them.
func (t Text) Tags() []string { return t.made().Tags }

// Equal reports whether t and u hold the same text, made in the same way.
func (t Text) Equal(u Text) bool {
	a, b := t.made(), u.made()
	return t.shown == u.shown && a.Draft == b.Draft && a.Foreign == b.Foreign &&
		slices.Equal(a.Free, b.Free) && slices.Equal(a.Tools, b.Tools) && slices.Equal(a.Tags, b.Tags)
}

func (t Text) made() marks {
	if t.marks == nil {
		return marks{}
	}
	return *t.marks
}

// Draft returns t with its untrusted text as it came, to be escaped as a whole later.
func (t Text) Draft() string { return cmp.Or(t.made().Draft, t.shown) }

// pieces yields each run of the draft in order, and whether it is untrusted.
func (t Text) pieces(yield func(piece string, free bool) bool) {
	draft, done := t.Draft(), 0
	for _, span := range t.made().Free {
		if !yield(draft[done:span[0]], false) || !yield(draft[span[0]:span[1]], true) {
			return
		}
		done = span[1]
	}
	yield(draft[done:], false)
}

// HostWords returns t with a NUL in place of each untrusted part.
func (t Text) HostWords() string {
	if len(t.made().Free) == 0 {
		return t.shown
	}
	var out strings.Builder
	for piece, free := range t.pieces {
		if free {
			piece = "\x00"
		}
		out.WriteString(piece)
	}
	return out.String()
}

// Text returns the next piece, with the untrusted text in it escaped.
func (z *Sealer) Text(t Text) string {
	spots, done := []int(nil), 0
	for piece, free := range t.pieces {
		for _, i := range z.findIn(piece, free, done) {
			spots = append(spots, done+i)
		}
		done += len(piece)
	}
	return escapeAt(t.Draft(), spots)
}

// findIn is find for the piece of a Text that begins at the given index. The host's
// words are read too: they may begin a tag that untrusted text finishes. They are
// escaped only where they would finish one that untrusted text has a part in.
func (z *Sealer) findIn(piece string, free bool, at int) []int {
	continues := at > 0 && z.isOpen()
	spots := z.find(piece)
	switch {
	case free:
		return spots
	case !continues:
		return nil
	}
	alone := Sealer{tags: z.tags, tokens: z.tokens}
	own := alone.find(piece)
	return slices.DeleteFunc(spots, func(i int) bool {
		_, isOwn := slices.BinarySearch(own, i)
		return isOwn || piece[i] == '\\'
	})
}

// Finish returns a Text that is shown as z escapes it, and keeps its draft.
func (z Sealer) Finish(t Text) Text {
	if len(t.made().Free) == 0 {
		return t
	}
	m := *t.marks
	m.Draft = t.Draft()
	shown := z.Text(t)
	if shown == m.Draft {
		m.Draft = ""
	}
	return Text{shown: shown, marks: &m}
}

// Pin returns a draft in which z's escapes are pinned.
func (z Sealer) Pin(t Text) Text {
	return t.rewrite(func(piece string, free bool, at int) (string, []int) { return piece, z.findIn(piece, free, at) })
}

// rewrite returns a draft with each piece replaced, and the given characters escaped.
func (t Text) rewrite(edit func(piece string, free bool, at int) (replacement string, spots []int)) Text {
	b := Builder{marks: marks{Foreign: t.HasForeign(), Tools: t.made().Tools, Tags: t.made().Tags}}
	for piece, free := range t.pieces {
		if piece, spots := edit(piece, free, b.Len()); free {
			b.addFree(piece, spots)
		} else {
			b.AddHost(escapeAt(piece, spots))
		}
	}
	return b.Text()
}

type storedText struct {
	Text string `json:"text"`
	marks
}

// MarshalJSON stores the text together with its marks.
func (t Text) MarshalJSON() ([]byte, error) {
	// encoding/json would repair stray bytes too, but move the ranges off their text.
	draft := t.rewrite(func(piece string, _ bool, _ int) (string, []int) { return clip.Mend(piece), nil })
	stored := storedText{draft.shown, draft.made()}
	if t.Draft() != t.shown {
		stored.Text = clip.Mend(t.shown)
		stored.Draft = draft.shown
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Text) UnmarshalJSON(data []byte) error {
	var stored storedText
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	text := Text{shown: stored.Text, marks: &stored.marks}
	end := 0
	for _, span := range stored.Free {
		if span[0] < end || span[1] < span[0] || span[1] > len(text.Draft()) {
			return errors.New(`escape: the "free" ranges of a stored text do not fit it; restore it from a backup`)
		}
		end = span[1]
	}
	*t = text
	return nil
}

// A Builder puts drafts together.
type Builder struct {
	draft strings.Builder
	marks marks
}

// Len returns the length of the draft so far.
func (b *Builder) Len() int { return b.draft.Len() }

// AddHost appends the host's own words.
func (b *Builder) AddHost(s string) { b.draft.WriteString(s) }

// Add appends the draft of t.
func (b *Builder) Add(t Text) {
	at, m := b.Len(), t.made()
	b.draft.WriteString(t.Draft())
	b.marks.Foreign = b.marks.Foreign || m.Foreign
	for _, span := range m.Free {
		b.marks.Free = append(b.marks.Free, [2]int{at + span[0], at + span[1]})
	}
	b.marks.Tools = union(b.marks.Tools, m.Tools)
	b.marks.Tags = union(b.marks.Tags, m.Tags)
}

func union(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// addFree appends untrusted text, and pins an escape for the character at each of spots.
func (b *Builder) addFree(s string, spots []int) {
	add := func(free string) {
		if free != "" {
			b.marks.Free = append(b.marks.Free, [2]int{b.Len(), b.Len() + len(free)})
			b.draft.WriteString(free)
		}
	}
	done := 0
	for _, i := range spots {
		r, size := utf8.DecodeRuneInString(s[i:])
		add(s[done:i])
		b.AddHost(escapeRune(r))
		done = i + size
	}
	add(s[done:])
	b.marks.Foreign = b.marks.Foreign || s != ""
}

// Text returns the draft, which is unsafe to show: see [Sealer.Finish].
func (b *Builder) Text() Text {
	if !b.marks.Foreign && b.marks.Tools == nil && b.marks.Tags == nil {
		return Host(b.draft.String())
	}
	m := b.marks
	return Text{shown: b.draft.String(), marks: &m}
}
