package layout

import (
	"maps"
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/wire"
)

// A builder decides what goes where.
type builder struct {
	in      *Input // nil while the builder waits in a checkpoint
	filter  filter
	convert converter
	out     output

	closed  int // how many segments are done
	dropped int // how many copies the ledger had dropped by then
	cursor  cursor
	ids     *idSet
	open    map[string]openCall // by the id in the history
	tools   []history.Tool      // declared so far; see declareTools
	waiting []wire.Message      // system messages that go before the next reply
	notes   []receipt.Entry     // another model's, which go where a user may next speak
	// isShared says that another agent has made a call, so a loose result may be that agent's.
	isShared bool
}

// A cursor says how much of a segment has been laid out.
type cursor struct {
	*segment.Segment
	sent     []sentCall       // by position in Calls
	answered int              // how many of sent have their results
	loose    []*history.Block // the rest of Loose
	late     []openCall       // with the results that the next turn of results ends in
	skipped  []int            // the rest of Skipped
	running  map[string]bool  // the ids of the calls whose results the host has promised for later
}

// A sentCall is a call as the provider gets it.
type sentCall struct {
	id, name, raw string
	own           bool // see [origin]
}

func (c *cursor) start(s *segment.Segment, running []string) {
	*c = cursor{Segment: s, sent: c.sent[:0], loose: s.Loose, skipped: s.Skipped}
	if len(running) > 0 {
		c.running = make(map[string]bool, len(running))
	}
	for _, id := range running {
		c.running[id] = true
	}
}

// awaitsResults reports whether a call has been laid out and its result has not.
func (c *cursor) awaitsResults() bool { return c.answered < len(c.sent) }

// takeLoose reports whether result is the next loose one, and if so moves past it.
func (c *cursor) takeLoose(result *history.Block) bool {
	if len(c.loose) == 0 || c.loose[0] != result {
		return false
	}
	c.loose = c.loose[1:]
	return true
}

func newBuilder(in *Input, dropped []bool) *builder {
	messages := len(in.History) - in.Ledger.Folds.Start
	b := &builder{
		in:     in,
		filter: newFilter(in),
		out:    newOutput(in.Plan, in.Estimator, messages),
		ids:    &idSet{used: make(map[string]struct{}, messages/2)},
	}
	b.convert = newConverter(in, &b.out, dropped)
	b.summary()
	return b
}

// fork returns a builder that goes on from b without changing it.
func (b *builder) fork() *builder {
	f := *b
	f.out = b.out.fork()
	f.open = maps.Clone(b.open)
	f.convert.out = &f.out
	f.convert.media.uses = slices.Clip(b.convert.media.uses)
	f.ids = &idSet{parent: b.ids}
	return &f
}

func (b *builder) traits() *wire.Traits { return b.convert.traits }

// message returns what is sent for message i.
func (b *builder) message(i int) *history.Message {
	return b.in.Ledger.Message(i, &b.in.History[i])
}

// closedSegments lays out the segments that earlier requests ended.
func (b *builder) closedSegments() {
	l := b.in.Ledger
	var s segment.Segment
	for ; b.closed < len(l.Valid); b.closed++ {
		index := l.Valid[b.closed]
		r := l.Items[index].Receipt
		entries := b.withoutDropped(b.filter.shown(r, index))

		firstNotice := len(b.out.Notices)
		s.Read(l, b.in.History, b.closed)
		b.cursor.start(&s, r.Running)
		placed := b.body(entries, r.Prefill)
		b.end(placed, entries)
		b.out.markReplayed(firstNotice)
	}
}

// openSegment lays out the last segment, and what this request adds after it.
func (b *builder) openSegment() {
	plan, ending := b.in.Plan, &b.out.Ending
	b.cursor.start(b.in.Open, b.in.Running)
	ending.Prefill = plan.Prefill
	for _, c := range b.cursor.Calls {
		if c.Result == nil && b.cursor.running[c.Block.ID] {
			ending.Running = append(ending.Running, c.Block.ID)
		}
	}
	shown := slices.DeleteFunc(slices.Clone(plan.Entries), func(e receipt.Entry) bool { return !e.AddsBlocks() })
	placed := b.body(shown, plan.Prefill)
	if !plan.Held && b.needsClosing() {
		ending.Entries = []receipt.Entry{b.closing()}
	}
	b.end(placed, append(shown, ending.Entries...))
}
