package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/wire"
)

const compileUsage = "stet compile [-from FORMAT] -to FORMAT -model M [-strict] [FILE]"

const compileHelp = `
Compile prints a request body that the provider accepts. Standard error gets the
report of every repair, and the path and headers that the body needs.

With -from it reads a request body. Compiling to the same format keeps the
request's other parameters. Without -from it reads stet's own JSON, which is an
array of stored messages or an object with any of "system", "tools" and "history":

  {"system": ["Be brief."],
   "tools": [{"name": "now", "description": "Tells the time."}],
   "history": [{"role": "user", "blocks": [{"kind": "text", "text": "Hello"}]}]}

Exit status: 0 compiled, also with repairs; 1 refused by -strict; 2 bad usage or
input that cannot be read or repaired.

Example:
  stet compile -from openai-chat -to anthropic -model claude-sonnet-4-6 request.json
`

type compileCommand struct {
	from, to, id   string
	strict         bool
	source, target wire.Model
}

func (c *compileCommand) define(flags *flag.FlagSet) (usage, help string) {
	flags.StringVar(&c.from, "from", "", "read a request body in this `FORMAT` (default: stet's own JSON)")
	flags.StringVar(&c.to, "to", "", "the `FORMAT` to write (required)")
	flags.StringVar(&c.id, "model", "", "the model `M` to compile for (required)")
	flags.BoolVar(&c.strict, "strict", false, "print no body if it needs a repair or breaks the cache")
	return compileUsage, compileHelp
}

func (c *compileCommand) validate() (err error) {
	c.target, err = requiredModel("-to", c.to, c.id)
	if err == nil && c.from != "" {
		c.source, err = lookUp("-from", c.from, "")
	}
	return err
}

func (c *compileCommand) run(in *input, out *console) (int, error) {
	data, err := in.body()
	if err != nil {
		return exitTrouble, err
	}
	req, err := c.compile(data)
	var refusal *prompt.StrictError
	switch {
	case errors.As(err, &refusal):
		printReport(out, refusal.Request.Report())
		return exitFindings, errors.New("-strict refuses this request; without it the request is compiled as reported")
	case err != nil:
		return exitTrouble, in.fault(err)
	}

	if out.stdoutIsTerminal {
		out.printf("%s", printableJSON(string(req.Body)))
	} else {
		fmt.Fprintf(out.stdout, "%s\n", req.Body)
	}
	out.warnf("POST %s", req.Path)
	for _, name := range slices.Sorted(maps.Keys(req.Header)) {
		out.warnf("%s: %s", name, strings.Join(req.Header[name], ","))
	}
	printReport(out, req.Report())
	return exitFine, nil
}

func (c *compileCommand) compile(data []byte) (*prompt.Request, error) {
	var opts []prompt.Option
	if c.strict {
		opts = append(opts, prompt.Strict())
	}
	load := c.loadOwn
	if c.from != "" {
		load = c.loadBody
	}
	compiler, in, err := load(data, opts)
	if err != nil {
		return nil, err
	}
	return compiler.Compile(in)
}

func (c *compileCommand) loadOwn(data []byte, opts []prompt.Option) (*prompt.Compiler, prompt.Input, error) {
	in, err := readOwn(data)
	if err != nil {
		return nil, in, err
	}
	compiler, err := prompt.New(c.target, opts...)
	return compiler, in, err
}

func (c *compileCommand) loadBody(data []byte, opts []prompt.Option) (*prompt.Compiler, prompt.Input, error) {
	conv, err := c.source.Format.(wire.Importer).Import(data)
	if err != nil {
		return nil, prompt.Input{}, err
	}
	return prompt.Import(c.target, conv, opts...)
}

func printReport(out *console, report prompt.Report) {
	for line := range strings.SplitSeq(report.String(), "\n") {
		out.warnf("%s", line)
	}
}
