package receipt

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/internal/words"
)

// Version1Tags returns the host's own tags in the base that r holds. It reports
// false unless r holds a base of edition 1, which is never a patch.
func (r *Receipt) Version1Tags() ([]escape.Tag, bool) {
	base := jsonx.Value(r.Base)
	if base == "" || base.Get("render").Int() != 1 {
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

// RecordFrames notes which of a conversation's tags stand in text, the trusted part of e,
// apart from those that every conversation reserves. Reescape then leaves them alone.
func (e *Entry) RecordFrames(text string, tags []escape.Tag) {
	if !strings.Contains(text, "<") {
		return
	}
	for _, tag := range words.ExtraTags(tags) {
		if strings.Contains(text, "<"+string(tag)) {
			e.Frames = append(e.Frames, tag)
		}
	}
}

// Reescape escapes in e what z reserves, apart from e's real frames. It is for an
// entry that may have been rendered under other tags, or for another model.
func (e *Entry) Reescape(z seal.Sealer) {
	if e.Host {
		return
	}
	isReal := func(tag string) bool { return slices.Contains(e.Frames, escape.Tag(tag)) }
	e.Text = z.Again(e.Text, isReal)
	e.Change = z.Again(e.Change, isReal)
}
