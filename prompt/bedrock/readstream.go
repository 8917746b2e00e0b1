package bedrock

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/eventstream"
	"github.com/stet/stet/prompt/wire"
)

// maxErrorBytes bounds what is read of a body that is not a stream.
const maxErrorBytes = 1 << 20

// ReadStream reads the body of a streamed response, which has AWS's binary
// event-stream framing, and adds each event to acc. It is for hosts that do not use
// the AWS SDK. It also reads InvokeModel's streams, given an accumulator of the
// model's own format. It calls show, which may be nil, with each delta as it comes.
// If you have the compiled request, use its AcceptStream instead.
//
// An error that Bedrock sends, in the stream or in place of it, is returned as a
// [*wire.ProviderError]. A stream that ends before its reply does gives an error
// that wraps [io.ErrUnexpectedEOF]. Whatever the error, acc keeps the blocks that
// were complete.
func ReadStream(body io.Reader, acc wire.Accumulator, show func(wire.Delta)) error {
	buffered := bufio.NewReader(body)
	start, err := buffered.Peek(eventstream.PreludeBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("bedrock: event stream: %w", err)
	case len(start) == 0:
		return fmt.Errorf("bedrock: event stream: the body is empty: %w", io.ErrUnexpectedEOF)
	case !eventstream.Begins(start):
		return notAStream(buffered)
	}
	err = eventstream.Read(buffered, func(name string, data []byte) error {
		delta, err := acc.Add(name, data)
		if err == nil && show != nil {
			showAll(delta, acc, show)
		}
		return err
	})
	if err == nil && acc.Reply().Stop == wire.StopInterrupted {
		err = io.ErrUnexpectedEOF
	}
	return inStream(err)
}

// showAll shows the first delta of an event, and any that acc has queued behind it.
func showAll(first wire.Delta, acc wire.Accumulator, show func(wire.Delta)) {
	if first != (wire.Delta{}) {
		show(first)
	}
	if queue, ok := acc.(wire.DeltaQueue); ok {
		for next, more := queue.NextDelta(); more; next, more = queue.NextDelta() {
			show(next)
		}
	}
}

// inStream says where an error arose, unless it is nil or the provider's own.
func inStream(err error) error {
	var refusal *wire.ProviderError
	if err == nil || errors.As(err, &refusal) {
		return err
	}
	return fmt.Errorf("bedrock: event stream: %w", err)
}

// notAStream returns the error for a body that came in place of a stream.
func notAStream(body io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(body, maxErrorBytes))
	if err != nil {
		return inStream(err)
	}
	if response, err := codec.Parse(data); err == nil {
		if err := providerError("", response); err != nil {
			return err
		}
	}
	return fmt.Errorf("bedrock: the body begins %.100q, and is not an AWS event stream; Accept reads a whole reply", data)
}
