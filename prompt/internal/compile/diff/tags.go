package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// neededTags returns the tags that the request must reserve beyond those of every
// conversation: the host's own, and the optional tags whose frames it shows.
func neededTags(l *replay.Ledger, in *given.Input) []escape.Tag {
	used := words.AddTagsOf(slices.Clone(l.OptionalTags), in.Closing)
	for i := range in.System {
		used = words.AddTagsOf(used, in.System[i].Text)
	}
	for _, result := range in.Context {
		for i := range result.Injections {
			used = words.AddTagsOf(used, result.Injections[i].Trusted)
		}
	}
	for _, u := range l.Units { // a module that fails keeps its state, also from before a fold
		for i := 0; u.Slot.IsState() && i < len(u.Known); i++ {
			used = replay.AddFramesOf(used, &u.Known[i])
		}
	}
	for _, answer := range l.Standing { // and so does an answer that stands
		for i := range answer.Entries {
			used = replay.AddFramesOf(used, &answer.Entries[i])
		}
	}
	slices.Sort(used)
	return slices.Concat(in.Tags, used)
}

// baseTags returns all the tags of a new base.
func baseTags(in *given.Input, needed []escape.Tag) []escape.Tag {
	tags := append(words.Tags(), in.Tags...)
	for _, tag := range needed {
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// reserve returns base with the tags that are needed and new to it, and those tags. A late
// tag needs a rebase only if stored text imitates it. That text was rendered for good, while
// the messages are escaped anew in each request.
func reserve(in *given.Input, l *replay.Ledger, base *receipt.Base) (*receipt.Base, []escape.Tag, *Reason) {
	tags := slices.DeleteFunc(neededTags(l, in), func(tag escape.Tag) bool { return slices.Contains(base.Tags, tag) })
	slices.Sort(tags)
	tags = slices.Compact(tags)
	switch {
	case l.JustUpgraded() && imitates(l, base, seal.New([]escape.Tag{}, controlTokens(in.Model))):
		return nil, nil, &Reason{Place: "system", Source: "stet", Detail: "untrusted text held a control token", Upgrade: true}
	case len(tags) == 0:
		return base, nil, nil
	case imitates(l, base, seal.New(tags, nil)):
		return nil, nil, LateTag(tags)
	}
	extended := *base
	extended.Tags = slices.Concat(base.Tags, tags)
	return &extended, tags, nil
}

// LateTag explains why earlier text has to change for tags that are newly reserved.
func LateTag(tags []escape.Tag) *Reason {
	detail := fmt.Sprintf("earlier text imitates a newly reserved tag, one of %q; prompt.Tags reserves it from the start", tags)
	return &Reason{Place: "system", Source: "host", Detail: detail}
}

// imitates reports whether z would escape any of the untrusted text that is stored under base.
func imitates(l *replay.Ledger, base *receipt.Base, z seal.Sealer) bool {
	changes := func(text string) bool { return z.Again(text, nil) != text }
	for _, s := range base.Sections {
		if !s.Host && changes(s.Text) {
			return true
		}
	}
	toolChanges := func(t *receipt.PinnedTool) bool {
		schema := jsonx.Value(t.Schema)
		return changes(t.Description) || jsonx.MapStrings(schema, func(s string) string { return z.Again(s, nil) }) != schema
	}
	for i := range base.Tools {
		if toolChanges(&base.Tools[i]) {
			return true
		}
	}
	for _, i := range l.Valid {
		for _, e := range l.Items[i].Receipt.Entries {
			text := e.Text
			e.Reescape(z)
			if e.Text != text || e.Tool != nil && toolChanges(e.Tool) {
				return true
			}
		}
	}
	return false
}

// closedModel matches the ids of models whose weights only their makers run. Their
// APIs never read a control token in a message.
var closedModel = regexp.MustCompile(`(?i)claude|gpt-?\d|(^|/)o\d|codex|gemini|grok|sonar|amazon\.(nova|titan)`)

// controlTokens returns the tokens of the model's chat template that untrusted text must
// not spell. A model that may be open gets the common ones.
func controlTokens(model *wire.Model) []string {
	if tokens := seal.FamilyTokens(model.ID); tokens != nil {
		return tokens
	}
	selfHosted := model.Server == "llama.cpp" || model.Server == "ollama" || model.Server == "vllm" // under any alias
	knownToItsMaker := !model.Unknown && (model.Server == "" || model.Server == "azure")
	if !selfHosted && (knownToItsMaker || closedModel.MatchString(model.ID)) {
		return nil
	}
	return seal.CommonTokens()
}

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
