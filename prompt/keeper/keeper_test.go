package keeper_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/keeper"
	"github.com/stet/stet/prompt/wire"
)

var (
	noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	opus = anthropic.Model("claude-opus-5-5")

	// A keep-alive of these 100,000 tokens costs two cents.
	question = history.UserText(strings.Repeat(" box", 100_000))
	chat     = []history.Message{question, history.Assistant(history.Text("Yes.")), history.UserText("Why?")}
	agent    = []history.Message{question, history.Assistant(history.Call("c", "run", "{}")), history.User(history.Result("c", "done"))}
)

func compile(t *testing.T, model wire.Model, msgs []history.Message, opts ...prompt.Option) *prompt.Request {
	t.Helper()
	c, err := prompt.New(model, append(opts, prompt.CountTokens(func(text string) int { return len(text) / 4 }))...)
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: msgs})
	if err != nil {
		t.Fatal(err)
	}
	return req
}

// A provider counts keep-alives.
type provider struct {
	*keeper.Keeper
	usage wire.Usage
	err   error
	log   bytes.Buffer

	mu   sync.Mutex
	sent map[string]int
}

func newProvider() *provider {
	p := &provider{usage: wire.Usage{Input: 100_000, CacheRead: 100_000}, sent: map[string]int{}}
	p.Keeper = &keeper.Keeper{Send: p.send, Logger: slog.New(slog.NewTextHandler(&p.log, nil))}
	return p
}

func (p *provider) send(_ context.Context, conversation string, req *prompt.Request) (wire.Reply, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if bytes.Contains(req.Body, []byte(`"max_tokens":0`)) {
		p.sent[conversation]++
	}
	return wire.Reply{Usage: p.usage}, p.err
}

// idle lets the clock run until no keep-alive is due.
func (p *provider) idle(t *testing.T) {
	for now := noon; !now.IsZero(); {
		now = p.Tick(t.Context(), now)
	}
}

func TestWhenItStops(t *testing.T) {
	unpriced := opus
	unpriced.Price = wire.Price{}
	for name, c := range map[string]struct {
		req    *prompt.Request
		adjust func(*provider)
		want   int
		logs   string
	}{
		"a quarter of a miss": {req: compile(t, opus, agent), want: 6},
		"dearer reads":        {req: compile(t, anthropic.Model("claude-opus-5"), agent), want: 3},
		"three hours":         {req: compile(t, opus, agent, prompt.CacheTTL(time.Hour)), want: 3},
		"a chat":              {req: compile(t, opus, chat), want: 2},
		"told of ends":        {req: compile(t, opus, agent), adjust: func(p *provider) { p.ToldOfEnds = true }, want: 24},
		"too short":           {req: compile(t, opus, chat[2:])},
		"no such provider":    {req: compile(t, gemini.Model("gemini-4-pro"), chat)},
		"no such request":     {req: compile(t, anthropic.Model("claude-sonnet-4-5"), chat, prompt.ThinkingBudget(2000)), logs: "options"},
		"no price":            {req: compile(t, unpriced, agent), want: 6},
		"no Send":             {req: compile(t, opus, agent), adjust: func(p *provider) { p.Send = nil }, logs: "no Send"},
		"the cap":             {req: compile(t, opus, agent), adjust: func(p *provider) { p.MaxDollarsPerHour = 0.55 }, want: 3, logs: "money"},
		"an error":            {req: compile(t, opus, agent), adjust: func(p *provider) { p.err = errors.New("busy") }, want: 1, logs: "busy"},
		"a miss":              {req: compile(t, opus, agent), adjust: func(p *provider) { p.usage.CacheRead = 0 }, want: 1, logs: "read only 0"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProvider()
			if c.adjust != nil {
				c.adjust(p)
			}
			p.Keep("a", c.req, noon)
			p.idle(t)
			if log := p.log.String(); p.sent["a"] != c.want || !strings.Contains(log, c.logs) || c.logs == "" && log != "" {
				t.Errorf("%d keep-alives, want %d; the log is %q", p.sent["a"], c.want, log)
			}
		})
	}
}

func TestTiming(t *testing.T) {
	p, req := newProvider(), compile(t, opus, agent)
	p.Keep("a", req, noon)
	due := noon.Add(270 * time.Second)
	if next := p.Tick(t.Context(), due.Add(-time.Second)); !next.Equal(due) || p.sent["a"] != 0 || !p.Warmed("a").IsZero() {
		t.Fatalf("before it is due: %d sent, and the next at %v", p.sent["a"], next)
	}
	if next := p.Tick(t.Context(), due); !next.Equal(due.Add(270*time.Second)) || !p.Warmed("a").Equal(due) {
		t.Fatalf("when it is due: warmed at %v, and the next at %v", p.Warmed("a"), next)
	}
	if next := p.Tick(t.Context(), due.Add(301*time.Second)); !next.IsZero() || p.sent["a"] != 1 {
		t.Fatalf("after the cache has expired: %d sent, and the next at %v", p.sent["a"], next)
	}
}

func TestEndAndEviction(t *testing.T) {
	p, req := newProvider(), compile(t, opus, agent)
	p.MaxConversations = 2
	for i, id := range []string{"evicted", "kept", "ended", "kept"} {
		p.Keep(id, req, noon.Add(time.Duration(i)*time.Second))
	}
	p.End("ended")
	p.idle(t)
	if len(p.sent) != 1 || p.sent["kept"] != 6 {
		t.Errorf("sent %v", p.sent)
	}
}

func TestRunWaitsForItsSends(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	returned := false
	k := keeper.Keeper{Send: func(ctx context.Context, _ string, _ *prompt.Request) (wire.Reply, error) {
		cancel()
		<-ctx.Done()
		time.Sleep(10 * time.Millisecond)
		returned = true
		return wire.Reply{}, ctx.Err()
	}}
	k.Keep("a", compile(t, opus, agent), time.Now().Add(-270*time.Second))
	k.Run(ctx)
	if !returned {
		t.Error("Run returned before Send did")
	}
}

func TestCapHolds(t *testing.T) {
	req := compile(t, opus, agent)
	tokens := req.Report().Tokens
	miss, _ := opus.Cost(wire.Usage{Input: tokens, CacheWrite: tokens})
	for name, c := range map[string]struct {
		usage wire.Usage
		err   error
		want  int
	}{
		"all hit":     {usage: wire.Usage{Input: tokens, CacheRead: tokens}, want: 200},
		"all miss":    {usage: wire.Usage{Input: tokens, CacheWrite: tokens}, want: int(10 / miss)},
		"all timeout": {err: context.DeadlineExceeded, want: int(10 / miss)},
		"all refused": {err: &wire.ProviderError{Type: "overloaded_error"}, want: 200},
	} {
		p := newProvider()
		p.usage, p.err, p.Logger = c.usage, c.err, slog.New(slog.DiscardHandler)
		for i := range 200 {
			p.Keep(fmt.Sprint(i), req, noon)
		}
		if p.Tick(t.Context(), noon.Add(270*time.Second)); len(p.sent) != c.want {
			t.Errorf("%s: %d keep-alives, want %d", name, len(p.sent), c.want)
		}
	}
}

func TestTrustFollowsEnds(t *testing.T) {
	p := newProvider()
	p.ToldOfEnds, p.MaxDollarsPerHour = true, 1000
	short := func(msgs []history.Message) *prompt.Request {
		return compile(t, opus, append([]history.Message{history.UserText(strings.Repeat(" box", 1000))}, msgs[1:]...))
	}
	abandon := func(req *prompt.Request) int {
		clear(p.sent)
		p.Keep("a", req, noon)
		p.idle(t)
		p.Tick(t.Context(), noon.Add(24*time.Hour))
		return p.sent["a"]
	}
	if n := abandon(short(chat)); n != 2 {
		t.Errorf("before any end, a chat gets %d keep-alives", n)
	}
	p.Keep("b", short(chat), noon)
	p.End("b")
	p.Keep("c", short(chat), noon)
	p.idle(t)
	p.Keep("c", nil, noon) // it went on, which returns its credit
	if first, second := abandon(short(chat)), abandon(short(chat)); first != 24 || second != 2 {
		t.Errorf("after one end, two chats get %d and %d", first, second)
	}
	for range 10 {
		abandon(short(agent))
	}
	if n := abandon(short(agent)); n != 6 {
		t.Errorf("after ten ends that never came, an agent gets %d", n)
	}
}
