package diff

import (
	"slices"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// An Optional is an injection that the request shows anew, and could do without.
type Optional struct {
	*receipt.Entry
	// Index identifies it in given.Input.LeftOut.
	Index int
}

// Optional lists the new injections of modules that are not required. It lacks the
// few lines of a change, and stet's own notices.
func (p *Plan) Optional() []Optional {
	appended := map[string]bool{}
	changed := map[receipt.Key]bool{}
	for _, e := range p.Entries {
		if !e.Hidden && e.Change == "" {
			appended[e.Text] = true
			changed[e.Key] = true
		}
	}
	var optional []Optional
	for i := range p.offered {
		e := &p.offered[i]
		isNew := appended[e.Text] || e.Slot == receipt.System && (p.NewBase != "" || changed[e.Key])
		if isNew && e.Slot != receipt.Stale && !p.required[e.Source] {
			optional = append(optional, Optional{e, i})
		}
	}
	return optional
}

// leaveOut takes what has no room out of the wanted injections. State that is left out
// is withdrawn like any other, so the model never takes an older copy for the newest.
func (p *planner) leaveOut() {
	p.offered = p.want.injections
	p.required = map[string]bool{}
	for _, result := range p.in.Context {
		if result.Required {
			p.required[clip.Mend(result.Source)] = true
		}
	}
	if len(p.in.LeftOut) == 0 {
		return
	}

	partial := p.partlyShown()
	p.want.injections = nil
	for i, e := range p.offered {
		keep := !p.in.LeftOut[i]
		if shown := partial[e.Key]; shown != nil && e.ID == "" {
			keep = has(shown, e)
		}
		if keep {
			p.want.injections = append(p.want.injections, e)
			continue
		}
		p.notice(wire.Repair, wire.NoRoom, e.Label(), "an injection of %d bytes and priority %d is left out, since the request would not fit "+
			"the model's window; inject less, or raise its priority", len(e.Text), e.Priority)
	}
}

// partlyShown returns what the model sees of each answer that it was shown in part, and
// that still does not fit. Such an answer stays as it is, or each request would repeat a part.
func (p *planner) partlyShown() map[receipt.Key][]receipt.Entry {
	answers := map[receipt.Key][]receipt.Entry{}
	for _, e := range p.offered {
		answers[e.Key] = append(answers[e.Key], e)
	}
	partial := map[receipt.Key][]receipt.Entry{}
	for i := range p.in.LeftOut {
		key := p.offered[i].Key
		shown := p.ledger.Unit(key).Shown
		isGone := func(e receipt.Entry) bool { return !has(answers[key], e) }
		if _, isKnown := partial[key]; isKnown {
			continue
		}
		partial[key] = nil
		if !key.Slot.PerRequest() && !slices.ContainsFunc(shown, isGone) {
			partial[key] = shown
		}
	}
	return partial
}

func has(entries []receipt.Entry, e receipt.Entry) bool {
	return slices.ContainsFunc(entries, func(other receipt.Entry) bool { return other.Text == e.Text })
}
