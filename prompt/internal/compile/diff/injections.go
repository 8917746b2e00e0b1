package diff

import (
	"slices"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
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

func isDocument(in inject.Injection) bool { return in.Document != inject.Document{} }

// numberDocument makes e a passage of doc, and returns what its frame is to say.
func (p *planner) numberDocument(e *receipt.Entry, doc inject.Document) words.Origin {
	doc = inject.Document{Title: clip.Mend(doc.Title), Source: clip.Mend(doc.Source)}
	number := p.numberOf(doc)
	e.Document = &receipt.Document{Number: number, Title: doc.Title, Source: doc.Source}
	e.Introduces = number > p.ledger.Documents.Last
	e.Host = false
	if e.Slot == receipt.Note { // as an event it is shown once, whatever is found beside it
		id := digest.Of(e.ID)
		for _, m := range e.Media {
			id = id.Text(m.Data).Text(m.URL)
		}
		e.ID = id.Hex()
	}
	// The frame names no namespace, so that a passage reads the same under each.
	return words.Origin{Source: e.Source, Number: number, Title: doc.Title, Location: doc.Source}
}

func (p *planner) numberOf(doc inject.Document) int {
	if number := p.ledger.Documents.Number(doc); number > 0 {
		return number
	}
	if p.numbers == nil {
		p.numbers = map[inject.Document]int{}
	}
	if p.numbers[doc] == 0 {
		p.numbers[doc] = p.ledger.Documents.Last + len(p.numbers) + 1
	}
	return p.numbers[doc]
}

// showsDocument reports whether the model can see e, a persistent document, under any
// namespace of its source, or is about to.
func (p *planner) showsDocument(e *receipt.Entry) bool {
	for i := range p.Entries {
		if added := &p.Entries[i]; added.ID == e.ID && added.Text == e.Text && !added.Hidden {
			return true
		}
	}
	for _, u := range p.ledger.Units {
		if u.Source == e.Source && u.Slot == receipt.Note && u.HasShown(e) {
			return true
		}
	}
	return false
}
