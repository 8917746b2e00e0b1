package openai_test

import (
	"testing"

	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func TestFormerServer(t *testing.T) {
	for _, c := range []struct {
		model   wire.Model
		server  string
		differs bool
	}{
		{openai.Chat("gpt-5.4"), "", false},
		{openai.Chat("deepseek-chat"), "deepseek", false},
		{openai.Chat("deepseek-flash"), "", true},
		{openai.DeepSeek("deepseek-flash"), "deepseek", false},
		{openai.Chat("mistral-small"), "", true},
		{openai.Chat("kimi-k2.6"), "", true},
		{openai.Chat("qwen3:8b"), "", false},
		{openai.Ollama("qwen3:8b"), "", true},
		{openai.VLLM("deepseek-chat"), "vllm", false},
		{openai.Groq("deepseek/r1"), "openrouter", true},
		{openai.Responses("grok-4.3"), "xai", false},
		{openai.Azure(openai.Responses("gpt-5.4"), "mine"), "", true},
	} {
		server, differs := c.model.Format.(codec.Builtin).FormerServer()
		if server != c.server || differs != c.differs {
			t.Errorf("%s on %q: got %q, %t", c.model.ID, c.model.Server, server, differs)
		}
	}
}
