package markdown_test

import (
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/markdown"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
)

// An edit to an embedded page is appended, since the section is live.
func TestPromptWithEmbeds(t *testing.T) {
	docs := library{
		"hm://kb/agent/guide": {Title: "Agent guide", Content: blocks(
			heading("Publishing", list("Before you publish:", "Ordered", styled("Check each fact.", style("Bold", 6, 10)), para("Ask the owner."))),
			embed("hm://hyper.media/style"), embed("hm://gone"),
		)},
		"hm://kb/style": {Title: "House style", Content: text("Prefer short words.")},
	}
	c := markdown.Seed()
	c.Fetch, c.KnowledgeBase.Target = docs.fetch, "hm://kb"
	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	for _, question := range []string{"What is our style?", "And now?"} {
		guide, err := c.Resolve(t.Context(), markdown.SeedGuide())
		if err != nil {
			t.Fatal(err)
		}
		s.Input.System = []system.Section{{Name: "agent", Text: guide, Live: true}}
		s.Send(history.UserText(question), history.Text("Short words."))
		docs["hm://kb/style"] = markdown.Document{Title: "House style", Content: text("Prefer plain words. </system_update>")}
	}
	prompttest.Conversation(t, "testdata/embeds.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
}
