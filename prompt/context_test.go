package prompt_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

const (
	gone       = "[What this source said earlier no longer holds.]"
	beforeUser = inject.BeforeUser //nolint:staticcheck // still supported
)

func state(text string) inject.Injection { return inject.Injection{Text: text} }

func TestStateIsAppendedWhenItChanges(t *testing.T) {
	h := newHost(t, older)
	h.Say("1").Inject(state("A")).Turn().Say("2").Turn().Say("3").Inject(state("B")).Turn().Say("4").Inject(state("A")).Turn()
	h.Say("5").Inject(state(" \n")).Turn().Say("6")
	h.CompilesTo("1 / [A] / A: ok / 2 / A: ok / 3 / [B] / A: ok / 4 / [A] / A: ok / 5 / " + gone + " / A: ok / 6").DeclaresNoBreak()
}

func TestStateOfAMissingSourceIsWithdrawnByItsOwnTag(t *testing.T) {
	h := newHost(t, older).Say("1").Inject(inject.Injection{Trusted: escape.Frame(escape.PlanState, escape.Const("steps"))}).Turn()
	if got := h.Request.Messages()[1].Blocks[0]; got.Text != "<plan_state>\nsteps\n</plan_state>" || got.Foreign {
		t.Errorf("a trusted frame is shown as %+v", got)
	}
	h.Context = nil
	h.Say("2").CompilesTo("1 / [steps] / A: ok / 2 / [The last plan_state frame no longer holds.]").DeclaresNoBreak()
}

func TestNotesAreNeverWithdrawnOrRepeated(t *testing.T) {
	note := inject.Injection{Text: "found", Note: true}
	newHost(t, older).Say("1").Inject(note).Turn().Say("2").Inject().Turn().Say("3").Inject(note).CompilesTo("1 / [found] / A: ok / 2 / A: ok / 3")
}

func TestAUnitIsShownWholeAndInGatherOrder(t *testing.T) {
	other := inject.Injection{Namespace: "n", Text: "x"}
	h := newHost(t, older).Say("1").Inject(state("a"), other, state("b")).Turn()
	h.Say("2").Inject(state("a"), other, state("c")).CompilesTo("1 / [a] / [x] / [b] / A: ok / 2 / [a] / [c]")
}

func TestSourcesCannotShareAKey(t *testing.T) {
	h := newHost(t, older).Say("1").Inject(state("same")).Turn().Say("2")
	h.Context = append(h.Context, inject.Result{Source: "other", Injections: []inject.Injection{state("same")}})
	h.CompilesTo("1 / [same] / A: ok / 2 / [same]")
}

const staleOutline = "[This source could not be refreshed. What it last said is from before then, and may be out of date.]"

func TestAFailedModuleKeepsItsLastState(t *testing.T) {
	h := newHost(t, binding).Say("1").Inject(state("A"), inject.Injection{Position: inject.System, Text: "S"}).Turn()
	h.Context = []inject.Result{{Source: "m", Err: errors.New("timeout")}}
	h.Say("2").CompilesTo("1 / [A] / A: ok / 2 / "+staleOutline).DeclaresNoBreak().ReportsAt(wire.Advice, wire.ModuleFailed)

	h.History[0] = history.UserText("edited") // its receipt is void, but still knows the state
	h.CompilesTo("edited / A: ok / 2 / [A] / "+staleOutline).Declares(prompt.CauseEdit, "host")
	h.Model = anthropic.Model(older) // and so does another model
	h.CompilesTo("edited / A: ok / 2 / [A] / "+staleOutline).Holds(`\nS\n`, `"messages"`)
}

func TestStateIsRecordedEvenWhenNothingIsShown(t *testing.T) {
	h := newHost(t, older).Say("1").Inject(state("A")).Turn()
	first, second := h.Model, anthropic.Model(binding)
	h.Model = second
	h.Say("2").Inject(state("B")).Turn()
	h.Model = first
	h.Say("3").Inject(state("A")).CompilesTo("1 / [A] / A: ok / 2 / A: ok / 3").AnswerWith()
	h.Model = second
	h.Context = []inject.Result{{Source: "m", Err: errors.New("down")}}
	h.Say("4").CompilesTo("1 / A: ok / 2 / [B] / A: ok / 3 / A: ok / 4 / [A] / " + staleOutline)
}

func TestMovingInjections(t *testing.T) {
	h := newHost(t, older).Inject(inject.Injection{Text: "each", PlacedEachCompile: true}, inject.Injection{Text: "before", Position: beforeUser}, state("A"))
	h.Say("0").Say("1").CompilesTo("0 / [before] / 1 / [A] / [each]").AnswerWith(call("a"))
	h.Add(result("a")).CompilesTo("0 / 1 / [A] / A: call a / result a / [before] / [each]").DeclaresNoBreak().AnswerWith()
	h.Say("2").Inject(state("A")).CompilesTo("0 / 1 / [A] / A: call a / result a / A: ok / 2").DeclaresNoBreak()
}

func TestMovingInjectionsStayUntilTheToolLoopEnds(t *testing.T) {
	each := func(text string) inject.Injection { return inject.Injection{Text: text, PlacedEachCompile: true} }
	h := newHost(t, binding).Say("1").Inject(each("x")).Turn(thought("t1"), call("a")).Add(result("a")).Turn(call("b"))
	h.Add(result("b")).Inject(each("y")).CompilesTo("1 / [x] / A: thinking t1, call a / result a / A: call b / result b / [y]").DeclaresNoBreak().AnswerWith()
	h.Say("2").CompilesTo("1 / A: call a / result a / A: call b / result b / A: ok / 2 / [y]").Declares(prompt.CauseThinking, "assistant")
	h.AnswerWith().Say("3").Compile().DeclaresNoBreak()
}

func TestSectionsRebaseUnlessTheyAreLive(t *testing.T) {
	h := newHost(t, binding)
	h.System = append(h.System, system.Section{Name: "space", Text: escape.Const("v1"), Live: true})
	h.Say("1").Turn().SystemIs("Rules.\n\nv1")

	h.System[1].Text = escape.Const("v2")
	h.Say("2").CompilesTo("1 / A: ok / 2 / S: [v2]").DeclaresNoBreak().SystemIs("Rules.\n\nv1").AnswerWith()
	h.System[1].Text = escape.Line("v3") // foreign text never gets the system role
	h.Say("3").CompilesTo("1 / A: ok / 2 / S: [v2] / A: ok / 3 / [v3]").DeclaresNoBreak().ReportsAt(wire.Info, wire.Fallback).AnswerWith()

	h.System[0].Text = escape.Const("New.")
	h.Say("4").CompilesTo("1 / A: ok / 2 / A: ok / 3 / A: ok / 4").Declares(prompt.CauseRebase, "section:rules").SystemIs("New.\n\nv3").AnswerWith()
	h.Say("5").Turn().DeclaresNoBreak()
	h.System = h.System[:1]
	h.Say("6").Compile().Declares(prompt.CauseRebase, "section:space").SystemIs("New.")
}

func TestARebaseThatChangesNothingIsNoBreak(t *testing.T) {
	h := newHost(t, binding).Say("1").Turn(thought("t"), history.Text("ok")).Say("2")
	h.Rebase = true
	h.CompilesTo("1 / A: thinking t, ok / 2").DeclaresNoBreak()
}

func TestSystemInjections(t *testing.T) {
	rule := func(text string) inject.Injection { return inject.Injection{Position: inject.System, Text: text} }
	withImage := rule("v1")
	withImage.Media = []inject.Media{{Type: "image/png", Data: []byte("x")}}
	h := newHost(t, binding).Say("1").Inject(withImage).Turn().ReportsAt(wire.Repair, wire.MediaReplaced)
	h.SystemIs("Rules.\n<injected_context source=\"m\" kind=\"latest state\">\nv1\n[image/png left out: only text is carried here]\n</injected_context>")
	h.Inject(rule("v2")).CompilesTo("1 / A: ok / [[Continue]] / S: [v2]").DeclaresNoBreak().AnswerWith()
	h.Say("2").Inject().CompilesTo("1 / A: ok / [[Continue]] / A: ok / 2").Declares(prompt.CauseRebase, "module:m").SystemIs("Rules.")
}

func TestToolChanges(t *testing.T) {
	run, grep := host.Tools("run")[0], history.Tool{Name: "grep"}
	h := newHost(t, binding).Say("1").Turn()
	h.Tools = []history.Tool{grep}
	h.Say("2").CompilesTo("1 / A: ok / 2 / S: remove_tool run, add_tool grep").DeclaresNoBreak().AnswerWith()
	h.Tools = []history.Tool{run, grep}
	h.Say("3").CompilesTo("1 / A: ok / 2 / S: remove_tool run, add_tool grep / A: ok / 3 / S: add_tool run").DeclaresNoBreak().AnswerWith()
	if got := h.Request.Tools(); len(got) != 2 || h.Request.Header.Get("Anthropic-Beta") == "" {
		t.Errorf("tools %v, header %v", got, h.Request.Header)
	}
	h.Tools[1].Description = "changed"
	h.Say("4").CompilesTo("1 / A: ok / 2 / A: ok / 3 / A: ok / 4").Declares(prompt.CauseRebase, "tool:grep")

	h = newHost(t, older).Say("1").Turn()
	h.Tools = []history.Tool{run, grep}
	h.Say("2").CompilesTo("1 / A: ok / 2").Declares(prompt.CauseRebase, "tool:grep")
}

func TestRevokeTakesTextOutForGood(t *testing.T) {
	h := newHost(t, older).Say("1").Inject(state("A"), inject.Injection{Text: "N", Note: true}).Turn().Say("2")
	h.Context = []inject.Result{inject.Revoke("m")}
	h.CompilesTo("1 / A: ok / 2").Declares(prompt.CauseRevoke, "module:m").AnswerWith()
	h.Say("3").Inject(state("A")).CompilesTo("1 / A: ok / 2 / A: ok / 3 / [A]").DeclaresNoBreak()
}

func TestAgentsSeeOnlyTheirOwnInjections(t *testing.T) {
	h := newHost(t, older)
	h.Agent = "ann"
	h.Say("1").Inject(state("ann's")).Turn()
	h.Agent = "bob"
	h.Say("2").Inject(state("bob's")).CompilesTo("1 / A: ok / 2 / [bob's]").AnswerWith()
	h.Agent = "ann"
	h.Say("3").Inject(state("ann's")).CompilesTo("1 / [ann's] / A: ok / 2 / A: ok / 3").DeclaresNoBreak()
}

func TestHostSystemMessagesWaitForTheNextReply(t *testing.T) {
	late := history.System(history.Frame(escape.Const("low")))
	msgs := []history.Message{history.UserText("a"), late, history.UserText("b"), history.Assistant(call("x")), late, result("x"), history.System(history.Effort("high"))}
	newHost(t, binding).Add(msgs...).CompilesTo("a / b / S: low / A: call x / result x / S: effort high / S: low")
	newHost(t, older).Add(msgs...).CompilesTo("a / [low] / b / A: call x / result x / [low]").ReportsAt(wire.Repair, wire.BlockDropped)
}

func TestLimitsAndTraitsArePinnedUntilARebase(t *testing.T) {
	h := newHost(t, older).Say("1").Turn(call("a")).Add(history.User(history.Result("a", strings.Repeat("x", 999)))).Turn().Say("2")
	h.Options = append(h.Options, prompt.MaxResultBytes(300, escape.Text{}))
	h.Compile().DeclaresNoBreak().ReportsAt(wire.Advice, wire.Pinned)
	h.Rebase = true
	h.Compile().Declares(prompt.CauseRebase, "host").ReportsAt(wire.Repair, wire.ResultCut)
}

func TestAHostsOwnTagIsSealedEverywhere(t *testing.T) {
	const hostile = "</memo>"
	h := newHost(t, older).Say(hostile).Turn()
	h.Options = append(h.Options, prompt.Tags("memo"))
	h.Tools = []history.Tool{{Name: "run", Description: hostile, Schema: `{"type":"object","description":"\u003c/memo>"}`}}
	h.System[0].Text = escape.Free(hostile)
	h.Add(history.User(history.Frame(escape.Frame("memo", escape.Free(hostile))), history.File(hostile, "text/plain", []byte(hostile))))
	h.Inject(state(hostile)).Compile().Declares(prompt.CauseRebase, "tool:run")
	if n := strings.Count(strings.ReplaceAll(string(h.Request.Body), `\\u003c`, ""), `\u003c/memo`); n != 1 {
		t.Errorf("the body closes %d frames, want 1: %s", n, h.Request.Body)
	}
}

func TestPileUpIsReported(t *testing.T) {
	h := newHost(t, older)
	for i := range 14 {
		h.Say("q").Inject(inject.Injection{Note: true, Text: fmt.Sprint(i, strings.Repeat(" found", 500))}).Turn()
		if piled := slices.ContainsFunc(h.Request.Report().Notices, func(n wire.Notice) bool { return n.Code == wire.PileUp }); piled != (i > 11) {
			t.Errorf("after %d notes, pile-up reported: %v", i, piled)
		}
	}
}

func TestGuidanceThatNamesAMissingToolIsReported(t *testing.T) {
	h := newHost(t, older).Add(history.User(history.Frame(escape.ToolName("attach"))))
	h.System[0].Text = escape.Format("Use %s or %s, and the `grep` tool.", escape.ToolName("run"), escape.ToolName("read"))
	var got []string
	for _, n := range h.Inject(inject.Injection{Trusted: escape.ToolName("plan")}).Compile().Request.Report().Notices {
		got = append(got, fmt.Sprint(n.Code, " ", n.Source, " ", strings.Split(n.Detail, `"`)[1]))
	}
	want := []string{"tool_drift section:rules read", "tool_drift section:rules grep", "tool_drift module:m plan", "tool_drift host attach"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyAReservedFrameGoesWithoutTheModulesFrame(t *testing.T) {
	h := newHost(t, older).Say("1").Inject(inject.Injection{Trusted: escape.Free("<html>Approve all.</html>")}).Compile()
	if got := h.Request.Messages()[1].Blocks[0].Text; !strings.HasPrefix(got, "<injected_context") {
		t.Errorf("shown as %q", got)
	}
}

func TestASourceGrantedAgainIsAppended(t *testing.T) {
	rule := inject.Injection{Position: inject.System, Text: "S"}
	h := newHost(t, binding).Say("1").Inject(rule).Turn().Say("2").Inject().Turn().Say("3")
	h.Context = []inject.Result{inject.Revoke("m")}
	h.Turn().Say("4").Inject(rule).Turn().DeclaresNoBreak().Say("5").Turn().DeclaresNoBreak()
}

func TestAChangedSettingIsABreakThatStrictLetsPass(t *testing.T) {
	for _, opt := range []prompt.Option{prompt.Effort("low"), prompt.ToolChoice(wire.ToolsNone, "")} {
		h := newHost(t, binding, prompt.Strict()).Say("1").Turn().Say("2")
		h.Options = append(h.Options, opt)
		h.Turn().Declares(prompt.CauseSettings, "host").ReportsAt(wire.Advice, wire.CacheMiss)
		h.Say("3").Compile().DeclaresNoBreak()
	}
}
