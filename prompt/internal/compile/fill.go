package compile

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// Fill estimates the tokens of the request for in without compiling it: the size
// of the last request, which its receipt has, and of the messages since.
func Fill(in *given.Input, folds replay.Folds) int {
	estimator := in.Estimator
	size, from := 0, folds.Start
	if last := newestReceipt(in, folds); last != nil {
		size = last.Size
		if last.Tokens > 0 {
			size = last.Tokens
		}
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
				stored.Text = clip.Bytes(stored.Text, min(in.MaxResultBytes, folds.MaxResultBytes))
			case stored.Kind == history.KindResult:
				stored.Text = clip.Bytes(stored.Text, in.MaxResultBytes)
			}
			block := roughly(&stored)
			size += estimator.Block(&block).Tokens
		}
	}
	return size
}

// Window returns the model's window, or the smaller one that the lane's receipts have learned.
func Window(in *given.Input) int {
	lane := replay.Lane(in.Agent, in.Model)
	for _, m := range slices.Backward(in.History) {
		// Few receipts have learned anything, and the search spares decoding the others.
		var r receipt.Receipt
		if strings.Contains(m.Receipt, `"learned":`) && r.Decode(m.Receipt) == nil && r.Sums.Lane == lane && r.Learned != nil {
			return (&learned{stored: r.Learned}).window(in.Model)
		}
	}
	if carried, _ := replay.CarriedOver(in.History, in.Agent); carried.Past.Lane == lane {
		return (&learned{stored: carried.Past.Learned}).window(in.Model)
	}
	return in.Model.Window
}

// newestReceipt returns the lane's newest receipt since the last fold, if it fits the history.
func newestReceipt(in *given.Input, folds replay.Folds) *receipt.Receipt {
	lane := replay.Lane(in.Agent, in.Model)
	for i, m := range slices.Backward(in.History[folds.After:]) {
		if receipt.LaneOf(m.Receipt) != lane {
			continue
		}
		r := new(receipt.Receipt)
		if r.Decode(m.Receipt) != nil || r.Imported() || folds.Start+r.Seen > folds.After+i {
			return nil
		}
		return r
	}
	return nil
}

// roughly returns a stored block as it is sent, as far as its size goes.
func roughly(b *history.Block) wire.Block {
	block := wire.Block{Kind: b.Kind, Text: b.Text + b.Frame.String(), Name: b.Name, Args: b.Args, Raw: b.Raw, Media: b.Media}
	for i := range b.Content {
		block.Content = append(block.Content, roughly(&b.Content[i]))
	}
	return block
}
