package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/wire"
)

const explainUsage = "stet explain -format FORMAT [-model M] [-json] [-html OUT] [FILE]"

const explainHelp = `
Explain reads consecutive request bodies, from any host: JSON Lines, an array, or
pretty-printed bodies one after another. For each it simulates the provider's
prompt cache. Where a request stops extending the one before it, it gives the
JSON path, both excerpts, the tokens lost, the cause and the fix. Missing or
badly placed cache markers are advice, not a break.

Tokens are estimated, and the cache starts cold and never expires. The log may be
of any length. A damaged line is named, and the rest is still explained.

Exit status: 1 if any request breaks the prefix; else 2 for bad usage or if any
input was unreadable; else 0.

Example:
  stet explain -format anthropic -html cache.html requests.jsonl
`

type explainCommand struct {
	format, id, html string
	json             bool
	model            wire.Model
}

func (c *explainCommand) define(flags *flag.FlagSet) (usage, help string) {
	flags.StringVar(&c.format, "format", "", "the `FORMAT` of the bodies (required)")
	flags.StringVar(&c.id, "model", "", modelFlagHelp)
	flags.BoolVar(&c.json, "json", false, "print one JSON object instead of text")
	flags.StringVar(&c.html, "html", "", "also write a self-contained page to the file `OUT`")
	return explainUsage, explainHelp
}

func (c *explainCommand) validate() (err error) {
	if c.html == "-" {
		return errors.New("-html takes the name of a file")
	}
	c.model, err = lookUp("-format", c.format, c.id)
	return err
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
	sum := &summary{Name: in.name, Format: c.format}
	err := c.follow(in, out, sum, report)
	report.end(sum)
	if pageFile != nil {
		err = errors.Join(err, writePage(pageFile, sum), pageFile.Close())
	}

	switch {
	case err != nil:
		return exitTrouble, err
	case sum.Requests == 0:
		return exitTrouble, in.fault(errors.New("no request body could be read"))
	case sum.Breaks > 0:
		return exitFindings, nil
	case sum.Unreadable > 0:
		return exitTrouble, nil
	}
	return exitFine, nil
}

// follow simulates the log as it is read.
func (c *explainCommand) follow(in *input, out *console, sum *summary, report reporter) error {
	// With bodies of tens of megabytes, the collector would let the heap double.
	const softLimit = 160 << 20
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, softLimit))
	defer debug.SetMemoryLimit(before)

	sim := cache.Simulator{Model: c.model}
	split := newSplitter(func(r record) {
		step, err := cache.Step{}, r.err
		if err == nil {
			step, err = sim.Add(r.body, time.Time{})
		}
		if err != nil {
			line, problem := r.locate(err)
			if d := (damage{line, problem}); sum.addDamage(d) {
				out.warnf("stet explain: %s: line %d: %s", in.name, d.Line, d.Problem)
			}
			return
		}
		if sum.Requests == 0 {
			sum.Model, sum.Note = step.Model, c.note(step.Model)
		}
		request := request{Number: sum.Requests + 1, Line: r.line, Step: step}
		report.add(request, sum)
		sum.add(request)
	})

	buf := make([]byte, in.Size())
	for done, shown := int64(0), int64(0); ; {
		n, err := in.Read(buf)
		split.write(buf[:n])
		if err != nil {
			split.close()
			sum.Total = sim.Total()
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		const progressBytes = 8 << 20
		if done += int64(n); done-shown >= progressBytes {
			shown = done
			out.progress(progress(shown, in.info, sum))
		}
	}
}

func progress(done int64, info os.FileInfo, sum *summary) string {
	text := fmt.Sprintf("%d MB", done/1e6)
	if info != nil && info.Size() >= done {
		text += fmt.Sprintf(" of %d (%d%%)", info.Size()/1e6, 100*done/info.Size())
	}
	return fmt.Sprintf("%s, %s, %s", text, plural(sum.Requests, "request"), plural(sum.Breaks, "break"))
}

// note says what is doubtful about the rules for a model, if anything.
func (c *explainCommand) note(id string) string {
	model, _ := lookUp("", c.format, id)
	switch cached := model.Cache.Automatic || model.Cache.Markers > 0; {
	case !cached && id == "":
		return "The bodies name no model, so no cache is simulated. Give one with -model."
	case !cached:
		return "No cache rules are known for this model, so no cache is simulated. Choose other rules with -model."
	case id == "":
		return "The bodies name no model, so typical rules are applied. Give one with -model."
	}
	return ""
}
