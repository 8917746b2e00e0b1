package anthropic_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func options(opts ...prompt.Option) []prompt.Option { return opts }

func extra(fields string) []prompt.Option { return options(prompt.Extra("{" + fields + "}")) }

func TestSettings(t *testing.T) {
	const (
		opus   = "claude-opus-5-5"
		haiku  = "claude-haiku-4-5"
		marker = `"cache_control":{"type":"ephemeral"}`
	)
	force := prompt.ToolChoice(wire.ToolsRequired, "read")
	for name, c := range map[string]struct {
		model    string
		opts     []prompt.Option
		want     string
		repaired bool
	}{
		"default limit":      {opus, nil, `"max_tokens":16384,"tools"`, false},
		"old model's limit":  {"claude-3-opus-latest", nil, `"max_tokens":4096,`, false},
		"limit over budget":  {haiku, options(prompt.ThinkingBudget(30000)), `30000},"max_tokens":34096`, false},
		"quoted limit":       {opus, extra(`"max_tokens":"900"`), `"max_tokens":900,`, true},
		"quoted budget":      {haiku, extra(`"thinking":{"type":"enabled","budget_tokens":"30000"}`), `30000},"max_tokens":34096`, true},
		"stream first":       {"x", options(prompt.Stream()), `{"stream":true,"model":"x"`, false},
		"forced":             {"claude-opus-5", options(force), `"tool_choice":{"type":"tool","name":"read"}`, false},
		"cannot be forced":   {opus, options(force), `"tool_choice":{"type":"auto"}`, true},
		"nor in fast mode":   {opus + "-fast", options(force), `"tool_choice":{"type":"auto"}`, true},
		"nor if newer":       {"claude-opus-6", options(force), `"tool_choice":{"type":"auto"}`, true},
		"absent tool":        {"x", extra(`"tool_choice":{"type":"tool","name":"gone"}`), `{"type":"auto"}`, true},
		"extra wins":         {"x", append(extra(`"tool_choice":{"type":"any"}`), force), `"tool_choice":{"type":"any"}`, false},
		"extra is merged":    {"x", append(extra(`"tool_choice":{"disable_parallel_tool_use":true}`), force), `"read","disable_`, false},
		"prewarm":            {"x", extra(`"max_tokens":0`), `"max_tokens":0,`, false},
		"streamed prewarm":   {"x", append(extra(`"max_tokens":0`), prompt.Stream()), `"max_tokens":1,`, true},
		"automatic marker":   {"x", extra(marker), `"x","cache_control"`, false},
		"clashing marker":    {"x", append(extra(marker), prompt.CacheTTL(time.Hour)), `"x","max_tokens"`, true},
		"default top_p":      {opus, extra(`"top_p":0.99`), `"top_p":0.99`, false},
		"other top_p":        {opus, extra(`"top_p":0.96`), `5-5","max_tokens"`, true},
		"preview's sampling": {"claude-mythos-preview", extra(`"temperature":0.2`), `preview","max_tokens"`, true},
		"compaction": {
			"claude-opus-5", append(extra(`"compaction":{},"context_management":{},"stop_sequences":["."]`), force),
			`5","compaction":{},"max_tokens"`, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			req := compile(t, start(t, anthropic.Model(c.model), c.opts...), prompt.Input{History: hi(), Tools: []history.Tool{{Name: "read"}}})
			wantParts(t, req.Body, c.want)
			wantLegal(t, req)
			if repaired(req) != c.repaired {
				t.Errorf("notices: %v", req.Report().Notices)
			}
		})
	}
}

func TestEffortChangesOnlyWhileThinking(t *testing.T) {
	for _, c := range []struct{ model, level, want string }{
		{"claude-sonnet-5-5", "low", "adaptive"},
		{"claude-sonnet-5-5", "high", "between_tools"}, // the level in effect
		{"claude-haiku-5-5", "high", "adaptive"},
		{"claude-opus-5", "low", "disabled"},
	} {
		in := prompt.Input{History: append(hi(), history.System(history.Effort(c.level)))}
		req := compile(t, start(t, anthropic.Model(c.model), prompt.Effort("none")), in)
		wantParts(t, req.Body, `"thinking":{"type":"`+c.want+`"}`)
		wantLegal(t, req)
		if repaired(req) != (c.want == "adaptive") {
			t.Errorf("%v: notices %v", c, req.Report().Notices)
		}
	}
}

func TestAPIVersion(t *testing.T) {
	for _, lookup := range []func(string) wire.Model{anthropic.Model, anthropic.Vertex} {
		model := anthropic.WithAPIVersion(lookup("claude-sonnet-4-6"), "2026-10-21")
		req := compile(t, start(t, model, prompt.Extra(`{"temperature":1,"top_k":3}`)), prompt.Input{History: hi()})
		wantNoParts(t, req.Body, "temperature", "top_k")
		wantLegal(t, req)
		if !repaired(req) || !strings.Contains(req.Header.Get("anthropic-version")+string(req.Body), "2026-10-21") {
			t.Error(req.Header, string(req.Body), req.Report().Notices)
		}
		if found := check(t, model, []byte(with(string(req.Body), `"temperature":1`))); len(found) != 1 {
			t.Errorf("with a temperature: %v", found)
		}
	}
}

func TestContinuedThreadIsReported(t *testing.T) {
	for thread, want := range map[string]bool{`{"type":"create"}`: false, `{"type":"continue","previous_message_id":"m"}`: true} {
		req := compile(t, start(t, anthropic.Model("claude-opus-5-5"), extra(`"thread":`+thread)...), prompt.Input{History: hi()})
		if got := slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Place == "thread" }); got != want {
			t.Errorf("%s: %v", thread, req.Report().Notices)
		}
	}
}

func envelopeOf(t *testing.T, r *wire.Request) wire.Envelope {
	t.Helper()
	env, err := r.Model.Format.Envelope(r)
	if err != nil {
		t.Fatal(err)
	}
	return env
}

func TestShowThinking(t *testing.T) {
	for _, c := range []struct {
		model  string
		params wire.Params
		want   string
	}{
		{"claude-haiku-5-5", wire.Params{}, `{"type":"adaptive","display":"summarized"}`},
		{"claude-opus-4-8", wire.Params{}, ""}, // it does not think unless asked
		{"claude-opus-4-8", wire.Params{Thinking: wire.Thinking{Effort: "low"}}, `{"type":"adaptive","display":"summarized"}`},
		{"claude-haiku-4-5", wire.Params{Thinking: wire.Thinking{Budget: 2000}}, `2000,"display":"summarized"}`},
		{"claude-sonnet-5-5", wire.Params{Thinking: wire.Thinking{Effort: "none"}}, ""},
		{"claude-opus-5-5", wire.Params{Extra: `{"thinking":{"type":"adaptive","display":"omitted"}}`}, `"display":"omitted"}`},
	} {
		model := anthropic.Model(c.model)
		c.params.ShowThinking = true
		got := string(envelopeOf(t, &wire.Request{Model: &model, Params: c.params}).Before)
		if !strings.Contains(got, c.want) || strings.Contains(got, "display") != (c.want != "") {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestWarmEnvelope(t *testing.T) {
	for name, c := range map[string]struct {
		model  wire.Model
		params wire.Params
		warms  bool
	}{
		"streamed":      {anthropic.Model("claude-opus-5-5"), wire.Params{Stream: true, Thinking: wire.Thinking{Effort: "low"}}, true},
		"on Bedrock":    {anthropic.Bedrock("us.anthropic.claude-opus-5-5"), wire.Params{Stream: true, ToolChoice: wire.ToolsNone}, true},
		"forced":        {anthropic.Model("claude-opus-5"), wire.Params{ToolChoice: wire.ToolsRequired}, false},
		"budget":        {anthropic.Model("claude-haiku-4-5"), wire.Params{Thinking: wire.Thinking{Budget: 2000}}, false},
		"output format": {anthropic.Model("claude-opus-5"), wire.Params{Extra: `{"output_config":{"format":{}}}`}, false},
		"other server":  {anthropic.Model("tiny.gguf"), wire.Params{}, false},
	} {
		r := &wire.Request{Model: &c.model, Params: c.params, Tools: []history.Tool{{Name: "read"}}}
		warm, ok := c.model.Format.(codec.Builtin).WarmEnvelope(r)
		if ok != c.warms {
			t.Errorf("%s: got %v", name, ok)
		}
		if !ok {
			continue
		}
		r.Params.Stream = false
		usual := envelopeOf(t, r)
		want := strings.Replace(string(usual.Before), `"max_tokens":16384`, `"max_tokens":0`, 1)
		if string(warm.Before) != want || warm.Path != usual.Path || len(warm.Notices) > 0 {
			t.Errorf("%s: got %s at %s with %v\nwant %s", name, warm.Before, warm.Path, warm.Notices, want)
		}
	}
}

func TestExpiringMessage(t *testing.T) {
	model := anthropic.Model("claude-opus-5-5")
	m := wire.Message{Role: history.RoleSystem, Expires: true, Blocks: []wire.Block{{Kind: history.KindFrame, Text: "Now.", Mark: true}}}
	const want = `[{"role":"system","clear_at":"next_user_message","content":[{"type":"text","text":"Now."}]}`
	got := model.Format.AppendMessage([]byte("["), &model, &m)
	flag := envelopeOf(t, &wire.Request{Model: &model, Messages: []wire.Message{m}}).Header.Get("anthropic-beta")
	if string(got) != want || flag != "mid-conversation-system-clear-at-2026-08-21" || !model.Traits.ExpiresSystem {
		t.Errorf("got %s with the flag %q", got, flag)
	}
}
