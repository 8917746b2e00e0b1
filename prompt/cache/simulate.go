package cache

import (
	"fmt"
	"slices"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/wire"
)

// A Simulator follows a provider's cache through a run of requests, starting
// cold. It holds the last request and a bounded number of cache entries, so the
// run may be of any length. Set its fields before the first call to Add. It is
// not safe for concurrent use.
type Simulator struct {
	// Model gives the format and the cache rules. If it has no ID, the model that
	// each body names is looked up, rules included.
	Model wire.Model
	// Count returns the tokens in a text, and is not asked again about a block
	// that is resent. If it is nil, they are estimated. Media, encrypted data and
	// the provider's own framing are always estimated.
	Count func(text string) int

	reader  reader
	last    *request
	entries store
	// aside holds the last requests of conversations that others have interrupted.
	aside []tip
	total Bill
}

// A Step is the outcome of one request.
type Step struct {
	Bill
	// Model is the id of the model whose rules were applied, or empty if there was none.
	Model string `json:"model,omitempty"`
	// Break is nil if the request extends the one before it, or takes up a
	// conversation that a [SideRequest] or a [NewConversation] interrupted.
	Break  *Break   `json:"break,omitempty"`
	Advice []Advice `json:"advice,omitempty"`
}

// A Bill is the simulated cost of one or more prompts.
type Bill struct {
	// Input is the sum of the tokens Read from the cache, Written to it and Uncached.
	Input    int `json:"input"`
	Read     int `json:"read"`
	Written  int `json:"written"`
	Uncached int `json:"uncached"`
	// Cost is in units of the price of one uncached token.
	Cost float64 `json:"cost"`
}

// Relative returns the cost as a multiple of the cost with no cache.
func (b Bill) Relative() float64 {
	if b.Input == 0 {
		return 1
	}
	return b.Cost / float64(b.Input)
}

// A Comparison holds a prediction against what a provider reported.
type Comparison struct {
	// Agrees says that both read from the cache, or neither did.
	Agrees bool `json:"agrees"`
	// ShareError is the predicted share of the prompt that was read, less the real share.
	ShareError float64 `json:"share_error"`
	// TokenError is the error of the predicted size, as a fraction of the real size.
	TokenError float64 `json:"token_error"`
}

// Compare holds the bill against the provider's usage for the same requests.
func (b Bill) Compare(actual wire.Usage) Comparison {
	predicted, reported := float64(max(b.Input, 1)), float64(max(actual.Input, 1))
	return Comparison{
		Agrees:     (b.Read > 0) == (actual.CacheRead > 0),
		ShareError: float64(b.Read)/predicted - float64(actual.CacheRead)/reported,
		TokenError: predicted/reported - 1,
	}
}

// Add takes the next request body, which it does not keep, and the time at which
// it was sent. With zero times nothing expires. The error is for a body that is
// not a request in the model's format, and leaves the simulator as it was.
func (s *Simulator) Add(body []byte, sent time.Time) (Step, error) {
	s.reader.count = s.Count
	r, err := s.reader.read(s.Model, body)
	if err != nil {
		return Step{}, fmt.Errorf("cache: %w", err)
	}
	step := Step{Model: r.model.ID}
	common := 0
	if s.last != nil {
		common = shared(s.last, r, 0)
		step.Break = s.follow(r, explain(s.last, r, common))
	}

	s.entries.begin(sent)
	step.Advice = s.advise(r, common)
	if matchesTokens(r.model.Cache) {
		step.Bill = s.entries.billTokens(r)
	} else {
		step.Bill = s.entries.billBreakpoints(r)
	}
	step.Input = r.tokens
	step.Uncached = step.Input - step.Read - step.Written
	step.Cost += float64(step.Read)*r.model.Cache.ReadPrice + float64(step.Uncached)

	s.last = r
	s.total.Input += step.Input
	s.total.Read += step.Read
	s.total.Written += step.Written
	s.total.Uncached += step.Uncached
	s.total.Cost += step.Cost
	return step, nil
}

// Total returns the sum of the bills so far.
func (s *Simulator) Total() Bill { return s.total }

// A tip identifies a request by its length in blocks and their digest.
type tip struct {
	blocks int
	sum    digest.Sum
}

func tipOf(blocks []block) tip {
	t := tip{blocks: len(blocks)}
	for i := range blocks {
		t.sum = t.sum.Sum(blocks[i].sum).Bool(blocks[i].opens)
	}
	return t
}

// follow returns b, unless r goes back to an interrupted conversation.
func (s *Simulator) follow(r *request, b *Break) *Break {
	const remembered = 64
	if b == nil {
		return nil
	}
	i := slices.IndexFunc(s.aside, func(t tip) bool { return t.blocks <= len(r.blocks) && t == tipOf(r.blocks[:t.blocks]) })
	if i >= 0 {
		s.aside, b = slices.Delete(s.aside, i, i+1), nil
	}
	if b == nil || b.Cause == SideRequest || b.Cause == NewConversation {
		s.aside = append(s.aside[max(len(s.aside)+1-remembered, 0):], tipOf(s.last.blocks))
	}
	return b
}
