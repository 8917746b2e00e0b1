package compile

import (
	"cmp"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/report"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/wire"
)

// maxRefusals bounds the refusals that are learned from between two replies.
const maxRefusals = 8

// learned is what refusals have taught a lane.
type learned struct {
	// stored comes from the lane's receipts, and fresh from refusals since the newest.
	stored []refusal.Adjustment
	fresh  given.Lessons
	// forgot says that a rebase took something out of stored.
	forgot   bool
	messages int // in the history
}

// recall returns what holds for in, given its lane's past and newest receipt, which may be nil.
func recall(in *given.Input, past receipt.Past, newest *receipt.Receipt) learned {
	k := learned{stored: past.Learned, messages: len(in.History)}
	k.fresh.After = past.Lane
	if newest != nil {
		k.fresh.After = past.Lane.Sum(newest.ID)
	}
	if in.Lessons.After == k.fresh.After {
		k.fresh = in.Lessons
	}
	if in.Rebase { // a provider may since have raised a limit, or taken up a setting
		kept := slices.DeleteFunc(slices.Clone(k.stored), func(a refusal.Adjustment) bool { return a.Kind == refusal.Window || a.Setting != "" })
		k.stored, k.forgot = kept, len(kept) < len(k.stored)
	}
	return k
}

func (k *learned) all() []refusal.Adjustment { return slices.Concat(k.stored, k.fresh.Adjustments) }

// record returns what the next receipt must hold, which is nil if an earlier one says it all.
func (k *learned) record() []refusal.Adjustment {
	if len(k.fresh.Adjustments) == 0 && !k.forgot {
		return nil
	}
	return append([]refusal.Adjustment{}, k.all()...)
}

// statedWindow returns the least of the model's window and those that refusals have stated, or 0.
func (k *learned) statedWindow(model *wire.Model) int {
	window := model.Window
	for _, a := range k.all() {
		if a.Kind == refusal.Window {
			window = min(cmp.Or(window, a.Limit), a.Limit)
		}
	}
	return window
}

// window returns the most tokens that this request may have, or 0.
func (k *learned) window(model *wire.Model) int {
	window := k.statedWindow(model)
	if k.isTooLong() {
		// Whatever the estimate says, this history did not fit. The margin is for its error.
		limit := max(k.fresh.TooLong.Tokens/5*4, 1)
		window = min(cmp.Or(window, limit), limit)
	}
	return window
}

func (k *learned) isTooLong() bool {
	return k.fresh.TooLong.Tokens > 0 && k.fresh.TooLong.Messages == k.messages
}

// markers returns the most cache markers that a request may have.
func (k *learned) markers(model *wire.Model) int {
	most := model.Cache.Markers
	for _, a := range k.all() {
		if a.LimitsMarkers() {
			most = min(most, a.Limit)
		}
	}
	return most
}

// report tells in r.Summary of the adjustments that changed r.
func (k *learned) report(r *Request, edits *refusal.Editor, laidOut *layout.Layout) {
	for i, a := range k.all() {
		isFresh := i >= len(k.stored)
		message, changed := edits.FirstChange(i)
		if !changed && !a.LimitsMarkers() && (a.Kind != refusal.Window || !isFresh) {
			continue
		}
		notice := wire.Notice{Level: wire.Repair, Code: wire.Adjusted, Detail: "after the provider's refusal, " + a.String(), Replayed: !isFresh}
		r.Summary.Notices = append(r.Summary.Notices, notice)
		if cause := breakCauses[a.Kind]; changed && isFresh && cause != "" {
			kept := -1 // the envelope comes first in a prompt
			if message >= 0 {
				kept = persistentBlocks(r.Neutral.Messages[:message])
			}
			r.Summary.PartAt(kept, laidOut, report.Break{Cause: cause, Source: "stet", Place: "history", Detail: notice.Detail})
		}
	}
}

// breakCauses lists the adjustments that can change what an earlier request sent.
var breakCauses = map[refusal.Kind]string{
	refusal.DropThinking: report.CauseThinking,
	refusal.ReplaceMedia: report.CauseMedia,
	refusal.RelaxTool:    report.CauseRebase,
}

func persistentBlocks(messages []wire.Message) (n int) {
	for _, m := range messages {
		for _, b := range m.Blocks {
			if !b.Moving {
				n++
			}
		}
	}
	return n
}

// Learn returns the lessons with which to compile again, now that the provider has
// refused r with e. It reports false if another request would fare no better.
func (r *Request) Learn(e *wire.ProviderError) (given.Lessons, bool) {
	k := &r.learned
	lessons := k.fresh
	lessons.Refusals++
	a, understood := refusal.Read(e, jsonx.Value(r.Body))
	if e.PromptTooLong() && a.Kind != refusal.LowerLimit {
		if k.isTooLong() { // nothing was folded since the last such refusal
			return lessons, false
		}
		lessons.TooLong = given.Size{Tokens: r.Summary.Tokens, Messages: k.messages}
	} else if !understood {
		return lessons, false
	}
	if a.LimitsMarkers() { // the host's own fields may hold markers too, so each refusal costs stet one
		a.Limit = max(min(a.Limit, k.markers(r.Neutral.Model)-1), 0)
	}
	if understood {
		lessons.Adjustments = append(slices.Clip(lessons.Adjustments), a)
	}
	return lessons, lessons.Refusals <= maxRefusals
}
