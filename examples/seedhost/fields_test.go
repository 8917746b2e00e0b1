package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/plan"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/attach"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/markdown"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/title"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/space"
	"github.com/stet/stet/toolreg"
	"github.com/stet/stet/toolreg/delegate"
	"github.com/stet/stet/trigger"
)

// A field is one way for foreign text into a request.
type field struct {
	name    string
	shape   shape
	frames  string // the tags that the host makes, in order
	request requester
}

type requester func(t *testing.T, model wire.Model, text string) *prompt.Request

// A shape is what the text has to stay inside, besides its frame.
type shape int

const (
	free shape = iota
	oneLine
	quoted // one line, with no quotes
	inJSON
	fenced
)

func foreignFields(t *testing.T) []field {
	return slices.Concat(systemFields(), markdownFields(), messageFields(), planFields(), toolFields(t), conversationFields())
}

func systemFields() []field {
	agent := func(a func(s string) system.Agent) requester {
		return compiled(func(t *testing.T, s string) prompt.Input {
			return prompt.Input{System: must(system.Seed().Sections(a(s)))(t)}
		})
	}
	member := func(m func(s string) system.Member) requester {
		return agent(func(s string) system.Agent {
			return system.Agent{Members: []system.Member{{AccountID: "o", Role: system.Owner}, m(s)}}
		})
	}
	index := func(i func(s string) space.Index) requester {
		return compiled(func(t *testing.T, s string) prompt.Input {
			return prompt.Input{System: []system.Section{must(space.Seed().Section(i(s)))(t)}}
		})
	}
	members, signing, spaced := pair(escape.ConversationMembers), pair(escape.AvailableSigningIdentities), pair(escape.Space)
	return []field{
		{"member id", inJSON, members, member(func(s string) system.Member { return system.Member{AccountID: s, Role: "r"} })},
		{"member role", inJSON, members, member(func(s string) system.Member { return system.Member{AccountID: "a", Role: s} })},
		{"member name", inJSON, members, member(func(s string) system.Member { return system.Member{AccountID: "a", Role: "r", DisplayName: s} })},
		{"identity name", inJSON, signing, agent(func(s string) system.Agent {
			return system.Agent{Identities: []system.Identity{{Name: s, PublicKey: "k"}}}
		})},
		{"identity key", inJSON, signing, agent(func(s string) system.Agent { return system.Agent{Identities: []system.Identity{{PublicKey: s}}} })},
		{"space tool name", quoted, spaced, index(func(s string) space.Index { return space.Index{Tools: []space.Tool{{Name: s}}} })},
		{"space tool summary", quoted, spaced, index(func(s string) space.Index { return space.Index{Tools: []space.Tool{{Name: "t", Summary: s}}} })},
		{"space file", quoted, spaced, index(func(s string) space.Index { return space.Index{Memory: []space.Entry{{Name: s}}} })},
		{"space directory", quoted, spaced, index(func(s string) space.Index { return space.Index{Memory: []space.Entry{{Name: s, Dir: true, Files: 1}}} })},
		{"space trigger", quoted, spaced, index(func(s string) space.Index { return space.Index{Triggers: []space.Trigger{{Name: s}}} })},
		{"space, appended", quoted, spaced + " system_update " + spaced + " /system_update", func(t *testing.T, model wire.Model, s string) *prompt.Request {
			sections := func(index space.Index) []system.Section { // with the guide from the start, only the index is appended
				return []system.Section{system.Guide(), must(space.Seed().Section(index))(t)}
			}
			first := compile(t, model, prompt.Input{System: sections(space.Index{}), History: []history.Message{history.UserText("Hello.")}})
			return compile(t, model, prompt.Input{
				System:  sections(space.Index{Memory: []space.Entry{{Name: s}}}),
				History: []history.Message{history.UserText("Hello."), first.AcceptReply(wire.Reply{Message: says("Hi.")}).Message, history.UserText("Go on.")},
			})
		}},
	}
}

func markdownFields() []field {
	// embedded resolves a prompt of the host's that embeds the given document.
	embedded := func(doc func(s string) markdown.Document) requester {
		return compiled(func(t *testing.T, s string) prompt.Input {
			c := markdown.Seed()
			c.Fetch = func(_ context.Context, link string) (markdown.Document, error) {
				switch link {
				case "doc":
					return doc(s), nil
				case "mention":
					return page(s, "x"), nil
				}
				return markdown.Document{}, errors.New("not found")
			}
			c.Query = func(_ context.Context, query json.RawMessage, _ int) ([]markdown.Hit, error) {
				if strings.Contains(string(query), "link") {
					return []markdown.Hit{{Name: "n", Link: s}}, nil
				}
				return []markdown.Hit{{Name: s, Link: "l"}}, nil
			}
			src := markdown.Source{Blocks: []markdown.Node{{Block: markdown.Block{ID: "e", Type: "Embed", Link: "doc"}}}}
			return prompt.Input{System: []system.Section{{Text: must(c.Resolve(t.Context(), markdown.Trust(src)))(t)}}}
		})
	}
	type b = markdown.Block
	block := func(name string, shape shape, make func(s string) b) field {
		return field{"embedded " + name, shape, "embed /embed", embedded(func(s string) markdown.Document {
			node := markdown.Node{Block: make(s)}
			if node.Block.ID = "b"; node.Block.Type == "Cell" {
				node = markdown.Node{Block: b{ID: "t", Type: "Table"}, Children: []markdown.Node{{Block: b{ID: "r", Type: "TableRow"}, Children: []markdown.Node{node}}}}
			}
			return markdown.Document{Title: "T", Content: markdown.Source{Blocks: []markdown.Node{node}}}
		})}
	}
	annotated := func(kind, link string) b {
		return b{Type: "Paragraph", Text: "x", Annotations: []markdown.Annotation{{Type: kind, Starts: []int{0}, Ends: []int{1}, Link: link}}}
	}
	query := func(q string) b { return b{Type: "Query", Attributes: markdown.Attributes{Query: json.RawMessage(q)}} }
	return []field{
		{"embedded title", oneLine, "embed /embed", embedded(func(s string) markdown.Document { return page(s, "x") })},
		{"embedded Markdown", free, "embed /embed", embedded(func(s string) markdown.Document { return page("T", s) })},
		block("paragraph", free, func(s string) b { return b{Type: "Paragraph", Text: s} }),
		block("heading", free, func(s string) b { return b{Type: "Heading", Text: s} }),
		block("code", fenced, func(s string) b { return b{Type: "Code", Text: s} }),
		block("code language", oneLine, func(s string) b { return b{Type: "Code", Text: "x", Attributes: markdown.Attributes{Language: s}} }),
		block("math", free, func(s string) b { return b{Type: "Math", Text: s} }),
		block("image text", oneLine, func(s string) b { return b{Type: "Image", Text: s, Link: "l"} }),
		block("image link", oneLine, func(s string) b { return b{Type: "Image", Link: s} }),
		block("file name", oneLine, func(s string) b { return b{Type: "File", Link: "l", Attributes: markdown.Attributes{Name: s}} }),
		block("table cell", oneLine, func(s string) b { return b{Type: "Cell", Text: s} }),
		block("link", oneLine, func(s string) b { return annotated("Link", s) }),
		block("mention's title", oneLine, func(string) b { return annotated("Embed", "mention") }),
		block("failed embed's link", oneLine, func(s string) b { return b{Type: "Embed", Link: s} }),
		block("query hit name", oneLine, func(string) b { return query(`{}`) }),
		block("query hit link", oneLine, func(string) b { return query(`{"link":1}`) }),
		{"prompt from a user", free, "", compiled(func(t *testing.T, s string) prompt.Input {
			return prompt.Input{System: []system.Section{{Text: must(markdown.Seed().Resolve(t.Context(), markdown.Source{Markdown: s}))(t)}}}
		})},
	}
}

func messageFields() []field {
	c := attach.Seed()
	user := func(name string, shape shape, set func(m *attach.Message, s string)) field {
		return field{name, shape, pair(escape.MessageSender, escape.WindowContext, escape.Attachments), stored(func(s string) (history.Message, error) {
			m := attach.Message{Sender: "u", Text: "x", Window: attach.Window{URL: "u"}, Attachments: []attach.Attachment{{ID: "f"}}}
			set(&m, s)
			return c.User(m)
		})}
	}
	fired := func(name string, shape shape, set func(f *trigger.Firing, s string)) field {
		return field{name, shape, pair(escape.TriggerContext, escape.TriggerInstructions), stored(func(s string) (history.Message, error) {
			f := trigger.Firing{Prompt: escape.Const("Go."), TriggerID: "t"}
			set(&f, s)
			return trigger.Seed().Message(f)
		})}
	}
	closing := func(text func(s string) escape.Text) requester {
		return compiled(func(_ *testing.T, s string) prompt.Input {
			return prompt.Input{History: []history.Message{history.UserText("Hello."), says("Hi.")}, Closing: text(s)}
		})
	}
	action, result, queued := pair(escape.UserAction), pair(escape.UserActionResult), pair(escape.ConcurrentUserMessages)
	return []field{
		user("user text", free, func(m *attach.Message, s string) { m.Text = s }),
		user("sender", inJSON, func(m *attach.Message, s string) { m.Sender = s }),
		user("window URL", quoted, func(m *attach.Message, s string) { m.Window.URL = s }),
		user("window title", quoted, func(m *attach.Message, s string) { m.Window.Title = s }),
		user("window view", quoted, func(m *attach.Message, s string) { m.Window.View = s }),
		user("window panel", quoted, func(m *attach.Message, s string) { m.Window.SidePanel = s }),
		user("window comment", quoted, func(m *attach.Message, s string) { m.Window.Comment = s }),
		user("window block", quoted, func(m *attach.Message, s string) { m.Window.Block = s }),
		user("window editing", quoted, func(m *attach.Message, s string) { m.Window.Editing = s }),
		user("window line", quoted, func(m *attach.Message, s string) { m.Window.Lines = []string{s} }),
		user("attachment id", quoted, func(m *attach.Message, s string) { m.Attachments[0].ID = s }),
		user("attachment name", quoted, func(m *attach.Message, s string) { m.Attachments[0].Name = s }),
		user("attachment type", quoted, func(m *attach.Message, s string) { m.Attachments[0].Type = s }),
		{"action verb", quoted, action, stored(func(s string) (history.Message, error) { return c.Action(s, "") })},
		{"action input", inJSON, action, stored(func(s string) (history.Message, error) { return c.Action("v", object(s)) })},
		{"action result verb", quoted, result, stored(func(s string) (history.Message, error) { return c.ActionResult(s, "", nil) })},
		{"action output", inJSON, result, stored(func(s string) (history.Message, error) { return c.ActionResult("v", object(s), nil) })},
		{"action output, cut", inJSON, result, stored(func(s string) (history.Message, error) {
			return c.ActionResult("v", quote(s+strings.Repeat(".", c.MaxResultBytes)), nil)
		})},
		{"action error", free, result, stored(func(s string) (history.Message, error) { return c.ActionResult("v", "", errors.New(s)) })},
		{"queued event", inJSON, queued, closing(func(s string) escape.Text { return c.ConcurrentMessages(attach.Queued{EventID: s}) })},
		{"queued account", inJSON, queued, closing(func(s string) escape.Text { return c.ConcurrentMessages(attach.Queued{AccountID: s}) })},
		{"queued content", inJSON, queued, closing(func(s string) escape.Text { return c.ConcurrentMessages(attach.Queued{Content: s}) })},
		{"background call", quoted, pair(escape.BackgroundWorkUpdate), closing(func(s string) escape.Text { return c.BackgroundWork(s) })},
		fired("trigger prompt", free, func(f *trigger.Firing, s string) { f.Prompt = escape.Free(s) }),
		fired("trigger id", inJSON, func(f *trigger.Firing, s string) { f.TriggerID = s }),
		fired("firing id", inJSON, func(f *trigger.Firing, s string) { f.FiringID = s }),
		fired("activity key", inJSON, func(f *trigger.Firing, s string) { f.ActivityKey = s }),
		fired("activity summary", inJSON, func(f *trigger.Firing, s string) { f.ActivitySummary = s }),
		fired("activity", inJSON, func(f *trigger.Firing, s string) { f.Activity = object(s) }),
	}
}

func planFields() []field {
	written := func(t *testing.T, key, s string) plan.Plan {
		return must(plan.Seed().Write(plan.Plan{}, `{"steps":[{"`+key+`":`+quote(s)+`}]}`, "r", now()))(t)
	}
	state := func(key string) requester {
		return compiled(func(t *testing.T, s string) prompt.Input {
			module := plan.Seed().Module(func(context.Context, inject.Turn) (plan.Plan, error) { return written(t, key, s), nil })
			return prompt.Input{Context: []inject.Result{{Source: "plan", Injections: must(module.Inject(t.Context(), inject.Turn{}))(t)}}}
		})
	}
	owed := func(used int) requester {
		return compiled(func(t *testing.T, s string) prompt.Input {
			return prompt.Input{History: plan.Seed().EndTurn(written(t, "label", s), plan.Run{Continuations: used}).Messages}
		})
	}
	return []field{
		{"step id", quoted, pair(escape.PlanState), state("id")},
		{"step label", quoted, pair(escape.PlanState), state("label")},
		{"label in a continuation", quoted, pair(escape.HostNotice), owed(0)},
		{"label in a closing notice", quoted, pair(escape.HostNotice), owed(3)},
	}
}

func toolFields(t *testing.T) []field {
	builtin := must(toolreg.New(toolreg.Config{ReadVerb: "read", CallVerb: "call", PromoteAuthored: true}))(t)
	// authored promotes a tool by making the call, and answers it.
	authored := func(name string, shape shape, verb string, args func(s string) string, set func(d *toolreg.Document, s string)) field {
		return field{name, shape, "", compiled(func(t *testing.T, s string) prompt.Input {
			doc := toolreg.Document{Name: "mine", Description: "D.", Source: "S", Input: `{"type":"object","additionalProperties":false}`}
			set(&doc, s)
			reg := must(builtin.With(doc))(t)
			msgs := answered(*reg.Route(history.Call("c", verb, args(s))).Result)
			return prompt.Input{History: msgs, Tools: reg.Tools([]history.Message{calls(history.Call("c", verb, args(s)))}, "")}
		})}
	}
	address := func(a string) func(string) string { return func(string) string { return `{"address":"` + a + `"}` } }
	schema := func(s string) string {
		return `{"type":"object","description":` + quote(s) + `,"properties":{` + quote(s) + `:{"type":"string","enum":[` + quote(s) + `]}}}`
	}
	outcome := func(o func(s string) delegate.Outcome) requester {
		return compiled(func(_ *testing.T, s string) prompt.Input { return prompt.Input{History: answered(o(s).Result("c"))} })
	}
	child := func(args func(s string) string) requester {
		return compiled(func(t *testing.T, s string) prompt.Input {
			req := task(t, `{"brief":"Go.",`+args(s)+`}`)
			return prompt.Input{System: delegate.Seed().System(req, nil), Tools: delegate.Seed().Tools(req, nil)}
		})
	}
	return []field{
		authored("tool summary", oneLine, "read", address("tools/"), func(d *toolreg.Document, s string) { d.Summary = s }),
		authored("tool description", free, "read", address("tools/mine"), func(d *toolreg.Document, s string) { d.Description = s }),
		authored("tool source", fenced, "read", address("tools/mine"), func(d *toolreg.Document, s string) { d.Source = s }),
		authored("tool input schema", fenced, "read", address("tools/mine"), func(d *toolreg.Document, s string) { d.Input = schema(s) }),
		authored("tool output schema", fenced, "read", address("tools/mine"), func(d *toolreg.Document, s string) { d.Output = schema(s) }),
		authored("invalid tool input", inJSON, "call", func(s string) string { return `{"tool":"mine","input":` + object(s) + `}` }, func(*toolreg.Document, string) {}),
		{"child's prompt", free, "", child(func(s string) string { return `"prompt":` + quote(s) })},
		{"child's schema", free, "", child(func(s string) string { return `"output":` + schema(s) })},
		{"child's text", inJSON, "", outcome(func(s string) delegate.Outcome { return delegate.Outcome{Status: delegate.Succeeded, Output: s} })},
		{"child's output", inJSON, "", outcome(func(s string) delegate.Outcome {
			return delegate.Outcome{Status: delegate.Succeeded, Output: object(s)}
		})},
		{"child's error", inJSON, "", outcome(func(s string) delegate.Outcome {
			return delegate.Outcome{Status: delegate.Failed, Code: s, Message: s, RunID: s, SessionID: s}
		})},
	}
}

func conversationFields() []field {
	digest := func(m func(s string) history.Message) requester {
		return func(t *testing.T, model wire.Model, s string) *prompt.Request {
			return must(title.Seed().Request(model, []history.Message{m(s), history.UserText("Next.")}, prompt.Tags(escape.Reserved()...)))(t)
		}
	}
	said := func(msgs func(s string) []history.Message) requester {
		return compiled(func(_ *testing.T, s string) prompt.Input { return prompt.Input{History: msgs(s)} })
	}
	injected := func(result func(s string) inject.Result) requester {
		return compiled(func(_ *testing.T, s string) prompt.Input { return prompt.Input{Context: []inject.Result{result(s)}} })
	}
	module := pair(escape.InjectedContext)
	return []field{
		{"digest of a user", oneLine, pair(escape.ConversationDigest), digest(history.UserText)},
		{"digest of a reply", oneLine, pair(escape.ConversationDigest), digest(says)},
		{"text split over blocks", free, "", said(func(s string) []history.Message {
			m := history.UserText(marker)
			for _, r := range s[len(marker):] {
				m.Blocks = append(m.Blocks, history.Text(string(r)))
			}
			return []history.Message{m}
		})},
		{"tool result", free, "", said(func(s string) []history.Message { return answered(history.Result("c", s)) })},
		{"stray result", free, pair(escape.LateToolResult), said(func(s string) []history.Message { return []history.Message{history.User(history.Result("c", s))} })},
		{"late result", free, pair(escape.LateToolResult), func(t *testing.T, model wire.Model, s string) *prompt.Request {
			msgs := answered(history.Result("c", s))
			in := prompt.Input{System: []system.Section{system.Guide()}, History: msgs[:2], Running: []string{"c"}}
			waiting := compile(t, model, in).AcceptReply(wire.Reply{Message: says("Wait.")})
			return compile(t, model, prompt.Input{System: in.System, History: slices.Insert(msgs, 2, waiting.Message)})
		}},
		{"summary", free, pair(escape.ConversationSummary), said(func(s string) []history.Message {
			return []history.Message{history.UserText("Old."), says("Older."), {Role: history.RoleUser, Fold: &history.Fold{Summary: s}}, history.UserText("New.")}
		})},
		{"module text", free, module, injected(func(s string) inject.Result {
			return inject.Result{Source: "m", Injections: []inject.Injection{{Text: s}}}
		})},
		{"module namespace", quoted, module, injected(func(s string) inject.Result {
			return inject.Result{Source: "m", Injections: []inject.Injection{{Namespace: s, Text: "x"}}}
		})},
	}
}

func compiled(input func(t *testing.T, s string) prompt.Input) requester {
	return func(t *testing.T, model wire.Model, s string) *prompt.Request { return compile(t, model, input(t, s)) }
}

// stored sends a message after a trip through storage.
func stored(message func(s string) (history.Message, error)) requester {
	return compiled(func(t *testing.T, s string) (in prompt.Input) {
		if err := json.Unmarshal(must(json.Marshal([]history.Message{must(message(s))(t)}))(t), &in.History); err != nil {
			t.Fatal(err)
		}
		return in
	})
}

func answered(result history.Block) []history.Message {
	return []history.Message{history.UserText("Hello."), calls(history.Call("c", "read", "{}")), history.User(result)}
}

func task(t *testing.T, args string) delegate.Request { return must(delegate.Seed().Parse(args))(t) }

// pair spells each tag's opening and closing, one frame after another.
func pair(tags ...escape.Tag) string {
	var list []string
	for _, tag := range tags {
		list = append(list, string(tag), "/"+string(tag))
	}
	return strings.Join(list, " ")
}

// quote leaves brackets bare, as most JSON writers do.
func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(quoted))
}

func object(s string) string { return "{" + quote(s) + ":" + quote(s) + "}" }

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}
