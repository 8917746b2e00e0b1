package escape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/seal"
)

// A Tag names a frame. Untrusted text cannot imitate a reserved tag. A conversation
// reserves the compiler's own tags, the tag of each [Frame] that it
// shows, and the tags that the host declares to the compiler.
type Tag string

// The frames that the compiler writes.
const (
	// InjectedContext holds a module's injection. All modules share this tag.
	InjectedContext Tag = "injected_context"
	// SystemUpdate holds a change to the system prompt.
	SystemUpdate Tag = "system_update"
	// HostNotice holds a remark by the host about the conversation itself.
	HostNotice Tag = "host_notice"
	// LateToolResult holds a result that arrived after its call got a
	// placeholder.
	LateToolResult Tag = "late_tool_result"
	// ToolOutput marks the file after it as a tool's output.
	ToolOutput Tag = "tool_output"
	// ConversationSummary holds the summary that replaces compacted messages.
	ConversationSummary Tag = "conversation_summary"
)

// The frames of the packages that each write one kind of block.
const (
	// Attachments lists the files that came with a message.
	Attachments Tag = "attachments"
	// AvailableSigningIdentities lists the keys that the agent may sign with.
	AvailableSigningIdentities Tag = "available_signing_identities"
	// BackgroundWorkUpdate reports on work that ran in the background.
	BackgroundWorkUpdate Tag = "background_work_update"
	// ConcurrentUserMessages holds messages that arrived while the agent was
	// replying.
	ConcurrentUserMessages Tag = "concurrent_user_messages"
	// ConversationDigest holds the excerpt from which a title is made.
	ConversationDigest Tag = "conversation_digest"
	// ConversationMembers lists the people who share the conversation.
	ConversationMembers Tag = "conversation_members"
	// MessageSender names the author of a message.
	MessageSender Tag = "message_sender"
	// PlanState holds the agent's checklist.
	PlanState Tag = "plan_state"
	// Space holds the index of the agent's tools, memory and triggers.
	Space Tag = "space"
	// TriggerContext describes the event that started the conversation.
	TriggerContext Tag = "trigger_context"
	// TriggerInstructions says how to handle that event.
	TriggerInstructions Tag = "trigger_instructions"
	// UserAction holds a tool call that the user made.
	UserAction Tag = "user_action"
	// UserActionResult holds the result of the user's tool call.
	UserActionResult Tag = "user_action_result"
	// WindowContext describes what the user has on screen.
	WindowContext Tag = "window_context"
)

var reserved = []Tag{
	InjectedContext, SystemUpdate, HostNotice, LateToolResult, ToolOutput, ConversationSummary,
	Attachments, AvailableSigningIdentities, BackgroundWorkUpdate, ConcurrentUserMessages,
	ConversationDigest, ConversationMembers, MessageSender, PlanState, Space,
	TriggerContext, TriggerInstructions, UserAction, UserActionResult, WindowContext,
}

// builtIn escapes for every built-in tag.
var builtIn = seal.New(reserved, nil)

// Reserved returns the built-in tags.
func Reserved() []Tag { return slices.Clone(reserved) }

// Validate reports why t cannot be reserved, if it cannot.
func (t Tag) Validate() error {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	if t == "" || len(t) > seal.MaxTagBytes || !strings.Contains(letters, string(t[:1])) ||
		strings.Trim(string(t), letters+"0123456789_-") != "" {
		return fmt.Errorf("escape: invalid tag %q: use a lower-case letter, then up to %d letters, digits, _ or -",
			string(t), seal.MaxTagBytes-1)
	}
	return nil
}

// An Attr is an attribute of a frame.
type Attr struct {
	// Name is written by the host, and is not escaped.
	Name string
	// Value may be untrusted, and is escaped as by [Line]. If it is empty, the
	// attribute is left out.
	Value string
}

// Frame returns body between an opening and a closing tag, each on its own
// line. An attribute value that is a plain identifier does not count as
// untrusted text.
//
// Untrusted text in body cannot close the frame. A conversation that shows the
// frame reserves its tag, so no other text can forge the frame either.
func Frame(tag Tag, body Text, attrs ...Attr) Text {
	var b seal.Builder
	if slices.Contains(reserved, tag) || tag.Validate() != nil {
		b.AddHost("<" + string(tag))
	} else {
		b.Add(seal.Opening(string(tag)))
	}
	for _, attr := range attrs {
		if attr.Value == "" {
			continue
		}
		b.AddHost(" " + attr.Name + `="`)
		if Tag(attr.Value).Validate() == nil {
			b.AddHost(attr.Value)
		} else {
			b.Add(seal.Line(attr.Value))
		}
		b.AddHost(`"`)
	}
	b.AddHost(">\n")
	if !body.IsZero() {
		b.Add(seal.Text(body))
		b.AddHost("\n")
	}
	b.AddHost("</" + string(tag) + ">")
	if slices.Contains(reserved, tag) {
		return finish(b.Text())
	}
	return finish(seal.New([]Tag{tag}, nil).Pin(b.Text()))
}
