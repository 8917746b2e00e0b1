package fold_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// askWithNews returns the summary request of a conversation in which much is new.
func askWithNews(h *chat) *prompt.Request {
	h.System = append(h.System, system.Section{Name: "mode", Live: true, Text: escape.Const("old mode")})
	h.Context = []inject.Result{state("clock", "old time")}
	h.talk(0, 5)
	h.add(history.UserText("And now?"))
	h.System[1].Text = escape.Const("new mode")
	h.Context = []inject.Result{state("clock", "new time"), {Source: "search", Injections: []inject.Injection{
		{Text: "new note", Note: true}, {Text: "new tail", PlacedEachCompile: true},
	}}}
	return h.legal(h.due(fold.Policy{Force: true, Instruction: escape.Const("Sum it up.")}).SummaryRequest(h.c))
}

func lastText(req *prompt.Request) string {
	messages := req.Messages()
	blocks := messages[len(messages)-1].Blocks
	return blocks[len(blocks)-1].Text
}

func TestSummaryInstructionComesLast(t *testing.T) {
	inEachFormat(t, func(t *testing.T, model wire.Model) {
		h := newChat(t, model)
		ask := askWithNews(h)
		if last := lastText(ask); !strings.Contains(last, "Sum it up.") {
			t.Errorf("the request ends with %q", last)
		}
		prompttest.Extends(t, h.last, ask)
		h.shows(h.summarize(fold.Policy{Force: true}, "the gist"), 1, "new mode", "new time", "new note", "new tail")
	})
}

// A summary is free text, so its request lacks the section that gives this model the schema.
func TestStrictModeLetsTheSummaryRequestDropTypedOutput(t *testing.T) {
	h := host.New(t, host.Target{Model: openai.DeepSeek("deepseek-chat")}, prompt.Strict(), prompt.Output(`{"type":"object"}`))
	h.Say("1").Turn().Say("2").Turn().Say("3")
	plan, err := fold.Policy{Force: true}.Plan(h.Compiler(), h.Input)
	if plan == nil {
		t.Fatalf("no fold is planned: %v", err)
	}
	if _, err := plan.SummaryRequest(h.Compiler()); err != nil {
		t.Error(err)
	}
}
