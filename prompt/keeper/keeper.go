package keeper

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

const (
	defaultDollarsPerHour = 10
	defaultConversations  = 1000
)

// assumedPrice stands for an unknown one under the cap. It is that of a dear model.
var assumedPrice = wire.Price{Input: 10, Output: 50}

// A Keeper sends keep-alives for the conversations that it is given. Only Send must
// be set. It is safe for concurrent use; do not change or copy it after first use.
type Keeper struct {
	// Send sends a keep-alive as the host sends any request of that conversation, and
	// returns the reply for its Usage. It is called concurrently, and must respect ctx.
	Send func(ctx context.Context, conversation string, req *prompt.Request) (wire.Reply, error)
	// ToldOfEnds promises that the host calls End when a conversation is over. The
	// keeper then bridges longer pauses, for as long as the ends do come.
	ToldOfEnds bool
	// MaxDollarsPerHour caps the cost of all keep-alives, at the model's Price. The
	// default is 10. A keep-alive is sent only if the cap has room for it to miss the
	// cache. An unknown price is taken to be $10 for a million tokens.
	MaxDollarsPerHour float64
	// MaxConversations caps the requests that are held in memory. The
	// conversation that has paused longest makes way. The default is 1,000.
	MaxConversations int
	// Logger is told why a conversation was given up early. The default is [slog.Default].
	Logger *slog.Logger

	mu     sync.Mutex
	pauses map[string]*pause
	credit int       // see extend
	hour   time.Time // when the hour of spent began
	spent  float64
	// atRisk is what the keep-alives that are being sent will cost if they all miss.
	atRisk float64
}

// A pause is the time after a conversation's newest request.
type pause struct {
	id      string
	request *prompt.Request
	sent    time.Time
	ttl     time.Duration
	model   wire.Model // with a price
	miss    float64    // the estimated cost of a keep-alive that misses

	allowance
	holdsCredit bool
	warmed      time.Time // when the last keep-alive was sent, if one was
	sending     bool
}

func (p *pause) lastUse() time.Time { return cmp.Or(p.warmed, p.sent) }
func (p *pause) due() time.Time     { return p.lastUse().Add(interval(p.ttl)) }
func (p *pause) expiry() time.Time  { return p.lastUse().Add(p.ttl) }

// Keep makes req the request whose prefix is kept alive for a conversation. Call it
// as req is sent, with the time of sending: a provider starts an entry's lifetime
// when the request starts, however long the reply takes.
func (k *Keeper) Keep(conversation string, req *prompt.Request, sent time.Time) {
	p := newPause(conversation, req, sent)
	k.mu.Lock()
	defer k.mu.Unlock()
	if last := k.pauses[conversation]; last != nil && last.holdsCredit {
		k.credit++
	}
	delete(k.pauses, conversation)
	if p == nil {
		return
	}
	if k.pauses == nil {
		k.pauses = map[string]*pause{}
	}
	if len(k.pauses) >= k.maxConversations() {
		k.evict()
	}
	k.pauses[conversation] = p
	k.extend(p)
}

func (k *Keeper) maxConversations() int {
	return cmp.Or(max(k.MaxConversations, 0), defaultConversations)
}

// newPause returns nil if req is not worth a keep-alive.
func newPause(id string, req *prompt.Request, sent time.Time) *pause {
	if req == nil {
		return nil
	}
	model, report := req.Model(), req.Report()
	allowed := allowanceFor(model.Cache, &report)
	_, warms := codec.BuiltinOf(model.Format).WarmEnvelope(&wire.Request{Model: &model}) // with no options in the way
	if !warms || allowed.left+allowed.onTrust <= 0 {
		return nil
	}
	if model.Price.Input == 0 {
		model.Price = assumedPrice
	}
	uncached, _ := model.Cost(wire.Usage{Input: report.Tokens})
	miss := uncached * model.Cache.Lifetime(report.CacheTTL).WritePrice
	return &pause{id: id, request: req, sent: sent, ttl: report.CacheTTL, model: model, miss: miss, allowance: allowed}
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
	if k.pauses[conversation] != nil { // an end that comes after the last keep-alive saves nothing
		k.credit = min(k.credit+1, k.maxConversations())
	}
	delete(k.pauses, conversation)
}

func (k *Keeper) giveUp(conversation string, why string) {
	cmp.Or(k.Logger, slog.Default()).Warn("keeper: no more keep-alives", "conversation", conversation, "why", why)
}
