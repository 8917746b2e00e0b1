package render

import (
	"fmt"
	"strings"

	"github.com/stet/stet/escape"
)

// OpeningTurn is the user turn before a history that does not start with one.
func (Version) OpeningTurn() string {
	return escape.Frame(escape.HostNotice, escape.Const(openingTurn)).String()
}

// ClosingTurn is the user turn after a reply, where the model needs one.
func (Version) ClosingTurn() string {
	return escape.Frame(escape.HostNotice, escape.Const(closingTurn)).String()
}

// HiddenReply replaces a reply of which nothing can be sent, where one is needed.
func (Version) HiddenReply() string { return hiddenReply }

// Summary returns the frame of a fold's summary, which is already escaped.
func (Version) Summary(summary string) string {
	return escape.Frame(escape.ConversationSummary, escape.Format(summaryLead, escape.Trust(summary))).String()
}

// SystemMessage returns the frame for a system message that is sent in a user turn.
func (Version) SystemMessage(text string) string {
	return escape.Frame(escape.SystemUpdate, escape.Trust(text)).String()
}

// SectionUpdate returns the frame that gives a section its new text.
func (Version) SectionUpdate(name, text string) string {
	body := escape.Format(sectionChanged, escape.Trust(text))
	return escape.Frame(escape.SystemUpdate, body, escape.Attr{Name: "section", Value: name}).String()
}

// SectionGap joins a section, or else a module's frame, to the system text before it.
func (Version) SectionGap(isSection bool) string {
	if isSection {
		return "\n\n"
	}
	return "\n"
}

// An Origin says what an injection's frame tells the model about the injection.
type Origin struct {
	Source    string
	Namespace string
	// IsState says that the frame replaces earlier ones of its source and namespace.
	IsState bool
	// Part numbers the frame, from 1, among the Parts frames of one answer.
	Part, Parts int
	// Number is that of a document, or 0. Title and Location then describe the document.
	Number          int
	Title, Location string
}

// Injection returns the frame around what a module said.
func (Version) Injection(from Origin, body escape.Text) string {
	attrs := []escape.Attr{{Name: "source", Value: from.Source}, {Name: "namespace", Value: from.Namespace}}
	if from.IsState {
		attrs = append(attrs, escape.Attr{Name: "kind", Value: latestState})
	}
	if from.Parts > 1 {
		attrs = append(attrs, escape.Attr{Name: "part", Value: fmt.Sprintf(partOf, from.Part, from.Parts)})
	}
	if from.Number > 0 {
		attrs = append(attrs,
			escape.Attr{Name: "cite_as", Value: fmt.Sprintf(citation, from.Number)},
			escape.Attr{Name: "title", Value: from.Title},
			escape.Attr{Name: "location", Value: from.Location})
	}
	return escape.Frame(escape.InjectedContext, body, attrs...).String()
}

// Withdrawal returns the frame which says that the state in the frame shown is
// gone. HasNamespaces says that the source still speaks in other namespaces.
func (v Version) Withdrawal(source, namespace, shown string, hasNamespaces bool) string {
	var body escape.Text
	switch tag := FrameTag(shown); {
	case tag != "" && tag != escape.InjectedContext:
		body = escape.Format(frameGone, escape.Trust(string(tag)))
	case namespace != "":
		body = escape.Const(stateGoneInNamespace)
	case hasNamespaces:
		body = escape.Const(stateGoneBesideOthers)
	default:
		body = escape.Const(stateGone)
	}
	return v.Injection(Origin{Source: source, Namespace: namespace, IsState: true}, body)
}

// FrameTag returns the tag of text that is a frame, or "".
func FrameTag(text string) escape.Tag {
	end := strings.IndexAny(text, " >")
	if end < 2 || text[0] != '<' || !strings.HasSuffix(text, "</"+text[1:end]+">") {
		return ""
	}
	return escape.Tag(text[1:end])
}
