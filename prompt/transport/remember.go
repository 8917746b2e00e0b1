package transport

import (
	"cmp"
	"context"
	"slices"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A thread is what the stored records say about the host's request.
type thread struct {
	system systemPrompt
	// key goes on frames. id and after are those of the record that the next reply will get.
	key, id, after digest.Sum
	// found has the places of the replies that have a record.
	found []place
	// userSpoke says that the user has spoken since the newest receipt.
	userSpoke bool
	// open says that the next reply is to be stored.
	open bool
}

// A place is where a stored reply stands in the host's request, or stood.
type place struct {
	// start and end bound the host's messages that are a copy of it, which may be none.
	start, end int
	// match has no blocks if the host has put another reply there.
	match
	// answered has the text for each stored call that the host has dropped, and still has the result of.
	answered  map[*block]string
	receipt   string
	userSpoke bool
}

// newThread returns the thread of a request that has no records.
func (x *exchange) newThread() *thread {
	t := &thread{system: x.host.systemPrompt(), userSpoke: true}
	t.id = digest.Of(x.conversation, x.host.model.Issuer(), x.host.model.ID).Sum(t.system.sum)
	t.key = t.id
	opening := 0 // counts the blocks before the first reply
	for i := range x.host.outline.Blocks {
		b := &x.host.outline.Blocks[i]
		if opening > 0 && (b.IsReply() || b.Kind == history.KindResult) {
			break
		}
		if b.IsInput() {
			t.id = t.id.Sum(contentSum(b.Value))
			if opening++; opening == 1 {
				t.key = t.id
			}
		}
	}
	t.after = t.key
	return t
}

// load finds the stored replies of a request.
func (x *exchange) load(t *thread) error {
	messages := x.host.messages()
	var records archive
	// A first request has no reply to look for, however many side requests came before it.
	if slices.ContainsFunc(messages, func(m message) bool { return m.isReply() || m.opensWithResult() }) {
		var texts []string
		err := x.useStore(x.ctx, func(ctx context.Context, store Store) (err error) {
			texts, err = loadThread(ctx, store, x.conversation, t.id.Hex())
			return err
		})
		if err != nil {
			return err
		}
		if records, err = x.host.readRecords(texts, t.id.Hex(), t.system.sum); err != nil {
			x.logger.Warn("stet: some stored replies cannot be read, and are not restored", "error", err)
		}
	}
	w := walk{request: x.host, thread: t, messages: messages, records: records, calls: map[string]int{}}
	for i := 0; i < len(messages); {
		end := endOfReply(messages, i)
		if end > i || messages[i].opensWithResult() && w.calls[w.pairKey(messages[i].blocks[0])] == 0 {
			w.passReply(i, end)
		}
		if end < len(messages) {
			w.passInput(messages[end])
		}
		i = end + 1
	}
	// A reply that continues the request's last words could not be told from them later.
	t.open = len(messages) > 0 && !messages[len(messages)-1].isReply()
	return nil
}

// A walk goes through the host's messages, and digests what a stored reply must have come after.
// That leaves out the calls and the thinking of earlier replies, since hosts drop them.
type walk struct {
	*request
	*thread
	messages []message
	records  archive
	position position
	// calls counts those of the newest reply that await a result, by pairKey.
	calls map[string]int
}

func (w *walk) passInput(m message) {
	for _, b := range m.blocks {
		if b.Section != wire.SectionMessages {
			continue
		}
		w.after = w.after.Text(string(b.Role)).Text(b.Label).Sum(contentSum(b.Value))
		switch key := w.pairKey(b); {
		case b.Kind == history.KindResult:
			w.position.results++
			w.calls[key] = max(w.calls[key]-1, 0)
		case b.Role == history.RoleUser:
			w.userSpoke = true
		}
	}
}

// passReply takes the host's copy of a reply, from start up to end. If those are equal, the
// host has dropped the whole reply and kept its results.
func (w *walk) passReply(start, end int) {
	host := newReply(w.messages[start:end])
	clear(w.calls)
	for _, b := range host.blocks {
		if b.Kind == history.KindCall {
			w.calls[w.pairKey(b)]++
		}
	}
	records := slices.Concat(w.records.old[w.position], w.records.byAfter[w.after.Hex()])
	p, isCopy := w.choose(records, host, end)
	if len(records) > 0 {
		p.start, p.end = start, end
		if p.receipt != "" {
			p.userSpoke, w.userSpoke = w.userSpoke, false
		}
		w.found = append(w.found, p)
	}
	for call := range p.answered {
		w.calls[w.pairKey(call)]++
	}

	// What followed a reply is not restored once the host has edited that reply.
	isFinal := end == len(w.messages) || !w.messages[end].opensWithResult()
	if edited := len(records) > 0 && !isCopy; edited || isFinal {
		w.after = w.after.Text(host.words())
		for _, b := range host.blocks {
			if edited && b.Kind == history.KindCall {
				w.after = w.after.Text(textIn(argumentsOf(b)))
			}
		}
	}
	if end > start {
		w.position.replies++
	}
}

// choose picks among the records of one place, and reports whether host is a copy of any.
// If it is not, the context that was given there still holds.
func (w *walk) choose(records []record, host reply, end int) (chosen place, isCopy bool) {
	stamps := w.system.stamps.Hex()
	best, bestStamps, inDoubt := -1, "", false
	for _, rec := range records {
		p, rank := place{receipt: rec.receipt}, 0
		if m, ok := compare(w.storedReply(rec), host); ok {
			if answered := w.answered(m, end); len(answered) > 0 || len(host.blocks) > 0 {
				p.match, p.answered, isCopy = m, answered, true
				rank = 2 * (1 + m.certainty + len(answered))
			}
		}
		if rec.stamps == stamps {
			rank++
		}
		if rank >= best { // of two that fit alike, the newer
			// Prompts that differ only in an id may be those of two agents.
			inDoubt = rank == best && (inDoubt || rec.stamps != bestStamps)
			chosen, best, bestStamps = p, rank, rec.stamps
		}
	}
	if inDoubt {
		return place{}, isCopy
	}
	return chosen, isCopy
}

// answered returns the stored calls that the host lacks, and whose results follow from message i.
func (w *walk) answered(m match, i int) map[*block]string {
	answered, results := map[*block]string{}, map[string]int{}
	for _, result := range resultsIn(w.messages[i:]) {
		results[w.pairKey(result)]++
	}
	for n, call := range m.stored.blocks {
		if key := w.pairKey(call); call.Kind == history.KindCall && m.copies[n] == nil && results[key] > w.calls[key] {
			results[key]--
			answered[call] = cmp.Or(w.records.calls[contentSum(call.Value).Hex()], string(call.Value))
		}
	}
	return answered
}

// storeReply goes on if the host cancels, since the host may already have all of the reply.
func (x *exchange) storeReply(sent *attempt, reply wire.Reply) {
	t := x.thread
	rec := record{thread: t.id.Hex(), after: t.after.Hex(), stamps: t.system.stamps.Hex(), reply: x.host.encodeReply(reply.Message)}
	rec.calls, rec.receipt = t.respelledCalls(sent.base), x.context.receipt()
	if rec.calls == "" && rec.receipt == "" && !x.host.storedReply(rec).isRestorable() {
		return
	}
	err := x.useStore(context.WithoutCancel(x.ctx), func(ctx context.Context, store Store) error {
		return store.Append(ctx, x.conversation, rec.String())
	})
	if err != nil {
		x.logger.Warn("stet: the reply cannot be stored", "error", err)
	}
}

// respelledCalls returns the calls of a record. Should the host drop them later, they
// must come back as they were sent, or the prefix would change.
func (t *thread) respelledCalls(sent *request) (calls jsonx.Value) {
	if len(t.found) == 0 {
		return ""
	}
	var last reply
	start, end := lastReply(sent.outline.Blocks)
	for i := start; i < end; i++ {
		last.blocks = append(last.blocks, &sent.outline.Blocks[i])
	}
	m, _ := compare(t.found[len(t.found)-1].stored, last)
	for i, own := range m.copies {
		if stored := m.stored.blocks[i]; own != nil && own.Kind == history.KindCall && own.Written != stored.Written {
			calls = calls.With(jsonx.Quote(string(own.Without("cache_control"))), contentSum(stored.Value).Hex())
		}
	}
	return calls
}

// remember finds what is to be added to the host's request: stored replies, and context.
func (x *exchange) remember() error {
	modules := x.required(x.ctx)
	named := x.conversation != "" && !x.host.outline.Partial
	if !named && modules == nil {
		return nil
	}
	x.thread = x.newThread()
	if named {
		if err := x.load(x.thread); err != nil {
			x.logger.Warn("stet: the conversation cannot be loaded, so nothing is restored", "error", err)
			named = false
		}
	}
	if named {
		modules = x.Modules
	} else {
		x.thread.system.lines = nil
	}
	var err error
	x.context, err = x.compileContext(modules, named)
	return err
}

// withMemory returns the host's request with what was remembered. If bare, that is only
// the context, and only if some of that is required.
func (x *exchange) withMemory(bare bool) (*request, error) {
	if x.thread == nil {
		return x.host, nil
	}
	e := x.host.edit()
	if x.context != nil && (!bare || x.required(x.ctx) != nil) {
		x.context.layOut(e)
	}
	for _, p := range x.thread.found {
		if len(p.stored.blocks) > 0 && !bare {
			e.restore(p.match, p.answered, p.end)
		}
	}
	return x.host.withText(e.done())
}
