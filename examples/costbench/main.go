// Costbench simulates what conversations cost with stet and without it. It is
// seeded and offline, and prints Markdown. Package cache prices the request bodies
// by each model's published rules.
//
//	go run ./examples/costbench
//	go run ./examples/costbench -traces FILE -anthropic MODEL -json
//
// It compares two things. The first is policies for a cache that expires,
// such as lifetimes, keep-alives and folds. They run on the traces in FILE, or else
// on scripts with pauses and thinking. With -json it prints only their total costs,
// in units of one uncached input token.
//
// The second, without -traces, is where context goes. Stet and four other placements
// get the same conversation, context, request times and folds, on five workloads.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

const (
	defaultClaude = "claude-opus-5-5"
	defaultGPT    = "gpt-5.6-sol"
)

type config struct {
	claude, gpt string
	// usesGPT runs the policies by the rules of gpt.
	usesGPT  bool
	requests int
	seed     uint64
	traces   string
	policies string
	maxPause time.Duration
	json     bool
}

func main() {
	var c config
	flag.StringVar(&c.claude, "anthropic", defaultClaude, "the `model` whose Anthropic rules apply")
	flag.StringVar(&c.gpt, "responses", defaultGPT, "the `model` whose Responses rules apply; without -anthropic, to the policies too")
	flag.IntVar(&c.requests, "requests", 200, "requests in each workload, from 20 to 300")
	flag.Uint64Var(&c.seed, "seed", 1, "seed of the workloads")
	flag.StringVar(&c.traces, "traces", "", "a `file` of conversations as times and token counts: see docs/performance.md")
	flag.StringVar(&c.policies, "policies", "", "run only the policies with these `keys`, separated by commas")
	flag.DurationVar(&c.maxPause, "max-pause", 0, "cut every pause between requests to this `duration`")
	flag.BoolVar(&c.json, "json", false, "print only the total cost of each policy, as one JSON object")
	flag.Parse()
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	c.usesGPT = given["responses"] && !given["anthropic"]

	debug.SetGCPercent(800) // the heap is small, and each body is garbage at once
	if err := c.run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "costbench:", err)
		os.Exit(1)
	}
}

func (c config) run(ctx context.Context, out io.Writer) error {
	if c.requests < 20 || c.requests > 300 {
		return errors.New("-requests must be from 20 to 300")
	}
	claude, gpt := anthropic.Model(c.claude), openai.Responses(c.gpt)
	model := claude
	if c.usesGPT {
		model = gpt
	}
	bills, err := c.bill(ctx, model)
	var report []string
	switch {
	case errors.Is(err, errNoPrices) && c.traces == "" && !c.json: // the placements need none
		report = append(report, fmt.Sprintf("The policies are left out, since %v.\n", err))
	case err != nil:
		return err
	case c.json:
		return json.NewEncoder(out).Encode(bills)
	default:
		report = append(report, bills.String())
	}
	if c.traces == "" {
		tables, err := measure(c.seed, c.requests, claude, gpt)
		if err != nil {
			return err
		}
		for _, t := range tables {
			report = append(report, t.String())
		}
	}
	_, err = io.WriteString(out, strings.Join(report, "\n"))
	return err
}

func (c config) bill(ctx context.Context, model wire.Model) (*bills, error) {
	chosen, err := c.choosePolicies()
	if err != nil {
		return nil, err
	}
	traces, err := c.loadTraces()
	if err != nil {
		return nil, err
	}
	if c.maxPause > 0 {
		cutPauses(traces, c.maxPause)
	}
	return billTraces(ctx, traces, model, chosen)
}

func (c config) choosePolicies() ([]policy, error) {
	all := policies()
	if c.policies == "" {
		return all, nil
	}
	var chosen []policy
	for key := range strings.SplitSeq(c.policies, ",") {
		i := slices.IndexFunc(all, func(p policy) bool { return p.key == strings.TrimSpace(key) })
		if i < 0 {
			return nil, fmt.Errorf("there is no policy %q; run without -policies to see them all", key)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func (c config) loadTraces() ([]trace, error) {
	if c.traces == "" {
		return scriptedTraces(c.seed, c.requests), nil
	}
	file, err := os.Open(c.traces)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	traces, err := readTraces(file)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", c.traces, err)
	}
	return traces, nil
}
