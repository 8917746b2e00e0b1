package words

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
)

// Tags returns the built-in tags that every conversation reserves, which are those of
// several words. A tag of one word is also a common name in source code, so it is
// reserved only where its frame is in use.
func Tags() []escape.Tag {
	return slices.DeleteFunc(escape.Reserved(), func(tag escape.Tag) bool { return !strings.Contains(string(tag), "_") })
}

// ExtraTags returns those of a conversation's tags that not every conversation reserves.
func ExtraTags(tags []escape.Tag) []escape.Tag {
	always := Tags()
	return slices.DeleteFunc(slices.Clone(tags), func(tag escape.Tag) bool { return slices.Contains(always, tag) })
}

// AddOneWordTags adds to used each built-in tag of one word whose frame is in
// text. The text must be the host's, or escaped for all built-in tags.
func AddOneWordTags(used []escape.Tag, text string) []escape.Tag {
	if !slices.Contains(used, escape.Attachments) && strings.Contains(text, "</"+string(escape.Attachments)+">") {
		used = append(used, escape.Attachments)
	}
	if !slices.Contains(used, escape.Space) && strings.Contains(text, "</"+string(escape.Space)+">") {
		used = append(used, escape.Space)
	}
	return used
}

// Escaper returns what escapes untrusted text in a conversation that reserves tags.
func Escaper(tags []escape.Tag) escape.Sealer { return *escape.NewSealer(tags...) }
