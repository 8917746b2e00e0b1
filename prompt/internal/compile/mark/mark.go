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
	room := r.Model.Cache.Markers
	if !ok || room <= 0 {
		return 0, first
	}
	// mark marks the last block before s that can carry a marker.
	mark := func(s spot) (count int) {
		for s, ok := previous(r, s); ok && room > 0; s, ok = previous(r, s) {
			m := &r.Messages[s.message]
			if block := &m.Blocks[s.block]; block.Moving || !marker.CanMark(m.Role, block) {
				continue
			}
			if !m.Blocks[s.block].Mark {
				m.Blocks, m.TTL = slices.Clone(m.Blocks), r.Params.CacheTTL
				m.Blocks[s.block].Mark, first, room = true, min(first, s.message), room-1
			}
			return s.count
		}
		return 0
	}

	at := survey(r, lasting, earlier, anyMoving)
	count = mark(at.firstMoving)
	if at.afterEarlier.count <= at.firstMoving.count {
		mark(at.afterEarlier)
	}
	if at.firstMoving != at.firstFresh {
		mark(at.firstFresh)
		mark(at.lastReply)
	}
	if n := len(r.System); room > 0 && n > 0 {
		r.System[n-1].Mark = true
	} else if room > 0 {
		r.MarkTools = len(r.Tools) > 0
	}
	return count, first
}

// landmarks are the blocks that markers go before. If no block moves, firstMoving
// and firstFresh are the end of the request. Any other missing landmark is its start.
type landmarks struct {
	firstMoving  spot
	firstFresh   spot // the first that moves and is after the last reply
	lastReply    spot // its first block
	afterEarlier spot // the block after the last request's marker
}

// survey walks back from the end of r, no further than it must.
func survey(r *wire.Request, lasting, earlier int, anyMoving bool) landmarks {
	end := spot{len(r.Messages), 0, lasting + 1}
	at, replySeen := landmarks{firstMoving: end, firstFresh: end}, false
	for after := end; ; {
		s, ok := previous(r, after)
		if !ok || !anyMoving && replySeen && s.count < earlier {
			break
		}
		m := &r.Messages[s.message]
		switch {
		case m.Blocks[s.block].Moving:
			at.firstMoving = s
			if !replySeen {
				at.firstFresh = s
			}
		case s.count == earlier:
			at.afterEarlier = after
		}
		if m.Role == history.RoleAssistant && (!replySeen || s.message == at.lastReply.message) {
			replySeen, at.lastReply = true, s
		}
		after = s
	}
	if earlier == 0 {
		at.afterEarlier = at.lastReply // with no receipt, assume that the host marked the end
	}
	return at
}

// previous returns the block before s. A moving block has the count of the
// lasting block after it.
func previous(r *wire.Request, s spot) (spot, bool) {
	s.block--
	if s.block < 0 {
		s.message--
		if s.message < 0 {
			return spot{}, false
		}
		s.block = len(r.Messages[s.message].Blocks) - 1
	}
	if !r.Messages[s.message].Blocks[s.block].Moving {
		s.count--
	}
	return s, true
}
