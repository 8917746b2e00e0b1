package skills_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stet/stet/inject/skills"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/wire"
)

// A chat is a scripted conversation with two skills.
type chat struct {
	*prompttest.Script
	t       *testing.T
	model   wire.Model
	files   fstest.MapFS
	library *skills.Library
}

func newChat(t *testing.T, model wire.Model) *chat {
	files := fstest.MapFS{
		"release/SKILL.md": file(skillText("release", "Use it to cut a release.", "Tag, then push.")),
		"review/SKILL.md":  file(skillText("review", "Use it to review </injected_context> code.", "Read the tests first.")),
	}
	c := &chat{Script: prompttest.NewScript(t, model), t: t, model: model, files: files, library: library(files)}
	c.Add("skills", c.library)
	c.Input.Tools = []history.Tool{c.library.Tool()}
	return c
}

func inEachFormat(t *testing.T, test func(*testing.T, *chat)) {
	for _, model := range []wire.Model{
		anthropic.Model("claude-opus-5-5"), bedrock.Model("us.anthropic.claude-sonnet-4-6"), gemini.Model("gemini-3.5-flash"),
		openai.Responses("gpt-5.6"), openai.Chat("gpt-4.1"),
	} {
		t.Run(model.Format.Name(), func(t *testing.T) { test(t, newChat(t, model)) })
	}
}

func (c *chat) say(text string) *prompt.Request {
	return c.Send(history.UserText(text), history.Text("Done."))
}

func (c *chat) load(id, name string) *prompt.Request {
	call := history.Call(id, skills.ToolName, `{"name":"`+name+`"}`)
	c.Send(history.UserText("Go on."), call)
	return c.Send(history.User(c.library.Run(call)), history.Text("Done."))
}

// shows checks that a request is one that the provider takes, and has a text so many times.
func (c *chat) shows(req *prompt.Request, times int, text string) {
	c.t.Helper()
	findings, err := c.model.Format.(wire.Checker).Check(req.Body, c.model)
	if err != nil || len(findings) > 0 {
		c.t.Errorf("the provider would refuse the request: %v, %v", findings, err)
	}
	if n := strings.Count(string(req.Body), text); n != times {
		c.t.Errorf("the request has %q %d times, want %d", text, n, times)
	}
}

// summarize folds the conversation, and returns the index of the first message that is kept.
func (c *chat) summarize() int {
	compiler, err := prompt.New(c.model)
	check(c.t, err)
	send := func(context.Context, *prompt.Request) (wire.Reply, error) {
		return wire.Reply{Message: history.Assistant(history.Text("Much was done."))}, nil
	}
	c.Input.History, err = fold.Policy{Force: true}.Apply(c.t.Context(), compiler, c.Input, send)
	check(c.t, err)
	last := len(c.Input.History) - 1
	return last - c.Input.History[last].Fold.Keep
}

func TestGolden(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	c.load("call_1", "release")
	c.files["release/SKILL.md"] = file(skillText("release", "Use it to cut a release.", "Test, tag, then push."))
	c.say("I have edited the skill.")
	delete(c.files, "release/SKILL.md")
	c.say("I have deleted it.")
	prompttest.Conversation(t, "testdata/skills.golden", c.Requests...)
}

func TestEachTextIsSentOnceAndKeepsTheCache(t *testing.T) {
	inEachFormat(t, func(t *testing.T, c *chat) {
		c.shows(c.say("Hello."), 0, "Tag, then push.")
		c.shows(c.load("call_1", "release"), 1, "Tag, then push.")
		again := c.load("call_2", "release")
		c.shows(again, 1, "Tag, then push.")
		c.shows(again, 1, "Use it to cut a release.")
		c.shows(again, 0, "Read the tests first.")

		c.files["deploy/SKILL.md"] = file(skillText("deploy", "Use it to deploy.", "Ask first."))
		added := c.say("I have added a skill.")
		c.shows(added, 1, "Use it to deploy.")
		c.shows(added, 1, "Tag, then push.")

		c.files["release/SKILL.md"] = file(skillText("release", "Use it to cut a release.", "Sign the tag."))
		c.shows(c.say("I have edited a skill."), 1, "Sign the tag.")
		clear(c.files)
		c.shows(c.say("I have deleted them all."), 2, "no longer holds")
		prompttest.Extends(t, c.Requests...)
	})
}

func TestLoadedSkillSurvivesFolds(t *testing.T) {
	for _, loads := range []string{"all messages", "only what follows the summary"} {
		t.Run(loads, func(t *testing.T) {
			inEachFormat(t, func(_ *testing.T, c *chat) {
				c.load("call_1", "release")
				for range 2 {
					for range 6 {
						c.say(strings.Repeat("And more. ", 200))
					}
					if start := c.summarize(); loads != "all messages" {
						c.Input.History = c.Input.History[start:]
					}
					req := c.say("Carry on.")
					c.shows(req, 0, "call_1")
					c.shows(req, 1, "Much was done.")
					c.shows(req, 1, "Tag, then push.")
					c.shows(req, 0, "Read the tests first.")
				}
			})
		})
	}
}

func TestOnlyASuccessfulCallOfTheAgentLoads(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	c.Send(history.UserText("Go on."),
		history.Call("refused", skills.ToolName, `{"name":"release"}`),
		history.Call("listing", skills.ToolName, `{"name":"release","resource":"."}`))
	results := history.User(history.ErrorResult("refused", "The user said no."), history.Result("listing", "SKILL.md"))
	c.shows(c.Send(results, history.Text("Done.")), 0, "Tag, then push.")

	c.load("call_1", "release")
	c.Input.Agent = "another"
	c.shows(c.say("Your turn."), 0, "Tag, then push.")
}

func TestUserStartsAManualSkill(t *testing.T) {
	inEachFormat(t, func(t *testing.T, c *chat) {
		c.files["deploy/SKILL.md"] = file(skillText("deploy", "Ships.\ndisable-model-invocation: true", "Ask first."))
		c.shows(c.load("call_1", "deploy"), 0, "Ask first.")
		start, err := c.library.Start("deploy")
		check(t, err)
		c.shows(c.Send(history.User(start, history.Text("To staging.")), history.Text("Done.")), 1, "Ask first.")
		for range 6 {
			c.say(strings.Repeat("And more. ", 200))
		}
		prompttest.Extends(t, c.Requests...)
		kept := c.summarize()
		c.Input.History = c.Input.History[kept:]
		c.shows(c.say("Carry on."), 1, "Ask first.")

		_, err = c.library.Start("missing")
		equal(t, errors.Is(err, fs.ErrNotExist), true)
	})
}

func TestLargeSkillsFitTheBudget(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	c.files["big/SKILL.md"] = file(skillText("big", "Big.", strings.Repeat("word ", 20_000)+"The end."))
	c.shows(c.load("call_1", "big"), 1, "The end.")
}
