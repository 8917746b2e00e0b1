package receipt

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/internal/compile/render"
)

// Reescape escapes the given tags in e, unless e has real frames of them. It is for
// an entry that may have been rendered before those tags were reserved.
func (e *Entry) Reescape(v render.Version, tags []escape.Tag) {
	if e.Host || len(tags) == 0 {
		return
	}
	escaper := v.Escaper(slices.DeleteFunc(slices.Clone(tags), func(tag escape.Tag) bool { return slices.Contains(e.Frames, tag) }))
	e.Text = escaper.Free(e.Text)
}
