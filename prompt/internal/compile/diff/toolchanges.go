package diff

import (
	"slices"

	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// A ShownTool is a tool that the model has been shown.
type ShownTool struct {
	// First is its first definition, and Now its newest.
	First, Now *receipt.PinnedTool
	Removed    bool
	redefined  bool
}

func showTools(base *receipt.Base, changes []receipt.Entry) []ShownTool {
	shown := make([]ShownTool, len(base.Tools))
	for i := range base.Tools {
		shown[i] = ShownTool{First: &base.Tools[i], Now: &base.Tools[i]}
	}
	for _, e := range changes {
		if e.Slot == receipt.Tool {
			shown = applyChange(shown, e)
		}
	}
	return shown
}

func applyChange(shown []ShownTool, e receipt.Entry) []ShownTool {
	i := slices.IndexFunc(shown, func(t ShownTool) bool { return t.Now.Name == e.Tool.Name })
	switch {
	case i < 0 && !e.Tool.Defined():
	case i < 0:
		return append(shown, ShownTool{First: e.Tool, Now: e.Tool})
	case !e.Tool.Defined():
		shown[i].Removed = e.Gone
	default:
		shown[i].Now, shown[i].Removed, shown[i].redefined = e.Tool, false, e.Redefines
	}
	return shown
}

func (p *Plan) changeTools(l *replay.Ledger, w *wanted) *Reason {
	p.Tools = showTools(p.Base, l.Changes)
	traits := &p.Base.Traits
	index := make(map[string]int, len(p.Tools))
	for i, t := range p.Tools {
		index[t.Now.Name] = i
	}
	cannot := func(t *receipt.PinnedTool, what string) *Reason {
		return &Reason{"tools", "tool:" + t.Given, "it was " + what + ", which cannot be appended on this model"}
	}

	var added []receipt.Entry
	declared := len(p.Tools)
	for i := range w.tools {
		tool := &w.tools[i]
		e := receipt.Entry{Key: receipt.Key{Slot: receipt.Tool, Name: tool.Given}, Tool: tool}
		at, known := index[tool.Name]
		delete(index, tool.Name)
		switch {
		case !known:
			// A prompt that began without tools lacks the provider's preamble about them.
			if declared++; !traits.AddsTools || len(p.Base.Tools) == 0 || tool.Builtin || traits.MaxTools > 0 && declared > traits.MaxTools {
				return cannot(tool, "added")
			}
		case p.Tools[at].Now.Sum != tool.Sum:
			if e.Redefines = true; !traits.RedefinesTools || tool.Builtin {
				return cannot(tool, "redefined")
			}
		case p.Tools[at].Removed && p.Tools[at].redefined:
			e.Tool, e.Redefines = p.Tools[at].Now, true
		case p.Tools[at].Removed:
			e.Tool = tool.Reference()
		default:
			continue
		}
		added = append(added, e)
	}
	for _, t := range p.Tools {
		if _, unwanted := index[t.Now.Name]; unwanted && !t.Removed {
			if !traits.RemovesTools || t.Now.Builtin {
				return cannot(t.Now, "removed")
			}
			p.Entries = append(p.Entries, receipt.Entry{Key: receipt.Key{Slot: receipt.Tool, Name: t.Now.Given}, Tool: t.Now.Reference(), Gone: true})
		}
	}
	p.Entries = append(p.Entries, added...)
	for _, e := range p.Entries {
		p.Tools = applyChange(p.Tools, e)
	}
	for _, n := range w.toolNotices {
		n.Replayed = len(p.Entries) == 0
		p.Notices = append(p.Notices, n)
	}
	return nil
}

// Defer undoes the plan's additions, for a request to which nothing can be
// appended. What they say of modules' state is still recorded.
func (p *Plan) Defer(l *replay.Ledger) {
	p.Entries = slices.DeleteFunc(p.Entries, func(e receipt.Entry) bool { return !isState(e.Slot) })
	for i := range p.Entries {
		p.Entries[i].Hidden = true
	}
	if p.NewBase == "" {
		p.Tools = showTools(p.Base, l.Changes)
	}
}
