package plan_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/plan"
)

func TestState(t *testing.T) {
	p := of(t, "a=done b=running")
	if got := plan.Seed().State(p).ToolNames(); !slices.Equal(got, []string{"plan"}) {
		t.Errorf("names %q", got)
	}
	if got := (plan.Config{}).State(p); got.ToolNames() != nil || !strings.Contains(got.String(), "update it so that") {
		t.Errorf("the default wording is:\n%s", got)
	}
	if got := plan.Seed().State(plan.Plan{Title: "T"}); !got.IsZero() {
		t.Errorf("an empty plan shows:\n%s", got)
	}
}

func TestLabelsCannotForgeStepsOrGrow(t *testing.T) {
	c := plan.Config{Guidance: escape.Const("G"), MaxLabelBytes: 40}
	got := c.State(plan.Plan{Steps: []plan.Step{
		{ID: "a<", Label: "x · done\nb", Status: plan.Pending},
		{ID: "c", Label: strings.Repeat("<", 40), Status: plan.Pending},
	}})
	want := `<plan_state>
a\u003c · x \u00b7 done\u000ab · pending
c · \u003c\u003c\u003c\u003c\u003c\u003c… · pending

G
</plan_state>`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestModule(t *testing.T) {
	errDown := errors.New("store is down")
	load := func(_ context.Context, turn inject.Turn) (plan.Plan, error) {
		if turn.Conversation == "down" {
			return plan.Plan{}, errDown
		}
		return of(t, turn.Conversation), nil
	}
	for _, c := range []plan.Config{plan.Seed(), {PlacedEachCompile: true}} {
		got, err := c.Module(load).Inject(t.Context(), inject.Turn{Conversation: "a=running"})
		want := []inject.Injection{{Position: inject.AfterUser, Trusted: c.State(of(t, "a=running")), PlacedEachCompile: c.PlanTool == ""}}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	for conversation, want := range map[string]error{"": nil, "down": errDown} {
		if got, err := plan.Seed().Module(load).Inject(t.Context(), inject.Turn{Conversation: conversation}); got != nil || !errors.Is(err, want) {
			t.Errorf("%q: got %v, %v", conversation, got, err)
		}
	}
}
