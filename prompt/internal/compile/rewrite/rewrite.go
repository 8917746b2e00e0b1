// Package rewrite changes stored receipts, and keeps the later ones valid. It erases
// injected text, and hands an agent's receipts to another agent.
package rewrite

import (
	"slices"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// A receipt's history digest covers the messages that it saw and the id of an
// earlier receipt. Rewriting a receipt changes its id, so the next receipt must be
// linked to the new id, or it would be invalid.

// A change is the id of a receipt before and after it was rewritten.
type change struct{ before, after digest.Sum }

// maxCandidates bounds the places that are tried for the last message that a receipt saw.
const maxCandidates = 16

// chains digests runs of messages, and remembers a few.
type chains struct {
	ledger  *replay.Ledger
	byStart map[int][]digest.Sum
}

// A linker has the messages of a history as they were, and as they will be.
type linker struct{ before, after chains }

// relink returns the history digest for r, the receipt of message i, given the
// rewritten receipts of its lane.
func (l *linker) relink(i int, r *receipt.Receipt, rewritten []change) digest.Sum {
	if len(rewritten) == 0 || r.Imported() {
		return r.Sums.History
	}
	// The folds that applied at the time are not recorded, but the last message seen is.
	tried := 0
	for seen := i; seen >= max(r.Seen, 1) && tried < maxCandidates; seen-- {
		if l.before.ledger.Hash(seen-1) != r.Sums.Last {
			continue
		}
		tried++
		messages := l.before.digest(seen-r.Seen, seen)
		for _, link := range slices.Backward(rewritten) {
			if messages.Sum(link.before) == r.Sums.History {
				return l.after.digest(seen-r.Seen, seen).Sum(link.after)
			}
		}
	}
	return r.Sums.History
}

// digest returns the digest of the messages from start up to end.
func (c *chains) digest(start, end int) digest.Sum {
	if c.byStart == nil || len(c.byStart) > maxCandidates {
		c.byStart = map[int][]digest.Sum{}
	}
	chain := c.byStart[start]
	if chain == nil {
		chain = []digest.Sum{0}
	}
	for len(chain) <= end-start {
		last := len(chain) - 1
		chain = append(chain, chain[last].Sum(c.ledger.Hash(start+last)))
	}
	c.byStart[start] = chain
	return chain[end-start]
}
