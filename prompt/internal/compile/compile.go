// Package compile is the pipeline from a host's input to a provider's request. This
// file shows all of it. Each stage is a package below this one, and is a pure
// function of what the stages before it returned:
//
//	replay   reads the history, and finds which receipts are valid
//	segment  orders the newest messages, and pairs calls with results
//	diff     compares what is true now with what the model has seen
//	layout   repairs the messages, and places the injections
//	caching  chooses the cache lifetime, the clean-up and the markers
//	report   compares the request with the last one
package compile

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/caching"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/report"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/internal/refusal"
)

// Compile returns the request for in. Memo may be nil, and never changes the result.
func Compile(in given.Input, memo *Memo) (*Request, error) {
	ledger, err := memo.read(&in)
	if err != nil {
		return nil, err
	}
	known := recall(&in, ledger.Past, ledger.Newest())
	in.Window = known.statedWindow(in.Model)
	content, err := decide(&in, ledger, memo)
	if err != nil {
		return nil, err
	}

	laidOut := layOut(content, memo)
	if content.Plan.LeavesUnexplained(laidOut.Frames) {
		// Frames such as a late result's show only now. With NeedsGuide the plan
		// explains them, so this happens once.
		in.NeedsGuide = true
		return Compile(in, memo)
	}

	policy := caching.Decide(content, laidOut)
	if policy.Cleanup.Reach > 0 {
		// A clean-up is decided from the request without one, so the request is laid
		// out again. The memo is not told, since the request may never be answered.
		memo = nil
		content.Drop = policy.Cleanup.Dropped()
		laidOut = layOut(content, nil)
	}

	if in.LeftOut == nil {
		// New context gives way if the request would not fit the window. This too happens once.
		if in.LeftOut = lacksRoom(content, laidOut, known.window(in.Model)); len(in.LeftOut) > 0 {
			return Compile(in, memo)
		}
	}
	return finish(content, laidOut, policy, known, memo)
}

// decide finds what is new, and returns all that is to be laid out. Diff plans twice if
// the changes cannot be appended to the system prompt and tools: that is a rebase.
func decide(in *given.Input, ledger *replay.Ledger, memo *Memo) (*layout.Input, error) {
	open := segment.Open(ledger, in.History)
	plan, err := diff.Decide(in, ledger, open, memo.toolCache())
	return &layout.Input{Input: in, Ledger: ledger, Open: open, Plan: plan}, err
}

// layOut turns the history and the plan into messages, going on from the last layout
// where it can. Which media pass the provider's limits is known only once all have been
// seen, so the first pass guesses that it is the same as last time. The answer does not
// depend on the guess, so the loop runs twice at most.
func layOut(content *layout.Input, m *Memo) *layout.Layout {
	var from *layout.Checkpoint
	if m != nil {
		from = &m.checkpoint
	} else {
		m = new(Memo)
	}
	for {
		laidOut, kept := layout.Build(content, m.leftOut, from)
		if !kept {
			m.encoded = encodedPrefix{}
		}
		if slices.Equal(laidOut.MediaOverLimit, m.leftOut) {
			return laidOut
		}
		m.leftOut = laidOut.MediaOverLimit
	}
}

// finish marks and encodes a layout, drafts its receipt, and reports on it. The
// adjustments that the provider's refusals have asked for are made as it encodes.
func finish(content *layout.Input, laidOut *layout.Layout, policy *caching.Policy, known learned, memo *Memo) (*Request, error) {
	neutral := neutralRequest(content, laidOut, policy)
	marks := policy.Mark(neutral, content, laidOut, known.markers(content.Model))

	envelope, err := neutral.Model.Format.Envelope(neutral)
	if err != nil {
		return nil, inputerr.New(inputerr.ErrInvalid, "options", "change the model or the options", "%v", err)
	}
	edits := refusal.NewEditor(known.all())
	body, err := encode(neutral, envelope, laidOut, marks.FirstMessage, edits, memo)
	if err != nil {
		return nil, err
	}

	draft := newDraft(content, laidOut)
	draft.receipt.Learned = known.record()
	policy.Record(&draft.receipt, marks, neutral, &envelope)

	notices := slices.Concat(content.Imported, policy.Notices, content.Plan.Output.Notices, envelope.Notices,
		noteMessages(neutral, laidOut.Settled, memo))
	r := &Request{
		Body:     body,
		Envelope: envelope,
		Neutral:  *neutral,
		Sections: markedSections(laidOut, neutral),
		Tools:    content.Plan.Tools,
		Draft:    draft,
		Floor:    floor(neutral, content, laidOut),
		Summary:  report.Summarize(content, laidOut, policy, &draft.receipt, known.window(content.Model), notices),
		learned:  known,
	}
	known.report(r, edits, laidOut)
	return r, nil
}
