// Costbench compares the simulated input cost of stet with that of four other
// ways to place context, and with a floor, on five scripted workloads. It is
// seeded and offline, and prints Markdown.
//
//	go run ./examples/costbench
//
// Every strategy gets the same conversation, context, request times and folds.
// Package cache prices the request bodies by each model's published rules.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"runtime"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
	"golang.org/x/sync/errgroup"
)

const (
	defaultClaude = "claude-opus-5"
	defaultGPT    = "gpt-5.6"
)

func main() {
	claude := flag.String("anthropic", defaultClaude, "the `model` whose Anthropic rules apply")
	gpt := flag.String("responses", defaultGPT, "the `model` whose Responses rules apply")
	requests := flag.Int("requests", 200, "requests in each workload, from 20 to 300")
	seed := flag.Uint64("seed", 1, "seed of the workloads")
	flag.Parse()

	tables, err := measure(*seed, *requests, anthropic.Model(*claude), openai.Responses(*gpt))
	if err != nil {
		fmt.Fprintln(os.Stderr, "costbench:", err)
		os.Exit(1)
	}
	for _, t := range tables {
		fmt.Println(t)
	}
}

// A table holds the results of all workloads for one model.
type table struct {
	model   wire.Model
	results []result
}

// A result holds the runs of one workload.
type result struct {
	workload    string
	floor, stet run
	baselines   []run
	// moving is stet with PlacedEachCompile. tidy, if it has charges, is stet with
	// folds of its own, which drop old injections and nothing else.
	moving, tidy run
}

func measure(seed uint64, requests int, models ...wire.Model) ([]table, error) {
	if requests < 20 || requests > 300 {
		return nil, errors.New("-requests must be from 20 to 300")
	}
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
				if tables[i].results[n], err = compare(&all[n], model); err != nil {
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
	if r.stet, err = (host{strategy: "stet", budget: w.budget, folds: shared}).run(w, model); err != nil {
		return r, err
	}
	if r.moving, err = (host{strategy: "stet, PlacedEachCompile", moving: true, folds: shared}).run(w, model); err != nil {
		return r, err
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
			r.floor = floorOf(run, model, w.lifetime)
		} else {
			r.baselines = append(r.baselines, run)
		}
	}
	return r, nil
}
