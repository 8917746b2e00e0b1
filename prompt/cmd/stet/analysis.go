package main

import (
	"time"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

// maxRecompiledBytes is the largest body whose cost through stet is worked out.
// Doing so holds about ten copies of the body in memory.
const maxRecompiledBytes = 12 << 20

// An entry is a request of a log, in a known format.
type entry struct {
	model        wire.Model
	body         []byte
	conversation string
	// sent is zero until the log has given a time.
	sent time.Time
}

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

	money  money
	wastes []waste
	doubt  string
}

// money is what one request or a whole log cost, and would cost through stet.
type money struct {
	// Input is by the provider's usage where the log has it, and else simulated.
	Input amount `json:"input"`
	// OutputDollars is all that the provider's usage shows beyond the input.
	OutputDollars float64 `json:"output_dollars"`
	// Simulated is the input as it was sent, which is the baseline for Repaired
	// and Compiled.
	Simulated amount `json:"simulated"`
	// Repaired is the input as the transport would send it with no conversation named.
	Repaired amount `json:"through_transport"`
	// Compiled is the input as a host would send it that compiles with stet.
	Compiled amount `json:"compiled"`

	// Reported counts the requests with the provider's usage.
	Reported int `json:"reported"`
	// Unpriced counts the requests to models with no known price.
	Unpriced int `json:"unpriced"`
	// Uncompiled counts the requests that were too large or could not be compiled, and are costed as they were sent.
	Uncompiled int `json:"uncompiled"`
}

func (m *money) add(other money) {
	m.Input = m.Input.plus(other.Input)
	m.OutputDollars += other.OutputDollars
	m.Simulated = m.Simulated.plus(other.Simulated)
	m.Repaired = m.Repaired.plus(other.Repaired)
	m.Compiled = m.Compiled.plus(other.Compiled)
	m.Reported += other.Reported
	m.Unpriced += other.Unpriced
	m.Uncompiled += other.Uncompiled
}

// An analysis follows three caches through a log: the one that its requests met,
// and those that they would meet through stet's transport and through its compiler.
type analysis struct {
	*detector
	logged, repaired, compiled cache.Simulator
	transport                  transport.Transport
	native                     nativeHost
	now                        time.Time
}

func (a *analysis) explain(f found) (request, error) {
	if !f.time.IsZero() {
		a.now = f.time
	}
	e := &entry{body: f.data, conversation: f.conversation, sent: a.now}
	r := request{Time: f.time, Failure: f.failure}
	var err error
	for _, anew := range []bool{false, true} {
		if e.model, err = a.model(f, anew); err != nil {
			return r, err
		}
		sim := &a.logged
		if f.failure != "" {
			sim = new(cache.Simulator) // only to read the body
		}
		if r.Step, err = e.send(sim, e.body); err == nil {
			break
		}
	}
	if err != nil {
		return r, misfit(err, f.data, e.model.ID)
	}
	r.Format = e.model.Format.Name()
	r.doubt = doubtAbout(e.model)
	r.Findings, _ = findingsOf(e.model, e.body) // a format with no checker has none
	if f.failure != "" {
		r.Step = cache.Step{Model: r.Model}
		return r, nil
	}
	r.Reported = usageIn(e.model.Format, f.answers)
	a.price(e, &r)
	return r, nil
}

// send passes a version of the entry's body to a simulator.
func (e *entry) send(sim *cache.Simulator, body []byte) (cache.Step, error) {
	sim.Model = e.model
	return sim.AddTo(e.conversation, body, e.sent)
}

// price works out what a request cost, and what it would cost through stet.
func (a *analysis) price(e *entry, r *request) {
	m := &r.money
	paid, factor := r.Usage, 1.0
	if r.Reported != nil {
		paid = *r.Reported
		factor = float64(paid.Input) / float64(max(r.Input, 1))
		m.Reported = 1
	}
	m.Input = inputCost(e.model, paid)
	r.Dollars = m.Input.Dollars
	if whole, known := e.model.Cost(paid); known {
		m.OutputDollars = whole - m.Input.Dollars
	} else {
		m.Unpriced = 1
	}
	r.wastes = wastesOf(e.model, r.Step, paid, factor)

	m.Simulated = inputCost(e.model, scale(r.Usage, factor))
	if len(e.body) > maxRecompiledBytes {
		m.Repaired = m.Simulated
		m.Compiled = m.Simulated
		m.Uncompiled = 1
		return
	}
	simulate := func(sim *cache.Simulator, body []byte) amount {
		sim.Model = e.model
		usage, err := sim.Charge(body, e.sent)
		if err != nil {
			return m.Simulated
		}
		return inputCost(e.model, scale(usage, factor))
	}
	body, _ := a.transport.Repair(e.model, e.body, e.sent)
	m.Repaired = simulate(&a.repaired, body)

	body, err := a.native.compile(e, r.Conversation)
	if err != nil {
		body = e.body
		m.Uncompiled = 1
	}
	m.Compiled = simulate(&a.compiled, body)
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
