package layout

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/omitted"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// MinResultBytes is the least bound on a result that leaves room for the notice
// of a cut, not counting the host's advice.
const MinResultBytes = 256

// longBytes is the size above which a fold clears an argument.
const longBytes = 400

// An origin is the call that a result answers.
type origin struct {
	tool string
	// verbatim says that the tool's results are not escaped.
	verbatim bool
	// own says that the agent may read the call and its result back.
	own bool
}

// readBackID returns the id by which the model can read a call or a result back, or "".
func (c *converter) readBackID(block *history.Block, own bool) string {
	if !c.readsBack || !own {
		return ""
	}
	return omitted.ID(block)
}

// clearArgs replaces the long arguments of out, which is made from call, a block of message i.
func (c *converter) clearArgs(i int, call *history.Block, own bool, out *wire.Block) (cleared bool) {
	if i >= c.folds.ClearArgs || len(out.Args) <= longBytes || c.folds.Spares(call.Name) {
		return false
	}
	note := jsonx.Quote(words.ClearedArgument(c.readBackID(call, own)))
	var w jsonx.Writer
	w.Open("{")
	for key, value := range jsonx.Value(out.Args).Members() {
		if len(value) > longBytes {
			value = note
			cleared = true
		}
		w.Key(key).Raw(value)
	}
	if cleared {
		out.Args = string(w.Lit("}").Value())
		c.out.change(wire.Info, wire.ResultCut, "assistant", i, "a fold cleared the long arguments of call %q", call.ID)
	}
	return cleared
}

// result converts what a tool returned into out.
func (c *converter) result(i int, m *history.Message, block *history.Block, from origin, out *wire.Block) {
	if folds := c.folds; folds.Spares(from.tool) {
		c.folds.ClearResults, c.folds.ClearMedia = 0, 0
		defer func() { c.folds = folds }()
	}
	out.IsError = block.IsError
	out.Raw = c.escapedRaw(i, m, block.Raw, out.Source)
	if i < c.folds.ClearResults {
		note := words.ClearedResult(c.readBackID(block, from.own))
		if len(block.Text) > 2*len(note) || len(block.Content) > 0 {
			out.Text = note
			out.Raw = ""
			c.out.change(wire.Info, wire.ResultCut, out.Source, i, "a fold cleared it")
			return
		}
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
	c.bound(i, block, from, out)
}

// bound cuts and escapes a result's text so that all of it, with any notice of
// the cut, fits the limit.
func (c *converter) bound(i int, block *history.Block, from origin, out *wire.Block) {
	var buf [4]*string
	texts := append(buf[:0], &out.Text)
	total := len(out.Text)
	for n := range out.Content {
		if part := &out.Content[n]; part.Kind == history.KindText {
			texts = append(texts, &part.Text)
			total += len(part.Text)
		}
	}
	room, advice, verbatim := c.base.MaxResultBytes, c.base.ResultAdvice, from.verbatim
	if i < c.folds.CutResults {
		room = min(room, max(c.folds.MaxResultBytes, MinResultBytes+len(advice)))
	}
	if out.IsError && !c.traits.ErrorFlag {
		room -= len(words.ErrorLabel)
	}

	// No escape is more than six times as long as what it stands for.
	fits := total*6 <= room || total <= room && (verbatim || c.escapedSize(texts...) <= room)
	switch {
	case !fits:
		gap := words.Gap{ID: c.readBackID(block, from.own), Total: total, Page: min(room/2, omitted.PageBytes), Advice: advice}
		shown := c.keepEnds(i, verbatim, out.Source, texts, gap, room)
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

// keepEnds cuts the middle out of texts, so that the rest
// fits room beside the notice of the gap. It returns how many bytes are shown.
// The end is kept because that is where a failing command reports its error.
func (c *converter) keepEnds(i int, verbatim bool, source string, texts []*string, gap words.Gap, room int) (shown int) {
	longest := gap
	longest.First, longest.Last = gap.Total, gap.Total
	room -= len(longest.Notice())
	kept := c.fitEnds(texts, verbatim, min(room, gap.Total-1)/2, room)
	for _, k := range kept {
		gap.First += len(k.start)
		gap.Last += len(k.end)
	}
	notice := gap.Notice()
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
	return gap.First + gap.Last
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
