package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/wire"
)

const replayUsage = "stet replay -format FORMAT -model M [-reply N] [FILE]"

const replayHelp = `
Replay prints what the model was shown when it wrote a stored reply, in the form
of a golden file. It reads stored messages, with their receipts: a JSON array, or
an object with "history". The result is checked against the reply's receipt.

Exit status: 0 printed; 1 the history before the reply was edited, erased or
imported, or the reply is another model's; 2 bad usage or unreadable input.

Example:
  stet replay -format anthropic -model claude-opus-5-5 -reply 3 conversation.json
`

type replayCommand struct {
	format, id string
	reply      int
	model      wire.Model
}

func (c *replayCommand) define(flags *flag.FlagSet) (usage, help string) {
	flags.StringVar(&c.format, "format", "", "the `FORMAT` of the request (required)")
	flags.StringVar(&c.id, "model", "", "the model `M` that wrote the reply (required)")
	flags.IntVar(&c.reply, "reply", -1, "the index `N` of the reply among the messages, from 0; -1 is the last reply")
	return replayUsage, replayHelp
}

func (c *replayCommand) validate() (err error) {
	c.model, err = requiredModel("-format", c.format, c.id)
	return err
}

func (c *replayCommand) run(in *input, out *console) (int, error) {
	data, err := in.body()
	if err != nil {
		return exitTrouble, err
	}
	req, err := c.replay(data)
	switch {
	case errors.Is(err, prompt.ErrUnverified):
		return exitFindings, in.fault(err)
	case err != nil:
		return exitTrouble, in.fault(err)
	}
	fmt.Fprint(out.stdout, prompttest.Text(req)) // it escapes control characters
	return exitFine, nil
}

func (c *replayCommand) replay(data []byte) (*prompt.Request, error) {
	stored, err := readOwn(data)
	if err != nil {
		return nil, err
	}
	reply := c.reply
	if reply == -1 {
		reply = lastReply(stored.History)
		if reply < 0 {
			return nil, errors.New("the history has no reply")
		}
	}
	compiler, err := prompt.New(c.model)
	if err != nil {
		return nil, err
	}
	return compiler.Replay(stored.History, reply)
}

// lastReply returns -1 if there is none.
func lastReply(msgs []history.Message) int {
	for i, m := range slices.Backward(msgs) {
		if m.Role == history.RoleAssistant {
			return i
		}
	}
	return -1
}
