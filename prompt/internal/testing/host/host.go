// Package host plays an agent host in tests. A [Host] holds one conversation, and
// its methods chain, so that a test reads as a script:
//
//	h.Say("hi").Send().Calls("a").Add(result).Send().Extends()
//
// [Host.Send] has the provider of package judge read each request and write each
// reply. [Host.Compile] and [Host.AnswerWith] leave the provider out, for tests of
// what the compiler reports and of replies that no provider would write.
package host

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// A Host holds one conversation. Tests change its Input, Model and Options between requests.
type Host struct {
	*testing.T
	Target
	prompt.Input
	Options []prompt.Option

	// Request is the newest request.
	Request *prompt.Request
	// Read is the provider's reading of the newest request that was sent.
	Read *judge.Request
	// Answered is the body behind the newest reply.
	Answered []byte
}

// New returns a Host with one section, "rules", and one tool, "run".
func New(t *testing.T, to Target, opts ...prompt.Option) *Host {
	return &Host{T: t, Target: to, Options: opts, Input: prompt.Input{
		System: []system.Section{{Name: "rules", Text: escape.Const("Rules.")}},
		Tools:  Tools("run"),
	}}
}

// Tools returns a tool of each name, with the description "Does NAME.".
func Tools(names ...string) []history.Tool {
	const schema = `{"type":"object","properties":{"p":{"type":"string"}}}`
	var tools []history.Tool
	for _, name := range names {
		tools = append(tools, history.Tool{Name: name, Description: "Does " + name + ".", Schema: schema})
	}
	return tools
}

// ID makes a call id that every provider takes.
func ID(name string) string { return fmt.Sprintf("%09s", name) }

// Calls returns a call of the tool "run" for each name, with the name's [ID].
func Calls(names ...string) []judge.Call {
	var calls []judge.Call
	for _, name := range names {
		calls = append(calls, judge.Call{ID: ID(name), Name: "run", Args: "{}"})
	}
	return calls
}

// Add appends messages to the history.
func (h *Host) Add(msgs ...history.Message) *Host {
	h.History = append(h.History, msgs...)
	return h
}

// Say appends a user's message.
func (h *Host) Say(text string) *Host { return h.Add(history.UserText(text)) }

// Inject makes these the whole answer of the only module, which is named "m".
func (h *Host) Inject(injections ...inject.Injection) *Host {
	h.Context = []inject.Result{{Source: "m", Injections: injections}}
	return h
}

// Compiler returns a new compiler for the host's model and options, and any further ones.
func (h *Host) Compiler(more ...prompt.Option) *prompt.Compiler {
	h.Helper()
	c, err := prompt.New(h.Model, slices.Concat(h.Options, more)...)
	h.check(err)
	return c
}

// Compile sets Request.
func (h *Host) Compile() *Host {
	h.Helper()
	req, err := h.Compiler().Compile(h.Input)
	h.check(err)
	h.Request = req
	return h
}

// Send compiles a request, and holds it to what is true of every one: the
// history is untouched, the bytes repeat, and the provider takes them.
func (h *Host) Send() *Host {
	h.Helper()
	before := h.storedHistory()
	first := h.Compile().Request.Body
	if !bytes.Equal(before, h.storedHistory()) {
		h.Failf("the stored history was altered")
	}
	if !bytes.Equal(first, h.Compile().Request.Body) {
		h.Failf("the same input gave other bytes")
	}
	return h.deliver()
}

// Imported goes on from a request body that other code built, and sends it again.
func (h *Host) Imported(body string) *Host {
	h.Helper()
	conversation, err := h.Model.Format.(wire.Importer).Import([]byte(body))
	h.check(err)
	c, in, err := prompt.Import(h.Model, conversation)
	h.check(err)
	h.Input = in
	h.Request, err = c.Compile(in)
	h.check(err)
	return h.deliver()
}

// deliver shows the request to the format's own check, and then to the provider.
func (h *Host) deliver() *Host {
	h.Helper()
	found, err := h.Model.Format.(wire.Checker).Check(h.Request.Body, h.Model)
	h.check(err)
	if len(found) > 0 {
		h.Failf("Check finds %v", found)
	}
	h.Read, err = h.Judge(h.Request.Body)
	if err != nil {
		h.Failf("the provider refuses it: %v", err)
	}
	return h
}

// Accept stores the reply in a response body.
func (h *Host) Accept(body []byte) *Host {
	h.Helper()
	reply, err := h.Request.Accept(body)
	h.check(err)
	return h.store(reply)
}

// Answer stores the provider's reply, and returns the pieces that must come back.
func (h *Host) Answer(a judge.Answer) []string {
	h.Helper()
	body, exact := h.Reply(h.Read, a)
	h.Accept(body)
	return exact
}

// OK stores the provider's reply "ok".
func (h *Host) OK() *Host {
	h.Helper()
	h.Answer(judge.Answer{Text: "ok"})
	return h
}

// Calls stores a reply of the provider that makes the [Calls] of these names.
func (h *Host) Calls(names ...string) *Host {
	h.Helper()
	h.Answer(judge.Answer{Calls: Calls(names...)})
	return h
}

// Loop runs a tool loop in which every step thinks, and returns the pieces that
// must come back. The result of each call is "outcome NAME".
func (h *Host) Loop(names ...string) []string {
	h.Helper()
	var exact []string
	for _, name := range names {
		exact = append(exact, h.Send().Answer(judge.Answer{Thinks: true, Calls: Calls(name)})...)
		h.Add(history.User(history.Result(ID(name), "outcome "+name)))
	}
	return exact
}

// AnswerWith stores a reply of these blocks, or of the text "ok" if there are none.
func (h *Host) AnswerWith(blocks ...history.Block) *Host {
	h.Helper()
	if len(blocks) == 0 {
		blocks = []history.Block{history.Text("ok")}
	}
	return h.store(h.Request.AcceptReply(wire.Reply{Message: history.Assistant(blocks...)}))
}

// Turn is Compile and then AnswerWith.
func (h *Host) Turn(blocks ...history.Block) *Host {
	h.Helper()
	return h.Compile().AnswerWith(blocks...)
}

// store appends a reply, and then saves and reloads the history as a restart would.
func (h *Host) store(reply wire.Reply) *Host {
	h.Helper()
	saved := h.Add(reply.Message).storedHistory()
	h.History = nil
	h.check(json.Unmarshal(saved, &h.History))
	h.Rebase = false
	h.Answered = h.Request.Body
	return h
}

func (h *Host) storedHistory() []byte {
	h.Helper()
	saved, err := json.MarshalIndent(h.History, "", " ")
	h.check(err)
	return saved
}

// Failf ends the test with a message, and the newest request's body and report.
func (h *Host) Failf(format string, args ...any) {
	h.Helper()
	report := h.Request.Report()
	h.Fatalf("%s\nbody: %.2500s\nbreak: %v\nnotices: %v", fmt.Sprintf(format, args...), h.Request.Body, report.Break, report.Notices)
}

func (h *Host) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}
