// Package layout is the stage of a compile that turns a history into messages. It
// works through the segments, repairing each and ending it with what its request
// added. Nothing is changed once it is laid out, which is why each request begins
// with the last one.
//
// A builder walks the segments. It hands stored blocks to a converter, which
// makes them sendable, and appends the results to an output.
package layout

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/internal/tokens"
	"github.com/stet/stet/prompt/wire"
)

// Input is the host's input, and what the earlier stages found.
type Input struct {
	*given.Input
	Ledger *replay.Ledger
	// Open is the history's last segment.
	Open *segment.Segment
	Plan *diff.Plan
	// Drop has the copies that this request drops. With it, Build must get no checkpoint.
	Drop map[replay.CopyID]bool
}

// A Layout is a request's messages and what is known about them. A block is
// persistent if the next request will have it too, and otherwise per-request.
type Layout struct {
	// Sections has a block for each section of the system prompt.
	Sections []wire.Block
	// System is the same text, merged as formats get it.
	System   []wire.Block
	Messages []wire.Message
	// Fixed is the start of the request that other conversations share.
	Fixed Fixed

	// Points[n] describes the request up to its nth persistent block.
	Points []Point
	// Moving is a digest of the per-request blocks and their places.
	Moving digest.Sum
	// PerRequest estimates the size of the per-request blocks.
	PerRequest tokens.Size
	// Bytes estimates the size of the encoded messages.
	Bytes int
	// Frames lists the tags of the frames in the messages.
	Frames []escape.Tag
	// Settled counts the leading messages that the next request will share.
	Settled int

	// Copies lists the entries that a later request may drop, in order.
	Copies []Copy
	// Uncleared counts the persistent blocks before the first result or call that a fold may yet clear, or is 0.
	Uncleared int
	// LastCleared is what Uncleared was before the newest fold that clears results.
	LastCleared int

	// MediaOverLimit says, for each piece of media in turn, whether it has to make way. It is
	// nil if none has to. The layout is right only if it was built with this very list.
	MediaOverLimit []bool

	Notices []Notice
	// Ending is what the receipt must hold beside the plan's entries.
	Ending receipt.Ending
	// Imported lists the replies before which nothing was changed, when importing.
	Imported []ImportedReply
}

// A Point is a prefix of a request.
type Point struct {
	Sum digest.Sum
	tokens.Size
}

// A Notice is a wire.Notice, with the count of persistent blocks before it.
type Notice struct {
	wire.Notice
	At int
}

// An ImportedReply is a message, and the count of persistent blocks before it.
type ImportedReply struct{ Index, Blocks int }

// Blocks returns the number of persistent blocks.
func (l *Layout) Blocks() int { return len(l.Points) - 1 }

// Matches reports whether the layout begins with the request behind r.
func (l *Layout) Matches(r *receipt.Receipt) bool {
	return r.Blocks < len(l.Points) && l.Points[r.Blocks].Sum == r.Sums.Wire
}

// NewestMatch returns the newest of the lane's receipts whose request l begins with, or nil.
func (l *Layout) NewestMatch(ledger *replay.Ledger) *receipt.Receipt {
	for _, i := range slices.Backward(ledger.Own) {
		if r := ledger.Items[i].Receipt; l.Matches(r) {
			return r
		}
	}
	return nil
}

// A Checkpoint holds the closed segments, for the next compile of the same
// ledger to go on from. The zero Checkpoint is empty.
type Checkpoint struct {
	closed *builder
}

// Build lays out a request without the media that leftOut names: see MediaOverLimit. With a
// checkpoint, kept reports whether the messages that were settled last time still are; the
// layout's Points and Copies are valid until the checkpoint is used again.
func Build(in *Input, leftOut []bool, from *Checkpoint) (l *Layout, kept bool) {
	var closed *builder
	if kept = from.fits(in, leftOut); kept {
		closed = from.closed
	} else {
		closed = newBuilder(in, leftOut)
	}
	closed.in = in
	closed.filter.perRequestFrom = perRequestFrom(in)
	closed.closedSegments()

	open := closed
	if from != nil {
		open = closed.fork()
		closed.in = nil
		from.closed = closed
	}
	open.out.Settled = max(len(open.out.Messages)-1, 0)
	open.openSegment()
	open.out.MediaOverLimit = overLimit(open.convert.media.uses, open.traits())
	return &open.out.Layout, kept
}

// fits reports whether the closed segments of c, which may be nil, would come out the same for in.
func (c *Checkpoint) fits(in *Input, leftOut []bool) bool {
	if c == nil || c.closed == nil {
		return false
	}
	b := c.closed
	return b.filter.fits(in) && b.dropped == len(in.Ledger.Dropped) && slices.Equal(b.convert.media.dropped, leftOut)
}
