package cache_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/wire"
)

// Each message costs four tokens beside its words, so these come to round numbers.
var (
	long  = text(words("long", 1996))
	short = text(words("short", 96))
	reply = say(words("reply", 96))
)

func bare(turns ...turn) prompt { return prompt{turns: turns} }

func wantBill(t *testing.T, step cache.Step, read, written, uncached int, cost float64) {
	t.Helper()
	if step.Read != read || step.Written != written || step.Uncached != uncached || math.Abs(step.Cost-cost) > 1e-6 {
		t.Errorf("got %+v; want %d read, %d written, %d uncached, cost %v", step.Bill, read, written, uncached, cost)
	}
}

func causes(step cache.Step) []cache.Cause {
	var list []cache.Cause
	for _, a := range step.Advice {
		list = append(list, a.Cause)
	}
	return list
}

func TestMarkedCache(t *testing.T) {
	for _, m := range []wire.Model{claude, converse} {
		steps := simulate(t, m,
			bare(user(long.mark("5m"))),
			bare(user(long), reply, user(short.mark("5m"))),
			bare(user(long), reply, user(short)),
			bare(user(long.mark("5m")), reply, ask("other")),
		)
		wantBill(t, steps[0], 0, 2000, 0, 2500)
		wantBill(t, steps[1], 2000, 200, 0, 200+250)
		wantBill(t, steps[2], 0, 0, 2200, 2200)
		wantBill(t, steps[3], 2000, 0, 105, 200+105)

		mixed := simulate(t, m, bare(user(long.mark("1h")), reply, user(short.mark("5m")), reply))
		wantBill(t, mixed[0], 0, 2200, 100, 4000+250+100)

		small := simulate(t, m, bare(user(short.mark("5m"))), bare(user(short.mark("5m"))))
		wantBill(t, small[1], 0, 0, 100, 100)
	}
	top := bare(user(long)).with(`"cache_control":{"type":"ephemeral","ttl":"1h"}`)
	wantBill(t, simulate(t, claude, top)[0], 0, 2000, 0, 4000)
}

func TestLookBack(t *testing.T) {
	after := func(n int) prompt {
		parts := slices.Repeat([]part{short}, n)
		parts[n-1] = short.mark("5m")
		return bare(user(long), assistant(parts...))
	}
	for blocks, read := range map[int]int{19: 2000, 20: 0} {
		if got := simulate(t, claude, bare(user(long.mark("5m"))), after(blocks))[1]; got.Read != read {
			t.Errorf("%d blocks later: read %d, want %d", blocks, got.Read, read)
		}
	}
}

func TestLifetimes(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, tc := range []struct {
		model   wire.Model
		ttl     string
		minutes []int
		hits    []bool
	}{
		{claude, "5m", []int{0, 4, 8, 14, 15}, []bool{false, true, true, false, true}},
		{claude, "1h", []int{0, 50, 100, 161}, []bool{false, true, true, false}},
		{responses, "", []int{0, 29, 58, 89}, []bool{false, true, true, false}},
		{responses, "12h", []int{0, 700, 725, 760}, []bool{false, true, true, false}},
		{chat, "", []int{0, 4, 64}, []bool{false, true, false}},
	} {
		s := &cache.Simulator{Model: tc.model}
		if tc.ttl == "12h" {
			s.Model = withLongLifetime(tc.model)
		}
		for i, minute := range tc.minutes {
			step := add(t, s, bare(user(long.mark(tc.ttl))), start.Add(time.Duration(minute)*time.Minute))
			if step.Read > 0 != tc.hits[i] || slices.Contains(causes(step), cache.Expired) != (i > 0 && !tc.hits[i]) {
				t.Errorf("%s %s at minute %d: %+v", tc.model.ID, tc.ttl, minute, step)
			}
		}
	}
}

func withLongLifetime(m wire.Model) wire.Model {
	m.Cache.Lifetimes = []wire.Lifetime{{TTL: 30 * time.Minute, WritePrice: 1.25}, {TTL: 12 * time.Hour, WritePrice: 2.5}}
	return m
}

func TestBreakpointCache(t *testing.T) {
	steps := simulate(t, responses,
		bare(user(long)),
		bare(user(long), reply, user(short)),
		bare(user(long), reply, user(short, text("more"))), // the old ending is no longer one
	)
	wantBill(t, steps[0], 0, 2000, 0, 2500)
	wantBill(t, steps[1], 2000, 200, 0, 200+250)
	wantBill(t, steps[2], 2000, 201, 0, 200+201*1.25)

	const explicit = `"prompt_cache_options":{"mode":"explicit"}`
	steps = simulate(t, responses,
		bare(user(long)).with(explicit),
		bare(user(long.mark("30m"))).with(explicit),
		bare(user(long), reply, user(short.mark("30m"))).with(explicit), // reads only at markers
	)
	wantBill(t, steps[0], 0, 0, 2000, 2000)
	wantBill(t, steps[2], 0, 2200, 0, 2750)

	steps = simulate(t, withLongLifetime(responses),
		bare(user(long.mark("30m")), reply, user(short.mark("12h"))),
		bare(user(long.mark("12h")), reply, user(short.mark("12h"))),
	)
	wantBill(t, steps[0], 0, 2200, 0, 2200*2.5)
	wantBill(t, steps[1], 200, 2000, 0, 20+2000*2.5)
}

func TestTokenPrefixCache(t *testing.T) {
	steps := simulate(t, chat,
		bare(user(long)),
		bare(user(long), reply, user(short)),
		bare(ask(long.text+" and more")), // part of a block is read
		bare(ask("first "+long.text)),
	)
	wantBill(t, steps[0], 0, 2000, 0, 2000)
	wantBill(t, steps[1], 1920, 280, 0, 1920*chat.Cache.ReadPrice+280)
	if steps[2].Read != 1920 || steps[2].Break.Kept < 1900 || steps[3].Read != 0 {
		t.Errorf("got %+v, then %+v", steps[2], steps[3])
	}
}

func TestAdvice(t *testing.T) {
	first := bare(user(long.mark("5m")))
	var calls, results []part
	for i := range 12 {
		calls, results = append(calls, call(fmt.Sprint(i), "{}")), append(results, result(fmt.Sprint(i), "r"))
	}
	results[11] = results[11].mark("5m")
	wide := bare(user(long), assistant(calls...), user(results...))
	stepped := []turn{user(long), assistant(call("a", "{}"))}
	notes := bare(append(stepped, user(result("a", "r"), text("note one"), text("note two").mark("5m")))...)
	noteless := bare(append(stepped, user(result("a", "r")), reply, user(short.mark("5m")))...)
	marked := short.mark("5m")

	for _, tc := range []struct {
		name  string
		model wire.Model
		log   []prompt
		want  []cache.Cause
	}{
		{"sound", claude, []prompt{first, bare(user(long), reply, user(marked))}, nil},
		{"marker on a one-request note", claude, []prompt{notes, noteless}, []cache.Cause{cache.WastedMarker}},
		{"wide step", converse, []prompt{first, wide}, []cache.Cause{cache.DistantMarker}},
		{"wide step where runs are one position", claude, []prompt{first, wide}, nil},
		{"short lifetime first", claude, []prompt{bare(user(long.mark("5m"), short.mark("1h")))}, []cache.Cause{cache.LifetimeOrder}},
		{"five markers", converse, []prompt{bare(user(long, marked, marked, marked, marked, marked))}, []cache.Cause{cache.TooManyMarkers}},
		{"marker on thinking", claude, []prompt{bare(user(long), assistant(thinking("t").mark("5m")))}, []cache.Cause{cache.MisplacedMarker}},
		{"no marker", claude, []prompt{bare(user(long)), bare(user(long), reply)}, []cache.Cause{cache.MissingMarker}},
		{"history unmarked", claude, []prompt{bare(user(long.mark("5m"), long)), bare(user(long.mark("5m"), long), reply)}, []cache.Cause{cache.MissingMarker}},
		{"none needed", responses, []prompt{bare(user(long)), bare(user(long), reply, user(short))}, nil},
		{"too short", claude, []prompt{bare(user(marked))}, []cache.Cause{cache.BelowMinimum}},
		{"stored content", flash, []prompt{bare(user(short)).with(`"cachedContent":"c"`)}, []cache.Cause{cache.HeldByProvider}},
	} {
		steps := simulate(t, tc.model, tc.log...)
		last := steps[len(steps)-1]
		if !slices.Equal(causes(last), tc.want) || slices.ContainsFunc(last.Advice, func(a cache.Advice) bool { return a.Fix == "" || a.Path == "" }) {
			t.Errorf("%s: got %v, want %v", tc.name, last.Advice, tc.want)
		}
		if last.Break != nil && !slices.Contains(tc.want, cache.WastedMarker) {
			t.Errorf("%s: markers made a break: %v", tc.name, last.Break)
		}
	}
}

func TestInterruptedConversationResumes(t *testing.T) {
	a1, b1 := base(ask("apples")), base(ask("boats"))
	a2, b2 := base(ask("apples"), say("red"), ask("and?")), base(ask("boats"), say("wet"), ask("so?"))
	var got []bool
	for _, step := range simulate(t, claude, a1, b1, a2, b2, b2.withTools(), b2) {
		got = append(got, step.Break != nil)
	}
	if want := []bool{false, true, false, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("breaks %v, want %v", got, want)
	}
}

func TestModelFromBody(t *testing.T) {
	s := cache.Simulator{Model: anthropic.Model(""), Count: countWords}
	for id, written := range map[string]int{"claude-sonnet-4-6": 2000, "claude-haiku-4-5": 0} {
		step, err := s.Add(bare(user(long.mark("5m"))).body(anthropic.Model(id)), time.Time{})
		if err != nil || step.Model != id || step.Written != written {
			t.Errorf("%s: got %+v, %v; want %d written", id, step, err, written)
		}
	}
}

func TestTotal(t *testing.T) {
	counted := 0
	s := &cache.Simulator{Model: claude, Count: func(text string) int { counted++; return countWords(text) }}
	p := bare(user(long.mark("5m")))
	add(t, s, p, time.Time{})
	if _, err := s.Add([]byte("{"), time.Time{}); err == nil {
		t.Error("a damaged body was accepted")
	}
	add(t, s, p, time.Time{})
	if want := (cache.Bill{Input: 4000, Read: 2000, Written: 2000, Cost: 2700}); s.Total() != want || want.Relative() != 0.675 || counted != 1 {
		t.Errorf("total %+v after %d counts; want %+v after 1", s.Total(), counted, want)
	}
}

func TestStepsDoNotKeepBodiesAlive(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	s := &cache.Simulator{Model: claude}
	history, start := ask(words("history", 64<<10)), heap()
	var steps []cache.Step
	for i := range 60 {
		steps = append(steps, add(t, s, base(history).withSystem(fmt.Sprint("at ", i)), time.Time{}))
	}
	if grown := heap() - start; grown > 5<<20 {
		t.Errorf("60 bodies of half a megabyte left %d bytes", grown)
	}
	runtime.KeepAlive(steps)
	runtime.KeepAlive(s)
}

func TestThinkingThatTheProviderStrips(t *testing.T) {
	m := claude
	m.Cache.StripsThinking = true
	loop := func(last part, thought ...part) []turn {
		return []turn{user(long.mark("5m")), assistant(append(thought, call("a", "{}"))...), user(last)}
	}
	done, thought := result("a", "r"), thinking("hm")
	for _, sent := range [][]part{{thought}, nil} {
		steps := simulate(t, m, bare(loop(done.mark("5m"), thought)...), bare(append(loop(done, sent...), reply, user(short.mark("5m")))...))
		if got := steps[1]; got.Break != nil || got.Read != 2000 || !slices.Equal(causes(got), []cache.Cause{cache.ThinkingStripped}) {
			t.Errorf("with %d thinking blocks sent again: %+v", len(sent), got)
		}
	}
	noted := append(loop(done, thought), ask("note"))
	if b := simulate(t, m, bare(noted...), bare(loop(done, thought)...))[1].Break; b == nil || b.Cause != cache.MovedInjection {
		t.Errorf("got %v, want a moved injection", b)
	}
	// Inside the loop the thinking is still shown.
	if b := simulate(t, m, bare(loop(done, thought)...), bare(loop(done)...))[1].Break; b == nil || b.Cause != cache.ThinkingDropped {
		t.Errorf("got %v, want dropped thinking", b)
	}
}

func TestLateInstructions(t *testing.T) {
	log := []prompt{bare(user(long)).with(`"instructions":"at 1"`), bare(user(long)).with(`"instructions":"at 2"`)}
	if got := simulate(t, responses, log...)[1]; got.Break == nil || got.Break.Path != "instructions" || got.Read != 0 {
		t.Errorf("before the input: %+v", got)
	}
	m := responses
	m.Cache.LateInstructions = true
	if got := simulate(t, m, log...)[1]; got.Break != nil || got.Read != 2000 || got.Uncached != 2 {
		t.Errorf("after the input: %+v", got)
	}
}
