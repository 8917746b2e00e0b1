// Package layout is the stage of a compile that turns history into messages. It
// works through the segments that valid receipts cut, repairing each and ending
// it with what its request added. Nothing is changed once it is laid out, which
// is why each request extends the last.
package layout

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// Input is what the earlier stages found, and how the host wants the request to end.
type Input struct {
	History []history.Message
	Ledger  *replay.Ledger
	Plan    *diff.Plan
	Issuer  string

	Closing escape.Text
	Running []string
	Prefill bool
	// Importing keeps thinking that has no receipt until something is changed.
	Importing bool
}

// A Layout is a request's messages and what is known about them.
type Layout struct {
	Messages []wire.Message
	// Points[n] describes the request up to its nth lasting block.
	Points []Point
	// Moving is a digest of the moving blocks and their places.
	Moving       digest.Sum
	MovingTokens int
	// Bytes estimates the size of the encoded messages.
	Bytes   int
	Notices []Notice
	// Settled counts the leading messages that the next request will share.
	Settled int

	// Ending is what the receipt must hold. If Held, none of the plan's entries are in it.
	Ending receipt.Ending
	Held   bool
	// Imported lists the replies before which nothing was changed, when importing.
	Imported []ImportedReply
}

// A Point is a prefix of a request.
type Point struct {
	Sum    digest.Sum
	Tokens int
}

// A Notice is a wire.Notice, with the count of lasting blocks before it.
type Notice struct {
	wire.Notice
	At int
}

// An ImportedReply is a message, and the count of lasting blocks before it.
type ImportedReply struct{ Index, Blocks int }

// Matches reports whether the layout begins with the request behind r.
func (l *Layout) Matches(r *receipt.Receipt) bool {
	return r.Blocks < len(l.Points) && l.Points[r.Blocks].Sum == r.Sums.Wire
}

// A Checkpoint holds the segments that receipts have closed, for the next
// compile of the same ledger to go on from. The zero Checkpoint is empty.
type Checkpoint struct {
	closed *builder
}

// Build lays out a request. With a checkpoint, kept reports whether the messages
// that were settled last time still are; the layout's Points are valid until
// the checkpoint is used again.
func Build(in *Input, from *Checkpoint) (l *Layout, kept bool) {
	var (
		closed  *builder
		dropped []bool
	)
	if from != nil && from.closed != nil {
		if dropped = from.closed.dropped; from.closed.fits(in) {
			closed = from.closed
		}
	}
	for {
		if kept = closed != nil; !kept {
			closed = newBuilder(in, dropped)
		}
		closed.in = in
		closed.replaySegments()
		open := closed
		if from != nil {
			from.closed, open = closed, closed.fork()
			closed.in = nil
		}
		open.Settled = max(len(open.Messages)-1, 0)
		open.finalSegment()
		// Which media must go is known only once all of it has been seen, and
		// does not depend on this guess, so there are two passes at most.
		if must := overLimit(open.media, open.traits); !slices.Equal(must, dropped) {
			closed, dropped = nil, must
			continue
		}
		return &open.Layout, kept
	}
}

type builder struct {
	Layout
	in *Input

	// What the closed segments depend on, apart from history.
	base        *receipt.Base
	baseID      digest.Sum
	baseAt      int
	revocations []replay.Revocation
	dropped     []bool // by position in media
	pinnedFrom  int    // the first message whose moving blocks were replayed, or -1

	traits   *wire.Traits
	segments int      // how many valid receipts have been replayed
	replies  int      // how many replies have been laid out
	next     int      // the first message of the next segment
	verbatim []string // tools whose results are not sealed
	labels   []string
	ids      *idSet
	media    []mediaUse

	sealer, freshSealer escape.Sealer
	lastTurn            history.Role   // ignoring system messages
	waiting             []wire.Message // system messages that go before the next reply
	slab                []wire.Block   // ends with the blocks of the last message
	pairs               pairing
	order, skipped      []int // of the segment's messages
	hoisted             int   // its first reply, if that goes before messages that were stored earlier
}

func newBuilder(in *Input, dropped []bool) *builder {
	base, l := in.Plan.Base, in.Ledger
	b := &builder{
		in: in, base: base, baseID: in.Plan.BaseID, baseAt: in.Plan.BaseAt, revocations: revocations(in), dropped: dropped,
		pinnedFrom: -1, traits: &base.Traits, next: l.Folds.Start, freshSealer: *escape.NewSealer(base.Tags...),
	}
	n := len(in.History) - b.next
	b.sealer, b.ids = b.freshSealer, &idSet{used: make(map[string]struct{}, n/2)}
	b.Messages = make([]wire.Message, 0, n+n/8+8)
	b.Points = append(make([]Point, 0, n+n/2+8), basePoint(base))
	for i := range base.Tools {
		b.noteVerbatim(&base.Tools[i])
	}
	b.summary()
	return b
}

func revocations(in *Input) []replay.Revocation {
	all := slices.Clone(in.Ledger.Revocations)
	for _, r := range in.Plan.Revoked {
		all = append(all, replay.Revocation{Revocation: r, Before: len(in.History)})
	}
	return all
}

// fits reports whether the closed segments would come out the same for in.
func (b *builder) fits(in *Input) bool {
	return b.baseID == in.Plan.BaseID && b.baseAt == in.Plan.BaseAt && slices.Equal(b.revocations, revocations(in)) &&
		(b.pinnedFrom < 0 || b.pinnedFrom >= in.Ledger.LoopStart)
}

// fork returns a builder that goes on from b without changing it.
func (b *builder) fork() *builder {
	f := *b
	f.Messages = append(make([]wire.Message, 0, len(b.Messages)+8), b.Messages...)
	f.Notices, f.media, f.slab = slices.Clip(b.Notices), slices.Clip(b.media), nil
	f.ids = &idSet{parent: b.ids}
	return &f
}

func (b *builder) replaySegments() {
	l := b.in.Ledger
	for ; b.segments < len(l.Valid); b.segments++ {
		index := l.Valid[b.segments]
		r := l.Items[index].Receipt
		ending, notices := r.Ending, len(b.Notices)
		if slices.ContainsFunc(ending.Entries, func(e receipt.Entry) bool { return !b.replays(&e, index) }) {
			ending.Entries = slices.DeleteFunc(slices.Clone(ending.Entries), func(e receipt.Entry) bool { return !b.replays(&e, index) })
		}
		if b.pinnedFrom < 0 && slices.ContainsFunc(ending.Entries, func(e receipt.Entry) bool { return e.Slot.Moves() }) {
			b.pinnedFrom = index
		}
		b.arrange(l.Seen(r))
		b.end(b.body(ending), ending.Entries)
		for i := range b.Notices[notices:] {
			b.Notices[notices+i].Replayed = true
		}
	}
}

// replays reports whether an entry of the valid receipt of message index is shown.
func (b *builder) replays(e *receipt.Entry, index int) bool {
	switch {
	case e.Hidden:
		return false
	case e.Slot.ChangesBase() && (index < b.baseAt || b.in.Ledger.Items[index].Receipt.Sums.Base != b.baseID):
		return false
	case e.Slot.Moves() && (!b.traits.BindsThinking || index < b.in.Ledger.LoopStart):
		return false
	}
	return !slices.ContainsFunc(b.revocations, func(r replay.Revocation) bool { return index < r.Before && r.Covers(e.Key) })
}

func (b *builder) finalSegment() {
	b.arrange(len(b.in.History))
	ending := &b.Ending
	ending.Prefill = b.in.Prefill && b.traits.Prefill && b.pairs.endsOnReply()
	for i := range b.pairs.calls {
		if c := &b.pairs.calls[i]; c.result == nil && slices.Contains(b.in.Running, c.block.ID) {
			ending.Running = append(ending.Running, c.block.ID)
		}
	}
	shown := slices.DeleteFunc(slices.Clone(b.in.Plan.Entries), func(e receipt.Entry) bool { return e.Hidden })
	if b.Held = ending.Prefill || b.endsPaused(); b.Held && len(shown) > 0 {
		b.notice(wire.Advice, wire.Deferred, shown[0].Label(), -1, "nothing can follow an unfinished reply, so new context waits for the next request")
		shown = nil
	}
	placed := b.body(receipt.Ending{Entries: shown, Running: ending.Running, Prefill: ending.Prefill})
	if !b.Held && b.needsClosing() {
		ending.Entries = []receipt.Entry{b.closing()}
	}
	b.end(placed, append(shown, ending.Entries...))
}

// arrange puts the messages of the next segment, which ends before the given
// index, in the order in which they are shown, and pairs calls with results.
func (b *builder) arrange(end int) {
	l := b.in.Ledger
	b.order, b.skipped, b.hoisted = b.order[:0], nil, -1
	reply, first := -1, 0
	if b.segments > 0 { // the reply comes before whatever arrived while it was written
		reply, first = l.Valid[b.segments-1], 1
		b.order = append(b.order, reply)
	}
	moved := false
	for i := b.next; i < end; i++ {
		switch item := &l.Items[i]; {
		case item.Skip && b.in.History[i].Fold == nil:
			b.skipped = append(b.skipped, i)
		case !item.Skip && i != reply:
			b.order, moved = append(b.order, i), moved || item.Follows != i-1
			if i < reply {
				b.hoisted = reply
			}
		}
	}
	if b.next = end; moved {
		slices.SortStableFunc(b.order[first:], func(i, j int) int { return place(l, i) - place(l, j) })
	}
	b.pairs.reset()
	for _, i := range b.order {
		b.pairs.read(i, b.message(i))
	}
}

// place orders a moved reply directly after the message that it follows.
func place(l *replay.Ledger, i int) int {
	if follows := l.Items[i].Follows; follows != i-1 {
		return 2*follows + 1
	}
	return 2 * i
}

func (b *builder) message(i int) *history.Message {
	return b.in.Ledger.Message(i, &b.in.History[i])
}
