package prompt

import (
	"net/http"
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Warm returns a request that fills or renews the provider's cache for r's prefix,
// and asks for no output. Send it shortly before the cache expires as a keep-alive,
// or before the user's first message as a pre-warm. Its reply has only a Usage: do
// not store the message. Package keeper sends keep-alives on a timer.
//
// Warm reports false if the provider documents no such request, or refuses one
// with r's options, such as a forced tool or a thinking budget.
func (r *Request) Warm() (*Request, bool) {
	if r.usable() != nil {
		return nil, false
	}
	neutral := r.compiled.Neutral
	neutral.Messages = withoutUncachedEnd(neutral.Messages)
	envelope, ok := codec.BuiltinOf(neutral.Model.Format).WarmEnvelope(&neutral)
	if !ok {
		return nil, false
	}
	warm := r.compiled
	warm.Neutral = neutral
	warm.Envelope = envelope
	warm.Reencode()
	return r.compiler.request(&warm), true
}

// withoutUncachedEnd leaves out the injections after the last cache marker, which
// every keep-alive would pay for in full. The messages must still end with the user's turn.
func withoutUncachedEnd(messages []wire.Message) []wire.Message {
	for i, m := range slices.Backward(messages) {
		for n, block := range slices.Backward(m.Blocks) {
			switch {
			case block.Mark && m.Role == history.RoleUser:
				m.Blocks = m.Blocks[:n+1]
				return append(slices.Clip(messages[:i]), m)
			case block.Mark || !strings.HasPrefix(block.Source, "module:"):
				return messages
			}
		}
	}
	return messages
}

// jsonHeader returns h, which may be nil, with the content type of a body.
func jsonHeader(h http.Header) http.Header {
	if h == nil {
		h = http.Header{}
	}
	h.Set("Content-Type", "application/json")
	return h
}
