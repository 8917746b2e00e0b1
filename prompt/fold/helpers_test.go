package fold_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func claude() wire.Model { return anthropic.Model("claude-opus-5-5") }

func inEachFormat(t *testing.T, test func(*testing.T, wire.Model)) {
	for _, model := range []wire.Model{
		claude(), bedrock.Model("us.anthropic.claude-sonnet-4-6"), gemini.Model("gemini-3.5-flash"),
		openai.Responses("gpt-5.6"), openai.Chat("gpt-4.1"),
	} {
		t.Run(model.Format.Name(), func(t *testing.T) { test(t, model) })
	}
}

// text returns about so many tokens, beginning with label.
func text(label string, tokens int) string { return label + strings.Repeat(" and", tokens) }

// quarter is a tokenizer that makes sizes easy to work out.
var quarter = prompt.CountTokens(func(text string) int { return len(text) / 4 })

func state(source, text string) inject.Result {
	return inject.Result{Source: source, Injections: []inject.Injection{{Text: text}}}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func stored(msgs []history.Message) string { return string(must(json.Marshal(msgs))) }

// A chat is a host with a scripted model.
type chat struct {
	*testing.T
	prompt.Input
	c     *prompt.Compiler
	model wire.Model
	last  *prompt.Request // behind the newest reply
	calls int
	// usage is how many tokens the provider counts for four bytes, or 0 if it does not say.
	usage float64
}

func newChat(t *testing.T, model wire.Model, opts ...prompt.Option) *chat {
	return &chat{T: t, model: model, c: must(prompt.New(model, append([]prompt.Option{quarter}, opts...)...)), Input: prompt.Input{
		System: []system.Section{{Name: "rules", Text: escape.Const("Be brief.")}},
		Tools:  []history.Tool{{Name: "read", Description: "Reads a file.", Schema: `{"type":"object","properties":{"path":{"type":"string"}}}`}},
	}}
}

func (h *chat) add(msgs ...history.Message) { h.History = append(h.History, msgs...) }

// legal fails the test unless the provider would take req.
func (h *chat) legal(req *prompt.Request, err error) *prompt.Request {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
	if findings := must(h.model.Format.(wire.Checker).Check(req.Body, h.model)); len(findings) > 0 {
		h.Fatalf("the provider would refuse the request: %v", findings)
	}
	return req
}

func (h *chat) compile() *prompt.Request {
	h.Helper()
	return h.legal(h.c.Compile(h.Input))
}

func (h *chat) reply(blocks ...history.Block) {
	h.last = must(h.c.Compile(h.Input))
	usage := wire.Usage{Input: int(h.usage * float64(len(h.last.Body)) / 4)}
	h.add(h.last.AcceptReply(wire.Reply{Message: history.Assistant(blocks...), Usage: usage}).Message)
}

// talk adds n exchanges of about 400 tokens, labelled "ask-0." and so on from first.
func (h *chat) talk(first, n int) {
	for i := first; i < first+n; i++ {
		h.add(history.UserText(text(fmt.Sprintf("ask-%d.", i), 200)))
		h.reply(history.Text(text(fmt.Sprintf("answer-%d.", i), 200)))
	}
}

// step adds a reply with two calls, and their results in a message each.
func (h *chat) step(said, result int, before ...history.Block) {
	h.calls++
	a, b := fmt.Sprintf("a%d", h.calls), fmt.Sprintf("b%d", h.calls)
	h.reply(append(before, history.Text(text("reading", said)), history.Call(a, "read", `{}`), history.Call(b, "read", `{}`))...)
	h.add(history.User(history.Result(a, text("result-"+a+".", result))), history.User(history.Result(b, text("result-"+b+".", result))))
}

func (h *chat) plan(p fold.Policy) *fold.Plan {
	h.Helper()
	plan, err := p.Plan(h.c, h.Input)
	if err != nil {
		h.Fatal(err)
	}
	return plan
}

func (h *chat) due(p fold.Policy) *fold.Plan {
	h.Helper()
	plan := h.plan(p)
	if plan == nil {
		h.Fatal("no fold is due")
	}
	return plan
}

// summarize makes the fold that is due, and returns the next request.
func (h *chat) summarize(p fold.Policy, summary string) *prompt.Request {
	h.Helper()
	h.add(must(h.due(p).Summarize(h.History, summary)))
	return h.compile()
}

// shows checks that req has each of texts so many times.
func (h *chat) shows(req *prompt.Request, times int, texts ...string) {
	h.Helper()
	for _, text := range texts {
		if n := strings.Count(string(req.Body), text); n != times {
			h.Errorf("the request has %q %d times, want %d", text, n, times)
		}
	}
}

func hasNotice(req *prompt.Request, codes ...wire.Code) bool {
	return slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return slices.Contains(codes, n.Code) })
}

func splitsExchange(req *prompt.Request) bool {
	return hasNotice(req, wire.OrphanResult, wire.MissingResult)
}
