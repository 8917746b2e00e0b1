package prompt

import (
	"bytes"

	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/wire"
)

// encode returns the body. The messages before firstMarked have no cache marker.
func (j *job) encode(r *wire.Request, e wire.Envelope, firstMarked int) ([]byte, error) {
	if r.Model.Traits.AfterResults != wire.TextFollows {
		joined := *r
		joined.Messages = layout.Join(r.Messages, j.plan.Base.Render)
		r = &joined
	}
	var body []byte
	if memo := j.in.Memo; memo != nil {
		body = memo.encoded.encode(r, e, j.layout.Bytes, min(j.layout.Settled, firstMarked))
	} else {
		body = encodeWhole(r, e, j.layout.Bytes)
	}
	if limit := j.model.MaxBodyBytes; limit > 0 && len(body) > limit {
		return nil, inputerr.New(ErrTooLarge, "history", "fold it, or clear old results and media",
			"the body has %d bytes and the provider takes %d", len(body), limit)
	}
	return body, nil
}

// encodeWhole writes the body in one pass, into a buffer with room for size bytes of messages.
func encodeWhole(r *wire.Request, e wire.Envelope, size int) []byte {
	body := append(make([]byte, 0, len(e.Before)+size+len(e.After)), e.Before...)
	return append(appendMessages(body, r, r.Messages), e.After...)
}

func appendMessages(dst []byte, r *wire.Request, messages []wire.Message) []byte {
	for i := range messages {
		dst = r.Model.Format.AppendMessage(dst, r.Model, &messages[i])
	}
	return dst
}

// An encodedPrefix holds the bytes of a conversation's leading messages.
type encodedPrefix struct {
	bytes []byte // "[" and then the messages
	ends  []int  // of each message
}

// encode writes the body, keeping the bytes of the first settled messages for next time.
func (p *encodedPrefix) encode(r *wire.Request, e wire.Envelope, size, settled int) []byte {
	if p.bytes == nil {
		p.bytes = append(make([]byte, 0, size+1), '[')
	}
	for i := len(p.ends); i < settled; i++ {
		p.bytes = appendMessages(p.bytes, r, r.Messages[i:i+1])
		p.ends = append(p.ends, len(p.bytes))
	}
	end := 1
	if settled > 0 {
		end = p.ends[settled-1]
	}
	// A format needs only the byte before a message to know whether it takes a comma.
	kept := p.bytes[1:end]
	last := e.Before[max(len(e.Before)-1, 0):]
	var comma []byte
	if len(kept) > 0 {
		if string(last) != "[" {
			comma = []byte(",")
		}
		last = kept[len(kept)-1:]
	}
	rest := appendMessages(append(make([]byte, 0, 8<<10), last...), r, r.Messages[settled:])
	return bytes.Join([][]byte{e.Before, comma, kept, rest[len(last):], e.After}, nil)
}
