package escape

import (
	"fmt"
	"slices"
	"strings"
)

// A Tag names a frame. Foreign text cannot spell a reserved tag: one of
// [Reserved], or one that the host declares to the compiler.
type Tag string

// The frames that the compiler writes.
const (
	InjectedContext     Tag = "injected_context" // shared by all modules
	SystemUpdate        Tag = "system_update"
	HostNotice          Tag = "host_notice"
	LateToolResult      Tag = "late_tool_result"
	ToolOutput          Tag = "tool_output"
	ConversationSummary Tag = "conversation_summary"
)

// The frames of the packages that each write one kind of block.
const (
	Attachments                Tag = "attachments"
	AvailableSigningIdentities Tag = "available_signing_identities"
	BackgroundWorkUpdate       Tag = "background_work_update"
	ConcurrentUserMessages     Tag = "concurrent_user_messages"
	ConversationDigest         Tag = "conversation_digest"
	ConversationMembers        Tag = "conversation_members"
	MessageSender              Tag = "message_sender"
	PlanState                  Tag = "plan_state"
	Space                      Tag = "space"
	TriggerContext             Tag = "trigger_context"
	TriggerInstructions        Tag = "trigger_instructions"
	UserAction                 Tag = "user_action"
	UserActionResult           Tag = "user_action_result"
	WindowContext              Tag = "window_context"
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
	if t == "" || len(t) > maxTagBytes || !strings.Contains(letters, string(t[:1])) || strings.Trim(string(t), letters+"0123456789_-") != "" {
		return fmt.Errorf("escape: invalid tag %q: use a lower-case letter, then up to %d letters, digits, _ or -", string(t), maxTagBytes-1)
	}
	return nil
}

// An Attr is an attribute of a frame. The name is the host's; the value may be
// foreign and is escaped as by [Line]. One with an empty value is left out.
type Attr struct{ Name, Value string }

// Frame returns body between an opening and a closing tag, each on its own line.
// An attribute value that is a plain identifier does not count as foreign text.
//
// Foreign text in body cannot close the frame. To keep other text from forging
// it, a tag of the host's own must also be declared to the compiler.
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
	return NewSealer(tag).reseal(b.text())
}
