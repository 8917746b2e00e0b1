package receipt

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/refusal"
)

// A carryover's text is "stetfold1.CHECKSUM.JSON".
const carryoverHead = "stetfold1"

// A Carryover is what must outlast the messages that a summary replaces, for a host
// that no longer loads them. It is stored as the Receipt of the fold's message.
type Carryover struct {
	// Turns counts the user's turns in the replaced messages, and in all before them.
	Turns int `json:"turns,omitempty"`
	// Held lists the modules' state by its keys.
	Held []Key `json:"held,omitempty"`
	// State has what each module last said, which holds on if the module fails or is not asked.
	State []Entry `json:"state,omitempty"`
	// Standing has the answers that stand through a tool loop which the summary divides.
	Standing []Entry `json:"standing,omitempty"`
	// Documents has an entry without text for each document that has a number.
	Documents []Entry `json:"documents,omitempty"`
	// LastDocument is the highest number that a document has had.
	LastDocument int `json:"last_document,omitempty"`
	// Past is that of the lane for which the summary was made.
	Past Past `json:"past,omitzero"`
	// Called says that a tool has been called.
	Called bool `json:"called,omitempty"`
	// Replaced identifies the messages that the summary stands for.
	Replaced Replaced `json:"replaced,omitzero"`
}

// Replaced describes the user's messages and the replies between two summaries.
type Replaced struct {
	Count int `json:"count"`
	// First is the digest of the first, and Sum that of all.
	First digest.Sum `json:"first,string"`
	Sum   digest.Sum `json:"sum,string"`
}

// String returns the stored text.
func (c *Carryover) String() string {
	body, _ := json.Marshal(c) // the type always marshals
	return carryoverHead + "." + digest.Of(string(body)).Hex() + "." + string(body)
}

// DecodeCarryover reads the Receipt of a fold's message. Text that is no carryover,
// as on a fold that the host made itself, gives an empty one.
func DecodeCarryover(text string) (Carryover, error) {
	var c Carryover
	rest, ok := strings.CutPrefix(text, carryoverHead+".")
	if !ok {
		return c, nil
	}
	checksum, body, _ := strings.Cut(rest, ".")
	if checksum != digest.Of(body).Hex() {
		return c, errors.New("its checksum is wrong, so it was cut short or rewritten")
	}
	if err := json.Unmarshal([]byte(body), &c); err != nil {
		return Carryover{}, fmt.Errorf("it is unreadable: %w", err)
	}
	return c, nil
}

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
