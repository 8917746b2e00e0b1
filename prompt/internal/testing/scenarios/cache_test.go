package scenarios

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func TestChangingValueNearTheFront(t *testing.T) {
	for name, set := range map[string]func(h *host.Host, now string){
		"injection":        func(h *host.Host, now string) { h.Inject(inject.Injection{Text: now}) },
		"system injection": func(h *host.Host, now string) { h.Inject(inject.Injection{Text: now, Position: inject.System}) },
		"live section": func(h *host.Host, now string) {
			h.System = []system.Section{{Name: "rules", Text: escape.Trust("Rules, " + now), Live: true}}
		},
	} {
		host.Everywhere(t, name, func(h *host.Host) {
			set(h, "09:00")
			h.Say("hi").Send().Calls("a").Add(result("a", "done"))
			set(h, "09:01")
			h.Send().Extends().Tells(1, "09:01").OK().Say("more")
			set(h, "09:02")
			h.Send().Extends().Tells(1, "09:00").Tells(1, "09:01").Tells(1, "09:02")
		})
	}
	host.Everywhere(t, "a fixed section that changes is named", func(h *host.Host) {
		h.Say("hi").Send().OK().Say("more")
		h.System[0].Text = escape.Const("Rules, 09:01")
		if h.Send().Breaks(prompt.CauseRebase); h.Request.Report().Break.Source != "section:rules" {
			h.Failf("the break does not name the section")
		}
		h.OK().Say("again").Send().Extends()
	})
	host.Everywhere(t, "conversations share their head", func(h *host.Host) {
		other := host.New(h.T, h.Target).Inject(inject.Injection{Text: "conversation 2"}).Say("hello").Send()
		if h.Inject(inject.Injection{Text: "conversation 1"}).Say("hi").Send(); h.Head() != other.Head() {
			h.Failf("another conversation starts with %q", other.Head())
		}
	})
}

func TestUnstableOrder(t *testing.T) {
	host.Everywhere(t, "tools and modules", func(h *host.Host) {
		var first []byte
		for _, order := range [][]string{{"c", "a", "b"}, {"b", "c", "a"}, {"a", "b", "c"}} {
			h.Tools, h.Context, h.History = host.Tools(order...), nil, nil
			// The modules finish in that order too: each waits for the one before it.
			var modules inject.Registry
			turns := []chan struct{}{make(chan struct{}), make(chan struct{}), make(chan struct{}), make(chan struct{})}
			close(turns[0])
			for _, name := range []string{"a", "b", "c"} {
				err := modules.Add(name, inject.Func(func(context.Context, inject.Turn) ([]inject.Injection, error) {
					<-turns[slices.Index(order, name)]
					defer close(turns[slices.Index(order, name)+1])
					return []inject.Injection{{Text: "state " + name}, {Namespace: "rule", Text: "rule " + name, Position: inject.System}}, nil
				}), inject.Grant(inject.AfterUser, inject.System))
				if err != nil {
					h.Fatal(err)
				}
			}
			h.Context = must(modules.Gather(h.T.Context(), inject.Turn{}))
			if h.Say("hi").Send().Tells(1, "state c").Tells(1, "rule b"); first == nil {
				first = h.Request.Body
			} else if !bytes.Equal(first, h.Request.Body) {
				h.Failf("the order %v changes the body from %s", order, first)
			}
		}
	})
	host.Everywhere(t, "between turns", func(h *host.Host) {
		h.Tools = host.Tools("c", "a", "b")
		h.System = append(h.System, system.Section{Name: "style", Text: escape.Const("Style.")})
		h.Inject(inject.Injection{Namespace: "x", Text: "X1"}, inject.Injection{Namespace: "y", Text: "Y1"})
		h.Say("hi").Send().OK().Say("more")
		slices.Reverse(h.Tools)
		slices.Reverse(h.System)
		slices.Reverse(h.Context[0].Injections)
		h.Send().Extends().Tells(1, "X1").Tells(1, "Y1")
	})
	host.Everywhere(t, "results that race", func(h *host.Host) {
		h.Say("hi").Send().Calls("a", "b", "c").Add(result("c", "C"), result("a", "A"), result("b", "B"))
		h.Send().Extends().Shows(user("hi"), aCall, aCall, aCall, answered("A"), answered("B"), answered("C"))
	})
}

func TestJSONReencoded(t *testing.T) {
	for name, args := range map[string]string{
		"order and digits": `{"z":1,"id":9007199254740993}`,
		"spellings":        `{"z":{"y":[1.0,1e400,-0,0.10],"a":null},"b":"é"}`,
	} {
		host.Everywhere(t, name, func(h *host.Host) {
			exact := h.Say("hi").Send().Answer(judge.Answer{Calls: []judge.Call{{ID: host.ID("a"), Name: "run", Args: args}}})
			h.Add(result("a", "done")).Send().Extends().Holds(exact...)
			h.OK().Say("more").Send().Extends().Holds(exact...)
		})
		host.Everywhere(t, name+" from elsewhere", func(h *host.Host) {
			want := args
			if strings.HasPrefix(h.Format, "openai") {
				want = strings.ReplaceAll(args, `"`, `\"`)
			}
			h.Say("hi").Add(history.Assistant(history.Call(host.ID("a"), "run", args)), result("a", "done")).Send().Holds(want)
		})
	}
	host.Everywhere(t, "schema", func(h *host.Host) {
		h.Tools[0].Schema = "{\r\n \"type\": \"object\",\r\n \"properties\": {\"z\": {\"type\": \"integer\", \"maximum\": 9007199254740993}, \"a\": {\"type\": \"string\"}}}"
		h.Say("hi").Send().Holds(`{"z":{"type":"integer","maximum":9007199254740993},"a":{"type":"string"}}`)
	})
}

func TestInjectionMovesOrVanishes(t *testing.T) {
	plan := framed("injected_context", "plan mode")
	host.Everywhere(t, "state stays", func(h *host.Host) {
		h.Inject(inject.Injection{Text: "plan mode"}).Say("go").Send().OK().Say("next")
		h.Send().Extends().Shows(user("go"), plan, anOK, user("next"))
	})
	host.Everywhere(t, "a note outlasts its module", func(h *host.Host) {
		h.Inject(inject.Injection{Text: "plan mode", Note: true}).Say("go").Send().OK().Say("next")
		h.Context = nil
		h.Send().Extends().Shows(user("go"), plan, anOK, user("next"))
	})
	host.Everywhere(t, "in a tool loop", func(h *host.Host) {
		h.Say("go").Send().Calls("a").Add(result("a", "A")).Inject(inject.Injection{Text: "plan mode"})
		h.Send().Calls("b").Add(result("b", "B"))
		h.Send().Extends().Shows(user("go"), aCall, answered("A"), plan, aCall, answered("B"))
	})
	host.Everywhere(t, "a message queued mid-turn", func(h *host.Host) {
		h.Inject(inject.Injection{Text: "plan mode"}).Say("go").Send().Say("queued").Calls("a").Add(result("a", "A"))
		h.Send().Extends().Shows(user("go"), plan, aCall, answered("A"), user("queued"))
		h.OK().Say("next").Send().Extends()
	})
}

func TestResumeRendersDifferently(t *testing.T) {
	for name, position := range map[string]inject.Position{"appended": inject.AfterUser, "system": inject.System} {
		host.Everywhere(t, name, func(h *host.Host) {
			h.Memo = new(prompt.Memo)
			h.Inject(inject.Injection{Namespace: "AGENTS.md", Text: "Use tabs.", Position: position})
			h.Say("one").Send().OK().Add(history.User(history.Text("two"), history.Text("parts"))).Send().Calls("a")
			h.Add(result("a", "A")).Send().OK().Say("three").Send().OK()

			h.Memo, h.Context[0].Injections[0].Text = nil, "Use spaces."
			h.Say("again").Send().Extends().Tells(1, "Use tabs.").Tells(1, "Use spaces.")
			// Explain forgives a string for a list, which a local cache may not.
			last := host.Markers.ReplaceAllString(string(h.Answered), "")
			h.Holds(last[:strings.LastIndex(last, "three")])
			if !strings.Contains(h.Read.Atoms[len(h.Read.Atoms)-1].Text, "Use spaces.") {
				h.Failf("the edit is not at the end")
			}
		})
	}
	host.Everywhere(t, "with other limits", func(h *host.Host) {
		h.Say("go").Send().Calls("a").Add(result("a", strings.Repeat("long ", 200))).Send().OK().Say("again")
		h.Options = []prompt.Option{prompt.MaxResultBytes(300, escape.Text{})}
		if !noticed(h.Send().Extends().Request.Report(), "", wire.Pinned) {
			h.Failf("nothing says that the new limit waits")
		}
	})
}

func TestBadCacheMarkers(t *testing.T) {
	host.Everywhere(t, "before one-request notes", func(h *host.Host) {
		h.System = append(h.System, system.Guide())
		h.Say("go").Send().Calls("a").Add(result("a", "A"))
		h.Inject(inject.Injection{Namespace: "x", Text: "one", PlacedEachCompile: true}, inject.Injection{Namespace: "y", Text: "two", PlacedEachCompile: true})
		h.Send().Shows(user("go"), aCall, answered("A"), framed("injected_context", "one"), framed("injected_context", "two"))
		if slices.Max(h.Read.Marks) != 3 {
			h.Failf("markers follow the atoms %v, want the last on the result", h.Read.Marks)
		}
	}, hasMarkers)
	for _, width := range []int{12, 40} {
		host.Everywhere(t, fmt.Sprint("a step of ", width, " calls"), func(h *host.Host) {
			h.Say("go").Send()
			for step := range 3 {
				wrote := slices.Max(h.Read.Marks)
				var names []string
				for n := range width {
					names = append(names, fmt.Sprint(step, "x", n))
				}
				h.Calls(names...)
				for _, name := range names {
					h.Add(result(name, "done"))
				}
				if h.Send().Extends(); !slices.Contains(h.Read.Marks, wrote) || slices.Max(h.Read.Marks) != len(h.Read.Atoms)-1 {
					h.Failf("markers follow the atoms %v, want one at %d and one at the end", h.Read.Marks, wrote)
				}
			}
		}, hasMarkers)
	}
	host.Everywhere(t, "one lifetime throughout", func(h *host.Host) {
		h.Say("go").Send().OK().Say("more")
		h.Options = []prompt.Option{prompt.CacheTTL(time.Hour)}
		h.Send().Extends()
		lifetimes := regexp.MustCompile(`"ttl":"\w+"`).FindAllString(strings.Join(host.Markers.FindAllString(string(h.Request.Body), -1), ""), -1)
		if len(lifetimes) != len(h.Read.Marks) || len(slices.Compact(lifetimes)) != 1 {
			h.Failf("%d markers have the lifetimes %v", len(h.Read.Marks), lifetimes)
		}
	}, hasMarkers, func(to host.Target) bool { return len(to.Model.Cache.Lifetimes) > 1 })
	host.Everywhere(t, "imported: short before long, and too many", func(h *host.Host) {
		const long = `{"type":"text","text":"x","cache_control":{"type":"ephemeral","ttl":"1h"}}`
		h.Imported(`{"max_tokens":9,"tools":[{"name":"run","input_schema":{"type":"object"},"cache_control":{"type":"ephemeral"}}],` +
			`"messages":[{"role":"user","content":[` + strings.Repeat(long+",", 5) + long + `]}]}`)
		h.Holds(`"name":"run"`).Lacks(`{"type":"ephemeral"}`)
	}, host.Speaks("anthropic"))
	host.Everywhere(t, "not on a blank", func(h *host.Host) {
		h.Add(history.User(history.Text("go"), history.Text(" \n"))).Send().Shows(user("go"))
		if !slices.Contains(h.Read.Marks, 1) {
			h.Failf("the last real block has no marker")
		}
	}, hasMarkers)
	host.Everywhere(t, "none where none is taken", func(h *host.Host) {
		h.Say("go").Send().Lacks("cache_control", "cachePoint", "prompt_cache_breakpoint")
	}, func(to host.Target) bool { return !hasMarkers(to) })
}

func TestToolSetChangesMidway(t *testing.T) {
	appends := func(to host.Target) bool { return to.Model.ID == "claude-opus-5-5" || to.Model.ID == "gpt-6.2" }
	host.Everywhere(t, "appended", func(h *host.Host) {
		h.Tools = host.Tools("a", "b")
		head := h.Say("go").Send().Head()
		h.Calls("1").Add(result("1", "found c")).Tools = host.Tools("c", "a", "b")
		if h.Send().Extends().Holds("Does c."); h.Head() != head {
			h.Failf("the tools or the system prompt changed")
		}
		for _, names := range [][]string{{"a", "c"}, {"a", "b", "c"}} {
			h.OK().Say("more").Tools = host.Tools(names...)
			if h.Send().Extends(); len(h.Request.Tools()) != len(names) {
				h.Failf("the model can call %v, want %v", h.Request.Tools(), names)
			}
		}
	}, appends)
	host.Everywhere(t, "one declared break", func(h *host.Host) {
		h.Tools = host.Tools("a", "b")
		h.Say("go").Send().Calls("1").Add(result("1", "found c")).Tools = host.Tools("c", "a", "b")
		h.Send().Breaks(prompt.CauseRebase).Holds("Does c.").OK().Say("more").Send().Extends()
	}, func(to host.Target) bool { return !appends(to) })
	for name, changed := range map[string][]history.Tool{"redefined": {{Name: "run", Description: "Runs anew."}}, "all removed": nil} {
		host.Everywhere(t, name, func(h *host.Host) {
			h.Say("go").Send().Answer(judge.Answer{Thinks: h.Thinks, Calls: host.Calls("a")})
			h.Add(result("a", "A")).Tools = changed
			if h.Send(); h.Request.Report().Break == nil {
				h.Extends()
			}
			if changed != nil {
				h.Holds("Runs anew.")
			}
			h.Calls("b").Add(result("b", "B")).Send().Extends()
		})
	}
}

func TestLateSystemTextHoisted(t *testing.T) {
	low := history.System(history.Frame(escape.Const("budget low")))
	const late = "(system|user) text .*budget low"
	host.Everywhere(t, "between turns", func(h *host.Host) {
		h.Say("a").Send().OK().Add(low).Say("c").Send().Extends()
		switch h.Provider.System {
		case "anywhere":
			h.Shows(user("a"), anOK, "system text budget low$", user("c"))
		case "":
			h.Shows(user("a"), anOK, "user text <.*budget low", user("c")).Reports(wire.Fallback)
		default:
			h.Tells(1, "budget low")
		}
		if strings.Contains(h.Head(), "budget low") {
			h.Failf("it joined the system prompt")
		}
		h.OK().Say("d").Send().Extends()
	})
	host.Everywhere(t, "between a call and its results", func(h *host.Host) {
		h.Say("a").Send().Calls("a", "b").Add(result("a", "A"), low, result("b", "B"))
		h.Send().Extends().Shows(user("a"), aCall, aCall, answered("A"), answered("B"), late).OK().Say("c").Send().Extends()
	})
	host.Everywhere(t, "last, after a reply", func(h *host.Host) {
		h.Say("a").Send().OK().Add(low).Send().Extends().Tells(1, "budget low").OK().Say("c").Send().Extends()
	})
	host.Everywhere(t, "foreign text gets no authority", func(h *host.Host) {
		h.Say("a").Add(history.System(history.Text("from a page"))).Send().Shows(user("a"), "user text .*from a page")
	})
}
