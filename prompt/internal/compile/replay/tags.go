package replay

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/words"
)

// noteFrames records which optional tags the frames among blocks use.
func (l *Ledger) noteFrames(blocks []history.Block) {
	for i := range blocks {
		switch b := &blocks[i]; b.Kind {
		case history.KindFrame:
			l.OptionalTags = words.AddTagsOf(l.OptionalTags, b.Frame)
		case history.KindResult:
			l.noteFrames(b.Content)
		}
	}
}

// Reserve adds the tags that r, a receipt under the lane's base, reserved late.
func (l *Ledger) Reserve(r *receipt.Receipt) {
	if len(r.Tags) > 0 && r.Sums.Lane == l.Lane && r.Sums.Base == l.BaseID {
		l.lateTags = append(l.lateTags, r.Tags...)
		l.base = nil
	}
}

// findOldFrames completes the Frames of r's entries if an earlier release wrote r. That
// release recorded no tag that it always reserved, so any such tag in the text is real.
func (l *Ledger) findOldFrames(r *receipt.Receipt) {
	if tags, ok := r.Version1Tags(); ok {
		l.version1Tags[r.Sums.Lane] = tags
	} else if r.HasBase() {
		delete(l.version1Tags, r.Sums.Lane)
	}
	if r.Edition > 2 {
		return
	}
	hostTags, isVersion1 := l.version1Tags[r.Sums.Lane]
	isVersion1 = isVersion1 || r.Edition == 1
	for i := range r.Entries {
		e := &r.Entries[i]
		for _, tag := range words.AddOptionalTags(nil, e.Text) {
			if isVersion1 || strings.Contains(string(tag), "_") { // edition 2 recorded the tags of one word
				e.Frames = append(e.Frames, tag)
			}
		}
		for _, tag := range hostTags {
			if strings.Contains(e.Text, "<"+string(tag)) {
				e.Frames = append(e.Frames, tag)
			}
		}
	}
}

// AddFramesOf adds to used the tags, beyond the compiler's own, whose real frames are in e.
func AddFramesOf(used []escape.Tag, e *receipt.Entry) []escape.Tag {
	for _, tag := range e.Frames {
		if !slices.Contains(used, tag) {
			used = append(used, tag)
		}
	}
	return used
}
