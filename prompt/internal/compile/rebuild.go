package compile

import (
	"cmp"

	"github.com/stet/stet/prompt/internal/compile/caching"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/wire"
)

// Rebuild returns the request that in.History[reply] answered, from the receipts alone.
func Rebuild(in given.Input, reply int) (*Request, error) {
	unverified := func(problem, remedy string) error {
		return inputerr.New(inputerr.ErrUnverified, inputerr.Message(reply), remedy, "%s", problem)
	}
	if in.History[reply].Receipt == "" {
		return nil, unverified("it has no receipt", "replay a reply that came from Request.Accept")
	}
	r, err := replay.DecodeReceipt(reply, in.History[reply].Receipt)
	switch {
	case err != nil:
		return nil, err
	case r.Imported():
		return nil, unverified("it was imported, so stet did not compile its request", "replay a later reply")
	case r.Sums.Lane != replay.Lane(in.Agent, in.Model):
		return nil, unverified("it was written for another model or agent", "use a compiler for the model that answered, and keep Message.Agent")
	}
	changed := unverified("a message or receipt before it has been changed, removed or inserted", "pass the history as it was stored")
	if r.Erased {
		changed = unverified("text that its request held has been erased", "replay a reply from before that text or after the erasure")
	}

	ledger, err := readSeen(&in, reply, r)
	if ledger == nil {
		return nil, cmp.Or(err, changed)
	}
	in.History = in.History[:len(ledger.Items)]
	in.Running = r.Running
	open := segment.Open(ledger, in.History)
	plan, err := diff.Recorded(&in, ledger, r)
	if plan == nil {
		return nil, cmp.Or(err, changed)
	}
	content := &layout.Input{Input: &in, Ledger: ledger, Open: open, Plan: plan}
	laidOut := layOut(content, nil)
	policy := caching.Recorded(content, laidOut, r)
	if policy.Cleanup.Reach > 0 {
		content.Drop = policy.Cleanup.Dropped()
		laidOut = layOut(content, nil)
	}

	// The history is verified by now, so only erasure or rewording can make the layout differ.
	isExact := laidOut.Blocks() == r.Blocks && laidOut.Matches(r)
	isReworded := r.IsOld() && !r.Erased
	if !isExact && !isReworded {
		return nil, changed
	}
	known := recall(&in, ledger.Past, ledger.Newest())
	if r.Learned != nil {
		known.stored = r.Learned
	}
	req, err := finish(content, laidOut, policy, known, nil)
	if err != nil {
		return nil, err
	}
	req.Summary.Notices = append(req.Summary.Notices, differences(r, laidOut)...)
	return req, nil
}

// readSeen reads the messages that the request behind r, the receipt of a reply, saw.
// It returns nil if the history no longer begins with them. R counts them from the summary
// that applied at the time, and a fold may have been stored while the reply was being written.
func readSeen(in *given.Input, reply int, r *receipt.Receipt) (*replay.Ledger, error) {
	for end := reply; end >= 0; {
		folds := replay.FoldsFor(in.Model, in.History[:end], in.Agent)
		if seen := folds.Start + r.Seen; seen >= folds.After && seen <= end {
			ledger := replay.New(in.Agent, r.Sums.Lane, folds)
			if err := ledger.Read(in.History[:seen]); err != nil {
				return nil, err
			}
			if ledger.History(seen) == r.Sums.History {
				return ledger, nil
			}
		}
		end = folds.After - 1
	}
	return nil, nil
}

// differences says how a rebuilt request may differ from the one behind r.
func differences(r *receipt.Receipt, laidOut *layout.Layout) []wire.Notice {
	var notices []wire.Notice
	add := func(code wire.Code, detail string) {
		notices = append(notices, wire.Notice{Level: wire.Info, Code: code, Detail: detail})
	}
	switch {
	case r.Unstored || r.Sums.Moving != 0 && r.Sums.Moving != laidOut.Moving:
		add(wire.NotStored, "the request also held per-request injections, which are not stored")
	case r.Edition == 1 && r.Sums.Moving == 0:
		add(wire.NotStored, "the request may also have held per-request injections, which the first release did not record")
	}
	if r.IsOld() {
		add(wire.Reworded, "an earlier release compiled this request, so stet's own wording and the encoding may differ from what was sent")
	}
	return notices
}
