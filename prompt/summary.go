package prompt

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// A summary is a report without its list of blocks, which is made on demand.
type summary struct {
	Report
	kept  int     // persistent blocks shared with the last request, or -1 for not even the system prompt
	scale float64 // real tokens to an estimated one
}

func (s *summary) tokens(estimate int) int { return int(s.scale * float64(estimate)) }

// summarize compares the request, whose receipt will be now, with the last one,
// and gathers the notices of all stages. Matched is as from newestMatch.
func (j *job) summarize(now, matched *receipt.Receipt, more []wire.Notice) summary {
	s := summary{kept: -1, scale: j.scale()}
	s.Cold = j.clock.Cold
	size := now.Size + j.layout.PerRequestTokens
	s.Tokens = s.tokens(size)
	if matched != nil {
		s.kept = matched.Blocks
		s.Kept = s.tokens(matched.Size)
		if matched.Tokens > 0 {
			s.Kept = matched.Tokens
			s.Tokens = matched.Tokens + s.tokens(size-matched.Size)
		}
	}
	if own := j.ledger.Own; len(own) > 0 {
		last := j.ledger.Items[own[len(own)-1]].Receipt
		s.Previous = s.Kept
		if j.cleanup.Reach > 0 {
			j.declareCleanup(&s, last)
		} else if last != matched {
			j.declareBreak(&s, own[len(own)-1], matched)
		}
		if j.compareSettings(&s, last, now) {
			more = append(more, wire.Notice{Level: wire.Advice, Code: wire.CacheMiss, Detail: settingChanged})
		}
	}

	sameBlocks := s.Break == nil || s.Break.Cause == CauseSettings
	s.Notices = append(make([]wire.Notice, 0, len(j.plan.Notices)+len(j.layout.Notices)+len(more)), j.plan.Notices...)
	for _, n := range j.layout.Notices {
		if j.cleanup.Reach > 0 {
			s.Notices = append(s.Notices, afterCleanup(n, s.kept))
			continue
		}
		n.Replayed = n.At < s.kept || n.At == s.kept && n.Replayed && sameBlocks
		s.Notices = append(s.Notices, n.Notice)
	}
	s.Notices = j.advise(append(s.Notices, more...), s.Tokens)
	return s
}

// declareBreak records that the request does not begin with the one behind message at.
func (j *job) declareBreak(s *summary, at int, matched *receipt.Receipt) {
	last := j.ledger.Items[at].Receipt
	if matched == nil && last.Sums.Base == j.plan.BaseID {
		s.kept = 0
		s.Kept = s.tokens(j.layout.Points[0].Tokens)
	}
	s.Previous = max(s.tokens(last.Size), s.Kept+1)
	s.Break = j.explainBreak(at, matched, s.kept)
	s.Break.TokensLost = s.Previous - s.Kept
}

// scale returns how many tokens the provider counts for each estimated one.
func (j *job) scale() float64 {
	own := j.ledger.Own
	for _, i := range slices.Backward(own[max(len(own)-16, 0):]) {
		if r := j.ledger.Items[i].Receipt; r.Tokens > 0 && r.Size > 0 {
			// In a short prompt the provider's fixed overhead would swamp the ratio.
			const prior = 200
			return min(max(float64(r.Tokens+prior)/float64(r.Size+prior), 0.25), 5)
		}
	}
	return 1
}
