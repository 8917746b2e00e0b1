package eventstream

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// A frame is a prelude (its length, its headers' length and a checksum of those),
// the headers, the payload, and a checksum of all that.
const (
	// PreludeBytes is the size of a prelude.
	PreludeBytes  = 12
	checksumBytes = 4
	maxFrameBytes = 32 << 20
)

// Begins reports whether a body that starts with the given bytes is an event
// stream, or what is left of one. No text starts as a frame's length does.
func Begins(start []byte) bool {
	if len(start) >= PreludeBytes {
		return checksumHolds(start[:PreludeBytes])
	}
	return len(start) > 0 && start[0] == 0
}

// readFrame returns io.EOF only if r ends between frames.
func readFrame(r io.Reader) (headers map[string]string, payload []byte, err error) {
	var prelude [PreludeBytes]byte
	if _, err := io.ReadFull(r, prelude[:]); err != nil {
		return nil, nil, err
	}
	size, headerSize := binary.BigEndian.Uint32(prelude[0:]), binary.BigEndian.Uint32(prelude[4:])
	switch {
	case !checksumHolds(prelude[:]):
		return nil, nil, errors.New("the start of a frame does not match its checksum")
	case size > maxFrameBytes:
		return nil, nil, fmt.Errorf("a frame has %d bytes; the limit is %d", size, maxFrameBytes)
	case uint64(size) < PreludeBytes+uint64(headerSize)+checksumBytes:
		return nil, nil, errors.New("a frame is shorter than its headers")
	}
	frame := make([]byte, size)
	copy(frame, prelude[:])
	if _, err := io.ReadFull(r, frame[PreludeBytes:]); errors.Is(err, io.EOF) {
		return nil, nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, nil, err
	}
	if !checksumHolds(frame) {
		return nil, nil, errors.New("a frame does not match its checksum")
	}
	rest := frame[PreludeBytes : size-checksumBytes]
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
