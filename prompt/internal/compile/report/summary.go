// Package report is the last stage of a compile. It compares a request with the last one,
// explains any cache break, and gives advice.
package report

import (
	"cmp"
	"time"

	"github.com/stet/stet/prompt/internal/compile/caching"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// A Summary is a prompt.Report without its list of blocks, which is made on demand.
type Summary struct {
	Tokens, Previous, Kept int
	Window                 int
	Break                  *Break
	Cold                   bool
	CacheTTL               time.Duration
	Notices                []wire.Notice
	// KeptBlocks counts the persistent blocks shared with the last request, or is -1
	// if not even the system prompt is.
	KeptBlocks int

	Gauge
}

// PartAt declares the break b, unless the request already shares no more than so many
// persistent blocks with the last one. With -1 it shares not even the tools.
func (s *Summary) PartAt(blocks int, l *layout.Layout, b Break) {
	if blocks >= s.KeptBlocks {
		return
	}
	s.KeptBlocks, s.Kept = blocks, 0
	if blocks >= 0 {
		s.Kept = min(s.Scaled(l.Points[blocks].Size), s.Previous-1)
	}
	b.TokensLost = s.Previous - s.Kept
	s.Break = &b
}

// A reporter holds what the other stages made of one request.
type reporter struct {
	in     *given.Input
	ledger *replay.Ledger
	plan   *diff.Plan
	layout *layout.Layout
	policy *caching.Policy
}

// Summarize compares a request, whose receipt will be now, with the last one. It
// gathers the notices of the plan and the layout, then more, and then its own advice.
func Summarize(in *layout.Input, l *layout.Layout, policy *caching.Policy, now *receipt.Receipt, window int, more []wire.Notice) Summary {
	rp := &reporter{in: in.Input, ledger: in.Ledger, plan: in.Plan, layout: l, policy: policy}
	s := Summary{Window: window, KeptBlocks: -1, Cold: policy.Cold, CacheTTL: policy.Lifetime.TTL, Gauge: NewGauge(in.Ledger, l)}
	matched := l.NewestMatch(in.Ledger)
	s.Tokens = s.Total()
	if matched != nil {
		s.KeptBlocks = matched.Blocks
		s.Kept = cmp.Or(matched.Tokens, s.Scaled(l.Points[matched.Blocks].Size))
	}
	if own := rp.ledger.Own; len(own) > 0 {
		last := rp.ledger.Items[own[len(own)-1]].Receipt
		s.Previous = s.Kept
		if rp.policy.Cleanup.Reach > 0 {
			rp.declareCleanup(&s, last)
		} else if last != matched {
			rp.declareBreak(&s, own[len(own)-1], matched)
		}
		if rp.compareSettings(&s, last, now) {
			more = append(more, wire.Notice{Level: wire.Advice, Code: wire.CacheMiss, Detail: settingChanged})
		}
	}

	sameBlocks := s.Break == nil || s.Break.Cause == CauseSettings
	s.Notices = append(make([]wire.Notice, 0, len(rp.plan.Notices)+len(rp.layout.Notices)+len(more)), rp.plan.Notices...)
	for _, n := range rp.layout.Notices {
		if rp.policy.Cleanup.Reach > 0 {
			s.Notices = append(s.Notices, afterCleanup(n, s.KeptBlocks))
			continue
		}
		n.Replayed = n.At < s.KeptBlocks || n.At == s.KeptBlocks && n.Replayed && sameBlocks
		s.Notices = append(s.Notices, n.Notice)
	}
	s.Notices = rp.advise(append(s.Notices, more...), s.Tokens, window)
	return s
}

// declareBreak records that the request does not begin with the one behind message at.
func (rp *reporter) declareBreak(s *Summary, at int, matched *receipt.Receipt) {
	last := rp.ledger.Items[at].Receipt
	if matched == nil && last.Sums.Base == rp.plan.BaseID {
		s.KeptBlocks = 0
		s.Kept = s.Scaled(rp.layout.Points[0].Size)
	}
	s.Previous = max(s.previous(last.Tokens, last.Size), s.Kept+1)
	s.Break = rp.explainBreak(at, matched, s.KeptBlocks)
	s.Break.TokensLost = s.Previous - s.Kept
}
