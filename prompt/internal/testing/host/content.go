package host

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// guide matches the sections that the compiler adds to explain frames, as a Source or as an update.
var guide = regexp.MustCompile(`section(:|=")stet-(guide|tags)`)

// Shows compares what follows the system prompt with patterns, one for each
// atom, which is spelled "ROLE KIND TEXT". A pattern matches from the start.
func (h *Host) Shows(patterns ...string) *Host {
	h.Helper()
	var got []string
	for _, a := range h.Read.Atoms[1:] {
		// Only some models need a reply after results, and the guide has tests of its own.
		if a.Text != words.ResultsReceived && !guide.MatchString(a.Text) {
			got = append(got, a.Role+" "+a.Kind+" "+a.Text)
		}
	}
	matches := func(atom, pattern string) bool { return regexp.MustCompile("(?s)^" + pattern).MatchString(atom) }
	if !slices.EqualFunc(got, patterns, matches) {
		h.Failf("\n got %q\nwant %q", got, patterns)
	}
	return h
}

// Head returns the system prompt and the tools as the model reads them.
func (h *Host) Head() string { return h.Read.Atoms[0].Text }

// Text returns all that the model reads.
func (h *Host) Text() string {
	var all strings.Builder
	for _, a := range h.Read.Atoms {
		all.WriteString(a.Text + "\n")
	}
	return all.String()
}

// Atoms returns what the model reads of one kind.
func (h *Host) Atoms(kind string) []judge.Atom {
	return slices.DeleteFunc(slices.Clone(h.Read.Atoms), func(a judge.Atom) bool { return a.Kind != kind })
}

// Tells checks how often the model reads a text.
func (h *Host) Tells(times int, text string) *Host {
	h.Helper()
	if got := strings.Count(h.Text(), text); got != times {
		h.Failf("the model reads %.80q %d times, want %d", text, got, times)
	}
	return h
}

// Holds checks that the body has these bytes, in this order, cache markers aside.
func (h *Host) Holds(pieces ...string) *Host {
	h.Helper()
	rest := Markers.ReplaceAllString(string(h.Request.Body), "")
	for _, piece := range pieces {
		var found bool
		if _, rest, found = strings.Cut(rest, piece); !found {
			h.Failf("the body lacks %.200s, or has it out of order", piece)
		}
	}
	return h
}

// Markers matches a cache marker of any format.
var Markers = regexp.MustCompile(`,"(cache_control|prompt_cache_breakpoint)":\{[^{}]*\}|,\{"cachePoint":\{[^{}]*\}\}`)

// Lacks checks that the body has none of these bytes.
func (h *Host) Lacks(pieces ...string) *Host {
	h.Helper()
	for _, piece := range pieces {
		if bytes.Contains(h.Request.Body, []byte(piece)) {
			h.Failf("the body has %.200s", piece)
		}
	}
	return h
}

// named matches a tag as the guide names it.
var named = regexp.MustCompile("`<\\w+>`")

// TellsMatching checks how often the model reads a text that matches a pattern, outside the guide.
func (h *Host) TellsMatching(times int, pattern *regexp.Regexp) *Host {
	h.Helper()
	if got := pattern.FindAllString(named.ReplaceAllString(h.Text(), ""), -1); len(got) != times {
		h.Failf("the model reads %q, want %d matches", got, times)
	}
	return h
}

// Thoughts checks how many thinking blocks the model reads.
func (h *Host) Thoughts(want int) *Host {
	h.Helper()
	if got := len(h.Atoms("thinking")); got != want {
		h.Failf("%d thinking blocks, want %d", got, want)
	}
	return h
}

// CompilesTo compiles, and compares the messages with an outline. Messages are
// parted by " / " and blocks by ", ". A frame is its last line in brackets. The
// compiler's guide is left out.
func (h *Host) CompilesTo(outline string) *Host {
	h.Helper()
	speakers := map[history.Role]string{history.RoleAssistant: "A: ", history.RoleSystem: "S: "}
	var messages []string
	for _, m := range h.Compile().Request.Messages() {
		var blocks []string
		for _, b := range m.Blocks {
			if !guide.MatchString(b.Source) {
				blocks = append(blocks, strings.TrimSpace(outlineOf(b)))
			}
		}
		if len(blocks) > 0 {
			messages = append(messages, speakers[m.Role]+strings.Join(blocks, ", "))
		}
	}
	if got := strings.Join(messages, " / "); got != outline {
		h.Failf("\n got %s\nwant %s", got, outline)
	}
	return h
}

func outlineOf(b wire.Block) string {
	lines := strings.Split(b.Text, "\n")
	switch {
	case b.Kind == history.KindFrame && len(lines) > 2:
		return "[" + lines[len(lines)-2] + "]"
	case b.Kind == history.KindResult && b.Source == "stet":
		return "stand-in " + b.ID
	case b.Kind == history.KindText || b.Kind == history.KindFrame:
		return b.Text
	}
	return string(b.Kind) + " " + cmp.Or(b.ID, b.Name, b.Text)
}

// SystemIs checks the text of the system prompt, the compiler's guide aside.
func (h *Host) SystemIs(want string) *Host {
	h.Helper()
	var got strings.Builder
	for _, b := range h.Request.System() {
		if !guide.MatchString(b.Source) {
			got.WriteString(b.Text)
		}
	}
	if got.String() != want {
		h.Failf("the system prompt is %q, want %q", &got, want)
	}
	return h
}
