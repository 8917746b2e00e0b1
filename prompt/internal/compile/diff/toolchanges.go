package diff

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// A ShownTool is a tool that the model has been shown.
type ShownTool struct {
	// First is its first definition.
	First *receipt.PinnedTool
	// Now is its newest definition.
	Now       *receipt.PinnedTool
	Removed   bool
	redefined bool
}

// showTools returns the tools of base after the tool changes among entries.
func showTools(base *receipt.Base, entries []receipt.Entry) []ShownTool {
	shown := make([]ShownTool, len(base.Tools))
	for i := range base.Tools {
		shown[i] = ShownTool{First: &base.Tools[i], Now: &base.Tools[i]}
	}
	return applyChanges(shown, entries)
}

func applyChanges(shown []ShownTool, entries []receipt.Entry) []ShownTool {
	var position map[string]int
	for _, e := range entries {
		if e.Slot != receipt.Tool {
			continue
		}
		if position == nil {
			position = positions(shown)
		}
		switch i, known := position[e.Tool.Name]; {
		case !known && !e.Tool.Defined():
		case !known:
			position[e.Tool.Name] = len(shown)
			shown = append(shown, ShownTool{First: e.Tool, Now: e.Tool})
		case !e.Tool.Defined():
			shown[i].Removed = e.Gone
		default:
			shown[i] = ShownTool{First: shown[i].First, Now: e.Tool, redefined: e.Redefines}
		}
	}
	return shown
}

func positions(shown []ShownTool) map[string]int {
	position := make(map[string]int, len(shown))
	for i, t := range shown {
		position[t.Now.Name] = i
	}
	return position
}

// changeTools appends the changes to the tools, or says why the tools must be declared anew.
func (p *planner) changeTools() *Reason {
	p.Tools = showTools(p.Base, p.ledger.Changes)
	if stale := p.staleTool(); stale != nil {
		return &Reason{Place: "tools", Source: "tool:" + stale.Given, Detail: "this release adapts it differently", Upgrade: true}
	}
	unwanted := positions(p.Tools)
	additions, reason := p.toolAdditions(unwanted)
	if reason != nil {
		return reason
	}
	for _, t := range p.Tools {
		// A deferred tool stays declared, since the model may have found it and it may return.
		if _, goes := unwanted[t.Now.Name]; !goes || t.Removed || t.Now.Deferred {
			continue
		}
		if !p.Model.Traits.RemovesTools || t.Now.Builtin {
			return cannotAppend(t.Now, "removed")
		}
		p.add(receipt.Entry{Key: receipt.Key{Slot: receipt.Tool, Name: t.Now.Given}, Tool: t.Now.Reference(), Gone: true})
	}
	for _, e := range additions {
		p.add(e)
	}
	p.Tools = applyChanges(p.Tools, p.Entries)
	for _, n := range p.want.toolNotices {
		n.Replayed = len(p.Entries) == 0
		p.Notices = append(p.Notices, n)
	}
	return nil
}

// staleTool returns a definition that an earlier release adapted to the provider
// differently than this one does, or nil. Only the first request after an upgrade looks.
func (p *planner) staleTool() *receipt.PinnedTool {
	adapter, adapts := p.Model.Format.(wire.ToolAdapter)
	if !adapts || !p.ledger.JustUpgraded() {
		return nil
	}
	today := map[string]history.Tool{} // by the digest of the host's definition
	for _, t := range p.want.tools {
		today[t.Sum] = t.Tool
	}
	for _, shown := range p.Tools {
		for _, sent := range [...]*receipt.PinnedTool{shown.First, shown.Now} {
			now, isOffered := today[sent.Sum]
			if !isOffered { // it is still in the prompt, so the provider must still take it
				adapted, _ := adapter.AdaptTools(p.Model, []history.Tool{sent.Tool})
				if len(adapted) > 0 {
					now = adapted[0]
				}
			}
			if !sameDefinition(&sent.Tool, &now) {
				return sent
			}
		}
	}
	return nil
}

// toolAdditions returns the entries that add, redefine or restore tools. It takes
// each wanted tool out of shown, which has the positions of p.Tools by name.
func (p *planner) toolAdditions(shown map[string]int) ([]receipt.Entry, *Reason) {
	traits := &p.Model.Traits
	// A prompt that began without tools lacks the provider's preamble about them.
	canAdd := traits.AddsTools && len(p.Base.Tools) > 0
	hasDeferred := slices.ContainsFunc(p.Tools, func(t ShownTool) bool { return t.Now.Deferred })
	declared := len(p.Tools)
	var additions []receipt.Entry
	for i := range p.want.tools {
		tool := &p.want.tools[i]
		e := receipt.Entry{Key: receipt.Key{Slot: receipt.Tool, Name: tool.Given}, Tool: tool}
		at, known := shown[tool.Name]
		delete(shown, tool.Name)
		switch {
		case !known:
			declared++
			// A deferred tool is outside the prefix, so it can join others like it at no cost.
			joinsDeferred := tool.Deferred && hasDeferred
			if !joinsDeferred && (!canAdd || tool.Deferred) || tool.Builtin || traits.MaxTools > 0 && declared > traits.MaxTools {
				return nil, cannotAppend(tool, "added")
			}
		case p.Tools[at].Now.Sum != tool.Sum:
			if !traits.RedefinesTools || tool.Builtin || tool.Deferred || p.Tools[at].Now.Deferred {
				return nil, cannotAppend(tool, "redefined")
			}
			e.Redefines = true
		case !p.Tools[at].Removed:
			continue
		case p.Tools[at].redefined:
			e.Tool = p.Tools[at].Now
			e.Redefines = true
		default:
			e.Tool = tool.Reference()
		}
		additions = append(additions, e)
	}
	return additions, nil
}

func cannotAppend(t *receipt.PinnedTool, change string) *Reason {
	return &Reason{Place: "tools", Source: "tool:" + t.Given, Detail: "it was " + change + ", which cannot be appended on this model"}
}
