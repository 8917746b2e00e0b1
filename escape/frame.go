package escape

import (
	"fmt"
	"slices"
	"strings"
)

// A Tag names a frame. Untrusted text cannot imitate a reserved tag, which is a
// tag in [Reserved] or a tag that the host declares to the compiler.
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

// Reserved returns the built-in tags.
func Reserved() []Tag { return slices.Clone(reserved) }

const maxTagBytes = 64

// Validate reports why t cannot be reserved, if it cannot.
func (t Tag) Validate() error {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	if t == "" || len(t) > maxTagBytes || !strings.Contains(letters, string(t[:1])) ||
		strings.Trim(string(t), letters+"0123456789_-") != "" {
		return fmt.Errorf("escape: invalid tag %q: use a lower-case letter, then up to %d letters, digits, _ or -",
			string(t), maxTagBytes-1)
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
// Untrusted text in body cannot close the frame. If the tag is the host's own,
// also declare it to the compiler, so that other text cannot forge the frame.
func Frame(tag Tag, body Text, attrs ...Attr) Text {
	var b builder
	b.add(Trust("<" + string(tag)))
	for _, attr := range attrs {
		if attr.Value == "" {
			continue
		}
		value := Line(attr.Value)
		if Tag(attr.Value).Validate() == nil {
			value = Trust(attr.Value)
		}
		b.add(Format(` %s="%s"`, Trust(attr.Name), value))
	}
	b.add(Join("\n", Const(">"), body, Trust("</"+string(tag)+">")))
	if slices.Contains(reserved, tag) {
		return b.text()
	}
	return NewSealer(tag).reescape(b.text())
}
