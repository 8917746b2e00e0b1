package transport_test

import (
	"encoding/json"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// FuzzRepair checks that whatever is sent for a body of JSON is JSON too.
func FuzzRepair(f *testing.F) {
	for _, seed := range []string{
		hello, askStock, `{}`, `{"system":[{},7,"a"],"messages":[{"content":[{},"a",{"type":"text","text":"a","cache_control":null}]}]}`,
		`{"system":[{"text":"a"},{"cachePoint":{}}],"messages":[{"role":"user","content":[{"text":"a"},{"toolResult":{}}]}]}`,
		`{"contents":[{"role":"model","parts":[{"functionCall":{"name":"a b"}}]}],"tools":{}}`,
		`{"instructions":"a","input":[{"role":"developer","content":"a"},{"type":"function_call_output","call_id":"a"}]}`,
	} {
		f.Add([]byte(seed))
	}
	models := []wire.Model{
		anthropic.Model("claude-opus-5-5"), bedrock.Model("us.anthropic.claude-sonnet-4-6"), gemini.Model("gemini-2.5-flash"),
		openai.Responses("gpt-5.6"), openai.OpenRouter("anthropic/claude-sonnet-4.6"),
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, model := range models {
			c, _ := throughChecker(t, model, string(body), true)
			for _, sent := range c.sent {
				if json.Valid(body) && !json.Valid([]byte(sent)) {
					t.Errorf("%s: sent %s", model.Format.Name(), sent)
				}
			}
		}
	})
}
