package transport_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

// FuzzRepair checks that no body comes out with more faults than it had.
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
			sent, _ := new(transport.Transport).Repair(model, body, time.Time{})
			if bytes.Equal(sent, body) {
				continue
			}
			checker := model.Format.(wire.Checker)
			before, _ := checker.Check(body, model)
			after, err := checker.Check(sent, model)
			if err != nil || len(after) > len(before) || json.Valid(body) && !json.Valid(sent) {
				t.Errorf("%s: %s has %v, %v", model.Format.Name(), sent, after, err)
			}
		}
	})
}
