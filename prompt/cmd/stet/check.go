package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

const checkUsage = "stet check [-format FORMAT] [-model M] [FILE]"

const checkHelp = `
Check reads one request body, from any host, and lists what the provider would
reject, each with its JSON path and the remedy. It also reads any log that
explain does, and then gives the line of each finding. A finding that the next
requests repeat is listed once.

Exit status: 1 for findings; else 2 for bad usage or unreadable input; else 0.

Example:
  stet check -format anthropic request.json
`

type checkCommand struct{ detector }

func (c *checkCommand) define(flags *flag.FlagSet) (usage, help string) {
	c.detector.define(flags)
	return checkUsage, checkHelp
}

func (c *checkCommand) run(in *input, out *console) (int, error) {
	body, err := loneBody(in)
	if err != nil {
		return exitTrouble, err
	}
	if body == nil {
		return c.checkLog(in, out)
	}
	model, err := c.modelOfLone(body)
	if err != nil {
		return exitTrouble, in.fault(err)
	}
	findings, err := findingsOf(model, body)
	if err != nil {
		return exitTrouble, in.fault(err)
	}
	for _, f := range findings {
		out.printf("%s: %s", f.Path, f.Problem)
		out.printf("  fix: %s", f.Remedy)
	}
	if len(findings) > 0 {
		out.warnf("%s: %s", in.name, plural(len(findings), "finding"))
		return exitFindings, nil
	}
	out.warnf("%s: no findings", in.name)
	return exitFine, nil
}

// loneBody returns the input if it is one bare body, sound or not. Otherwise it
// returns nil, and leaves the input to be read from its start.
func loneBody(in *input) ([]byte, error) {
	records, wrapped := 0, false
	split := newSplitter(func(r record) {
		records++
		if records == 1 {
			bodies, _ := unwrap(r)
			wrapped = len(bodies) > 0 && bodies[0].wrapped
		}
	})
	var data []byte
	buf := make([]byte, in.Size())
	for records < 2 && !wrapped && len(data) <= maxBodyBytes {
		n, err := in.Read(buf)
		data = append(data, buf[:n]...)
		split.write(buf[:n])
		if errors.Is(err, io.EOF) {
			split.close()
			break
		}
		if err != nil {
			return nil, err
		}
	}
	in.unread(data)
	if records > 1 || wrapped || records == 1 && bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("[")) {
		return nil, nil
	}
	return in.body()
}

// modelOfLone is like the detector's model, but one body is too little to choose between formats by.
func (c *checkCommand) modelOfLone(body []byte) (wire.Model, error) {
	if c.format != "" {
		return lookUp("-format", c.format, c.id)
	}
	if _, err := jsonx.ParseObject(string(body)); err != nil {
		return wire.Model{}, err
	}
	fits := fitting(body, c.id)
	if len(fits) == 1 {
		return fits[0], nil
	}
	var names []string
	for _, m := range fits {
		names = append(names, m.Format.Name())
	}
	if names == nil {
		return wire.Model{}, fmt.Errorf("-format is required, since the body reads as none of %s", formatNames())
	}
	return wire.Model{}, fmt.Errorf("-format is required, since the body reads as %s", strings.Join(names, " and as "))
}

func (c *checkCommand) checkLog(in *input, out *console) (int, error) {
	var seen findingSet
	faulty := 0
	log := logReader{tally: new(tally), command: "check", in: in, out: out}
	log.status = func() string { return number(faulty) + " with findings" }
	log.take = func(f found, line int) error {
		model, err := c.model(f, true)
		if err != nil {
			return err
		}
		findings, err := findingsOf(model, f.data)
		if len(findings) > 0 {
			faulty++
		}
		for _, f := range seen.news(findings) {
			out.printf("line %d: %s: %s", line, f.Path, f.Problem)
			out.printf("  fix: %s", f.Remedy)
		}
		return err
	}
	switch err := log.read(); {
	case err != nil:
		return exitTrouble, err
	case log.Requests == 0:
		return exitTrouble, in.fault(errNoRequest)
	case faulty > 0:
		out.warnf("%s: findings in %s of %s", in.name, number(faulty), plural(log.Requests, "request"))
		return exitFindings, nil
	}
	out.warnf("%s: no findings in %s", in.name, plural(log.Requests, "request"))
	if log.Unreadable > 0 {
		return exitTrouble, nil
	}
	return exitFine, nil
}

func findingsOf(model wire.Model, body []byte) ([]wire.Finding, error) {
	checker, ok := model.Format.(wire.Checker)
	if !ok {
		return nil, fmt.Errorf("format %s has no checker", model.Format.Name())
	}
	return checker.Check(body, model)
}

// A findingSet holds recent findings, since each request of a conversation repeats those of the last.
type findingSet map[digest.Sum]bool

// news returns the findings that are not in the set, and adds them.
func (s *findingSet) news(findings []wire.Finding) []wire.Finding {
	const most = 1 << 16
	if *s == nil || len(*s) > most {
		*s = findingSet{}
	}
	var fresh []wire.Finding
	for _, f := range findings {
		if id := digest.Of(f.Path, f.Problem); !(*s)[id] {
			(*s)[id] = true
			fresh = append(fresh, f)
		}
	}
	return fresh
}
