package receipt

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/words"
)

// Version1Tags returns the host's own tags in the base that r holds. It reports
// false unless r holds a base of edition 1, which is never a patch.
func (r *Receipt) Version1Tags() ([]escape.Tag, bool) {
	base := jsonx.Value(r.Base)
	if base.Get("render").Int() != 1 {
		return nil, false
	}
	var tags []escape.Tag
	builtIn := escape.Reserved()
	for _, item := range base.Get("tags").Items() {
		if tag := escape.Tag(item.Str()); !slices.Contains(builtIn, tag) {
			tags = append(tags, tag)
		}
	}
	return tags, true
}

// Reescape escapes the given tags in e, unless e has real frames of them. It is for
// an entry that may have been rendered before those tags were reserved.
func (e *Entry) Reescape(tags []escape.Tag) {
	if e.Host || len(tags) == 0 {
		return
	}
	escaper := words.Escaper(slices.DeleteFunc(slices.Clone(tags), func(tag escape.Tag) bool { return slices.Contains(e.Frames, tag) }))
	e.Text = escaper.Free(e.Text)
}
