package rewrite

import (
	"slices"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// A Match reports whether the text under a source and namespace is to go. A
// section has no source, and its name is the namespace.
type Match func(source, namespace string) bool

// Tombstone names the empty section that is left where sections were erased. No
// host has such a section, so the next request writes the system prompt anew.
const Tombstone = "(erased)"

type eraser struct {
	match Match
	lanes map[digest.Sum]*lane
	// agents has each agent that has lost text so far.
	agents map[digest.Sum]bool
	links  linker
}

// A lane follows the receipts of one agent on one model.
type lane struct {
	before, after receipt.Bases
	rewritten     []change
}

// Erase returns a copy of msgs whose receipts hold nothing that matches.
func Erase(msgs []history.Message, match Match) ([]history.Message, error) {
	l := replay.New("", 0, replay.Folds{})
	if err := l.Read(msgs); err != nil {
		return nil, err
	}
	e := eraser{match: match, lanes: map[digest.Sum]*lane{}, agents: map[digest.Sum]bool{}, links: linker{before: chains{ledger: l}, after: chains{ledger: l}}}
	out := slices.Clone(msgs)
	for i := range out {
		var err error
		switch m := &out[i]; {
		case l.Items[i].Receipt != nil:
			m.Receipt, err = e.receipt(i, m.Receipt)
		case m.Fold != nil:
			m.Receipt, err = e.carryover(m.Receipt)
		}
		if err != nil {
			return nil, inputerr.New(inputerr.ErrDamaged, inputerr.Message(i), "clear this receipt, and erase again",
				"its receipt is damaged: %v", err)
		}
	}
	return out, nil
}

// receipt returns the new text of the receipt of message i.
func (e *eraser) receipt(i int, text string) (string, error) {
	old, err := replay.DecodeReceipt(i, text) // as stored: the ledger has annotated its own copy
	if err != nil {
		return "", err
	}
	ln := e.lanes[old.Sums.Lane]
	if ln == nil {
		ln = new(lane)
		e.lanes[old.Sums.Lane] = ln
	}

	r := *old
	r.Entries = e.without(old.Entries)
	lost := len(r.Entries) < len(old.Entries)
	if r.HasBase() {
		lostSection, err := e.base(ln, &r)
		if err != nil {
			return "", err
		}
		lost = lost || lostSection
	}
	if lost {
		e.agents[r.Sums.Agent] = true
	}
	r.Erased = r.Erased || e.agents[r.Sums.Agent]
	r.Sums.History = e.links.relink(i, old, ln.rewritten)

	if !lost && r.Erased == old.Erased && r.Sums == old.Sums && r.Base == old.Base && r.Patch == old.Patch {
		return text, nil
	}
	text = r.String()
	ln.rewritten = append(ln.rewritten, change{old.ID, receipt.IDOf(text)})
	return text, nil
}

// base erases the sections of the base that r holds, and reports whether any matched.
func (e *eraser) base(ln *lane, r *receipt.Receipt) (lost bool, err error) {
	ln.before.Add(r)
	text := ln.before.Newest()
	if text == "" { // a patch without its parent is useless, and may hold anything
		r.Patch = ""
		return false, nil
	}
	base, err := receipt.DecodeBase(text)
	if err != nil {
		return false, err
	}
	tombstone := receipt.PinnedSection{Key: receipt.Key{Slot: receipt.Section, Name: Tombstone}}
	count := len(base.Sections)
	base.Sections = slices.DeleteFunc(base.Sections, func(s receipt.PinnedSection) bool { return s != tombstone && e.matches(s.Key) })
	lost = len(base.Sections) < count
	if lost {
		if !slices.Contains(base.Sections, tombstone) {
			base.Sections = append(base.Sections, tombstone)
		}
		text = base.JSON()
	}
	switch {
	case r.Patch == "":
		r.Base = text
	case lost || e.agents[r.Sums.Agent]: // or else the parent is unchanged too
		ln.after.Store(r, text)
	}
	ln.after.Add(r)
	return lost, nil
}

// carryover returns the new Receipt of a fold's message.
func (e *eraser) carryover(text string) (string, error) {
	c, err := receipt.DecodeCarryover(text)
	if err != nil {
		return "", err
	}
	count := func() int { return len(c.Held) + len(c.State) + len(c.Standing) + len(c.Documents) }
	before := count()
	c.Held = slices.DeleteFunc(c.Held, e.matches)
	c.State = e.without(c.State)
	c.Standing = e.without(c.Standing)
	c.Documents = e.without(c.Documents)
	if count() == before {
		return text, nil
	}
	return c.String(), nil
}

// without returns a copy of entries without those that match.
func (e *eraser) without(entries []receipt.Entry) []receipt.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry receipt.Entry) bool { return e.matches(entry.Key) })
}

func (e *eraser) matches(k receipt.Key) bool {
	return k.Slot != receipt.Tool && k.Slot != receipt.Closing && !k.ExplainsFrames() && e.match(k.Source, k.Name)
}
