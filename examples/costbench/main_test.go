package main

import (
	"io"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/openai"
)

func TestPlacements(t *testing.T) {
	tables, err := measure(1, 60, anthropic.Model(defaultClaude), openai.Responses(defaultGPT))
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range tables {
		for _, r := range table.results {
			t.Run(table.model.ID+"/"+r.workload, func(t *testing.T) { checkResult(t, r) })
		}
		if t.Failed() {
			t.Log(table)
		}
		if !strings.HasPrefix(table.String(), "Simulated") {
			t.Error("the table does not say that it is simulated")
		}
	}
}

func checkResult(t *testing.T, r result) {
	if gap := r.gap(); math.Abs(gap) > 0.02 {
		t.Errorf("stet is %.2f%% from append only", 100*gap)
	}
	for _, pair := range [][2]run{{r.timed, r.stet}, {r.thinksTimed, r.thinks}, {r.forgets, r.thinks}} {
		if timed, plain := pair[0], pair[1]; timed.cost(true) > 1.01*plain.cost(true) {
			t.Errorf("%s costs %s, and %s without the time", timed.strategy, r.relative(timed), r.relative(plain))
		}
	}
	if tail := r.baselines[atTail]; r.workload == "retrieval" && max(r.timed.cost(true), r.forgets.cost(true)) > 1.1*tail.cost(true) {
		t.Errorf("retrieval as state costs %s and %s, and at the tail %s", r.relative(r.timed), r.relative(r.forgets), r.relative(tail))
	}
	// One percent allows for saying that state no longer holds and for framing a changed section, which no baseline does.
	best, rival := min(r.stet.cost(true), r.moving.cost(true)), r.rival()
	if best > 1.01*rival.cost(true) {
		t.Errorf("%s is cheaper than either of stet's placements", rival.strategy)
	}
	// The advice looks ahead: it holds for the requests that have it, if not yet for the whole run.
	saved := 0.0
	for _, i := range r.stet.pileUps {
		saved += r.stet.charges[i].Cost - r.moving.charges[i].Cost
	}
	switch warned := len(r.stet.pileUps) > 0; {
	case warned && saved <= 0:
		t.Error("following the pile-up advice saves nothing")
	case !warned && r.stet.cost(true) > 1.02*rival.cost(true):
		t.Errorf("%s wins, and there is no pile-up advice", rival.strategy)
	case len(r.moving.pileUps) > 0:
		t.Error("there is pile-up advice with PlacedEachCompile")
	}
	if r.workload == "retrieval" && (r.tidy.count(refill) == 0 || r.tidy.count(summarize) > 0 || r.tidy.cost(true) >= r.stet.cost(true)) {
		t.Errorf("folds: %s, at a cost of %s", r.tidy.folds(), r.relative(r.tidy))
	}
	if folded := r.stet.count(refill) > 0; folded != (r.workload == "restarts and folds") {
		t.Errorf("folded = %v", folded)
	}

	// The baselines are fair: each sends the same requests, at about the size of
	// stet's with the like placement, and its markers work.
	for p, b := range r.baselines {
		like := r.moving
		if placement(p) == stored {
			like = r.stet
		}
		if len(b.charges) != len(like.charges) {
			t.Fatalf("%s sends %d requests and stet %d", b.strategy, len(b.charges), len(like.charges))
		}
		for i, c := range b.charges {
			if want := like.charges[i]; c.purpose != want.purpose || math.Abs(float64(c.Input)/float64(want.Input)-1) > 0.05 {
				t.Fatalf("request %d of %s is %+v, and stet's is %+v", i, b.strategy, c, want)
			}
			if i > 0 && placement(p) == stored && c.purpose == ordinary && c.Read < b.charges[i-1].Input-500 {
				t.Errorf("request %d of %s reads %d of %d tokens", i, b.strategy, c.Read, b.charges[i-1].Input)
			}
		}
	}
	if tail := r.baselines[atTail].cost(true); tail > 1.005*r.moving.cost(true) {
		t.Error("the tail baseline has worse markers than stet")
	}
}

func TestReference(t *testing.T) {
	sized := func(tokens int, p purpose) charge { return charge{cache.Bill{Input: tokens}, p} }
	sizes := run{charges: []charge{sized(1000, ordinary), sized(1400, ordinary), sized(1500, summarize), sized(600, refill)}}
	reference := referenceOf(sizes, anthropic.Model("claude-opus-5"), 0)
	if want := 1000*1.25 + (1000*0.1 + 400*1.25); reference.cost(false) != want || reference.cost(true) != want+600*0.1 {
		t.Errorf("the reference is %v, and %v with folds", reference.cost(false), reference.cost(true))
	}
}

func TestWorkloadsAreSeeded(t *testing.T) {
	if !reflect.DeepEqual(workloads(1, 20), workloads(1, 20)) || reflect.DeepEqual(workloads(1, 20), workloads(2, 20)) {
		t.Error("the seed does not decide the workloads")
	}
}

func TestPlacementsNeedNoPrices(t *testing.T) {
	var out strings.Builder
	err := config{claude: defaultClaude, gpt: "gpt-5.6", usesGPT: true, requests: 20}.run(t.Context(), &out)
	if err != nil || !strings.Contains(out.String(), "rules of gpt-5.6:") {
		t.Errorf("got %v and:\n%s", err, &out)
	}
}

func TestBadFlags(t *testing.T) {
	for name, c := range map[string]config{
		"no requests":       {claude: defaultClaude},
		"an unknown model":  {claude: "unknown", requests: 20},
		"an unknown policy": {claude: defaultClaude, requests: 20, policies: "5m,best"},
		"a missing file":    {claude: defaultClaude, requests: 20, traces: "missing.jsonl"},
	} {
		if err := c.run(t.Context(), io.Discard); err == nil {
			t.Errorf("no error for %s", name)
		}
	}
	if _, err := measure(1, 20, openai.Responses("unknown")); err == nil {
		t.Error("no error for a model with no cache")
	}
}
