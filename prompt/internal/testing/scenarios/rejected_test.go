package scenarios

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/wire"
)

func TestUnansweredCall(t *testing.T) {
	everywhere(t, "one of two", func(h *host) {
		h.say("hi").send().calls("a", "b").add(result("b", "B")).say("stop").send().extends()
		h.shows(user("hi"), aCall, aCall, standIn, answered("B"), user("stop")).reports(wire.MissingResult)
		if text := h.atoms("result")[0].Text; regexp.MustCompile(`(?i)refus|reject|denied|cancel|did not run|not executed`).MatchString(text) {
			h.fail("the stand-in claims an outcome")
		}
		h.ok().say("more").send().extends()
	})
	everywhere(t, "last in the history", func(h *host) {
		h.say("hi").send().calls("a").send().shows(user("hi"), aCall, standIn).reports(wire.MissingResult)
	})
	everywhere(t, "long ago", func(h *host) {
		h.say("hi").add(history.Assistant(call("a"))).say("well?").add(said("ok")).say("more")
		h.send().shows(user("hi"), aCall, standIn, user("well?"), anOK, user("more"))
	})
	everywhere(t, "still running", func(h *host) {
		h.Running = []string{id("a")}
		h.say("hi").send().calls("a").say("well?").send().shows(user("hi"), aCall, "user result .*running", user("well?"))
	})
}

func TestOrphanDoubleOrLateResult(t *testing.T) {
	everywhere(t, "orphan", func(h *host) {
		h.say("summary").add(result("x", "leftover")).send()
		h.shows(user("summary"), framed("late_tool_result", "leftover")).reports(wire.OrphanResult)
	})
	everywhere(t, "orphan first", func(h *host) {
		h.add(result("x", "leftover"), said("ok")).say("more").send().shows(framed("late_tool_result", "leftover"), anOK, user("more"))
	})
	everywhere(t, "a fold between a call and its result", func(h *host) {
		h.say("hi").send().calls("a").add(result("a", "the outcome"))
		h.add(history.Message{Role: history.RoleUser, Fold: &history.Fold{Keep: 1, Summary: "So far."}}).send().tells(1, "the outcome").tells(1, "So far.")
	})
	everywhere(t, "double", func(h *host) {
		h.say("hi").send().calls("a").add(result("a", "first"), result("a", "second")).send()
		h.shows(user("hi"), aCall, answered("second")).reports(wire.DuplicateResult)
	})
	everywhere(t, "double after one was sent", func(h *host) {
		h.say("hi").send().calls("a").add(result("a", "first")).send().ok().add(result("a", "second")).send().extends()
		h.shows(user("hi"), aCall, answered("first"), anOK, framed("late_tool_result", "second"))
	})
	everywhere(t, "late", func(h *host) {
		h.say("hi").send().calls("a").say("well?").add(result("a", "A")).send()
		h.shows(user("hi"), aCall, answered("A"), user("well?")).reports(wire.LateResult)
	})
	everywhere(t, "after text in its message", func(h *host) {
		h.say("hi").send().calls("a").add(history.User(history.Text("well?"), history.Result(id("a"), "A"))).send()
		h.shows(user("hi"), aCall, answered("A"), user("well?"))
	})
	everywhere(t, "late after a stand-in was sent", func(h *host) {
		h.say("hi").send().calls("a").say("well?").send().ok().add(result("a", "the outcome")).send().extends()
		h.shows(user("hi"), aCall, standIn, user("well?"), anOK, framed("late_tool_result", "the outcome")).reports(wire.LateResult)
	})
}

func TestIDsAndNamesFromElsewhere(t *testing.T) {
	long := strings.Repeat("x", 70)
	for name, ids := range map[string][]string{
		"punctuation": {"f.read:0", "f:read.0", "f_read_0"}, "long": {long + "1", long + "2"}, "not ASCII": {"é", "ü"}, "repeated": {"same", "same"}, "empty": {"", ""},
	} {
		everywhere(t, name+" ids", func(h *host) {
			step, results := history.Assistant(), history.User()
			for n, id := range ids {
				step.Blocks = append(step.Blocks, history.Call(id, "run", "{}"))
				results.Blocks = append(results.Blocks, history.Result(id, fmt.Sprint("outcome ", n)))
			}
			h.say("hi").add(step, results).send()
			seen := map[string]bool{}
			for n, r := range h.atoms("result") {
				if seen[r.ID] && r.ID != "" || r.Text != fmt.Sprint("outcome ", n) {
					h.fail("result %d is %v", n, r)
				}
				seen[r.ID] = true
			}
			h.tells(len(ids), "outcome ").ok().say("more").add(step, results).send().extends().tells(2*len(ids), "outcome ")
		})
	}
	everywhere(t, "legal ones pass", func(h *host) {
		h.say("hi").add(history.Assistant(call("a")), result("a", "A")).send().holds(id("a"), id("a")).reportsNo(wire.Renamed)
	})
	everywhere(t, "names map back", func(h *host) {
		names := []string{long + long + "1", long + long + "2", long, "files/read", "files_read", "1 café"}
		h.Tools = tools(names...)
		var all []judge.Call
		given := map[string]string{}
		for n, tool := range h.say("hi").send().reports(wire.Renamed).req.Tools() {
			h.holds(`"name":"` + tool.Name + `"`)
			all, given[id(fmt.Sprint(n))] = append(all, judge.Call{ID: id(fmt.Sprint(n)), Name: tool.Name, Args: "{}"}), tool.Description
		}
		exact := h.answer(judge.Answer{Calls: all})
		for _, c := range h.History[1].Calls() {
			if given[c.ID] != "Does "+c.Name+"." {
				h.fail("a call of the tool that %q came back as %q", given[c.ID], c.Name)
			}
			h.add(history.User(history.Result(c.ID, "done")))
		}
		h.send().extends().holds(exact...).tells(len(names), "done")
	})
}

func TestBlankTextAndBrokenArguments(t *testing.T) {
	for _, args := range []string{`{"p":`, ``, `null`, `[1]`, `"text"`, `{} {}`} {
		everywhere(t, "arguments "+args, func(h *host) {
			h.add(history.User(history.Text(""), picture(1)), history.Assistant(history.Text(" "), history.Call(id("a"), "run", args)), result("a", ""))
			h.send().shows("user (other|text .*image/png)", aCall, "user result ").reports(wire.BlankDropped)
			if !regexp.MustCompile(`"(input|args|arguments)":"?\{`).Match(h.req.Body) {
				h.fail("the arguments are no object")
			}
			if args != "" && args != "null" { // both are spellings of no arguments
				h.reports(wire.ArgsRepaired)
			}
		})
	}
	everywhere(t, "a blank reply gets no filler", func(h *host) {
		h.say("one").add(said("\n\t"), history.Assistant()).say("two").send().shows(user("one"), user("two"))
	})
	everywhere(t, "an empty reply of the model", func(h *host) {
		h.say("one").send().answer(judge.Answer{Text: " "})
		h.say("two").send().extends().shows(user("one"), user("two"))
	})
	everywhere(t, "a blank last turn", func(h *host) {
		h.say("one").send().ok().say("\u00a0 ").send().extends().shows(user("one"), anOK, framed("host_notice", ""))
	})
	everywhere(t, "an empty error", func(h *host) {
		h.say("one").send().calls("a").add(history.User(history.ErrorResult(id("a"), " "))).send().shows(user("one"), aCall, `user result \S`)
	})
	everywhere(t, "the model's own cut call", func(h *host) {
		h.say("one").send().answer(judge.Answer{Calls: []judge.Call{{ID: id("a"), Name: "run", Args: `{"p":`}}})
		h.add(result("a", "bad")).send().extends().holds(`"arguments":"{`).lacks(`"arguments":"{\"p\":"`).reports(wire.ArgsRepaired)
	}, speaks("openai-chat", "openai-responses"))
}

func TestWrongFirstOrLastRole(t *testing.T) {
	opening := framed("host_notice", `\w`)
	everywhere(t, "assistant first", func(h *host) {
		if h.add(said("ok")).say("more").send(); h.UserFirst {
			h.shows(opening, anOK, user("more")).reports(wire.TurnAdded)
		}
		h.ok().say("again").send().extends()
	})
	everywhere(t, "a call first", func(h *host) { h.add(history.Assistant(call("a")), result("a", "A")).send().tells(1, "A\n") })
	everywhere(t, "assistant last", func(h *host) {
		h.say("hi").add(said("I will")).send().shows(user("hi"), "assistant text I will$", opening).reports(wire.TurnAdded)
		h.ok().say("more").send().extends()
	})
	everywhere(t, "the host's closing turn", func(h *host) {
		h.Closing = escape.Const("Go on.")
		h.say("hi").send().ok().send().extends().shows(user("hi"), anOK, user("Go on."))
	})
	everywhere(t, "no history", func(h *host) { h.offer(inject.Injection{Text: "wake up"}).send().tells(1, "wake up") })
	everywhere(t, "prefill", func(h *host) {
		h.req = must(must(prompt.New(h.model, prompt.Prefill())).Compile(h.say("hi").add(said("I will ")).Input))
		if found := must(h.model.Format.(wire.Checker).Check(h.req.Body, h.model)); len(found) > 0 {
			h.fail("Check finds %v", found)
		}
		h.read, _ = h.Judge(h.req.Body) // the judge takes no prefill
		switch h.Model {
		case "claude-sonnet-4-20250514", "us.anthropic.claude-sonnet-4-20250514-v1:0", "gemini-2.5-flash", "qwen3":
			h.shows(user("hi"), "assistant text I will$")
		case "claude-opus-5-5", "us.anthropic.claude-opus-5-5", "claude-sonnet-4-6", "anthropic/claude-sonnet-4.6", "gemini-4-pro":
			h.shows(user("hi"), "assistant text I will", opening).reports(wire.TurnAdded)
		}
	})
}

func TestBrokenUnicode(t *testing.T) {
	sound := func(h *host) {
		h.Helper()
		if !utf8.Valid(h.req.Body) || regexp.MustCompile(`(?i)\\ud[89a-f]`).Match(h.req.Body) {
			h.fail("the body has stray bytes or half a pair")
		}
	}
	everywhere(t, "a cut inside an emoji", func(h *host) {
		for limit := 400; limit < 404; limit++ {
			h.History, h.opts = nil, []prompt.Option{prompt.MaxResultBytes(limit, escape.Text{})}
			h.say("hi").add(history.Assistant(call("a")), result("a", strings.Repeat("😀", 200))).send().tells(0, "\ufffd").reports(wire.ResultCut)
			if text := h.atoms("result")[0].Text; len(text) > limit || !strings.HasPrefix(text, "😀") {
				h.fail("the result has %d bytes", len(text))
			}
		}
	})
	for _, bad := range []string{"a\xf0\x9f\x98", "\xff\xfeb", "c\xed\xa0\xbd"} {
		everywhere(t, fmt.Sprintf("stray bytes %x", bad), func(h *host) {
			h.Tools[0].Description, h.System[0].Text = bad, escape.Trust(bad)
			h.offer(inject.Injection{Namespace: "n", Text: bad}).say(bad)
			h.add(history.Assistant(history.Text(bad), history.Call(id("a"), "run", `{"p":"`+bad+`"}`)), result("a", bad))
			sound(h.send().reports(wire.UnicodeRepaired))
			// Storing the history replaces the bytes too, and must not change the prompt.
			sound(h.ok().say("more").send().extends())
		})
	}
	everywhere(t, "half a pair in raw JSON", func(h *host) {
		h.Tools[0].Schema = `{"type":"object","description":"\udc00"}`
		h.say("hi").send().answer(judge.Answer{Calls: []judge.Call{{ID: id("a"), Name: "run", Args: `{"p":"x\ud83d"}`}}})
		sound(h.add(result("a", "A")).send().extends())
		sound(h.ok().say("more").send().extends())
	})
}

func TestSchemaDialects(t *testing.T) {
	everywhere(t, "text that is not JSON is the host's bug", func(h *host) {
		h.Tools = append(h.Tools, history.Tool{Name: "odd", Schema: `{"type":`})
		_, err := must(prompt.New(h.model)).Compile(h.say("hi").Input)
		if input := new(prompt.InputError); !errors.As(err, &input) || !regexp.MustCompile(`"odd".*line 1, column 9`).MatchString(err.Error()) {
			h.Fatalf("got %v, want an error that names the tool and the place", err)
		}
	})
	for name, c := range map[string]struct {
		schema, keeps string
		dropped       bool
	}{
		"references":     {schema: `{"type":"object","properties":{"p":{"$ref":"#/$defs/n"}},"$defs":{"n":{"type":"string","description":"kept"}}}`, keeps: "kept"},
		"recursion":      {schema: `{"$ref":"#/$defs/n","$defs":{"n":{"type":"object","properties":{"kept":{"$ref":"#/$defs/n"}}}}}`, keeps: "kept"},
		"nullable union": {schema: `{"type":"object","properties":{"kept":{"anyOf":[{"type":"string"},{"type":"null"}]},"q":{"type":["integer","null"]}}}`, keeps: "kept"},
		"root union":     {schema: `{"oneOf":[{"type":"object","properties":{"a":{"type":"string"}}},{"type":"object","properties":{"kept":{"type":"string"}}}]}`, keeps: "kept"},
		"bounds":         {schema: `{"type":"object","properties":{"kept":{"type":"integer","minimum":1}}}`, keeps: "kept"},
		"none":           {keeps: `"odd"`},
		"array root":     {schema: `{"type":"array","items":{"type":"string"}}`, dropped: true},
	} {
		for _, strict := range []bool{false, true} {
			everywhere(t, fmt.Sprint(name, " strict=", strict), func(h *host) {
				h.Tools = []history.Tool{{Name: "odd", Schema: c.schema, Strict: strict}}
				for n := range 39 {
					h.Tools = append(h.Tools, tools(fmt.Sprint("t", n))...)
				}
				h.say("hi").send().tells(39, "Does t")
				notices := fmt.Sprint(h.req.Report().Notices)
				switch {
				case c.dropped:
					h.lacks(`"odd"`).reports(wire.ToolDropped)
				case c.schema != "" && !strings.Contains(string(h.req.Body), c.schema) && name != "recursion":
					h.holds(c.keeps).reports(wire.SchemaChanged)
				default:
					h.holds(c.keeps).reportsNo(wire.ToolDropped)
					notices = "odd"
				}
				if !strings.Contains(notices, "odd") {
					h.fail("the report does not name the tool")
				}
				h.ok().say("more").send().extends()
			})
		}
	}
}
