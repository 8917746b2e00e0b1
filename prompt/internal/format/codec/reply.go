package codec

import (
	"slices"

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
