package rewrite

import (
	"cmp"
	"slices"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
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
}

// A lane follows the bases of one agent on one model.
type lane struct{ before, after receipt.Bases }

// Erase returns a copy of msgs whose receipts hold nothing that matches.
func Erase(msgs []history.Message, match Match) ([]history.Message, error) {
	l := replay.New("", 0, replay.Folds{})
	if err := l.Read(msgs); err != nil {
		return nil, err
	}
	return newLinker(l, l).rewrite(slices.Clone(msgs), &eraser{match: match, lanes: map[digest.Sum]*lane{}, agents: map[digest.Sum]bool{}})
}

func (e *eraser) receipt(r *receipt.Receipt) error {
	count := len(r.Entries)
	r.Entries = e.without(r.Entries)
	lost := len(r.Entries) < count
	if r.HasBase() {
		lostSection, err := e.base(r)
		if err != nil {
			return err
		}
		lost = lost || lostSection
	}
	if lost {
		e.agents[r.Sums.Agent] = true
	}
	r.Erased = r.Erased || e.agents[r.Sums.Agent]
	return nil
}

// base erases the sections of the base that r holds, and reports whether any matched.
func (e *eraser) base(r *receipt.Receipt) (lost bool, err error) {
	ln := cmp.Or(e.lanes[r.Sums.Lane], new(lane))
	e.lanes[r.Sums.Lane] = ln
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

func (e *eraser) carryover(c *receipt.Carryover) {
	c.Held = slices.DeleteFunc(c.Held, e.matches)
	c.State = e.without(c.State)
	c.Standing = e.without(c.Standing)
	c.Documents = e.without(c.Documents)
}

// without returns a copy of entries without those that match.
func (e *eraser) without(entries []receipt.Entry) []receipt.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry receipt.Entry) bool { return e.matches(entry.Key) })
}

func (e *eraser) matches(k receipt.Key) bool {
	return k.Slot != receipt.Tool && k.Slot != receipt.Closing && !k.ExplainsFrames() && e.match(k.Source, k.Name)
}
