package replay

import (
	"slices"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// CarriedOver returns the newest carryover that applies to an agent, and the first
// message that its summary keeps. A damaged one is passed over, since the messages
// that it stands for may still be there.
func CarriedOver(msgs []history.Message, agent string) (c receipt.Carryover, start int) {
	for i := len(msgs) - 1; i >= 0; i-- {
		m := &msgs[i]
		if m.Fold == nil || m.Receipt == "" || m.Agent != "" && m.Agent != agent {
			continue
		}
		c, err := receipt.DecodeCarryover(m.Receipt)
		if err != nil {
			continue
		}
		if m.Agent != agent {
			c.Held = nil // it is the state of the agent that has no name
		}
		return c, i - min(max(m.Fold.Keep, 0), i)
	}
	return receipt.Carryover{}, 0
}

// CarryOver returns what a summary of the messages before cut has to carry over.
// Fresh lists the keys of state that no receipt has recorded yet.
func CarryOver(model *wire.Model, msgs []history.Message, agent string, cut int, fresh []receipt.Key) (receipt.Carryover, error) {
	model = ModelFor(model, FormerModel(model), msgs, agent)
	l := New(agent, Lane(agent, model), FindFolds(msgs, agent))
	if err := l.Read(msgs); err != nil {
		return receipt.Carryover{}, err
	}
	earlier, _ := CarriedOver(msgs, agent)
	held := slices.DeleteFunc(earlier.Held, func(k receipt.Key) bool { return l.units[k] != nil })
	var state []receipt.Entry
	for _, u := range l.Units {
		if !u.Slot.IsState() || !receipt.Holds(u.Known) {
			continue
		}
		state = append(state, u.Known...)
		if u.Slot == receipt.State && u.Name != "" {
			held = append(held, u.Key)
		}
	}
	for _, key := range fresh {
		if !slices.Contains(held, key) {
			held = append(held, key)
		}
	}
	return receipt.Carryover{
		Turns:        CountTurns(msgs, agent, cut),
		Held:         held,
		State:        state,
		Standing:     l.standingEntries(),
		Documents:    l.Documents.List,
		LastDocument: l.Documents.Last,
		Past:         l.Past,
		Called:       l.EverCalled,
		Replaced:     l.replaced(msgs, spoken(msgs, min(l.Folds.Start, cut), cut)),
	}, nil
}

// readCarryover takes in what the fold in message i carries over.
func (l *Ledger) readCarryover(msgs []history.Message, i int) error {
	m := &msgs[i]
	if m.Fold == nil || m.Receipt == "" || clip.Mend(m.Agent) != l.Agent {
		return nil
	}
	carried, err := receipt.DecodeCarryover(m.Receipt)
	if err != nil {
		return receiptError(i, err)
	}
	l.Documents.learn(carried.Documents, carried.LastDocument)
	l.resumeStanding(i, carried.Standing)
	l.resumeState(carried.State)
	l.EverCalled = l.EverCalled || carried.Called
	if carried.Past.Lane == l.Lane && carried.Past.At >= l.Past.At { // or a reply was stored after the summary was made
		l.Past = carried.Past
	}
	if l.wasEdited(msgs, i-min(max(m.Fold.Keep, 0), i), carried.Replaced) {
		l.StaleSummaries = append(l.StaleSummaries, i)
	}
	return nil
}

// resumeState takes in the carried state for which no receipt is loaded. It puts all
// the carried units in one order, so that it does not matter which receipts are.
func (l *Ledger) resumeState(state []receipt.Entry) {
	place := map[receipt.Key]int{}
	isLoaded := map[receipt.Key]bool{}
	for n, e := range state {
		u := l.unit(e.Key)
		if place[e.Key] == 0 {
			place[e.Key] = n + 1
			isLoaded[e.Key] = u.Known != nil
		}
		if !isLoaded[e.Key] {
			u.Known = append(u.Known, e)
		}
	}
	slices.SortStableFunc(l.Units, func(a, b *Unit) int { return place[a.Key] - place[b.Key] })
}

// wasEdited reports whether the messages before cut differ from those that a summary
// replaced. It cannot tell if the host has not loaded the first of them.
func (l *Ledger) wasEdited(msgs []history.Message, cut int, was receipt.Replaced) bool {
	start := cut
	for left := was.Count; start > 0 && left > 0; start-- {
		if msgs[start-1].Role != history.RoleSystem {
			left--
		}
	}
	loaded := spoken(msgs, start, cut)
	if len(loaded) < was.Count {
		return len(loaded) > 0 && l.replaced(msgs, loaded[:1]).First == was.First
	}
	return l.replaced(msgs, loaded) != was
}

// spoken lists the user's messages and the replies from start to end. A host may load
// system messages without their neighbours.
func spoken(msgs []history.Message, start, end int) (indexes []int) {
	for i := start; i < end; i++ {
		if msgs[i].Role != history.RoleSystem {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (l *Ledger) replaced(msgs []history.Message, indexes []int) receipt.Replaced {
	r := receipt.Replaced{Count: len(indexes)}
	for n, i := range indexes {
		var content digest.Sum
		if isAsReceived(&msgs[i], l.Items[i].Receipt) {
			content = l.Items[i].Receipt.Sums.Reply
		} else {
			content = Content(msgs[i].Blocks)
		}
		r.Sum = r.Sum.Text(string(msgs[i].Role)).Sum(content)
		if n == 0 {
			r.First = r.Sum
		}
	}
	return r
}
