package claude_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func compile(t *testing.T, model wire.Model, in prompt.Input, opts ...prompt.Option) *prompt.Request {
	t.Helper()
	c, err := prompt.New(model, opts...)
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(in)
	if err != nil {
		t.Fatal(err)
	}
	return req
}

// wantSamePrompt compiles a conversation under the real table and under one with every feature reversed.
func wantSamePrompt(t *testing.T, compile func() *prompt.Request) {
	t.Helper()
	want := jsonx.Value(compile().Body)
	claude.AlterTable(t, ^claude.Feature(0))
	got := jsonx.Value(compile().Body)
	for _, key := range []string{"system", "tools", "toolConfig", "messages"} {
		if uncached(got.Get(key)) != uncached(want.Get(key)) {
			t.Errorf("%s: got %s\nwant %s", key, got.Get(key), want.Get(key))
		}
	}
}

// uncached removes cache markers, which follow today's table and which the model does not read.
func uncached(v jsonx.Value) string {
	return strings.NewReplacer(`,"cache_control":{"type":"ephemeral"}`, "", `,{"cachePoint":{"type":"default"}}`, "").Replace(string(v))
}

func TestSavedConversationsIgnoreTheTable(t *testing.T) {
	constructors := map[string]func(string) wire.Model{
		"anthropic": anthropic.Model, "bedrock": bedrock.Model, "openai-chat": openai.OpenRouter,
	}
	paths, _ := filepath.Glob("../../../testdata/stored/v1/*.json") // the pattern is valid
	formats := map[string]bool{}
	for _, path := range paths {
		var saved struct {
			prompt.Input
			Format, Model string
			Options       struct{ Tags []escape.Tag }
		}
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &saved)
		}
		if err != nil {
			t.Fatal(err)
		}
		if !claude.Lookup(saved.Model).IsClaude() {
			continue
		}
		formats[saved.Format] = true
		t.Run(filepath.Base(path), func(t *testing.T) {
			wantSamePrompt(t, func() *prompt.Request {
				return compile(t, constructors[saved.Format](saved.Model), saved.Input, prompt.Tags(saved.Options.Tags...))
			})
		})
	}
	if len(formats) != len(constructors) {
		t.Errorf("there are saved conversations with Claude in %v", formats)
	}
}

func TestNewConversationKeepsItsFacts(t *testing.T) {
	const id = "claude-opus-5-5"
	in := prompt.Input{
		Tools:   []history.Tool{{Name: "t", Strict: true}},
		History: []history.Message{history.UserText("Hello"), history.System(history.Effort("xhigh"))},
	}
	reply, err := compile(t, anthropic.Model(id), in).Accept([]byte(`{"content":[{"type":"text","text":"Hi"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	in.History = append(in.History, reply.Message, history.UserText("Next"))
	wantSamePrompt(t, func() *prompt.Request { return compile(t, anthropic.Model(id), in) })
}
