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
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/wire"
)

func TestUnansweredCall(t *testing.T) {
	host.Everywhere(t, "one of two", func(h *host.Host) {
		h.Say("hi").Send().Calls("a", "b").Add(result("b", "B")).Say("stop").Send().Extends()
		h.Shows(user("hi"), aCall, aCall, standIn, answered("B"), user("stop")).Reports(wire.MissingResult)
		if text := h.Atoms("result")[0].Text; regexp.MustCompile(`(?i)refus|reject|denied|cancel|did not run|not executed`).MatchString(text) {
			h.Failf("the stand-in claims an outcome")
		}
		h.OK().Say("more").Send().Extends()
	})
	host.Everywhere(t, "last in the history", func(h *host.Host) {
		h.Say("hi").Send().Calls("a").Send().Shows(user("hi"), aCall, standIn).Reports(wire.MissingResult)
	})
	host.Everywhere(t, "long ago", func(h *host.Host) {
		h.Say("hi").Add(history.Assistant(call("a"))).Say("well?").Add(said("ok")).Say("more")
		h.Send().Shows(user("hi"), aCall, standIn, user("well?"), anOK, user("more"))
	})
	host.Everywhere(t, "still running", func(h *host.Host) {
		h.Running = []string{host.ID("a")}
		h.Say("hi").Send().Calls("a").Say("well?").Send().Shows(user("hi"), aCall, "user result .*running", user("well?"))
	})
}

func TestOrphanDoubleOrLateResult(t *testing.T) {
	host.Everywhere(t, "orphan", func(h *host.Host) {
		h.Say("summary").Add(result("x", "leftover")).Send()
		h.Shows(user("summary"), framed("late_tool_result", "leftover")).Reports(wire.OrphanResult)
	})
	host.Everywhere(t, "orphan first", func(h *host.Host) {
		h.Add(result("x", "leftover"), said("ok")).Say("more").Send().Shows(framed("late_tool_result", "leftover"), anOK, user("more"))
	})
	host.Everywhere(t, "a fold between a call and its result", func(h *host.Host) {
		h.Say("hi").Send().Calls("a").Add(result("a", "the outcome"))
		h.Add(history.Message{Role: history.RoleUser, Fold: &history.Fold{Keep: 1, Summary: "So far."}}).Send().Tells(1, "the outcome").Tells(1, "So far.")
	})
	host.Everywhere(t, "double", func(h *host.Host) {
		h.Say("hi").Send().Calls("a").Add(result("a", "first"), result("a", "second")).Send()
		h.Shows(user("hi"), aCall, answered("second")).Reports(wire.DuplicateResult)
	})
	host.Everywhere(t, "double after one was sent", func(h *host.Host) {
		h.Say("hi").Send().Calls("a").Add(result("a", "first")).Send().OK().Add(result("a", "second")).Send().Extends()
		h.Shows(user("hi"), aCall, answered("first"), anOK, framed("late_tool_result", "second"))
	})
	host.Everywhere(t, "late", func(h *host.Host) {
		h.Say("hi").Send().Calls("a").Say("well?").Add(result("a", "A")).Send()
		h.Shows(user("hi"), aCall, answered("A"), user("well?")).Reports(wire.LateResult)
	})
	host.Everywhere(t, "after text in its message", func(h *host.Host) {
		h.Say("hi").Send().Calls("a").Add(history.User(history.Text("well?"), history.Result(host.ID("a"), "A"))).Send()
		h.Shows(user("hi"), aCall, answered("A"), user("well?"))
	})
	host.Everywhere(t, "late after a stand-in was sent", func(h *host.Host) {
		h.Say("hi").Send().Calls("a").Say("well?").Send().OK().Add(result("a", "the outcome")).Send().Extends()
		h.Shows(user("hi"), aCall, standIn, user("well?"), anOK, framed("late_tool_result", "the outcome")).Reports(wire.LateResult)
	})
}

func TestIDsAndNamesFromElsewhere(t *testing.T) {
	long := strings.Repeat("x", 70)
	for name, ids := range map[string][]string{
		"punctuation": {"f.Read:0", "f:read.0", "f_read_0"}, "long": {long + "1", long + "2"}, "not ASCII": {"é", "ü"}, "repeated": {"same", "same"}, "empty": {"", ""},
	} {
		host.Everywhere(t, name+" ids", func(h *host.Host) {
			step, results := history.Assistant(), history.User()
			for n, id := range ids {
				step.Blocks = append(step.Blocks, history.Call(id, "run", "{}"))
				results.Blocks = append(results.Blocks, history.Result(id, fmt.Sprint("outcome ", n)))
			}
			h.Say("hi").Add(step, results).Send()
			seen := map[string]bool{}
			for n, r := range h.Atoms("result") {
				if seen[r.ID] && r.ID != "" || r.Text != fmt.Sprint("outcome ", n) {
					h.Failf("result %d is %v", n, r)
				}
				seen[r.ID] = true
			}
			h.Tells(len(ids), "outcome ").OK().Say("more").Add(step, results).Send().Extends().Tells(2*len(ids), "outcome ")
		})
	}
	host.Everywhere(t, "legal ones pass", func(h *host.Host) {
		h.Say("hi").Add(history.Assistant(call("a")), result("a", "A")).Send().Holds(host.ID("a"), host.ID("a")).ReportsNo(wire.Renamed)
	})
	host.Everywhere(t, "names map back", func(h *host.Host) {
		names := []string{long + long + "1", long + long + "2", long, "files/read", "files_read", "1 café"}
		h.Tools = host.Tools(names...)
		var all []judge.Call
		given := map[string]string{}
		for n, tool := range h.Say("hi").Send().Reports(wire.Renamed).Request.Tools() {
			h.Holds(`"name":"` + tool.Name + `"`)
			all, given[host.ID(fmt.Sprint(n))] = append(all, judge.Call{ID: host.ID(fmt.Sprint(n)), Name: tool.Name, Args: "{}"}), tool.Description
		}
		exact := h.Answer(judge.Answer{Calls: all})
		for _, c := range h.History[1].Calls() {
			if given[c.ID] != "Does "+c.Name+"." {
				h.Failf("a call of the tool that %q came back as %q", given[c.ID], c.Name)
			}
			h.Add(history.User(history.Result(c.ID, "done")))
		}
		h.Send().Extends().Holds(exact...).Tells(len(names), "done")
	})
}

func TestBlankTextAndBrokenArguments(t *testing.T) {
	for _, args := range []string{`{"p":`, ``, `null`, `[1]`, `"text"`, `{} {}`} {
		host.Everywhere(t, "arguments "+args, func(h *host.Host) {
			h.Add(history.User(history.Text(""), picture(1)), history.Assistant(history.Text(" "), history.Call(host.ID("a"), "run", args)), result("a", ""))
			h.Send().Shows("user (other|text .*image/png)", aCall, "user result ").Reports(wire.BlankDropped)
			if !regexp.MustCompile(`"(input|args|arguments)":"?\{`).Match(h.Request.Body) {
				h.Failf("the arguments are no object")
			}
			if args != "" && args != "null" { // both are spellings of no arguments
				h.Reports(wire.ArgsRepaired)
			}
		})
	}
	host.Everywhere(t, "a blank reply gets no filler", func(h *host.Host) {
		h.Say("one").Add(said("\n\t"), history.Assistant()).Say("two").Send().Shows(user("one"), user("two"))
	})
	host.Everywhere(t, "an empty reply of the model", func(h *host.Host) {
		h.Say("one").Send().Answer(judge.Answer{Text: " "})
		h.Say("two").Send().Extends().Shows(user("one"), user("two"))
	})
	host.Everywhere(t, "a blank last turn", func(h *host.Host) {
		h.Say("one").Send().OK().Say("\u00a0 ").Send().Extends().Shows(user("one"), anOK, framed("host_notice", ""))
	})
	host.Everywhere(t, "an empty error", func(h *host.Host) {
		h.Say("one").Send().Calls("a").Add(history.User(history.ErrorResult(host.ID("a"), " "))).Send().Shows(user("one"), aCall, `user result \S`)
	})
	host.Everywhere(t, "the model's own malformed call", func(h *host.Host) {
		h.Say("one").Send().Answer(judge.Answer{Calls: []judge.Call{{ID: host.ID("a"), Name: "run", Args: `{"p":}`}}})
		h.Add(result("a", "bad")).Send().Extends().Holds(`"arguments":"{`).Lacks(`"arguments":"{\"p\":}"`).Reports(wire.ArgsRepaired)
	}, host.Speaks("openai-chat", "openai-responses"))
}

func TestWrongFirstOrLastRole(t *testing.T) {
	opening := framed("host_notice", `\w`)
	host.Everywhere(t, "assistant first", func(h *host.Host) {
		if h.Add(said("ok")).Say("more").Send(); h.UserFirst {
			h.Shows(opening, anOK, user("more")).Reports(wire.TurnAdded)
		}
		h.OK().Say("again").Send().Extends()
	})
	host.Everywhere(t, "a call first", func(h *host.Host) { h.Add(history.Assistant(call("a")), result("a", "A")).Send().Tells(1, "A\n") })
	host.Everywhere(t, "assistant last", func(h *host.Host) {
		h.Say("hi").Add(said("I will")).Send().Shows(user("hi"), "assistant text I will$", opening).Reports(wire.TurnAdded)
		h.OK().Say("more").Send().Extends()
	})
	host.Everywhere(t, "the host's closing turn", func(h *host.Host) {
		h.Closing = escape.Const("Go on.")
		h.Say("hi").Send().OK().Send().Extends().Shows(user("hi"), anOK, user("Go on."))
	})
	host.Everywhere(t, "no history", func(h *host.Host) { h.Inject(inject.Injection{Text: "wake up"}).Send().Tells(1, "wake up") })
	host.Everywhere(t, "prefill", func(h *host.Host) {
		h.Request = must(h.Compiler(prompt.Prefill()).Compile(h.Say("hi").Add(said("I will ")).Input))
		if found := must(h.Model.Format.(wire.Checker).Check(h.Request.Body, h.Model)); len(found) > 0 {
			h.Failf("Check finds %v", found)
		}
		h.Read, _ = h.Judge(h.Request.Body) // the judge takes no prefill
		switch h.Model.ID {
		case "claude-sonnet-4-20250514", "us.anthropic.claude-sonnet-4-20250514-v1:0", "gemini-2.5-flash", "qwen3":
			h.Shows(user("hi"), "assistant text I will$")
		case "claude-opus-5-5", "us.anthropic.claude-opus-5-5", "claude-sonnet-4-6", "anthropic/claude-sonnet-4.6", "gemini-4-pro":
			h.Shows(user("hi"), "assistant text I will", opening).Reports(wire.TurnAdded)
		}
	})
}

func TestBrokenUnicode(t *testing.T) {
	sound := func(h *host.Host) {
		h.Helper()
		if !utf8.Valid(h.Request.Body) || regexp.MustCompile(`(?i)\\ud[89a-f]`).Match(h.Request.Body) {
			h.Failf("the body has stray bytes or half a pair")
		}
	}
	host.Everywhere(t, "a cut inside an emoji", func(h *host.Host) {
		for limit := 400; limit < 404; limit++ {
			h.History, h.Options = nil, []prompt.Option{prompt.MaxResultBytes(limit, escape.Text{})}
			h.Say("hi").Add(history.Assistant(call("a")), result("a", strings.Repeat("😀", 200))).Send().Tells(0, "\ufffd").Reports(wire.ResultCut)
			if text := h.Atoms("result")[0].Text; len(text) > limit || !strings.HasPrefix(text, "😀") {
				h.Failf("the result has %d bytes", len(text))
			}
		}
	})
	for _, bad := range []string{"a\xf0\x9f\x98", "\xff\xfeb", "c\xed\xa0\xbd"} {
		host.Everywhere(t, fmt.Sprintf("stray bytes %x", bad), func(h *host.Host) {
			h.Tools[0].Description, h.System[0].Text = bad, escape.Trust(bad)
			h.Inject(inject.Injection{Namespace: "n", Text: bad}).Say(bad)
			h.Add(history.Assistant(history.Text(bad), history.Call(host.ID("a"), "run", `{"p":"`+bad+`"}`)), result("a", bad))
			sound(h.Send().Reports(wire.UnicodeRepaired))
			// Storing the history replaces the bytes too, and must not change the prompt.
			sound(h.OK().Say("more").Send().Extends())
		})
	}
	host.Everywhere(t, "half a pair in raw JSON", func(h *host.Host) {
		h.Tools[0].Schema = `{"type":"object","description":"\udc00"}`
		h.Say("hi").Send().Answer(judge.Answer{Calls: []judge.Call{{ID: host.ID("a"), Name: "run", Args: `{"p":"x\ud83d"}`}}})
		sound(h.Add(result("a", "A")).Send().Extends())
		sound(h.OK().Say("more").Send().Extends())
	})
}

func TestSchemaDialects(t *testing.T) {
	host.Everywhere(t, "text that is not JSON is the host's bug", func(h *host.Host) {
		h.Tools = append(h.Tools, history.Tool{Name: "odd", Schema: `{"type":`})
		_, err := h.Compiler().Compile(h.Say("hi").Input)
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
			host.Everywhere(t, fmt.Sprint(name, " strict=", strict), func(h *host.Host) {
				h.Tools = []history.Tool{{Name: "odd", Schema: c.schema, Strict: strict}}
				for n := range 39 {
					h.Tools = append(h.Tools, host.Tools(fmt.Sprint("t", n))...)
				}
				h.Say("hi").Send().Tells(39, "Does t")
				notices := fmt.Sprint(h.Request.Report().Notices)
				switch {
				case c.dropped:
					h.Lacks(`"odd"`).Reports(wire.ToolDropped)
				case c.schema != "" && !strings.Contains(string(h.Request.Body), c.schema) && name != "recursion":
					h.Holds(c.keeps).Reports(wire.SchemaChanged)
				default:
					h.Holds(c.keeps).ReportsNo(wire.ToolDropped)
					notices = "odd"
				}
				if !strings.Contains(notices, "odd") {
					h.Failf("the report does not name the tool")
				}
				h.OK().Say("more").Send().Extends()
			})
		}
	}
}
