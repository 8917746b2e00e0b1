package cache_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/wire"
)

func TestPlantedFaults(t *testing.T) {
	hi, ok, next := ask("hi"), say("ok"), ask("next")
	goes := base(hi, ok, next)
	step := func(args, output string) []turn {
		return []turn{hi, assistant(call("a", args)), user(result("a", output))}
	}
	then := func(turns []turn) prompt { return base(append(turns, ok, next)...) }
	window := func(from, to int) prompt {
		var turns []turn
		for i := from; i < to; i++ {
			turns = append(turns, ask(fmt.Sprint("question ", i)), ok)
		}
		return base(turns[:len(turns)-1]...)
	}
	const plan = "<plan>mode on</plan>"

	for _, tc := range []struct {
		name          string
		before, after prompt
		want          cache.Cause
	}{
		{"clock", base(hi).withSystem("rules, 09:00"), goes.withSystem("rules, 09:01"), cache.ChangingValue},
		{"clock in the last section", base(hi).withSystem("rules", "It is Monday 9:59 PM"), goes.withSystem("rules", "It is Tuesday 10:00 AM"), cache.ChangingValue},
		{"id", base(hi).withSystem("Trace 5f0c-9a1e.\nrules"), goes.withSystem("Trace 77ab-03dd.\nrules"), cache.ChangingValue},
		{"sender", base(hi).withSystem("rules\nSender: Ada"), goes.withSystem("rules\nSender: Grace"), cache.ChangingValue},
		{"clock in the first message", base(ask("[09:00] hi"), ok, next), base(ask("[09:01] hi"), ok, next, ok, hi), cache.ChangingValue},

		{"tool order", base(hi).withTools("c", "a", "b"), goes.withTools("b", "c", "a"), cache.Reordered},
		{"section order", base(hi).withSystem("one", "two"), goes.withSystem("two", "one"), cache.Reordered},
		{"section order in one block", base(hi).withSystem("one\n\ntwo"), goes.withSystem("two\n\none"), cache.Reordered},
		{"racing hooks", base(user(text("hi"), text("x"), text("y"))), base(user(text("hi"), text("y"), text("x")), ok, next), cache.Reordered},

		{"sorted keys", base(step(`{"z":1,"id":2}`, "r")...), then(step(`{"id":2,"z":1}`, "r")), cache.Reencoded},
		{"rounded digits", base(step(`{"id":9007199254740993}`, "r")...), then(step(`{"id":9007199254740992}`, "r")), cache.Reencoded},
		{"JSON in a result", base(step(`{}`, `{"b": 1, "a": 2}`)...), then(step(`{}`, `{"a":2,"b":1}`)), cache.Reencoded},

		{"injection vanishes", base(user(text("hi"), text("plan mode"))), goes, cache.MovedInjection},
		{"injection follows the tail", base(hi, ask(plan)), base(hi, ok, next, ask(plan)), cache.MovedInjection},
		{"injection before the newest turn", base(ask(plan), hi), base(hi, ok, ask(plan), next), cache.MovedInjection},
		{"injection joined to the text", base(ask("hi\n\n" + plan)), base(hi, ok, ask("next\n\n"+plan)), cache.MovedInjection},
		{"injection updated in place", base(ask(plan), hi), base(ask("<plan>mode off</plan>"), hi, ok, next), cache.MovedInjection},
		{"queued message unwrapped", base(hi, ok, ask("Sent while you worked: next")), base(hi, ok, next, ok, hi), cache.MovedInjection},
		{"reminder in a result", base(step(`{}`, "r\n\n"+plan)...), then(step(`{}`, "r")), cache.MovedInjection},

		{"rules file edited", goes.withSystem("Use tabs.\nBe kind."), base(hi, ok, next, ok, ask("again")).withSystem("Use spaces.\nBe kind."), cache.SystemEdited},
		{"only line edited", base(hi).withSystem("Use tabs."), goes.withSystem("Use spaces."), cache.SystemEdited},
		{"reply stored differently", goes, base(hi, say("okay"), next, ok, hi), cache.HistoryEdited},
		{"rewound", goes, base(hi), cache.HistoryEdited},

		{"tool discovered", base(hi).withTools("a", "b"), goes.withTools("a", "b", "c"), cache.ToolsChanged},
		{"tool withdrawn", base(hi).withTools("a", "b"), goes.withTools("b"), cache.ToolsChanged},

		{"sliding turns", window(0, 10), window(1, 11), cache.Trimmed},
		{"sliding messages", goes, base(ok, next, say("yes"), ask("more")), cache.Trimmed},
		{"summary in place of old turns", window(0, 10), base(append([]turn{ask("So far: much."), ok}, window(8, 11).turns...)...), cache.Trimmed},
		{"sliding images", base(user(text("hi"), image("AAAA")), ok, user(image("BBBB"))), base(hi, ok, user(image("BBBB")), ok, next), cache.Trimmed},
		{"image replaced by a note", base(user(image("AAAA")), ok, next), base(ask("(image)"), ok, next, ok, hi), cache.Trimmed},
		{"shared result budget", base(step(`{}`, words("line", 90))...), then(step(`{}`, words("line", 40)+"…")), cache.Trimmed},

		{"summary without tools", base(step(`{}`, "r")...), base(append(step(`{}`, "r"), ask("Sum it up."))...).withTools(), cache.SideRequest},
		{"summary with its own system prompt", goes, base(hi, ok, next, ok, ask("Go.")).withSystem("You write summaries."), cache.SideRequest},
		{"pasted transcript", goes, base(ask("user: hi\nassistant: ok")).withSystem("Give it a title.").withTools(), cache.SideRequest},

		{"late system text as a block", base(hi), goes.withSystem("Follow the rules.", "budget low"), cache.HoistedSystem},
		{"late system text joined", base(hi), goes.withSystem("Follow the rules.\n\nbudget low"), cache.HoistedSystem},
		{"late system text alone", base(hi).withSystem(), goes.withSystem("budget low"), cache.HoistedSystem},

		{"thinking dropped", base(hi, assistant(thinking("hm"), text("ok")), next), base(hi, ok, next, ok, hi), cache.ThinkingDropped},
		{"another conversation", goes, base(ask("Who are you?")), cache.NewConversation},
		{"another agent with its own settings", goes, base(ask("Who are you?")).with(`"speed":"fast","service_tier":"flex"`), cache.NewConversation},
		{"another agent", goes, base(ask("Who are you?")).withTools("search"), cache.NewConversation},
	} {
		for _, m := range models {
			t.Run(tc.name+"/"+m.Format.Name(), func(t *testing.T) {
				// The fault is in the middle of a log that is otherwise sound.
				opening, closing := tc.before, tc.after
				opening.turns = opening.turns[:1]
				closing.turns = append(slices.Clone(closing.turns), say("fine"), ask("bye"))
				steps := simulate(t, m, opening, tc.before, tc.after, closing)
				for i, step := range steps {
					if (step.Break != nil) != (i == 2) {
						t.Fatalf("request %d has break %v", i, step.Break)
					}
				}
				b := steps[2].Break
				if b.Cause != tc.want || b.Fix == "" || b.Lost <= 0 || b.Kept+b.Lost != steps[1].Input || b.Before == b.After {
					t.Errorf("got %v\nwant %s, with a fix, two excerpts and a share of %d tokens", b, tc.want, steps[1].Input)
				}
			})
		}
	}
}

func TestNoBreak(t *testing.T) {
	const hi = `{"role":"user","content":"hi"}`
	const more = `{"role":"assistant","content":"ok"},{"role":"user","content":"next"}`
	const tool = `{"name":"a","input_schema":{"type":"object"}}`
	for _, tc := range []struct {
		name          string
		model         wire.Model
		before, after string
	}{
		{"marker moved", claude,
			`{"messages":[{"role":"user","content":[{"type":"text","text":"hi","cache_control":{"type":"ephemeral"}}]}]}`,
			`{"cache_control":{"type":"ephemeral"},"messages":[` + hi + `,` + more + `]}`},
		{"cache point moved", converse,
			`{"messages":[{"role":"user","content":[{"text":"hi"},{"cachePoint":{"type":"default"}}]}]}`,
			`{"messages":[{"role":"user","content":[{"text":"hi"}]},{"role":"user","content":[{"text":"x"},{"cachePoint":{"type":"default"}}]}]}`},
		{"marker inside an output", responses,
			`{"input":[{"type":"function_call_output","call_id":"a","output":[{"type":"input_text","text":"r","prompt_cache_breakpoint":{"mode":"explicit"}}]}]}`,
			`{"input":[{"type":"function_call_output","call_id":"a","output":"r","status":"completed","id":"fc_1"}]}`},
		{"string or block", claude,
			`{"system":"s","messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"r","is_error":false}]}]}`,
			`{"system":[{"text":"s","type":"text"}],"messages":[{"content":[{"content":[{"type":"text","text":"r"}],"tool_use_id":"a","type":"tool_result"}],"role":"user"}]}`},
		{"input as a string", responses, `{"input":"hi"}`, `{"input":[{"type":"message","role":"user","content":[{"type":"input_text","text":"hi"}]},` + more + `]}`},
		{"spacing and escapes", claude,
			`{"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"n","input":{"é":"<a/>"}}]}]}`,
			"\ufeff{ \"messages\" : [\r\n" + `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"n","input":{ "\u00e9": "\u003ca\/>" }}]}]}`},
		{"neighbours merged", claude, `{"messages":[` + hi + `,` + hi + `]}`,
			`{"messages":[{"role":"user","content":[{"type":"text","text":"hi"},{"type":"text","text":"hi"}]}]}`},
		{"deferred tool", claude, `{"tools":[` + tool + `],"messages":[` + hi + `]}`,
			`{"tools":[` + tool + `,{"name":"b","defer_loading":true}],"messages":[` + hi + `,{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_reference","name":"b"}}]}]}`},
		{"allowed tools", responses, `{"input":"hi"}`, `{"input":"hi","tool_choice":{"type":"allowed_tools","mode":"auto","tools":[]}}`},
		{"cleared message", claude, `{"messages":[` + hi + `,{"role":"system","clear_at":"next_user_message","content":"now"}]}`,
			`{"messages":[` + hi + `,{"role":"system","clear_at":"next_user_message","content":"now"},` + more + `]}`},
		{"other settings", claude, `{"max_tokens":1,"messages":[` + hi + `]}`,
			`{"max_tokens":2,"stream":true,"temperature":0,"tool_choice":{"type":"auto"},"thinking":{"type":"disabled"},"messages":[` + hi + `]}`},
		{"defaults", responses, `{"input":"hi"}`, `{"input":"hi","parallel_tool_calls":true,"service_tier":"auto","text":{"format":{"type":"text"},"verbosity":"medium"},"reasoning":{"effort":null}}`},
		{"null content", chat, `{"messages":[{"role":"assistant","content":null,"refusal":null,"tool_calls":[{"id":"a","index":0}]}]}`,
			`{"messages":[{"role":"assistant","content":"","tool_calls":[{"id":"a"}]}]}`},
		{"snake case", flash, `{"system_instruction":{"parts":{"text":"s"}},"contents":[{"parts":[{"inline_data":{"mime_type":"a/b","data":"AA"}}]}]}`,
			`{"systemInstruction":{"parts":[{"text":"s"}]},"contents":[{"role":"user","parts":[{"inlineData":{"data":"AA","mimeType":"a/b"}}]}]}`},
		{"history held by the provider", responses, `{"input":"hi"}`, `{"previous_response_id":"resp_1","input":"next"}`},
	} {
		if b, err := cache.Explain(tc.model, []byte(tc.before), []byte(tc.after)); b != nil || err != nil {
			t.Errorf("%s: got %v, %v; want no break", tc.name, b, err)
		}
	}
}

func TestPaths(t *testing.T) {
	hi := base(ask("hi"))
	replace := func(m wire.Model, p prompt, old, with string) [2]string {
		return [2]string{string(p.body(m)), strings.Replace(string(p.body(m)), old, with, 1)}
	}
	pair := func(m wire.Model, a, b prompt) [2]string { return [2]string{string(a.body(m)), string(b.body(m))} }
	called := base(ask("hi"), assistant(call("a", `{"a b":{"x":1,"y":2}}`)))
	for _, tc := range []struct {
		model  wire.Model
		bodies [2]string
		cause  cache.Cause
		path   string
	}{
		{claude, replace(claude, hi, "rules", "laws"), cache.SystemEdited, "system[0].text"},
		{chat, replace(chat, hi, "rules", "laws"), cache.SystemEdited, "messages[0].content"},
		{flash, replace(flash, hi, "rules", "laws"), cache.SystemEdited, "systemInstruction.parts[0].text"},
		{claude, replace(claude, called, `"x":1,"y":2`, `"y":2,"x":1`), cache.Reencoded, `messages[1].content[0].input["a b"]`},
		{chat, replace(chat, called, `:1,`, `: 1, `), cache.Reencoded, "messages[2].tool_calls[0].function.arguments"},
		{converse, replace(converse, hi, "object", "array"), cache.ToolsChanged, "toolConfig.tools[0].toolSpec.inputSchema.json.type"},
		{claude, [2]string{
			`{"tools":[{"name":"a","input_schema":{"type":"object","required":["x","y"]}}],"messages":[]}`,
			`{"tools":[{"name":"a","input_schema":{"required":["x","y"],"type":"object"}}],"messages":[]}`,
		}, cache.Reencoded, "tools[0].input_schema"},
		{claude, [2]string{
			`{"tools":[{"name":"a","input_schema":{"required":["x","y"]}}],"messages":[]}`,
			`{"tools":[{"name":"a","input_schema":{"required":["y","x"]}}],"messages":[]}`,
		}, cache.Reordered, "tools[0].input_schema.required"},
		{claude, replace(claude, hi, "sonnet", "opus"), cache.SettingChanged, "model"},
		{claude, pair(claude, hi, hi.with(`"tool_choice":{"type":"any"}`)), cache.SettingChanged, "tool_choice"},
		{converse, pair(converse, hi, hi.with(`"additionalModelRequestFields":{"thinking":{"type":"adaptive"}}`)), cache.SettingChanged, "additionalModelRequestFields.thinking"},
		{responses, pair(responses, hi, hi.with(`"reasoning":{"effort":"low"}`)), cache.SettingChanged, "reasoning.effort"},
		{responses, pair(responses, hi, hi.with(`"prompt_cache_key":"k"`)), cache.SettingChanged, "prompt_cache_key"},
		// A key that follows the tools is not the cause.
		{responses, pair(responses, hi, hi.withTools("read").with(`"prompt_cache_key":"k"`)), cache.ToolsChanged, "tools[1]"},
		// OpenAI does not merge neighbours.
		{chat, pair(chat, base(ask("a"), ask("b")), base(user(text("a"), text("b")))), cache.HistoryEdited, "messages[1].content[1]"},
	} {
		b, err := cache.Explain(tc.model, []byte(tc.bodies[0]), []byte(tc.bodies[1]))
		if err != nil || b == nil || b.Cause != tc.cause || b.Path != tc.path {
			t.Errorf("got %v, %v; want %s at %s", b, err, tc.cause, tc.path)
		}
	}
}

func TestExcerpts(t *testing.T) {
	hi := base(ask("hi"))
	for _, tc := range []struct {
		next          prompt
		before, after string
	}{
		{hi.withTools("write", "read"), "read, write", "write, read"},
		{hi.with(`"thinking": {"type": "enabled", "budget_tokens": 2000}`), "", `{"budget_tokens":2000,"type":"enabled"}`},
		{hi.withSystem(), "Follow the rules.", ""},
		{base(say("hi")), "(user) hi", "(assistant) hi"},
	} {
		if b, err := cache.Explain(claude, hi.body(claude), tc.next.body(claude)); err != nil || b.Before != tc.before || b.After != tc.after {
			t.Errorf("got %v, %v; want %q and %q", b, err, tc.before, tc.after)
		}
	}
}

func TestExcerptsAreShortAndPrintSafely(t *testing.T) {
	long := strings.Repeat("é", 500)
	a, b := base(ask("hi")).withSystem(long+"\x1b[2Jold\u202e"+long), base(ask("hi")).withSystem(long+"\x1b[2Jnew\u009b"+long)
	got, err := cache.Explain(claude, a.body(claude), b.body(claude))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(got.Before, "\x1b[2Jold") || !strings.Contains(got.After, "new") || len(got.Before) > 200 || !utf8.ValidString(got.Before) {
		t.Errorf("excerpts %q and %q", got.Before, got.After)
	}
	wantPrintable(t, got.String())
}

func wantPrintable(t *testing.T, s string) {
	t.Helper()
	if strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		t.Errorf("%q is not safe to print", s)
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	p := base(ask("hi"), assistant(call("a", "{}")), user(result("a", "r")))
	for _, m := range models {
		for _, other := range models {
			_, err := cache.Explain(m, p.body(m), p.body(other))
			if same := m.Format.Name() == other.Format.Name(); same != (err == nil) {
				t.Errorf("a body of %s read as %s: error %v", other.Format.Name(), m.Format.Name(), err)
			}
		}
	}
	if _, err := cache.Explain(claude, []byte("{\n\"messages\":[}"), nil); err == nil || !strings.Contains(err.Error(), "earlier body: invalid JSON at line 2") {
		t.Errorf("error %v does not locate the fault", err)
	}
	if _, err := cache.Explain(wire.Model{}, nil, nil); err == nil {
		t.Error("a model with no format was accepted")
	}
}

// Appending and respelling never break, and an edit of any block always does.
func TestRandomConversations(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var turns []turn
		for i := range 1 + rng.IntN(6) {
			id, word := fmt.Sprint("c", i), words("w", 1+rng.IntN(3))
			turns = append(turns, user(text(word), image("AAAA")))
			if rng.IntN(2) == 0 {
				turns = append(turns, assistant(thinking(word), call(id, `{"b":1,"a":2}`)), user(result(id, word)))
			}
			turns = append(turns, say(word))
		}
		cut := 1 + rng.IntN(len(turns))
		edited, at := slices.Clone(turns), rng.IntN(cut)
		edited[at].parts = slices.Clone(edited[at].parts)
		edited[at].parts[rng.IntN(len(edited[at].parts))].text = "{}"
		for _, m := range models {
			before := base(turns[:cut]...).body(m)
			var pretty bytes.Buffer
			if err := json.Indent(&pretty, base(turns...).body(m), "", "\t"); err != nil {
				t.Fatal(err)
			}
			if b, err := cache.Explain(m, before, pretty.Bytes()); b != nil || err != nil {
				t.Fatalf("%s\nto %s\ngot %v, %v", before, &pretty, b, err)
			}
			if b, err := cache.Explain(m, before, base(edited...).body(m)); b == nil {
				t.Fatalf("%s\nto %s\ngot no break, %v", before, base(edited...).body(m), err)
			}
		}
	}
}

func FuzzSimulator(f *testing.F) {
	p := base(user(text("hi"), image("AAAA").mark("1h")), assistant(thinking("t"), call("a", `{"x":[1]}`)), user(result("a", "r").mark("5m")))
	for i, m := range models {
		f.Add(uint8(i), p.body(m), base(ask("09:00")).body(m))
		f.Add(uint8(i), p.body(m), p.withTools("write", "read").body(m))
		f.Add(uint8(i), []byte(`{"messages":[],"input":[],"contents":[]}`), p.body(m))
	}
	f.Fuzz(func(t *testing.T, format uint8, a, b []byte) {
		s := cache.Simulator{Model: models[int(format)%len(models)]}
		s.Model.Cache.MinTokens = 0
		for i, body := range [][]byte{a, b, b, a} {
			step, err := s.Add(body, time.Unix(int64(i)*200, 0))
			if err != nil {
				return
			}
			if step.Read < 0 || step.Written < 0 || step.Uncached < 0 || i == 2 && step.Break != nil {
				t.Fatalf("request %d: %+v", i, step)
			}
			if step.Break != nil {
				wantPrintable(t, step.Break.String())
			}
		}
	})
}
