package plan

import (
	"cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/prompt/history"
)

// A Run is what the host knows of a run when the model stops.
type Run struct {
	// WantsResult says that whoever started the run asked for a typed result.
	WantsResult bool
	// Delivered says that a valid result has arrived.
	Delivered bool
	// LiveChildren counts the children that are still at work.
	LiveChildren int
	// Continuations is the count from the run's last [Verdict], or 0.
	Continuations int
}

// An Obligation is work that a run has left open.
type Obligation struct {
	// Kind says whether a result or steps are open.
	Kind Kind `json:"kind"`
	// Steps holds the labels of the open steps, for [KindPlan].
	Steps []string `json:"steps,omitempty"`
}

// A Kind says what is owed.
type Kind string

// The kinds of obligation, in the order in which they are listed.
const (
	// KindResult is a typed result that has not been delivered.
	KindResult Kind = "typed-result"
	// KindPlan is one or more open steps.
	KindPlan Kind = "plan"
)

// An Outcome says what becomes of a run.
type Outcome string

// The outcomes. The last three end the run.
const (
	// RunContinues tells the host to ask the model again.
	RunContinues Outcome = "continues"
	// RunParked tells the host to ask the model again when a child ends.
	RunParked Outcome = "parked"
	// RunSucceeded means that no work is left open.
	RunSucceeded Outcome = "succeeded"
	// RunUnfinished means that there was no error, but steps are still open.
	RunUnfinished Outcome = "unfinished"
	// RunFailed means that the run ended in an error.
	RunFailed Outcome = "failed"
)

// A Verdict tells the host what to do when the model stops.
type Verdict struct {
	// Outcome says whether the run goes on, and how it ended if not.
	Outcome Outcome
	// Code is "output-schema" for a run that failed to deliver its result.
	Code string
	// Obligations lists what is still owed.
	Obligations []Obligation
	// Messages are to be appended to the history, where they stay. They have the
	// user's role and [history.ActorSystem].
	Messages []history.Message
	// Continuations is to be kept for the run's next [Run]. Parking resets it.
	Continuations int
}

// EndTurn judges a turn that the model has ended without calling a tool, or by
// delivering its result.
//
// A run owes its typed result until the result is delivered, which ends the
// run. It owes the plan's open steps unless children are at work on them. While
// the run owes anything, the model is sent back with a message that lists the
// open work. After MaxContinuations such messages the run is stopped with a
// notice. No step is ever closed on the model's behalf.
func (c Config) EndTurn(p Plan, run Run) Verdict {
	v := Verdict{Obligations: obligations(p, run), Continuations: run.Continuations}
	switch {
	case v.Obligations == nil && run.LiveChildren > 0 && !run.Delivered:
		v.Outcome = RunParked
		v.Continuations = 0
	case v.Obligations == nil:
		v.Outcome = RunSucceeded
	case run.Continuations < cmp.Or(c.MaxContinuations, 3):
		v.Outcome = RunContinues
		v.Messages = c.continuation(v.Obligations)
		v.Continuations++
	case v.Obligations[0].Kind == KindResult:
		v.Outcome = RunFailed
		v.Code = "output-schema"
		v.Messages = c.notice(v.Obligations)
	default:
		v.Outcome = RunUnfinished
		v.Messages = c.notice(v.Obligations)
	}
	return v
}

func obligations(p Plan, run Run) []Obligation {
	if run.Delivered {
		return nil
	}
	var owed []Obligation
	if run.WantsResult {
		owed = append(owed, Obligation{Kind: KindResult})
	}
	var open []string
	for _, s := range p.Steps {
		if !s.Status.terminal() {
			open = append(open, s.Label)
		}
	}
	if len(open) > 0 && run.LiveChildren <= 0 {
		owed = append(owed, Obligation{Kind: KindPlan, Steps: open})
	}
	return owed
}

func (c Config) continuation(owed []Obligation) []history.Message {
	return fromHost(history.Frame(escape.Frame(escape.HostNotice, escape.Join("\n",
		fallback.Wording(c.ContinueIntro, escape.Const("You ended your turn with work still open:")),
		c.list(owed,
			fallback.Wording(c.ResultOwed,
				escape.Format("Your result has not been delivered. Deliver it%s; a reply in prose does not count.", with(c.ResultTool))),
			fallback.Wording(c.StepsOwed,
				escape.Format("Finish these steps, or record honestly%s that they failed or were skipped:", with(c.PlanTool)))),
		fallback.Wording(c.ContinueOutro, escape.Const("Carry on now. If you cannot, say why. Do not mark anything done that is not.")),
	))))
}

// notice keeps its words in a text block, which transcripts show, between the
// two tags, which they hide.
func (c Config) notice(owed []Obligation) []history.Message {
	words := escape.Join("\n",
		fallback.Wording(c.StopIntro, escape.Const("The run was stopped with work still open:")),
		c.list(owed,
			fallback.Wording(c.ResultUnmet, escape.Const("The result was never delivered.")),
			fallback.Wording(c.StepsUnmet, escape.Const("These steps were not finished:"))),
		fallback.Wording(c.StopOutro, escape.Const("Nothing was completed or marked done on the agent's behalf.")),
	)
	const tag = string(escape.HostNotice)
	return fromHost(history.Frame(escape.Trust("<"+tag+">\n")), history.Text(words.String()), history.Frame(escape.Trust("\n</"+tag+">")))
}

// list gives each obligation one line.
func (c Config) list(owed []Obligation, result, steps escape.Text) escape.Text {
	lines := make([]escape.Text, len(owed))
	for i, o := range owed {
		if o.Kind == KindResult {
			lines[i] = escape.Format("- %s", result)
			continue
		}
		labels := make([]escape.Text, len(o.Steps))
		for j, label := range o.Steps {
			labels[j] = escape.Format(`"%s"`, c.label(label))
		}
		lines[i] = escape.Format("- %s %s", steps, escape.Join(", ", labels...))
	}
	return escape.Join("\n", lines...)
}

func fromHost(blocks ...history.Block) []history.Message {
	return []history.Message{{Role: history.RoleUser, Actor: history.ActorSystem, Blocks: blocks}}
}
