package realcache

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/testing/llamatest"
	"github.com/stet/stet/plan"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func TestServerReusesEveryPrompt(t *testing.T) {
	for _, model := range []wire.Model{anthropic.Model("tiny"), openai.LlamaCpp("tiny"), openai.Responses("tiny")} {
		t.Run(model.Format.Name(), func(t *testing.T) {
			t.Parallel()
			url := llamatest.Start(t)

			// The control is short because each of its misses computes the whole prompt.
			control := host{url: url, model: model, clockInSystem: true}
			if got, want := misses(control.run(t, 4)), []int{3, 6, 9}; !slices.Equal(got, want) {
				t.Errorf("with the clock in the system prompt, requests %v missed; want %v, the first of each later turn", got, want)
			}

			usage := (&host{url: url, model: model}).run(t, turns)
			missed := misses(usage)
			for _, i := range missed {
				t.Errorf("request %d reused %d tokens, but the one before had %d", i, usage[i].CacheRead, usage[i-1].Input)
			}
			t.Logf("%d of %d follow-ups reused the whole previous prompt; the last had %d tokens",
				len(usage)-1-len(missed), len(usage)-1, usage[len(usage)-1].Input)
		})
	}
}

// misses lists the requests for which the server did not reuse all of the previous prompt.
func misses(usage []wire.Usage) []int {
	var missed []int
	for i := 1; i < len(usage); i++ {
		if usage[i].CacheRead < usage[i-1].Input {
			missed = append(missed, i)
		}
	}
	return missed
}

// A host is an agent loop with a clock that changes each turn, and a plan that
// also changes inside each tool loop. Every other reply is streamed.
type host struct {
	url           string
	model         wire.Model
	clockInSystem bool

	now      time.Time
	plan     plan.Plan
	compiler *prompt.Compiler
	modules  *inject.Registry
	memo     *prompt.Memo
	messages []history.Message
}

// run holds a conversation, and returns the server's counts for each request.
func (h *host) run(t *testing.T, turns int) []wire.Usage {
	var usage []wire.Usage
	for turn := range turns {
		h.now = time.Date(2026, 3, 2, 9, 20*turn, 0, 0, time.UTC)
		h.plan = plan.Plan{Steps: []plan.Step{{ID: "s", Label: fmt.Sprintf("Answer question %d", turn), Status: plan.Pending}}}
		h.messages = append(h.messages, history.UserText(question(turn)))
		for step := range stepsPerTurn {
			if len(usage)%7 == 0 { // 7, so that restarts fall on every step of a turn
				h.restart(t)
			}
			last := step == stepsPerTurn-1
			if last {
				h.plan.Steps[0].Status = plan.Done
			}
			req, reply := h.ask(t, len(usage)%2 == 1)
			usage = append(usage, reply.Usage)
			if last {
				h.messages = append(h.messages, reply.Message)
				continue
			}
			// The scripted call is added to the server's own words.
			c := call(turn, step)
			reply.Message.Blocks = append(reply.Message.Blocks, c)
			h.messages = append(h.messages, req.AcceptReply(reply).Message, history.User(history.Result(c.ID, "package main")))
		}
	}
	return usage
}

// restart leaves nothing of the conversation but its messages, saved as JSON.
func (h *host) restart(t *testing.T) {
	saved, err := json.MarshalIndent(h.messages, "", "  ")
	check(t, err)
	h.messages, h.memo, h.modules = nil, new(prompt.Memo), new(inject.Registry)
	check(t, json.Unmarshal(saved, &h.messages))

	h.compiler, err = prompt.New(h.model, prompt.MaxTokens(4))
	check(t, err)
	check(t, h.modules.Add("plan", plan.Config{}.Module(func(context.Context, inject.Turn) (plan.Plan, error) { return h.plan, nil })))
	if !h.clockInSystem {
		check(t, h.modules.Add("clock", inject.Clock{Now: func() time.Time { return h.now }, Step: time.Minute}))
	}
}

func (h *host) ask(t *testing.T, stream bool) (*prompt.Request, wire.Reply) {
	clock := h.now.Format("15:04")
	sections := []system.Section{{Name: "rules", Text: escape.Trust(rules())}}
	if h.clockInSystem {
		sections = append(sections, system.Section{Name: "clock", Text: escape.Trust("The time is " + clock + ".")})
	}
	gathered, err := h.modules.Gather(t.Context(), inject.Turn{})
	check(t, err)
	compiler := h.compiler
	if stream {
		compiler, err = compiler.With(prompt.Stream())
		check(t, err)
	}
	req, err := compiler.Compile(prompt.Input{System: sections, Tools: tools(), History: h.messages, Context: gathered, Memo: h.memo})
	check(t, err)

	// A compiler that sent no new state would keep the cache too.
	state, err := json.Marshal(plan.Config{}.State(h.plan).String())
	check(t, err)
	if !bytes.Contains(req.Body, []byte(clock)) || !bytes.Contains(req.Body, bytes.Trim(state, `"`)) {
		t.Fatalf("the request lacks the time %s or the plan %s", clock, state)
	}

	var reply wire.Reply
	if answer := post(t, h.url+req.Path, req.Header, req.Body); stream {
		reply, err = req.AcceptStream(bytes.NewReader(answer), nil)
	} else {
		reply, err = req.Accept(answer)
	}
	check(t, err)
	if reply.Message.Text() == "" || reply.Usage.Input < len(rules()) {
		t.Fatalf("want the model's words and a count of the whole prompt, got %+v", reply)
	}
	return req, reply
}
