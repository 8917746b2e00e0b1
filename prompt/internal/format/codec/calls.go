package codec

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// WithholdCalls takes out of a reply the calls that must not run. Every format
// calls it once on each reply, whole or streamed, after it has set r.Stop.
//
// A reply that is refused or invalid keeps no call. A reply that met the token
// limit loses the call that it ends in, since a provider closes the arguments of a
// cut call and so makes them look whole. Unfinished says that the format has left
// out the reply's last block itself, because the block was not complete.
func WithholdCalls(r *wire.Reply, unfinished bool) {
	blocks := r.Message.Blocks
	isCall := func(b history.Block) bool { return b.Kind == history.KindCall }
	from := len(blocks)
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
		} else {
			kept = append(kept, b)
		}
	}
	r.Message.Blocks = kept
}
