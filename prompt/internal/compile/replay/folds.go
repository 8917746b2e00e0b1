package replay

import (
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
)

// Folds is the joint effect of the folds in a history.
type Folds struct {
	// After is the index after the newest fold. No earlier receipt is replayed.
	After int
	// Start is the first message that Summary does not replace.
	Start   int
	Summary string
	// Opening is the reply that holds the provider's own summary, or else 0. It is
	// shown first, and takes the place of Summary.
	Opening int
	// Results, media and long arguments in messages before these indexes are cleared.
	ClearResults, ClearMedia, ClearArgs int
	// Results in messages before CutResults are cut to MaxResultBytes.
	CutResults, MaxResultBytes int
	// ClearedEarlier is what ClearResults was before the newest fold that clears results.
	ClearedEarlier int
	// Spare is that of the newest fold that clears.
	Spare string
}

// Spares reports whether the results of a tool are exempt from clearing.
func (f *Folds) Spares(tool string) bool {
	return f.Spare != "" && tool != "" && slices.Contains(strings.Split(f.Spare, "\n"), tool)
}

// FindFolds reads the folds that apply to an agent.
func FindFolds(msgs []history.Message, agent string) Folds {
	var f Folds
	for i := range msgs {
		fold := msgs[i].Fold
		if fold == nil || msgs[i].Agent != "" && msgs[i].Agent != agent {
			continue
		}
		cut := i - min(max(fold.Keep, 0), i)
		if strings.TrimSpace(fold.Summary) != "" {
			f.After = i + 1
			f.Start = cut
			f.Summary = fold.Summary
		}
		if fold.ClearResults || fold.ClearMedia || fold.ClearArgs {
			f.After = i + 1
			f.Spare = fold.Spare
		}
		if fold.ClearResults {
			f.ClearedEarlier = f.ClearResults
			f.ClearResults = max(f.ClearResults, cut)
		}
		if fold.ClearMedia {
			f.ClearMedia = max(f.ClearMedia, cut)
		}
		if fold.ClearArgs {
			f.ClearArgs = max(f.ClearArgs, cut)
		}
		if fold.MaxResultBytes > 0 {
			f.After = i + 1
			f.CutResults = cut
			f.MaxResultBytes = fold.MaxResultBytes
		}
	}
	return f
}
