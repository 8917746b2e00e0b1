package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/plan"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
)

// A workload is a scripted conversation, the same for every strategy.
type workload struct {
	name   string
	system escape.Text
	// before is the conversation before the first request.
	before []history.Message
	steps  []step
	// lifetime is how long cache entries are asked to last, or 0 for the default.
	lifetime time.Duration
	// budget is the size past which the conversation is folded, or 0 for never.
	budget int
	// tidyBudget is the size at which the run of stet with folds of its own makes them.
	tidyBudget int
}

// A step is one request: what happened before it, what is true, and the reply.
type step struct {
	at       time.Time
	restart  bool
	newTurn  bool // the user has spoken
	incoming []history.Message
	running  []string

	tools []history.Tool // only ever grows
	index escape.Text    // of the agent's memory and tools, if it has one
	// context is the clock, and then what other modules say.
	context []inject.Result

	reply history.Message
}

// An author writes a workload. Its fields are the state of the agent's world.
type author struct {
	workload
	rand     *rand.Rand
	requests int // how many steps to write
	next     step
	calls    int

	plan   plan.Plan
	status string
	found  string
}

func newAuthor(name string, seed uint64, requests int) *author {
	a := &author{workload: workload{name: name}, rand: rand.New(rand.NewPCG(seed, 0)), requests: requests}
	a.next.at = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	return a
}

// equip gives the agent a system prompt of about so many words, and some tools.
func (a *author) equip(words, tools int) {
	a.system = escape.Join("\n\n", escape.Trust(a.prose(words)), system.Guide().Text)
	for range tools {
		a.addTool()
	}
}

func (a *author) addTool() {
	a.next.tools = append(slices.Clip(a.next.tools), history.Tool{
		Name:        fmt.Sprintf("tool_%02d", len(a.next.tools)),
		Description: a.prose(a.between(60, 200)),
		Schema:      `{"type":"object","properties":{"input":{"type":"string","description":` + strconv.Quote(a.prose(30)) + `}},"required":["input"]}`,
	})
}

func (a *author) done() bool { return len(a.steps) >= a.requests }

func (a *author) finish() workload {
	a.steps = a.steps[:a.requests]
	return a.workload
}

func (a *author) between(least, most int) int { return least + a.rand.IntN(most-least+1) }
func (a *author) oneIn(n int) bool            { return a.rand.IntN(n) == 0 }

func (a *author) wait(least, most time.Duration) {
	a.next.at = a.next.at.Add(least + time.Duration(a.rand.Int64N(int64(most-least)+1)))
}

func (a *author) receive(blocks ...history.Block) {
	a.next.incoming = append(a.next.incoming, history.User(blocks...))
}

func (a *author) userSays(text string) {
	a.next.newTurn = true
	a.receive(history.Text(text))
}

// modelSays ends a step with the given reply.
func (a *author) modelSays(blocks ...history.Block) {
	s := a.next
	clock, _ := inject.Clock{Now: func() time.Time { return s.at }}.Inject(context.Background(), inject.Turn{}) // fails only on a bad Step
	s.context = []inject.Result{{Source: "clock", Injections: clock}}
	for source, injection := range map[string]inject.Injection{
		"plan": {Trusted: plan.Seed().State(a.plan)}, "status": {Text: a.status}, "retrieval": {Text: a.found},
	} {
		if !injection.IsBlank() {
			s.context = append(s.context, inject.Result{Source: source, Injections: []inject.Injection{injection}})
		}
	}
	slices.SortFunc(s.context, func(a, b inject.Result) int { return strings.Compare(a.Source, b.Source) })
	s.reply = history.Assistant(blocks...)
	a.steps = append(a.steps, s)
	a.next = step{at: s.at, tools: s.tools, index: s.index, running: s.running}
	a.wait(2*time.Second, 15*time.Second)
}

func (a *author) answer(least, most int) { a.modelSays(history.Text(a.prose(a.between(least, most)))) }

func (a *author) call() history.Block {
	a.calls++
	tool := a.next.tools[a.rand.IntN(len(a.next.tools))]
	return history.Call(fmt.Sprintf("call_%04d", a.calls), tool.Name, `{"input":`+strconv.Quote(a.prose(a.between(5, 60)))+`}`)
}

// useTools is a step that makes n calls, whose results have up to so many words.
func (a *author) useTools(n, words int) {
	reply, results := []history.Block{history.Text(a.prose(a.between(8, 40)))}, []history.Block(nil)
	for range n {
		call := a.call()
		reply = append(reply, call)
		results = append(results, history.Result(call.ID, a.prose(a.between(words/20, words))))
	}
	a.modelSays(reply...)
	a.wait(time.Second, 20*time.Second)
	a.receive(results...)
}

// startPlan is a step in which the model writes a new plan.
func (a *author) startPlan() {
	a.useTools(1, 20)
	a.plan = plan.Plan{}
	for i := range a.between(3, 7) {
		a.plan.Steps = append(a.plan.Steps, plan.Step{ID: "step-" + strconv.Itoa(i+1), Label: a.prose(a.between(4, 10)), Status: plan.Pending})
	}
	a.plan.Steps[0].Status = plan.Running
}

// advancePlan is a step in which the model ticks off the running step.
func (a *author) advancePlan() {
	a.useTools(1, 20)
	i := slices.IndexFunc(a.plan.Steps, func(s plan.Step) bool { return s.Status == plan.Running })
	a.plan.Steps[i].Status = plan.Done
	if i+1 < len(a.plan.Steps) {
		a.plan.Steps[i+1].Status = plan.Running
	}
}

// prose returns so many words, each of which counts as about one token.
func (a *author) prose(words int) string {
	vocabulary := [...]string{
		"the", "a", "of", "to", "and", "in", "is", "it", "for", "with", "when", "not", "file", "test", "error", "value",
		"read", "write", "change", "build", "return", "page", "user", "list", "check", "path", "name", "line", "server",
		"request", "order", "field", "table", "branch", "result", "before", "after", "each", "new", "old", "first", "last",
	}
	var text strings.Builder
	for i := range words {
		if i > 0 && a.oneIn(14) {
			text.WriteString(". ")
		} else if i > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(vocabulary[a.rand.IntN(len(vocabulary))])
	}
	return text.String()
}
