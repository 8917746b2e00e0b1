package diff

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
)

// neededTags returns the tags that the request must reserve beyond those of every
// conversation: the host's own, and the one-word tags whose frames it shows.
func neededTags(l *replay.Ledger, in *given.Input) []escape.Tag {
	used := words.AddOneWordTags(slices.Clone(l.OneWordTags), in.Closing.String())
	for i := range in.System {
		used = words.AddOneWordTags(used, in.System[i].Text.String())
	}
	for _, result := range in.Context {
		for i := range result.Injections {
			used = words.AddOneWordTags(used, result.Injections[i].Trusted.String())
		}
	}
	for _, u := range l.Units { // a module that fails keeps its state, also from before a fold
		for i := 0; isState(u.Slot) && i < len(u.Known); i++ {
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

// recordFrames notes on e which tags the host itself wrote in it, of those that not
// every conversation reserves. Escaping e again will then leave them alone.
func (p *planner) recordFrames(e *receipt.Entry, hostText string) {
	if hostText == "" {
		return
	}
	for _, tag := range p.ExtraTags {
		if strings.Contains(hostText, "<"+string(tag)) && !slices.Contains(e.Frames, tag) {
			e.Frames = append(e.Frames, tag)
		}
	}
}
