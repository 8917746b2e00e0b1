package layout

import (
	"slices"

	"github.com/stet/stet/prompt/wire"
)

// maxRepeatSearch is far more items than a provider that compares names takes.
const maxRepeatSearch = 256

// A mediaTally counts the media of a request, for the limits on a whole request.
type mediaTally struct {
	uses    []mediaUse
	dropped []bool // by position in uses
	replies int    // how many replies have been laid out
}

// A mediaUse is one item that the model would take if it were alone.
type mediaUse struct {
	rule, bytes int
	large       bool
	name        string // of a persistent item, marked so that it is never empty
	repeat      int
	turn        int // counts the replies before it
}

// admit counts out, a block with media of the given name, and sets its Repeat.
// It reports whether the request has room for the block.
func (t *mediaTally) admit(use mediaUse, name string, out *wire.Block) bool {
	if !out.Moving {
		use.name = "\x00" + name
		for _, earlier := range t.uses[max(len(t.uses)-maxRepeatSearch, 0):] {
			if earlier.name == use.name {
				out.Repeat = earlier.repeat + 1
			}
		}
	}
	use.repeat = out.Repeat
	use.turn = t.replies
	position := len(t.uses)
	t.uses = append(t.uses, use)
	return position >= len(t.dropped) || !t.dropped[position]
}

// overLimit chooses the items to drop so that the rest fit the limits on a
// request. Each drop breaks the cache, so when a limit is passed the oldest
// items go until half of it is free; those of the newest turn go only as needed.
// The result does not end in false.
func overLimit(media []mediaUse, traits *wire.Traits) []bool {
	var (
		dropped []bool
		kept    []int
		bytes   int
		count   = make([]struct{ all, large int }, len(traits.Media))
	)
	tally := func(use mediaUse, sign int) {
		bytes += sign * use.bytes
		count[use.rule].all += sign
		if use.large {
			count[use.rule].large += sign
		}
	}
	for n, use := range media {
		rule := &traits.Media[use.rule]
		if rule.MaxCount == 0 && rule.MaxWithLarge == 0 && traits.MaxMediaBytes == 0 {
			continue
		}
		kept = append(kept, n)
		tally(use, +1)
		tooMany := func(share int) bool {
			c := count[use.rule]
			return rule.MaxCount > 0 && c.all > rule.MaxCount/share || c.large > 0 && rule.MaxWithLarge > 0 && c.all > rule.MaxWithLarge/share
		}
		tooBig := func(share int) bool { return traits.MaxMediaBytes > 0 && bytes > traits.MaxMediaBytes/share }
		byCount, bySize := tooMany(1), tooBig(1)
		if !byCount && !bySize {
			continue
		}
		kept = slices.DeleteFunc(kept, func(old int) bool {
			share := 2
			if media[old].turn == use.turn {
				share = 1
			}
			drop := byCount && media[old].rule == use.rule && tooMany(share) || bySize && media[old].bytes > 0 && tooBig(share)
			if drop {
				dropped = append(dropped, make([]bool, max(old+1-len(dropped), 0))...)
				dropped[old] = true
				tally(media[old], -1)
			}
			return drop
		})
	}
	return dropped
}
