package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/keeper"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// turnFraming is about how many tokens the simulator adds around a reply and its answer.
const turnFraming = 10

// A player is a host that follows one policy through one trace, on a virtual clock.
// It has a provider's cache to itself.
type player struct {
	policy
	model    wire.Model
	compiler *prompt.Compiler
	keeper   *keeper.Keeper
	provider cache.Simulator
	filler   filler

	now time.Time
	in  prompt.Input
	// last is the newest request, which was sent at sent and had the given usage.
	last  *prompt.Request
	sent  time.Time
	usage wire.Usage

	output float64 // the cost of summaries
	err    error   // of a keep-alive
}

// play fills costs with the cost of each trace, in uncached input tokens. The traces
// follow one another, and share a keeper as the conversations of one process do.
func (pol policy) play(ctx context.Context, traces []trace, model wire.Model, costs []float64) error {
	k := &keeper.Keeper{ToldOfEnds: pol.knowsEnd, Logger: slog.New(slog.DiscardHandler)}
	var p *player
	k.Send = func(_ context.Context, _ string, req *prompt.Request) (wire.Reply, error) {
		return p.keepAlive(req), nil
	}
	now := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	for i := range traces {
		if pol.clairvoyant {
			costs[i] = clairvoyant(&traces[i], model.Cache)
			continue
		}
		p = &player{policy: pol, model: model, keeper: k, now: now}
		if err := p.play(ctx, &traces[i]); err != nil {
			return fmt.Errorf("%s on conversation %d: %w", pol.key, i+1, err)
		}
		costs[i] = p.provider.Total().Cost + p.output
		now = p.now.Add(time.Hour) // with a fresh hour under the keeper's cap
	}
	return nil
}

func (p *player) play(ctx context.Context, t *trace) error {
	if err := p.begin(t.base); err != nil {
		return err
	}
	var previous traced
	for i, r := range t.requests {
		if i == 0 {
			p.in.History = append(p.in.History, history.UserText(p.filler.text(r.size-t.base)))
		} else {
			p.pause(ctx, previous, p.sent.Add(r.gap))
			p.receive(previous, r, t.base)
		}
		if err := p.request(ctx); err != nil {
			return err
		}
		previous = r
	}
	if p.knowsEnd {
		p.pause(ctx, previous, p.sent.Add(p.endDelay))
		p.keeper.End("")
	} else {
		p.pause(ctx, previous, p.sent.Add(maxGap))
	}
	return p.err
}

// begin sets up a conversation whose system prompt and tools have base tokens.
func (p *player) begin(base int) (err error) {
	model := p.model
	p.provider = cache.Simulator{Model: model, Count: countTokens}
	p.compiler, err = prompt.New(model, prompt.CacheTTL(p.ttl), prompt.CountTokens(countTokens))
	if err != nil {
		return err
	}
	p.in = prompt.Input{
		Tools:   []history.Tool{{Name: "run", Description: "Runs.", Schema: `{"type":"object"}`}},
		History: []history.Message{history.UserText(p.filler.text(0))},
	}
	// The provider's own framing is a part of the base.
	bare, err := p.compiler.Compile(p.in)
	if err != nil {
		return err
	}
	framing, err := (&cache.Simulator{Model: model, Count: countTokens}).Charge(bare.Body, time.Time{})
	p.in.System = []system.Section{{Name: "prompt", Text: escape.Trust(p.filler.text(base - framing.Input))}}
	p.in.History = nil
	p.in.Memo = new(prompt.Memo)
	return err
}

// pause lets the clock run until the given time, sending the keep-alives that fall due after r.
func (p *player) pause(ctx context.Context, r traced, until time.Time) {
	for p.keeps {
		next := p.keeper.Tick(ctx, p.now)
		if next.IsZero() || !next.Before(until) {
			break
		}
		p.now = next
	}
	every := keepAliveInterval(p.model.Cache.Lifetimes[0].TTL)
	for idle := every; p.horizon != nil && p.sent.Add(idle).Before(until) && idle <= p.horizon(p.model, r); idle += every {
		if warm, ok := p.last.Warm(); ok {
			p.now = p.sent.Add(idle)
			p.keepAlive(warm)
		}
	}
	p.now = until
	p.keeper.Tick(ctx, until.Add(-time.Nanosecond)) // it forgets a cache that has expired
}

func (p *player) keepAlive(req *prompt.Request) wire.Reply {
	usage, err := p.provider.Charge(req.Body, p.now)
	p.err = errors.Join(p.err, err)
	return wire.Reply{Usage: usage}
}

// receive appends the reply to the previous request, and what came between it and r.
func (p *player) receive(previous, r traced, base int) {
	added := max(r.size-previous.size-turnFraming, 0)
	output := min(previous.output, added)
	var reply, answer []history.Block
	if thought := min(previous.thinking, output); thought > 0 {
		reply = append(reply, thinking(p.model, p.filler.serial, p.filler.text(thought)))
		output -= thought
		added -= thought
	}
	reply = append(reply, history.Text(p.filler.text(output)))
	rest := p.filler.text(added - output)
	id := "c" + strconv.Itoa(p.filler.serial)
	switch {
	case !previous.calls:
		answer = append(answer, history.Text(rest))
	case r.human:
		reply = append(reply, history.Call(id, "run", "{}"))
		answer = append(answer, history.Result(id, "ok"), history.Text(rest))
	default:
		reply = append(reply, history.Call(id, "run", "{}"))
		answer = append(answer, history.Result(id, rest))
	}
	accepted := p.last.AcceptReply(wire.Reply{Message: history.Assistant(reply...), Usage: p.usage})
	p.in.History = append(p.in.History, accepted.Message, history.User(answer...))

	if r.reset {
		size := r.size
		if p.fold != nil { // compacting does not bring back what earlier folds took out
			size = min(size, p.usage.Input)
		}
		p.in.History = append(p.in.History,
			history.UserText(p.filler.text(size-base)),
			history.Message{Role: history.RoleSystem, Fold: &history.Fold{Summary: p.filler.text(0), Keep: 1}})
	}
}

// request folds the history if that is due, and sends it.
func (p *player) request(ctx context.Context) (err error) {
	if p.setsNow {
		p.in.Now = p.now
		p.in.Warmed = p.keeper.Warmed("")
	}
	if p.fold != nil {
		p.in.History, err = p.fold.Apply(ctx, p.compiler, p.in, p.summarize)
		if err != nil {
			return err
		}
	}
	p.last, err = p.compiler.Compile(p.in)
	if err != nil {
		return err
	}
	if p.keeps {
		p.keeper.Keep("", p.last, p.now)
	}
	p.sent = p.now
	p.usage, err = p.provider.Charge(p.last.Body, p.now)
	return err
}

func (p *player) summarize(_ context.Context, req *prompt.Request) (wire.Reply, error) {
	usage, err := p.provider.Charge(req.Body, p.now)
	p.output += summaryTokens * p.model.Price.Output / p.model.Price.Input
	return wire.Reply{Message: history.Assistant(history.Text(p.filler.text(summaryTokens))), Usage: usage}, err
}
