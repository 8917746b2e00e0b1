package gemini

import (
	"strings"
	"testing"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// spelling returns all that a model makes of a tool loop, but for the settings.
func spelling(m wire.Model) string {
	body := []byte("[")
	for _, message := range []wire.Message{
		{Role: history.RoleAssistant, Blocks: ready(history.Call("a", "f", "{}"))},
		{Role: history.RoleUser, Blocks: []wire.Block{{Kind: history.KindResult, ID: "a", Name: "f"}, {Kind: history.KindFrame, Text: "F"}}},
	} {
		body = m.Format.AppendMessage(body, &m, &message)
	}
	tools, _ := m.Format.(wire.ToolAdapter).AdaptTools(&m, []history.Tool{{Name: "f", Strict: true}})
	if tools[0].Strict {
		body = append(body, " strict"...)
	}
	return string(body)
}

func TestAnAlteredTableLeavesAConversationAlone(t *testing.T) {
	ids := []string{"mystery", "gemini-2.0-flash", flash25, flash3, flash36}
	for _, id := range ids {
		for _, otherID := range ids {
			began, other := Model(id), Model(otherID)
			f := began.Format.(format)
			altered := f
			altered.today = other.Format.(format).today

			if id != otherID && spelling(altered.Stock(2)) == spelling(began) {
				t.Errorf("the row of %s does not change what %s sends", otherID, id)
			}
			if got, want := spelling(altered.Resume(began, 2, f.Facts())), spelling(began); got != want {
				t.Errorf("%s under the row of %s:\n got %s\nwant %s", id, otherID, got, want)
			}
			if got, want := spelling(altered.Resume(began, 1, "")), spelling(f.Stock(1)); got != want {
				t.Errorf("%s at version 1 under the row of %s:\n got %s\nwant %s", id, otherID, got, want)
			}
		}
	}
}

func TestRenderVersionOneKeepsItsSettings(t *testing.T) {
	for _, c := range []struct{ id, effort, then, now string }{
		{"gemini-4-neon", "xhigh", `"HIGH"`, `"XHIGH"`},
		{"gemini-flash-latest", "medium", `"HIGH"`, `"MEDIUM"`},
		{"gemini-5-xenon", "medium", `"HIGH"`, `"MEDIUM"`},
	} {
		for render, want := range map[int]string{1: c.then, 2: c.now} {
			m := Model(c.id).Format.(wire.Versioner).Stock(render)
			env, err := m.Format.Envelope(&wire.Request{Model: &m, Params: wire.Params{Thinking: wire.Thinking{Effort: c.effort}}})
			if err != nil || !strings.Contains(string(env.Before), want) {
				t.Errorf("%s at version %d: got %s, %v; want %s", c.id, render, env.Before, err, want)
			}
		}
	}
}

func TestShowThinking(t *testing.T) {
	for _, c := range []struct {
		id     string
		params wire.Params
		want   bool
	}{
		{pro4, wire.Params{}, true},
		{flash25, wire.Params{}, true},
		{flash25, wire.Params{Thinking: wire.Thinking{Effort: "none"}}, false},
		{"gemini-2.5-flash-lite", wire.Params{}, false},
		{"gemini-2.5-flash-lite", wire.Params{Thinking: wire.Thinking{Effort: "low"}}, true},
		{"gemini-2.0-flash", wire.Params{}, false},
		{pro4, wire.Params{Extra: `{"generation_config":{"thinking_config":{"include_thoughts":false}}}`}, false},
	} {
		m := Model(c.id)
		c.params.ShowThinking = true
		env, err := m.Format.Envelope(&wire.Request{Model: &m, Params: c.params})
		if got := strings.Contains(string(env.Before), `"includeThoughts":true`); err != nil || got != c.want {
			t.Errorf("%s with %+v: got %s, %v", c.id, c.params, env.Before, err)
		}
	}
}
