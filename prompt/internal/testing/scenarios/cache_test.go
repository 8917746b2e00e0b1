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
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func TestChangingValueNearTheFront(t *testing.T) {
	for name, set := range map[string]func(h *host, now string){
		"injection":        func(h *host, now string) { h.offer(inject.Injection{Text: now}) },
		"system injection": func(h *host, now string) { h.offer(inject.Injection{Text: now, Position: inject.System}) },
		"live section": func(h *host, now string) {
			h.System = []system.Section{{Name: "rules", Text: escape.Trust("Rules, " + now), Live: true}}
		},
	} {
		everywhere(t, name, func(h *host) {
			set(h, "09:00")
			h.say("hi").send().calls("a").add(result("a", "done"))
			set(h, "09:01")
			h.send().extends().tells(1, "09:01").ok().say("more")
			set(h, "09:02")
			h.send().extends().tells(1, "09:00").tells(1, "09:01").tells(1, "09:02")
		})
	}
	everywhere(t, "a fixed section that changes is named", func(h *host) {
		h.say("hi").send().ok().say("more")
		h.System[0].Text = escape.Const("Rules, 09:01")
		if h.send().breaks(prompt.CauseRebase); h.req.Report().Break.Source != "section:rules" {
			h.fail("the break does not name the section")
		}
		h.ok().say("again").send().extends()
	})
	everywhere(t, "conversations share their head", func(h *host) {
		other := newHost(h.T, h.target).offer(inject.Injection{Text: "conversation 2"}).say("hello").send()
		if h.offer(inject.Injection{Text: "conversation 1"}).say("hi").send(); h.head() != other.head() {
			h.fail("another conversation starts with %q", other.head())
		}
	})
}

func TestUnstableOrder(t *testing.T) {
	everywhere(t, "tools and modules", func(h *host) {
		var first []byte
		for _, order := range [][]string{{"c", "a", "b"}, {"b", "c", "a"}, {"a", "b", "c"}} {
			h.Tools, h.Context, h.History = tools(order...), nil, nil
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
			if h.say("hi").send().tells(1, "state c").tells(1, "rule b"); first == nil {
				first = h.req.Body
			} else if !bytes.Equal(first, h.req.Body) {
				h.fail("the order %v changes the body from %s", order, first)
			}
		}
	})
	everywhere(t, "between turns", func(h *host) {
		h.Tools = tools("c", "a", "b")
		h.System = append(h.System, system.Section{Name: "style", Text: escape.Const("Style.")})
		h.offer(inject.Injection{Namespace: "x", Text: "X1"}, inject.Injection{Namespace: "y", Text: "Y1"})
		h.say("hi").send().ok().say("more")
		slices.Reverse(h.Tools)
		slices.Reverse(h.System)
		slices.Reverse(h.Context[0].Injections)
		h.send().extends().tells(1, "X1").tells(1, "Y1")
	})
	everywhere(t, "results that race", func(h *host) {
		h.say("hi").send().calls("a", "b", "c").add(result("c", "C"), result("a", "A"), result("b", "B"))
		h.send().extends().shows(user("hi"), aCall, aCall, aCall, answered("A"), answered("B"), answered("C"))
	})
}

func TestJSONReencoded(t *testing.T) {
	for name, args := range map[string]string{
		"order and digits": `{"z":1,"id":9007199254740993}`,
		"spellings":        `{"z":{"y":[1.0,1e400,-0,0.10],"a":null},"b":"é"}`,
	} {
		everywhere(t, name, func(h *host) {
			exact := h.say("hi").send().answer(judge.Answer{Calls: []judge.Call{{ID: id("a"), Name: "run", Args: args}}})
			h.add(result("a", "done")).send().extends().holds(exact...)
			h.ok().say("more").send().extends().holds(exact...)
		})
		everywhere(t, name+" from elsewhere", func(h *host) {
			want := args
			if strings.HasPrefix(h.Format, "openai") {
				want = strings.ReplaceAll(args, `"`, `\"`)
			}
			h.say("hi").add(history.Assistant(history.Call(id("a"), "run", args)), result("a", "done")).send().holds(want)
		})
	}
	everywhere(t, "schema", func(h *host) {
		h.Tools[0].Schema = "{\r\n \"type\": \"object\",\r\n \"properties\": {\"z\": {\"type\": \"integer\", \"maximum\": 9007199254740993}, \"a\": {\"type\": \"string\"}}}"
		h.say("hi").send().holds(`{"z":{"type":"integer","maximum":9007199254740993},"a":{"type":"string"}}`)
	})
}

func TestInjectionMovesOrVanishes(t *testing.T) {
	plan := framed("injected_context", "plan mode")
	everywhere(t, "state stays", func(h *host) {
		h.offer(inject.Injection{Text: "plan mode"}).say("go").send().ok().say("next")
		h.send().extends().shows(user("go"), plan, anOK, user("next"))
	})
	everywhere(t, "a note outlasts its module", func(h *host) {
		h.offer(inject.Injection{Text: "plan mode", Note: true}).say("go").send().ok().say("next")
		h.Context = nil
		h.send().extends().shows(user("go"), plan, anOK, user("next"))
	})
	everywhere(t, "in a tool loop", func(h *host) {
		h.say("go").send().calls("a").add(result("a", "A")).offer(inject.Injection{Text: "plan mode"})
		h.send().calls("b").add(result("b", "B"))
		h.send().extends().shows(user("go"), aCall, answered("A"), plan, aCall, answered("B"))
	})
	everywhere(t, "a message queued mid-turn", func(h *host) {
		h.offer(inject.Injection{Text: "plan mode"}).say("go").send().say("queued").calls("a").add(result("a", "A"))
		h.send().extends().shows(user("go"), plan, aCall, answered("A"), user("queued"))
		h.ok().say("next").send().extends()
	})
}

func TestResumeRendersDifferently(t *testing.T) {
	for name, position := range map[string]inject.Position{"appended": inject.AfterUser, "system": inject.System} {
		everywhere(t, name, func(h *host) {
			h.Memo = new(prompt.Memo)
			h.offer(inject.Injection{Namespace: "AGENTS.md", Text: "Use tabs.", Position: position})
			h.say("one").send().ok().add(history.User(history.Text("two"), history.Text("parts"))).send().calls("a")
			h.add(result("a", "A")).send().ok().say("three").send().ok()

			h.Memo, h.Context[0].Injections[0].Text = nil, "Use spaces."
			h.say("again").send().extends().tells(1, "Use tabs.").tells(1, "Use spaces.")
			// Explain forgives a string for a list, which a local cache may not.
			last := markers.ReplaceAllString(string(h.answered), "")
			h.holds(last[:strings.LastIndex(last, "three")])
			if !strings.Contains(h.read.Atoms[len(h.read.Atoms)-1].Text, "Use spaces.") {
				h.fail("the edit is not at the end")
			}
		})
	}
	everywhere(t, "with other limits", func(h *host) {
		h.say("go").send().calls("a").add(result("a", strings.Repeat("long ", 200))).send().ok().say("again")
		h.opts = []prompt.Option{prompt.MaxResultBytes(300, escape.Text{})}
		if !noticed(h.send().extends().req.Report(), "", wire.Pinned) {
			h.fail("nothing says that the new limit waits")
		}
	})
}

func TestBadCacheMarkers(t *testing.T) {
	everywhere(t, "before one-request notes", func(h *host) {
		h.say("go").send().calls("a").add(result("a", "A"))
		h.offer(inject.Injection{Namespace: "x", Text: "one", PlacedEachCompile: true}, inject.Injection{Namespace: "y", Text: "two", PlacedEachCompile: true})
		h.send().shows(user("go"), aCall, answered("A"), framed("injected_context", "one"), framed("injected_context", "two"))
		if slices.Max(h.read.Marks) != 3 {
			h.fail("markers follow the atoms %v, want the last on the result", h.read.Marks)
		}
	}, hasMarkers)
	for _, width := range []int{12, 40} {
		everywhere(t, fmt.Sprint("a step of ", width, " calls"), func(h *host) {
			h.say("go").send()
			for step := range 3 {
				wrote := slices.Max(h.read.Marks)
				var names []string
				for n := range width {
					names = append(names, fmt.Sprint(step, "x", n))
				}
				h.calls(names...)
				for _, name := range names {
					h.add(result(name, "done"))
				}
				if h.send().extends(); !slices.Contains(h.read.Marks, wrote) || slices.Max(h.read.Marks) != len(h.read.Atoms)-1 {
					h.fail("markers follow the atoms %v, want one at %d and one at the end", h.read.Marks, wrote)
				}
			}
		}, hasMarkers)
	}
	everywhere(t, "one lifetime throughout", func(h *host) {
		h.say("go").send().ok().say("more")
		h.opts = []prompt.Option{prompt.CacheTTL(time.Hour)}
		h.send().extends()
		lifetimes := regexp.MustCompile(`"ttl":"\w+"`).FindAllString(strings.Join(markers.FindAllString(string(h.req.Body), -1), ""), -1)
		if len(lifetimes) != len(h.read.Marks) || len(slices.Compact(lifetimes)) != 1 {
			h.fail("%d markers have the lifetimes %v", len(h.read.Marks), lifetimes)
		}
	}, hasMarkers, func(to target) bool { return len(to.model.Cache.Lifetimes) > 1 })
	everywhere(t, "imported: short before long, and too many", func(h *host) {
		const long = `{"type":"text","text":"x","cache_control":{"type":"ephemeral","ttl":"1h"}}`
		h.imported(`{"max_tokens":9,"tools":[{"name":"run","input_schema":{"type":"object"},"cache_control":{"type":"ephemeral"}}],` +
			`"messages":[{"role":"user","content":[` + strings.Repeat(long+",", 5) + long + `]}]}`)
		h.holds(`"name":"run"`).lacks(`{"type":"ephemeral"}`)
	}, speaks("anthropic"))
	everywhere(t, "not on a blank", func(h *host) {
		h.add(history.User(history.Text("go"), history.Text(" \n"))).send().shows(user("go"))
		if !slices.Contains(h.read.Marks, 1) {
			h.fail("the last real block has no marker")
		}
	}, hasMarkers)
	everywhere(t, "none where none is taken", func(h *host) {
		h.say("go").send().lacks("cache_control", "cachePoint", "prompt_cache_breakpoint")
	}, func(to target) bool { return !hasMarkers(to) })
}

func TestToolSetChangesMidway(t *testing.T) {
	appends := func(to target) bool { return to.Model == "claude-opus-5-5" || to.Model == "gpt-6.2" }
	everywhere(t, "appended", func(h *host) {
		h.Tools = tools("a", "b")
		head := h.say("go").send().head()
		h.calls("1").add(result("1", "found c")).Tools = tools("c", "a", "b")
		if h.send().extends().holds("Does c."); h.head() != head {
			h.fail("the tools or the system prompt changed")
		}
		for _, names := range [][]string{{"a", "c"}, {"a", "b", "c"}} {
			h.ok().say("more").Tools = tools(names...)
			if h.send().extends(); len(h.req.Tools()) != len(names) {
				h.fail("the model can call %v, want %v", h.req.Tools(), names)
			}
		}
	}, appends)
	everywhere(t, "one declared break", func(h *host) {
		h.Tools = tools("a", "b")
		h.say("go").send().calls("1").add(result("1", "found c")).Tools = tools("c", "a", "b")
		h.send().breaks(prompt.CauseRebase).holds("Does c.").ok().say("more").send().extends()
	}, func(to target) bool { return !appends(to) })
	for name, changed := range map[string][]history.Tool{"redefined": {{Name: "run", Description: "Runs anew."}}, "all removed": nil} {
		everywhere(t, name, func(h *host) {
			h.say("go").send().answer(judge.Answer{Thinks: h.thinks, Calls: calls("a")})
			h.add(result("a", "A")).Tools = changed
			if h.send(); h.req.Report().Break == nil {
				h.extends()
			}
			if changed != nil {
				h.holds("Runs anew.")
			}
			h.calls("b").add(result("b", "B")).send().extends()
		})
	}
}

func TestLateSystemTextHoisted(t *testing.T) {
	low := history.System(history.Frame(escape.Const("budget low")))
	const late = "(system|user) text .*budget low"
	everywhere(t, "between turns", func(h *host) {
		h.say("a").send().ok().add(low).say("c").send().extends()
		switch h.Provider.System {
		case "anywhere":
			h.shows(user("a"), anOK, "system text budget low$", user("c"))
		case "":
			h.shows(user("a"), anOK, "user text <.*budget low", user("c")).reports(wire.Fallback)
		default:
			h.tells(1, "budget low")
		}
		if strings.Contains(h.head(), "budget low") {
			h.fail("it joined the system prompt")
		}
		h.ok().say("d").send().extends()
	})
	everywhere(t, "between a call and its results", func(h *host) {
		h.say("a").send().calls("a", "b").add(result("a", "A"), low, result("b", "B"))
		h.send().extends().shows(user("a"), aCall, aCall, answered("A"), answered("B"), late).ok().say("c").send().extends()
	})
	everywhere(t, "last, after a reply", func(h *host) {
		h.say("a").send().ok().add(low).send().extends().tells(1, "budget low").ok().say("c").send().extends()
	})
	everywhere(t, "foreign text gets no authority", func(h *host) {
		h.say("a").add(history.System(history.Text("from a page"))).send().shows(user("a"), "user text .*from a page")
	})
}
