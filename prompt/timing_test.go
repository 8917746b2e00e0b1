package prompt_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/wire"
)

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// timedHost returns a host of one of Anthropic's models that sets the time.
func timedHost(t *testing.T, id string, opts ...prompt.Option) *host.Host {
	for _, to := range host.Targets() {
		if to.Model.ID == id {
			h := host.New(t, to, opts...)
			h.Now = noon
			return h
		}
	}
	t.Fatalf("no target %q", id)
	return nil
}

const unbound = "claude-sonnet-4-6" // does not bind thinking

func wait(h *host.Host, d time.Duration) *host.Host {
	h.Now = h.Now.Add(d)
	return h
}

// sizedState returns state of about so many tokens.
func sizedState(label string, tokens int) inject.Injection {
	return inject.Injection{Text: label + strings.Repeat(" abc", tokens)}
}

func shows(h *host.Host, text string) bool { return bytes.Contains(h.Request.Body, []byte(text)) }

func TestColdCache(t *testing.T) {
	for name, c := range map[string]struct {
		now, warmed time.Time
		ttl         time.Duration
		cold        bool
	}{
		"within the lifetime":       {now: noon.Add(5 * time.Minute)},
		"past it":                   {now: noon.Add(6 * time.Minute), cold: true},
		"within the host's":         {now: noon.Add(59 * time.Minute), ttl: time.Hour},
		"past the host's":           {now: noon.Add(61 * time.Minute), ttl: time.Hour, cold: true},
		"no time":                   {},
		"a backward time":           {now: noon.Add(-time.Hour)},
		"kept alive":                {now: noon.Add(20 * time.Minute), warmed: noon.Add(18 * time.Minute)},
		"kept alive, but too short": {now: noon.Add(20 * time.Minute), warmed: noon.Add(9 * time.Minute), cold: true},
	} {
		t.Run(name, func(t *testing.T) {
			h := timedHost(t, binding, prompt.CacheTTL(c.ttl)).Say("a").Send().OK().Say("b")
			h.Now = c.now
			h.Warmed = c.warmed
			if report := h.Send().Extends().Request.Report(); report.Cold != c.cold {
				h.Failf("Cold = %v", report.Cold)
			}
		})
	}
}

func TestAClockThatJumpedBackDoesNotMakeTheCacheCold(t *testing.T) {
	h := timedHost(t, binding).Say("a").Send().OK()
	wait(h, -time.Hour).Say("b").Send().OK()
	if wait(h, time.Hour+time.Minute).Say("c").Send().Request.Report().Cold {
		h.Failf("the cache is called cold")
	}
}

func TestLifetime(t *testing.T) {
	const short, long = 5 * time.Minute, time.Hour
	pause, brief, night := 20*time.Minute, time.Minute, 10*time.Hour
	for name, c := range map[string]struct {
		option prompt.Option
		isChat bool
		pauses []time.Duration
		want   time.Duration
	}{
		"no pause":                  {pauses: []time.Duration{brief, brief}, want: short},
		"a pause":                   {pauses: []time.Duration{brief, pause}, want: long},
		"it stays":                  {pauses: []time.Duration{pause, brief, brief}, want: long},
		"a night":                   {pauses: []time.Duration{brief, night}, want: short},
		"a night after a pause":     {pauses: []time.Duration{pause, night}, want: long},
		"a sitting without a pause": {pauses: []time.Duration{pause, night, brief, night}, want: short},
		"a chat":                    {isChat: true, pauses: []time.Duration{pause, pause}, want: short},
		"a slow chat":               {isChat: true, pauses: []time.Duration{pause, pause, pause}, want: long},
		"the host chose":            {option: prompt.CacheTTL(short), pauses: []time.Duration{pause, pause}, want: short},
	} {
		t.Run(name, func(t *testing.T) {
			h := timedHost(t, binding, c.option).Say("a")
			if !c.isChat {
				h.Loop("x")
			}
			h.Send()
			for _, d := range c.pauses {
				wait(h.OK(), d).Say("more").Send().Extends()
			}
			if got := h.Request.Report().CacheTTL; got != c.want || shows(h, `"ttl":"1h"`) != (c.want == long) {
				h.Failf("the lifetime is %v, want %v", got, c.want)
			}
		})
	}
}

// pile leaves the state "old" superseded by "new", with a long turn between them.
func pile(h *host.Host, answer judge.Answer) *host.Host {
	h.Inject(sizedState("old", 100)).Say("a").Send().Answer(answer)
	h.Say(strings.Repeat("word ", 800)).Send().Answer(answer)
	h.Inject(sizedState("new", 100)).Say("c").Send().Extends().Answer(answer)
	return h.Say("d")
}

var (
	plainAnswer    = judge.Answer{Text: "ok"}
	thoughtfulness = judge.Answer{Text: "ok", Thinks: true}
)

func TestCleanupWhenCold(t *testing.T) {
	host.Everywhere(t, "cold", func(h *host.Host) {
		h.Now = noon
		h.Options = []prompt.Option{prompt.Strict()}
		if h.Model.Format.Name() == "openai-chat" { // where reasoning beside tools is a repair
			h.Options = append(h.Options, prompt.Effort("none"))
		}
		wait(pile(h, plainAnswer), 48*time.Hour).Send().Breaks(prompt.CauseCleanup).Declares(prompt.CauseCleanup, "module:m")
		if shows(h, "old abc") || !shows(h, "new abc") {
			h.Failf("want only the new state")
		}
		sent := h.Request.Body
		h.OK()
		replayed, err := h.Compiler().Replay(h.History, len(h.History)-1)
		if err != nil || bytes.Contains(replayed.Body, []byte("old abc")) || replayed.Report().Break.Cause != prompt.CauseCleanup {
			h.Failf("the replay of %s fails: %v", sent, err)
		}
		h.Now = time.Time{} // what was dropped stays dropped
		h.Say("e").Send().Extends()
	}, func(to host.Target) bool { return len(to.Model.Cache.Lifetimes) > 0 })
}

func TestNoCleanup(t *testing.T) {
	for name, prepare := range map[string]func(*host.Host){
		"without the time": func(h *host.Host) { pile(h, plainAnswer).Now = time.Time{} },
		"while warm":       func(h *host.Host) { pile(h, plainAnswer) },
		"while kept alive": func(h *host.Host) { wait(pile(h, plainAnswer), time.Hour).Warmed = noon.Add(58 * time.Minute) },
		"under thinking":   func(h *host.Host) { wait(pile(h, thoughtfulness), time.Hour) },
		"under the thinking of an unfinished loop": func(h *host.Host) {
			h.Options = []prompt.Option{prompt.AllowThinkingLoss()}
			pile(h, plainAnswer).Loop("x")
			wait(h, time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := timedHost(t, binding)
			prepare(h)
			if !shows(h.Send().Extends(), "old abc") {
				h.Failf("the old state is gone")
			}
		})
	}
}

func TestCleanupMayCostThinking(t *testing.T) {
	h := timedHost(t, binding, prompt.AllowThinkingLoss(), prompt.Strict())
	wait(pile(h, thoughtfulness), time.Hour).Send().Breaks(prompt.CauseCleanup).ReportsAt(wire.Info, wire.ThinkingDropped)
	h.OK().Say("e").Send().Extends()

	h = timedHost(t, unbound)
	wait(pile(h, thoughtfulness), time.Hour).Send().Breaks(prompt.CauseCleanup).ReportsNo(wire.ThinkingDropped)
}

// The old state has about 2,000 tokens, and reading them costs 200 on each request.
// About 1,050 tokens follow it, and writing those again costs about 1,200.
func TestCleanupByRent(t *testing.T) {
	h := timedHost(t, unbound).Inject(sizedState("old", 2000)).Say("a").Turn()
	h.Say(strings.Repeat("word ", 1000)).Turn().Inject(sizedState("new", 10))
	for range 6 {
		h.Say("x").Send().Extends().OK()
	}
	h.Say("x").Send().Breaks(prompt.CauseCleanup)
	if shows(h, "old abc") {
		h.Failf("the old state is still there")
	}
}

// The rent reaches the price of a clean-up after about 80 requests, but it
// would take as many again to earn that price back.
func TestSmallCopyWaitsForAFreeCleanup(t *testing.T) {
	h := timedHost(t, unbound).Inject(sizedState("old", 400)).Say("a").Turn()
	h.Memo = new(prompt.Memo)
	h.Say(strings.Repeat("word ", 1600)).Turn().Inject(sizedState("new", 10))
	for range 120 {
		h.Say("x").Send().Extends().OK()
	}
	h.Now = h.Now.Add(2 * time.Hour)
	h.Say("x").Send().Breaks(prompt.CauseCleanup)
}

func TestStateThatChangesEachTurnIsNotCached(t *testing.T) {
	h := timedHost(t, binding)
	h.Memo = new(prompt.Memo)
	for turn := range 5 {
		h.Inject(sizedState(fmt.Sprint("found", turn), 3000)).Say("question").Send()
		last := len(h.Read.Atoms) - 1
		if n := bytes.Count(h.Request.Body, []byte("found")); n != 1 || turn > 0 && h.Read.Marks[len(h.Read.Marks)-1] == last {
			h.Failf("turn %d has %d copies, and markers at %v", turn, n, h.Read.Marks)
		}
		h.ReportsNo(wire.PileUp).OK()
	}
}

func TestPileUpAdviceStaysUnderThinking(t *testing.T) {
	h := timedHost(t, binding)
	for turn := range 25 {
		h.Inject(sizedState(fmt.Sprint("found", turn), 300)).Say("question").Send().Answer(thoughtfulness)
	}
	h.Reports(wire.PileUp)
}

func TestHostsOneRequestTextExpires(t *testing.T) {
	hint := func(text string) inject.Injection {
		return inject.Injection{Trusted: escape.Trust(text), PlacedEachCompile: true}
	}
	const expiring = `"clear_at":"next_user_message"`
	h := timedHost(t, binding, prompt.Strict())
	h.Now = time.Time{}
	h.Memo = new(prompt.Memo)
	h.Inject(hint("First.")).Say("a").Loop("x")
	h.Inject(hint("Second.")).Send().Extends().Answer(thoughtfulness)
	h.Say("b").Send().Extends().ReportsNo(wire.ThinkingDropped)
	if n := bytes.Count(h.Request.Body, []byte(expiring)); n != 3 {
		h.Failf("%d of 3 requests left an expiring message", n)
	}

	untrusted := inject.Injection{Text: "Found.", PlacedEachCompile: true}
	for _, h := range []*host.Host{
		timedHost(t, binding).Inject(untrusted),
		timedHost(t, unbound).Inject(hint("Hint.")),
	} {
		if shows(h.Say("a").Send(), expiring) {
			h.Failf("want no expiring message")
		}
	}
}

func TestTimeOnAReceiptIsSmall(t *testing.T) {
	size := func(now time.Time) int {
		h := timedHost(t, binding)
		h.Now = now
		return len(h.Say("a").Turn(history.Text("ok")).History[1].Receipt)
	}
	if added := size(noon) - size(time.Time{}); added <= 0 || added > 16 {
		t.Errorf("the time adds %d bytes", added)
	}
}
