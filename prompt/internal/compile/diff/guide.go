package diff

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/system"
)

// explainFrames adds to the wanted sections what the conversation's frames need and the
// host has not said: the guide to the compiler's own tags, and a list of any further tags.
func (p *planner) explainFrames() {
	if p.in.Importing {
		return
	}
	needsGuide := !p.explains(escape.InjectedContext)
	further := slices.DeleteFunc(words.ExtraTags(p.Base.Tags), p.explains)
	hasFrames := p.in.NeedsGuide || len(p.want.injections) > 0 || p.hasShown(receipt.GuideSection) || p.hasShown(receipt.TagsSection)
	if !hasFrames {
		p.Unexplained = further
		if needsGuide {
			p.Unexplained = append(further, words.Tags()...)
		}
		return
	}
	if needsGuide {
		p.addOwnSection(receipt.GuideSection, system.Guide().Text.String())
	}
	if len(further) > 0 {
		p.addOwnSection(receipt.TagsSection, words.FurtherTags(further))
	}
}

// addOwnSection adds a section after the fixed ones, since many conversations share it.
// Unlike them it is appended if it comes late.
func (p *planner) addOwnSection(name, text string) {
	if p.Held && !p.isNew && !p.hasShown(name) {
		return
	}
	sections := p.want.sections
	at := slices.IndexFunc(sections, func(s section) bool { return s.live })
	if at < 0 {
		at = len(sections)
	}
	own := receipt.PinnedSection{Key: receipt.Key{Slot: receipt.Section, Name: name}, Text: text, Host: true}
	own.Apart = at > 0 && sections[at-1].Apart
	// The list of tags grows with a conversation. As a live section, it keeps the cache
	// of the fixed ones through the rebase that takes it into the system prompt.
	p.want.sections = slices.Insert(sections, at, section{PinnedSection: own, live: name == receipt.TagsSection})
}

// hasShown reports whether the base, or a change to it, has the named section.
func (p *planner) hasShown(name string) bool {
	key := receipt.Key{Slot: receipt.Section, Name: name}
	isInBase := func(s receipt.PinnedSection) bool { return s.Key == key }
	isAppended := func(e receipt.Entry) bool { return e.Key == key }
	return !p.isNew && (slices.ContainsFunc(p.Base.Sections, isInBase) || slices.ContainsFunc(p.ledger.Changes, isAppended))
}

// explains reports whether one of the host's sections speaks of a tag, under any name and in any words.
func (p *planner) explains(tag escape.Tag) bool {
	opening := "<" + string(tag) + ">"
	return slices.ContainsFunc(p.want.sections, func(s section) bool { return s.Slot == receipt.Section && strings.Contains(s.Text, opening) })
}

// LeavesUnexplained reports whether the plan lacks the guide that frames of these tags need.
func (p *Plan) LeavesUnexplained(frames []escape.Tag) bool {
	canAdd := !p.Held || p.NewBase != ""
	return canAdd && slices.ContainsFunc(frames, func(tag escape.Tag) bool { return slices.Contains(p.Unexplained, tag) })
}
