package framing

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

const (
	preludeBytes  = 12
	checksumBytes = 4
	maxFrameBytes = 32 << 20
)

// A Frame is one message of AWS's event stream. It is sent as a prelude (its length,
// its headers' length and a checksum of those), the headers, the payload, and a
// checksum of all that.
type Frame struct{ Headers, Payload []byte }

// CutFrame returns the frame that b begins with, and its size. The size is 0 if b
// holds only part of a frame. The frame points into b.
func CutFrame(b []byte) (f Frame, size int, err error) {
	if len(b) < preludeBytes {
		return Frame{}, 0, nil
	}
	length, headerBytes := int64(binary.BigEndian.Uint32(b)), int64(binary.BigEndian.Uint32(b[4:]))
	switch {
	case !checksumHolds(b[:preludeBytes]):
		return Frame{}, 0, errors.New("the start of a frame does not match its checksum")
	case length > maxFrameBytes:
		return Frame{}, 0, fmt.Errorf("a frame has %d bytes; the limit is %d", length, maxFrameBytes)
	case length < preludeBytes+headerBytes+checksumBytes:
		return Frame{}, 0, errors.New("a frame is shorter than its headers")
	case length > int64(len(b)):
		return Frame{}, 0, nil
	case !checksumHolds(b[:length]):
		return Frame{}, 0, errors.New("a frame does not match its checksum")
	}
	rest := b[preludeBytes : length-checksumBytes]
	return Frame{Headers: rest[:headerBytes], Payload: rest[headerBytes:]}, int(length), nil
}

// Bytes returns f as it is sent.
func (f Frame) Bytes() []byte {
	b := binary.BigEndian.AppendUint32(nil, uint32(preludeBytes+len(f.Headers)+len(f.Payload)+checksumBytes))
	b = binary.BigEndian.AppendUint32(b, uint32(len(f.Headers)))
	b = binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
	b = append(b, f.Headers...)
	b = append(b, f.Payload...)
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// Unwrap returns the model's own event from a payload of InvokeModel, which wraps
// it in base64. It reports false for any other payload.
func Unwrap(payload jsonx.Value) (event []byte, ok bool) {
	event, err := base64.StdEncoding.DecodeString(payload.Get("bytes").Str())
	return event, err == nil && len(event) > 0
}

// readFrames calls event for each event of r until either fails or r ends. An error
// that AWS sends in the stream gives a [*wire.ProviderError].
func readFrames(r io.Reader, event func(name string, data []byte) error) error {
	var frame Frame
	frames := bufio.NewScanner(r)
	frames.Buffer(nil, maxFrameBytes)
	frames.Split(func(data []byte, atEOF bool) (size int, token []byte, err error) {
		frame, size, err = CutFrame(data)
		switch {
		case size > 0:
			token = data[:size]
		case err == nil && atEOF && len(data) > 0:
			err = io.ErrUnexpectedEOF
		}
		return size, token, err
	})
	for frames.Scan() {
		name, data, err := frame.event()
		if err != nil {
			return err
		}
		if err := event(name, data); err != nil {
			return err
		}
	}
	return frames.Err()
}

// event returns the event in f. One that InvokeModel has wrapped has no name.
func (f Frame) event() (name string, data []byte, err error) {
	headers, err := readHeaders(f.Headers)
	switch {
	case err != nil:
		return "", nil, err
	case headers[":message-type"] == "error":
		return "", nil, &wire.ProviderError{Type: headers[":error-code"], Message: headers[":error-message"]}
	case headers[":exception-type"] != "":
		body, _ := jsonx.Parse(string(f.Payload)) // if it is no JSON, it is the message
		message := cmp.Or(body.Get("message").Str(), body.Get("Message").Str(), body.Get("originalMessage").Str(), string(f.Payload))
		return "", nil, &wire.ProviderError{Type: headers[":exception-type"], Message: message}
	case headers[":event-type"] != "chunk":
		return headers[":event-type"], f.Payload, nil
	}
	data, ok := Unwrap(jsonx.Value(f.Payload))
	if !ok {
		return "", nil, errors.New("a chunk of InvokeModel has no bytes in base64")
	}
	return "", data, nil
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
		b = b[typeAt+1:]
		if size < 0 && len(b) >= 2 {
			size = int(binary.BigEndian.Uint16(b))
			b = b[2:]
		}
		if size < 0 || size > len(b) {
			return nil, malformed
		}
		headers[name] = string(b[:size])
		b = b[size:]
	}
	return headers, nil
}
