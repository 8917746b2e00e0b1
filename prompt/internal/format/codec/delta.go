package codec

import (
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// Unshown holds what a stream has added to a reply since its last delta.
type Unshown struct{ Text, Thinking Pending }

// Take returns the delta and forgets it. Until the stream has ended, it keeps
// back the first half of a surrogate pair, since the next event may have the rest.
func (u *Unshown) Take(ended bool) wire.Delta {
	return wire.Delta{Text: u.Text.Take(ended), Thinking: u.Thinking.Take(ended)}
}

// Deltas returns what one event added: its words, and then each piece of a call.
// It leaves out whatever is empty.
func Deltas(words wire.Delta, calls []wire.CallDelta) []wire.Delta {
	var deltas []wire.Delta
	if words != (wire.Delta{}) {
		deltas = append(deltas, words)
	}
	for _, call := range calls {
		if call.ID != "" || call.Name != "" || call.Args != "" {
			deltas = append(deltas, wire.Delta{Call: call})
		}
	}
	return deltas
}

// Pending is the contents of a JSON string, still escaped.
type Pending string

// Add appends s, if it is a string.
func (p *Pending) Add(s jsonx.Value) {
	if s.IsString() {
		*p += Pending(s[1 : len(s)-1])
	}
}

// Take is like [Unshown.Take], for one string.
func (p *Pending) Take(ended bool) string {
	s, end := string(*p), len(*p)
	if !ended && endsInHighSurrogate(s) {
		end -= len(`\ud800`)
	}
	*p = Pending(s[end:])
	return jsonx.Value(`"` + s[:end] + `"`).Str()
}

func endsInHighSurrogate(s string) bool {
	at := len(s) - len(`\ud800`)
	if at < 0 || s[at:at+2] != `\u` {
		return false
	}
	backslashes := at - len(strings.TrimRight(s[:at], `\`))
	code := strings.ToLower(s[at+2:])
	return backslashes%2 == 0 && "d800" <= code && code <= "dbff"
}
