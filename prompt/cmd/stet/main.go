// Stet compiles, checks and explains requests to language models, offline. It can
// also stand between a host and its provider.
//
// Usage:
//
//	stet compile [-from FORMAT] -to FORMAT -model M [-strict] [FILE]
//	stet check [-format FORMAT] [-model M] [FILE]
//	stet explain [-format FORMAT] [-model M] [-json] [-html OUT] [FILE]
//	stet replay -format FORMAT -model M [-reply N] [FILE]
//	stet proxy -upstream URL [-listen ADDR] [-mode observe|repair] [-log FILE] [-no-markers]
//
// FORMAT names a provider's format, such as anthropic; "stet -h" lists them. With
// no FILE, or with "-", it reads standard input. The exit status is 0 if all is
// fine, 1 for findings, and 2 for bad usage or unreadable input.
// "stet COMMAND -h" describes a command.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
)

const (
	exitFine     = 0
	exitFindings = 1
	exitTrouble  = 2
)

var commonHelp = `
FORMAT is ` + formatNames() + `.
With no FILE, or with -, standard input is read. Only proxy sends anything.
`

var help = `stet compiles, checks and explains requests to language models.

Usage:
  ` + compileUsage + `
        print a request body for a provider, repaired where needed
  ` + checkUsage + `
        list what the provider would reject in a request body, or in a log
  ` + explainUsage + `
        find where a log of requests breaks the prompt cache, and what that costs
  ` + replayUsage + `
        print what the model was shown when it wrote a stored reply
  ` + proxyUsage + `
        forward a host's requests to its provider, and log or repair them
` + commonHelp + `
Exit status: 0 fine, 1 findings, 2 bad usage or unreadable input.
Run "stet COMMAND -h" for more.
`

// A command reads one input.
type command interface {
	// define declares the flags, and returns the usage line and the rest of the help.
	define(*flag.FlagSet) (usage, help string)
	// validate checks the flags before any input is read.
	validate() error
	run(in *input, out *console) (status int, err error)
}

func main() {
	os.Exit(run(os.Args[1:], os.Stdin, newConsole(os.Stdout, os.Stderr)))
}

func run(args []string, stdin io.Reader, out *console) int {
	if len(args) == 0 {
		fmt.Fprint(out.stderr, help)
		return exitTrouble
	}
	if len(args) > 1 && args[0] == "help" {
		args = []string{args[1], "-h"}
	}
	var cmd command
	switch name := args[0]; name {
	case "compile":
		cmd = new(compileCommand)
	case "check":
		cmd = new(checkCommand)
	case "explain":
		cmd = new(explainCommand)
	case "replay":
		cmd = new(replayCommand)
	case "proxy":
		cmd = new(proxyCommand)
	case "help", "-h", "-help", "--help":
		fmt.Fprint(out.stdout, help)
		return out.finish(exitFine)
	default:
		out.warnf(`stet: unknown command %q; use compile, check, explain, replay or proxy, or see "stet -h"`, name)
		return exitTrouble
	}
	status, err := execute(cmd, args[1:], stdin, out)
	if err != nil {
		out.warnf("stet %s: %v", args[0], err)
		if usage := new(usageError); errors.As(err, usage) {
			out.warnf("usage: %s", usage.usage)
		}
	}
	return out.finish(status)
}

type usageError struct {
	error
	usage string
}

func execute(cmd command, args []string, stdin io.Reader, out *console) (int, error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	usage, help := cmd.define(flags)
	_, serves := cmd.(*proxyCommand) // it reads no input
	file, err := parse(flags, args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(out.stdout, "Usage: %s\n%s\nFlags:\n", usage, help)
		flags.SetOutput(out.stdout)
		flags.PrintDefaults()
		if !serves {
			fmt.Fprint(out.stdout, commonHelp)
		}
		return exitFine, nil
	}
	if err == nil && serves && file != "-" {
		err = fmt.Errorf("unexpected argument %q", file)
	}
	if err == nil {
		err = cmd.validate()
	}
	if err != nil {
		return exitTrouble, usageError{err, usage}
	}
	if serves {
		return cmd.run(nil, out)
	}
	in, err := open(file, stdin)
	if err != nil {
		return exitTrouble, err
	}
	defer in.close()
	return cmd.run(in, out)
}

// parse takes flags on either side of the one file name.
func parse(flags *flag.FlagSet, args []string) (file string, err error) {
	var files []string
	if i := slices.Index(args, "--"); i >= 0 {
		files = slices.Clone(args[i+1:])
		args = args[:i]
	}
	for {
		if err := flags.Parse(args); err != nil {
			return "", err
		}
		if flags.NArg() == 0 {
			break
		}
		files, args = append(files, flags.Arg(0)), flags.Args()[1:]
	}
	switch len(files) {
	case 0:
		return "-", nil
	case 1:
		return files[0], nil
	}
	return "", fmt.Errorf("expected one file, but got %q", files)
}
