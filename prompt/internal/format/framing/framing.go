// Package framing reads the body of a provider's response, which is JSON,
// server-sent events or AWS's binary frames. The first bytes tell which, since
// servers and gateways often get the content type wrong.
package framing

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A Kind is a way to frame a reply.
type Kind int

// The kinds. Any text that is not JSON counts as Events.
const (
	JSON Kind = iota
	Events
	Frames
)

// padding may precede text. Some servers send blank lines while the model works.
const padding = "\ufeff \t\r\n"

// KindOf tells a body's framing from its start. It reports false until start has
// more than padding.
func KindOf(start []byte) (kind Kind, known bool) {
	start = bytes.TrimLeft(start, padding)
	switch {
	case len(start) == 0:
		return Events, false
	case start[0] == '{' || start[0] == '[':
		return JSON, true
	case start[0] <= maxFrameBytes>>24: // the first byte of a frame's length
		return Frames, true
	}
	return Events, true
}

// Read reads a body to its end, and calls show, which may be nil, with each piece
// of the reply. A stream that fails gives an error together with the blocks that
// were complete. One that only ends early gives [io.ErrUnexpectedEOF].
func Read(format wire.Format, body io.Reader, show func(wire.Delta)) (wire.Reply, error) {
	buffered := bufio.NewReader(body)
	start, err := skipPadding(buffered)
	if err != nil {
		return wire.Reply{Stop: wire.StopInterrupted}, err
	}
	kind, _ := KindOf(start)
	streamer, streams := format.(wire.Streamer)
	if kind == JSON || !streams {
		return readWhole(format, buffered, show)
	}

	acc, events := streamer.NewAccumulator(), 0
	add := func(name string, data []byte) error {
		events++
		deltas, err := acc.Add(name, data)
		showAll(show, deltas)
		return err
	}
	if kind == Frames {
		err = readFrames(buffered, add)
	} else {
		err = readEvents(buffered, add)
	}
	reply := acc.Reply()
	switch {
	case err != nil || reply.Stop != wire.StopInterrupted:
		return reply, err
	case events == 0 && !sse.Begins(start):
		return wire.Reply{}, fmt.Errorf("the body begins %.100q, and is neither JSON nor a stream", start)
	}
	return reply, io.ErrUnexpectedEOF
}

// skipPadding returns a copy of what has arrived after the padding, without reading it.
func skipPadding(r *bufio.Reader) ([]byte, error) {
	for {
		c, _, err := r.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("the body is empty: %w", io.ErrUnexpectedEOF)
		case err != nil:
			return nil, err
		case !bytes.ContainsRune([]byte(padding), c):
			_ = r.UnreadRune() // it follows ReadRune
			start, err := r.Peek(r.Buffered())
			return bytes.Clone(start), err
		}
	}
}

func readWhole(format wire.Format, body io.Reader, show func(wire.Delta)) (wire.Reply, error) {
	data, err := io.ReadAll(io.LimitReader(body, codec.MaxBodyBytes+1)) // the format refuses the byte too many
	if err != nil {
		return wire.Reply{}, err
	}
	reply, err := format.Decode(data)
	var refusal *wire.ProviderError
	if err != nil && !errors.As(err, &refusal) {
		err = fmt.Errorf("the body begins %.100q: %w", data[:min(len(data), 400)], err)
	}
	showAll(show, deltasOf(reply.Message))
	return reply, err
}

func readEvents(body io.Reader, add func(name string, data []byte) error) error {
	return sse.Read(body, func(name string, data []byte, complete bool) error {
		if name == sse.Stray { // Gemini, for one, ends a failed stream with a bare JSON error
			v, _ := jsonx.Parse(string(data))
			return codec.Error(v)
		}
		if !complete && string(data) != "[DONE]" {
			if _, err := jsonx.Parse(string(data)); err != nil {
				return io.ErrUnexpectedEOF
			}
		}
		return add(name, data)
	})
}

// deltasOf returns the text and thinking of m as one delta, and then each call.
func deltasOf(m history.Message) []wire.Delta {
	words := wire.Delta{Text: m.Text()}
	for _, b := range m.Blocks {
		if b.Kind == history.KindThinking {
			words.Thinking += b.Text
		}
	}
	var calls []wire.CallDelta
	for i, call := range m.Calls() {
		calls = append(calls, wire.CallDelta{Index: i, ID: call.ID, Name: call.Name, Args: call.Args})
	}
	return codec.Deltas(words, calls)
}

func showAll(show func(wire.Delta), deltas []wire.Delta) {
	if show == nil {
		return
	}
	for _, delta := range deltas {
		show(delta)
	}
}
