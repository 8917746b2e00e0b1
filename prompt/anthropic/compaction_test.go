package anthropic_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
)

const opensWithSummary = `"messages":[{"role":"assistant","content":[` + summary

func TestSignedSummaryIsAFold(t *testing.T) {
	for _, id := range []string{"claude-opus-5-5", "claude-sonnet-5", "private-alias"} {
		c := newChat(t, anthropic.Model(id))
		c.in.Context = []inject.Result{{Source: "plan", Injections: []inject.Injection{{Namespace: "state", Text: "Step two"}}}}
		c.add(history.System(history.Frame(escape.Const("Be brief."))))
		c.turn("Old words", words)
		for range 2 { // the second summary replaces the first
			c.turn("After the summary", summary)
			first := c.turn("Later words", thought, words)
			wantParts(t, first.Body, opensWithSummary, "After the summary", "Step two", "Be brief.")
			wantNoParts(t, first.Body, "Hello", "Old words", "Later words")
			if b := first.Report().Break; b == nil || b.Cause != prompt.CauseFold || repaired(first) {
				t.Errorf("%s: break %v, notices %v", id, b, first.Report().Notices)
			}
			next := c.compile()
			c.wantExtends(first, next)
			wantParts(t, next.Body, thought)
			if n := strings.Count(string(next.Body), `"compaction"`); n != 1 || next.Header.Get("anthropic-beta") != "compact-2026-09-04" {
				t.Errorf("%s: %d summaries, header %v", id, n, next.Header)
			}
		}
	}
}

func TestTurnsDuringACompactionFollowTheSummary(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	c.turn("Old words", words)
	background := c.compile()
	c.turn("Said meanwhile", `{"type":"text","text":"Answered meanwhile"}`)
	c.add(c.reply(background, summary))
	first := c.turn("Next", words)
	wantParts(t, first.Body, opensWithSummary, "Answered meanwhile", "Said meanwhile")
	wantNoParts(t, first.Body, "Old words")
	c.wantExtends(first, c.compile())
}

func TestSummarisedMessagesNeedNotBeLoaded(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	c.turn("Old words", words)
	c.turn("Next", summary)
	first := c.turn("Later", thought, words)
	c.in.History = c.in.History[3:]
	next := c.compile()
	c.wantExtends(first, next)
	wantParts(t, next.Body, thought)
}

func TestOnlyASignedSummaryOfOnesOwnIsAFold(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	first := c.turn("Next", `{"type":"compaction","content":"At a threshold."}`, words)
	c.wantExtends(first, c.compile())

	c.turn("Next", summary)
	wantParts(t, compile(t, start(t, openai.Responses("gpt-5.5")), c.in).Body, "Hello")
}

func TestLaterFoldReplacesASignedSummary(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	c.turn("Next", summary)
	c.turn("Later", words)
	for _, keep := range []int{1, 4} { // the second keeps the provider's summary
		c.in.History = append(c.in.History[:5:5], history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: keep, Summary: "Own."}})
		body := c.compile().Body
		wantParts(t, body, "Own.")
		wantNoParts(t, body, `"compaction"`)
	}
}

func TestRequestsAroundASummaryCanBeReplayedAndErased(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	say := func(source, text string) inject.Result {
		return inject.Result{Source: source, Injections: []inject.Injection{{Namespace: "state", Text: text}}}
	}
	c.in.Context = []inject.Result{say("plan", "Step two"), say("profile", "Lives in Oslo")}
	for i, reply := range []string{words, summary, words, words} {
		sent := c.turn("Next", reply)
		again, err := c.compiler.Replay(c.in.History, 2*i+1)
		if err != nil || string(withoutMarkers(again.Body)) != string(withoutMarkers(sent.Body)) {
			t.Fatalf("request %d is not rebuilt: %v", i, err)
		}
	}
	erased, err := prompt.Erase(c.in.History, func(source, _ string) bool { return source == "profile" })
	if err != nil {
		t.Fatal(err)
	}
	c.in.History = erased
	c.in.Context = nil
	body := c.compile().Body
	wantParts(t, body, opensWithSummary, "Step two")
	wantNoParts(t, body, "Oslo")
}
