package fold

import (
	"slices"
	"strings"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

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

func (f *folder) oldResults(earlier replay.Folds) oldResults {
	msgs := f.in.History
	if f.KeepResults <= 0 {
		return oldResults{cut: len(msgs)}
	}
	old := oldResults{cut: earlier.Start}
	places := f.resultPlaces(max(earlier.Start, earlier.ClearResults))
	if len(places) <= f.KeepResults {
		return old
	}
	for _, c := range findCuts(msgs, earlier.Start, f.in.Running) {
		if c.index <= places[len(places)-f.KeepResults] {
			old.cut = c.index
		}
	}

	// The report has the sizes as they are sent, and its newest results are those of places.
	results, replies, cached := f.sentResults()
	results = results[max(len(results)-len(places), 0):]
	cleared, _ := slices.BinarySearch(places, old.cut)
	kept := len(places) - cleared
	for i, r := range results[:max(len(results)-kept, 0)] {
		old.freed += r.freed
		old.carried += r.freed * (replies - results[i+f.KeepResults].replies + 1)
	}
	if old.freed > 0 {
		old.rewritten = cached - results[0].at - old.freed // the newest messages are written either way
	}
	return old
}

// resultPlaces lists the message of each result from message start on, unless it is spared.
func (f *folder) resultPlaces(start int) (places []int) {
	spared := map[string]bool{}
	for i := start; i < len(f.in.History); i++ {
		for _, b := range f.in.History[i].Blocks {
			if b.Kind == history.KindCall && len(f.Spare) > 0 {
				spared[b.ID] = slices.Contains(f.Spare, b.Name)
			}
			if b.Kind == history.KindResult && !spared[b.ID] {
				places = append(places, i)
			}
		}
	}
	return places
}

// haveCostEnough applies the rent rule. Each request pays the read price for the
// results that could be cleared. They are cleared once that rent adds up to the price
// of writing again what follows them, which is nothing if the cache is cold.
func (old oldResults) haveCostEnough(rules wire.CacheRules, report *prompt.Report) bool {
	read := rules.ReadPrice
	isPaid := read > 0 && float64(old.carried)*read >= float64(old.rewritten)*(rules.Lifetime(report.CacheTTL).WritePrice-read)
	return old.freed > 0 && (report.Cold || isPaid)
}

// A sentResult is a tool result in a request.
type sentResult struct {
	// at counts the tokens before it, and replies the replies.
	at, replies int
	// freed is how many tokens clearing it and its call would save.
	freed int
}

// sentResults lists the request's results that are not spared. It also counts the
// replies, and the tokens before the newest.
func (f *folder) sentResults() (results []sentResult, replies, cached int) {
	// About so many tokens stay of a result and of a call, and a shorter one stays whole.
	const resultTokens, callTokens = 40, 80
	saving := func(tokens, stay int) int {
		if tokens <= 2*stay {
			return 0
		}
		return tokens - stay
	}
	at, ofCalls, inReply := 0, 0, false
	for _, b := range f.now.Blocks {
		if b.Source == "assistant" && !inReply {
			replies++
			cached = at
			ofCalls = 0
		}
		inReply = b.Source == "assistant"
		tool, isTools := strings.CutPrefix(b.Source, "tool:")
		switch {
		case b.Kind == history.KindCall:
			ofCalls += saving(b.Tokens, callTokens)
		case b.Kind == history.KindResult && isTools && !slices.Contains(f.Spare, tool):
			results = append(results, sentResult{at: at, replies: replies, freed: saving(b.Tokens, resultTokens) + ofCalls})
			ofCalls = 0
		}
		at += b.Tokens
	}
	return results, replies, cached
}
