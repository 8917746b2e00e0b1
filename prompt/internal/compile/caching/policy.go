// Package caching is the stage of a compile that decides all that concerns the
// provider's cache: whether it has expired, how long new entries last, when to drop
// superseded injections, and where the markers go.
package caching

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// A Policy is what was decided for one request.
type Policy struct {
	Clock
	// TTL is the lifetime that the request asks for, or 0 for the model's default.
	TTL time.Duration
	// Lifetime is the lifetime that it gets.
	Lifetime wire.Lifetime
	Cleanup  Cleanup
	Notices  []wire.Notice
}

// Decide returns the policy for a request, given its layout without a clean-up.
func Decide(in *layout.Input, l *layout.Layout) *Policy {
	rules := &in.Model.Cache
	clock := readClock(in.Ledger, rules, in.Now, in.Warmed)
	p := newPolicy(clock, in.Params.CacheTTL, rules)
	if p.CleansUp() && !in.Plan.Held {
		p.Cleanup = p.decideCleanup(in, l)
	}
	return p
}

// Recorded returns the policy that r records, given its request's layout without a clean-up.
func Recorded(in *layout.Input, l *layout.Layout, r *receipt.Receipt) *Policy {
	p := newPolicy(Clock{best: time.Duration(r.TTL) * time.Second}, in.Params.CacheTTL, &in.Model.Cache)
	now := len(in.Ledger.Valid)
	if stale := superseded(findSuccessors(l.Copies, 0), now-r.Drop); len(stale) > 0 {
		p.Cleanup.drop(stale, now)
	}
	return p
}

// newPolicy chooses the first lifetime that lasts as long as the host asks, or else the
// last. If the host asks for none, the clock chooses.
func newPolicy(clock Clock, asked time.Duration, rules *wire.CacheRules) *Policy {
	p := &Policy{Clock: clock}
	isOffered := func(l wire.Lifetime) bool { return l.TTL == clock.best }
	if asked <= 0 && slices.ContainsFunc(rules.Lifetimes, isOffered) {
		asked = clock.best
	}
	for i, lifetime := range rules.Lifetimes {
		p.Lifetime = lifetime
		if i > 0 {
			p.TTL = lifetime.TTL
		}
		if lifetime.TTL >= asked {
			break
		}
	}
	if p.Lifetime.TTL < asked {
		p.Notices = append(p.Notices, wire.Notice{Level: wire.Advice, Code: wire.ParamChanged,
			Detail: fmt.Sprintf("this model offers no cache lifetime of %v", asked)})
	}
	return p
}

// CleansUp reports whether the conversation may drop superseded injections.
func (p *Policy) CleansUp() bool { return p.At != 0 }

// Marks says where the cache markers of a request went.
type Marks struct {
	// Blocks counts the persistent blocks up to the marker that the next request will read.
	Blocks int
	// FirstMessage is the first message with a marker.
	FirstMessage int
}

// Mark places up to room cache markers in r, whose layout is l. It copies the blocks of a marked message.
func (p *Policy) Mark(r *wire.Request, in *layout.Input, l *layout.Layout, room int) Marks {
	format, ok := r.Model.Format.(wire.Marker)
	if !ok || room <= 0 {
		return Marks{FirstMessage: len(r.Messages)}
	}
	marker := placer{r: r, format: format, room: room, first: len(r.Messages)}
	blocks := marker.place(p.places(in.Ledger, l))
	marker.restore(in.Marks)
	return Marks{Blocks: blocks, FirstMessage: marker.first}
}

// places says where markers are wanted.
func (p *Policy) places(ledger *replay.Ledger, l *layout.Layout) places {
	want := places{Persistent: l.Blocks(), AnyPerRequest: l.Moving != 0, Fixed: l.Fixed.Blocks, Final: ledger.EndsFinal, Cold: p.Cold}
	if matched := l.NewestMatch(ledger); matched != nil {
		want.Earlier = matched.Mark
	}
	if !p.CleansUp() {
		return want
	}
	now := len(ledger.Valid)
	clears := ledger.Folds.ClearResults > 0
	switch {
	case p.Cleanup.Reach > 0:
		want.Earlier = p.Cleanup.readAt
	case clears && now == 0: // the first request after a fold
		want.Earlier = l.LastCleared
	}
	want.End = p.Cleanup.volatileAt(l, now)
	want.Anchors = []int{p.Cleanup.anchor(l, now), l.Uncleared}
	if clears {
		slices.Reverse(want.Anchors)
	}
	return want
}

// Record writes on r what later requests need to know of the cache of sent, whose envelope is e.
func (p *Policy) Record(r *receipt.Receipt, marks Marks, sent *wire.Request, e *wire.Envelope) {
	r.Mark = marks.Blocks
	r.At = p.At
	r.Drop = p.Cleanup.Reach
	if r.At != 0 {
		r.TTL = int64(p.TTL / time.Second)
	}
	for _, setting := range e.Settings {
		// The automatic key follows the system prompt and tools, whose changes are declared as such.
		if !setting.Routes || !strings.Contains(setting.Value, sent.PrefixKey) {
			r.Keyed = r.Keyed.With(setting)
		}
	}
}

// A Clock is what the time says about the cache. The zero Clock knows nothing.
type Clock struct {
	// At is the time of the request in Unix seconds. It never runs backward.
	At int64
	// Cold says that the entries of the last request have expired.
	Cold bool
	// best is the best lifetime for the request's entries, or 0 for the model's default.
	best time.Duration
}

// readClock returns the clock of a request that is sent at now. Warmed is when a
// keep-alive last renewed the cache. Either time may be zero.
func readClock(l *replay.Ledger, rules *wire.CacheRules, now, warmed time.Time) Clock {
	if now.Unix() <= 0 {
		return Clock{}
	}
	c := Clock{At: now.Unix()}
	last := &l.Past
	if last.At == 0 {
		return c
	}
	c.At = max(c.At, last.At)
	if len(rules.Lifetimes) == 0 {
		return c
	}
	c.Cold = c.At-max(last.At, warmed.Unix()) > max(last.TTL, seconds(rules.Lifetimes[0]))
	switch {
	case !c.Cold: // a longer lifetime would mean writing the whole prefix again
		c.best = time.Duration(last.TTL) * time.Second
	case longPays(l, rules, c.At):
		c.best = rules.Lifetimes[len(rules.Lifetimes)-1].TTL
	}
	return c
}

func seconds(l wire.Lifetime) int64 { return int64(l.TTL / time.Second) }

// How many pauses must call for the long lifetime. Most chats end within a few
// turns, before the dearer write is repaid. An agent's conversation goes on.
const (
	agentPauses = 1
	chatPauses  = 3
)

// longPays reports whether the conversation's latest sitting had enough pauses that
// only the long lifetime outlasts. A sitting ends with a pause that no lifetime outlasts.
//
// Only marker caches are considered. In the others a long lifetime is a choice of
// data retention, or is not known to be renewed by a read.
func longPays(l *replay.Ledger, rules *wire.CacheRules, now int64) bool {
	if rules.Automatic {
		return false
	}
	short, long := seconds(rules.Lifetimes[0]), seconds(rules.Lifetimes[len(rules.Lifetimes)-1])
	pauses := 0
	if newest := now - l.Past.At; short < newest && newest <= long {
		pauses++
	}
	for _, pause := range slices.Backward(l.Past.Pauses) {
		if pause > long {
			break
		}
		if pause > short {
			pauses++
		}
	}
	return pauses >= chatPauses || pauses >= agentPauses && l.EverCalled
}
