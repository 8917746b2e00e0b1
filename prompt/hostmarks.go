package prompt

import (
	"slices"

	"github.com/stet/stet/prompt/wire"
)

// hostMarks are the cache markers of an imported body that other conversations
// can read, such as one between fixed instructions and a clock.
type hostMarks struct {
	tools bool
	// sections holds the Source of each block of the system prompt that had one.
	sections []string
	// opening holds the indexes of such blocks in the first messages, counting through them.
	opening []int
}

func hostMarksOf(conv wire.Conversation) hostMarks {
	var h hostMarks
	for _, i := range conv.Marked {
		switch {
		case i < 0:
			h.tools = true
		case i < len(conv.System):
			h.sections = append(h.sections, "section:"+importedName(i))
		default:
			h.opening = append(h.opening, i-len(conv.System))
		}
	}
	return h
}

// restore adds the markers to r as far as there is room, the longest prefix first.
// It returns the first message that it changed, or the count of messages.
func (h hostMarks) restore(r *wire.Request) (first int) {
	first = len(r.Messages)
	marker, ok := r.Model.Format.(wire.Marker)
	wanted := len(h.sections) + len(h.opening)
	if !ok || wanted == 0 && !h.tools {
		return first
	}
	room := r.Model.Cache.Markers - countMarks(r)
	if last := len(r.System) - 1; room < wanted && last >= 0 && r.System[last].Mark && !slices.Contains(h.sections, r.System[last].Source) {
		r.System[last].Mark = false // the host knows better what its conversations share
		room++
	}
	mark := func(marked *bool) {
		if !*marked && room > 0 {
			*marked = true
			room--
		}
	}

	for _, n := range slices.Backward(h.opening) {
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
		if slices.Contains(h.sections, r.System[i].Source) {
			mark(&r.System[i].Mark)
		}
	}
	if h.tools && len(r.Tools) > 0 {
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
