package replay

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/render"
)

// noteFrames records which one-word tags the frames among blocks use.
func (l *Ledger) noteFrames(blocks []history.Block) {
	for i := range blocks {
		switch b := &blocks[i]; b.Kind {
		case history.KindFrame:
			l.OneWordTags = render.AddOneWordTags(l.OneWordTags, b.Frame.String())
		case history.KindResult:
			l.noteFrames(b.Content)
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
