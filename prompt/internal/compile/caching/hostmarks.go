package caching

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/given"
)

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
