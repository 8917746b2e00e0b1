package fold

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// Errors of a fold that must not be made. The conversation loses nothing by them.
var (
	ErrNoSummary = errors.New("fold: there is no whole summary; ask again, or go on without folding")
	ErrStale     = errors.New("fold: the history was edited or rewound since the fold was planned; plan again")
)

var errCalled = fmt.Errorf("%w (the model called a tool)", ErrNoSummary)

const instruction = "The conversation is about to be shortened: " +
	"its older messages will be replaced by a summary that you write now, and the newest few will follow it unchanged. " +
	`Do not call a tool or go on with the task. Reply with the summary alone.

Write it for someone who has to carry on with nothing else to go by. Include:
- what the user wants, with their constraints and preferences, in their words where the words matter;
- what has been done and decided, and what was tried and failed;
- the names, paths, ids, figures and error messages that will be needed again, exactly;
- what is still open, with the id of any call that is still running, and the next step.

Say where each claim came from if it was a tool or a document and not the user. ` +
	"Leave out current state that the host supplies, such as the time or the plan: it will be given again."

// A Plan is a fold that is due. Its methods take the current history, which may
// have grown since planning, and return a message to append to that history. A
// Plan never changes, so a summary can be written while the conversation goes
// on.
type Plan struct {
	in          prompt.Input
	sum         digest.Sum // of in.History
	instruction escape.Text
	model       *wire.Model
	clearing    history.Fold

	// earlier is the summary of the messages before start.
	earlier string
	start   int
	// clearCut and summaryCut are the first message that each kind of fold keeps.
	clearCut, summaryCut int
	// resultsCut is clearCut, or earlier if the policy keeps more results.
	resultsCut int
	// shown is how many messages the summary request has.
	shown int
	// hidesResults says that the summary request has no room for tool results and media.
	hidesResults bool

	clearIsEnough bool
	// shrinks says that a short summary would make the request smaller.
	shrinks bool
}

// Clear returns a fold that needs no model: it clears the old tool results, media and
// long arguments, and like any fold drops the old injections. If clearing would not free
// enough for long, or the history has changed, ok is false and there is no
// message.
func (p *Plan) Clear(msgs []history.Message) (fold history.Message, ok bool) {
	if !p.clearIsEnough || p.isStale(msgs) {
		return history.Message{}, false
	}
	return foldMessage(p.in.Agent, len(msgs)-p.resultsCut, p.clearing), true
}

func (p Policy) clearing() history.Fold {
	return history.Fold{ClearResults: true, ClearMedia: true, ClearArgs: true, Spare: strings.Join(p.Spare, "\n")}
}

// SummaryRequest returns the request that asks the model for the summary. If c
// is the conversation's own compiler, the request begins with the last request,
// tools and all, and so reads the cache. A compiler with [prompt.Output] is the
// exception, since the schema is left out. Do not store the reply: pass it to
// [Summary]. If the model calls a tool, ask again with a compiler whose
// [prompt.ToolChoice] forbids that.
//
// The instruction ends the request, and new context waits for the request after the
// fold. If the conversation is too near the model's window, only the messages to be
// folded are sent.
func (p *Plan) SummaryRequest(c *prompt.Compiler) (*prompt.Request, error) {
	free, err := c.With(prompt.Output("")) // a summary is free text
	if err != nil {
		return nil, err
	}
	question := p.question(p.shown)
	req, err := free.Compile(question)
	var strict *prompt.StrictError
	if errors.As(err, &strict) {
		// A break that comes only from dropping the schema is not the host's fault.
		if _, err := c.Compile(question); err == nil {
			return strict.Request, nil
		}
	}
	return req, err
}

// question returns the input that asks for a summary of the first n messages.
func (p *Plan) question(n int) prompt.Input {
	in := p.in
	ask := p.instruction
	if strings.TrimSpace(ask.String()) == "" {
		ask = escape.Const(instruction)
	}
	in.History = slices.Clip(in.History[:n])
	for i, m := range p.in.History[n:] {
		if m.Fold != nil { // it still applies, and counts from its new place
			moved := *m.Fold
			moved.Keep -= n + i - len(in.History)
			m.Fold = &moved
			in.History = append(in.History, m)
		}
	}
	if p.hidesResults {
		in.History = append(in.History, foldMessage(in.Agent, 0, Policy{}.clearing()))
	}
	in.History = append(in.History, replay.Final(escape.Frame(escape.HostNotice, ask)))
	return in
}

// Summary returns the text of the reply to a summary request, or [ErrNoSummary]
// if it is blank, was cut short or calls a tool.
func Summary(reply wire.Reply) (string, error) {
	text := strings.TrimSpace(reply.Message.Text())
	switch {
	case len(reply.Message.Calls()) > 0 || reply.Stop == wire.StopToolCalls:
		return "", errCalled
	case reply.Stop != wire.StopEnd && reply.Stop != "":
		return "", fmt.Errorf("%w (the reply stopped with %q)", ErrNoSummary, string(reply.Stop))
	case text == "":
		return "", ErrNoSummary
	}
	return text, nil
}

// Folded returns what a summary has to cover, for a host that writes its own:
// the summary of the last fold, if there was one, and the messages after it.
func (p *Plan) Folded() (earlier string, msgs []history.Message) {
	msgs = slices.Clone(p.in.History[p.start:p.summaryCut])
	return p.earlier, slices.DeleteFunc(msgs, func(m history.Message) bool { return m.Fold != nil })
}

// Summarize returns a fold that shows summary, which is untrusted text, in
// place of the older messages. The fold's Receipt holds what must outlast those
// messages, such as which skills are loaded. The error is [ErrNoSummary] or
// [ErrStale], or reports a damaged receipt.
func (p *Plan) Summarize(msgs []history.Message, summary string) (history.Message, error) {
	switch {
	case strings.TrimSpace(summary) == "":
		return history.Message{}, ErrNoSummary
	case p.isStale(msgs):
		return history.Message{}, ErrStale
	}
	carryover, err := replay.CarryOver(p.model, msgs, p.in.Agent, p.summaryCut, diff.StateKeys(p.in.Context))
	if err != nil {
		return history.Message{}, err
	}
	fold := foldMessage(p.in.Agent, len(msgs)-p.summaryCut, history.Fold{Summary: summary})
	fold.Receipt = carryover.String()
	return fold, nil
}

func foldMessage(agent string, keep int, fold history.Fold) history.Message {
	fold.Keep = keep
	return history.Message{Role: history.RoleSystem, Actor: history.ActorSystem, Agent: agent, Fold: &fold}
}

// isStale looks at the kept messages too, since a summary may tell of them.
func (p *Plan) isStale(msgs []history.Message) bool {
	n := len(p.in.History)
	return len(msgs) < n || sumOf(msgs[:n]) != p.sum
}

// sumOf returns a digest of what msgs say.
func sumOf(msgs []history.Message) (sum digest.Sum) {
	for i := range msgs {
		sum = sum.Text(string(msgs[i].Role)).Sum(replay.Content(msgs[i].Blocks))
	}
	return sum
}
