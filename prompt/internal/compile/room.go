package compile

import (
	"cmp"
	"slices"

	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/report"
	"github.com/stet/stet/prompt/internal/tokens"
)

// lacksRoom returns the new injections that must be left out for the request to fit
// the window, by their index. Those of the highest priority get the room first.
func lacksRoom(content *layout.Input, laidOut *layout.Layout, window int) map[int]bool {
	if window <= 0 || len(content.Context) == 0 {
		return nil
	}
	gauge := report.NewGauge(content.Ledger, laidOut)
	// The reserve is for the reply, and for the estimate's error.
	reserve := min(max(content.Params.MaxTokens, min(window/10, 8000)), window/4)
	rest := gauge.Total()
	if rest <= window-reserve {
		return nil
	}

	optional := content.Plan.Optional()
	sizes := map[int]int{}
	for _, o := range optional {
		sizes[o.Index] = gauge.Scaled(sizeOf(content.Estimator, o))
		rest -= sizes[o.Index]
	}
	room := window - reserve - rest
	switch {
	case rest > window: // it would not help, and the provider may yet take the request
		return nil
	case room < 0: // the history has taken the reserve, so a clock need not go for its sake
		room = (window - rest) / 2
	}
	slices.SortStableFunc(optional, func(a, b diff.Optional) int { return cmp.Compare(b.Priority, a.Priority) })
	leftOut := map[int]bool{}
	for _, o := range optional {
		if sizes[o.Index] > room {
			leftOut[o.Index] = true
		} else {
			room -= sizes[o.Index]
		}
	}
	return leftOut
}

func sizeOf(e tokens.Estimator, o diff.Optional) tokens.Size {
	size := tokens.Size{Tokens: tokens.PerMessage + e.Text(o.Text)}
	for i := range o.Media {
		media := e.Media(&o.Media[i])
		size = size.Plus(tokens.Size{Tokens: tokens.PerMessage + media, Guessed: media})
	}
	return size
}
