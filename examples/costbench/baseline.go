package main

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A placement is where a baseline puts its context.
type placement int

const (
	// inSystem has the clock and the index at the end of the system prompt, which
	// is rebuilt for each of the user's turns, and the rest at the tail.
	inSystem placement = iota
	// reanchored has all context after the user's newest message.
	reanchored
	// atTail has all context at the end of each request, for that request only.
	atTail
	// stored appends context to the history when it changes, and after a restart.
	stored
	// ideal is like stored but never repeats itself. The reference has its sizes.
	ideal
)

func (p placement) String() string {
	return [...]string{"clock in the system prompt", "re-anchored", "one-request tail", "stored in history", "append only"}[p]
}

// A baseline is a host that builds requests itself, with no compiler and no
// receipts. It shares only the format's encoder with stet.
type baseline struct {
	placement placement
	// thrifty leaves out the markers that pay only if the context before them holds:
	// those after a clock in the system prompt, or on context just re-anchored.
	thrifty bool

	transcript
	sent     map[string]string // the stored context, by source
	volatile string            // the end of the system prompt
	declared int               // how many tools the request's own list has
	offered  int               // and how many the model has been told of
	// The rows at which the last request wrote the cache, counting from 1.
	lastLasting, lastEnd int
}

// runBaseline tries each sensible way to place markers and returns the cheapest.
func runBaseline(p placement, w *workload, model wire.Model, folds folds) (run, error) {
	best, err := (&baseline{placement: p}).run(w, model, folds)
	if err != nil || p != inSystem && p != reanchored {
		return best, err
	}
	other, err := (&baseline{placement: p, thrifty: true}).run(w, model, folds)
	if other.cost(true) < best.cost(true) {
		best = other
	}
	return best, err
}

func (b *baseline) run(w *workload, model wire.Model, folds folds) (run, error) {
	m := newMeter(b.placement.String(), model)
	for _, msg := range w.before {
		b.add(msg)
	}
	send := func(s step, p purpose) error {
		body, err := encode(b.request(w, &model, s, p))
		if err == nil {
			_, err = m.send(body, s.at, p)
		}
		return err
	}
	for i, s := range w.steps {
		if i == 0 || s.restart && b.placement != ideal {
			b.sent = map[string]string{}
		}
		for _, msg := range s.incoming {
			b.add(msg)
		}
		p := ordinary
		if f, ok := folds[i]; ok {
			if f.Summary != "" {
				if err := send(s, summarize); err != nil {
					return run{}, err
				}
			}
			b.fold(f)
			b.sent = map[string]string{}
			b.offered = 0
			b.lastLasting = 0
			b.lastEnd = 0
			p = refill
		}
		if err := send(s, p); err != nil {
			return run{}, err
		}
		b.add(s.reply)
	}
	return m.run, nil
}

func (b *baseline) request(w *workload, model *wire.Model, s step, p purpose) *wire.Request {
	r := &wire.Request{Model: model, PrefixKey: "baseline"}
	marks := model.Cache.Markers > 0
	if life := model.Cache.Lifetime(w.lifetime); life != model.Cache.Lifetime(0) {
		r.Params.CacheTTL = life.TTL
	}
	if marks && model.Cache.Automatic { // pay for no write that is not asked for
		r.Params.Extra = `{"prompt_cache_options":{"mode":"explicit"}}`
	}

	context := b.placeContext(s, p)
	b.offerTools(r, s.tools)
	r.System = []wire.Block{{Kind: history.KindText, Text: w.system.String(), Mark: marks}}
	if b.volatile != "" {
		r.System = append(r.System, wire.Block{Kind: history.KindText, Text: b.volatile})
	}
	for _, row := range b.rows {
		r.Messages = append(r.Messages, row.Message)
	}

	// The context goes after the lasting messages, and before a system message
	// that ends the request, which has to stand directly before the reply.
	lasting := len(r.Messages)
	if len(context) > 0 && b.placement == reanchored {
		for lasting > 1 && !b.rows[lasting-1].spoken {
			lasting--
		}
	}
	for len(context) > 0 && r.Messages[lasting-1].Role == history.RoleSystem {
		lasting--
	}
	inLoop := lasting < len(r.Messages)
	r.Messages = slices.Insert(r.Messages, lasting, context...)

	// Mark what the next request can read, and where the last one wrote.
	points := []int{lasting, b.lastLasting}
	switch {
	case b.placement == inSystem && b.thrifty:
		points = nil
	case b.placement == reanchored && (inLoop || !b.thrifty):
		points = append(points, len(r.Messages))
		if lasting == b.lastLasting {
			points = append(points, b.lastEnd)
		}
	}
	for _, n := range points {
		if marks {
			markBefore(r, n)
		}
	}
	b.lastLasting = lasting
	b.lastEnd = len(r.Messages)

	if p == summarize {
		at := len(r.Messages)
		for r.Messages[at-1].Role == history.RoleSystem {
			at--
		}
		r.Messages = slices.Insert(r.Messages, at, textMessage(summaryQuestion().Blocks[0].Frame.String()))
	}
	return r
}

// placeContext puts away the context that goes in the system prompt or the
// history, and returns that which is for this request only.
func (b *baseline) placeContext(s step, p purpose) (moving []wire.Message) {
	volatile, lasts := "", b.placement == stored || b.placement == ideal
	place := func(source, text string) {
		switch {
		case text == "":
		case b.placement == inSystem && (source == "clock" || source == "space"):
			volatile += text + "\n"
		case !lasts:
			moving = append(moving, textMessage(text))
		case b.sent[source] != text:
			b.sent[source] = text
			b.inject(textMessage(text))
		}
	}
	place("space", s.index.String())
	for _, result := range s.context {
		injection := result.Injections[0]
		text, attrs := injection.Trusted, []escape.Attr{{Name: "source", Value: result.Source}}
		if lasts && !injection.Note {
			attrs = append(attrs, escape.Attr{Name: "kind", Value: "latest state"})
		}
		if result.Source != "plan" { // which is a frame already
			text = escape.Frame(escape.InjectedContext, escape.Join("", text, escape.Free(injection.Text)), attrs...)
		}
		place(result.Source, text.String())
	}
	if p == refill || p == ordinary && s.newTurn {
		b.volatile = volatile
	}
	return moving
}

// offerTools appends new tools to the conversation where the model allows it.
func (b *baseline) offerTools(r *wire.Request, tools []history.Tool) {
	if b.offered == 0 || !r.Model.Traits.AddsTools {
		b.declared = len(tools)
		b.offered = len(tools)
	}
	for ; b.offered < len(tools); b.offered++ {
		tool := &tools[b.offered]
		b.inject(wire.Message{Role: history.RoleSystem, Blocks: []wire.Block{{Kind: wire.KindAddTool, Name: tool.Name, Tool: tool}}})
	}
	r.Tools = tools[:b.declared]
	r.Added = tools[b.declared:]
}

// markBefore marks the last block of the first n messages that can carry a marker.
func markBefore(r *wire.Request, n int) {
	marker, ok := r.Model.Format.(wire.Marker)
	for i := min(n, len(r.Messages)) - 1; ok && i >= 0; i-- {
		m := &r.Messages[i]
		if last := len(m.Blocks) - 1; marker.CanMark(m.Role, &m.Blocks[last]) {
			m.Blocks = slices.Clone(m.Blocks)
			m.TTL = r.Params.CacheTTL
			m.Blocks[last].Mark = true
			return
		}
	}
}

func encode(r *wire.Request) ([]byte, error) {
	envelope, err := r.Model.Format.Envelope(r)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, m := range r.Messages {
		for i := range m.Blocks {
			size += 128 + len(m.Blocks[i].Text) + len(m.Blocks[i].Args)
		}
	}
	body := slices.Grow(envelope.Before, size)
	for i := range r.Messages {
		body = r.Model.Format.AppendMessage(body, r.Model, &r.Messages[i])
	}
	return append(body, envelope.After...), nil
}
