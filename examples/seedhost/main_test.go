package main

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/plan"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/attach"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func everyFormat() []wire.Model {
	return []wire.Model{
		anthropic.Model(model), bedrock.Model("anthropic.claude-sonnet-4-5-20250929-v1:0"),
		gemini.Model("gemini-2.5-pro"), openai.Responses("gpt-5"), openai.Chat("gpt-4.1"),
	}
}

func played(t *testing.T, model wire.Model) []request {
	t.Helper()
	requests, err := play(t.Context(), model)
	if err != nil {
		t.Fatal(err)
	}
	return requests
}

func TestPrintsEveryBlock(t *testing.T) {
	var out strings.Builder
	printRequests(&out, played(t, anthropic.Model(model)))
	want := []string{"<!-- embed: hm://z6MkDocs/agent/guide", "## Seed Hypermedia", "## Context from the application", "## Memory", "(authored)", "# check_links", "──── tool return_result",
		"You ended your turn with work still open", "The run was stopped"}
	for _, tag := range escape.Reserved() {
		if tag != escape.ToolOutput && tag != escape.ConversationSummary { // the script has no picture in a result, and no fold
			want = append(want, "\n</"+string(tag)+">")
		}
	}
	for _, text := range want {
		if !strings.Contains(out.String(), text) {
			t.Errorf("%q is never printed", text)
		}
	}
}

// The chat has plan updates, a memory write, an authored tool and its promotion,
// a late child result and a retired plan. None of them costs the cache.
func TestChangesDoNotBreakTheCache(t *testing.T) {
	byConversation := map[string][]*prompt.Request{}
	for i, r := range played(t, anthropic.Model(model)) {
		if broken := r.Report().Break; broken != nil {
			t.Errorf("request %d: %v", i+1, broken)
		}
		byConversation[r.conversation] = append(byConversation[r.conversation], r.Request)
	}
	prompttest.Conversation(t, "testdata/chat.golden", byConversation["chat"]...)
	for _, id := range []string{"chat", "child", "mention"} {
		t.Run(id, func(t *testing.T) { prompttest.Extends(t, byConversation[id]...) })
	}
}

func TestEveryFormatTakesTheScript(t *testing.T) {
	for _, model := range everyFormat() {
		breaks := 0
		for i, r := range played(t, model) {
			report := r.Report()
			if report.Break != nil {
				if breaks++; report.Break.Source != "tool:check_links" {
					t.Errorf("%s, request %d: %v", model.ID, i+1, report.Break)
				}
			}
			for _, n := range report.Notices {
				if n.Code == wire.ToolDrift {
					t.Errorf("%s, request %d: %v", model.ID, i+1, n)
				}
			}
			if checker, ok := model.Format.(wire.Checker); ok {
				if findings, err := checker.Check(r.Body, model); err != nil || len(findings) > 0 {
					t.Errorf("%s, request %d: %v %v", model.ID, i+1, findings, err)
				}
			}
		}
		// Only the promotion costs the cache, and only where a tool cannot be appended.
		if want := map[bool]int{false: 1}[model.Traits.AddsTools]; breaks != want {
			t.Errorf("%s: %d breaks, want %d", model.ID, breaks, want)
		}
	}
}

func TestHistoryHoldsWhatHappenedAndNoState(t *testing.T) {
	h := must(newHost(t.Context(), anthropic.Model(model), system.Agent{}))(t)
	chat := h.open("chat")
	if err := errors.Join(askForRepairs(t.Context(), h, chat), childReports(t.Context(), h, chat), userLooks(t.Context(), h, chat)); err != nil {
		t.Fatal(err)
	}
	var text string
	for _, m := range chat.msgs {
		for _, b := range m.Blocks {
			text += b.Frame.String()
		}
	}
	want := pair(escape.MessageSender, escape.WindowContext, escape.Attachments, escape.HostNotice, escape.MessageSender, escape.UserAction, escape.UserActionResult)
	if got, _ := frames(text); strings.Join(got, " ") != want {
		t.Errorf("the history holds %q", got)
	}
}

func TestPlanFollowsTheClosingFrame(t *testing.T) {
	for _, moves := range []bool{false, true} {
		module := plan.Config{PlacedEachCompile: moves}.Module(func(context.Context, inject.Turn) (plan.Plan, error) {
			return plan.Plan{Steps: []plan.Step{{ID: "a", Label: "A", Status: plan.Running}}}, nil
		})
		in := prompt.Input{
			History: []history.Message{history.UserText("Go."), says("Started.")},
			Closing: attach.Seed().BackgroundWork("c1"),
			Context: []inject.Result{{Source: "plan", Injections: must(module.Inject(t.Context(), inject.Turn{}))(t)}},
		}
		req := compile(t, anthropic.Model("claude-sonnet-4-5"), in)
		if got, _ := frames(readText(req)); strings.Join(got, " ") != pair(escape.BackgroundWorkUpdate, escape.PlanState) {
			t.Errorf("moving %t: got %q", moves, got)
		}

		// Unchanged, it is shown once: where it was, or else at the new end.
		in.History = append(in.History, req.AcceptReply(wire.Reply{Message: says("Done.")}).Message, history.UserText("And?"))
		got := readText(compile(t, anthropic.Model("claude-sonnet-4-5"), in))
		if strings.Count(got, "</plan_state>") != 1 || strings.HasSuffix(got, "</plan_state>") != moves {
			t.Errorf("moving %t:\n%s", moves, got)
		}
	}
}

func TestInspectedPromptIsTheOneSent(t *testing.T) {
	sections, err := system.Seed().Sections(system.Agent{Prompt: escape.Free("Be <space> kind."), Identities: []system.Identity{{PublicKey: "k"}}})
	if err != nil {
		t.Fatal(err)
	}
	req := compile(t, anthropic.Model(model), prompt.Input{System: sections})
	var sent string
	for _, b := range req.System() {
		sent += b.Text
	}
	if diff := cmp.Diff(system.Assemble(sections).String(), sent); diff != "" {
		t.Error(diff)
	}

	// That request offers no tools, though the prompt names two.
	var drift string
	for _, n := range req.Report().Notices {
		if n.Code == wire.ToolDrift {
			drift += n.Detail
		}
	}
	if !strings.Contains(drift, "read") || !strings.Contains(drift, "write") {
		t.Errorf("drift reported: %q", drift)
	}
}

// compile supplies a history if in has none.
func compile(t *testing.T, model wire.Model, in prompt.Input) *prompt.Request {
	t.Helper()
	c, err := prompt.New(model, prompt.Tags(escape.Reserved()...))
	if err != nil {
		t.Fatal(err)
	}
	if in.History == nil {
		in.History = []history.Message{history.UserText("Hello.")}
	}
	req, err := c.Compile(in)
	if err != nil {
		t.Fatal(err)
	}
	return req
}
