package prompt

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/eventstream"
	"github.com/stet/stet/prompt/wire"
)

// AcceptStream reads a response's body to its end: server-sent events, AWS's binary
// event stream, or a whole reply that a server sent instead. It calls show, which may
// be nil, with each piece of text, thinking or a call as the piece comes. A call has
// the host's name for its tool, and the arguments as the model writes them.
//
// If the stream breaks off, AcceptStream returns an error together with a reply of the
// blocks that were complete. The host may store that reply. See also [KeepPartialText].
func (r *Request) AcceptStream(events io.Reader, show func(wire.Delta)) (wire.Reply, error) {
	acc, err := r.newAccumulator()
	if err != nil {
		return wire.Reply{}, err
	}
	emit := func(delta wire.Delta) {
		if show != nil && delta != (wire.Delta{}) {
			show(delta)
		}
	}
	whole, err := readEvents(events, func(name string, data []byte) error {
		delta, err := acc.Add(name, data)
		for more := true; more; delta, more = acc.NextDelta() {
			emit(delta)
		}
		return err
	})
	if len(whole) > 0 {
		reply, err := r.acceptWhole(whole)
		for _, delta := range deltasOf(reply.Message) {
			emit(delta)
		}
		return reply, err
	}
	reply := acc.Reply()
	if err == nil && reply.Stop == wire.StopInterrupted {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		err = fmt.Errorf("prompt: reading the stream: %w", err)
	}
	return reply, err
}

// readEvents calls add for each event of a body. If the body holds no event, it
// is returned: a provider that refuses a request answers with plain JSON.
func readEvents(body io.Reader, add func(name string, data []byte) error) (whole []byte, err error) {
	buffered := bufio.NewReader(body)
	start, err := buffered.Peek(eventstream.PreludeBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case eventstream.Begins(start):
		return nil, eventstream.Read(buffered, add)
	}
	var head headWriter
	err = sse.Read(io.TeeReader(buffered, &head), func(name string, data []byte, complete bool) error {
		head = headWriter{done: true}
		if !complete && string(data) != "[DONE]" {
			if _, err := jsonx.Parse(string(data)); err != nil {
				return io.ErrUnexpectedEOF
			}
		}
		return add(name, data)
	})
	if err != nil {
		return nil, err
	}
	return head.bytes, nil
}

// A headWriter keeps what is written to it until it is done.
type headWriter struct {
	bytes []byte
	done  bool
}

func (w *headWriter) Write(p []byte) (int, error) {
	if len(w.bytes)+len(p) > codec.MaxBodyBytes {
		return 0, fmt.Errorf("the body has no event within the limit of %d bytes", codec.MaxBodyBytes)
	}
	if !w.done {
		w.bytes = append(w.bytes, p...)
	}
	return len(p), nil
}

// deltasOf returns the text and thinking of m as one delta, and then each call.
func deltasOf(m history.Message) []wire.Delta {
	words := wire.Delta{Text: m.Text()}
	for _, b := range m.Blocks {
		if b.Kind == history.KindThinking {
			words.Thinking += b.Text
		}
	}
	deltas := []wire.Delta{words}
	for i, call := range m.Calls() {
		deltas = append(deltas, wire.Delta{Call: wire.CallDelta{Index: i, ID: call.ID, Name: call.Name, Args: call.Args}})
	}
	return deltas
}

// NewAccumulator returns an accumulator for the raw events that an SDK hands out.
// Its deltas and its Reply are as those of [Request.AcceptStream], and it is also
// a [wire.DeltaQueue]. If you have the response's body, use AcceptStream instead.
// NewAccumulator fails if the format reads no streams.
func (r *Request) NewAccumulator() (wire.Accumulator, error) {
	acc, err := r.newAccumulator()
	if err != nil {
		return nil, err
	}
	return acc, nil
}

func (r *Request) newAccumulator() (*accumulator, error) {
	if err := r.usable(); err != nil {
		return nil, err
	}
	streamer, ok := r.draft.model.Format.(wire.Streamer)
	if !ok {
		return nil, fmt.Errorf("prompt: the format %q reads no streams; ask for a whole reply", r.draft.model.Format.Name())
	}
	return &accumulator{format: streamer.NewAccumulator(), request: r}, nil
}

// An accumulator adds what the request knows to a format's accumulator.
type accumulator struct {
	format  wire.Accumulator
	request *Request
	// shown is the text of all deltas, if it is to be kept.
	shown strings.Builder
}

func (a *accumulator) Add(name string, data []byte) (wire.Delta, error) {
	delta, err := a.format.Add(name, data)
	return a.forHost(delta), err
}

func (a *accumulator) NextDelta() (wire.Delta, bool) {
	queue, ok := a.format.(wire.DeltaQueue)
	if !ok {
		return wire.Delta{}, false
	}
	delta, ok := queue.NextDelta()
	return a.forHost(delta), ok
}

func (a *accumulator) forHost(delta wire.Delta) wire.Delta {
	if a.request.compiler.keepPartial {
		a.shown.WriteString(delta.Text)
	}
	if delta.Call.Name != "" {
		delta.Call.Name = a.request.givenName(delta.Call.Name)
	}
	return delta
}

func (a *accumulator) Reply() wire.Reply {
	reply := a.format.Reply()
	if reply.Stop == wire.StopInterrupted && a.shown.Len() > 0 {
		reply.Message.Blocks = withText(reply.Message, a.shown.String())
	}
	return a.request.AcceptReply(reply)
}

// withText returns the blocks of a reply that broke off, with what they lack of the shown text.
func withText(m history.Message, shown string) []history.Block {
	blocks := slices.Clone(m.Blocks)
	missing, follows := strings.CutPrefix(shown, m.Text())
	if strings.TrimSpace(missing) == "" {
		return blocks
	}
	if !follows { // blocks were written side by side
		blocks = slices.DeleteFunc(blocks, func(b history.Block) bool { return b.Kind == history.KindText })
	}
	// Calls stay last, next to their results.
	if firstCall := slices.IndexFunc(blocks, func(b history.Block) bool { return b.Kind == history.KindCall }); firstCall >= 0 {
		return slices.Insert(blocks, firstCall, history.Text(missing))
	}
	// Some providers take thinking back only with the very block that followed it.
	for len(blocks) > 0 && blocks[len(blocks)-1].Kind == history.KindThinking {
		blocks = blocks[:len(blocks)-1]
	}
	return append(blocks, history.Text(missing))
}
