package prompt

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stet/stet/prompt/internal/compile/erase"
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

// explainBreak says why the request does not begin with the request behind message newest.
func (j *job) explainBreak(newest int, matched *receipt.Receipt, kept int) *Break {
	l := j.ledger
	if newest < l.Folds.After || l.Items[newest].Follows < l.Folds.After-1 { // or it was folded while that reply was written
		return &Break{Cause: CauseFold, Source: "host", Place: inputerr.Message(l.Folds.After - 1), Detail: "the history was folded"}
	}

	// The first receipt after the match bounds where the requests part.
	from, first := l.Folds.Start, l.Own[0]
	for n, i := range l.Own {
		if l.Items[i].Receipt == matched {
			from = i
			first = l.Own[n+1]
		}
	}
	place := inputerr.Message(from)
	if to := min(l.Seen(l.Items[first].Receipt), first); to > from+1 {
		place = fmt.Sprintf("history[%d:%d]", from, to)
	}

	if reason := j.plan.Rebase; l.Items[newest].Receipt.Erased && (reason == nil || reason.Source == "section:"+erase.Tombstone) {
		if reason != nil {
			place = reason.Place
		}
		return &Break{Cause: CauseErase, Source: "host", Place: place, Detail: "text was erased from the receipts"}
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
		return &Break{Cause: CauseEdit, Source: "host", Place: place,
			Detail: "a message is encoded differently than when it was sent, or a receipt is gone; " +
				"if the host's storage rewrites replies, use CarryReplies"}
	}
	return &Break{Cause: CauseEdit, Source: "host", Place: place,
		Detail: "a message was changed, removed or inserted; to shorten a history, fold it"}
}
