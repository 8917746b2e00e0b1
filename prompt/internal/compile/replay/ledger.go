// Package replay is the first stage of a compile. It reads a history once, from
// left to right, and judges each receipt.
package replay

import (
	"errors"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
)

// maxLookBack bounds the search for the last message that a reply saw.
const maxLookBack = 1024

// A Ledger is what a history says to one lane. Reading more messages extends it.
type Ledger struct {
	Agent       string
	AgentSum    digest.Sum
	Lane        digest.Sum
	Folds       Folds
	Items       []Item
	Own         []int // messages with a receipt of this lane
	Valid       []int // those of them whose receipt is valid
	Revocations []Revocation
	// LoopStart is the first message of the agent's unfinished tool loop.
	LoopStart int
	HasCalls  bool
	// EverCalled is like HasCalls, but counts the replies that a summary replaces too.
	EverCalled bool
	Past       receipt.Past
	// StaleSummaries lists the folds whose replaced messages have been edited since.
	StaleSummaries []int
	// Dropped has the copies that clean-ups have taken out of the prompt.
	Dropped map[CopyID]bool
	// OptionalTags lists the tags, beyond the compiler's own, whose frames the request may show.
	OptionalTags []escape.Tag

	// BaseID has been the lane's base since the receipt of message BaseAt.
	BaseID digest.Sum
	BaseAt int
	// Bases has the lane's bases since the newest fold.
	Bases receipt.Bases
	// Changes lists the system and tool changes that replay under that base.
	Changes []receipt.Entry
	// Units lists what modules have said, oldest first.
	Units []*Unit
	// Standing has the answers that stand through the present tool loop, by source.
	Standing  map[string]Standing
	Documents Documents
	// EndsFinal says that the newest message was made by [Final].
	EndsFinal bool

	units     map[receipt.Key]*Unit
	base      *receipt.Base
	lateTags  []escape.Tag       // reserved since the base was written
	lastReply map[string]int     // by agent
	lastValid map[digest.Sum]int // by lane
	// version1Tags has the host's tags for each lane whose base has edition 1.
	version1Tags map[digest.Sum][]escape.Tag
	spare        []receipt.Receipt // allocated together
	bytes        int64
}

// An Item is what is known of one message.
type Item struct {
	Receipt *receipt.Receipt
	// Repaired, if set, is sent in place of the stored message.
	Repaired *history.Message
	Repairs  []Repair
	// Follows is the index of the message that this one is shown after.
	Follows int
	// Skip marks a fold, or a reply with nothing to show.
	Skip bool
	// Edited says that a reply is not as it was received, and Rethought that its thinking is not.
	Edited, Rethought bool
	// OtherModel says that Receipt is valid, and is from the same agent on another model.
	OtherModel bool

	hash  digest.Sum // of this message
	chain digest.Sum // of all up to it
}

// A Revocation applies to the receipts of messages before Before.
type Revocation struct {
	receipt.Revocation
	Before int
}

// New returns an empty Ledger for a lane of the given agent.
func New(agent string, lane digest.Sum, folds Folds) *Ledger {
	agent = clip.Mend(agent)
	l := &Ledger{Agent: agent, Lane: lane, Folds: folds, BaseAt: -1, Past: receipt.Past{Lane: lane}}
	if agent != "" {
		l.AgentSum = digest.Of(agent)
	}
	l.units = map[receipt.Key]*Unit{}
	l.lastReply = map[string]int{}
	l.lastValid = map[digest.Sum]int{}
	l.version1Tags = map[digest.Sum][]escape.Tag{}
	return l
}

// Read takes in the messages that l has not yet read. After an error l is useless.
func (l *Ledger) Read(msgs []history.Message) error {
	if len(msgs) > maxMessages {
		return inputerr.New(inputerr.ErrTooLarge, "history", shorten, "it has %d messages and the limit is %d", len(msgs), maxMessages)
	}
	l.Items = slices.Grow(l.Items, len(msgs)-len(l.Items))
	for i := len(l.Items); i < len(msgs); i++ {
		l.Items = append(l.Items, Item{Follows: i - 1})
		if err := l.read(i, &msgs[i]); err != nil {
			return err
		}
		if err := l.readCarryover(msgs, i); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) read(i int, m *history.Message) error {
	if err := l.decode(i, m); err != nil {
		return err
	}
	if err := l.count(i, m); err != nil {
		return err
	}
	if i >= l.Folds.Start || m.Role == history.RoleSystem {
		if err := l.digest(i, m); err != nil {
			return err
		}
		l.noteFrames(m.Blocks)
	}
	if l.Standing != nil && StartsTurn(m) {
		l.Standing = nil
	}
	l.EndsFinal = isFinal(m)
	m = l.Message(i, m)
	isReply := m.Role == history.RoleAssistant
	l.Items[i].Skip = m.Fold != nil || isReply && !Says(m.Blocks)
	if isReply && !l.Items[i].Skip {
		l.readReply(i, m)
	}
	return nil
}

// decode reads the receipt of message i, if it is a reply that has one.
func (l *Ledger) decode(i int, m *history.Message) error {
	if m.Receipt == "" || m.Role != history.RoleAssistant {
		return nil
	}
	if len(l.spare) == 0 {
		l.spare = make([]receipt.Receipt, min(8+i/4, 256))
	}
	r := &l.spare[0]
	l.spare = l.spare[1:]
	if err := r.Decode(m.Receipt); err != nil {
		return receiptError(i, err)
	}
	l.Items[i].Receipt = r
	return nil
}

// readReply judges the receipt of message i, a reply that is shown, and finds the reply's place.
func (l *Ledger) readReply(i int, m *history.Message) {
	item := &l.Items[i]
	calls := slices.ContainsFunc(m.Blocks, func(b history.Block) bool { return b.Kind == history.KindCall })
	l.EverCalled = l.EverCalled || calls
	l.HasCalls = l.HasCalls || calls && i >= l.Folds.Start
	agent := clip.Mend(m.Agent)
	if r := item.Receipt; r != nil && l.judge(i, r) {
		agent = l.Agent
	}
	if agent == l.Agent && !calls && !m.Paused {
		l.LoopStart = i + 1
		l.Standing = nil
	}
	if i > 0 && i == l.Folds.Opening {
		item.Follows = l.Folds.Start - 1
	} else if item.Receipt != nil && !item.Receipt.Imported() && !l.IsValid(i) {
		l.findPlace(i, max(l.lastReply[agent]-1, l.Folds.Start))
	}
	l.lastReply[agent] = i + 1
}

// digest extends the chain of history digests with message i.
func (l *Ledger) digest(i int, m *history.Message) (err error) {
	item := &l.Items[i]
	var content digest.Sum
	if isAsReceived(m, item.Receipt) {
		content = item.Receipt.Sums.Reply
	} else if content, err = l.inspect(i, m); err != nil {
		return err
	}
	item.hash = messageSum(m, content)
	item.chain = l.chain(i).Sum(item.hash)
	return nil
}

// isAsReceived reports whether r, which may be nil, shows m to be unchanged byte for byte.
func isAsReceived(m *history.Message, r *receipt.Receipt) bool {
	if r == nil || r.Sums.Exact == 0 || r.Sums.Exact != exact(m) {
		return false
	}
	return r.Carried == nil || m.Issuer == r.Carried.Issuer && m.Paused == r.Carried.Paused
}

// inspect returns the canonical digest of message i, and notes any copy that is
// to be sent in its place.
func (l *Ledger) inspect(i int, m *history.Message) (digest.Sum, error) {
	var h hasher
	if err := h.check(i, m); err != nil {
		return 0, err
	}
	item := &l.Items[i]
	content := h.content("", m.Blocks)
	if r := item.Receipt; r != nil {
		item.Edited = content != r.Sums.Reply
		if !item.Edited && r.Carried != nil {
			carried := *r.Carried
			carried.Role = m.Role
			carried.Agent = m.Agent
			carried.Fold = nil
			if err := h.check(i, &carried); err != nil {
				return 0, err
			}
			h.content("", carried.Blocks) // for its flaws
			m = &carried
			item.Repaired = m
		}
		item.Rethought = thought(m.Blocks) != r.Sums.Thought
	}
	if h.flawed {
		item.Repaired, item.Repairs = repair(m)
	}
	return content, nil
}

// judge takes in the receipt of message i, and reports whether it is the agent's.
func (l *Ledger) judge(i int, r *receipt.Receipt) bool {
	if r.Sums.Agent != l.AgentSum {
		return false
	}
	isOwn := r.Sums.Lane == l.Lane
	isReplayed := i >= l.Folds.After
	if isOwn {
		l.Own = append(l.Own, i)
		l.Past.Add(r)
	}
	if isOwn && isReplayed && r.HasBase() && r.Sums.Base != l.BaseID {
		l.Rebase(i, r)
	}
	holds := isReplayed && l.continuesLane(i, r)
	if holds {
		l.lastValid[r.Sums.Lane] = i
	}
	l.Items[i].OtherModel = holds && !isOwn
	valid := holds && isOwn
	if valid {
		l.Valid = append(l.Valid, i)
	}
	l.record(i, r, valid)
	if valid {
		l.recordCopies(r)
	}
	l.recordStanding(i, r.Entries)
	l.Documents.learn(r.Entries, r.LastDocument)
	return true
}

// continuesLane reports whether r, the receipt of message i, is valid in its own lane:
// its request saw these very messages, and the lane's last valid receipt.
func (l *Ledger) continuesLane(i int, r *receipt.Receipt) bool {
	last, found := l.lastValid[r.Sums.Lane]
	seen := l.Seen(r)
	inPlace := seen <= i && seen >= l.Folds.After && (!found || seen > last)
	return inPlace && r.Sums.History == l.historyIn(r.Sums.Lane, seen)
}

// findPlace puts a reply that is not replayed after the last message that it saw.
func (l *Ledger) findPlace(i, floor int) {
	for j := i - 1; j >= max(floor, i-maxLookBack); j-- {
		if l.Items[j].hash == l.Items[i].Receipt.Sums.Last {
			l.Items[i].Follows = j
			return
		}
	}
}

// Message returns what is sent for message i, which is stored.
func (l *Ledger) Message(i int, stored *history.Message) *history.Message {
	if repaired := l.Items[i].Repaired; repaired != nil {
		return repaired
	}
	return stored
}

// IsValid reports whether message i has a valid receipt of this lane.
func (l *Ledger) IsValid(i int) bool {
	_, found := slices.BinarySearch(l.Valid, i)
	return found
}

// Seen returns the index of the first message that the request behind r did not see.
func (l *Ledger) Seen(r *receipt.Receipt) int { return l.Folds.Start + min(r.Seen, maxMessages+1) }

// History returns the digest that a request compiled from the first n messages
// has: of those messages, and of the newest valid receipt.
func (l *Ledger) History(n int) digest.Sum { return l.historyIn(l.Lane, n) }

// historyIn is History for any of the agent's lanes.
func (l *Ledger) historyIn(lane digest.Sum, n int) digest.Sum {
	var link digest.Sum
	if last, found := l.lastValid[lane]; found {
		link = l.Items[last].Receipt.ID
	}
	return l.chain(n).Sum(link)
}

// Last returns the digest of the newest message.
func (l *Ledger) Last() digest.Sum {
	if len(l.Items) == 0 {
		return 0
	}
	return l.Items[len(l.Items)-1].hash
}

func (l *Ledger) chain(n int) digest.Sum {
	if n <= l.Folds.Start {
		return 0
	}
	return l.Items[n-1].chain
}

// Hash returns the digest of message i, which no summary replaces.
func (l *Ledger) Hash(i int) digest.Sum { return l.Items[i].hash }

// Base returns the lane's base. It is nil if the lane has none, or if a receipt that it needs is gone.
func (l *Ledger) Base(known receipt.KnownTraits) (*receipt.Base, error) {
	if l.base != nil {
		return l.base, nil
	}
	if text := l.Bases.Newest(); text != "" {
		base, err := known.DecodeBase(text)
		if err != nil {
			return nil, receiptError(l.BaseAt, err)
		}
		base.Tags = append(base.Tags, l.lateTags...)
		l.base = base
	}
	return l.base, nil
}

// Says reports whether a reply holds more than thinking and blank text.
func Says(blocks []history.Block) bool {
	for i := range blocks {
		if b := &blocks[i]; b.Kind != history.KindThinking && (b.Kind != history.KindText || strings.TrimSpace(b.Text) != "") {
			return true
		}
	}
	return false
}

// DecodeReceipt reads the receipt of message i.
func DecodeReceipt(i int, text string) (*receipt.Receipt, error) {
	r := new(receipt.Receipt)
	if err := r.Decode(text); err != nil {
		return nil, receiptError(i, err)
	}
	return r, nil
}

func receiptError(i int, err error) error {
	if errors.Is(err, history.ErrNewer) {
		return inputerr.New(history.ErrNewer, inputerr.Message(i), "or clear this receipt and accept a cache break",
			"its receipt cannot be read: %v", err)
	}
	return inputerr.New(inputerr.ErrDamaged, inputerr.Message(i),
		"store receipts as strings, unchanged; clearing this one costs one cache break", "its receipt is damaged: %v", err)
}
