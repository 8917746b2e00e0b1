package cache_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/wire"
)

func mixed(t *testing.T, m wire.Model, log ...prompt) []cache.Step {
	t.Helper()
	s := &cache.Simulator{Model: m, Count: countWords}
	var steps []cache.Step
	for _, p := range log {
		step, err := s.AddTo("", p.body(m), time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		steps = append(steps, step)
	}
	return steps
}

// outline spells each step as its conversation and the cause of any break.
func outline(steps []cache.Step) string {
	var out []string
	for _, step := range steps {
		text := fmt.Sprint(step.Conversation)
		if step.Break != nil {
			text += ":" + string(step.Break.Cause)
		}
		out = append(out, text)
	}
	return fmt.Sprint(out)
}

func TestMixedTraffic(t *testing.T) {
	hi, ok, next, more := ask("hi"), say("ok"), ask("next"), ask("more")
	apples, boats, red, wet := ask("apples"), ask("boats"), say("red"), say("wet")
	title := func(turns ...turn) prompt { return prompt{system: []string{"Write a title."}, turns: turns} }
	at := func(minute int, turns ...turn) prompt {
		return base(turns...).withSystem(fmt.Sprint("It is 09:0", minute))
	}
	const plan = "<plan>on</plan>"

	for _, tc := range []struct {
		name string
		log  []prompt
		want string
	}{
		{"two chats", []prompt{base(apples), base(boats), base(apples, red, next), base(boats, wet, next)}, "[1 2 1 2]"},
		{"the same replies", []prompt{base(apples), base(boats), base(apples, ok, next), base(boats, ok, next)}, "[1 2 1 2]"},
		{"the same opening", []prompt{base(hi), base(hi), base(hi, red, apples), base(hi, wet, boats)}, "[1 2 2 1]"},
		{"the same opening later", []prompt{base(hi), base(hi, red, apples), base(hi), base(hi, wet, boats)}, "[1 1 2 2]"},
		{"a shared first block", []prompt{base(hi, apples), base(hi, boats), base(hi, apples, ok, next)}, "[1 2 1]"},
		{"numbered openings", []prompt{base(ask("task 1")), base(ask("task 2")), base(ask("task 1"), ok, next)}, "[1 2 1]"},
		{"a log that starts midway", []prompt{base(apples, red, next), base(boats, wet, more), base(apples, red, next, ok, more)}, "[1 2 1]"},
		{"a title first", []prompt{title(apples), base(apples), base(apples, red, next)}, "[1 2 2]"},
		{"a title with the history", []prompt{base(apples), title(apples, red, ask("Go.")), base(apples, red, next)}, "[1 2 1]"},
		{"a side request that extends", []prompt{base(apples), base(apples, red, ask("[Suggest a reply]")), base(apples, red, next)}, "[1 1 1]"},
		{"a side request before the reply", []prompt{base(hi, ok, apples), base(hi, ok, apples, ask("Sum up.")), base(hi, ok, apples, red, next)}, "[1 1 1]"},
		{"a regenerated reply", []prompt{base(apples, red, next), base(apples, wet, more)}, "[1 1]"},

		{"a clock in both", []prompt{at(0, apples), at(1, boats), at(2, apples, ok, next), at(3, boats, ok, next)},
			"[1 2 1:changing_value 2:changing_value]"},
		{"a clock and a title", []prompt{at(0, apples), title(apples, red, ask("Go.")), at(1, apples, red, next)}, "[1 2 1:changing_value]"},
		{"an edit in one", []prompt{base(apples, red, next), base(boats), base(apples, say("green"), next, ok, more), base(boats, wet, next)},
			"[1 2 1:history_edited 2]"},
		{"an injection that moves", []prompt{base(apples, ask(plan)), base(boats), base(apples, red, next, ask(plan))}, "[1 2 1:moved_injection]"},
		{"an injection in the opening", []prompt{base(ask("hi\n\n" + plan)), base(hi, ok, ask("next\n\n"+plan))}, "[1 1:moved_injection]"},
		{"steps that are dropped", []prompt{base(apples, red, next, ok, more), base(apples, wet, boats)}, "[1 1:history_edited]"},
		{"a window", []prompt{base(apples, red, next, ok, more), base(boats), base(next, ok, more, wet, hi)}, "[1 2 1:trimmed]"},
		{"a tool that comes and goes", []prompt{base(apples), base(apples, red, next).withTools("read"), base(apples, red, next, ok, more)},
			"[1 1:tools_changed 1]"},
	} {
		for _, m := range models {
			if got := outline(mixed(t, m, tc.log...)); got != tc.want {
				t.Errorf("%s, %s: got %s, want %s", tc.name, m.Format.Name(), got, tc.want)
			}
		}
	}
}

func TestCostsBetweenConversationsAreAdvice(t *testing.T) {
	rules := words("rule", 2000)
	first := base(user(long.mark("5m"))).withSystem(rules + " at 1")
	for want, p := range map[cache.Cause]prompt{
		cache.ChangingValue: base(user(short.mark("5m"))).withSystem(rules + " at 2"),
		cache.MissingMarker: base(user(short.mark("5m"))).withSystem(rules + " at 1"),
		cache.SideRequest:   bare(user(long), reply, user(short.mark("5m"))),
	} {
		got := mixed(t, claude, first, p)[1]
		if got.Break != nil || !slices.Equal(causes(got), []cache.Cause{want}) || got.Read != 0 || got.Repeated < 2000 || got.Repeated > 2600 {
			t.Errorf("got %+v, want advice on %s and about 2,000 tokens repeated", got, want)
		}
	}
}

func TestNamesKeepConversationsApart(t *testing.T) {
	s := &cache.Simulator{Model: claude}
	var steps []cache.Step
	for i, name := range []string{"a", "b", "a"} {
		step, err := s.AddTo(name, base(ask("hi"), say("ok"), ask("next")).withSystem(fmt.Sprint("at ", i)).body(claude), time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		steps = append(steps, step)
	}
	if got, want := outline(steps), "[1 2 1:changing_value]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// In any order, each conversation gets the breaks and the reads that it gets alone.
func TestInterleavingChangesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, m := range []wire.Model{claude, responses, chat} {
		var logs [][]prompt
		var alone [][]cache.Step
		for c := range 12 {
			var log []prompt
			turns := []turn{ask(words(fmt.Sprint("topic", string(rune('a'+c))), 1500))}
			for i := range 8 {
				if i > 2 && rng.IntN(4) == 0 {
					turns[2] = ask(fmt.Sprint("edited ", c, " ", i))
				}
				log = append(log, bare(slices.Clone(turns)...).with(`"cache_control":{"type":"ephemeral"}`))
				turns = append(turns, say("ok"), ask([]string{"go on", fmt.Sprint("question ", c, " ", i)}[rng.IntN(2)]))
			}
			logs, alone = append(logs, log), append(alone, simulate(t, m, log...))
		}
		s := &cache.Simulator{Model: m, Count: countWords}
		for range 400 {
			c := rng.IntN(len(logs))
			if len(logs[c]) == 0 {
				continue
			}
			got, err := s.AddTo("", logs[c][0].body(m), time.Time{})
			want := alone[c][0]
			if err != nil || got.Bill != want.Bill || (got.Break == nil) != (want.Break == nil) || got.Break != nil && *got.Break != *want.Break {
				t.Fatalf("%s: got %+v, %v, %v; alone it is %+v, %v", m.ID, got, got.Break, err, want, want.Break)
			}
			logs[c], alone[c] = logs[c][1:], alone[c][1:]
		}
	}
}

func TestMoreConversationsThanAreRemembered(t *testing.T) {
	const conversations = 1100
	s := &cache.Simulator{Model: claude}
	for _, later := range [][]turn{nil, {say("ok"), ask("next")}} {
		for c := range conversations {
			step, err := s.AddTo("", bare(append([]turn{ask(fmt.Sprint("task ", c))}, later...)...).body(claude), time.Time{})
			if err != nil || step.Break != nil || step.Conversation != c+1 {
				t.Fatalf("conversation %d: got %+v, %v", c+1, step, err)
			}
		}
	}
}

func TestBreakInAConversationThatIsNotRecent(t *testing.T) {
	const conversations = 100
	var log []prompt
	for c := range conversations {
		log = append(log, base(ask(words(fmt.Sprint("topic", c), 20))))
	}
	log = append(log, base(ask(words("topic7", 20)), say("ok"), ask("next")).withTools("read"))
	if got, want := outline(mixed(t, claude, log...)[conversations:]), "[8:tools_changed]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
