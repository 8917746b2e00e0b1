package prompt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// Accept reads the body of the provider's answer, whatever its HTTP status. The
// host appends the reply's Message, which has its receipt, to the history. An
// error leaves nothing to store. It wraps a *wire.ProviderError if the body is the
// provider's own; one from a gateway is quoted, so decide retries by the status.
//
// If the request asked for a stream, body may be all of its events.
func (r *Request) Accept(body []byte) (wire.Reply, error) {
	if start := bytes.TrimLeft(body, "\ufeff \t\r\n"); r.compiler.params.Stream && len(start) > 0 && start[0] != '{' && start[0] != '[' {
		return r.AcceptStream(bytes.NewReader(body), nil)
	}
	return r.acceptWhole(body)
}

func (r *Request) acceptWhole(body []byte) (wire.Reply, error) {
	reply, err := r.draft.model.Format.Decode(body)
	var refusal *wire.ProviderError
	switch {
	case errors.As(err, &refusal):
		return wire.Reply{}, fmt.Errorf("prompt: %w", err)
	case err != nil:
		return wire.Reply{}, fmt.Errorf("prompt: reading the reply, which begins %.100q: %w", body[:min(len(body), 400)], err)
	}
	return r.AcceptReply(reply), nil
}

// AcceptStream reads an answer of server-sent events to its end. It calls show,
// which may be nil, with each piece of text or thinking as it comes. If the stream
// breaks off, it returns an error together with a reply of the blocks that were
// complete, which the host may store.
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
	// A provider that refuses a request answers with plain JSON, not with events.
	head, started := headWriter{limit: 1 << 20}, false
	err = sse.Read(io.TeeReader(events, &head), func(name string, data []byte, complete bool) error {
		started = true
		if !complete && string(data) != "[DONE]" {
			if _, err := jsonx.Parse(string(data)); err != nil {
				return io.ErrUnexpectedEOF
			}
		}
		delta, err := acc.Add(name, data)
		emit(delta)
		for next, ok := acc.NextDelta(); ok; next, ok = acc.NextDelta() {
			emit(next)
		}
		return err
	})
	if !started && err == nil && len(head.bytes) > 0 {
		reply, err := r.acceptWhole(head.bytes)
		emit(deltaOf(reply.Message)) // a server may ignore the wish for a stream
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

// deltaOf returns all of m as one delta.
func deltaOf(m history.Message) wire.Delta {
	delta := wire.Delta{Text: m.Text()}
	for _, b := range m.Blocks {
		if b.Kind == history.KindThinking {
			delta.Thinking += b.Text
		}
	}
	return delta
}

// A headWriter keeps the first bytes written to it.
type headWriter struct {
	bytes []byte
	limit int
}

func (w *headWriter) Write(p []byte) (int, error) {
	w.bytes = append(w.bytes, p[:min(len(p), w.limit-len(w.bytes))]...)
	return len(p), nil
}

// NewAccumulator returns an accumulator for the raw events that an SDK hands
// out. Its Reply has the receipt. It fails if the format reads no streams.
func (r *Request) NewAccumulator() (wire.Accumulator, error) {
	acc, err := r.newAccumulator()
	if err != nil {
		return nil, err
	}
	return acc, nil
}

func (r *Request) newAccumulator() (*accumulator, error) {
	streamer, ok := r.draft.model.Format.(wire.Streamer)
	if !ok {
		return nil, fmt.Errorf("prompt: the format %q reads no streams; ask for a whole reply", r.draft.model.Format.Name())
	}
	return &accumulator{streamer.NewAccumulator(), r}, nil
}

type accumulator struct {
	wire.Accumulator
	request *Request
}

func (a *accumulator) NextDelta() (wire.Delta, bool) {
	if queue, ok := a.Accumulator.(wire.DeltaQueue); ok {
		return queue.NextDelta()
	}
	return wire.Delta{}, false
}

func (a *accumulator) Reply() wire.Reply { return a.request.AcceptReply(a.Accumulator.Reply()) }

// AcceptReply gives its receipt to a reply that the host decoded or made itself,
// such as a scripted one in a test. It does not change its argument.
func (r *Request) AcceptReply(reply wire.Reply) wire.Reply {
	m := &reply.Message
	m.Role = history.RoleAssistant
	m.Actor = history.ActorAgent
	m.Agent = r.draft.agent
	m.Issuer = r.draft.model.Issuer()
	m.Blocks = slices.Clone(m.Blocks)
	for i := range m.Blocks {
		if b := &m.Blocks[i]; b.Kind == history.KindCall {
			b.Name = r.givenName(b.Name)
		}
	}
	m.Receipt = r.draft.complete(m, reply.Usage)
	return reply
}

// givenName returns the host's name for the tool that the model knows as name.
func (r *Request) givenName(name string) string {
	for _, t := range r.tools {
		if t.Now.Name == name {
			return t.Now.Given
		}
	}
	return name
}
