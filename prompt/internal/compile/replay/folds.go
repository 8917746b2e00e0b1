package replay

import (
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
	// Results and media in messages before these indexes are cleared.
	ClearResults, ClearMedia int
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
			f.After, f.Start, f.Summary = i+1, cut, fold.Summary
		}
		if fold.ClearResults {
			f.After, f.ClearResults = i+1, max(f.ClearResults, cut)
		}
		if fold.ClearMedia {
			f.After, f.ClearMedia = i+1, max(f.ClearMedia, cut)
		}
	}
	return f
}
