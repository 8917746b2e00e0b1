package system

import (
	"strings"

	"github.com/stet/stet/escape"
)

// A Section is one part of the system prompt. Sections are shown in order,
// joined by a blank line; an empty one is left out.
type Section struct {
	// Name identifies the section from one request to the next, and labels it in
	// reports. Names are unique. A section with no name is identified by its
	// position.
	Name string `json:"name,omitempty"`
	// Text is what the model reads.
	Text escape.Text `json:"text"`

	// Live marks a section that is expected to change. A change is then appended
	// to the conversation and the cache survives. Changing any other section, or
	// removing any section, rewrites the system prompt as a declared cache break.
	Live bool `json:"live,omitempty"`

	// Apart sends the section as a block of its own, with no blank line before
	// it, where the format has system blocks. Imported requests use it.
	Apart bool `json:"apart,omitempty"`
}

// Assemble returns the system prompt that a new conversation with these
// sections starts with, for showing to whoever configures the agent. It asks no
// model. Injections in the system position would follow it.
func Assemble(sections []Section) escape.Text {
	texts := make([]escape.Text, 0, len(sections))
	for _, s := range sections {
		if !s.isBlank() {
			texts = append(texts, s.Text)
		}
	}
	return escape.Join("\n\n", texts...)
}

func (s Section) isBlank() bool { return strings.TrimSpace(s.Text.String()) == "" }
