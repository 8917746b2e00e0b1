package fold

import (
	"slices"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// A sentResult is a tool result that no fold has cleared.
type sentResult struct {
	message int
	// freed is how many tokens clearing it would save.
	freed int
	// replies counts the replies before it.
	replies int
}

// oldResults are the results that a policy may clear to save money.
type oldResults struct {
	// cut is the first message whose results must stay.
	cut int
	// freed is how many tokens clearing them would save on each request.
	freed int
	// carried sums those tokens over the requests that could have done without them.
	carried int
	// rewritten is how many cached tokens would have to be written again.
	rewritten int
}

func (p Policy) oldResults(in prompt.Input, earlier replay.Folds) oldResults {
	if p.KeepResults <= 0 {
		return oldResults{cut: len(in.History)}
	}
	old := oldResults{cut: earlier.Start}
	results, replies, cached := p.sentResults(in.History, max(earlier.Start, earlier.ClearResults))
	if len(results) <= p.KeepResults {
		return old
	}
	for _, c := range findCuts(in.History, earlier.Start, in.Running) {
		if c.index <= results[len(results)-p.KeepResults].message {
			old.cut = c.index
		}
	}
	for i, r := range results {
		if r.message >= old.cut {
			break
		}
		old.freed += r.freed
		old.carried += r.freed * (replies - results[i+p.KeepResults].replies + 1)
	}
	old.rewritten = cached - old.freed // the newest messages are written either way
	return old
}

// haveCostEnough applies the rent rule. Each request pays the read price for the
// results that could be cleared. They are cleared once that rent adds up to the price
// of writing again what follows them, which is nothing if the cache is cold.
func (old oldResults) haveCostEnough(rules wire.CacheRules, report *prompt.Report) bool {
	read := rules.ReadPrice
	isPaid := read > 0 && float64(old.carried)*read >= float64(old.rewritten)*(rules.Lifetime(report.CacheTTL).WritePrice-read)
	return old.freed > 0 && (report.Cold || isPaid)
}

// sentResults lists the results from message start on. It also counts the replies
// there, and the tokens from the first result up to the newest reply.
func (p Policy) sentResults(msgs []history.Message, start int) (results []sentResult, replies, cached int) {
	note := layout.Tokens(&wire.Block{Text: words.ClearedResult("")})
	spared := map[string]bool{}
	tokens := 0
	for i := start; i < len(msgs); i++ {
		if msgs[i].Role == history.RoleAssistant {
			replies++
			cached = tokens
		}
		for n := range msgs[i].Blocks {
			b := &msgs[i].Blocks[n]
			size := estimate(b)
			if b.Kind == history.KindCall && len(p.Spare) > 0 {
				spared[b.ID] = slices.Contains(p.Spare, b.Name)
			}
			if b.Kind == history.KindResult && !spared[b.ID] {
				results = append(results, sentResult{message: i, freed: max(size-note, 0), replies: replies})
			}
			if len(results) > 0 {
				tokens += size
			}
		}
	}
	return results, replies, cached
}

func estimate(b *history.Block) int {
	tokens := layout.Tokens(&wire.Block{Kind: b.Kind, Text: b.Text, Name: b.Name, Args: b.Args, Raw: b.Raw, Media: b.Media})
	for i := range b.Content {
		tokens += estimate(&b.Content[i])
	}
	return tokens
}
