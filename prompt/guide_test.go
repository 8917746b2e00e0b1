package prompt_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/system"
)

const guideHeading = "## Context from the application"

func TestEveryFrameIsExplainedOnce(t *testing.T) {
	for name, frame := range map[string]func(*host.Host){
		"an injection": func(h *host.Host) { h.Inject(note("", "News.")) },
		"a host's frame": func(h *host.Host) {
			h.Add(history.User(history.Frame(escape.Frame(escape.HostNotice, escape.Const("Hi.")))))
		},
		"a loose result": func(h *host.Host) { h.Add(result("gone")) },
		"a summary": func(h *host.Host) {
			h.Add(history.Message{Role: history.RoleSystem, Fold: &history.Fold{Summary: "So far.", Keep: 1}})
		},
	} {
		host.Everywhere(t, name+" at once", func(h *host.Host) {
			frame(h.Say("1"))
			if h.Send().Tells(1, guideHeading); !strings.Contains(h.Head(), guideHeading) {
				h.Failf("the guide is not in the system prompt")
			}
			h.OK().Inject().Say("2").Send().Tells(1, guideHeading).Extends()
		})
		host.Everywhere(t, name+" later", func(h *host.Host) {
			frame(h.Say("1").Send().Tells(0, guideHeading).OK().Say("2"))
			if h.Send().Tells(1, guideHeading); name != "a summary" {
				h.Extends()
			}
			h.OK().Inject().Say("3").Send().Tells(1, guideHeading).Extends()
		})
	}
}

func TestAHostsGuideIsNotRepeated(t *testing.T) {
	joined := system.Section{Name: "all", Text: escape.Join("\n\n", escape.Const("Be brief."), system.Guide().Text)}
	for _, guide := range []system.Section{system.Guide(), joined} {
		h := host.New(t, host.Targets()[0])
		h.System = append(h.System, guide)
		h.Say("1").Inject(note("", "News.")).Send().Tells(1, guideHeading)
	}

	h := host.New(t, host.Targets()[0])
	h.System = append(h.System, system.Section{Name: "frames", Text: escape.Free("Videos have an <injected_context> of frames.")})
	h.Say("1").Inject(note("", "News.")).Send().Tells(1, guideHeading)
}

func TestFurtherTagsAreExplained(t *testing.T) {
	const planNamed, ownNamed = "`<plan_state>`", "`<own_tag>`"
	plan := inject.Injection{Trusted: escape.Frame(escape.PlanState, escape.Const("One step."))}
	host.Everywhere(t, "as they come", func(h *host.Host) {
		h.Options = []prompt.Option{prompt.Tags("own_tag")}
		h.System = append(h.System, system.Guide())
		h.Say("1").Send().Tells(0, ownNamed).OK()
		h.Add(history.User(history.Frame(escape.Frame("own_tag", escape.Const("Hi."))))).Send().Extends().Tells(1, ownNamed).OK()
		h.Say("3").Inject(plan).Send().Extends().Tells(1, planNamed).OK()
		h.Say("4").Inject().Send().Extends().Tells(1, planNamed).Tells(1, guideHeading)
	})

	h := host.New(t, host.Targets()[0])
	h.System = append(h.System, system.Guide(escape.PlanState))
	h.Say("1").Inject(plan).Send().Tells(1, "also writes")
}

func TestTheModelLearnsThatStateIsStale(t *testing.T) {
	const stale, refreshed = "could not be refreshed", "up to date again"
	for _, position := range []inject.Position{inject.AfterUser, inject.System} {
		state := inject.Injection{Text: "No freeze.", Position: position}
		host.Everywhere(t, position.String(), func(h *host.Host) {
			turn := func(context inject.Result) *host.Host {
				context.Source = "m"
				h.Context = []inject.Result{context}
				return h.Say("May I?").Send().OK()
			}
			failed, healthy := inject.Result{Err: errors.New("down")}, inject.Result{Injections: []inject.Injection{state}}

			turn(failed).Tells(0, stale) // there is no state to doubt
			turn(healthy).Tells(1, "No freeze.").Tells(0, stale)
			turn(failed).Tells(1, stale).DeclaresNoBreak()
			turn(failed).Tells(1, stale)
			turn(inject.Result{Skipped: true}).Tells(1, stale).Tells(0, refreshed)

			h.Add(history.Message{Role: history.RoleSystem, Fold: &history.Fold{Summary: "So far."}})
			turn(failed).Declares(prompt.CauseFold, "host").Holds("No freeze.", stale).Tells(1, stale)
			turn(healthy).Tells(1, "No freeze.").Tells(1, refreshed).DeclaresNoBreak()
			turn(healthy).Tells(1, refreshed)
			turn(failed).Tells(2, stale)
		})
	}
}
