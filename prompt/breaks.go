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
	first, place := j.partingPlace(matched)
	if removal := j.explainRemoval(newest, place); removal != nil {
		return removal
	}
	if l.JustUpgraded() && l.IsValid(newest) {
		return &Break{Cause: CauseUpgrade, Source: "stet", Place: place, Detail: "this release words or encodes the conversation differently"}
	}
	if !l.IsValid(first) {
		return &Break{Cause: CauseEdit, Source: "host", Place: place,
			Detail: "a message was changed, removed or inserted; to shorten a history, fold it"}
	}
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

// partingPlace returns the lane's first reply after the one with the matched receipt,
// and the messages between the two, which is where the requests part.
func (j *job) partingPlace(matched *receipt.Receipt) (first int, place string) {
	l := j.ledger
	from := l.Folds.Start
	first = l.Own[0]
	if n := slices.IndexFunc(l.Own, func(i int) bool { return l.Items[i].Receipt == matched }); n >= 0 {
		from = l.Own[n]
		first = l.Own[n+1]
	}
	if to := min(l.Seen(l.Items[first].Receipt), first); to > from+1 {
		return first, fmt.Sprintf("history[%d:%d]", from, to)
	}
	return first, inputerr.Message(from)
}

// explainRemoval returns the break of an erasure, a rebase or a revocation since
// message newest, or nil. A rebase that one of the others calls for goes by that cause.
func (j *job) explainRemoval(newest int, place string) *Break {
	l := j.ledger
	rebase := j.plan.Rebase
	if rebase != nil {
		place = rebase.Place
	}
	explains := func(source string) bool { return rebase == nil || rebase.Source == source }
	revoked := j.plan.Revoked
	if i := slices.IndexFunc(l.Revocations, func(r replay.Revocation) bool { return r.Before > newest }); i >= 0 {
		revoked = []receipt.Revocation{l.Revocations[i].Revocation}
	}
	switch {
	case l.Items[newest].Receipt.Erased && explains("section:"+erase.Tombstone):
		return &Break{Cause: CauseErase, Source: "host", Place: place, Detail: "text was erased from the receipts"}
	case len(revoked) > 0 && explains("module:"+revoked[0].Source):
		return &Break{Cause: CauseRevoke, Source: "module:" + revoked[0].Source, Place: place, Detail: "its text was taken out"}
	case rebase != nil && rebase.Upgrade:
		return &Break{Cause: CauseUpgrade, Source: rebase.Source, Place: place, Detail: rebase.Detail}
	case rebase != nil:
		return &Break{Cause: CauseRebase, Source: rebase.Source, Place: place, Detail: rebase.Detail}
	}
	return nil
}
