package cache_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/wire"
)

func TestLongerLifetimeAfterAShortHit(t *testing.T) {
	steps := simulate(t, claude,
		bare(user(long.mark("5m"))),
		bare(user(long), reply, user(short.mark("1h"))),
		bare(user(long), reply, user(short), reply, user(short.mark("1h"))),
		bare(user(long), reply, user(short), reply, user(short), reply, user(short.mark("5m"))),
		bare(user(long), reply, user(short), reply, user(short), reply, user(short), reply, user(short.mark("1h"))),
	)
	wantBill(t, steps[1], 0, 2200, 0, 4400)
	wantBill(t, steps[2], 2200, 200, 0, 220+400)
	wantBill(t, steps[3], 2400, 200, 0, 240+250)
	wantBill(t, steps[4], 2400, 400, 0, 240+800) // what an hour's entry holds is still read

	steps = simulate(t, claude,
		bare(user(long), reply, user(short.mark("5m"))),
		bare(user(long.mark("1h")), reply, user(short.mark("5m"))),
	)
	wantBill(t, steps[1], 200, 2000, 0, 20+4000)
}

func TestUsageLeadsToMoney(t *testing.T) {
	m := claude
	m.Price = wire.Price{Input: 1, Output: 5, Step: 2250, StepInput: 5, StepOutput: 25}
	steps := simulate(t, m,
		bare(user(long.mark("1h")), reply, user(short.mark("5m"))),
		bare(user(long.mark("1h")), reply, user(short.mark("5m")), reply),
	)
	for i, want := range []float64{(2000*2 + 200*1.25) / 1e6, 5 * (220 + 100) / 1e6} {
		if got, known := m.Cost(steps[i].Usage); !known || math.Abs(got-want) > 1e-12 {
			t.Errorf("request %d: $%v for %+v, want $%v", i, got, steps[i].Usage, want)
		}
	}
}

func TestKeepAliveCostsARead(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for m, warm := range map[*wire.Model]string{&claude: `"stream":false`, &responses: `"prompt_cache_options":{"prewarm":true}`} {
		s := &cache.Simulator{Model: *m, Count: countWords}
		pause := m.Cache.Lifetimes[0].TTL * 9 / 10
		add(t, s, bare(user(long.mark("5m"))).with(`"stream":true`), start)
		kept := add(t, s, bare(user(long.mark("5m"))).with(warm), start.Add(pause))
		wantBill(t, kept, 2000, 0, 0, 200)
		if next := add(t, s, bare(user(long), reply, user(short.mark("5m"))), start.Add(2*pause)); next.Read != 2000 || next.Break != nil {
			t.Errorf("%s: after a keep-alive: %+v", m.ID, next)
		}
	}
}

func TestSmallTurnsOnGemini4(t *testing.T) {
	first := []turn{user(long), user(long), user(long)}
	for id, want := range map[string][2]int{"gemini-4-argon": {6000 - 2050, 6200}, "gemini-3.5-flash": {6000, 6200}} {
		second := append(first[:3:3], reply, user(short))
		steps := simulate(t, gemini.Model(id), bare(first...), bare(second...), bare(append(second, reply, user(long))...))
		if got := [2]int{steps[1].Read, steps[2].Read}; got != want {
			t.Errorf("%s: read %v, want %v", id, got, want)
		}
	}
}

func TestWhatConversationsShare(t *testing.T) {
	opening := func(question string) prompt { return bare(user(long.mark("5m")), ask(question)) }
	for _, tc := range []struct {
		name          string
		first, second wire.Model
		keys          [2]string
		hit           bool
	}{
		{"one model", claude, claude, [2]string{}, true},
		{"two models that no body names", flash, gemini.Model("gemini-2.5-pro"), [2]string{}, false},
		{"one cache key", responses, responses, [2]string{"a", "a"}, true},
		{"two cache keys", chat, chat, [2]string{"a", "b"}, false},
	} {
		var s cache.Simulator
		var step cache.Step
		for i, m := range []wire.Model{tc.first, tc.second} {
			m.Cache.MinTokens = 1024
			s.Model = m
			m.ID = ""
			body := opening(fmt.Sprint("question ", i)).with(fmt.Sprintf(`"prompt_cache_key":%q`, tc.keys[i])).body(m)
			step, _ = s.AddTo("", body, time.Time{})
		}
		if step.Input == 0 || step.Read > 0 != tc.hit {
			t.Errorf("%s: got %+v", tc.name, step)
		}
	}
}

func TestNewerClaudeNeedsMoreTokens(t *testing.T) {
	size := func(id string) float64 {
		return float64(add(t, &cache.Simulator{Model: anthropic.Model(id)}, bare(user(long)), time.Time{}).Input)
	}
	if ratio := size("claude-haiku-5-5") / size("claude-haiku-4-5"); ratio < 1.25 || ratio > 1.45 {
		t.Errorf("the ratio is %.2f", ratio)
	}
}

func TestClaudeDefaults(t *testing.T) {
	const medium, high = `"output_config":{"effort":"medium"}`, `"output_config":{"effort":"high"}`
	const adaptive, disabled = `"thinking":{"type":"adaptive"}`, `"thinking":{"type":"disabled"}`
	for id, defaults := range map[string][2]string{
		"claude-opus-5-5":   {medium, adaptive},
		"claude-haiku-5-5":  {medium, adaptive},
		"claude-fable-5-1":  {high, adaptive},
		"claude-opus-4-8":   {high, disabled},
		"claude-sonnet-4-6": {high, disabled},
	} {
		m, p := anthropic.Model(id), base(ask("hi"))
		for _, setting := range []string{medium, high, adaptive, disabled} {
			b, err := cache.Explain(m, p.body(m), p.with(setting).body(m))
			if isDefault := setting == defaults[0] || setting == defaults[1]; err != nil || isDefault != (b == nil) {
				t.Errorf("%s with %s: got %v, %v", id, setting, b, err)
			}
		}
	}
}

// BenchmarkSimulator reports the time for one request of a conversation that grows to 300 messages.
func BenchmarkSimulator(b *testing.B) {
	for _, m := range []wire.Model{claude, responses, chat} {
		b.Run(m.Format.Name(), func(b *testing.B) {
			var bodies [][]byte
			turns := []turn{user(long)}
			for i := range 150 {
				id := fmt.Sprint("call", i)
				turns = append(turns, assistant(call(id, `{"path":"a"}`)), user(result(id, words("line", 100))))
				bodies = append(bodies, base(turns...).with(`"cache_control":{"type":"ephemeral"}`).body(m))
			}
			b.SetBytes(int64(len(bodies[len(bodies)/2])))
			b.ReportAllocs()
			var s *cache.Simulator
			for i := 0; b.Loop(); i++ {
				if i%len(bodies) == 0 {
					s = &cache.Simulator{Model: m}
				}
				if _, err := s.Add(bodies[i%len(bodies)], time.Time{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
