package diff

import (
	"slices"
	"strings"

	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// addInjections appends what modules say that the model has not seen, and records
// any other change of their state.
func (p *planner) addInjections() {
	p.withdraw()
	updated := map[receipt.Key]bool{} // by an appended change to the system prompt
	for _, e := range p.Entries {
		if e.Slot == receipt.System {
			updated[e.Key] = true
		}
	}
	for _, e := range p.want.injections {
		if updated[e.Key] {
			continue
		}
		if p.canExpire(&e) {
			e.Slot = receipt.Expiring
			p.add(e)
			continue
		}
		u := p.ledger.Unit(e.Key)
		e.Hidden = p.isVisible(u, &e)
		if !e.Hidden {
			p.asChange(&e, u)
		}
		if !e.Hidden || e.Stands || e.Slot.IsState() && !receipt.Same(u.Known, p.want.byKey[e.Key]) {
			p.add(e)
		}
	}
	p.markOldNotices()
}

// canExpire reports whether e can be a system message that lasts for one request, which
// costs neither cache nor thinking. Such a message has the operator's authority.
func (p *planner) canExpire(e *receipt.Entry) bool {
	isHostsText := e.Host && e.Document == nil
	return e.Slot == receipt.After && isHostsText && !e.Stands && p.Model.Traits.ExpiresSystem
}

// isVisible reports whether the model can already see e, and all else that is
// wanted under the key of u, the unit of e.
func (p *planner) isVisible(u *replay.Unit, e *receipt.Entry) bool {
	switch {
	case e.ID != "" && e.Document != nil:
		return p.showsDocument(e)
	case e.ID != "":
		return u.HasShown(e)
	case u.Carried != nil && u.CarriedAt > u.ShownAt:
		return receipt.Same(u.Carried, p.want.byKey[u.Key])
	case u.Slot == receipt.System: // the base or an appended change shows it
		return true
	case u.Slot.PerRequest() && (!p.Model.Traits.BindsThinking || u.ShownAt < p.ledger.LoopStart):
		return false
	}
	return receipt.Same(u.Shown, p.want.byKey[u.Key])
}

// withdraw records the state that modules no longer give, and tells the model of any that it has seen.
func (p *planner) withdraw() {
	for _, u := range p.ledger.Units {
		switch {
		case !u.Slot.IsState() || p.want.byKey[u.Key] != nil || p.revokes(u.Key):
		case u.Slot == receipt.State && receipt.Holds(u.Shown):
			hasNamespaces := slices.ContainsFunc(p.want.injections, func(e receipt.Entry) bool { return e.Source == u.Source && e.Name != "" })
			text := words.Withdrawal(u.Source, u.Name, u.Shown[0].Text, hasNamespaces)
			p.add(receipt.Entry{Key: u.Key, Gone: true, Host: true, Text: text})
		case u.Slot == receipt.Stale && receipt.Holds(u.Shown):
			p.add(receipt.Entry{Key: u.Key, Gone: true, Host: true, Text: words.Refreshed(u.Source)})
		case receipt.Holds(u.Known):
			p.add(receipt.Entry{Key: u.Key, Gone: true, Hidden: true})
		}
	}
}

// markOldNotices marks as replayed each notice about an injection that this
// request does not append, since an earlier request has reported it.
func (p *planner) markOldNotices() {
	if p.NewBase != "" || len(p.Notices) == 0 {
		return
	}
	appended := map[string]bool{}
	for _, e := range p.Entries {
		if !e.Hidden {
			appended[e.Label()] = true
		}
	}
	for i := range p.Notices {
		n := &p.Notices[i]
		if strings.HasPrefix(n.Source, "module:") && n.Level != wire.Advice && n.Code != wire.BlockDropped && n.Code != wire.NoRoom {
			n.Replayed = !appended[n.Source]
		}
	}
}
