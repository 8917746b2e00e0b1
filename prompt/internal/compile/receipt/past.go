package receipt

import (
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/refusal"
)

// Past is what a lane's receipts say of time, size and refusals, valid or not. A summary's
// carryover has a copy, so the receipts that it replaces need not be loaded.
type Past struct {
	Lane digest.Sum `json:"lane,string"`
	// At and TTL are those of the newest receipt.
	At  int64 `json:"at,omitempty"`
	TTL int64 `json:"ttl,omitempty"`
	// Pauses has the seconds of the newest pauses between requests, in order.
	Pauses []int64 `json:"pauses,omitempty"`
	// Scale and Learned are the newest that were recorded.
	Scale   int                  `json:"scale,omitempty"`
	Learned []refusal.Adjustment `json:"learned,omitzero"`
}

// Add takes in the lane's next receipt.
func (p *Past) Add(r *Receipt) {
	const shortestPause, mostPauses = 60, 32
	switch {
	case r.At == 0:
		p.Pauses = nil
	case p.At != 0 && r.At-p.At > shortestPause:
		p.Pauses = append(p.Pauses[max(len(p.Pauses)+1-mostPauses, 0):], r.At-p.At)
	}
	p.At, p.TTL = r.At, r.TTL
	if r.Scale > 0 {
		p.Scale = r.Scale
	}
	if r.Learned != nil {
		p.Learned = r.Learned
	}
}
