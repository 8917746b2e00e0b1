package prompt_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// checklist returns a state of numbered lines, of which the first done are done.
func checklist(lines, done int) string {
	var text strings.Builder
	for i := range lines {
		status := "pending"
		if i < done {
			status = "done"
		}
		fmt.Fprintf(&text, "%d. Move the records of region %d to the new store, and check their sums: %s\n", i, i, status)
	}
	return text.String()
}

func diffed(text string) inject.Injection { return inject.Injection{Text: text, Diff: true} }

// believed plays a model that applies each change to the last whole copy of the state.
// It returns the state, and how many changes it applied.
func believed(h *host.Host) (state string, changes int) {
	h.Helper()
	for _, block := range h.Request.Report().Blocks {
		if block.Source != "module:m" {
			continue
		}
		_, body, _ := strings.Cut(strings.TrimSuffix(block.Text, "</injected_context>"), "\n")
		lead, hunks, _ := strings.Cut(body, "\n")
		if !strings.HasPrefix(lead, "Changes to") {
			state, changes = "\n"+body, 0
			continue
		}
		changes++
		before := state
		type edit struct {
			at       int
			old, now string
		}
		var edits []edit
		for hunk := range strings.SplitSeq(hunks, "…\n") {
			e := edit{old: "\n", now: "\n"}
			for line := range strings.Lines(hunk) {
				if line[0] != '+' {
					e.old += line[2:]
				}
				if line[0] != '-' {
					e.now += line[2:]
				}
			}
			if e.at = strings.Index(before, e.old); e.at < 0 || e.at != strings.LastIndex(before, e.old) {
				h.Failf("the change %q does not fit exactly one place of %q", hunk, before)
			}
			edits = append(edits, e)
		}
		for _, e := range slices.Backward(edits) {
			state = state[:e.at] + e.now + state[e.at+len(e.old):]
		}
	}
	return strings.TrimSpace(state), changes
}

func TestOnlyChangedLinesAreAppended(t *testing.T) {
	host.Everywhere(t, "one line", func(h *host.Host) {
		h.Say("1").Inject(diffed(checklist(40, 0))).Send().OK()
		h.Say("2").Inject(diffed(checklist(40, 1))).Send().Extends().Tells(1, "region 39 ").Tells(3, "region 0 ")
		h.OK().Say("3").Send().Extends().Tells(3, "region 0 ")
	})
	h := newHost(t, binding).Say("1").Inject(diffed(checklist(20, 0))).Turn()
	h.Say("2").Inject(diffed(checklist(21, 1))).Compile()
	messages := h.Request.Messages()
	const want = `<injected_context source="m">
Changes to the latest state (- old, + new):
- 0. Move the records of region 0 to the new store, and check their sums: pending
+ 0. Move the records of region 0 to the new store, and check their sums: done
  1. Move the records of region 1 to the new store, and check their sums: pending
…
  19. Move the records of region 19 to the new store, and check their sums: pending
+ 20. Move the records of region 20 to the new store, and check their sums: pending
`
	if got := messages[len(messages)-1].Blocks[0].Text; !strings.HasPrefix(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestStateIsRestatedWhole(t *testing.T) {
	for name, c := range map[string]struct {
		lines, steps int
		then         func(*host.Host)
	}{
		"after twenty changes":      {400, 20, func(*host.Host) {}},
		"when changes outgrow half": {10, 2, func(*host.Host) {}},
		"after a fold": {400, 3, func(h *host.Host) {
			h.Add(history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: 4, ClearResults: true}})
		}},
		"to another model": {400, 3, func(h *host.Host) { h.Model = anthropic.Model(older) }},
		"after an erasure": {400, 3, func(h *host.Host) {
			h.History = must(prompt.Erase(h.History, func(source, _ string) bool { return source == "m" }))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, binding)
			for done := range c.steps + 1 {
				if _, changes := believed(h.Say("go").Inject(diffed(checklist(c.lines, done))).Turn()); changes != done {
					h.Failf("%d changes follow the whole copy, want %d", changes, done)
				}
			}
			c.then(h)
			want := checklist(c.lines, c.steps+1)
			if got, changes := believed(h.Say("go").Inject(diffed(want)).Compile()); changes != 0 || got != strings.TrimSpace(want) {
				h.Failf("after %d changes the model has %q", changes, got)
			}
		})
	}
}

// The lines repeat, so a change often needs its neighbours. Pauses bring clean-ups.
func TestChangesAlwaysAddUpToTheState(t *testing.T) {
	changed, cleanups := 0, 0
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 3))
		line := func() string {
			if random.IntN(3) == 0 {
				return "status: pending"
			}
			return fmt.Sprint("step ", random.IntN(400), " of the work")
		}
		lines := make([]string, 80)
		for i := range lines {
			lines[i] = line()
		}
		h := newHost(t, older)
		h.Now, h.Memo = noon, new(prompt.Memo)
		for range 40 {
			for range random.IntN(3) {
				at := random.IntN(len(lines) - 1)
				lines = slices.Replace(lines, at, at+random.IntN(2), []string{line()}[:random.IntN(2)]...)
			}
			h.Now = h.Now.Add([]time.Duration{time.Second, time.Second, time.Second, 2 * time.Hour}[random.IntN(4)])
			want := strings.Join(lines, "\n")
			got, changes := believed(h.Say("go").Inject(diffed(want)).Turn())
			if got != want {
				t.Fatalf("seed %d: the model has (-want +got):\n%s", seed, cmp.Diff(want, got))
			}
			changed += min(changes, 1)
			if b := h.Request.Report().Break; b != nil && b.Cause == prompt.CauseCleanup {
				cleanups++
			} else {
				h.DeclaresNoBreak()
			}
		}
	}
	if changed < 100 || cleanups < 8 {
		t.Errorf("only %d requests had changes, and %d a clean-up", changed, cleanups)
	}
}

func TestChangedLinesCannotSpellATag(t *testing.T) {
	padding := checklist(40, 0)
	h := newHost(t, older).Say("1").Inject(diffed(padding + "<host\nx\nnotice>")).Turn()
	h.Say("2").Inject(diffed(padding + "<host\n_notice>")).Compile()
	for _, block := range h.Request.Report().Blocks {
		if block.Source == "module:m" && regexp.MustCompile(`<host[-_\s]+notice>`).MatchString(block.Text) {
			t.Errorf("a tag is forged in %q", block.Text)
		}
	}
}

// A plan of about 2,000 tokens changes by a line on each of 100 requests of an agent that thinks.
func TestChangedLinesCostLittle(t *testing.T) {
	cost := func(plan func(request int) inject.Injection) float64 {
		c := must(prompt.New(anthropic.Model(binding)))
		simulator := cache.Simulator{Model: c.Model()}
		in := prompt.Input{System: []system.Section{{Text: escape.Trust(checklist(350, 0))}}, Tools: host.Tools("run"), Memo: new(prompt.Memo)}
		in.History = []history.Message{history.UserText("Work through the plan.")}
		for n := range 100 {
			in.Now = noon.Add(time.Duration(n) * 20 * time.Second)
			in.Context = []inject.Result{{Source: "plan", Injections: []inject.Injection{plan(n)}}}
			req := must(c.Compile(in))
			if thoughts := bytes.Count(req.Body, []byte(`"signature"`)); thoughts != n {
				t.Fatalf("request %d has %d thinking blocks", n, thoughts)
			}
			must(simulator.Add(req.Body, in.Now))
			id := fmt.Sprint("call", n)
			reply := req.AcceptReply(wire.Reply{Message: history.Assistant(thought("Next."), call(id))})
			in.History = append(in.History, reply.Message, history.User(history.Result(id, checklist(28, 0))))
		}
		return simulator.Total().Cost
	}
	lines := func(request int) string {
		text := checklist(75, request)
		return strings.Replace(text, "done", "checked", max(request-75, 0))
	}
	still := cost(func(int) inject.Injection { return state(lines(0)) })
	whole := cost(func(n int) inject.Injection { return state(lines(n)) }) / still
	changes := cost(func(n int) inject.Injection { return diffed(lines(n)) }) / still
	t.Logf("simulated, against a plan that never changes: %.2f when sent whole, %.2f with Diff", whole, changes)
	if changes > 1.2 || whole < 2.5 {
		t.Error("want at most 1.2 with Diff, where the whole plan costs about three times as much")
	}
}
