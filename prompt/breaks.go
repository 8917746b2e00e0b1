package prompt

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// newestMatch returns the newest of the lane's receipts whose request the layout
// begins with, or nil.
func (j *job) newestMatch() *receipt.Receipt {
	for _, i := range slices.Backward(j.ledger.Own) {
		if r := j.ledger.Items[i].Receipt; j.layout.Matches(r) {
			return r
		}
	}
	return nil
}

// report compares the request with the last one, and gathers the notices of all stages.
func (j *job) report(r *Request, matched *receipt.Receipt, more []wire.Notice) {
	l, report := j.ledger, &r.report
	r.kept, r.scale, r.movingTokens, r.baseTools = -1, j.scale(), j.layout.MovingTokens, len(j.plan.Base.Tools)
	tokens := func(estimate int) int { return int(r.scale * float64(estimate)) }
	report.Tokens = tokens(r.draft.Size + r.movingTokens)
	if matched != nil {
		r.kept, report.Kept = matched.Blocks, tokens(matched.Size)
		if matched.Tokens > 0 {
			report.Kept = matched.Tokens
			report.Tokens = matched.Tokens + tokens(r.draft.Size+r.movingTokens-matched.Size)
		}
	}
	if len(l.Own) > 0 {
		at := l.Own[len(l.Own)-1]
		newest := l.Items[at].Receipt
		if report.Previous = report.Kept; newest != matched {
			if matched == nil && newest.Sums.Base == j.plan.BaseID {
				r.kept, report.Kept = 0, tokens(j.layout.Points[0].Tokens)
			}
			report.Previous = max(tokens(newest.Size), report.Kept+1)
			report.Break = j.explainBreak(at, matched, r.kept)
			report.Break.TokensLost = report.Previous - report.Kept
		} else if newest.Sums.Settings != r.draft.Sums.Settings {
			more = append(more, wire.Notice{Level: wire.Advice, Code: wire.CacheMiss, Detail: "a setting changed on which providers key their cache, such as thinking or the tool choice"})
		}
	}

	report.Notices = append(make([]wire.Notice, 0, len(j.plan.Notices)+len(j.layout.Notices)+len(more)), j.plan.Notices...)
	for _, n := range j.layout.Notices {
		n.Replayed = n.At < r.kept || n.At == r.kept && n.Replayed && report.Break == nil
		report.Notices = append(report.Notices, n.Notice)
	}
	report.Notices = j.advise(append(report.Notices, more...), report.Tokens)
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

// explainBreak says why the request does not extend the one behind message newest.
func (j *job) explainBreak(newest int, matched *receipt.Receipt, kept int) *Break {
	l := j.ledger
	if newest < l.Folds.After || l.Items[newest].Follows < l.Folds.After-1 { // or it was folded while that reply was written
		return &Break{Cause: CauseFold, Source: "host", Place: inputerr.Message(l.Folds.After - 1), Detail: "the history was folded"}
	}

	// The first receipt after the match bounds where the requests part.
	from, first := l.Folds.Start, l.Own[0]
	for n, i := range l.Own {
		if l.Items[i].Receipt == matched {
			from, first = i, l.Own[n+1]
		}
	}
	place := inputerr.Message(from)
	if to := min(l.Seen(l.Items[first].Receipt), first); to > from+1 {
		place = fmt.Sprintf("history[%d:%d]", from, to)
	}

	revoked := j.plan.Revoked
	if i := slices.IndexFunc(l.Revocations, func(r replay.Revocation) bool { return r.Before > newest }); i >= 0 {
		revoked = []receipt.Revocation{l.Revocations[i].Revocation}
	}
	if reason := j.plan.Rebase; reason != nil {
		if len(revoked) == 0 || reason.Source != "module:"+revoked[0].Source {
			return &Break{Cause: CauseRebase, Source: reason.Source, Place: reason.Place, Detail: reason.Detail}
		}
		place = reason.Place
	}
	if len(revoked) > 0 {
		return &Break{Cause: CauseRevoke, Source: "module:" + revoked[0].Source, Place: place, Detail: "its text was taken out"}
	}
	if l.IsValid(first) {
		for _, n := range j.layout.Notices {
			switch {
			case n.At < kept || n.At > l.Items[first].Receipt.Blocks || n.Level != wire.Repair:
			case n.Code == wire.ThinkingDropped:
				return &Break{Cause: CauseThinking, Source: n.Source, Place: n.Place, Detail: "its thinking is dropped: " + n.Detail}
			case n.Code == wire.MediaReplaced:
				return &Break{Cause: CauseMedia, Source: n.Source, Place: cmp.Or(n.Place, place), Detail: n.Detail}
			}
		}
		return &Break{Cause: CauseEdit, Source: "host", Place: place, Detail: "a message is spelled differently than when it was sent, or a receipt is gone; if the host's storage rewrites replies, use CarryReplies"}
	}
	return &Break{Cause: CauseEdit, Source: "host", Place: place, Detail: "a message was changed, removed or inserted; to shorten a history, fold it"}
}
