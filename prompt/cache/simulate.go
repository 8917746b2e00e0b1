package cache

import (
	"fmt"
	"time"

	"github.com/stet/stet/prompt/wire"
)

// A Simulator follows a provider's cache through a run of requests, starting
// with an empty cache. All requests share that cache, as the requests of one
// account do: an entry serves any conversation with the same model, settings,
// cache key and prefix.
//
// A Simulator holds a bounded number of requests and cache entries, so the run
// may be of any length. It is not safe for concurrent use.
type Simulator struct {
	// Model gives the format and the cache rules. If it has no ID, the model that
	// each body names is looked up, rules included. It may change between requests.
	Model wire.Model
	// Count returns the tokens in a text, and is not asked again about a block
	// that is resent. If it is nil, they are estimated. Media, encrypted data and
	// the provider's own framing are always estimated. Set it before the first request.
	Count func(text string) int

	reader  reader
	entries store
	threads threads
	total   Bill
}

// A Bill is the cost of one or more prompts.
type Bill struct {
	// Input is the number of tokens in the prompts: the sum of Read, Written and
	// Uncached.
	Input int `json:"input"`
	// Read counts the tokens that were read from the cache.
	Read int `json:"read"`
	// Written counts the tokens that were written to the cache.
	Written int `json:"written"`
	// Uncached counts the tokens that were neither read nor written.
	Uncached int `json:"uncached"`
	// Cost is in units of the price of one uncached token. It ignores the higher
	// price of very long prompts. For money, see [Step].Usage.
	Cost float64 `json:"cost"`
}

// BillOf returns the bill for the prompt in a provider's usage, so that a real
// request can be held against a simulated one.
func BillOf(model wire.Model, u wire.Usage) Bill {
	bill := Bill{Input: u.Input, Read: u.CacheRead, Written: u.CacheWrite, Uncached: u.Input - u.CacheRead - u.CacheWrite}
	model.Price = wire.Price{Input: 1e6} // 1 for each token
	bill.Cost, _ = model.Cost(wire.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, CacheWriteLong: u.CacheWriteLong})
	if model.Cache.ReadPrice == 0 && model.Cache.Automatic { // one's own server, where a read is free
		bill.Cost -= float64(u.CacheRead)
	}
	return bill
}

// Plus returns the sum of two bills.
func (b Bill) Plus(c Bill) Bill {
	return Bill{b.Input + c.Input, b.Read + c.Read, b.Written + c.Written, b.Uncached + c.Uncached, b.Cost + c.Cost}
}

// Relative returns the cost as a multiple of the cost with no cache.
func (b Bill) Relative() float64 {
	if b.Input == 0 {
		return 1
	}
	return b.Cost / float64(b.Input)
}

// A Step is the outcome of one request.
type Step struct {
	Bill
	// Model is the id of the model whose rules were applied, or empty if there was none.
	Model string `json:"model,omitempty"`
	// Conversation numbers the conversations in the order in which they began, from 1.
	Conversation int `json:"conversation"`
	// Repeated counts the tokens that an earlier request had too, and that the
	// model could cache. Any excess of Repeated over Read was paid for again.
	Repeated int `json:"repeated"`
	// Usage is the bill as a provider would report it, with no output.
	// [wire.Model.Cost] turns it into money, price steps included.
	Usage wire.Usage `json:"-"`
	// Break is where the request stops repeating its conversation's last request,
	// or nil.
	Break *Break `json:"break,omitempty"`
	// Advice lists the costs that are not cache breaks.
	Advice []Advice `json:"advice,omitempty"`
}

// Add takes the next request body of a conversation, and the time at which it was
// sent. It does not keep the body. With zero times nothing expires. A keep-alive
// is a request like any other. The error is for a body that is not a request in the
// model's format, and leaves the simulator as it was.
//
// The request has a Break unless it begins with the previous request, or
// resumes a conversation that a [SideRequest] or a [NewConversation]
// interrupted.
func (s *Simulator) Add(body []byte, sent time.Time) (Step, error) {
	return s.add(body, sent, s.threads.afterLast)
}

// AddTo is like [Simulator.Add], for traffic in which conversations are mixed.
// The conversation's name may be empty, and conversations may share a name: they
// are also told apart by their messages.
//
// A request is compared with the last request of its own conversation. A new
// conversation is not a Break, and neither is a branch at the newest turn. A
// [SideRequest] is [Advice], and so is whatever keeps conversations from
// sharing their tools and system prompt.
func (s *Simulator) AddTo(conversation string, body []byte, sent time.Time) (Step, error) {
	return s.add(body, sent, func(r *request) placement { return s.threads.among(conversation, r) })
}

// Charge is like [Simulator.Add] for a caller that wants only the bill. It is
// faster, since it looks for no break or advice.
func (s *Simulator) Charge(body []byte, sent time.Time) (wire.Usage, error) {
	step, err := s.add(body, sent, nil)
	return step.Usage, err
}

// add only bills a request if place is nil.
func (s *Simulator) add(body []byte, sent time.Time, place func(*request) placement) (Step, error) {
	s.reader.count = s.Count
	r, err := s.reader.read(s.Model, body)
	if err != nil {
		return Step{}, fmt.Errorf("cache: %w", err)
	}
	s.entries.begin(sent)
	step := Step{Model: r.model.ID}
	if place != nil {
		p := place(r)
		step.Conversation = p.conversation
		step.Break = p.broken
		step.Advice = advise(&s.entries, p, r)
		step.Repeated = repeated(p, r)
	}
	step.Usage = s.entries.charge(r)
	step.Bill = BillOf(r.model, step.Usage)
	step.Repeated = max(step.Repeated, step.Read)
	s.total = s.total.Plus(step.Bill)
	return step, nil
}

// Total returns the sum of the bills so far.
func (s *Simulator) Total() Bill { return s.total }

// repeated counts the tokens of r that the request before it had too.
func repeated(p placement, r *request) int {
	rules := r.model.Cache
	if p.previous == nil || !rules.Automatic && rules.Markers == 0 {
		return 0
	}
	common := commonBlocks(p.previous, r)
	tokens := r.before(common)
	if common < len(p.previous.blocks) && (p.broken != nil || p.unshared != nil) {
		sent := sumsOf(p.previous.blocks[common:])
		for i := common; i < len(r.blocks); i++ {
			b := &r.blocks[i]
			if sent[b.sum] {
				tokens += b.end - r.before(i)
			} else if i < len(p.previous.blocks) && b.section != wire.SectionMessages && b.section == p.previous.blocks[i].section {
				tokens += min(b.tokens, p.previous.blocks[i].tokens) // another version of it
			}
		}
	}
	if tokens < rules.MinTokens {
		return 0
	}
	return tokens - tokens%max(rules.Step, 1)
}
