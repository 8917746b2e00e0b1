package diff

import (
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// indexSection names the section that lists deferred tools.
const indexSection = "deferred-tools"

// withDeferral returns the host's input with what its deferred tools need: the
// provider's tool search, or else an index and two tools of stet's own. These stay
// for as long as the base does, so a server that disconnects costs no cache.
func (p *planner) withDeferral(in *Input) *Input {
	var shown []ShownTool
	if p.Base.Tools != nil || p.Base.Sections != nil { // not a new base
		shown = showTools(p.Base, p.ledger.Changes)
	}
	wasUsed := slices.ContainsFunc(shown, func(t ShownTool) bool { return t.Now.Deferred || t.Now.Given == words.CallTool })
	if !wasUsed && !slices.ContainsFunc(in.Tools, func(t history.Tool) bool { return t.Deferred }) {
		return in
	}

	out := *in
	out.Tools = slices.Clone(in.Tools)
	for i := range out.Tools {
		t := &out.Tools[i]
		if !t.Builtin && t.Issuer != "" && t.Issuer != p.Model.Issuer() {
			t.Raw = "" // it says how another provider found the tool
		}
		// An index can neither run a provider's tool nor keep a result from being escaped.
		t.Deferred = t.Deferred && !t.Builtin && !t.Verbatim
	}
	if searcher, ok := p.Model.Format.(wire.ToolSearcher); ok && p.Model.Traits.SearchesTools {
		p.addSearch(&out, searcher, shown)
	} else {
		p.addIndex(&out)
	}
	return &out
}

func (p *planner) addSearch(in *Input, searcher wire.ToolSearcher, shown []ShownTool) {
	all := slices.DeleteFunc(slices.Clone(in.Tools), func(t history.Tool) bool {
		return t.Builtin && t.Issuer != "" && t.Issuer != p.Model.Issuer()
	})
	for _, t := range shown {
		if t.Now.Deferred {
			all = append(all, t.Now.Tool)
		}
	}
	if search, needed := searcher.SearchTool(all); needed {
		in.Tools = append(in.Tools, search)
	}
}

func (p *planner) addIndex(in *Input) {
	var eager, deferred []history.Tool
	for _, t := range in.Tools {
		if t.Deferred {
			deferred = append(deferred, t)
		} else {
			eager = append(eager, t)
		}
	}
	slices.SortStableFunc(deferred, func(a, b history.Tool) int { return strings.Compare(a.Name, b.Name) })
	in.Tools = append(eager, words.DeferralTools()...)
	in.System = append(slices.Clip(in.System), system.Section{Name: indexSection, Text: words.ToolIndex(deferred), Live: true})
}
