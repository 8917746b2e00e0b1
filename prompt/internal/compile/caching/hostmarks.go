package caching

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/wire"
)

// restore adds the markers of an imported body to r as far as there is room, the longest prefix first.
// It returns the first message that it changed, or the count of messages.
func restore(h given.Marks, r *wire.Request, room int) (first int) {
	first = len(r.Messages)
	marker, ok := r.Model.Format.(wire.Marker)
	wanted := len(h.Sections) + len(h.Opening)
	if !ok || wanted == 0 && !h.Tools {
		return first
	}
	room -= countMarks(r)
	if last := len(r.System) - 1; room < wanted && last >= 0 && r.System[last].Mark && !slices.Contains(h.Sections, r.System[last].Source) {
		r.System[last].Mark = false // the host knows better what its conversations share
		room++
	}
	mark := func(marked *bool) {
		if !*marked && room > 0 {
			*marked = true
			room--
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
		if m := &r.Messages[i]; !m.Blocks[n].Moving && marker.CanMark(m.Role, &m.Blocks[n]) {
			m.Blocks = slices.Clone(m.Blocks) // the layout's own may be used again
			m.TTL = r.Params.CacheTTL
			mark(&m.Blocks[n].Mark)
			first = i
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
	return first
}

func countMarks(r *wire.Request) int {
	count := 0
	add := func(blocks []wire.Block) {
		for i := range blocks {
			if blocks[i].Mark {
				count++
			}
		}
	}
	add(r.System)
	for i := range r.Messages {
		add(r.Messages[i].Blocks)
	}
	if r.MarkTools {
		count++
	}
	return count
}
