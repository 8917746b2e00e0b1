package main

import (
	"math"
	"time"

	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/wire"
)

// A policy is a way for a host to deal with time.
type policy struct {
	key, description string

	// ttl is the lifetime that the host asks for, or 0.
	ttl time.Duration
	// horizon says for how long after r the host's own keep-alives go on. It may be nil.
	horizon func(model wire.Model, r traced) time.Duration
	// clairvoyant says that the policy is a calculation, not a replay.
	clairvoyant bool

	// knowsEnd says that the host stops the keep-alives, endDelay after the last request.
	knowsEnd bool
	endDelay time.Duration

	setsNow, keeps bool
	fold           *fold.Policy
}

// summaryTokens is the length of a summary, which is billed as output.
const summaryTokens = 4000

// policies lists every policy. The first is the one that the others are compared with.
func policies() []policy {
	lossy := &fold.Policy{Budget: 100_000, Keep: 25_000, KeepResults: 10}
	// This is what a host does without stet: it summarizes at the same size, and clears nothing.
	summary := &fold.Policy{Budget: 100_000, Keep: 25_000, Spare: []string{"run"}}
	return []policy{
		{key: "5m", description: "the default lifetime, append only"},
		{key: "1h", description: "always the long lifetime", ttl: time.Hour},
		{key: "opencode", description: "keep-alives for 30 minutes", horizon: opencodeHorizon},
		{key: "pi", description: "keep-alives while the expected saving is 5 cents", horizon: piHorizon},
		{key: "clairvoyant", description: "the best lifetimes and keep-alives, knowing every pause", clairvoyant: true},
		{key: "now", description: "stet with `Input.Now`", setsNow: true},
		{key: "keeper", description: "that, with a keeper", setsNow: true, keeps: true},
		{key: "keeper_end", description: "`ToldOfEnds`, and `End` at the last request", setsNow: true, keeps: true, knowsEnd: true},
		{key: "keeper_late", description: "`End` 30 minutes later", setsNow: true, keeps: true, knowsEnd: true, endDelay: 30 * time.Minute},
		{key: "keeper_never", description: "`End` never comes", setsNow: true, keeps: true, knowsEnd: true, endDelay: maxGap},

		// These are lossy, and the quality of answers is not measured.
		{key: "summary", description: "lossy: a summary at 100k tokens", fold: summary},
		{key: "summary_30m", description: "lossy: that, and keep-alives for 30 minutes", fold: summary, horizon: opencodeHorizon},
		{key: "summary_end", description: "lossy: that, with keep-alives until a known end", fold: summary, horizon: breakEven, knowsEnd: true},
		{key: "fold_keeper", description: "lossy: `keeper`, with clearing and summaries", setsNow: true, keeps: true, fold: lossy},
		{key: "fold", description: "lossy: `keeper_end`, with the same", setsNow: true, keeps: true, knowsEnd: true, fold: lossy},
	}
}

// keepAliveInterval is how often the baselines renew an entry.
func keepAliveInterval(ttl time.Duration) time.Duration { return max(ttl-30*time.Second, ttl/10*9) }

func opencodeHorizon(wire.Model, traced) time.Duration { return 30 * time.Minute }

// breakEven goes on until the keep-alives have cost as much as the miss that they prevent.
func breakEven(model wire.Model, _ traced) time.Duration {
	lifetime, read := model.Cache.Lifetime(0), model.Cache.ReadPrice
	return time.Duration(math.Round((lifetime.WritePrice-read)/read)) * keepAliveInterval(lifetime.TTL)
}

// piHorizon takes a conversation to go on for certain while a tool runs, and
// otherwise with a chance of 15%.
func piHorizon(model wire.Model, r traced) time.Duration {
	const leastDollars = 0.05
	chance, horizon := 0.15, 30*time.Minute
	if r.calls {
		chance = 1
		horizon = time.Hour
	}
	hit, _ := model.Cost(wire.Usage{Input: r.size, CacheRead: r.size})
	miss, _ := model.Cost(wire.Usage{Input: r.size, CacheWrite: r.size})
	if chance*(miss-hit)-hit < leastDollars {
		return 0
	}
	return horizon
}
