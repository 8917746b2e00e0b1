package plan_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/plan"
	"github.com/stet/stet/prompt/history"
)

// said returns what the model reads of a verdict's one message.
func said(t *testing.T, v plan.Verdict) string {
	t.Helper()
	if len(v.Messages) != 1 || v.Messages[0].Role != history.RoleUser || v.Messages[0].Actor != history.ActorSystem {
		t.Fatalf("messages: %+v", v.Messages)
	}
	var text string
	for _, b := range v.Messages[0].Blocks {
		text += b.Text + b.Frame.String()
	}
	return text
}

func TestObligations(t *testing.T) {
	const open = "a=done b=running c=pending d=failed"
	for _, tc := range []struct {
		steps   string
		run     plan.Run
		owed    string
		outcome plan.Outcome
	}{
		{"", plan.Run{}, `null`, plan.RunSucceeded},
		{"a=failed b=skipped", plan.Run{}, `null`, plan.RunSucceeded},
		{open, plan.Run{}, `[{"kind":"plan","steps":["B","C"]}]`, plan.RunContinues},
		{open, plan.Run{WantsResult: true}, `[{"kind":"typed-result"},{"kind":"plan","steps":["B","C"]}]`, plan.RunContinues},
		{open, plan.Run{WantsResult: true, LiveChildren: 1}, `[{"kind":"typed-result"}]`, plan.RunContinues},
		{open, plan.Run{LiveChildren: 1}, `null`, plan.RunParked},
		{open, plan.Run{WantsResult: true, Delivered: true, LiveChildren: 1}, `null`, plan.RunSucceeded},
	} {
		v := plan.Seed().EndTurn(of(t, tc.steps), tc.run)
		owed, err := json.Marshal(v.Obligations)
		if err != nil || string(owed) != tc.owed || v.Outcome != tc.outcome || (v.Messages == nil) != (v.Obligations == nil) {
			t.Errorf("%+v: %s, owing %s, with %d messages", tc, v.Outcome, owed, len(v.Messages))
		}
	}
}

func TestContinuationNamesItsTools(t *testing.T) {
	v := plan.Seed().EndTurn(of(t, "a=running b=pending"), plan.Run{WantsResult: true})
	if got := v.Messages[0].Blocks[0].Frame.ToolNames(); !slices.Equal(got, []string{"return_result", "plan"}) {
		t.Errorf("names %q", got)
	}
}

func TestBudgetIsSharedAndResetByParking(t *testing.T) {
	open, used := of(t, "a=running"), 0
	for i, turn := range []struct {
		plan plan.Plan
		run  plan.Run
		want plan.Outcome
	}{
		{open, plan.Run{}, plan.RunContinues},
		{open, plan.Run{}, plan.RunContinues},
		{open, plan.Run{LiveChildren: 1}, plan.RunParked},
		{plan.Plan{}, plan.Run{WantsResult: true}, plan.RunContinues},
		{open, plan.Run{}, plan.RunContinues},
		{open, plan.Run{}, plan.RunContinues},
		{open, plan.Run{}, plan.RunUnfinished},
	} {
		turn.run.Continuations = used
		v := plan.Config{}.EndTurn(turn.plan, turn.run)
		if used = v.Continuations; v.Outcome != turn.want {
			t.Fatalf("turn %d: got %s, want %s", i, v.Outcome, turn.want)
		}
	}
	if v := (plan.Config{MaxContinuations: -1}).EndTurn(open, plan.Run{}); v.Outcome != plan.RunUnfinished {
		t.Errorf("with no budget: %s", v.Outcome)
	}
}

func TestSpentBudgetStopsTheRun(t *testing.T) {
	p := of(t, "a=running")
	v := plan.Seed().EndTurn(p, plan.Run{WantsResult: true, Continuations: 3})
	const notice = "The run was stopped with work still open:\n- The result was never delivered.\n- These steps were not finished: \"A\"\n" +
		"Nothing was completed or marked done on the agent's behalf."
	if got := said(t, v); v.Outcome != plan.RunFailed || v.Code != "output-schema" || got != "<host_notice>\n"+notice+"\n</host_notice>" {
		t.Errorf("%s, %q:\n%s", v.Outcome, v.Code, got)
	}
	if got := history.ToClient(v.Messages)[0].Text(); got != notice {
		t.Errorf("the transcript shows %q", got)
	}

	v = plan.Seed().EndTurn(p, plan.Run{Continuations: 3})
	if v.Outcome != plan.RunUnfinished || v.Code != "" || len(v.Obligations) != 1 || strings.Contains(said(t, v), "result") {
		t.Errorf("got %+v", v)
	}
	if got := p.Finish(v.Outcome, later); got.Settled() {
		t.Errorf("the notice is untrue: %s", brief(got))
	}
}

func TestObligationWordingIsReplaceable(t *testing.T) {
	c := plan.Config{
		ContinueIntro: escape.Const("1"), ResultOwed: escape.Const("2"), StepsOwed: escape.Const("3"), ContinueOutro: escape.Const("4"),
		StopIntro: escape.Const("5"), ResultUnmet: escape.Const("6"), StepsUnmet: escape.Const("7"), StopOutro: escape.Const("8"),
	}
	for used, want := range map[int]string{0: "1\n- 2\n- 3 \"A\"\n4", 3: "5\n- 6\n- 7 \"A\"\n8"} {
		if got := said(t, c.EndTurn(of(t, "a=running"), plan.Run{WantsResult: true, Continuations: used})); got != "<host_notice>\n"+want+"\n</host_notice>" {
			t.Errorf("got %q", got)
		}
	}
}
