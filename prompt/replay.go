package prompt

import (
	"errors"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/wire"
)

// ErrUnverified is the kind of [InputError] for a request that [Compiler.Replay]
// cannot rebuild as it was sent.
var ErrUnverified = errors.New("the request cannot be verified")

// Replay rebuilds the request that msgs[reply] answered, from storage alone: it
// needs no modules, sections or tools. The compiler must be for the same model.
// With the same options, the request is identical but for cache markers, cache
// keys and per-request injections. Those injections are not stored, and the report
// has a [wire.NotStored] notice if any are missing. A request that an earlier release
// compiled comes in today's wording, with a [wire.Reworded] notice.
//
// The result is checked against the reply's receipt. If the history before the
// reply was edited, erased or imported, the error is an [*InputError] that wraps
// [ErrUnverified].
func (c *Compiler) Replay(msgs []history.Message, reply int) (*Request, error) {
	if err := c.usable(); err != nil {
		return nil, err
	}
	req, err := c.replay(msgs, reply)
	return req, inputError(err)
}

func (c *Compiler) replay(msgs []history.Message, reply int) (*Request, error) {
	r, err := receiptOf(msgs, reply)
	if err != nil {
		return nil, err
	}
	unverified := func(problem, remedy string) error {
		return inputerr.New(ErrUnverified, inputerr.Message(reply), remedy, "%s", problem)
	}
	in := &Input{Agent: msgs[reply].Agent, History: msgs[:reply+1], Running: r.Running}
	model := replay.ModelFor(c.model, c.former, in.History, in.Agent)
	switch {
	case r.Imported():
		return nil, unverified("it was imported, so stet did not compile its request", "replay a later reply")
	case r.Sums.Lane != replay.Lane(in.Agent, model):
		return nil, unverified("it was written for another model or agent", "use a compiler for the model that answered, and keep Message.Agent")
	}

	j := &job{Compiler: c, in: in}
	rebuilt, err := j.rebuild(model, msgs[:reply], r)
	switch {
	case err != nil:
		return nil, err
	case !rebuilt && r.Erased:
		return nil, unverified("text that its request held has been erased", "replay a reply from before that text or after the erasure")
	case !rebuilt:
		return nil, unverified("a message or receipt before it has been changed, removed or inserted", "pass the history as it was stored")
	}
	j.output = j.adaptOutput(model, callable(j.plan.Tools))
	req, err := j.request()
	if err != nil {
		return nil, err
	}
	if detail := j.missingInjections(r); detail != "" {
		req.summary.Notices = append(req.summary.Notices, wire.Notice{Level: wire.Info, Code: wire.NotStored, Detail: detail})
	}
	if r.IsOld() {
		req.summary.Notices = append(req.summary.Notices, wire.Notice{Level: wire.Info, Code: wire.Reworded,
			Detail: "an earlier release compiled this request, so stet's own wording and the encoding may differ from what was sent"})
	}
	return req, nil
}

func receiptOf(msgs []history.Message, reply int) (*receipt.Receipt, error) {
	place := inputerr.Message(reply)
	if reply < 0 || reply >= len(msgs) || msgs[reply].Role != history.RoleAssistant {
		return nil, inputerr.New(ErrInvalid, place, "give the index of an assistant message", "it is not a reply")
	}
	if msgs[reply].Receipt == "" {
		return nil, inputerr.New(ErrUnverified, place, "replay a reply that came from Request.Accept", "it has no receipt")
	}
	return replay.DecodeReceipt(reply, msgs[reply].Receipt)
}

// rebuild lays out the request behind r, given the messages before its reply. It
// reports whether the layout is the one that r records.
func (j *job) rebuild(model *wire.Model, msgs []history.Message, r *receipt.Receipt) (bool, error) {
	found, err := j.readSeen(model, msgs, r)
	if !found {
		return false, err
	}
	j.open = segment.Open(j.ledger, j.in.History)
	j.plan, err = diff.Recorded(j.ledger, model, r)
	if j.plan == nil {
		return false, err
	}
	j.buildLayout()
	j.replayTiming(r)
	// The history is verified by now. Only erasure or rewording can make the layout differ.
	return j.layout.Blocks() == r.Blocks && j.layout.Matches(r) || r.IsOld() && !r.Erased, nil
}

// readSeen reads the messages that the request behind r saw, and reports whether
// msgs still begins with them. R counts them from the summary that applied at the
// time, and a fold may have been stored while the reply was being written.
func (j *job) readSeen(model *wire.Model, msgs []history.Message, r *receipt.Receipt) (bool, error) {
	for end := len(msgs); end >= 0; {
		folds := replay.FoldsFor(model, msgs[:end], j.in.Agent)
		if seen := folds.Start + r.Seen; seen >= folds.After && seen <= end {
			j.in.History = msgs[:seen]
			if err := j.readHistory(model); err != nil {
				return false, err
			}
			if j.ledger.History(seen) == r.Sums.History {
				return true, nil
			}
		}
		end = folds.After - 1
	}
	return false, nil
}

// missingInjections says what a replayed request may lack, or is empty.
func (j *job) missingInjections(r *receipt.Receipt) string {
	switch {
	case r.Unstored || r.Sums.Moving != 0 && r.Sums.Moving != j.layout.Moving:
		return "the request also held per-request injections, which are not stored"
	case r.Edition == 1 && r.Sums.Moving == 0:
		return "the request may also have held per-request injections, which the first release did not record"
	}
	return ""
}
