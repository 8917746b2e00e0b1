package main

import (
	"encoding/json"
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

const (
	summaryInstruction = "Summarize the conversation for someone who has to carry on without it. Call no tool."
	summaryWords       = 1200
	thinkingWords      = 60
)

// folds holds the fold that comes before each step that has one.
type folds map[int]history.Fold

// A host runs a workload through the compiler.
type host struct {
	strategy string
	// moving gives all context, the index too, as PlacedEachCompile.
	moving bool
	// With a budget, the host plans its own folds and adds them to folds.
	// Without one, it makes those that are there.
	budget int
	folds  folds
	// keepsAll passes over a fold that needs a summary.
	keepsAll bool
	// setsNow tells the compiler the time.
	setsNow bool
	// thinks starts each reply with thinking, and forgets allows its loss.
	thinks, forgets bool
}

func (h host) run(w *workload, model wire.Model) (run, error) {
	options := []prompt.Option{prompt.CacheTTL(w.lifetime)}
	if h.forgets {
		options = append(options, prompt.AllowThinkingLoss())
	}
	c, err := prompt.New(model, options...)
	if err != nil {
		return run{}, err
	}
	m := newMeter(h.strategy, model)
	in := prompt.Input{History: slices.Clone(w.before), Memo: new(prompt.Memo)}
	for i, s := range w.steps {
		if s.restart {
			if in, err = restart(in); err != nil {
				return run{}, err
			}
		}
		in.System, in.Context = h.place(w, s)
		in.Tools = s.tools
		in.Running = s.running
		if h.setsNow {
			in.Now = s.at
		}
		in.History = append(in.History, s.incoming...)

		if err := h.planFold(c, in, i); err != nil {
			return run{}, err
		}
		p := ordinary
		if f, ok := h.folds[i]; ok {
			if f.Summary != "" {
				ask := in // with the same question as the baselines
				ask.History = append(slices.Clip(in.History), summaryQuestion())
				ask.Memo = nil
				if _, _, err := send(c, ask, m, s, summarize); err != nil {
					return run{}, err
				}
			}
			in.History = append(in.History, history.Message{Role: history.RoleSystem, Fold: &f})
			p = refill
		}

		req, usage, err := send(c, in, m, s, p)
		if err != nil {
			return run{}, err
		}
		if h.thinks {
			thought := thinking(model, i, newAuthor("", uint64(i), 0).prose(thinkingWords))
			s.reply.Blocks = slices.Concat([]history.Block{thought}, s.reply.Blocks)
		}
		in.History = append(in.History, req.AcceptReply(wire.Reply{Message: s.reply, Usage: usage}).Message)
		if slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Code == wire.PileUp }) {
			m.pileUps = append(m.pileUps, len(m.charges)-1)
		}
	}
	return m.run, nil
}

func send(c *prompt.Compiler, in prompt.Input, m *meter, s step, p purpose) (*prompt.Request, wire.Usage, error) {
	req, err := c.Compile(in)
	if err != nil {
		return nil, wire.Usage{}, err
	}
	usage, err := m.send(req.Body, s.at, p)
	return req, usage, err
}

func summaryQuestion() history.Message {
	return history.User(history.Frame(escape.Frame(escape.HostNotice, escape.Const(summaryInstruction))))
}

// planFold records the fold that is due before step i, if one is.
func (h host) planFold(c *prompt.Compiler, in prompt.Input, i int) error {
	if h.budget == 0 {
		return nil
	}
	plan, err := fold.Policy{Budget: h.budget}.Plan(c, in)
	if plan == nil {
		return err
	}
	msg, enough := plan.Clear(in.History)
	if !enough && h.keepsAll {
		return nil
	} else if !enough {
		if msg, err = plan.Summarize(in.History, newAuthor("", uint64(i), 0).prose(summaryWords)); err != nil {
			return err
		}
	}
	h.folds[i] = *msg.Fold
	return nil
}

func (h host) place(w *workload, s step) ([]system.Section, []inject.Result) {
	sections := []system.Section{{Name: "prompt", Text: w.system}, {Name: "space", Text: s.index, Live: true}}
	if !h.moving {
		return sections, s.context
	}
	context := append([]inject.Result{{Source: "space", Injections: []inject.Injection{{Trusted: s.index}}}}, s.context...)
	for i := range context {
		injection := context[i].Injections[0]
		injection.PlacedEachCompile = true
		context[i].Injections = []inject.Injection{injection}
	}
	return sections[:1], context
}

// restart returns all that a new process has: the stored history.
func restart(in prompt.Input) (prompt.Input, error) {
	stored, err := json.Marshal(in.History)
	if err != nil {
		return in, err
	}
	in = prompt.Input{Memo: new(prompt.Memo)}
	err = json.Unmarshal(stored, &in.History)
	return in, err
}
