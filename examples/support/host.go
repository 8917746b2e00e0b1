package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/template"
	"github.com/stet/stet/prompt/wire"
)

//go:embed prompts
var files embed.FS

// A shop is a tenant. Its files in prompts/ID go over the shared ones.
type shop struct {
	Name string
	Help map[string]string // articles, by topic
}

// A ticket is one customer's conversation with one shop.
type ticket struct {
	ShopID   string
	Customer string
	Orders   []order
	History  []history.Message
}

type order struct{ ID, Item, Status string }

// ticketKey is the context key under which modules find the ticket.
type ticketKey struct{}

// Shop returns the ticket's shop. The prompt files call it too.
func (t *ticket) Shop() shop { return shops[t.ShopID] }

// orders is a module of state. Each order is sent again only when it changes.
func orders(ctx context.Context, _ inject.Turn) ([]inject.Injection, error) {
	var state []inject.Injection
	for _, o := range ctx.Value(ticketKey{}).(*ticket).Orders {
		state = append(state, inject.Injection{Namespace: o.ID, Text: o.Item + ": " + o.Status})
	}
	return state, nil
}

// help is a module of passages: the shop's articles on what was said lately.
func help(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
	articles := ctx.Value(ticketKey{}).(*ticket).Shop().Help
	var found []inject.Injection
	for _, topic := range slices.Sorted(maps.Keys(articles)) {
		mentions := func(m inject.Message) bool { return strings.Contains(strings.ToLower(m.Text), topic) }
		if slices.ContainsFunc(turn.Past.Recent, mentions) {
			found = append(found, inject.Injection{Document: inject.Document{Title: topic}, Text: articles[topic]})
		}
	}
	return found, nil
}

var reviewTool = history.Tool{Name: "review_refund", Description: "Asks a reviewer whether the customer gets a refund."}

// A host serves every ticket of every shop.
type host struct {
	compiler *prompt.Compiler
	modules  inject.Registry
	prompts  map[string]*template.Template // by shop
	send     func(context.Context, *prompt.Request) (wire.Reply, error)
}

func newHost(send func(context.Context, *prompt.Request) (wire.Reply, error)) (*host, error) {
	compiler, err := prompt.New(anthropic.Model("claude-opus-5-5"), prompt.Tags("customer"), prompt.Strict())
	if err != nil {
		return nil, err
	}
	h := &host{compiler: compiler, send: send, prompts: map[string]*template.Template{}}
	for id := range shops {
		h.prompts[id], err = template.ParseFS(files, "prompts/*.md", "prompts/"+id+"/*.md")
		if err != nil {
			return nil, err
		}
	}
	return h, errors.Join(h.modules.Add("orders", inject.Func(orders)), h.modules.Add("help", inject.Func(help)))
}

// ask adds a question and its answer to the ticket's history.
func (h *host) ask(ctx context.Context, t *ticket, question string) error {
	role, err := h.prompts[t.ShopID].Execute("system.md", t)
	if err != nil {
		return err
	}
	t.History, err = h.run(ctx, t, prompt.Input{
		System:  []system.Section{{Name: "role", Text: role}},
		Tools:   []history.Tool{reviewTool},
		History: append(t.History, history.UserText(question)),
	})
	return err
}

// run lets an agent work until it has an answer, which ends the history that run returns.
func (h *host) run(ctx context.Context, t *ticket, in prompt.Input) ([]history.Message, error) {
	ctx = context.WithValue(ctx, ticketKey{}, t)
	for range 10 {
		var err error
		in.Context, err = h.modules.Gather(ctx, h.compiler.Turn("", in))
		if err != nil {
			return in.History, err
		}
		req, err := h.compiler.Compile(in)
		if err != nil {
			return in.History, err
		}
		reply, err := h.send(ctx, req)
		if err != nil {
			return in.History, err
		}
		in.History = append(in.History, reply.Message)
		calls := reply.Message.Calls()
		if len(calls) == 0 {
			if reply.Stop != wire.StopEnd {
				err = fmt.Errorf("the reply stopped with %q", reply.Stop)
			}
			return in.History, err
		}
		for _, call := range calls {
			verdict, err := h.review(ctx, t, in, call)
			result := history.Result(call.ID, verdict)
			if err != nil {
				result = history.ErrorResult(call.ID, err.Error())
			}
			in.History = append(in.History, history.User(result))
		}
	}
	return in.History, errors.New("no answer after 10 requests")
}

// review forks a reviewer, who has seen all that the assistant has and reads its cache.
func (h *host) review(ctx context.Context, t *ticket, in prompt.Input, call history.Block) (string, error) {
	if call.Name != reviewTool.Name {
		return "", errors.New("there is no such tool")
	}
	if in.Agent == "reviewer" { // it keeps the tool, since a change of tools costs the cache
		return "", errors.New("you are the reviewer, so give the verdict yourself")
	}
	task, err := h.prompts[t.ShopID].Execute("review.md", t)
	if err != nil {
		return "", err
	}
	sub, err := h.compiler.Fork(in, "reviewer")
	if err != nil {
		return "", err
	}
	sub.History = append(sub.History, history.User(history.Frame(task)))
	msgs, err := h.run(ctx, t, sub)
	return msgs[len(msgs)-1].Text(), err
}
