package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

// maxRecompiledBytes is the largest body whose cost through stet is worked out.
// Doing so holds about ten copies of the body in memory.
const maxRecompiledBytes = 12 << 20

// Sending a request through stet is most of the work. So after the first conversations
// of a log, only a sample is sent. The sample is in runs, so that its
// conversations share a cache as they really did.
const (
	unsampled    = 2048 // conversations
	samplePeriod = 1024
	sampleRun    = 128
)

// A request is one body of the log, explained.
type request struct {
	Number int    `json:"request"`
	Line   int    `json:"line"`
	Format string `json:"format"`
	cache.Step
	Time time.Time `json:"time,omitzero"`
	// Failure is the status of a request that did not succeed, and so cost nothing.
	Failure  string         `json:"failure,omitempty"`
	Reported *wire.Usage    `json:"usage,omitempty"`
	Findings []wire.Finding `json:"findings,omitempty"`
	// Dollars is what the input cost at list prices, if they are known.
	Dollars float64 `json:"dollars,omitempty"`

	money    money
	wastes   []waste
	doubt    string
	hasReply bool
	// newFindings are those that no recent request had.
	newFindings []wire.Finding
	// expectedRead is what the simulation read, where the provider's figures have replaced it.
	expectedRead int
}

// An analysis follows three caches through a log: the one that its requests met,
// and those that they would meet through stet's transport and through its compiler.
type analysis struct {
	*detector
	logged, repaired, compiled cache.Simulator
	transport                  transport.Transport
	native                     nativeHost
	// now is the latest time that the log has given, or zero.
	now time.Time
	// sample is the money of the sampled conversations, and rest what those left out cost as they were sent.
	sample money
	rest   amount
}

func (a *analysis) explain(e *entry) (request, error) {
	in, err := a.read(e)
	if err != nil {
		return request{}, err
	}
	if err := in.outline.Foreign; err != nil {
		if other, ok := likeliest(in.model.ID, e.body, in.data); ok {
			err = fmt.Errorf("%w; it reads as %s", err, other.model.Format.Name())
		}
		return request{}, fmt.Errorf("not a request in the %s format: %w", in.model.Format.Name(), err)
	}
	if !e.time.IsZero() {
		a.now = e.time
	}
	r := request{
		Line: e.line, Format: in.model.Format.Name(), Step: cache.Step{Model: in.model.ID},
		Time: e.time, Failure: e.failure, Findings: in.findings, doubt: doubtAbout(in.model),
	}
	r.hasReply = slices.ContainsFunc(in.outline.Messages, func(m cacheread.Message) bool { return m.Role == history.RoleAssistant })
	if e.failure != "" {
		return r, nil
	}
	a.logged.Model = in.model
	conversation := cmp.Or(e.Get("conversation").Str(), e.Get("conversation_id").Str())
	if r.Step, err = a.logged.AddTo(conversation, in.data, a.now); err != nil {
		return r, err
	}
	r.Reported = reportedUsage(in.model.Format, e.record)
	a.price(in, &r)
	return r, nil
}

// price works out what a request cost, and what it would cost through stet.
func (a *analysis) price(in reading, r *request) {
	m := &r.money
	paid, factor := r.Usage, 1.0
	if r.Reported != nil {
		paid = *r.Reported
		factor = float64(paid.Input) / float64(max(r.Input, 1))
		m.Reported = 1
	}
	paid.Time = a.now
	cachedMore := r.Reported != nil && r.dropRefuted(factor)
	// Simulated tokens are priced as the real ones were, and corrected by their count.
	costOf := func(u wire.Usage) amount {
		if cachedMore { // for a reason that the bodies do not show, so no saving can be claimed
			return m.Input
		}
		u = scale(u, factor)
		u.Time = paid.Time
		u.Tier = paid.Tier
		return inputCost(in.model, u)
	}
	m.Input = inputCost(in.model, paid)
	m.Simulated = costOf(r.Usage)
	r.Dollars = m.Input.Dollars
	if whole, _ := in.model.Cost(paid); m.Input.Dollars > 0 {
		m.OutputDollars = max(whole-m.Input.Dollars, 0)
	} else {
		m.Unpriced = 1
	}
	r.wastes = wastesOf(in.model, r.Step, paid, factor)
	if r.Reported != nil {
		r.restate(in.model, factor)
	}

	m.Repaired = m.Simulated
	m.Compiled = m.Simulated
	switch {
	case len(in.data) > maxRecompiledBytes:
		m.Uncompiled = 1
	case r.Conversation < unsampled:
		a.throughStet(in, r, costOf)
	case r.Conversation%samplePeriod < sampleRun:
		a.throughStet(in, r, costOf)
		a.sample.add(*m)
	default:
		m.Extrapolated = 1
		a.rest = a.rest.plus(m.Simulated)
	}
}

// throughStet works out what a request would cost through the transport and through the compiler.
func (a *analysis) throughStet(in reading, r *request, costOf func(wire.Usage) amount) {
	m := &r.money
	simulate := func(sim *cache.Simulator, body []byte) amount {
		sim.Model = in.model
		usage, err := sim.Charge(body, a.now)
		if err != nil {
			return m.Simulated
		}
		return costOf(usage)
	}
	body := a.transport.Mark(in.model, in.data, a.now)
	m.Repaired = simulate(&a.repaired, body)

	forgotten := a.native.hasForgotten(r.Conversation)
	body, err := a.native.compile(in, r.Conversation, a.now)
	if err != nil {
		body = in.data
	}
	m.Compiled = simulate(&a.compiled, body)
	if err != nil || forgotten {
		m.Compiled = m.Simulated
		m.Uncompiled = 1
	}
}

// dropRefuted takes back what the bodies suggest and the provider's usage
// contradicts. The factor turns estimated tokens into the provider's. It reports
// whether the provider cached much more than the simulation did.
func (r *request) dropRefuted(factor float64) bool {
	r.Findings = nil // the request was accepted
	read := int(float64(r.Reported.CacheRead) / factor)
	margin := r.Input / 10 // estimates are rough
	beyond := read > r.Read+margin
	if b := r.Break; b != nil && beyond && read > b.Kept+margin && read >= b.Kept+b.Lost-margin {
		r.Break = nil
	}
	unforeseen := r.Reported.CacheRead+r.Reported.CacheWrite > 0 && r.Read+r.Written == 0
	if beyond && read >= r.Repeated-margin || unforeseen {
		r.Advice = slices.DeleteFunc(r.Advice, func(a cache.Advice) bool { return !isAboutLegality(a.Cause) })
	}
	return beyond || unforeseen
}

// restate puts the provider's figures in place of the simulated ones.
func (r *request) restate(model wire.Model, factor float64) {
	u := r.Reported
	r.expectedRead = times(r.Read, factor)
	r.Repeated = max(min(times(r.Repeated, factor), u.Input), u.CacheRead)
	r.Bill = cache.BillOf(model, *u)
	if r.Break != nil {
		r.Break.Kept = times(r.Break.Kept, factor)
		r.Break.Lost = times(r.Break.Lost, factor)
	}
}

// doubtAbout says what is doubtful about the rules for a model, if anything.
func doubtAbout(model wire.Model) string {
	switch cached := model.Cache.Automatic || model.Cache.Markers > 0; {
	case !cached && model.ID == "":
		return "The bodies name no model, so no cache is simulated. Give one with -model."
	case !cached:
		return "No cache rules are known for the model " + quoted(model.ID) + ", so no cache is simulated. Choose other rules with -model."
	case model.ID == "":
		return "The bodies name no model, so typical rules are applied. Give one with -model."
	}
	return ""
}
