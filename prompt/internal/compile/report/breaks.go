package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/rewrite"
	"github.com/stet/stet/prompt/internal/tokens"
	"github.com/stet/stet/prompt/wire"
)

// A Break has the fields of prompt.Break.
type Break struct {
	Cause, Source, Place, Detail string
	TokensLost                   int
}

// The causes of a break, which package report exports and explains.
const (
	CauseRebase   = "rebase"
	CauseRevoke   = "revoke"
	CauseFold     = "fold"
	CauseEdit     = "edit"
	CauseMedia    = "media"
	CauseThinking = "thinking"
	CauseErase    = "erase"
	CauseCleanup  = "cleanup"
	CauseSettings = "settings"
	CauseUpgrade  = "upgrade"
)

// explainBreak says why the request does not begin with the request behind message newest.
func (rp *reporter) explainBreak(newest int, matched *receipt.Receipt, kept int) *Break {
	l := rp.ledger
	if newest < l.Folds.After || l.Items[newest].Follows < l.Folds.After-1 { // or it was folded while that reply was written
		return &Break{Cause: CauseFold, Source: "host", Place: inputerr.Message(l.Folds.After - 1), Detail: "the history was folded"}
	}
	first, place := rp.partingPlace(matched)
	if removal := rp.explainRemoval(newest, place); removal != nil {
		return removal
	}
	if l.JustUpgraded() && l.IsValid(newest) {
		return &Break{Cause: CauseUpgrade, Source: "stet", Place: place, Detail: "this release words or encodes the conversation differently"}
	}
	if !l.IsValid(first) {
		return &Break{Cause: CauseEdit, Source: "host", Place: place,
			Detail: "a message was changed, removed or inserted; to shorten a history, fold it"}
	}
	if tags := rp.plan.NewTags; len(tags) > 0 {
		return &Break{Cause: CauseRebase, Source: "host", Place: place, Detail: diff.LateTag(tags).Detail}
	}
	for _, n := range rp.layout.Notices {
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
func (rp *reporter) partingPlace(matched *receipt.Receipt) (first int, place string) {
	l := rp.ledger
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
func (rp *reporter) explainRemoval(newest int, place string) *Break {
	l := rp.ledger
	rebase := rp.plan.Rebase
	if rebase != nil {
		place = rebase.Place
	}
	explains := func(source string) bool { return rebase == nil || rebase.Source == source }
	revoked := rp.plan.Revoked
	if i := slices.IndexFunc(l.Revocations, func(r replay.Revocation) bool { return r.Before > newest }); i >= 0 {
		revoked = []receipt.Revocation{l.Revocations[i].Revocation}
	}
	switch {
	case l.Items[newest].Receipt.Erased && explains("section:"+rewrite.Tombstone):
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

// declareCleanup records that the request parts from the last one at the first dropped copy.
func (rp *reporter) declareCleanup(s *Summary, last *receipt.Receipt) {
	first := rp.policy.Cleanup.Copies[0]
	var size tokens.Size
	for _, dropped := range rp.policy.Cleanup.Copies {
		size.Tokens += dropped.Tokens
	}
	why := "keeping them has cost as much as writing the rest again"
	if rp.policy.Cold {
		why = "the cache has expired anyway"
	}
	s.KeptBlocks = min(first.At, rp.layout.Blocks())
	s.Kept = s.Scaled(rp.layout.Points[s.KeptBlocks].Size)
	s.Previous = max(s.previous(last.Tokens, last.Size), s.Kept+1)
	s.Break = &Break{
		Cause:      CauseCleanup,
		Source:     first.Label(),
		Place:      inputerr.Message(rp.ledger.Valid[first.Request]),
		Detail:     fmt.Sprintf("about %d tokens of superseded injections are dropped, since %s", s.Scaled(size), why),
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

// compareSettings adds to s what a change of settings since the last request costs.
// It reports whether any changed.
func (rp *reporter) compareSettings(s *Summary, last, now *receipt.Receipt) bool {
	if last.Imported() || last.Edition == 1 { // neither records the settings as they were sent
		return false
	}
	from, changed := last.Keyed.FirstChange(now.Keyed)
	if !changed {
		return false
	}
	place, before := rp.lossFrom(from)
	kept := min(s.Scaled(before), s.Kept)
	if s.Break == nil {
		s.Break = &Break{Cause: CauseSettings, Source: "host", Place: place, Detail: settingChanged}
		if rp.ledger.JustUpgraded() { // this release may send a setting that the last did not
			s.Break.Cause, s.Break.Source = CauseUpgrade, "stet"
		}
		s.Previous = max(s.Previous, kept+1)
	}
	s.Kept = kept
	s.Break.TokensLost = s.Previous - s.Kept
	return true
}

const settingChanged = "a setting changed on which the provider keys its cache, such as thinking or the tool choice"

// lossFrom returns the place of a section of the prompt, and the estimated tokens before it.
func (rp *reporter) lossFrom(section wire.Section) (place string, before tokens.Size) {
	head := rp.layout.Points[0].Size
	switch section {
	case wire.SectionMessages:
		return "history", head
	case wire.SectionSystem:
		for i := range rp.layout.System {
			head = head.Minus(rp.in.Estimator.Block(&rp.layout.System[i]))
		}
		return "system", head
	}
	return "tools", tokens.Size{}
}
