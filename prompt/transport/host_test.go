package transport_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

var filler = regexp.MustCompile(` The shelf holds[^.]*\.`)

// prose returns about n bytes of text that begins with label.
func prose(label string, n int) string {
	const sentence = " The shelf holds twelve boxes of pencils and nine reams of paper."
	return label + strings.Repeat(sentence, n/len(sentence))
}

// encode spells a request as a host without stet would: no repairs and no markers.
func encode(t testing.TB, model wire.Model, system string, tools []history.Tool, msgs []history.Message) (path, body string) {
	t.Helper()
	r := &wire.Request{Model: &model, Tools: tools, System: []wire.Block{{Kind: history.KindText, Text: system}}}
	r.Params.MaxTokens = 16
	envelope, err := model.Format.Envelope(r)
	must(t, err)
	text := envelope.Before
	for _, m := range msgs {
		out := wire.Message{Role: m.Role}
		for _, b := range m.Blocks {
			out.Blocks = append(out.Blocks, wire.Block{Kind: b.Kind, Text: b.Text, ID: b.ID, Name: b.Name, Args: b.Args})
		}
		text = model.Format.AppendMessage(text, &model, &out)
	}
	return envelope.Path, string(text) + string(envelope.After)
}

// A provider answers each user message with two parallel calls, then one more, then text.
type provider struct {
	host.Target
	t *testing.T
	// lenient has it answer what it should refuse.
	lenient bool

	// answered counts the requests of the conversation that an earlier provider had.
	answered int

	refusals []string
	// bodies has the requests that it took.
	bodies   [][]byte
	requests []*judge.Request
	// signed holds the thinking of each reply.
	signed []string
}

func (p *provider) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	request, err := p.Judge(body)
	if findings, _ := p.Model.Format.(wire.Checker).Check(body, p.Model); len(findings) > 0 {
		err = errors.New(findings[0].Path + ": this is wrong")
	}
	if request == nil || err != nil && !p.lenient {
		p.refusals = append(p.refusals, fmt.Sprintf("%v in %s", err, filler.ReplaceAll(body, nil)))
		return refuse(strings.NewReplacer(
			"is bound to a different conversation", "has an invalid signature in thinking block", "in a row", "that do not alternate",
		).Replace(err.Error())), nil
	}
	n := p.answered + len(p.bodies)
	p.bodies = append(p.bodies, body)
	p.requests = append(p.requests, request)

	name := "stock"
	if _, rest, ok := strings.Cut(string(body), `"Stock`); ok {
		name = "Stock" + rest[:strings.IndexByte(rest, '"')]
	}
	call := func(i int) judge.Call {
		return judge.Call{ID: fmt.Sprintf("call%04d%d", n, i), Name: name, Args: fmt.Sprintf(`{"shelf":%d}`, 10*n+i)}
	}
	answer := judge.Answer{Thinks: p.Thinks, Text: fmt.Sprintf("Reply %d.", n)}
	switch n % 3 {
	case 0:
		answer.Calls = []judge.Call{call(0), call(1)}
	case 1:
		answer.Text = ""
		answer.Calls = []judge.Call{call(0)}
	}
	reply, exact := p.Reply(request, answer)
	if p.Thinks {
		p.signed = append(p.signed, exact[0])
	}
	return respond(http.StatusOK, "application/json", bytes.NewReader(reply)), nil
}

// transport returns a Transport that sends to p.
func (p *provider) transport() *transport.Transport {
	return &transport.Transport{Base: p, Logger: quiet, Model: func(wire.Model) wire.Model { return p.Model }}
}

// cost returns what the requests cost in the simulator, ten seconds apart.
func (p *provider) cost() float64 {
	sim := cache.Simulator{Model: p.Model}
	for i, body := range p.bodies {
		_, err := sim.Add(body, time.Unix(int64(10*i+1), 0))
		must(p.t, err)
	}
	return sim.Total().Cost
}

// breaks lists the requests that do not begin with the one before.
func (p *provider) breaks() []int {
	var broken []int
	for i := 1; i < len(p.requests); i++ {
		last, next := p.requests[i-1].Atoms, p.requests[i].Atoms
		if len(next) < len(last) || !slices.Equal(last, next[:len(last)]) {
			broken = append(broken, i)
		}
	}
	return broken
}

// An agent is a host with a loop and a message type of its own, which has no room
// for thinking or receipts.
type agent struct {
	model        wire.Model
	conversation string
	tool         string
	// system returns the system prompt for a request.
	system func(turn, request int) string
	// view, if set, returns what is sent of the history.
	view func([]history.Message) []history.Message
	// splitsCalls puts each call and its result in messages of their own.
	splitsCalls bool
	resultBytes int

	msgs           []history.Message
	turn, requests int
}

func newAgent(model wire.Model, conversation string) *agent {
	return &agent{model: model, conversation: conversation, tool: "stock", resultBytes: 1500, system: func(int, int) string { return rules }}
}

var rules = prose("You keep the stock.", 24_000)

func clockEachTurn(turn, _ int) string { return fmt.Sprintf("%s\n\nTime: 09:%02d", rules, turn) }

func clockEachRequest(_, request int) string { return clockEachTurn(request, 0) }

// run holds some turns of the conversation.
func (a *agent) run(t *testing.T, tr http.RoundTripper, turns int) {
	t.Helper()
	for range turns {
		a.msgs = append(a.msgs, history.UserText(prose(fmt.Sprintf("Task %d.", a.turn), 200)))
		a.finishTurn(t, tr)
	}
}

func (a *agent) finishTurn(t *testing.T, tr http.RoundTripper) {
	t.Helper()
	for done := false; !done; {
		done = a.step(t, tr)
	}
	a.turn++
}

func (a *agent) step(t *testing.T, tr http.RoundTripper) (done bool) {
	t.Helper()
	msgs := a.msgs
	if a.view != nil {
		msgs = a.view(slices.Clone(msgs))
	}
	tools := []history.Tool{{Name: a.tool, Description: "Looks up a shelf.", Schema: `{"type":"object",` +
		`"properties":{"shelf":{"type":"integer"}}}`}}
	path, body := encode(t, a.model, a.system(a.turn, a.requests), tools, msgs)
	a.requests++
	reply, err := a.model.Format.Decode([]byte(post(t, transport.WithConversation(t.Context(), a.conversation), tr, path, body)))
	must(t, err)

	calls := reply.Message.Calls()
	var results []history.Block
	for _, call := range calls {
		if call.Name != a.tool {
			t.Fatalf("the host has no tool %q", call.Name)
		}
		results = append(results, history.Block{Kind: history.KindResult, ID: call.ID, Name: call.Name, Text: prose(call.Args, a.resultBytes)})
	}
	if a.splitsCalls && len(calls) > 0 {
		for i := range calls {
			a.msgs = append(a.msgs, history.Assistant(calls[i]), history.User(results[i]))
		}
		return false
	}
	kept := slices.DeleteFunc(reply.Message.Blocks, func(b history.Block) bool { return b.Kind == history.KindThinking })
	a.msgs = append(a.msgs, history.Assistant(kept...))
	if len(results) > 0 {
		a.msgs = append(a.msgs, history.User(results...))
	}
	return len(calls) == 0
}

// losesOldCalls is a view that keeps only the text of the replies of earlier turns.
func losesOldCalls(msgs []history.Message) []history.Message {
	asked := len(msgs) - 1
	for msgs[asked].Role != history.RoleUser || msgs[asked].Text() == "" {
		asked--
	}
	for i, m := range msgs[:asked] {
		msgs[i].Blocks = slices.DeleteFunc(slices.Clone(m.Blocks), func(b history.Block) bool { return b.Kind == history.KindCall })
	}
	return slices.DeleteFunc(msgs, func(m history.Message) bool { return len(m.Blocks) == 0 })
}

// everywhere runs a test on a model of each format, and more.
func everywhere(t *testing.T, test func(t *testing.T, p *provider, tr *transport.Transport)) {
	t.Helper()
	for _, target := range host.Targets() {
		t.Run(target.String(), func(t *testing.T) {
			p := &provider{Target: target, t: t}
			defer func() {
				if t.Failed() && len(p.refusals) > 0 {
					t.Logf("the last of %d refusals: %s", len(p.refusals), p.refusals[len(p.refusals)-1])
				}
			}()
			test(t, p, p.transport())
		})
	}
}
