package replay

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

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
