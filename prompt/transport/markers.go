package transport

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// observePrefix records the request's prefixes, and logs any cache break.
func (x *exchange) observePrefix() reuse {
	if x.sent.outline.Partial {
		return reuse{}
	}
	reuse := x.prefixes.add(x.sent, x.conversation, x.started)
	if at := reuse.brokenAt; at >= 0 {
		x.logger.Warn("stet: cache break: the request does not begin with the last one", "place", x.sent.outline.Blocks[at].Place.String())
	}
	return reuse
}

// mark adds cache markers in place. It is the last change to a request, since
// only the bytes of the result are kept up to date.
func (x *exchange) mark() {
	reuse := x.observePrefix()
	if x.NoMarkers {
		return
	}
	r := *x.sent
	var edits []jsonx.Edit
	for _, i := range r.placeMarkers(reuse) {
		b := &r.outline.Blocks[i]
		edits = append(edits, jsonx.Edit{Old: b.Span, New: r.format.Mark(b, "")})
	}
	if len(edits) > 0 {
		r.body = jsonx.Apply(r.text, edits)
		x.sent = &r
	}
}

// placeMarkers returns the blocks that should get a marker.
func (r *request) placeMarkers(reuse reuse) []int {
	rules, blocks := r.model.Cache, r.outline.Blocks
	room := rules.Markers - r.outline.Markers
	if rules.Automatic {
		room-- // the provider marks the end itself
	}
	if room <= 0 || r.outline.Managed || r.outline.Partial {
		return nil
	}

	// Markers go only after the host's, whose lifetime may be longer and so must come first.
	floor := len(blocks)
	for floor > 0 && blocks[floor-1].Marker == "" {
		floor--
	}
	var marked []int
	markBefore := func(end int) {
		for i := end - 1; i >= floor && len(marked) < room; i-- {
			if !blocks[i].CanMark {
				continue
			}
			if !slices.Contains(marked, i) {
				marked = append(marked, i)
			}
			return
		}
	}

	// A host that places markers may have left the end bare on purpose.
	written := reuse.shared
	switch {
	case rules.Automatic:
		written = len(blocks)
	case reuse.pays, !reuse.loses && r.outline.Markers == 0:
		written = len(blocks)
		markBefore(endOf(blocks, wire.SectionMessages))
	}
	if !rules.Automatic || reuse.loses {
		markBefore(reuse.shared) // the provider looks back only so far for the last entry
	}
	// Inside what is written anyway, markers are free, and serve other conversations.
	for _, section := range []wire.Section{wire.SectionSystem, wire.SectionTools} {
		if end := endOf(blocks, section); end <= written {
			markBefore(end)
		}
	}
	return marked
}

// endOf counts the blocks up to the last of a section that is no reply.
func endOf(blocks []cacheread.Block, section wire.Section) int {
	end := len(blocks)
	for end > 0 && (blocks[end-1].Section != section || blocks[end-1].IsReply() || blocks[end-1].Kind == cacheread.KindSettings) {
		end--
	}
	return end
}

// withMarkersOf returns r with the host's markers on the blocks that it shares
// with the host's request, unless the provider would refuse them.
func (r *request) withMarkersOf(host *request) *request {
	var edits []jsonx.Edit
	end := len(r.outline.Blocks)
	for _, marked := range slices.Backward(host.outline.Blocks) {
		if marked.Marker == "" {
			continue
		}
		for i := end - 1; i >= 0; i-- {
			b := &r.outline.Blocks[i]
			if b.Section != marked.Section || b.Content != marked.Content {
				continue
			}
			if b.CanMark && b.Marker == "" && r.outline.Markers+len(edits) < r.model.Cache.Markers {
				edits = append(edits, jsonx.Edit{Old: b.Span, New: r.format.Mark(b, marked.Marker)})
			}
			end = i
			break
		}
	}
	if len(edits) == 0 {
		return r
	}
	out, err := newRequest(r.model, jsonx.Apply(r.text, edits))
	if err != nil || slices.ContainsFunc(out.findings(), isMarkerFault) {
		return r
	}
	return out
}
