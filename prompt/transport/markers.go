package transport

import (
	"net/http"
	"slices"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// hostChoseNoMarkers reports whether the client has marked other requests to the same
// provider, and left this one bare. It may know that nothing will read it. Clients
// that share a Transport are told apart by their user agents and credentials.
func (x *exchange) hostChoseNoMarkers(h http.Header) bool {
	client := digest.Of(x.provider, x.host.format.Name())
	for _, name := range []string{"User-Agent", "Authorization", "X-Api-Key", "Api-Key"} {
		client = client.Text(h.Get(name))
	}
	if x.host.outline.Markers > 0 || x.host.outline.MarksEnd {
		x.firstTime(client)
		return false
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	_, marks := x.noted.Get(client)
	return marks
}

// withMarkers returns r's body with cache markers added in place.
func (r *request) withMarkers(reuse reuse) string {
	e := editor{request: r}
	for _, i := range r.placeMarkers(reuse) {
		b := &r.outline.Blocks[i]
		e.replace(b.Span, r.format.Mark(b, ""))
	}
	return e.done()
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
func endOf(blocks []block, section wire.Section) int {
	end := len(blocks)
	for end > 0 && (blocks[end-1].Section != section || blocks[end-1].IsReply() || blocks[end-1].Kind == cacheread.KindSettings) {
		end--
	}
	return end
}
