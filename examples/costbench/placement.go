package main

import (
	"fmt"
	"math"
	"runtime"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
	"golang.org/x/sync/errgroup"
)

// A table holds the results of all workloads for one model.
type table struct {
	model   wire.Model
	results []result
}

// A result holds the runs of one workload.
type result struct {
	workload string
	// reference is what the others are multiples of: see referenceOf.
	reference, stet run
	baselines       []run
	// timed is stet with Input.Now.
	timed run
	// thinks is stet with replies that think, thinksTimed adds Input.Now, and forgets adds AllowThinkingLoss.
	thinks, thinksTimed, forgets run
	// moving is stet with PlacedEachCompile. tidy, if it has charges, is stet with
	// folds of its own, which drop old injections and nothing else.
	moving, tidy run
}

func measure(seed uint64, requests int, models ...wire.Model) ([]table, error) {
	all, tables := workloads(seed, requests), make([]table, len(models))
	for i, model := range models {
		if model.Cache.ReadPrice == 0 {
			return nil, fmt.Errorf("no cache prices are known for the model %q", model.ID)
		}
		tables[i] = table{model, make([]result, len(all))}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, model := range models {
		for n := range all {
			group.Go(func() (err error) {
				tables[i].results[n], err = compare(&all[n], model)
				if err != nil {
					return fmt.Errorf("%s on %s: %w", all[n].name, model.ID, err)
				}
				return nil
			})
		}
	}
	return tables, group.Wait()
}

// compare runs every strategy. Stet goes first, since its policy sets the folds.
func compare(w *workload, model wire.Model) (r result, err error) {
	shared := folds{}
	r.workload = w.name
	for _, variant := range []struct {
		run  *run
		host host
	}{
		{&r.stet, host{strategy: "stet", budget: w.budget}},
		{&r.moving, host{strategy: "stet, PlacedEachCompile", moving: true}},
		{&r.timed, host{strategy: "stet, Input.Now", setsNow: true}},
		{&r.thinks, host{strategy: "thinking", thinks: true}},
		{&r.thinksTimed, host{strategy: "thinking, Input.Now", thinks: true, setsNow: true}},
		{&r.forgets, host{strategy: "thinking, AllowThinkingLoss", thinks: true, setsNow: true, forgets: true}},
	} {
		variant.host.folds = shared
		*variant.run, err = variant.host.run(w, model)
		if err != nil {
			return r, fmt.Errorf("%s: %w", variant.host.strategy, err)
		}
	}
	if w.budget == 0 {
		tidy := host{strategy: "stet with folds", budget: w.tidyBudget, folds: folds{}, keepsAll: true}
		if w.tidyBudget == 0 { // one fold halfway, which keeps every message whole
			tidy.folds[len(w.steps)/2] = history.Fold{Keep: math.MaxInt32, ClearResults: true}
		}
		if r.tidy, err = tidy.run(w, model); err != nil {
			return r, err
		}
	}
	for _, p := range []placement{inSystem, reanchored, atTail, stored, ideal} {
		run, err := runBaseline(p, w, model, shared)
		if err != nil {
			return r, fmt.Errorf("%v: %w", p, err)
		}
		if p == ideal {
			r.reference = referenceOf(run, model, w.lifetime)
		} else {
			r.baselines = append(r.baselines, run)
		}
	}
	return r, nil
}
