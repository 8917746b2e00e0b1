package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/planverb"
	"github.com/stet/stet/prompt/history"
)

// Tool returns a tool whose arguments [Config.Write] reads, named PlanTool or
// else "plan". A host that uses toolreg.Seed has this tool already.
func (c Config) Tool() history.Tool {
	return history.Tool{Name: cmp.Or(c.PlanTool, "plan"), Description: planverb.Description, Schema: planverb.Schema}
}

// Write returns the plan that replaces prev when the model, in the given run,
// calls the plan tool with args: {"title"?, "steps": [{"id", "label", "status"}]}.
//
// More steps than MaxSteps are an error, and long labels are cut. Step n defaults to
// the id "step-n", the label "Step n" and [Pending]. Other members are ignored,
// so the model cannot set Owner, SettledAt or ResolvedBy.
//
// The run becomes the owner, unless it only restates a settled plan: the same
// ids in the same order, still settled. On bad args Write returns prev and a
// [*FieldError].
func (c Config) Write(prev Plan, args, run string, now time.Time) (Plan, error) {
	next, err := c.parse(args)
	if err != nil {
		return prev, err
	}
	for i, s := range next.Steps {
		j := slices.IndexFunc(prev.Steps, func(old Step) bool { return old.ID == s.ID })
		if j >= 0 && s.Status == Done && prev.Steps[j].Status == Done {
			next.Steps[i].ResolvedBy = prev.Steps[j].ResolvedBy
		}
	}
	next.Owner = run
	if prev.Settled() && next.Settled() && slices.EqualFunc(prev.Steps, next.Steps, func(a, b Step) bool { return a.ID == b.ID }) {
		next.Owner = cmp.Or(prev.Owner, run)
	}
	return next.stamp(prev, now), nil
}

func (c Config) parse(args string) (Plan, error) {
	v, err := jsonx.ParseObject(args)
	if err != nil {
		return Plan{}, field.Errorf("arguments", "must be a JSON object: %s", err)
	}
	title, ok := text(v.Get("title"))
	if !ok {
		return Plan{}, field.Errorf("title", "must be a string")
	}
	if !v.Get("steps").IsArray() {
		return Plan{}, field.Errorf("steps", "must be an array of all the steps; an empty one clears the plan")
	}
	if n := v.Get("steps").Len(); n > c.maxSteps() {
		return Plan{}, field.Errorf("steps", "has %d steps; the limit is %d, so join some and send the plan again", n, c.maxSteps())
	}
	p := Plan{Title: clip.Ellipsis(title, c.maxLabelBytes())}
	for i, item := range v.Get("steps").Items() {
		step, err := c.parseStep(i, item)
		if err != nil {
			return Plan{}, err
		}
		p.Steps = append(p.Steps, step)
	}
	nameSteps(p.Steps)
	return p, p.validate()
}

func (c Config) parseStep(i int, v jsonx.Value) (Step, error) {
	if !v.IsObject() {
		return Step{}, stepError(i, "", "must be an object with an id, a label and a status")
	}
	var values [3]string
	for n, key := range [...]string{"id", "label", "status"} {
		var ok bool
		if values[n], ok = text(v.Get(key)); !ok {
			return Step{}, stepError(i, "."+key, "must be a string")
		}
	}
	id, label, status := values[0], values[1], Status(values[2])
	if len(id) > c.maxLabelBytes() {
		return Step{}, stepError(i, ".id", "has %d bytes; the limit is %d", len(id), c.maxLabelBytes())
	}
	label = cmp.Or(clip.Ellipsis(label, c.maxLabelBytes()), fmt.Sprintf("Step %d", i+1))
	return Step{ID: id, Label: label, Status: cmp.Or(status, Pending)}, nil
}

// text reads an optional string.
func text(v jsonx.Value) (s string, ok bool) {
	return strings.TrimSpace(jsonx.Repair(v).Str()), v.IsString() || !v.Exists()
}

// nameSteps gives each step that has no id one that no other step has.
func nameSteps(steps []Step) {
	taken := make(map[string]bool, len(steps))
	for _, s := range steps {
		taken[s.ID] = true
	}
	for i := range steps {
		if steps[i].ID != "" {
			continue
		}
		id := fmt.Sprintf("step-%d", i+1)
		for n := 2; taken[id]; n++ {
			id = fmt.Sprintf("step-%d-%d", i+1, n)
		}
		steps[i].ID = id
	}
}
