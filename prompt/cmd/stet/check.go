package main

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/aging"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

const checkUsage = "stet check [-format FORMAT] [-model M] [FILE]"

const checkHelp = `
Check reads one request body, from any host, and lists what the provider would
reject, each with its JSON path and the remedy. It also reads any log that
explain does, and then gives the line of each finding. A finding that the next
requests repeat is listed once. Standard error says what could not be judged.

Exit status: 1 for findings; else 2 for bad usage or unreadable input; else 0.

Example:
  stet check request.json
`

type checkCommand struct{ detector }

func (c *checkCommand) define(flags *flag.FlagSet) (usage, help string) {
	c.detector.define(flags)
	return checkUsage, checkHelp
}

func (c *checkCommand) run(in *input, out *console) (int, error) {
	var seen findingSet
	var unjudged, names []string
	faulty, found := 0, 0
	log := logReader{tally: new(tally), command: "check", in: in, out: out}
	log.take = func(e *entry) error {
		r, err := c.read(e)
		if err != nil {
			return err
		}
		place := fmt.Sprintf("line %d: ", e.line)
		if e.alone {
			place = ""
		}
		for _, f := range seen.news(r.findings) {
			out.printf("%s%s: %s", place, f.Path, f.Problem)
			out.printf("  fix: %s", f.Remedy)
			found++
		}
		faulty += min(len(r.findings), 1)
		unjudged = addNew(unjudged, r.unjudged()...)
		names = addNew(names, r.model.Format.Name())
		return nil
	}
	if err := log.read(); err != nil {
		return exitTrouble, err
	}

	verdict := "no findings in " + plural(log.Requests, "request")
	if faulty > 0 && log.Requests == 1 {
		verdict = plural(found, "finding")
	} else if faulty > 0 {
		verdict = fmt.Sprintf("%s in %s of %s", plural(found, "finding"), number(faulty), plural(log.Requests, "request"))
	}
	out.warnf("%s: %s, read as %s", in.name, verdict, strings.Join(names, " and "))
	if log.Skipped > 0 {
		unjudged = append(unjudged, plural(log.Skipped, "record")+" with no request")
	}
	for _, what := range unjudged {
		out.warnf("  not judged: %s", what)
	}
	return log.exitStatus(faulty), nil
}

// unjudged says what a check of the body has no rules for.
func (r reading) unjudged() []string {
	var list []string
	switch {
	case r.model.ID == "":
		list = append(list, "the model's own limits, since the body names no model; give one with -model")
	case r.model.Unknown:
		list = append(list, "the limits of the model "+quoted(r.model.ID)+", which stet does not know")
	}
	if r.outline.Partial {
		list = append(list, "the part of the prompt that the provider holds")
	}
	for i := range r.outline.Blocks {
		b := &r.outline.Blocks[i]
		if b.Kind != "" && b.Kind != cacheread.KindTool {
			continue
		}
		switch name := b.Get("type").Str(); {
		case b.Kind == "":
			list = addNew(list, "the inside of "+quoted(cmp.Or(name, firstKey(b.Value)))+" blocks")
		case name != "" && name != "function" && name != "custom":
			list = addNew(list, "the settings of the provider's tool "+quoted(name))
		}
	}
	return list
}

// firstKey returns the type of a block in a format that gives it as a key.
func firstKey(block jsonx.Value) string {
	for key := range block.Members() {
		return key
	}
	return ""
}

// addNew appends the items that a short list lacks, for as long as it is short.
func addNew(list []string, items ...string) []string {
	const most = 20
	for _, item := range items {
		if len(list) < most && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// A findingSet holds recent findings, since each request of a conversation repeats those of the last.
type findingSet struct{ seen aging.Map[bool] }

// news returns the findings that are not in the set, and adds them.
func (s *findingSet) news(findings []wire.Finding) (fresh []wire.Finding) {
	const most = 1 << 15
	s.seen.Age(most)
	for _, f := range findings {
		id := digest.Of(f.Path, f.Problem)
		if seen, _ := s.seen.Get(id); !seen {
			fresh = append(fresh, f)
		}
		s.seen.Put(id, true, 1)
	}
	return fresh
}
