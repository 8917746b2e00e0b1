package keeper

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/wire"
)

const (
	defaultDollarsPerHour = 10
	defaultConversations  = 1000
)

// A Keeper sends keep-alives for the conversations that it is given. Only Send must
// be set. It is safe for concurrent use; do not change or copy it after first use.
type Keeper struct {
	// Send sends a keep-alive as the host sends any request of that conversation, and
	// returns the reply for its Usage. It is called concurrently, and must respect ctx.
	Send func(ctx context.Context, conversation string, req *prompt.Request) (wire.Reply, error)
	// ToldOfEnds promises that the host calls End when a conversation is over.
	ToldOfEnds bool
	// MaxDollarsPerHour caps the cost of all keep-alives, at the model's Price. The
	// default is 10. A model whose price is unknown gets no keep-alives.
	MaxDollarsPerHour float64
	// MaxConversations caps the requests that are held in memory. The
	// conversation that has paused longest makes way. The default is 1,000.
	MaxConversations int
	// Logger is told why a conversation was given up early. The default is [slog.Default].
	Logger *slog.Logger

	mu     sync.Mutex
	pauses map[string]*pause
	hour   time.Time // when the hour of spent began
	spent  float64
}

// A pause is the time after a conversation's newest request.
type pause struct {
	id      string
	request *prompt.Request
	sent    time.Time
	ttl     time.Duration
	dollars float64 // the estimated cost of one keep-alive

	warmed  time.Time // when the last keep-alive was sent, if one was
	left    int       // keep-alives
	sending bool
}

func (p *pause) lastUse() time.Time { return cmp.Or(p.warmed, p.sent) }
func (p *pause) due() time.Time     { return p.lastUse().Add(interval(p.ttl)) }
func (p *pause) expiry() time.Time  { return p.lastUse().Add(p.ttl) }

// Keep makes req the request whose prefix is kept alive for a conversation. Call it
// as req is sent, with the time of sending: a provider starts an entry's lifetime
// when the request starts, however long the reply takes.
func (k *Keeper) Keep(conversation string, req *prompt.Request, sent time.Time) {
	p := k.newPause(conversation, req, sent)
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.pauses, conversation)
	if p == nil {
		return
	}
	if k.pauses == nil {
		k.pauses = map[string]*pause{}
	}
	if len(k.pauses) >= cmp.Or(max(k.MaxConversations, 0), defaultConversations) {
		k.evict()
	}
	k.pauses[conversation] = p
}

// newPause returns nil if req is not worth a keep-alive.
func (k *Keeper) newPause(id string, req *prompt.Request, sent time.Time) *pause {
	if req == nil {
		return nil
	}
	model, report := req.Model(), req.Report()
	left := allowance(model.Cache, &report, k.ToldOfEnds)
	if _, warms := model.Format.(wire.Warmer); !warms || left == 0 {
		return nil
	}
	dollars, known := model.Cost(wire.Usage{Input: report.Tokens, CacheRead: report.Tokens})
	if !known {
		k.giveUp(id, "the model's price is unknown; set Model.Price")
		return nil
	}
	return &pause{id: id, request: req, sent: sent, ttl: report.CacheTTL, dollars: dollars, left: left}
}

// evict forgets the conversation that has paused longest.
func (k *Keeper) evict() {
	var oldest *pause
	for _, p := range k.pauses {
		if oldest == nil || p.sent.Before(oldest.sent) {
			oldest = p
		}
	}
	delete(k.pauses, oldest.id)
	k.giveUp(oldest.id, "there are too many conversations; raise MaxConversations")
}

// Warmed returns when the last keep-alive since the conversation's newest request
// was sent, or the zero time. It is the value for [prompt.Input].Warmed.
func (k *Keeper) Warmed(conversation string) time.Time {
	k.mu.Lock()
	defer k.mu.Unlock()
	if p := k.pauses[conversation]; p != nil {
		return p.warmed
	}
	return time.Time{}
}

// End stops the keep-alives of a conversation, and forgets its request. Call it
// too after erasing text, which the kept request may hold.
func (k *Keeper) End(conversation string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.pauses, conversation)
}

func (k *Keeper) giveUp(conversation string, why string) {
	cmp.Or(k.Logger, slog.Default()).Warn("keeper: no more keep-alives", "conversation", conversation, "why", why)
}
