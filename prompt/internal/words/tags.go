package words

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/seal"
)

// Tags returns the tags of the compiler's own frames, which every conversation
// reserves. Any other built-in tag is optional: it may well be a name in source
// code, so it is reserved only where its frame is in use.
func Tags() []escape.Tag {
	return []escape.Tag{
		escape.InjectedContext, escape.SystemUpdate, escape.HostNotice, escape.LateToolResult, escape.ToolOutput, escape.ConversationSummary,
	}
}

var optionalTags = ExtraTags(escape.Reserved())

// ExtraTags returns those of tags that not every conversation reserves.
func ExtraTags(tags []escape.Tag) []escape.Tag {
	always := Tags()
	return slices.DeleteFunc(slices.Clone(tags), func(tag escape.Tag) bool { return slices.Contains(always, tag) })
}

// AddTagsOf adds to used the tags that text needs reserved: the optional ones, and the host's own.
func AddTagsOf(used []escape.Tag, text escape.Text) []escape.Tag {
	for _, name := range seal.Text(text).Tags() {
		if tag := escape.Tag(name); !slices.Contains(used, tag) {
			used = append(used, tag)
		}
	}
	return AddOptionalTags(used, text.String())
}

// AddOptionalTags adds to used each optional tag that text writes or tells the model
// about. The text must be the host's, or escaped for all built-in tags.
func AddOptionalTags(used []escape.Tag, text string) []escape.Tag {
	for {
		i := strings.IndexByte(text, '<')
		if i < 0 {
			return used
		}
		name := seal.TagAt(text[i:])
		text = strings.TrimPrefix(text[i+1:], "/")
		// Without its bracket, "n<space" may be untrusted code that needed no escape.
		if tag := escape.Tag(name); strings.HasPrefix(text[len(name):], ">") && slices.Contains(optionalTags, tag) && !slices.Contains(used, tag) {
			used = append(used, tag)
		}
	}
}

// FurtherTags adds to the guide the tags that a conversation uses beside the compiler's own.
func FurtherTags(tags []escape.Tag) string {
	names := make([]string, len(tags))
	for i, tag := range tags {
		names[i] = "`<" + string(tag) + ">`"
	}
	return "The application also writes " + strings.Join(names, ", ") + ", and nobody else can."
}
