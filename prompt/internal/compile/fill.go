package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// Fill estimates the tokens of the request for in without compiling it, and returns its window too.
func Fill(in given.Input, folds replay.Folds) (tokens, window int) {
	past, last, at := scanLane(&in)
	known := recall(&in, past, last)
	in.Window = known.statedWindow(in.Model)
	if last != nil && (at < folds.After || last.Imported() || folds.Start+last.Seen > at) {
		last = nil // it does not fit the history
	}
	return sizeSince(&in, last, folds), known.window(in.Model)
}

// sizeSince adds the size of the request behind last, which may be nil, and of the messages since.
func sizeSince(in *given.Input, last *receipt.Receipt, folds replay.Folds) int {
	estimator := in.Estimator
	size, from := 0, folds.Start
	if last != nil {
		size = cmp.Or(last.Tokens, last.Size)
		from += last.Seen
	} else {
		size = estimator.Text(folds.Summary)
		for _, section := range in.System {
			size += estimator.Text(section.Text.String())
		}
		for i := range in.Tools {
			size += estimator.Tool(&in.Tools[i])
		}
	}

	for i := from; i < len(in.History); i++ {
		for _, stored := range in.History[i].Blocks {
			switch {
			case stored.Kind == history.KindResult && i < folds.ClearResults, stored.Kind == history.KindMedia && i < folds.ClearMedia:
				continue
			case stored.Kind == history.KindResult && i < folds.CutResults:
				stored.Text = clip.Bytes(stored.Text, min(in.ResultLimit(), folds.MaxResultBytes))
			case stored.Kind == history.KindResult:
				stored.Text = clip.Bytes(stored.Text, in.ResultLimit())
			}
			block := roughly(&stored)
			size += estimator.Block(&block).Tokens
		}
	}
	return size
}

// scanLane is a quick stand-in for reading a ledger. It returns what the lane has learned,
// and its newest receipt with the index of that reply, or nil and -1.
func scanLane(in *given.Input) (past receipt.Past, newest *receipt.Receipt, at int) {
	past.Lane, at = replay.Lane(in.Agent, in.Model), -1
	for i, m := range slices.Backward(in.History) {
		// Few receipts have learned anything, and the search spares decoding the others.
		if newest != nil && !strings.Contains(m.Receipt, `"learned":`) || receipt.LaneOf(m.Receipt) != past.Lane {
			continue
		}
		r, err := replay.DecodeReceipt(i, m.Receipt)
		if err != nil || !replay.Says(m.Blocks) {
			continue
		}
		if newest == nil {
			newest, at = r, i
		}
		if r.Learned != nil {
			past.Learned = r.Learned
			return past, newest, at
		}
	}
	if carried, _ := replay.CarriedOver(in.History, in.Agent); carried.Past.Lane == past.Lane {
		past = carried.Past
	}
	return past, newest, at
}

// roughly returns a stored block as it is sent, as far as its size goes.
func roughly(b *history.Block) wire.Block {
	block := wire.Block{Kind: b.Kind, Text: b.Text + b.Frame.String(), Name: b.Name, Args: b.Args, Raw: b.Raw, Media: b.Media}
	for i := range b.Content {
		block.Content = append(block.Content, roughly(&b.Content[i]))
	}
	return block
}
