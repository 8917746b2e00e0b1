package diff

import (
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/system"
)

// indexSection names the section that lists deferred tools.
const indexSection = "deferred-tools"

// withDeferral returns the host's tools with what the deferred ones need: the
// provider's tool search, or else an index and two tools of stet's own. These stay
// for as long as the base does, so a server that disconnects costs no cache.
func (p *planner) withDeferral() (tools []history.Tool, index system.Section) {
	in := p.in
	var shown []ShownTool
	if !p.isNew {
		shown = showTools(p.Base, p.ledger.Changes)
	}
	wasUsed := slices.ContainsFunc(shown, func(t ShownTool) bool { return t.Now.Deferred || t.Now.Given == words.CallTool })
	if !wasUsed && !slices.ContainsFunc(in.Tools, func(t history.Tool) bool { return t.Deferred }) {
		return in.Tools, system.Section{}
	}

	tools = slices.Clone(in.Tools)
	for i := range tools {
		t := &tools[i]
		if !t.Builtin && t.Issuer != "" && t.Issuer != p.Model.Issuer() {
			t.Raw = "" // it says how another provider found the tool
		}
		// An index can neither run a provider's tool nor keep a result from being escaped.
		t.Deferred = t.Deferred && !t.Builtin && !t.Verbatim
	}
	if p.Model.Traits.SearchesTools {
		return p.withSearch(tools, shown), system.Section{}
	}
	return withIndex(tools)
}

func (p *planner) withSearch(tools []history.Tool, shown []ShownTool) []history.Tool {
	all := slices.DeleteFunc(slices.Clone(tools), func(t history.Tool) bool {
		return t.Builtin && t.Issuer != "" && t.Issuer != p.Model.Issuer()
	})
	for _, t := range shown {
		if t.Now.Deferred {
			all = append(all, t.Now.Tool)
		}
	}
	if search, needed := codec.BuiltinOf(p.Model.Format).SearchTool(all); needed {
		return append(tools, search)
	}
	return tools
}

func withIndex(tools []history.Tool) ([]history.Tool, system.Section) {
	var eager, deferred []history.Tool
	for _, t := range tools {
		if t.Deferred {
			deferred = append(deferred, t)
		} else {
			eager = append(eager, t)
		}
	}
	slices.SortStableFunc(deferred, func(a, b history.Tool) int { return strings.Compare(a.Name, b.Name) })
	return append(eager, words.DeferralTools()...), system.Section{Name: indexSection, Text: words.ToolIndex(deferred), Live: true}
}
