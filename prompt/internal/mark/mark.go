// Package mark is the stage of a compile that places cache markers.
package mark

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A spot is a block of a request, and the count of lasting blocks up to it.
type spot struct{ message, block, count int }

// Place marks r, whose messages have the given count of lasting blocks. Earlier
// is the count up to the marker of the last request that r extends, or 0. It
// returns the same count for r, and the first message that it changed. The
// blocks of a marked message are copied.
//
// Markers go, as far as the provider allows and in this order of need:
//
//  1. on the last block before anything that moves, for the next request to read;
//  2. where the last request wrote, since providers look back only so far;
//  3. after moving blocks that a tool loop holds in place, for its next step;
//  4. where the loop's last step wrote;
//  5. after the system prompt, for other conversations and after a break.
//
// They all have one lifetime, so no rule on the order of lifetimes can be broken.
func Place(r *wire.Request, lasting, earlier int, anyMoving bool) (count, first int) {
	first = len(r.Messages)
	marker, ok := r.Model.Format.(wire.Marker)
	limit := r.Model.Cache.Markers
	if !ok || limit <= 0 {
		return 0, first
	}
	// before finds the last block before s that can carry a marker.
	before := func(s spot) (spot, bool) {
		for s, ok = previous(r, s); ok; s, ok = previous(r, s) {
			if m := &r.Messages[s.message]; !m.Blocks[s.block].Moving && marker.CanMark(m.Role, &m.Blocks[s.block]) {
				break
			}
		}
		return s, ok
	}

	end := spot{len(r.Messages), 0, lasting + 1}
	firstMoving, firstFresh, lastReply, afterEarlier := end, end, spot{}, spot{}
	replySeen := false
	for after, s, ok := end, end, true; ; after = s {
		if s, ok = previous(r, after); !ok || !anyMoving && replySeen && s.count < earlier {
			break
		}
		m := &r.Messages[s.message]
		switch {
		case m.Blocks[s.block].Moving:
			if firstMoving = s; !replySeen {
				firstFresh = s
			}
		case s.count == earlier:
			afterEarlier = after
		}
		if m.Role == history.RoleAssistant && (!replySeen || s.message == lastReply.message) {
			replySeen, lastReply = true, s
		}
	}
	if earlier == 0 {
		afterEarlier = lastReply // with no receipt, assume that the host marked the end
	}
	wanted := []spot{firstMoving, afterEarlier}
	if firstMoving != firstFresh {
		wanted = append(wanted, firstFresh, lastReply)
	}

	var marked []spot
	for i, after := range wanted {
		s, ok := before(after)
		if ok && i == 0 {
			count = s.count
		}
		if ok && len(marked) < limit && !slices.Contains(marked, s) && (i != 1 || s.count <= count) {
			marked = append(marked, s)
			m := &r.Messages[s.message]
			m.Blocks, m.TTL = slices.Clone(m.Blocks), r.Params.CacheTTL
			m.Blocks[s.block].Mark, first = true, min(first, s.message)
		}
	}
	if n := len(r.System); len(marked) < limit && n > 0 {
		r.System[n-1].Mark = true
	} else if len(marked) < limit {
		r.MarkTools = len(r.Tools) > 0
	}
	return count, first
}

// previous returns the block before s. A moving block has the count of the
// lasting block after it.
func previous(r *wire.Request, s spot) (spot, bool) {
	if s.block--; s.block < 0 {
		if s.message--; s.message < 0 {
			return spot{}, false
		}
		s.block = len(r.Messages[s.message].Blocks) - 1
	}
	if !r.Messages[s.message].Blocks[s.block].Moving {
		s.count--
	}
	return s, true
}
