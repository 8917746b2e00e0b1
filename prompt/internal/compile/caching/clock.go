package caching

import (
	"slices"
	"time"

	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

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
