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
	"github.com/stet/stet/prompt/internal/replay"
	"github.com/stet/stet/prompt/wire"
)

// Errors of a fold that must not be made. The conversation loses nothing by them.
var (
	ErrNoSummary = errors.New("fold: there is no whole summary; ask again, or go on without folding")
	ErrStale     = errors.New("fold: the messages to be folded have changed; plan again")
)

const instruction = `The conversation is about to be shortened: its older messages will be replaced by a summary that you write now. Do not call a tool or go on with the task. Reply with the summary alone.

Write it for someone who has to carry on with nothing else to go by. Include:
- what the user wants, with their constraints and preferences, in their words where the words matter;
- what has been done and decided, and what was tried and failed;
- the names, paths, ids, figures and error messages that will be needed again, exactly;
- what is still open, and the next step.

Say where each claim came from if it was a tool or a document and not the user. Leave out current state that the host supplies, such as the time or the plan: it will be given again.`

// A Plan is a fold that is due. Its methods take the history as it is by then,
// which may have grown, and return a message to append to that very history.
type Plan struct {
	in          prompt.Input
	cut         int // the first message that stays
	sum         digest.Sum
	instruction escape.Text

	overWindow, clearIsEnough bool
}

// Clear returns a fold that needs no model: it clears the old tool results and
// media. If that would not free enough for long, or the history has changed, ok
// is false and there is no message.
func (p *Plan) Clear(msgs []history.Message) (fold history.Message, ok bool) {
	if !p.clearIsEnough {
		return history.Message{}, false
	}
	fold, err := p.message(msgs, history.Fold{ClearResults: true, ClearMedia: true})
	return fold, err == nil
}

// SummaryRequest returns the request that asks the model for the summary. With
// the conversation's own compiler it extends the last request, tools and all,
// and so reads the cache. Its reply is not stored: pass it to [Summary].
//
// If the conversation is too near the model's window, only the messages to be
// folded are sent.
func (p *Plan) SummaryRequest(c *prompt.Compiler) (*prompt.Request, error) {
	in, ask := p.in, p.instruction
	if ask.IsZero() {
		ask = escape.Const(instruction)
	}
	if p.overWindow {
		// Earlier folds still apply, wherever they stand.
		in.History = slices.Clone(in.History[:p.cut])
		for i, m := range p.in.History[p.cut:] {
			if m.Fold != nil {
				earlier := *m.Fold
				earlier.Keep += len(in.History) - (p.cut + i)
				m.Fold = &earlier
				in.History = append(in.History, m)
			}
		}
	}
	in.History = append(in.History, history.User(history.Frame(escape.Frame(escape.HostNotice, ask))))
	return c.Compile(in)
}

// Summary returns the text of the reply to a summary request, or [ErrNoSummary]
// if it is blank, was cut short or calls a tool.
func Summary(reply wire.Reply) (string, error) {
	text := strings.TrimSpace(reply.Message.Text())
	switch {
	case len(reply.Message.Calls()) > 0:
		return "", fmt.Errorf("%w (the model called a tool)", ErrNoSummary)
	case reply.Stop != wire.StopEnd && reply.Stop != "":
		return "", fmt.Errorf("%w (the reply stopped with %q)", ErrNoSummary, string(reply.Stop))
	case text == "":
		return "", ErrNoSummary
	}
	return text, nil
}

// Folded returns the messages that a summary has to cover, for a host that
// writes its own. It must also cover the summary of any earlier fold.
func (p *Plan) Folded() []history.Message { return slices.Clip(p.in.History[:p.cut]) }

// Summarize returns a fold that shows summary, which is foreign text, in place
// of the older messages.
func (p *Plan) Summarize(msgs []history.Message, summary string) (history.Message, error) {
	if strings.TrimSpace(summary) == "" {
		return history.Message{}, ErrNoSummary
	}
	return p.message(msgs, history.Fold{Summary: summary})
}

func (p *Plan) message(msgs []history.Message, fold history.Fold) (history.Message, error) {
	if len(msgs) < p.cut || sum(msgs[:p.cut]) != p.sum {
		return history.Message{}, ErrStale
	}
	fold.Keep = len(msgs) - p.cut
	return history.Message{Role: history.RoleSystem, Actor: history.ActorSystem, Agent: p.in.Agent, Fold: &fold}, nil
}

func sum(msgs []history.Message) digest.Sum {
	var d digest.Sum
	for i := range msgs {
		d = d.Text(string(msgs[i].Role)).Sum(replay.Content(msgs[i].Blocks))
	}
	return d
}
