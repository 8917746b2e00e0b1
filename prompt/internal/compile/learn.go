package compile

import (
	"cmp"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/layout"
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

// recall returns what holds for the request that content describes.
func recall(content *layout.Input) learned {
	l := content.Ledger
	k := learned{stored: l.Past.Learned, messages: len(content.History)}
	k.fresh.After = l.Lane
	if len(l.Own) > 0 {
		k.fresh.After = l.Lane.Sum(l.Items[l.Own[len(l.Own)-1]].Receipt.ID)
	}
	if content.Lessons.After == k.fresh.After {
		k.fresh = content.Lessons
	}
	if content.Rebase { // a provider may since have raised a limit, or taken up a setting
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

// window returns the least of the model's window and those that were learned, or 0.
func (k *learned) window(model *wire.Model) int {
	window := model.Window
	for _, a := range k.all() {
		if a.Kind == refusal.Window {
			window = min(cmp.Or(window, a.Limit), a.Limit)
		}
	}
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

// adjust makes the adjustments to r.Body, and tells of them in r.Summary.
func (k *learned) adjust(r *Request, laidOut *layout.Layout) {
	all := k.all()
	if len(all) == 0 {
		return
	}
	sent := jsonx.Value(r.Body)
	body := sent
	for i, a := range all {
		isFresh := i >= len(k.stored)
		adjusted := a.Apply(body)
		if adjusted == body && (a.Kind != refusal.Window || !isFresh) {
			continue
		}
		notice := wire.Notice{Level: wire.Repair, Code: wire.Adjusted, Detail: "after the provider's refusal, " + a.String(), Replayed: !isFresh}
		r.Summary.Notices = append(r.Summary.Notices, notice)
		if cause := breakCauses[a.Kind]; isFresh && cause != "" {
			kept := -1 // tools come first in a prompt
			if a.Kind != refusal.RelaxTool {
				kept = blocksBefore(r, firstDifference(sent, a.Apply(sent)))
			}
			r.Summary.PartAt(kept, laidOut, report.Break{Cause: cause, Source: "stet", Place: "history", Detail: notice.Detail})
		}
		body = adjusted
	}
	r.Body = []byte(body)
}

// breakCauses lists the adjustments that can change what an earlier request sent.
var breakCauses = map[refusal.Kind]string{
	refusal.DropThinking: report.CauseThinking,
	refusal.ReplaceMedia: report.CauseMedia,
	refusal.RelaxTool:    report.CauseRebase,
}

func firstDifference(a, b jsonx.Value) (offset int) {
	for offset < min(len(a), len(b)) && a[offset] == b[offset] {
		offset++
	}
	return offset
}

// blocksBefore counts the persistent blocks of the messages that end by an offset of r's body.
func blocksBefore(r *Request, offset int) (blocks int) {
	whole := joined(&r.Neutral)
	body := slices.Clone(r.Envelope.Before)
	for i, m := range r.Neutral.Messages {
		if body = appendMessages(body, whole, whole.Messages[i:i+1]); len(body) > offset {
			break
		}
		for _, b := range m.Blocks {
			if !b.Moving {
				blocks++
			}
		}
	}
	return blocks
}

// Adjusted returns body with the adjustments that r has.
func (r *Request) Adjusted(body []byte) []byte {
	for _, a := range r.learned.all() {
		body = []byte(a.Apply(jsonx.Value(body)))
	}
	return body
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
	if understood {
		lessons.Adjustments = append(slices.Clip(lessons.Adjustments), a)
	}
	return lessons, lessons.Refusals <= maxRefusals
}
