// Package plan keeps an agent's checklist and holds the agent to it.
//
// A [Plan] is a value that the host stores, with encoding/json, for each
// conversation. Every function here is pure: it takes the plan and returns the
// next plan. A run is the host's unit of work, from a user's message to the
// agent's last word on it, and is known here only by its id. A child is another
// agent or a script to which a run has delegated work.
//
//	a turn starts            [Plan.Retire] sets aside what an earlier run finished
//	before each request      [Config.Module] shows the plan as <plan_state>
//	the model calls the tool [Config.Write] replaces the plan
//	a child is spawned       [Plan.Running] names the step that it works on
//	a child ends             [Plan.Resolve] closes that step if all succeeded
//	the model stops          [Config.EndTurn] says whether it may
//	the last live run ends   [Plan.Finish] leaves no step running
//
// A host that only wants a checklist needs [Config.Tool], Write and Module.
//
// The plan reaches the model as injected state (see package inject). So it is
// never part of the history, is sent again only when it changes, and does not
// break the cache. Ids and labels are the model's own words and may repeat
// anything it has read, so they are escaped wherever they are shown.
package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/prompt/history"
)

// A Plan is a checklist. The zero Plan is empty.
type Plan struct {
	// Title names the plan. It may be empty.
	Title string `json:"title,omitempty"`
	// Steps are the items, in order.
	Steps []Step `json:"steps"`

	// Owner is the id of the run that the plan belongs to. A host that keeps a
	// record of runs copies the plan to that run whenever it is [Plan.Settled].
	Owner string `json:"ownerRunId,omitempty"`
	// SettledAt is when the last step ended. It is zero while any step is open.
	SettledAt time.Time `json:"settledAt,omitzero"`
}

// A Step is one item of a plan.
type Step struct {
	// ID identifies the step from one write to the next. It is unique in the
	// plan.
	ID string `json:"id"`
	// Label describes the work in a line.
	Label string `json:"label"`
	// Status says how far the step has come.
	Status Status `json:"status"`
	// ResolvedBy is [ByRuntime] if [Plan.Resolve] marked the step done, and
	// otherwise empty.
	ResolvedBy string `json:"resolvedBy,omitempty"`
}

// ByRuntime marks a step that is done because its children succeeded.
const ByRuntime = "runtime"

// A Status says how far a step has come.
type Status string

// The statuses. A step is open while it is pending or running.
const (
	// Pending means that work on the step has not begun.
	Pending Status = "pending"
	// Running means that the step is being worked on.
	Running Status = "running"
	// Done means that the step is finished.
	Done Status = "done"
	// Failed means that the step was tried without success.
	Failed Status = "failed"
	// Skipped means that the step was deliberately left out.
	Skipped Status = "skipped"
)

func (s Status) terminal() bool { return s == Done || s == Failed || s == Skipped }
func (s Status) known() bool    { return s == Pending || s == Running || s.terminal() }

// Settled reports whether the plan has steps and none of them is open.
func (p Plan) Settled() bool {
	return len(p.Steps) > 0 && !slices.ContainsFunc(p.Steps, func(s Step) bool { return !s.Status.terminal() })
}

// Retire is called as a turn of the given run starts. A plan that another run
// owns and has settled is over: it is returned as retired, for the host to keep
// with that run, and current is empty. Any other plan stays current.
func (p Plan) Retire(run string) (current, retired Plan) {
	if p.Settled() && p.Owner != "" && p.Owner != run {
		return Plan{}, p
	}
	return p, Plan{}
}

// Running returns the id of the step to which a child spawned now is attached.
// It reports false unless exactly one step is running.
func (p Plan) Running() (id string, ok bool) {
	for _, s := range p.Steps {
		if s.Status == Running {
			if ok {
				return "", false
			}
			id = s.ID
			ok = true
		}
	}
	return id, ok
}

// Resolve marks an open step done if it has children and all of them ended in
// [RunSucceeded]. Pass the outcome of every child attached to the step, with
// [RunContinues] for one that is still at work. What a child's failure means
// for the step is left to the model.
func (p Plan) Resolve(step string, children []Outcome, now time.Time) Plan {
	if len(children) == 0 || slices.ContainsFunc(children, func(o Outcome) bool { return o != RunSucceeded }) {
		return p
	}
	return p.edit(now, func(s *Step) {
		if s.ID == step && !s.Status.terminal() {
			s.Status = Done
			s.ResolvedBy = ByRuntime
		}
	})
}

// Finish is called when the conversation's last live run has ended. Running
// steps become done if it succeeded and failed if it failed. After
// [RunUnfinished] they become pending, since nobody said that they were done.
func (p Plan) Finish(outcome Outcome, now time.Time) Plan {
	var status Status
	switch outcome {
	case RunSucceeded:
		status = Done
	case RunFailed:
		status = Failed
	case RunUnfinished:
		status = Pending
	default:
		return p
	}
	return p.edit(now, func(s *Step) {
		if s.Status == Running {
			s.Status = status
		}
	})
}

// edit changes a copy of each step.
func (p Plan) edit(now time.Time, change func(*Step)) Plan {
	next := p
	next.Steps = slices.Clone(p.Steps)
	for i := range next.Steps {
		change(&next.Steps[i])
	}
	return next.stamp(p, now)
}

// stamp sets SettledAt on the plan that follows prev.
func (p Plan) stamp(prev Plan, now time.Time) Plan {
	switch {
	case !p.Settled():
		p.SettledAt = time.Time{}
	case prev.Settled() && prev.Owner == p.Owner && !prev.SettledAt.IsZero():
		p.SettledAt = prev.SettledAt
	default:
		p.SettledAt = now.UTC()
	}
	return p
}

// version is that of the stored form, written as "v".
const version = 1

// fields is Plan without its methods.
type fields Plan

type storedPlan struct {
	Version int `json:"v"`
	fields
}

// MarshalJSON writes the stored form of p, which names its version:
//
//	{"v":1,"title":"…","steps":[{"id":"…","label":"…","status":"done","resolvedBy":"runtime"}],
//	 "ownerRunId":"…","settledAt":"2026-01-02T15:04:05Z"}
//
// A plan that could not be read back gives a [*FieldError].
func (p Plan) MarshalJSON() ([]byte, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	if p.Steps == nil {
		p.Steps = []Step{}
	}
	return json.Marshal(storedPlan{version, fields(p)})
}

// UnmarshalJSON reads the stored form, and trusts its Owner and ResolvedBy.
// Pass what the model wrote through [Config.Write] instead. A plan without "v"
// is read as version 1. A later version gives an error that wraps
// [history.ErrNewer].
func (p *Plan) UnmarshalJSON(data []byte) error {
	var stored storedPlan
	err := json.Unmarshal(data, &stored)
	if stored.Version > version {
		return fmt.Errorf("plan: version %d: %w", stored.Version, history.ErrNewer)
	}
	if err != nil {
		return err
	}
	read := Plan(stored.fields)
	if err := read.validate(); err != nil {
		return err
	}
	if len(read.Steps) == 0 {
		read.Steps = nil
	}
	*p = read
	return nil
}

func (p Plan) validate() error {
	first := make(map[string]int, len(p.Steps))
	for i, s := range p.Steps {
		switch j, repeated := first[s.ID]; {
		case s.ID == "":
			return stepError(i, ".id", "is required")
		case repeated:
			return stepError(i, ".id", "is also the id of steps[%d]; give each step its own", j)
		case !s.Status.known():
			return stepError(i, ".status", "is %.40q; use pending, running, done, failed or skipped", s.Status)
		}
		first[s.ID] = i
	}
	return nil
}

// A FieldError says what is wrong with a plan. Its text is fit to return to the
// model as the result of its call.
// It has the strings Field and Problem.
type FieldError = field.Error

func stepError(index int, member, format string, args ...any) error {
	return field.Errorf(fmt.Sprintf("steps[%d]%s", index, member), format, args...)
}
