package diff

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/system"
)

// addGuide adds the guide to the wanted sections if the conversation has frames and
// nothing explains them. The guide then stays for as long as the base does.
func (p *planner) addGuide() {
	sections := p.want.sections
	isAppended := func(e receipt.Entry) bool { return e.Key == receipt.Guide() }
	isInBase := func(s receipt.PinnedSection) bool { return s.Key == receipt.Guide() }
	wasShown := !p.isNew && (slices.ContainsFunc(p.Base.Sections, isInBase) || slices.ContainsFunc(p.ledger.Changes, isAppended))
	switch {
	case p.explains(escape.InjectedContext) || p.in.Importing:
		return
	case wasShown:
	case p.Held && !p.isNew: // nothing can be appended
		return
	case !p.in.NeedsGuide && len(p.want.injections) == 0:
		p.Unexplained = slices.DeleteFunc(slices.Clone(p.Base.Tags), p.explains)
		return
	}

	// The guide is the same in every conversation, so it goes with the fixed sections.
	at := slices.IndexFunc(sections, func(s section) bool { return s.live })
	if at < 0 {
		at = len(sections)
	}
	guide := receipt.PinnedSection{Key: receipt.Guide(), Text: system.Guide().Text.String(), Host: true, Apart: at > 0 && sections[at-1].Apart}
	p.want.sections = slices.Insert(sections, at, section{PinnedSection: guide})
}

// explains reports whether one of the host's sections speaks of a tag, under any name and in any words.
func (p *planner) explains(tag escape.Tag) bool {
	opening := "<" + string(tag) + ">"
	return slices.ContainsFunc(p.want.sections, func(s section) bool { return s.Slot == receipt.Section && strings.Contains(s.Text, opening) })
}

// LeavesUnexplained reports whether the plan lacks the guide that frames of these tags need.
func (p *Plan) LeavesUnexplained(frames []escape.Tag) bool {
	return slices.ContainsFunc(frames, func(tag escape.Tag) bool { return slices.Contains(p.Unexplained, tag) })
}
