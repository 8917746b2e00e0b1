package transport

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"io"
	"regexp"

	"github.com/stet/stet/internal/jsonx"
)

// nameMember matches a tool's name as every format spells it in a reply. It cannot
// match inside a string, where the quotes would be escaped.
var nameMember = regexp.MustCompile(`("name"\s*:\s*)"([\w.:-]+)"`)

// A renamer gives tools their host's names in a reply, as it is read. The names
// that it looks for end in a hash, so nothing else in a reply is taken for one.
type renamer struct {
	source  io.Reader
	renames map[string]string
	// framed says that the reply has AWS's binary framing.
	framed bool

	held  []byte // read, but ending in what may be half a name or frame
	ready []byte
	err   error
}

func newRenamer(source io.Reader, renames map[string]string, framed bool) *renamer {
	return &renamer{source: source, renames: renames, framed: framed}
}

func (r *renamer) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.source.Read(p)
		r.held = append(r.held, p[:n]...)
		if r.framed {
			r.takeFrames()
		} else {
			r.takeText(n)
		}
		if r.err != nil || len(r.held) > maxBodyBytes {
			r.ready = append(r.ready, r.held...)
			r.held = nil
		}
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	if len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}

// takeText moves on all up to the last byte that cannot be part of a name's member,
// searching the n that are new. Every event ends in such a byte, so none is held back.
func (r *renamer) takeText(n int) {
	start := len(r.held) - n
	if last := bytes.LastIndexAny(r.held[start:], ",}]\n"); last >= 0 {
		end := start + last + 1
		r.ready = append(r.ready, r.rename(r.held[:end])...)
		r.held = r.held[end:]
	}
}

func (r *renamer) rename(text []byte) []byte {
	return nameMember.ReplaceAllFunc(text, func(member []byte) []byte {
		parts := nameMember.FindSubmatch(member)
		name, ok := r.renames[string(parts[2])]
		if !ok {
			return member
		}
		return append(bytes.Clone(parts[1]), jsonx.Quote(name)...)
	})
}

// A frame is its length, its headers' length, a checksum of those two, the headers,
// the payload, and a checksum of all that. The numbers have four bytes each.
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
