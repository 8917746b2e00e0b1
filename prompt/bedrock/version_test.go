package bedrock

import (
	"reflect"
	"testing"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// isStrict reports whether a strict tool stays so. Nothing else in a message or a
// tool depends on the table.
func isStrict(m wire.Model) bool {
	tool := history.Tool{Name: "f", Strict: true, Schema: `{"type":"object","properties":{},"additionalProperties":false}`}
	tools, _ := m.Format.(wire.ToolAdapter).AdaptTools(&m, []history.Tool{tool})
	return tools[0].Strict
}

func TestAnAlteredTableLeavesAConversationAlone(t *testing.T) {
	const id = "us.amazon.nova-pro-v1:0"
	began := Model(id)
	facts, released := began.Format.(format).Facts(), began.Format.(format).Stock(1)

	table := families
	t.Cleanup(func() { families = table })
	families = []family{{prefix: "amazon.nova", window: 5}}
	altered := Model(id)
	if isStrict(altered) == isStrict(began) {
		t.Fatal("the altered table changes nothing")
	}
	f := altered.Format.(format)
	if isStrict(f.Resume(began, 2, facts)) != isStrict(began) || isStrict(f.Resume(began, 1, "")) != isStrict(began) {
		t.Error("a resumed conversation has other tools")
	}
	if got := f.Stock(1); !reflect.DeepEqual(got, released) {
		t.Errorf("render version 1 has changed:\n got %+v\nwant %+v", got, released)
	}
}

func TestClaudeKeepsItsFacts(t *testing.T) {
	old, newer := Model("anthropic.claude-3-haiku-20240307-v1:0"), Model("us.anthropic.claude-sonnet-4-6")
	resumed := newer.Format.(format).Resume(old, 2, old.Format.(format).Facts())
	if isStrict(old) || !isStrict(newer) || isStrict(resumed) {
		t.Errorf("strict: %v then, %v now, %v resumed", isStrict(old), isStrict(newer), isStrict(resumed))
	}
}

func TestRenderVersionOneKnowsNoGPT(t *testing.T) {
	m := Model("us.openai.gpt-6-sol").Format.(format).Stock(1)
	env, err := m.Format.Envelope(&wire.Request{Model: &m, Params: wire.Params{Thinking: wire.Thinking{Effort: "high"}}})
	if err != nil || !m.Unknown || string(env.Before) != `{"messages":[` {
		t.Errorf("got %s, %v for %+v", env.Before, err, m)
	}
}
