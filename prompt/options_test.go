package prompt_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func TestOptionsReachTheBody(t *testing.T) {
	for _, c := range []struct {
		model wire.Model
		opt   prompt.Option
		want  string
	}{
		{openai.Responses("gpt-5"), prompt.CacheKey("team"), `"prompt_cache_key":"team"`},
		{anthropic.Model(older), prompt.CacheTTL(10 * time.Minute), `"ttl":"1h"`},
		{anthropic.Model(older), prompt.ThinkingBudget(2000), `"budget_tokens":2000`},
		{anthropic.Model(older), prompt.ToolChoice(wire.ToolsRequired, "run"), `"tool_choice":{"type":"tool","name":"run"}`},
		{anthropic.Model("claude-opus-5-5"), prompt.ShowThinking(), `"display":"summarized"`},
		{anthropic.Model(older), prompt.Stream(), `{"stream":true,`},
		{anthropic.Model(older), prompt.Extra(`{ "novel": 1.0 }`), `"novel":1.0`},
	} {
		body := must(must(prompt.New(c.model, c.opt)).Compile(newHost(t, older).Say("1").Input)).Body
		if !strings.Contains(string(body), c.want) {
			t.Errorf("no %s in %s", c.want, body)
		}
	}
}

func TestWhatAnImportLosesIsReported(t *testing.T) {
	model := bedrock.Model("anthropic." + older)
	conv := must(model.Format.(wire.Importer).Import([]byte(`{"system":[{"guardContent":{"text":{"text":"Rules."}}}],"messages":[{"role":"user","content":[{"text":"1"}]}]}`)))
	c, in, err := prompt.Import(model, conv)
	if err != nil {
		t.Fatal(err)
	}
	h := &host.Host{T: t, Request: must(c.Compile(in))}
	h.SystemIs("Rules.").ReportsAt(wire.Repair, wire.Fallback)
}
