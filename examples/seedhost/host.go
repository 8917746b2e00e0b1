package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing/fstest"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/plan"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/attach"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/markdown"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/space"
	"github.com/stet/stet/toolreg"
	"github.com/stet/stet/toolreg/delegate"
)

// A host runs one agent. A real one keeps all of this in a database.
type host struct {
	compiler *prompt.Compiler
	modules  inject.Registry
	indexes  space.Cache

	agent  system.Agent
	tools  *toolreg.Registry
	memory fstest.MapFS

	conversations map[string]*conversation
	sent          []request
}

type conversation struct {
	id   string
	msgs []history.Message
	plan plan.Plan

	run           string
	continuations int
	children      map[string]child // at work, by the id of the call
	notes         []escape.Text    // for the next request

	// task and outcome are set in a child's own conversation.
	task    *delegate.Request
	outcome *delegate.Outcome
}

type child struct {
	task delegate.Request
	step string
}

func newHost(ctx context.Context, model wire.Model, agent system.Agent) (h *host, err error) {
	h = &host{agent: agent, memory: fstest.MapFS{}, conversations: map[string]*conversation{}}

	limits := attach.Seed()
	// Reserved from the start, a tag costs no cache break when its first frame comes.
	tags := prompt.Tags(escape.Reserved()...)
	if h.compiler, err = prompt.New(model, prompt.MaxResultBytes(limits.MaxResultBytes, limits.ResultAdvice), tags); err != nil {
		return nil, err
	}

	documents := markdown.Seed()
	documents.Fetch = fetch
	documents.KnowledgeBase.Target = "hm://z6MkDocs"
	if h.agent.Prompt, err = documents.Resolve(ctx, markdown.SeedGuide()); err != nil {
		return nil, err
	}

	if h.tools, err = toolreg.New(toolreg.Seed()); err != nil {
		return nil, err
	}
	if h.tools, err = h.tools.Narrow("execute", "runtime", "python", "shell"); err != nil {
		return nil, err
	}

	return h, errors.Join(
		h.modules.Add("clock", inject.Clock{Now: now}),
		h.modules.Add("notes", inject.Func(h.notes)),
		h.modules.Add("plan", plan.Seed().Module(func(_ context.Context, turn inject.Turn) (plan.Plan, error) {
			return h.conversations[turn.Conversation].plan, nil
		})),
	)
}

// now stands still, so that every run prints the same.
func now() time.Time { return time.Date(2026, time.March, 2, 9, 30, 0, 0, time.UTC) }

func (h *host) notes(_ context.Context, turn inject.Turn) (notes []inject.Injection, _ error) {
	for _, text := range h.conversations[turn.Conversation].notes {
		notes = append(notes, inject.Injection{Trusted: text, Note: true})
	}
	return notes, nil
}

func (h *host) open(id string) *conversation {
	h.conversations[id] = &conversation{id: id, children: map[string]child{}}
	return h.conversations[id]
}

// begin starts a run with the given messages.
func (c *conversation) begin(run string, msgs ...history.Message) {
	c.run = run
	c.continuations = 0
	c.plan, _ = c.plan.Retire(run) // a real host keeps the retired plan with its run
	c.msgs = append(c.msgs, msgs...)
}

// compile says what is true now, and leaves it to the compiler to find what is new.
func (h *host) compile(ctx context.Context, c *conversation) (*prompt.Request, error) {
	agent, tools := h.agent, h.tools
	if c.task != nil {
		tools = c.task.Limit(tools)
	}
	key := space.Key{Account: owner, Agent: agentID}
	for _, d := range tools.Callables() {
		key.Callables = append(key.Callables, d.Name)
	}
	var err error
	agent.Space, err = h.indexes.Get(ctx, key, func(ctx context.Context) (system.Section, error) {
		return h.index(ctx, tools)
	})
	if err != nil {
		return nil, err
	}
	in := prompt.Input{History: c.msgs, Tools: tools.Tools(c.msgs, ""), Running: slices.Sorted(maps.Keys(c.children))}
	if in.System, err = system.Seed().Sections(agent); err != nil {
		return nil, err
	}
	if c.task != nil {
		in.System = delegate.Seed().System(*c.task, in.System)
		in.Tools = delegate.Seed().Tools(*c.task, in.Tools)
	}
	if in.Context, err = h.modules.Gather(ctx, inject.Turn{Conversation: c.id}); err != nil {
		return nil, err
	}
	return h.compiler.Compile(in)
}

func (h *host) index(ctx context.Context, tools *toolreg.Registry) (system.Section, error) {
	memory, err := space.ReadMemory(ctx, h.memory)
	if err != nil {
		return system.Section{}, err
	}
	index := space.Index{Memory: memory, Triggers: []space.Trigger{{Name: "mentions"}}}
	for _, d := range tools.Callables() {
		index.Tools = append(index.Tools, space.Tool{Name: d.Name, Summary: d.Summary, Authored: d.Kind == toolreg.Lambda})
	}
	return space.Seed().Section(index)
}

// work asks the model until its run parks or ends. The replies are the model's
// scripted answers.
func (h *host) work(ctx context.Context, c *conversation, replies ...history.Message) error {
	outcome := plan.RunContinues
	for _, scripted := range replies {
		if outcome != plan.RunContinues {
			return fmt.Errorf("%s: the script goes on after the run has %s", c.id, outcome)
		}
		req, err := h.compile(ctx, c)
		if err != nil {
			return err
		}
		h.sent = append(h.sent, request{c.id, req})
		// A real host posts req.Body here, and gives the response to req.Accept.
		outcome = h.take(c, req.AcceptReply(wire.Reply{Message: scripted}).Message)
	}
	if outcome == plan.RunContinues {
		return fmt.Errorf("%s: the script ends before the run does", c.id)
	}
	return nil
}

// take stores a reply, runs its calls and decides whether to ask again.
func (h *host) take(c *conversation, reply history.Message) plan.Outcome {
	c.msgs = append(c.msgs, reply)
	c.notes = nil
	var results []history.Block
	if c.task != nil {
		results, c.outcome = delegate.Seed().Review(*c.task, c.msgs)
	}
	for _, call := range reply.Calls() {
		if !slices.ContainsFunc(results, func(r history.Block) bool { return r.ID == call.ID }) {
			results = append(results, h.answer(c, call)...)
		}
	}
	if len(results) > 0 {
		c.msgs = append(c.msgs, history.User(results...))
	}
	switch {
	case c.outcome != nil && c.outcome.Status != delegate.Succeeded,
		c.task == nil && reply.Unfinished != "" && len(reply.Calls()) == 0:
		c.plan = c.plan.Finish(plan.RunFailed, now())
		return plan.RunFailed
	case c.outcome == nil && len(reply.Calls()) > 0:
		return plan.RunContinues
	}
	verdict := plan.Seed().EndTurn(c.plan, plan.Run{
		WantsResult:   c.task != nil && c.task.Output != nil,
		Delivered:     c.outcome != nil,
		LiveChildren:  len(c.children),
		Continuations: c.continuations,
	})
	c.msgs = append(c.msgs, verdict.Messages...)
	c.continuations = verdict.Continuations
	c.plan = c.plan.Finish(verdict.Outcome, now())
	return verdict.Outcome
}

// runChild plays the child that a call started, and gives the parent its result.
func (h *host) runChild(ctx context.Context, parent *conversation, callID string, replies ...history.Message) error {
	spawned := parent.children[callID]
	c := h.open("child")
	c.task = &spawned.task
	c.begin("child-run", history.User(spawned.task.Brief))
	if err := h.work(ctx, c, replies...); err != nil {
		return err
	}
	if c.outcome == nil {
		c.outcome = &delegate.Outcome{Status: delegate.Failed, Code: delegate.CodeOutputSchema, Message: "The child gave no result."}
	}
	c.outcome.RunID = c.run
	c.outcome.SessionID = c.id

	delete(parent.children, callID)
	parent.msgs = append(parent.msgs, history.User(c.outcome.Result(callID)))
	parent.notes = append(parent.notes, attach.Seed().BackgroundWork(callID))
	if c.outcome.Status == delegate.Succeeded { // it is the step's only child
		parent.plan = parent.plan.Resolve(spawned.step, []plan.Outcome{plan.RunSucceeded}, now())
	}
	return nil
}
