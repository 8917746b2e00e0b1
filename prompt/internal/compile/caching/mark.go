package caching

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/wire"
)

// places says where a request's markers are wanted. A place in the messages is a
// count of the persistent blocks before it, and 0 is no place.
type places struct {
	// Persistent counts all persistent blocks.
	Persistent int
	// AnyPerRequest says that there are other blocks too.
	AnyPerRequest bool
	// End is where caching stops, if that is before the end of the persistent blocks.
	End int
	// Earlier is the end of the longest prefix that an earlier request cached.
	Earlier int
	// Anchors are where a later request may drop or clear blocks, likeliest first.
	Anchors []int
	// Fixed counts the leading system blocks that other conversations share.
	Fixed int
	// Final says that no later request will extend this one, so writing it to the cache is waste.
	Final bool
	// Cold says that what earlier requests cached has expired.
	Cold bool
}

// A spot is a block of a request, and the count of persistent blocks up to it.
type spot struct{ message, block, count int }

// place marks the request. It returns the count of persistent blocks up to the marker
// that the next request will read.
//
// Markers go, as far as the provider allows and in this order of need:
//
//  1. on the last block before any per-request block, for the next request to read;
//  2. where the last request wrote, since providers look back only so far;
//  3. after per-request blocks that a tool loop holds in place, for its next step;
//  4. where the loop's last step wrote;
//  5. after the fixed tools and sections, for other conversations and after a break;
//  6. at the anchors, which come before 2 if the provider looks back far enough;
//  7. after the rest of the system prompt.
//
// A final request gets only 2, 5 and 7. They all have one lifetime, so no rule on the order of lifetimes can be broken.
func (p *placer) place(want places) (count int) {
	r := p.r
	at := survey(r, want)
	if want.Final {
		r.UncachedEnd = true
		if !want.Cold {
			count = p.markBefore(at.afterEarlier)
		}
		p.markSystem(want.Fixed)
		p.markSystemEnd(want.Fixed)
		return count
	}
	end := at.firstPerRequest
	if want.End > 0 && want.End+1 < end.count {
		end = after(r, want.Persistent, want.End)
		r.UncachedEnd = true
	}
	count = p.markBefore(end)

	needsEarlier := at.afterEarlier.count <= end.count
	isInReach := want.Earlier > 0 && count-want.Earlier < r.Model.Cache.LookBack
	if needsEarlier && (len(want.Anchors) == 0 || !isInReach) {
		p.markBefore(at.afterEarlier)
	}
	if at.firstPerRequest != at.firstFresh {
		p.markBefore(at.firstFresh)
		p.markBefore(at.lastReply)
	}
	p.markSystem(want.Fixed)
	for _, anchor := range want.Anchors {
		if anchor > 0 && anchor < count && p.room > 0 {
			p.markBefore(after(r, want.Persistent, anchor))
		}
	}
	if needsEarlier {
		p.markBefore(at.afterEarlier)
	}
	p.markSystemEnd(want.Fixed)
	return count
}

// A placer marks a request until the provider takes no more markers.
type placer struct {
	r      *wire.Request
	format wire.Marker
	room   int
	first  int // the first message with a marker
}

// markBefore marks the last block before s that can carry a marker, and returns its count.
func (p *placer) markBefore(s spot) int {
	for s, ok := previous(p.r, s); ok && p.room > 0; s, ok = previous(p.r, s) {
		m := &p.r.Messages[s.message]
		if block := &m.Blocks[s.block]; block.Moving || m.Expires || !p.format.CanMark(m.Role, block) {
			continue
		}
		if !m.Blocks[s.block].Mark {
			m.Blocks = slices.Clone(m.Blocks)
			m.Blocks[s.block].Mark = true
			m.TTL = p.r.Params.CacheTTL
			p.first = min(p.first, s.message)
			p.room--
		}
		return s.count
	}
	return 0
}

// markSystem marks the end of the tools and of the first n system blocks.
func (p *placer) markSystem(n int) {
	switch {
	case p.room == 0:
	case n > 0:
		p.r.System[n-1].Mark = true
		p.room--
	case len(p.r.Tools) > 0:
		p.r.MarkTools = true
		p.room--
	}
}

// markSystemEnd marks the end of a system prompt that goes on after its fixed blocks.
// An automatic cache is left alone, since it spends one of its writes on a breakpoint of its own.
func (p *placer) markSystemEnd(fixed int) {
	if fixed < len(p.r.System) && !p.r.Model.Cache.Automatic {
		p.markSystem(len(p.r.System))
	}
}

// landmarks are the blocks that markers go before. With no per-request block, firstPerRequest
// and firstFresh are the end of the request. Any other missing landmark is its start.
type landmarks struct {
	firstPerRequest spot
	firstFresh      spot // the first per-request block after the last reply
	lastReply       spot // its first block
	afterEarlier    spot // the block after the last request's marker
}

// survey walks back from the end of r, no further than it must.
func survey(r *wire.Request, want places) landmarks {
	end := spot{len(r.Messages), 0, want.Persistent + 1}
	at, replySeen := landmarks{firstPerRequest: end, firstFresh: end}, false
	for next := end; ; {
		s, ok := previous(r, next)
		if !ok || !want.AnyPerRequest && replySeen && s.count < want.Earlier {
			break
		}
		m := &r.Messages[s.message]
		switch {
		case m.Blocks[s.block].Moving:
			at.firstPerRequest = s
			if !replySeen {
				at.firstFresh = s
			}
		case s.count == want.Earlier:
			at.afterEarlier = next
		}
		if m.Role == history.RoleAssistant && (!replySeen || s.message == at.lastReply.message) {
			replySeen = true
			at.lastReply = s
		}
		next = s
	}
	if want.Earlier == 0 {
		at.afterEarlier = at.lastReply // with no receipt, assume that the host marked the end
	}
	return at
}

// after returns the block that follows the nth of r's persistent blocks.
func after(r *wire.Request, persistent, n int) spot {
	next := spot{len(r.Messages), 0, persistent + 1}
	for s, ok := previous(r, next); ok && s.count > n; s, ok = previous(r, s) {
		next = s
	}
	return next
}

// previous returns the block before s. A per-request block has the count of the
// persistent block after it.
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

// restore adds the markers of an imported body as far as there is room, the longest prefix first.
func (p *placer) restore(h given.Marks) {
	r, wanted := p.r, len(h.Sections)+len(h.Opening)
	if last := len(r.System) - 1; p.room < wanted && last >= 0 && r.System[last].Mark && !slices.Contains(h.Sections, r.System[last].Source) {
		r.System[last].Mark = false // the host knows better what its conversations share
		p.room++
	}
	mark := func(marked *bool) {
		if !*marked && p.room > 0 {
			*marked = true
			p.room--
		}
	}

	for _, n := range slices.Backward(h.Opening) {
		i := 0
		for ; i < len(r.Messages) && n >= len(r.Messages[i].Blocks); i++ {
			n -= len(r.Messages[i].Blocks)
		}
		if i == len(r.Messages) {
			continue
		}
		if m := &r.Messages[i]; !m.Blocks[n].Moving && p.format.CanMark(m.Role, &m.Blocks[n]) {
			m.Blocks = slices.Clone(m.Blocks) // the layout's own may be used again
			m.TTL = r.Params.CacheTTL
			mark(&m.Blocks[n].Mark)
			p.first = min(p.first, i)
		}
	}
	for i := range slices.Backward(r.System) {
		if slices.Contains(h.Sections, r.System[i].Source) {
			mark(&r.System[i].Mark)
		}
	}
	if h.Tools && len(r.Tools) > 0 {
		mark(&r.MarkTools)
	}
}
