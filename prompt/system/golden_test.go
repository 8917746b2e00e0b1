package system_test

import (
	"testing"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
)

// A change to a live section is appended, and the rest is not sent again.
func TestSeedPrompt(t *testing.T) {
	agent := fullAgent()
	agent.Time, agent.Context = time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC), escape.Const("Server: example.com")
	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	s.Input.Tools = []history.Tool{{Name: "read", Description: "Read."}, {Name: "write", Description: "Write."}}
	s.Input.System = build(t, system.Seed(), agent)
	s.Send(history.UserText("Hello."), history.Text("Hello."))

	agent.Time = agent.Time.Add(time.Hour)
	agent.Members[0].DisplayName = "Editor"
	s.Input.System = build(t, system.Seed(), agent)
	s.Send(history.UserText("Who is here?"))
	prompttest.Conversation(t, "testdata/seed.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
}
