package anthropic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/framing"
	"github.com/stet/stet/prompt/wire"
)

func (format) NewAccumulator() wire.Accumulator {
	return &accumulator{message: "{}", byIndex: map[int]*streamedBlock{}, finished: map[string]bool{}}
}

// An accumulator also reads the streams of gateways, which may give every block
// the same index, leave out an event or send one twice. Where the pieces could
// mean more than one reply, it gives an error.
type accumulator struct {
	message jsonx.Value // all but the content
	blocks  []*streamedBlock
	// byIndex has the newest block of each index.
	byIndex map[int]*streamedBlock
	// finished has each closed call, and each block whose index was used again.
	finished map[string]bool
	calls    int

	unshown      codec.Unshown
	unshownCalls []wire.CallDelta

	// reusesIndexes says that indexes do not tell the order of the blocks.
	reusesIndexes bool
	// restarted says that message_start came again after a block.
	restarted bool
	ended     bool
}

func (a *accumulator) Add(name string, data []byte) ([]wire.Delta, error) {
	a.unshownCalls = nil
	err := a.add(name, data)
	var refusal *wire.ProviderError
	if err != nil && !errors.As(err, &refusal) {
		err = fmt.Errorf("anthropic: stream event: %w", err)
	}
	return codec.Deltas(a.unshown.Take(a.ended), a.unshownCalls), err
}

func (a *accumulator) add(name string, data []byte) error {
	if strings.TrimSpace(string(data[:min(len(data), 16)])) == "[DONE]" { // some gateways add it
		return nil
	}
	event, err := parseEvent(data)
	if err != nil {
		return err
	}
	index := indexOf(event)
	switch kind := cmp.Or(event.Get("type").Str(), name); kind {
	case "message_start":
		return a.startMessage(event.Get("message"))
	case "message_delta":
		a.update(event.Get("delta"))
		a.update(event.Without("type", "delta"))
	case "message_stop":
		return a.stopMessage()
	case "content_block_start":
		return a.startBlock(index, event.Get("content_block"))
	case "content_block_delta", "content_block_stop":
		b := a.byIndex[index]
		if b == nil {
			return fmt.Errorf("%s for block %d, which has not started; pass every event in order", kind, index)
		}
		if err := b.add(event.Get("delta")); err != nil {
			return err
		}
		a.show(b, event.Get("delta"))
		if kind == "content_block_stop" {
			b.incomplete = event.Get("incomplete").Bool()
			return a.close(b)
		}
	default:
		return providerError(event)
	}
	return nil
}

// parseEvent also takes an event as Bedrock's InvokeModel wraps it.
func parseEvent(data []byte) (jsonx.Value, error) {
	event, err := codec.Parse(data)
	if inner, wrapped := framing.Unwrap(event); wrapped {
		return codec.Parse(inner)
	}
	return event, err
}

func indexOf(event jsonx.Value) int {
	index := event.Get("index")
	if index.IsString() {
		index = jsonx.Value(index.Str())
	}
	return index.Int()
}

var errResent = errors.New("the server sent part of the reply twice; send the request again")

func (a *accumulator) startMessage(message jsonx.Value) error {
	if len(a.blocks) > 0 {
		if a.ended || message.Get("id") != a.message.Get("id") {
			return errors.New("a second reply starts in this stream; use a new accumulator for each request")
		}
		a.restarted = true
	}
	a.update(message)
	for _, whole := range message.Get("content").Items() { // a resumed turn may arrive with blocks
		if err := a.close(a.begin(-1, whole)); err != nil {
			return err
		}
	}
	return nil
}

func (a *accumulator) stopMessage() error {
	a.ended = true
	for _, b := range a.blocks {
		// A late piece may have changed a call that was already closed.
		if err := b.settleInput(); err != nil {
			return err
		}
		if b.isCall() && b.hasWholeInput() {
			if err := a.close(b); err != nil {
				return err
			}
		}
	}
	return nil
}

// update takes in fields of the message. Null leaves the earlier value standing.
func (a *accumulator) update(fields jsonx.Value) {
	for key, v := range fields.Members() {
		switch {
		case key == "usage":
			for name, count := range v.Members() {
				if count.Exists() {
					a.message = a.message.With(count, key, name)
				}
			}
		case key != "content" && v.Exists():
			a.message = a.message.With(v, key)
		}
	}
}

func (a *accumulator) startBlock(index int, start jsonx.Value) error {
	if !start.Get("type").IsString() {
		return fmt.Errorf("block %d starts without a type", index)
	}
	old := a.byIndex[index]
	if old != nil && !old.closed && old.isEmpty() && old.start == start {
		return nil // the same event again
	}
	if old != nil {
		if err := a.replace(old, start); err != nil {
			return err
		}
	}
	a.byIndex[index] = a.begin(index, start)
	a.byIndex[index].mayRepeat = old != nil
	return nil
}

// replace ends a block whose index another block takes.
func (a *accumulator) replace(old *streamedBlock, start jsonx.Value) error {
	id := start.Get("id").Str()
	switch {
	case a.restarted, id != "" && id == old.start.Get("id").Str():
		return errResent
	case !old.closed && old.start.Get("type") == start.Get("type") && !old.hasWholeInput():
		return fmt.Errorf("block %d starts again before it has ended, so its pieces cannot be told apart", old.index)
	case !old.closed && old.isCall() && !old.hasWholeInput():
		return fmt.Errorf("another block takes the index of call %d before its arguments have ended", old.index)
	}
	a.reusesIndexes = true
	err := a.close(old)
	a.finished[old.identity()] = true
	return err
}

func (a *accumulator) begin(index int, start jsonx.Value) *streamedBlock {
	b := &streamedBlock{index: index, start: start}
	a.blocks = append(a.blocks, b)
	if b.isCall() {
		b.call = a.calls
		a.calls++
		first := wire.CallDelta{Index: b.call, ID: start.Get("id").Str(), Name: start.Get("name").Str()}
		if input := start.Get("input"); input.Len() > 0 {
			first.Args = jsonx.Compact(input)
		}
		a.unshownCalls = append(a.unshownCalls, first)
	}
	a.show(b, start)
	return b
}

// close ends a block, unless it repeats an earlier one.
func (a *accumulator) close(b *streamedBlock) error {
	if b.closed {
		return nil
	}
	if err := b.settleInput(); err != nil {
		return err
	}
	if b.mayRepeat || b.start.Get("id").Str() != "" {
		identity := b.identity()
		if a.finished[identity] {
			return errResent
		}
		a.finished[identity] = true
	}
	b.closed = true
	return nil
}

// show notes what a piece of b, which is its start or a delta, gives to read.
func (a *accumulator) show(b *streamedBlock, piece jsonx.Value) {
	switch b.kind() {
	case "text":
		a.unshown.Text.Add(piece.Get("text"))
	case "thinking":
		a.unshown.Thinking.Add(piece.Get("thinking"))
	case "tool_use":
		b.unshownInput.Add(piece.Get("partial_json"))
		a.unshownCalls = append(a.unshownCalls, wire.CallDelta{Index: b.call, Args: b.unshownInput.Take(false)})
	}
}

func (a *accumulator) Reply() wire.Reply {
	ordered := slices.Clone(a.blocks)
	if !a.reusesIndexes {
		slices.SortStableFunc(ordered, func(x, y *streamedBlock) int { return cmp.Compare(x.index, y.index) })
	}
	var blocks []history.Block
	var notices []wire.Notice
	stop := claude.StopOf(a.message.Get("stop_reason").Str())
	callsDue := a.ended && stop == wire.StopToolCalls
	unfinished := false
	for i, b := range ordered {
		v, broken := b.whole()
		block := replyBlock(v)
		switch {
		case broken != "" && callsDue && block.Kind == history.KindCall && !b.incomplete:
			block.Args = broken // the model meant it, so the host has to answer it
			notices = append(notices, codec.Notice(wire.Advice, wire.ArgsRepaired, codec.Index("content", i),
				"the call's arguments are not JSON; answer it with an error"))
		case broken != "", b.incomplete,
			!b.closed && (!a.ended || block.Kind != history.KindText && !isSigned(v)),
			!a.ended && block.Kind == history.KindThinking && block.Raw == "":
			notices = append(notices, claude.Unfinished(i))
			unfinished = i == len(ordered)-1 && (b.incomplete || b.isCall() || stop == wire.StopMaxTokens)
			continue
		}
		blocks = append(blocks, block)
	}
	reply := newReply(a.message, blocks, unfinished)
	reply.Notices = append(reply.Notices, notices...)
	if !a.ended {
		reply.Stop = wire.StopInterrupted
		reply.Message.Paused = false
	}
	return reply
}
