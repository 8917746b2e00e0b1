package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

const toolDescription = `Show the user a live checklist of your work. ` +
	`Use it for any task of three or more steps, and update it whenever a step starts or ends.

Send the whole list each time: it replaces the last one. Keep each step's id from one update to the next. A new task gets a new plan, not more steps on the old one.

Mark a step done only when it is. If it went wrong or is no longer needed, say failed or skipped.`

// toolSchema requires nothing of a step, since each of its fields has a default.
const toolSchema = `{"type":"object","properties":{` +
	`"title":{"type":"string","description":"The task, in one line."},` +
	`"steps":{"type":"array","items":{"type":"object","properties":{` +
	`"id":{"type":"string","description":"Short and stable, such as s1."},` +
	`"label":{"type":"string","description":"What the step achieves, in a few words."},` +
	`"status":{"type":"string","enum":["pending","running","done","failed","skipped"]}` +
	`}}}},"required":["steps"]}`

// Tool returns a tool whose arguments [Config.Write] reads, named PlanTool or
// else "plan". A host that uses toolreg.Seed has this tool already.
func (c Config) Tool() history.Tool {
	return history.Tool{Name: cmp.Or(c.PlanTool, "plan"), Description: toolDescription, Schema: toolSchema}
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
	var given struct {
		Title string            `json:"title"`
		Steps []json.RawMessage `json:"steps"`
	}
	switch err := field.Unmarshal("", string(v), &given); {
	case !v.Get("steps").IsArray():
		return Plan{}, field.Errorf("steps", "must be an array of all the steps; an empty one clears the plan")
	case err != nil:
		return Plan{}, err
	case len(given.Steps) > c.maxSteps():
		return Plan{}, field.Errorf("steps", "has %d steps; the limit is %d, so join some and send the plan again", len(given.Steps), c.maxSteps())
	}
	p := Plan{Title: clip.Ellipsis(strings.TrimSpace(given.Title), c.maxLabelBytes())}
	for i, item := range given.Steps {
		if !jsonx.Value(item).IsObject() {
			return Plan{}, stepError(i, "", "must be an object with an id, a label and a status")
		}
		var s Step
		if err := field.Unmarshal(fmt.Sprintf("steps[%d]", i), string(item), &s); err != nil {
			return Plan{}, err
		}
		id := strings.TrimSpace(s.ID)
		if len(id) > c.maxLabelBytes() {
			return Plan{}, stepError(i, ".id", "has %d bytes; the limit is %d", len(id), c.maxLabelBytes())
		}
		label := cmp.Or(clip.Ellipsis(strings.TrimSpace(s.Label), c.maxLabelBytes()), fmt.Sprintf("Step %d", i+1))
		p.Steps = append(p.Steps, Step{ID: id, Label: label, Status: cmp.Or(s.Status, Pending)})
	}
	nameSteps(p.Steps)
	return p, p.validate()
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
