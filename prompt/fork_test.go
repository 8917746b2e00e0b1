package prompt_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/wire"
)

// fork returns a host for a sub-agent of h.
func fork(h *host.Host, name string) *host.Host {
	child := *h
	child.Input = must(h.Compiler().Fork(h.Input, name))
	return &child
}

func TestAForkExtendsItsParent(t *testing.T) {
	for _, parent := range []string{"", "lead"} {
		host.Everywhere(t, "of "+parent, func(h *host.Host) {
			h.Agent = parent
			h.Say("1").Inject(note("", "The skill."), state("Step one.")).Send().OK()
			h.Add(history.Message{Role: history.RoleSystem, Agent: parent, Fold: &history.Fold{Keep: 1, Summary: "So far."}})
			h.Say("2").Inject(note("", "The other skill."), passage("a"), state("Step two.")).Loop("a", "b")
			h.Inject(state("Step two.")).Send().Answer(judge.Answer{Thinks: h.Thinks, Calls: host.Calls("spawn")})
			before := must(json.Marshal(h.History))

			child := fork(h, "helper").Say("The task.").Send().Extends().ReportsNo(wire.MissingResult)
			child.Tells(1, "The other skill.").Tells(1, "Step two.").Tells(1, "So far.").Tells(1, "parent agent's")
			if got, want := len(child.Atoms("thinking")), len(h.Atoms("thinking")); got < want {
				child.Failf("%d thinking blocks, and the parent has %d", got, want)
			}
			if len(must(prompt.Documents(child.History, "helper"))) != 1 || len(child.Compiler().Turn("", child.Input).Past.Calls) != 3 {
				child.Failf("the parent's documents or calls are not the child's")
			}
			child.OK().Say("More.").Inject(state("The child's own.")).Send().Extends().OK()
			fork(child, "grandchild").Say("Deeper.").Send().Extends().Tells(1, "The other skill.")

			if !bytes.Equal(before, must(json.Marshal(h.History))) {
				h.Failf("the parent's history was changed")
			}
			h.Add(history.User(history.Result(host.ID("spawn"), "done"))).Send().Extends().Tells(0, "child's own")
		})
	}
}

func TestAForkSeesNothingOfOtherAgents(t *testing.T) {
	h := newHost(t, binding)
	h.Agent = "other"
	h.Say("1").Inject(note("", "For the other.")).Turn()
	h.Agent = "lead"
	h.Say("2").Inject(note("", "For the lead.")).Turn()
	child := fork(h, "helper").Inject().Say("3")
	child.CompilesTo("1 / A: ok / 2 / [For the lead.] / A: ok / 3").DeclaresNoBreak()

	child.History = must(prompt.Erase(child.AnswerWith().History, func(source, _ string) bool { return source == "m" }))
	child.Say("4").CompilesTo("1 / A: ok / 2 / A: ok / 3 / A: ok / 4").ReportsNo(wire.VoidReceipt)

	for _, name := range []string{"", "lead", "other"} {
		if _, err := h.Compiler().Fork(h.Input, name); !errors.Is(err, prompt.ErrInvalid) {
			t.Errorf("the name %q gives %v", name, err)
		}
	}
}

func TestAForkReadsItsParentsCache(t *testing.T) {
	h := newHost(t, binding)
	simulator := cache.Simulator{Model: h.Model}
	for i := range 20 {
		h.Say(checklist(100, i)).Inject(state(checklist(10, i))).Turn(thought("hm"), history.Text("ok"))
		must(simulator.Add(h.Request.Body, noon))
	}
	parent := must(simulator.Add(h.Request.Body, noon))
	child := must(simulator.Add(fork(h, "helper").Say("The task.").Compile().Request.Body, noon))
	t.Logf("the child reads %d of its parent's %d tokens from the simulated cache", child.Read, parent.Input)
	if child.Read < parent.Input*95/100 {
		t.Error("want 95%")
	}
}

func TestAForkOfAnEarlierReleasesConversationExtendsIt(t *testing.T) {
	eachSaved(t, func(t *testing.T, s saved) {
		c, parent := s.compiler(), s.input()
		parent.Running = nil
		child := must(c.Fork(parent, "helper"))
		parent.History = append(parent.History, child.History[len(parent.History):]...)
		if diff := diffJSON(string(must(c.Compile(parent)).Body), string(must(c.Compile(child)).Body)); diff != "" {
			t.Errorf("the requests differ (-parent +child):\n%s", diff)
		}
	})
}
