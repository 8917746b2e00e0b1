package gemini

import (
	"strings"
	"testing"

	"github.com/stet/stet/prompt/wire"
)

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
