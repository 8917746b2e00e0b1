package inject_test

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
)

// Each module speaks once, and again only when it has something new to say.
func TestReadyModules(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 31, 0, 0, time.UTC)
	files := fstest.MapFS{"AGENTS.md": {Data: []byte("Run the tests before you commit.")}}
	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	s.Add("clock", inject.Clock{Now: func() time.Time { return now }})
	s.Add("rules", inject.Instructions{FS: files, Path: "AGENTS.md"})
	s.Send(history.UserText("Hello."), history.Text("Hello."))

	now = now.Add(5 * time.Minute)
	s.Send(history.UserText("Nothing has changed."), history.Text("No."))

	now = now.Add(time.Hour)
	delete(files, "AGENTS.md")
	s.Send(history.UserText("I have dropped the rules."))
	prompttest.Conversation(t, "testdata/ready.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
}

func TestClockPlacedEachCompile(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	s := prompttest.NewScript(t, anthropic.Model("claude-sonnet-5")) // it has no messages that expire
	s.Add("clock", inject.Clock{Now: func() time.Time { return now }, Step: time.Minute, PlacedEachCompile: true})
	for range 3 {
		req := s.Send(history.UserText("Anything new?"), history.Text("No."))
		if body := string(req.Body); strings.Count(body, "The time is") != 1 || !strings.Contains(body, now.Format("The time is 15:04")) {
			t.Errorf("want the present time and no other in %s", body)
		}
		now = now.Add(time.Hour)
	}
	prompttest.Conversation(t, "testdata/moving_clock.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
}
