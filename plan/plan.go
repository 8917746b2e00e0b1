package plan

import (
	"slices"
	"time"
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
