package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// advise appends the notices that judge the request as a whole.
func (rp *reporter) advise(notices []wire.Notice, tokens, window int) []wire.Notice {
	if window > 0 && tokens > window {
		notices = append(notices, wire.Notice{Level: wire.Repair, Code: wire.OverWindow, Place: "history",
			Detail: fmt.Sprintf("the request has about %d tokens and the model takes %d; fold the history", tokens, window)})
	}
	if rp.in.Model.Unknown && rp.plan.NewBase != "" {
		notices = append(notices, wire.Notice{Level: wire.Advice, Code: wire.UnknownModel,
			Detail: fmt.Sprintf("the model %q is in no table, so its traits are a guess; "+
				"check its spelling, or set its traits and clear Model.Unknown", rp.in.Model.ID)})
	}
	for _, i := range rp.ledger.StaleSummaries {
		notices = append(notices, wire.Notice{Level: wire.Advice, Code: wire.StaleSummary, Place: inputerr.Message(i),
			Detail: "a message that this summary replaced has been edited or removed, and the summary may still tell of it; " +
				"remove this fold and any later ones, and fold again"})
	}
	notices = rp.unusedCopies(notices)
	notices = rp.invalidReceipts(notices)
	notices = rp.pileUps(notices)
	return rp.toolDrift(notices)
}

// unusedCopies tells of replies whose receipts carry a copy that is not sent.
func (rp *reporter) unusedCopies(notices []wire.Notice) []wire.Notice {
	l := rp.ledger
	for _, i := range l.Own {
		if item := &l.Items[i]; i >= l.Folds.Start && item.Edited && item.Receipt.Carried != nil {
			notices = append(notices, wire.Notice{
				Level: wire.Advice, Code: wire.BlockDropped, Source: "assistant", Place: inputerr.Message(i), Replayed: i != l.Own[len(l.Own)-1],
				Detail: "its text or calls differ from the copy that CarryReplies kept, " +
					"so that copy and its thinking are not sent; store both unchanged",
			})
		}
	}
	return notices
}

func (rp *reporter) invalidReceipts(notices []wire.Notice) []wire.Notice {
	l := rp.ledger
	if len(l.Own) == len(l.Valid) {
		return notices
	}
	invalid := slices.DeleteFunc(slices.Clone(l.Own), func(i int) bool {
		return i < l.Folds.After || l.Items[i].Receipt.Imported() || l.IsValid(i)
	})
	if len(invalid) == 0 {
		return notices
	}
	return append(notices, wire.Notice{Level: wire.Info, Code: wire.VoidReceipt, Place: inputerr.Message(invalid[0]),
		Replayed: l.IsValid(l.Own[len(l.Own)-1]),
		Detail:   "the history before this reply has changed, so what each invalid receipt added is left out and current state is restated"})
}

// pileUps warns of a source whose old copies cost more to read on each request
// than its newest would cost to send in full, and are a real part of the prompt.
func (rp *reporter) pileUps(notices []wire.Notice) []wire.Notice {
	const bytesPerToken, leastTokens, leastShare = 4, 2000, 0.02
	readPrice := rp.in.Model.Cache.ReadPrice
	if readPrice == 0 {
		readPrice = 1
	}
	size := rp.layout.Points[rp.layout.Blocks()].Tokens
	for _, u := range rp.ledger.Units {
		stale := u.Stale / bytesPerToken
		isSmall := stale < leastTokens || float64(stale) < leastShare*float64(size)
		isWorthIt := float64(u.Stale)*readPrice < float64(replay.Bytes(u.Shown))
		isGone := u.Slot.PerRequest() || u.Slot == receipt.Expiring || u.Slot.ChangesBase() && rp.plan.NewBase != ""
		willBeDropped := u.Slot.Supersedes() && rp.policy.CleansUp() && (rp.policy.Cleanup.First == 0 || rp.in.MayLoseThinking)
		if isSmall || isWorthIt || isGone || willBeDropped {
			continue
		}
		notices = append(notices, wire.Notice{Level: wire.Advice, Code: wire.PileUp, Source: u.Label(),
			Detail: fmt.Sprintf("its old copies are %d%% of the prompt; %s", 100*stale/size, rp.pileUpRemedy(u.Slot)+diffAdvice(u))})
	}
	return notices
}

// diffAdvice points to Injection.Diff for a state that does not use it.
func diffAdvice(u *replay.Unit) string {
	if u.Slot != receipt.State || u.EverChanged {
		return ""
	}
	return "; if it changes by a few lines at a time, set Injection.Diff"
}

func (rp *reporter) pileUpRemedy(slot receipt.Slot) string {
	canBeDropped := slot.Supersedes()
	switch {
	case canBeDropped && rp.policy.CleansUp():
		return "the model's thinking depends on them; the next fold drops them, and AllowThinkingLoss lets a clean-up do so"
	case canBeDropped:
		return "set Input.Now to have them dropped when that pays; a fold also drops them"
	case rp.plan.Model.Traits.BindsThinking && rp.ledger.HasCalls:
		return "the next fold drops them" // here per-request injections would cost each tool loop its thinking
	}
	return "inject it with PlacedEachCompile if the model needs only the newest; a fold also drops them"
}

// toolDrift reports current guidance that names a tool which is not offered.
func (rp *reporter) toolDrift(notices []wire.Notice) []wire.Notice {
	check := func(text escape.Text, source func() string) {
		for _, name := range toolsNamed(text) {
			if !rp.offers(name) {
				notices = append(notices, wire.Notice{Level: wire.Advice, Code: wire.ToolDrift, Source: source(),
					Detail: fmt.Sprintf("it tells the model to use the tool %q, which the request does not offer", name)})
			}
		}
	}
	host := func() string { return "host" }
	for _, s := range rp.in.System {
		check(s.Text, func() string { return "section:" + s.Name })
	}
	for _, result := range rp.in.Context {
		for _, injection := range result.Injections {
			check(injection.Trusted, func() string { return "module:" + result.Source })
		}
	}
	check(rp.in.Closing, host)
	check(rp.in.ResultAdvice, host)
	for i := len(rp.in.History) - 1; i >= 0 && rp.in.History[i].Role != history.RoleAssistant; i-- {
		for n := range rp.in.History[i].Blocks {
			check(rp.in.History[i].Blocks[n].Frame, host)
		}
	}
	return notices
}

// offers reports whether the model can call the tool that the host calls name.
func (rp *reporter) offers(name string) bool {
	return slices.ContainsFunc(rp.plan.Tools, func(t diff.ShownTool) bool { return t.Now.Given == name && !t.Removed }) ||
		slices.ContainsFunc(rp.in.Tools, func(t history.Tool) bool { return t.Name == name && t.Deferred })
}

// toolsNamed returns the names given through escape.ToolName, and in text that
// is all the host's also those written as "the `name` tool".
func toolsNamed(text escape.Text) []string {
	names := text.ToolNames()
	for rest, found := text.String(), !text.HasForeign(); found; {
		var before string
		if before, rest, found = strings.Cut(rest, "` tool"); found {
			open := strings.LastIndexByte(before, '`')
			name := before[open+1:]
			if strings.HasSuffix(strings.ToLower(before[:open+1]), "the `") && !strings.ContainsAny(name, " \n") && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
