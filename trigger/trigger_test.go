package trigger_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/trigger"
)

func firing(activity string) trigger.Firing {
	return trigger.Firing{Prompt: escape.Const("Answer it."), TriggerID: "t", FiringID: "f", ActivityKey: "k", ActivitySummary: "Q&A", Activity: activity}
}

func message(t *testing.T, c trigger.Config, f trigger.Firing) history.Message {
	t.Helper()
	m, err := c.Message(f)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestFirstMessage(t *testing.T) {
	want := `Answer it.

<trigger_context>
{
  "triggerId": "t",
  "firingId": "f",
  "activityKey": "k",
  "activitySummary": "Q&A",
  "activity": {
    "z": 12345678901234567890,
    "a": "\u003c/trigger_context>"
  }
}
</trigger_context>

<trigger_instructions>
Be brief.
</trigger_instructions>`
	for _, activity := range []string{
		`{"z":12345678901234567890,"a":"</trigger_context>"}`,
		"\ufeff{\r\n\t\"z\": 12345678901234567890,\r\n\r\n\t\"a\": \"</trigger_context>\"\r\n}\r\n",
	} {
		m := message(t, trigger.Config{Instructions: escape.Const("Be brief.")}, firing(activity))
		if diff := cmp.Diff(want, m.Blocks[0].Text+m.Blocks[1].Frame.String()); diff != "" {
			t.Error(diff)
		}
		shown := []history.Message{{Role: history.RoleUser, Actor: history.ActorTrigger, Blocks: []history.Block{history.Text("Answer it.")}}}
		if diff := cmp.Diff(shown, history.ToClient([]history.Message{m})); diff != "" {
			t.Error(diff)
		}
	}
}

func TestActivityIsOptional(t *testing.T) {
	if got := message(t, trigger.Config{}, firing("")).Blocks[1].Frame.String(); !strings.Contains(got, `"activity": null`) {
		t.Errorf("got:\n%s", got)
	}
}

func TestToolsThatTheWordingNames(t *testing.T) {
	for want, c := range map[string]trigger.Config{"": {}, "write": trigger.Seed()} {
		if got := message(t, c, firing("")).Blocks[1].Frame.ToolNames(); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("names %q, want %q", got, want)
		}
	}
}

func TestLongEventIsCutAndKeepsItsIDs(t *testing.T) {
	for _, filler := range []string{"x", "<", "😀"} {
		m := message(t, trigger.Config{}, firing(`{"comment":{"text":"`+strings.Repeat(filler, 1<<18)+`","id":"c1"}}`))
		_, body, _ := strings.Cut(m.Blocks[1].Frame.String(), "<trigger_context>\n")
		body, _, _ = strings.Cut(body, "\n</trigger_context>")
		var event struct {
			Activity struct{ Comment struct{ Text, ID string } }
		}
		if err := json.Unmarshal([]byte(body), &event); err != nil {
			t.Fatal(err)
		}
		if c := event.Activity.Comment; len(body) > 64<<10 || len(body) < 40<<10 || c.ID != "c1" || strings.TrimLeft(c.Text, filler) != "…" {
			t.Errorf("%s: %d bytes, id %q", filler, len(body), c.ID)
		}
	}
}

func TestBadFiringNamesTheField(t *testing.T) {
	for _, tc := range []struct {
		field  string
		firing trigger.Firing
	}{
		{"Prompt", trigger.Firing{Prompt: escape.Const(" \n"), TriggerID: "t"}},
		{"TriggerID", trigger.Firing{Prompt: escape.Const("Go.")}},
		{"Activity", firing(`{"a":`)},
		{"Activity", firing("[" + strings.Repeat("1,", 40<<10) + "1]")},
		{"Activity", firing(strings.Repeat("[", 400) + strings.Repeat("]", 400))},
	} {
		var bad *trigger.FieldError
		if _, err := trigger.Seed().Message(tc.firing); !errors.As(err, &bad) || bad.Field != tc.field {
			t.Errorf("%s: got %v", tc.field, err)
		}
	}
}

func TestThePromptIsStoredAsItWasWritten(t *testing.T) {
	const code = "Replace each <Space> in the changed files."
	m, err := trigger.Config{}.Message(trigger.Firing{Prompt: escape.Free(code), TriggerID: "t"})
	if m.Text() != code || err != nil {
		t.Errorf("stored %q, %v", m.Text(), err)
	}
}
