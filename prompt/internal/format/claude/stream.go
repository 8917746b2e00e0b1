package claude

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A Stream joins the numbered blocks of a streamed reply, for the Messages API and for
// Converse. It also reads the streams of gateways, which may give every block the same
// index, leave out an event or send one twice. Where the pieces could mean more than
// one reply, it gives an error. The zero Stream is ready to use.
type Stream struct {
	blocks []*Block
	// byIndex has the newest block of each index.
	byIndex map[int]*Block
	// finished has the identity of each closed call, and of each block whose index was used again.
	finished map[string]bool
	calls    int

	unshown      codec.Unshown
	unshownCalls []wire.CallDelta

	// reusesIndexes says that indexes do not tell the order of the blocks.
	reusesIndexes bool
	// restarted says that the reply's first event came again after a block.
	restarted bool
	ended     bool
}

var errResent = errors.New("the server sent part of the reply twice; send the request again")

// Deltas returns what has been added since it was last called.
func (s *Stream) Deltas() []wire.Delta {
	deltas := codec.Deltas(s.unshown.Take(s.ended), s.unshownCalls)
	s.unshownCalls = nil
	return deltas
}

// Begin takes the first event of a reply. Same says that it names the reply that had begun, if any had.
func (s *Stream) Begin(same bool) error {
	s.restarted = len(s.blocks) > 0
	if s.restarted && (s.ended || !same) {
		return errors.New("a second reply starts in this stream; use a new accumulator for each request")
	}
	return nil
}

// At returns the newest block of an index, or nil.
func (s *Stream) At(index int) *Block { return s.byIndex[index] }

// Start begins a block.
func (s *Stream) Start(index int, b *Block) error {
	if s.byIndex == nil {
		s.byIndex, s.finished = map[int]*Block{}, map[string]bool{}
	}
	b.index = index
	switch old := s.byIndex[index]; {
	case old == nil:
	case !old.Closed && old.isEmpty() && old.Start == b.Start:
		return nil // the same event again
	case old.Closed && old.Kind == history.KindCall && old.Start == b.Start && b.ID != "":
		b.repeats = cmp.Or(old.repeats, old)
		s.byIndex[index] = b
		return nil
	default:
		if err := s.replace(old, b); err != nil {
			return err
		}
	}
	s.byIndex[index] = b
	s.blocks = append(s.blocks, b)
	if b.Kind == history.KindCall {
		b.call = s.calls
		s.calls++
		s.unshownCalls = append(s.unshownCalls, wire.CallDelta{Index: b.call, ID: b.ID, Name: b.Name, Args: b.Args})
	}
	return nil
}

// replace ends a block whose index another block takes.
func (s *Stream) replace(old, b *Block) error {
	switch {
	case s.restarted, b.ID != "" && b.ID == old.ID:
		return errResent
	case !old.Closed && (old.Kind == b.Kind || old.Kind == history.KindCall) && !old.hasWholeInput():
		return fmt.Errorf("block %d starts again before it has ended, so its pieces cannot be told apart", old.index)
	}
	s.reusesIndexes = true
	b.mayRepeat = true
	err := s.close(old)
	s.finished[old.identity()] = true
	return err
}

// Extend adds a piece to the block of an index.
func (s *Stream) Extend(index int, p Piece) error {
	b := s.byIndex[index]
	if b == nil {
		return fmt.Errorf("block %d gets a piece before it has started; pass every event in order", index)
	}
	if taken, err := b.add(p); !taken {
		return err
	}
	switch {
	case b.Kind == history.KindText:
		s.unshown.Text.Add(p.Text)
	case b.Kind == history.KindThinking:
		s.unshown.Thinking.Add(p.Text)
	case b.Kind == history.KindCall && b.repeats == nil:
		b.unshownInput.Add(p.Input)
		s.unshownCalls = append(s.unshownCalls, wire.CallDelta{Index: b.call, Args: b.unshownInput.Take(false)})
	}
	return nil
}

// Stop ends the block of an index. Incomplete says that the provider did not finish it.
func (s *Stream) Stop(index int, incomplete bool) error {
	b := s.byIndex[index]
	if b == nil {
		return nil
	}
	b.incomplete = incomplete
	return s.close(b)
}

// close ends a block, unless it repeats an earlier one in a way that is in doubt.
func (s *Stream) close(b *Block) error {
	if b.Closed {
		return nil
	}
	if err := b.settleInput(); err != nil {
		return err
	}
	if b.repeats != nil || b.mayRepeat || b.ID != "" {
		identity := b.identity()
		if s.finished[identity] != (b.repeats != nil) {
			return errResent
		}
		s.finished[identity] = true
	}
	if b.Kind == history.KindCall && b.repeats == nil && len(b.Input) == 0 && b.Args == "" && !b.incomplete {
		s.unshownCalls = append(s.unshownCalls, wire.CallDelta{Index: b.call, Args: "{}"})
	}
	b.Closed = true
	return nil
}

// End takes the last event of a reply.
func (s *Stream) End() error {
	s.ended = true
	for _, b := range s.blocks {
		// A late piece may have changed a call that was already closed.
		if err := b.settleInput(); err != nil {
			return err
		}
		if b.Kind == history.KindCall && b.hasWholeInput() {
			if err := s.close(b); err != nil {
				return err
			}
		}
	}
	return nil
}

// Reply returns the reply so far. Read turns a block with its arguments into the neutral
// form. Finish makes the reply of the complete blocks, as for a whole one.
func (s *Stream) Reply(stop wire.Stop, read func(b *Block, input jsonx.Value) history.Block,
	finish func(blocks []history.Block, unfinished bool) wire.Reply) wire.Reply {
	ordered := slices.Clone(s.blocks)
	if !s.reusesIndexes {
		slices.SortStableFunc(ordered, func(x, y *Block) int { return cmp.Compare(x.index, y.index) })
	}
	var blocks []history.Block
	var notices []wire.Notice
	unfinished := false
	for i, b := range ordered {
		input, broken := b.Input.object()
		block, place := read(b, input), codec.Index("content", i)
		isSigned := b.Kind == history.KindThinking && block.Raw != ""
		switch {
		case broken != "" && b.Kind == history.KindCall && s.ended && stop == wire.StopToolCalls && !b.incomplete:
			block.Args = broken // the model meant it, so the host has to answer it
			notices = append(notices, codec.Notice(wire.Advice, wire.ArgsRepaired, place,
				"the call's arguments are not JSON; answer it with an error"))
		case broken != "", b.incomplete,
			!b.Closed && (!s.ended || b.Kind != history.KindText && !isSigned),
			!s.ended && b.Kind == history.KindThinking && !isSigned:
			notices = append(notices, codec.Notice(wire.Repair, wire.BlockDropped, place, "the reply ended before this block did"))
			unfinished = i == len(ordered)-1 && (b.incomplete || b.Kind == history.KindCall || stop == wire.StopMaxTokens)
			continue
		}
		blocks = append(blocks, block)
	}
	reply := finish(blocks, unfinished)
	reply.Notices = append(reply.Notices, notices...)
	if !s.ended {
		reply.Stop = wire.StopInterrupted
		reply.Message.Paused = false
	}
	return reply
}

// StopOf translates a stop reason of the Messages API or of Converse.
func StopOf(reason string) wire.Stop {
	switch reason {
	case "end_turn", "stop_sequence", "":
		return wire.StopEnd
	case "tool_use":
		return wire.StopToolCalls
	case "max_tokens", "model_context_window_exceeded":
		return wire.StopMaxTokens
	case "refusal", "guardrail_intervened", "content_filtered":
		return wire.StopRefusal
	case "schema_enforcement_failed", "malformed_tool_use", "malformed_model_output":
		return wire.StopInvalid
	case "pause_turn":
		return wire.StopPaused
	}
	return wire.Stop(reason)
}
