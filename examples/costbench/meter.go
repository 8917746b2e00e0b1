package main

import (
	"fmt"
	"time"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/wire"
)

// A purpose says why a request is sent.
type purpose int

const (
	ordinary  purpose = iota
	summarize         // it asks for the summary
	refill            // it is the first after a fold
)

// A charge is the bill for one request.
type charge struct {
	cache.Bill
	purpose purpose
}

// A run is what one strategy paid for one workload.
type run struct {
	strategy string
	charges  []charge
	// pileUps indexes the charges of requests whose report advised of a pile-up.
	pileUps []int
}

// cost returns the cost of all requests, or of those that are no part of a fold.
func (r run) cost(withFolds bool) float64 {
	total := 0.0
	for _, c := range r.charges {
		if withFolds || c.purpose == ordinary {
			total += c.Cost
		}
	}
	return total
}

func (r run) count(p purpose) int {
	n := 0
	for _, c := range r.charges {
		if c.purpose == p {
			n++
		}
	}
	return n
}

// A meter stands in for the provider.
type meter struct {
	run
	simulator cache.Simulator
}

func newMeter(strategy string, model wire.Model) *meter {
	return &meter{run{strategy: strategy}, cache.Simulator{Model: model}}
}

func (m *meter) send(body []byte, at time.Time, p purpose) (wire.Usage, error) {
	step, err := m.simulator.Add(body, at)
	if err != nil {
		return wire.Usage{}, err
	}
	// A strategy that the provider would refuse has no cost to speak of.
	if checker, ok := m.simulator.Model.Format.(wire.Checker); ok && (p != ordinary || len(m.charges)%50 == 49) {
		if findings, err := checker.Check(body, m.simulator.Model); err != nil {
			return wire.Usage{}, err
		} else if len(findings) > 0 {
			return wire.Usage{}, fmt.Errorf("the provider would refuse request %d: %v", len(m.charges)+1, findings[0])
		}
	}
	m.charges = append(m.charges, charge{step.Bill, p})
	return wire.Usage{Input: step.Input, CacheRead: step.Read, CacheWrite: step.Written}, nil
}

// referenceOf prices an ideal cache on the sizes of a run: each request reads all of
// the one before and writes only what is new. It pays nothing for a fold.
func referenceOf(sizes run, model wire.Model, ttl time.Duration) run {
	reference, previous := run{strategy: "append only"}, 0
	for _, c := range sizes.charges {
		if c.purpose == summarize {
			continue
		}
		bill := cache.Bill{Input: c.Input, Read: min(previous, c.Input)}
		bill.Written = bill.Input - bill.Read
		bill.Cost = float64(bill.Read)*model.Cache.ReadPrice + float64(bill.Written)*model.Cache.Lifetime(ttl).WritePrice
		reference.charges = append(reference.charges, charge{bill, c.purpose})
		previous = c.Input
	}
	return reference
}
