package scenarios

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// A target is a model and its provider's rules. The rules are written out here,
// and not read from the traits, so that a wrong trait fails a test.
type target struct {
	model wire.Model
	judge.Provider
	// thinks says that the provider takes thinking back.
	thinks bool
}

func targets() []target {
	plain, anyID := regexp.MustCompile(`^[\w-]{1,64}$`), regexp.MustCompile(`^.*$`)
	upTo64, upTo40 := regexp.MustCompile(`^.{1,64}$`), regexp.MustCompile(`^.{1,40}$`)
	anyLength := regexp.MustCompile(`^[\w-]+$`)
	all := []target{
		{anthropic.Model("claude-opus-5-5"), judge.Provider{System: "before reply", Binds: true, ID: anyLength}, true},
		{anthropic.Model("claude-sonnet-4-6"), judge.Provider{ID: anyLength}, true},
		{anthropic.Model("claude-sonnet-4-20250514"), judge.Provider{UserFirst: true, ID: anyLength}, true},
		{bedrock.Model("us.anthropic.claude-opus-5-5"), judge.Provider{System: "before reply", Binds: true, Alternates: true, ID: plain}, true},
		{bedrock.Model("us.anthropic.claude-sonnet-4-20250514-v1:0"), judge.Provider{UserFirst: true, Alternates: true, ID: plain}, true},
		{gemini.Model("gemini-4-pro"), judge.Provider{UserFirst: true, ID: anyID}, true},
		{gemini.Model("gemini-2.5-flash"), judge.Provider{UserFirst: true, ID: anyID}, true},
		{openai.Responses("gpt-6.2"), judge.Provider{System: "anywhere", Binds: true, ID: upTo64}, true},
		{openai.Responses("gpt-5"), judge.Provider{System: "anywhere", ID: upTo64}, true},
		{openai.Chat("gpt-5.6"), judge.Provider{System: "anywhere", ID: upTo40}, false},
		{openai.Chat("gpt-4o"), judge.Provider{System: "anywhere", ID: upTo40}, false},
		{openai.DeepSeek("deepseek-reasoner"), judge.Provider{System: "anywhere", ID: upTo40}, true},
		{openai.Mistral("mistral-large-latest"), judge.Provider{UserFirst: true, ID: regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)}, false},
		{openai.LlamaCpp("qwen3"), judge.Provider{UserFirst: true, ID: anyID}, true},
		{openai.OpenRouter("anthropic/claude-sonnet-4.6"), judge.Provider{UserFirst: true, ID: plain}, false},
	}
	for i := range all {
		all[i].Format, all[i].Model = all[i].model.Format.Name(), all[i].model.ID
	}
	return all
}

func (to target) String() string { return to.Format + " " + strings.ReplaceAll(to.Model, "/", " ") }

// A host holds one conversation.
type host struct {
	*testing.T
	target
	prompt.Input
	opts []prompt.Option

	req      *prompt.Request
	read     *judge.Request
	answered []byte // the body behind the newest reply
}

// everywhere runs a case on every target that passes the filters.
func everywhere(t *testing.T, name string, run func(*host), filters ...func(target) bool) {
	t.Run(name, func(t *testing.T) {
		for _, to := range targets() {
			if !slices.ContainsFunc(filters, func(applies func(target) bool) bool { return !applies(to) }) {
				t.Run(to.String(), func(t *testing.T) { run(newHost(t, to)) })
			}
		}
	})
}

func thinks(to target) bool     { return to.thinks }
func binds(to target) bool      { return to.Binds }
func hasMarkers(to target) bool { return to.model.Cache.Markers > 0 }
func seesImages(to target) bool { return to.model.Server != "deepseek" }

func speaks(formats ...string) func(target) bool {
	return func(to target) bool { return slices.Contains(formats, to.Format) }
}

func newHost(t *testing.T, to target) *host {
	return &host{T: t, target: to, Input: prompt.Input{
		System: []system.Section{{Name: "rules", Text: escape.Const("Rules.")}}, Tools: tools("run"),
	}}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func tools(names ...string) (out []history.Tool) {
	for _, name := range names {
		out = append(out, history.Tool{Name: name, Description: "Does " + name + ".", Schema: `{"type":"object","properties":{"p":{"type":"string"}}}`})
	}
	return out
}

// id makes an id that every provider takes.
func id(name string) string { return fmt.Sprintf("%09s", name) }

func call(name string) history.Block { return history.Call(id(name), "run", "{}") }

func result(name, text string, more ...history.Block) history.Message {
	return history.User(history.Result(id(name), text, more...))
}

func said(text string) history.Message { return history.Assistant(history.Text(text)) }

func calls(names ...string) (out []judge.Call) {
	for _, name := range names {
		out = append(out, judge.Call{ID: id(name), Name: "run", Args: "{}"})
	}
	return out
}

func (h *host) add(msgs ...history.Message) *host {
	h.History = append(h.History, msgs...)
	return h
}

func (h *host) say(text string) *host { return h.add(history.UserText(text)) }

// offer makes these the whole answer of the only module.
func (h *host) offer(injections ...inject.Injection) *host {
	h.Context = []inject.Result{{Source: "mode", Injections: injections}}
	return h
}

// send compiles a request, and holds it to what is true of every one: the
// history is untouched, the bytes repeat, and the provider takes them.
func (h *host) send() *host {
	h.Helper()
	before := must(json.Marshal(h.History))
	req, err := must(prompt.New(h.model, h.opts...)).Compile(h.Input)
	if err != nil {
		h.Fatal(err)
	}
	h.req = req
	if !bytes.Equal(before, must(json.Marshal(h.History))) {
		h.fail("the stored history was altered")
	}
	if again := must(must(prompt.New(h.model, h.opts...)).Compile(h.Input)); !bytes.Equal(again.Body, req.Body) {
		h.fail("the same input gave other bytes")
	}
	if found := must(h.model.Format.(wire.Checker).Check(req.Body, h.model)); len(found) > 0 {
		h.fail("Check finds %v", found)
	}
	if h.read, err = h.Judge(req.Body); err != nil {
		h.fail("the provider refuses it: %v", err)
	}
	return h
}

func (h *host) fail(format string, args ...any) {
	h.Helper()
	h.Fatalf("%s\nbody: %.2500s\nbreak: %v\nnotices: %v", fmt.Sprintf(format, args...), h.req.Body, h.req.Report().Break, h.req.Report().Notices)
}

// accept stores a reply, and then saves and reloads the history as a restart would.
func (h *host) accept(body []byte) *host {
	h.Helper()
	reply, err := h.req.Accept(body)
	if err != nil {
		h.Fatal(err)
	}
	saved := must(json.MarshalIndent(append(h.History, reply.Message), "", " "))
	h.History, h.Rebase, h.answered = nil, false, h.req.Body
	if err := json.Unmarshal(saved, &h.History); err != nil {
		h.Fatal(err)
	}
	return h
}

// answer stores the provider's reply, and returns the pieces that must come back.
func (h *host) answer(a judge.Answer) []string {
	h.Helper()
	body, exact := h.Reply(h.read, a)
	h.accept(body)
	return exact
}

func (h *host) ok() *host {
	h.Helper()
	h.answer(judge.Answer{Text: "ok"})
	return h
}

func (h *host) calls(names ...string) *host {
	h.Helper()
	h.answer(judge.Answer{Calls: calls(names...)})
	return h
}

// extends checks, on the bytes and in the report, that the request begins with the last one.
func (h *host) extends() *host {
	h.Helper()
	if b := must(cache.Explain(h.model, h.answered, h.req.Body)); b != nil || h.req.Report().Break != nil {
		h.fail("the request does not extend the last: %v", b)
	}
	return h
}

// breaks checks that the bytes break the cache, and that the report says why and where.
func (h *host) breaks(cause prompt.Cause) *host {
	h.Helper()
	if b := h.req.Report().Break; b == nil || b.Cause != cause || b.Place == "" || b.Detail == "" {
		h.fail("want a declared break of cause %q", cause)
	}
	if must(cache.Explain(h.model, h.answered, h.req.Body)) == nil {
		h.fail("a break is declared, but the bytes have none")
	}
	return h
}

func (h *host) reports(codes ...wire.Code) *host {
	h.Helper()
	for _, code := range codes {
		if !slices.ContainsFunc(h.req.Report().Notices, func(n wire.Notice) bool { return n.Code == code && n.Detail != "" && n.Place+n.Source != "" }) {
			h.fail("no notice %q with a place and a cause", code)
		}
	}
	return h
}

func (h *host) reportsNo(code wire.Code) *host {
	h.Helper()
	if slices.ContainsFunc(h.req.Report().Notices, func(n wire.Notice) bool { return n.Code == code }) {
		h.fail("a needless notice %q", code)
	}
	return h
}

// shows compares what follows the system prompt with patterns, one for each
// atom, which is spelled "ROLE KIND TEXT". A pattern matches from the start.
func (h *host) shows(patterns ...string) *host {
	h.Helper()
	var got []string
	for _, a := range h.read.Atoms[1:] {
		got = append(got, a.Role+" "+a.Kind+" "+a.Text)
	}
	if !slices.EqualFunc(got, patterns, func(atom, pattern string) bool { return regexp.MustCompile("(?s)^" + pattern).MatchString(atom) }) {
		h.fail("\n got %q\nwant %q", got, patterns)
	}
	return h
}

// Patterns for shows.
const (
	aCall   = "assistant call "
	anOK    = "assistant text ok$"
	standIn = "user result .*No result was recorded"
)

func user(text string) string     { return "user text " + regexp.QuoteMeta(text) + "$" }
func answered(text string) string { return "user result " + regexp.QuoteMeta(text) + "$" }

func framed(tag, pattern string) string {
	return `(user|system) text \s*<` + tag + `[ >].*` + pattern + `.*</` + tag + `>\s*$`
}

func (h *host) head() string { return h.read.Atoms[0].Text }

// text returns all that the model reads.
func (h *host) text() string {
	var all strings.Builder
	for _, a := range h.read.Atoms {
		all.WriteString(a.Text + "\n")
	}
	return all.String()
}

func (h *host) atoms(kind string) []judge.Atom {
	return slices.DeleteFunc(slices.Clone(h.read.Atoms), func(a judge.Atom) bool { return a.Kind != kind })
}

// tells checks how often the model reads a text.
func (h *host) tells(times int, text string) *host {
	h.Helper()
	if got := strings.Count(h.text(), text); got != times {
		h.fail("the model reads %.80q %d times, want %d", text, got, times)
	}
	return h
}

// holds checks that the body has these bytes, in this order.
func (h *host) holds(pieces ...string) *host {
	h.Helper()
	rest := markers.ReplaceAllString(string(h.req.Body), "")
	for _, piece := range pieces {
		var found bool
		if _, rest, found = strings.Cut(rest, piece); !found {
			h.fail("the body lacks %.200s, or has it out of order", piece)
		}
	}
	return h
}

var markers = regexp.MustCompile(`,"(cache_control|prompt_cache_breakpoint)":\{[^{}]*\}|,\{"cachePoint":\{[^{}]*\}\}`)

func (h *host) lacks(pieces ...string) *host {
	h.Helper()
	for _, piece := range pieces {
		if bytes.Contains(h.req.Body, []byte(piece)) {
			h.fail("the body has %.200s", piece)
		}
	}
	return h
}

// imported goes on from a request body that other code built.
func (h *host) imported(body string) *host {
	h.Helper()
	c, in, err := prompt.Import(h.model, must(h.model.Format.(wire.Importer).Import([]byte(body))))
	if err != nil {
		h.Fatal(err)
	}
	h.Input, h.req = in, must(c.Compile(in))
	if found := must(h.model.Format.(wire.Checker).Check(h.req.Body, h.model)); len(found) > 0 {
		h.fail("Check finds %v", found)
	}
	if h.read, err = h.Judge(h.req.Body); err != nil {
		h.fail("the provider refuses it: %v", err)
	}
	return h
}
