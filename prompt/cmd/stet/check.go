package main

import (
	"flag"
	"fmt"

	"github.com/stet/stet/prompt/wire"
)

const checkUsage = "stet check -format FORMAT [-model M] [FILE]"

const checkHelp = `
Check reads one request body, from any host, and lists what the provider would
reject, each with its JSON path and the remedy.

Exit status: 0 no findings, 1 findings, 2 bad usage or unreadable input.

Example:
  stet check -format anthropic request.json
`

const modelFlagHelp = "apply the rules of model `M` (default: the one that the body names;\ngemini and bedrock bodies name none)"

type checkCommand struct {
	format, id string
	model      wire.Model
}

func (c *checkCommand) define(flags *flag.FlagSet) (usage, help string) {
	flags.StringVar(&c.format, "format", "", "the `FORMAT` of the body (required)")
	flags.StringVar(&c.id, "model", "", modelFlagHelp)
	return checkUsage, checkHelp
}

func (c *checkCommand) validate() (err error) {
	c.model, err = lookUp("-format", c.format, c.id)
	return err
}

func (c *checkCommand) run(in *input, out *console) (int, error) {
	body, err := in.body()
	if err != nil {
		return exitTrouble, err
	}
	checker, ok := c.model.Format.(wire.Checker)
	if !ok {
		return exitTrouble, fmt.Errorf("format %s has no checker", c.format)
	}
	findings, err := checker.Check(body, c.model)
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
