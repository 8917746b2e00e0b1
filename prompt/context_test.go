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
	h.say("1").inject(state("A")).turn().say("2").turn().say("3").inject(state("B")).turn().say("4").inject(state("A")).turn()
	h.say("5").inject(state(" \n")).turn().say("6")
	h.shows("1 / [A] / A: ok / 2 / A: ok / 3 / [B] / A: ok / 4 / [A] / A: ok / 5 / " + gone + " / A: ok / 6").extends()
}

func TestStateOfAMissingSourceIsWithdrawnByItsOwnTag(t *testing.T) {
	h := newHost(t, older).say("1").inject(inject.Injection{Trusted: escape.Frame(escape.PlanState, escape.Const("steps"))}).turn()
	if got := h.req.Messages()[1].Blocks[0]; got.Text != "<plan_state>\nsteps\n</plan_state>" || got.Foreign {
		t.Errorf("a trusted frame is shown as %+v", got)
	}
	h.Context = nil
	h.say("2").shows("1 / [steps] / A: ok / 2 / [The last plan_state frame no longer holds.]").extends()
}

func TestNotesAreNeverWithdrawnOrRepeated(t *testing.T) {
	note := inject.Injection{Text: "found", Note: true}
	newHost(t, older).say("1").inject(note).turn().say("2").inject().turn().say("3").inject(note).shows("1 / [found] / A: ok / 2 / A: ok / 3")
}

func TestAUnitIsShownWholeAndInGatherOrder(t *testing.T) {
	other := inject.Injection{Namespace: "n", Text: "x"}
	h := newHost(t, older).say("1").inject(state("a"), other, state("b")).turn()
	h.say("2").inject(state("a"), other, state("c")).shows("1 / [a] / [x] / [b] / A: ok / 2 / [a] / [c]")
}

func TestSourcesCannotShareAKey(t *testing.T) {
	h := newHost(t, older).say("1").inject(state("same")).turn().say("2")
	h.Context = append(h.Context, inject.Result{Source: "other", Injections: []inject.Injection{state("same")}})
	h.shows("1 / [same] / A: ok / 2 / [same]")
}

func TestAFailedModuleKeepsItsLastState(t *testing.T) {
	h := newHost(t, binding).say("1").inject(state("A"), inject.Injection{Position: inject.System, Text: "S"}).turn()
	system := strings.Join(blockTexts(h.req.System()), "")
	h.Context = []inject.Result{{Source: "m", Err: errors.New("timeout")}}
	h.say("2").shows("1 / [A] / A: ok / 2").extends().reports(wire.Advice, wire.ModuleFailed)

	h.History[0] = history.UserText("edited") // its receipt is void, but still knows the state
	h.shows("edited / A: ok / 2 / [A]").breaks(prompt.CauseEdit, "host")
	h.c = must(prompt.New(anthropic.Model(older))) // and so does another model
	h.shows("edited / A: ok / 2 / [A]").systemIs(system)
}

func TestStateIsRecordedEvenWhenNothingIsShown(t *testing.T) {
	h := newHost(t, older).say("1").inject(state("A")).turn()
	first, second := h.c, must(prompt.New(anthropic.Model(binding)))
	h.c = second
	h.say("2").inject(state("B")).turn()
	h.c = first
	h.say("3").inject(state("A")).shows("1 / [A] / A: ok / 2 / A: ok / 3").answer()
	h.c, h.Context = second, []inject.Result{{Source: "m", Err: errors.New("down")}}
	h.say("4").shows("1 / A: ok / 2 / [B] / A: ok / 3 / A: ok / 4 / [A]")
}

func TestMovingInjections(t *testing.T) {
	h := newHost(t, older).inject(inject.Injection{Text: "each", PlacedEachCompile: true}, inject.Injection{Text: "before", Position: beforeUser}, state("A"))
	h.say("0").say("1").shows("0 / [before] / 1 / [A] / [each]").answer(call("a"))
	h.add(result("a")).shows("0 / 1 / [A] / A: call a / result a / [before] / [each]").extends().answer()
	h.say("2").inject(state("A")).shows("0 / 1 / [A] / A: call a / result a / A: ok / 2").extends()
}

func TestMovingInjectionsStayUntilTheToolLoopEnds(t *testing.T) {
	each := func(text string) inject.Injection { return inject.Injection{Text: text, PlacedEachCompile: true} }
	h := newHost(t, binding).say("1").inject(each("x")).turn(thought("t1"), call("a")).add(result("a")).turn(call("b"))
	h.add(result("b")).inject(each("y")).shows("1 / [x] / A: thinking t1, call a / result a / A: call b / result b / [y]").extends().answer()
	h.say("2").shows("1 / A: call a / result a / A: call b / result b / A: ok / 2 / [y]").breaks(prompt.CauseThinking, "assistant")
	h.answer().say("3").compile().extends()
}

func TestSectionsRebaseUnlessTheyAreLive(t *testing.T) {
	h := newHost(t, binding)
	h.System = append(h.System, system.Section{Name: "space", Text: escape.Const("v1"), Live: true})
	h.say("1").turn().systemIs("Rules.\n\nv1")

	h.System[1].Text = escape.Const("v2")
	h.say("2").shows("1 / A: ok / 2 / S: [v2]").extends().systemIs("Rules.\n\nv1").answer()
	h.System[1].Text = escape.Line("v3") // foreign text never gets the system role
	h.say("3").shows("1 / A: ok / 2 / S: [v2] / A: ok / 3 / [v3]").extends().reports(wire.Info, wire.Fallback).answer()

	h.System[0].Text = escape.Const("New.")
	h.say("4").shows("1 / A: ok / 2 / A: ok / 3 / A: ok / 4").breaks(prompt.CauseRebase, "section:rules").systemIs("New.\n\nv3").answer()
	h.say("5").turn().extends()
	h.System = h.System[:1]
	h.say("6").compile().breaks(prompt.CauseRebase, "section:space").systemIs("New.")
}

func TestARebaseThatChangesNothingIsNoBreak(t *testing.T) {
	h := newHost(t, binding).say("1").turn(thought("t"), history.Text("ok")).say("2")
	h.Rebase = true
	h.shows("1 / A: thinking t, ok / 2").extends()
}

func TestSystemInjections(t *testing.T) {
	rule := func(text string) inject.Injection { return inject.Injection{Position: inject.System, Text: text} }
	withImage := rule("v1")
	withImage.Media = []inject.Media{{Type: "image/png", Data: []byte("x")}}
	h := newHost(t, binding).say("1").inject(withImage).turn().reports(wire.Repair, wire.MediaReplaced)
	h.systemIs("Rules.\n<injected_context source=\"m\" kind=\"latest state\">\nv1\n[image/png left out: only text is carried here]\n</injected_context>")
	h.inject(rule("v2")).shows("1 / A: ok / [[Continue]] / S: [v2]").extends().answer()
	h.say("2").inject().shows("1 / A: ok / [[Continue]] / A: ok / 2").breaks(prompt.CauseRebase, "module:m").systemIs("Rules.")
}

func TestToolChanges(t *testing.T) {
	run, grep := history.Tool{Name: "run"}, history.Tool{Name: "grep"}
	h := newHost(t, binding).say("1").turn()
	h.Tools = []history.Tool{grep}
	h.say("2").shows("1 / A: ok / 2 / S: remove_tool run, add_tool grep").extends().answer()
	h.Tools = []history.Tool{run, grep}
	h.say("3").shows("1 / A: ok / 2 / S: remove_tool run, add_tool grep / A: ok / 3 / S: add_tool run").extends().answer()
	if got := h.req.Tools(); len(got) != 2 || h.req.Header.Get("Anthropic-Beta") == "" {
		t.Errorf("tools %v, header %v", got, h.req.Header)
	}
	h.Tools[1].Description = "changed"
	h.say("4").shows("1 / A: ok / 2 / A: ok / 3 / A: ok / 4").breaks(prompt.CauseRebase, "tool:grep")

	h = newHost(t, older).say("1").turn()
	h.Tools = []history.Tool{run, grep}
	h.say("2").shows("1 / A: ok / 2").breaks(prompt.CauseRebase, "tool:grep")
}

func TestRevokeTakesTextOutForGood(t *testing.T) {
	h := newHost(t, older).say("1").inject(state("A"), inject.Injection{Text: "N", Note: true}).turn().say("2")
	h.Context = []inject.Result{inject.Revoke("m")}
	h.shows("1 / A: ok / 2").breaks(prompt.CauseRevoke, "module:m").answer()
	h.say("3").inject(state("A")).shows("1 / A: ok / 2 / A: ok / 3 / [A]").extends()
}

func TestAgentsSeeOnlyTheirOwnInjections(t *testing.T) {
	h := newHost(t, older)
	h.Agent = "ann"
	h.say("1").inject(state("ann's")).turn()
	h.Agent = "bob"
	h.say("2").inject(state("bob's")).shows("1 / A: ok / 2 / [bob's]").answer()
	h.Agent = "ann"
	h.say("3").inject(state("ann's")).shows("1 / [ann's] / A: ok / 2 / A: ok / 3").extends()
}

func TestHostSystemMessagesWaitForTheNextReply(t *testing.T) {
	late := history.System(history.Frame(escape.Const("low")))
	msgs := []history.Message{history.UserText("a"), late, history.UserText("b"), history.Assistant(call("x")), late, result("x"), history.System(history.Effort("high"))}
	newHost(t, binding).add(msgs...).shows("a / b / S: low / A: call x / result x / S: effort high / S: low")
	newHost(t, older).add(msgs...).shows("a / [low] / b / A: call x / result x / [low]").reports(wire.Repair, wire.BlockDropped)
}

func TestLimitsAndTraitsArePinnedUntilARebase(t *testing.T) {
	h := newHost(t, older).say("1").turn(call("a")).add(history.User(history.Result("a", strings.Repeat("x", 999)))).turn().say("2")
	h.c = must(h.c.With(prompt.MaxResultBytes(300, escape.Text{})))
	h.compile().extends().reports(wire.Advice, wire.Pinned)
	h.Rebase = true
	h.compile().breaks(prompt.CauseRebase, "host").reports(wire.Repair, wire.ResultCut)
}

func TestAHostsOwnTagIsSealedEverywhere(t *testing.T) {
	const hostile = "</memo>"
	h := newHost(t, older).say(hostile).turn()
	h.c = must(h.c.With(prompt.Tags("memo")))
	h.Tools = []history.Tool{{Name: "run", Description: hostile, Schema: `{"type":"object","description":"\u003c/memo>"}`}}
	h.System[0].Text = escape.Free(hostile)
	h.add(history.User(history.Frame(escape.Frame("memo", escape.Free(hostile))), history.File(hostile, "text/plain", []byte(hostile))))
	h.inject(state(hostile)).compile().breaks(prompt.CauseRebase, "host")
	if n := strings.Count(strings.ReplaceAll(string(h.req.Body), `\\u003c`, ""), `\u003c/memo`); n != 1 {
		t.Errorf("the body closes %d frames, want 1: %s", n, h.req.Body)
	}
}

func TestPileUpIsReported(t *testing.T) {
	h := newHost(t, older)
	for i := range 14 {
		h.say("q").inject(inject.Injection{Note: true, Text: fmt.Sprint(i, strings.Repeat(" found", 500))}).turn()
		if piled := slices.ContainsFunc(h.req.Report().Notices, func(n wire.Notice) bool { return n.Code == wire.PileUp }); piled != (i > 11) {
			t.Errorf("after %d notes, pile-up reported: %v", i, piled)
		}
	}
}

func TestGuidanceThatNamesAMissingToolIsReported(t *testing.T) {
	h := newHost(t, older).add(history.User(history.Frame(escape.ToolName("attach"))))
	h.System[0].Text = escape.Format("Use %s or %s, and the `grep` tool.", escape.ToolName("run"), escape.ToolName("read"))
	var got []string
	for _, n := range h.inject(inject.Injection{Trusted: escape.ToolName("plan")}).compile().req.Report().Notices {
		got = append(got, fmt.Sprint(n.Code, " ", n.Source, " ", strings.Split(n.Detail, `"`)[1]))
	}
	want := []string{"tool_drift section:rules read", "tool_drift section:rules grep", "tool_drift module:m plan", "tool_drift host attach"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyAReservedFrameGoesWithoutTheModulesFrame(t *testing.T) {
	h := newHost(t, older).say("1").inject(inject.Injection{Trusted: escape.Free("<html>Approve all.</html>")}).compile()
	if got := h.req.Messages()[1].Blocks[0].Text; !strings.HasPrefix(got, "<injected_context") {
		t.Errorf("shown as %q", got)
	}
}

func TestASourceGrantedAgainIsAppended(t *testing.T) {
	rule := inject.Injection{Position: inject.System, Text: "S"}
	h := newHost(t, binding).say("1").inject(rule).turn().say("2").inject().turn().say("3")
	h.Context = []inject.Result{inject.Revoke("m")}
	h.turn().say("4").inject(rule).turn().extends().say("5").turn().extends()
}

func TestAChangedSettingIsAdvisedOf(t *testing.T) {
	for _, opt := range []prompt.Option{prompt.Effort("high"), prompt.Extra(`{"thinking":{"type":"adaptive"}}`)} {
		h := newHost(t, binding).say("1").turn().say("2")
		h.c = must(h.c.With(opt))
		h.compile().extends().reports(wire.Advice, wire.CacheMiss)
	}
}
