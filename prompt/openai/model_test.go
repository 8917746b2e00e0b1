package openai_test

import (
	"testing"

	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func TestChatChoosesADialect(t *testing.T) {
	for server, ids := range map[string][]string{
		"deepseek":   {"deepseek-chat", "deepseek-reasoner", "deepseek-v4-flash", "deepseek-flash"},
		"gemini":     {"gemini-3.5-flash"},
		"glm":        {"glm-4.7", "glm-5-turbo"},
		"groq":       {"llama-3.3-70b-versatile", "groq/compound"},
		"kimi":       {"kimi-k2.6", "kimi-k3", "moonshot-v1-8k"},
		"qwen":       {"qwen-plus", "qwen3-coder-plus", "qwen3.6-max-preview"},
		"mistral":    {"mistral-small-latest", "ministral-3b-2410", "codestral-latest", "open-mistral-nemo", "mistral-medium-3-5", "mistral-large-4"},
		"openrouter": {"anthropic/claude-sonnet-4.6", "openai/gpt-5.2", "x-ai/grok-4", "qwen/qwen3-32b:free"},
		"perplexity": {"sonar", "sonar-pro"},
		"xai":        {"grok-4.3"},
		"":           {"", "gpt-4o", "deepseek-r1:8b", "deepseek-ai/DeepSeek-R1", "mistral-7b-instruct", "openai/gpt-oss-20b", "Qwen/Qwen3-0.6B"},
	} {
		for _, id := range ids {
			if got := openai.Chat(id); got.Server != server || got.ID != id {
				t.Errorf("Chat(%q) is %q at server %q, want server %q", id, got.ID, got.Server, server)
			}
		}
	}
	if got := openai.VLLM("").Format.(wire.Catalog).Model("deepseek-chat").Issuer(); got != "openai-chat/vllm" {
		t.Errorf("a dialect's catalog gives a model of %q", got)
	}
}

func TestResponsesTable(t *testing.T) {
	type features struct{ system, removes, adds, markers, effort, binds bool }
	for id, want := range map[string]features{
		"":                       {},
		"gpt-oss-120b":           {},
		"gpt-5.99":               {system: true, removes: true, adds: true, markers: true},
		"gpt-7":                  {true, true, true, true, true, true},
		"ft:gpt-4o:org::abc":     {system: true},
		"gpt-5-mini-2025-08-07":  {system: true, removes: true},
		"gpt-5.4":                {system: true, removes: true, adds: true},
		"us.openai.gpt-5.6-luna": {system: true, removes: true, adds: true, markers: true},
		"gpt-6-sol":              {true, true, true, true, true, false},
		"gpt-6.2-astra":          {true, true, true, true, true, true},
	} {
		m := openai.Responses(id)
		tr := m.Traits
		if got := (features{tr.SystemMessages == wire.Anywhere, tr.RemovesTools, tr.AddsTools, m.Cache.Markers > 0, tr.ChangesEffort, tr.BindsThinking}); got != want {
			t.Errorf("%q: got %+v, want %+v", id, got, want)
		}
		if len(tr.Media) != 2 {
			t.Errorf("%q: media %v, want images and documents", id, tr.Media)
		}
	}
}

func TestClaudeBehindOpenRouter(t *testing.T) {
	for id, want := range map[string][2]bool{ // prefill, binding
		"anthropic/claude-3-5-sonnet": {true, false},
		"anthropic/claude-haiku-4.5":  {true, false},
		"anthropic/claude-sonnet-4.6": {false, false},
		"anthropic/claude-opus-5":     {false, false},
		"anthropic/claude-opus-5.5":   {false, true},
	} {
		m := openai.OpenRouter(id)
		if got := [2]bool{m.Traits.Prefill, m.Traits.BindsThinking}; got != want || m.Cache.Markers != 4 {
			t.Errorf("%s: got %v and %d markers, want %v and 4", id, got, m.Cache.Markers, want)
		}
	}
}

func TestModelsShareNothing(t *testing.T) {
	openai.Responses("gpt-5").Traits.Media[0].Types[0] = "changed"
	if openai.Responses("gpt-5").Traits.Media[0].Types[0] == "changed" {
		t.Error("a change to one model reached the table")
	}
}
