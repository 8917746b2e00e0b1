package replay

import (
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/compile/receipt"
)

// judgeOther reports whether r, the receipt of message i, is valid in its own
// lane, which is that of the same agent on another model.
func (l *Ledger) judgeOther(i int, r *receipt.Receipt) bool {
	var link digest.Sum
	last, found := l.lastValid[r.Sums.Lane]
	if found {
		link = l.Items[last].Receipt.ID
	}
	seen := l.Seen(r)
	inPlace := seen <= i && seen >= l.Folds.After && (!found || seen > last)
	if !inPlace || r.Sums.History != l.chain(seen).Sum(link) {
		return false
	}
	if l.lastValid == nil {
		l.lastValid = map[digest.Sum]int{}
	}
	l.lastValid[r.Sums.Lane] = i
	return true
}
