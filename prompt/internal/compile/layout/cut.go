package layout

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// MinResultBytes is the least bound on a result that leaves room for the notice
// of a cut, not counting the host's advice.
const MinResultBytes = 256

// result converts what the named tool returned into out.
func (c *converter) result(i int, m *history.Message, block *history.Block, tool string, verbatim bool, out *wire.Block) {
	if folds := c.folds; folds.Spares(tool) {
		c.folds = replay.Folds{} // for the result's media too
		defer func() { c.folds = folds }()
	}
	out.IsError = block.IsError
	out.Raw = c.escapedRaw(i, m, block.Raw, out.Source)
	if i < c.folds.ClearResults && (len(block.Text) > len(words.ClearedResult) || len(block.Content) > 0) {
		out.Text = words.ClearedResult
		out.Raw = ""
		c.out.change(wire.Info, wire.ResultCut, out.Source, i, "a fold cleared it")
		return
	}
	out.Text = block.Text
	out.Foreign = true
	if out.Text != "" && strings.TrimSpace(out.Text) == "" {
		out.Text = ""
		c.out.change(wire.Info, wire.BlankDropped, out.Source, i, "a result of only white space is sent empty")
	}
	for n := range block.Content {
		if part, ok := c.content(i, m, &block.Content[n], out.Source, true); ok {
			out.Content = append(out.Content, part)
		}
	}
	c.bound(i, verbatim, out)
}

// bound cuts and escapes a result's text so that all of it, with any notice of
// the cut, fits the limit.
func (c *converter) bound(i int, verbatim bool, out *wire.Block) {
	var buf [4]*string
	texts := append(buf[:0], &out.Text)
	total := len(out.Text)
	for n := range out.Content {
		if part := &out.Content[n]; part.Kind == history.KindText {
			texts = append(texts, &part.Text)
			total += len(part.Text)
		}
	}
	room := c.base.MaxResultBytes
	if out.IsError && !c.traits.ErrorFlag {
		room -= len(words.ErrorLabel)
	}

	// No escape is more than six times as long as what it stands for.
	fits := total*6 <= room || total <= room && (verbatim || c.escapedSize(texts...) <= room)
	switch {
	case !fits:
		shown := c.keepEnds(i, verbatim, out.Source, texts, total, room)
		out.Content = slices.DeleteFunc(out.Content, func(part wire.Block) bool { return part.Kind == history.KindText && part.Text == "" })
		c.out.change(wire.Repair, wire.ResultCut, out.Source, i, "%d of its %d bytes are shown", shown, total)
	case !verbatim:
		for _, text := range texts {
			*text = c.escape(*text, out.Source, i)
		}
	}
}

func (c *converter) escapedSize(texts ...*string) int {
	escaper := c.escaper
	size := 0
	for _, text := range texts {
		size += len(escaper.Free(*text))
	}
	return size
}

// keepEnds cuts the middle out of texts, which have total bytes, so that the rest
// fits room beside the notice of the cut. It returns how many bytes are shown.
// The end is kept because that is where a failing command reports its error.
func (c *converter) keepEnds(i int, verbatim bool, source string, texts []*string, total, room int) (shown int) {
	room -= len(words.GapNotice(total, total, total, c.base.ResultAdvice))
	kept := c.fitEnds(texts, verbatim, min(room, total-1)/2, room)
	first, last := 0, 0
	for _, k := range kept {
		first += len(k.start)
		last += len(k.end)
	}
	notice := words.GapNotice(first, last, total, c.base.ResultAdvice)
	for n, k := range kept {
		isCut := len(k.start) < len(*texts[n])
		if !verbatim {
			k.start = c.escape(k.start, source, i)
			k.end = c.escape(k.end, source, i)
		}
		if isCut {
			k.start += notice
			notice = ""
		}
		*texts[n] = k.start + k.end
	}
	return first + last
}

// ends is what a cut keeps of one text: a part before the gap, and a part after it.
type ends struct{ start, end string }

// fitEnds returns up to n bytes from each end of texts, and fewer if escapes make them overflow room.
func (c *converter) fitEnds(texts []*string, verbatim bool, n, room int) []ends {
	for {
		kept := endsOf(texts, n)
		var pieces []*string
		for k := range kept {
			pieces = append(pieces, &kept[k].start, &kept[k].end)
		}
		size := c.escapedSize(pieces...)
		if verbatim || size <= room || n <= 0 {
			return kept
		}
		n = int(int64(n) * int64(room) / int64(size))
	}
}

// endsOf returns the first and the last n bytes of texts, taken as one, in whole characters.
func endsOf(texts []*string, n int) []ends {
	kept := make([]ends, len(texts))
	left := n
	for k, text := range texts {
		kept[k].start = clip.Bytes(*text, left)
		left -= len(*text)
	}
	left = n
	for k, text := range slices.Backward(texts) {
		end := (*text)[len(*text)-min(max(left, 0), len(*text)):]
		for end != "" && !utf8.RuneStart(end[0]) {
			end = end[1:]
		}
		kept[k].end = end
		left -= len(*text)
	}
	return kept
}
