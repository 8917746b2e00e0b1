package prompt_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func note(namespace, text string) inject.Injection {
	return inject.Injection{Namespace: namespace, Text: text, Note: true}
}

func hasCode(req *prompt.Request, code wire.Code) bool {
	return slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Code == code })
}

func TestReplayNamesWhyItCannotVerify(t *testing.T) {
	newHistory := func() *host.Host {
		return newHost(t, binding).Say("1").Inject(note("", "N")).Turn().Say("2").Turn()
	}
	for want, change := range map[string]func(*host.Host){
		"has been changed": func(h *host.Host) { h.History[0] = history.UserText("other") },
		"has been erased": func(h *host.Host) {
			h.History = must(prompt.Erase(h.History, func(source, _ string) bool { return source == "m" }))
		},
		"another model": func(h *host.Host) { h.Model = anthropic.Model(older) },
		"no receipt":    func(h *host.Host) { h.History[3].Receipt = "" },
		"imported": func(h *host.Host) {
			conv := must(h.Model.Format.(wire.Importer).Import(h.Say("3").Compile().Request.Body))
			for i := range conv.History {
				conv.History[i] = history.Message{Role: conv.History[i].Role, Blocks: []history.Block{history.Text("x")}}
			}
			_, in, err := prompt.Import(h.Model, conv)
			if err != nil {
				t.Fatal(err)
			}
			h.History = in.History[1:]
		},
	} {
		h := newHistory()
		change(h)
		_, err := h.Compiler().Replay(h.History, 3)
		var input *prompt.InputError
		if !errors.Is(err, prompt.ErrUnverified) || !errors.As(err, &input) || !strings.Contains(input.Problem, want) {
			t.Errorf("got %v, want ErrUnverified that says %q", err, want)
		}
	}
	h := newHistory()
	for _, index := range []int{-1, 0, 4} {
		if _, err := h.Compiler().Replay(h.History, index); !errors.Is(err, prompt.ErrInvalid) {
			t.Errorf("message %d gives %v, want ErrInvalid", index, err)
		}
	}
}

func TestReplayReportsPerRequestInjections(t *testing.T) {
	h := newHost(t, older).Say("1").Turn().Say("2").Inject(inject.Injection{Text: "ONCE", PlacedEachCompile: true}).Turn()
	first, second := must(h.Compiler().Replay(h.History, 1)), must(h.Compiler().Replay(h.History, 3))
	if hasCode(first, wire.NotStored) || !hasCode(second, wire.NotStored) || bytes.Contains(second.Body, []byte("ONCE")) {
		t.Errorf("only the second request lacks something:\n%v\n%v", first.Report(), second.Report())
	}
}

func TestEraseKeepsOtherInjectionsAndBreaksOnce(t *testing.T) {
	h := newHost(t, binding)
	h.Say("1").Inject(note("ann", "SECRET"), note("bob", "B1")).Turn(thought("a"), history.Text("ok"))
	h.Say("2").Inject(note("bob", "B2")).Turn(thought("b"), history.Text("ok"))
	before := must(json.Marshal(h.History))
	erased := must(prompt.Erase(h.History, func(source, namespace string) bool { return source == "m" && namespace == "ann" }))
	if !bytes.Equal(before, must(json.Marshal(h.History))) {
		t.Error("Erase changed its argument")
	}
	if text := string(must(json.Marshal(erased))); strings.Contains(text, "SECRET") {
		t.Errorf("it stores %s", text)
	}
	h.History = erased
	h.Say("3").CompilesTo("1 / [B1] / A: ok / 2 / [B2] / A: ok / 3")
	h.Declares(prompt.CauseErase, "host").ReportsAt(wire.Repair, wire.ThinkingDropped).ReportsNo(wire.VoidReceipt)
	h.AnswerWith().Say("4").Compile().DeclaresNoBreak()
}

func TestEraseReachesEveryCopyOfASection(t *testing.T) {
	h := newHost(t, binding)
	rules := h.System[0]
	rules.Text = escape.Trust(strings.Repeat("Rules. ", 300))
	for i, text := range []string{"SECRET one", "SECRET two", "SECRET three"} {
		h.System = []system.Section{rules, {Name: "profile", Text: escape.Free(text), Live: true}}
		h.Rebase = i == 2 // stored in the base, then appended, then in a patch
		h.Say("q").Turn()
	}
	want := []inject.Key{{Namespace: "rules"}, {Namespace: "profile"}}
	if diff := cmp.Diff(want, must(prompt.Sources(h.History))); diff != "" {
		t.Errorf("Sources (-want +got):\n%s", diff)
	}
	h.History = must(prompt.Erase(h.History, func(source, namespace string) bool { return source == "" && namespace == "profile" }))
	if text := string(must(json.Marshal(h.History))); strings.Contains(text, "SECRET") || strings.Contains(text, "three") {
		t.Errorf("it still stores %s", text)
	}
	if diff := cmp.Diff(want[:1], must(prompt.Sources(h.History))); diff != "" {
		t.Errorf("Sources after Erase (-want +got):\n%s", diff)
	}
	h.System[1].Text = escape.Const("New.")
	h.Say("q").Turn().Declares(prompt.CauseErase, "host").SystemIs(rules.Text.String() + "\n\nNew.")
	h.Say("q").Compile().DeclaresNoBreak()
}

func TestNotesFollowTheAgentToAnotherModel(t *testing.T) {
	h := newHost(t, binding).Say("1").Inject(note("", "N1")).Turn().Say("2").Inject(note("", "N2")).Turn().Say("3")
	home := h.Model
	h.Model = bedrock.Model("us.anthropic.claude-opus-5-5")
	h.CompilesTo("1, [N1] / A: ok / 2, [N2] / A: ok / 3").ReportsAt(wire.Info, wire.OtherModel)
	h.AnswerWith().Say("4").Inject(note("", "N4")).Turn().DeclaresNoBreak().Say("5")
	h.Model = home
	h.CompilesTo("1 / [N1] / A: ok / 2 / [N2] / A: ok / 3 / A: ok / 4 / [N4] / A: ok / 5").DeclaresNoBreak()

	h.Context = []inject.Result{inject.Revoke("m")}
	h.CompilesTo("1 / A: ok / 2 / A: ok / 3 / A: ok / 4 / A: ok / 5")
}

func TestAnEventIsShownOnceForEachID(t *testing.T) {
	failed := func(id string) inject.Injection { return inject.Injection{ID: id, Text: "Failed"} }
	h := newHost(t, older).Say("1").Inject(failed("a")).Turn().Say("2").Inject().Turn()
	h.Say("3").Inject(failed("a"), failed("b")).Turn().Say("4")
	h.CompilesTo("1 / [Failed] / A: ok / 2 / A: ok / 3 / [Failed] / A: ok / 4")

	plain := newHost(t, older).Say("1").Inject(note("", "Doc")).Turn().Say("2").Inject().Turn()
	plain.Say("3").Inject(note("", "Doc")).CompilesTo("1 / [Doc] / A: ok / 2 / A: ok / 3")
}
