package prompt

import (
	"fmt"
	"time"

	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/timing"
	"github.com/stet/stet/prompt/wire"
)

// AllowThinkingLoss lets a clean-up (see [Input].Now) cost the model the thinking
// of its finished turns. Some models refuse their earlier thinking once anything
// before it has changed, so by default an injection that such thinking saw is never
// dropped. The thinking of an unfinished tool loop is kept either way.
func AllowThinkingLoss() Option { return set(func(s *settings) { s.mayLoseThinking = true }) }

// readClock finds what Input.Now says about the cache.
func (j *job) readClock() {
	j.clock = timing.Read(j.ledger, &j.plan.Model.Cache, j.in.Now, j.in.Warmed)
}

// cleansUp reports whether the conversation may drop superseded injections.
func (j *job) cleansUp() bool {
	return j.clock.At != 0
}

// cleanUp drops superseded injections from the layout, if that is free or has paid for itself.
func (j *job) cleanUp() {
	if !j.cleansUp() || j.plan.Held {
		return
	}
	params, _ := j.fitParams()
	j.applyCleanup(timing.Decide(&timing.Input{
		Ledger:          j.ledger,
		Layout:          j.layout,
		Model:           j.plan.Model,
		Cold:            j.clock.Cold,
		WritePrice:      max(j.lifetime(params.CacheTTL).WritePrice, 1),
		MayLoseThinking: j.mayLoseThinking,
	}))
}

// applyCleanup lays the request out again without what c drops. A memo is not
// told, since the request may never be answered.
func (j *job) applyCleanup(c timing.Cleanup) {
	j.cleanup = c
	if c.Reach == 0 {
		return
	}
	in := j.layoutInput()
	in.Drop = make(map[replay.CopyID]bool, len(c.Copies))
	for _, dropped := range c.Copies {
		in.Drop[dropped.CopyID] = true
	}
	j.layout, _ = layout.Build(in, nil)
}

// replayTiming takes the lifetime and the clean-up from r.
func (j *job) replayTiming(r *receipt.Receipt) {
	j.clock.TTL = time.Duration(r.TTL) * time.Second
	j.applyCleanup(timing.Recorded(j.ledger, j.layout, r))
}

// lifetime returns the model's lifetime of the given length, or else its default.
func (j *job) lifetime(ttl time.Duration) wire.Lifetime {
	var chosen wire.Lifetime
	for i, lifetime := range j.plan.Model.Cache.Lifetimes {
		if i == 0 || lifetime.TTL == ttl {
			chosen = lifetime
		}
	}
	return chosen
}

// recordTiming writes the time, the lifetime and the clean-up on r.
func (j *job) recordTiming(r *receipt.Receipt, ttl time.Duration) {
	r.At = j.clock.At
	r.Drop = j.cleanup.Reach
	if r.At != 0 {
		r.TTL = int64(ttl / time.Second)
	}
}

// declareCleanup records that the request parts from the last one at the first dropped copy.
func (j *job) declareCleanup(s *summary, last *receipt.Receipt) {
	first := j.cleanup.Copies[0]
	tokens := 0
	for _, dropped := range j.cleanup.Copies {
		tokens += dropped.Tokens
	}
	why := "keeping them has cost as much as writing the rest again"
	if j.clock.Cold {
		why = "the cache has expired anyway"
	}
	s.kept = min(first.At, j.layout.Blocks())
	s.Kept = s.tokens(j.layout.Points[s.kept].Tokens)
	s.Previous = max(s.tokens(last.Size), s.Kept+1)
	s.Break = &Break{
		Cause:      CauseCleanup,
		Source:     first.Label(),
		Place:      inputerr.Message(j.ledger.Valid[first.Request]),
		Detail:     fmt.Sprintf("about %d tokens of superseded injections are dropped, since %s", s.tokens(tokens), why),
		TokensLost: s.Previous - s.Kept,
	}
}

// afterCleanup returns n as the report of a clean-up has it. The clean-up needs no
// repair that the last request did not have, and the host has allowed any loss of thinking.
func afterCleanup(n layout.Notice, kept int) wire.Notice {
	if n.Code == wire.ThinkingDropped && n.At >= kept {
		n.Level = wire.Info
		n.Replayed = false
	}
	return n.Notice
}
