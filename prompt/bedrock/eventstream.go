package bedrock

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/stet/stet/prompt/wire"
)

// A frame is a prelude (its length, its headers' length and a checksum of those),
// the headers, the payload, and a checksum of all that.
const (
	preludeBytes  = 12
	checksumBytes = 4
	maxFrameBytes = 32 << 20
)

// ReadStream reads the body of a converse-stream response, which has AWS's binary
// event-stream framing, and adds each event to acc. It calls show, which may be
// nil, with each piece of text or thinking as it comes. It is for hosts that do not
// use the AWS SDK. An error that Bedrock sends in the stream is returned as a
// [*wire.ProviderError]. Whatever the error, acc keeps the blocks that were complete.
func ReadStream(body io.Reader, acc wire.Accumulator, show func(wire.Delta)) error {
	for {
		headers, payload, err := readFrame(body)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("bedrock: event stream: %w", err)
		}
		if headers[":message-type"] == "error" {
			return &wire.ProviderError{Type: headers[":error-code"], Message: headers[":error-message"]}
		}
		delta, err := acc.Add(cmp.Or(headers[":exception-type"], headers[":event-type"]), payload)
		if err != nil {
			return err
		}
		if show != nil && delta != (wire.Delta{}) {
			show(delta)
		}
	}
}

// readFrame returns io.EOF only if r ends between frames.
func readFrame(r io.Reader) (headers map[string]string, payload []byte, err error) {
	var prelude [preludeBytes]byte
	if _, err := io.ReadFull(r, prelude[:]); err != nil {
		return nil, nil, err
	}
	size, headerSize := binary.BigEndian.Uint32(prelude[0:]), binary.BigEndian.Uint32(prelude[4:])
	switch {
	case !checksumHolds(prelude[:]):
		return nil, nil, errors.New("this is not the start of a frame; a response whose status is not 200 is plain JSON")
	case size > maxFrameBytes:
		return nil, nil, fmt.Errorf("a frame has %d bytes; the limit is %d", size, maxFrameBytes)
	case uint64(size) < preludeBytes+uint64(headerSize)+checksumBytes:
		return nil, nil, errors.New("a frame is shorter than its headers")
	}
	frame := make([]byte, size)
	copy(frame, prelude[:])
	if _, err := io.ReadFull(r, frame[preludeBytes:]); errors.Is(err, io.EOF) {
		return nil, nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, nil, err
	}
	if !checksumHolds(frame) {
		return nil, nil, errors.New("a frame does not match its checksum")
	}
	rest := frame[preludeBytes : size-checksumBytes]
	headers, err = readHeaders(rest[:headerSize])
	return headers, rest[headerSize:], err
}

// checksumHolds reports whether b ends in the checksum of what comes before.
func checksumHolds(b []byte) bool {
	end := len(b) - checksumBytes
	return crc32.ChecksumIEEE(b[:end]) == binary.BigEndian.Uint32(b[end:])
}

// valueBytes has the size of each type of header value, or -1 if it follows in two bytes.
var valueBytes = [...]int{0, 0, 1, 2, 4, 8, -1, -1, 8, 16}

func readHeaders(b []byte) (map[string]string, error) {
	malformed := errors.New("a frame has malformed headers")
	headers := map[string]string{}
	for len(b) > 0 {
		typeAt := 1 + int(b[0])
		if typeAt >= len(b) || int(b[typeAt]) >= len(valueBytes) {
			return nil, malformed
		}
		name, size := string(b[1:typeAt]), valueBytes[b[typeAt]]
		if b = b[typeAt+1:]; size < 0 && len(b) >= 2 {
			size, b = int(binary.BigEndian.Uint16(b)), b[2:]
		}
		if size < 0 || size > len(b) {
			return nil, malformed
		}
		headers[name], b = string(b[:size]), b[size:]
	}
	return headers, nil
}
