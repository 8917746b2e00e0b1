package replay

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/words"
)

// noteFrames records which one-word tags the frames among blocks use.
func (l *Ledger) noteFrames(blocks []history.Block) {
	for i := range blocks {
		switch b := &blocks[i]; b.Kind {
		case history.KindFrame:
			l.OneWordTags = words.AddOneWordTags(l.OneWordTags, b.Frame.String())
		case history.KindResult:
			l.noteFrames(b.Content)
		}
	}
}

// findVersion1Frames sets the Frames of r's entries if r has edition 1, which
// records none. Untrusted text could not hold a reserved tag, so any such tag is real.
func (l *Ledger) findVersion1Frames(r *receipt.Receipt) {
	if tags, ok := r.Version1Tags(); ok {
		l.version1Tags[r.Sums.Lane] = tags
	} else if r.HasBase() {
		delete(l.version1Tags, r.Sums.Lane)
	}
	hostTags, ok := l.version1Tags[r.Sums.Lane]
	if r.Edition > 2 || !ok && r.Edition > 1 {
		return
	}
	for i := range r.Entries {
		e := &r.Entries[i]
		e.Frames = words.AddOneWordTags(nil, e.Text)
		for _, tag := range hostTags {
			if strings.Contains(e.Text, "<"+string(tag)) {
				e.Frames = append(e.Frames, tag)
			}
		}
	}
}

// AddFramesOf adds to used the one-word tags whose real frames are in e.
func AddFramesOf(used []escape.Tag, e *receipt.Entry) []escape.Tag {
	for _, tag := range e.Frames {
		if slices.Contains(escape.Reserved(), tag) && !slices.Contains(used, tag) {
			used = append(used, tag)
		}
	}
	return used
}
