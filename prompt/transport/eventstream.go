package transport

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/stet/stet/internal/jsonx"
)

// A frame of AWS's event stream is its length, its headers' length, a checksum of those two,
// the headers, the payload, and a checksum of all that. The numbers have four bytes each.
const (
	preludeBytes  = 12
	checksumBytes = 4
)

// takeFrames moves on each frame that is complete.
func (r *renamer) takeFrames() {
	for len(r.held) >= preludeBytes {
		size := int64(binary.BigEndian.Uint32(r.held))
		payloadAt := preludeBytes + int64(binary.BigEndian.Uint32(r.held[4:]))
		if !checksumHolds(r.held[:preludeBytes]) || size < payloadAt+checksumBytes {
			size = int64(len(r.held)) // it is for the host's client to refuse
			payloadAt = -1
		}
		if size > int64(len(r.held)) {
			return
		}
		frame := r.held[:size]
		if payloadAt >= 0 && checksumHolds(frame) {
			frame = newFrame(frame[preludeBytes:payloadAt], r.renamePayload(frame[payloadAt:size-checksumBytes]))
		}
		r.ready = append(r.ready, frame...)
		r.held = r.held[size:]
	}
}

// renamePayload also reads InvokeModel's payloads, which wrap an event in base64.
func (r *renamer) renamePayload(payload []byte) []byte {
	wrapper := jsonx.Value(payload)
	event, err := base64.StdEncoding.DecodeString(wrapper.Get("bytes").Str())
	if err != nil || len(event) == 0 {
		return r.rename(payload)
	}
	return []byte(wrapper.With(jsonx.Quote(base64.StdEncoding.EncodeToString(r.rename(event))), "bytes"))
}

func checksumHolds(b []byte) bool {
	end := len(b) - checksumBytes
	return crc32.ChecksumIEEE(b[:end]) == binary.BigEndian.Uint32(b[end:])
}

func newFrame(headers, payload []byte) []byte {
	frame := binary.BigEndian.AppendUint32(nil, uint32(preludeBytes+len(headers)+len(payload)+checksumBytes))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
	frame = binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
	frame = append(frame, headers...)
	frame = append(frame, payload...)
	return binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
}
