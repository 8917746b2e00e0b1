package codec

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// WithholdCalls takes out of a reply the calls that must not run. Every format
// calls it once on each reply, whole or streamed, after it has set r.Stop.
//
// An invalid reply is discarded whole, and a refused one keeps no call. A reply that
// met the token limit loses the call that it ends in, since a provider closes the
// arguments of a cut call and so makes them look whole. Unfinished says that the
// format has left out the reply's last block itself, because it was not complete.
func WithholdCalls(r *wire.Reply, unfinished bool) {
	blocks := r.Message.Blocks
	isCall := func(b history.Block) bool { return b.Kind == history.KindCall }
	from, discarded := len(blocks), r.Stop == wire.StopInvalid
	switch r.Stop {
	case wire.StopRefusal, wire.StopInvalid:
		from = 0
	case wire.StopMaxTokens:
		if !unfinished {
			from = max(len(blocks)-1, 0)
		}
	case wire.StopEnd, wire.StopToolCalls:
		if unfinished && !slices.ContainsFunc(blocks, isCall) {
			r.Stop = wire.StopInvalid
		}
	}
	kept := slices.Clone(blocks[:from])
	for _, b := range blocks[from:] {
		if isCall(b) {
			r.Notices = append(r.Notices, Notice(wire.Repair, wire.BlockDropped, "",
				"the call of %.80q is left out and must not run, since the reply stopped with %q", b.Name, r.Stop))
		} else if !discarded {
			kept = append(kept, b)
		}
	}
	r.Message.Blocks = kept
}

// Pause marks a reply as one that the provider continues if it gets a token back.
// The token is stored as the given field of a pending block, which is never sent as
// a block. The compiler drops that block if the user speaks first.
func Pause(r *wire.Reply, field string, token jsonx.Value) {
	raw := jsonx.Value("{}").With(token, field)
	r.Stop = wire.StopPaused
	r.Message.Paused = true
	r.Message.Blocks = append(r.Message.Blocks, history.Block{Kind: history.KindOpaque, Name: field, Raw: string(raw), Pending: true})
}

// IsToken reports whether b is the block that [Pause] adds.
func IsToken(b *wire.Block, field string) bool {
	return b.Kind == history.KindOpaque && b.Name == field
}

// TokenOf returns the token that continues the last of some messages, or "".
func TokenOf(messages []wire.Message, field string) jsonx.Value {
	if len(messages) == 0 {
		return ""
	}
	blocks := messages[len(messages)-1].Blocks
	if len(blocks) == 0 || !IsToken(&blocks[len(blocks)-1], field) {
		return ""
	}
	return jsonx.Value(blocks[len(blocks)-1].Raw).Get(field)
}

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
