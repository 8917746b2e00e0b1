package cache

import (
	"slices"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// There are three kinds of cache. One matches any prefix of tokens. One is
// written at markers, and searched for some way back from each. One adds a
// breakpoint of its own to the markers, and is searched at the ends of messages.
func matchesTokens(c wire.CacheRules) bool { return c.Automatic && c.Markers == 0 }
func looksBack(c wire.CacheRules) bool     { return !c.Automatic && c.Markers > 0 }

// lifetime returns the model's lifetime for a marker that asks for ttl.
func (r *request) lifetime(ttl time.Duration) wire.Lifetime {
	choices := r.model.Cache.Lifetimes
	if len(choices) == 0 {
		return wire.Lifetime{WritePrice: 1}
	}
	if ttl == 0 {
		ttl = r.outline.TTL
	}
	return choices[max(slices.IndexFunc(choices, func(l wire.Lifetime) bool { return l.TTL == ttl }), 0)]
}

func (r *request) shortest() time.Duration { return r.lifetime(-1).TTL }

// billTokens reads the longest known prefix, and stores every prefix.
func (s *store) billTokens(r *request) Bill {
	rules, life := r.model.Cache, r.lifetime(0)
	var bill Bill
	visit := func(key digest.Sum, tokens int) {
		if tokens >= rules.MinTokens {
			if s.has(key) {
				bill.Read = tokens
			}
			s.keep(key, life.TTL)
		}
	}
	var key digest.Sum
	for i := range r.blocks {
		b := &r.blocks[i]
		for _, p := range b.pieces {
			visit(key.Text(string(b.role)).Sum(p.sum), r.before(i)+p.tokens)
		}
		key = b.key
		if b.kind != kindSettings {
			visit(key, b.end)
		}
	}
	if rules.Step > 0 {
		bill.Read -= bill.Read % rules.Step
	}
	if end := r.before(len(r.blocks)); end >= rules.MinTokens {
		bill.Written = end - bill.Read
		bill.Cost = float64(bill.Written) * max(life.WritePrice, 1)
	}
	return bill
}

// billBreakpoints reads the longest prefix that the provider finds, and writes
// the rest up to the last breakpoint. Cost is that of the writes alone.
func (s *store) billBreakpoints(r *request) Bill {
	var bill Bill
	rules := r.model.Cache
	reads, writes := r.breakpoints()
	for _, i := range slices.Backward(reads) {
		if e, _, alive := s.find(r.blocks[i].key); alive {
			bill.Read = r.blocks[i].end
			if rules.Automatic {
				e.ttl = r.shortest() // a read does not restart a long lifetime
			}
			s.keep(r.blocks[i].key, e.ttl)
			break
		}
	}

	// A token is billed once, at the dearest write that covers it.
	paid, price := bill.Read, 0.0
	for n, i := range slices.Backward(writes) {
		b := &r.blocks[i]
		if b.end < rules.MinTokens {
			break
		}
		life, from := r.lifetime(b.ttl), 0
		if n > 0 && r.blocks[writes[n-1]].end >= rules.MinTokens {
			from = r.blocks[writes[n-1]].end
		}
		price = max(price, life.WritePrice)
		tokens := max(b.end-max(from, paid), 0)
		bill.Written += tokens
		bill.Cost += float64(tokens) * price

		e, _, alive := s.find(b.key)
		switch {
		case !rules.Automatic || !alive:
			s.keep(b.key, life.TTL)
		case life.TTL > e.ttl: // a longer lifetime is a new write of the whole prefix
			again := min(b.end, paid) - (paid - bill.Read)
			if again > 0 {
				bill.Read, bill.Written, bill.Cost = bill.Read-again, bill.Written+again, bill.Cost+float64(again)*price
			}
			s.keep(b.key, life.TTL)
		default:
			s.keep(b.key, r.shortest())
		}
	}
	return bill
}

// markers returns the indexes of the marked blocks.
func (r *request) markers() []int {
	var marked []int
	for i := range r.blocks {
		if r.blocks[i].marked {
			marked = append(marked, i)
		}
	}
	return marked
}

// breakpoints returns the blocks at which the cache is searched and written, in order.
func (r *request) breakpoints() (reads, writes []int) {
	rules, marked := r.model.Cache, r.markers()
	if rules.Markers == 0 {
		return nil, nil
	}
	writes = latest(marked, rules.Markers)
	if looksBack(rules) {
		for _, i := range writes {
			reads = append(reads, r.window(i)...)
		}
		return sorted(reads), writes
	}

	const oldestRead, latestRead = 2, 50
	reads = slices.Concat(marked[:min(len(marked), oldestRead)], latest(marked, latestRead))
	if endings, opening := r.endings(); !r.outline.Explicit && len(endings) > 0 {
		const markersBesideOwn, earlierEndings = 3, 20
		writes = slices.Concat(latest(writes, markersBesideOwn), latest(endings, 1))
		reads = slices.Concat(reads, opening, latest(endings, 1+earlierEndings))
	}
	return sorted(reads), sorted(writes)
}

// window returns the blocks that are searched from the marker on block i.
func (r *request) window(i int) []int {
	var window []int
	for positions, last := 0, kindSettings; i >= 0; i-- {
		b := &r.blocks[i]
		if b.kind == kindSettings {
			continue
		}
		if !r.outline.JoinsRuns || b.kind != last || b.kind != history.KindCall && b.kind != history.KindResult {
			positions++
		}
		if positions > max(r.model.Cache.LookBack, 1) {
			break
		}
		window, last = append(window, i), b.kind
	}
	return window
}

// endings returns the blocks at which the provider may put its own breakpoint:
// the ends of user messages, of runs of results, and of the opening instructions.
func (r *request) endings() (endings, opening []int) {
	for i := range r.blocks {
		b, next := &r.blocks[i], &block{content: &content{}, section: wire.SectionMessages, opens: true}
		if i+1 < len(r.blocks) {
			next = &r.blocks[i+1]
		}
		switch {
		case b.kind == kindSettings:
		case b.section == wire.SectionSystem && next.section != wire.SectionSystem:
			endings, opening = append(endings, i), []int{i}
		case b.role == history.RoleUser && next.opens, b.kind == history.KindResult && next.kind != history.KindResult:
			endings = append(endings, i)
		}
	}
	return endings, opening
}

func latest(list []int, n int) []int { return list[max(len(list)-n, 0):] }

func sorted(list []int) []int { return slices.Compact(slices.Sorted(slices.Values(list))) }
