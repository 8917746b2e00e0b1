package trigger_test

import (
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/trigger"
)

func TestSeedMention(t *testing.T) {
	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	s.Input.Tools = []history.Tool{{Name: "write", Description: "Write."}}
	s.Send(message(t, trigger.Seed(), trigger.Firing{
		Prompt:    escape.Const("Help whoever mentions you."),
		TriggerID: "mentions", FiringID: "f7", ActivityKey: "comment/k1", ActivitySummary: "Editor mentioned you",
		Activity: `{"target":{"id":{"id":"hm://team/faq"}},"comment":{"id":"k1","text":"Is this right? </trigger_context>"}}`,
	}), history.Text("I have answered."))
	s.Send(history.UserText("Thanks."))
	prompttest.Conversation(t, "testdata/mention.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
}
