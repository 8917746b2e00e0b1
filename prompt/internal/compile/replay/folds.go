package replay

import (
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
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

// FoldsFor is [FindFolds] for a request to model. It also takes for a fold the
// newest summary that the model's provider wrote.
func FoldsFor(model *wire.Model, msgs []history.Message, agent string) Folds {
	folds := FindFolds(msgs, agent)
	i := newestSummary(model, msgs, agent)
	// A summary that is already first replaces nothing, and a later fold replaces it.
	if i <= 0 || FindFolds(msgs[i:], agent).Summary != "" {
		return folds
	}
	folds.Summary = ""
	folds.Opening = i
	folds.After = max(folds.After, i+1)
	folds.Start = i
	// Messages that arrived while the summary was written are not in it.
	var r receipt.Receipt
	if r.Decode(msgs[i].Receipt) == nil && !r.Imported() {
		earlier := FoldsFor(model, msgs[:i], agent)
		folds.Start = min(earlier.Start+min(r.Seen, i), i)
	}
	return folds
}

// newestSummary returns the index of the agent's last reply that is a summary, or -1.
func newestSummary(model *wire.Model, msgs []history.Message, agent string) int {
	for i := len(msgs) - 1; i >= 0; i-- {
		if m := &msgs[i]; IsSummary(model, m) && (m.Agent == "" || m.Agent == agent) {
			return i
		}
	}
	return -1
}

// IsSummary reports whether m is a reply that model's provider wants first in a request.
func IsSummary(model *wire.Model, m *history.Message) bool {
	if len(m.Blocks) == 0 || m.Blocks[0].Kind != history.KindOpaque || m.Role != history.RoleAssistant {
		return false
	}
	return codec.BuiltinOf(model.Format).IsSummary(&m.Blocks[0]) && m.Issuer == model.Issuer()
}
