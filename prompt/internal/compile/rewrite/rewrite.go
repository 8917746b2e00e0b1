// Package rewrite changes stored receipts, and keeps the later ones valid. It erases
// injected text, and hands an agent's receipts to another agent.
package rewrite

import (
	"reflect"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// An editor changes what one message stores.
type editor interface {
	receipt(r *receipt.Receipt) error
	carryover(c *receipt.Carryover)
}

// rewrite edits, in place, the receipts and carryovers of msgs, whose messages the linker has read.
func (l *linker) rewrite(msgs []history.Message, e editor) ([]history.Message, error) {
	for i := range msgs {
		var err error
		switch m := &msgs[i]; {
		case l.before.ledger.Items[i].Receipt != nil:
			err = l.rewriteReceipt(i, m, e)
		case m.Fold != nil:
			err = rewriteCarryover(m, e)
		}
		if err != nil {
			return nil, inputerr.New(inputerr.ErrDamaged, inputerr.Message(i), "clear this receipt, and try again",
				"its receipt is damaged: %v", err)
		}
	}
	return msgs, nil
}

func (l *linker) rewriteReceipt(i int, m *history.Message, e editor) error {
	var old receipt.Receipt // as stored: the ledger has annotated its own copy
	if err := old.Decode(m.Receipt); err != nil {
		return err
	}
	r, lane := old, old.Sums.Lane
	if err := e.receipt(&r); err != nil {
		return err
	}
	r.Sums.History = l.relink(i, &old)
	if !reflect.DeepEqual(&r, &old) {
		m.Receipt = r.String()
		l.differs = true
	}
	l.ids[lane] = append(l.ids[lane], change{old.ID, receipt.IDOf(m.Receipt)})
	return nil
}

func rewriteCarryover(m *history.Message, e editor) error {
	c, err := receipt.DecodeCarryover(m.Receipt)
	before := c.String()
	e.carryover(&c)
	if after := c.String(); after != before {
		m.Receipt = after
	}
	return err
}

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
type linker struct {
	before, after chains
	ids           map[digest.Sum][]change // of each lane's receipts so far
	differs       bool                    // a message or an earlier receipt has changed
}

func newLinker(before, after *replay.Ledger) *linker {
	return &linker{before: chains{ledger: before}, after: chains{ledger: after}, ids: map[digest.Sum][]change{}, differs: before != after}
}

// relink returns the history digest for r, the receipt of message i.
func (l *linker) relink(i int, r *receipt.Receipt) digest.Sum {
	if !l.differs || r.Imported() {
		return r.Sums.History
	}
	// The folds that applied at the time are not recorded, but the last message seen is.
	tried, ids := 0, l.ids[r.Sums.Lane]
	for seen := i; seen >= max(r.Seen, 1) && tried < maxCandidates; seen-- {
		if l.before.ledger.Hash(seen-1) != r.Sums.Last {
			continue
		}
		tried++
		messages := l.before.digest(seen-r.Seen, seen)
		var link change // a lane's first receipt is linked to none
		for n := len(ids) - 1; n >= 0 && messages.Sum(link.before) != r.Sums.History; n-- {
			link = ids[n]
		}
		if messages.Sum(link.before) == r.Sums.History {
			return l.after.digest(seen-r.Seen, seen).Sum(link.after)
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
