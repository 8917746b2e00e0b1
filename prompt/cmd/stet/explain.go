package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
)

const explainUsage = "stet explain [-format FORMAT] [-model M] [-json] [-html OUT] [FILE]"

const explainHelp = `
Explain reads a log of requests, from any host, and simulates the provider's
prompt cache. Where a request stops extending its conversation, it gives the JSON
path, both excerpts, the tokens lost, the cause and the fix. It also checks each
request as check does. It ends with what the log cost, what it would cost through
stet, and the causes of waste, dearest first.

The log may hold bare bodies, or records around them: a HAR file, a batch file,
lines with a prefix, or the logs of stet proxy, claude-trace and LiteLLM.
Conversations may be mixed. Times and usage are used where the log has them; else
nothing expires and tokens are estimated. The log may be of any length. A damaged
line is named, and the rest is still explained.

Exit status: 1 if any request breaks the prefix; else 2 for bad usage or if any
input was unreadable; else 0. Advice and findings do not change it.

Example:
  stet explain -html cache.html requests.jsonl
`

type explainCommand struct {
	detector
	html string
	json bool
}

func (c *explainCommand) define(flags *flag.FlagSet) (usage, help string) {
	c.detector.define(flags)
	flags.BoolVar(&c.json, "json", false, "print one JSON object instead of text")
	flags.StringVar(&c.html, "html", "", "also write a self-contained page to the file `OUT`")
	return explainUsage, explainHelp
}

func (c *explainCommand) validate() error {
	if c.html == "-" {
		return errors.New("-html takes the name of a file")
	}
	return c.detector.validate()
}

func (c *explainCommand) run(in *input, out *console) (int, error) {
	var pageFile *os.File
	if c.html != "" {
		if info, err := os.Stat(c.html); err == nil && in.info != nil && os.SameFile(info, in.info) {
			return exitTrouble, fmt.Errorf("-html would overwrite the log %s", c.html)
		}
		// The page quotes prompts, so it is private. It is made first, to fail before a long read.
		var err error
		if pageFile, err = os.OpenFile(c.html, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return exitTrouble, err
		}
	}

	var report reporter = textReporter{out}
	if c.json {
		report = jsonReporter{out}
	}
	sum := &summary{Name: in.name}
	err := c.follow(in, out, sum, report)
	report.end(sum)
	if pageFile != nil {
		err = errors.Join(err, writePage(pageFile, sum), pageFile.Close())
	}

	if err != nil {
		return exitTrouble, err
	}
	return sum.exitStatus(sum.Breaks), nil
}

// follow explains the log as it is read.
func (c *explainCommand) follow(in *input, out *console, sum *summary, report reporter) error {
	var seen findingSet
	a := &analysis{detector: &c.detector}
	log := logReader{tally: &sum.tally, command: "explain", in: in, out: out}
	log.take = func(e *entry) error {
		r, err := a.explain(e)
		if err != nil {
			return err
		}
		r.Number = sum.Requests + 1
		r.newFindings = seen.news(r.Findings)
		report.add(r, sum)
		sum.add(r)
		return nil
	}
	err := log.read()
	sum.Money.extrapolate(a.sample, a.rest)
	return err
}
