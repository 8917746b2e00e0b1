package openai_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// FuzzReaders gives any bytes to everything that reads. What is read must
// compile to valid JSON, and so must any object that is stored as Raw.
func FuzzReaders(f *testing.F) {
	const (
		message = `{"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"r"}]},{"type":"text","text":"a"}],` +
			`"reasoning":"r","reasoning_details":[{"type":"reasoning.text","text":"r"}],"audio":{"id":"x","transcript":"t"},` +
			`"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]}`
		items = `{"type":"reasoning","id":"rs","summary":[],"encrypted_content":"e"},{"type":"web_search_call","id":"ws"},` +
			`{"type":"message","id":"m","role":"assistant","content":[{"type":"output_text","text":"a"},{"type":"refusal","refusal":"n"}]},` +
			`{"type":"custom_tool_call","call_id":"a","name":"f","input":"x"}`
	)
	for _, seed := range []string{
		message,
		`{"choices":[{"message":` + message + `,"finish_reason":"stop"}],"usage":{"prompt_tokens":1}}`,
		`{"choices":[{"delta":` + message + `}]}` + "\n" + `{"choices":[{"delta":{"content":"b"}}]}` + "\n[DONE]",
		`{"model":"gpt-4o","tool_choice":"required","tools":[{"type":"function","function":{"name":"f","strict":true,"parameters":{"type":"object","properties":{"a":{"type":"array"}}}}}],` +
			`"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]},` + message + `,{"role":"tool","tool_call_id":"a","content":"ok"}]}`,
		`{"output":[` + items + `],"status":"completed"}`,
		`{"type":"response.output_item.done","item":{"role":"assistant","content":"a"}}` + "\n" + `{"type":"response.completed","response":{"output":[` + items + `]}}`,
		`{"instructions":"s","input":[` + items + `,{"type":"custom_tool_call_output","call_id":"a","output":[{"type":"input_file","file_id":"x"}]},` +
			`{"type":"additional_tools","role":"developer","tools":[]}],"tools":[{"type":"web_search"}]}`,
	} {
		f.Add([]byte(seed))
	}
	models := []wire.Model{openai.Chat("gpt-5.6"), openai.DeepSeek("d"), openai.Responses("gpt-6.2-sol")}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, model := range models {
			compiles := func(c *prompt.Compiler, in prompt.Input) {
				if req, err := c.Compile(in); err == nil && !json.Valid(req.Body) {
					t.Fatalf("invalid JSON: %s", req.Body)
				}
			}
			if conv, err := model.Format.(wire.Importer).Import(data); err == nil {
				if _, err := model.Format.(wire.Checker).Check(data, model); err != nil {
					t.Fatalf("Import read what Check cannot: %v", err)
				}
				if c, in, err := prompt.Import(model, conv); err == nil {
					compiles(c, in)
				}
			}
			acc := model.Format.(wire.Streamer).NewAccumulator()
			for event := range bytes.Lines(data) {
				_, _ = acc.Add("", event) // a bad event must leave it usable
			}
			whole, _ := model.Format.Decode(data)
			raw := string(data)
			stored := history.Assistant(
				history.Block{Kind: history.KindThinking, Raw: raw}, history.Block{Kind: history.KindText, Text: "a", Raw: raw},
				history.Block{Kind: history.KindOpaque, Raw: raw}, history.Block{Kind: history.KindCall, ID: "a", Name: "f", Raw: raw},
			)
			stored.Raw = raw
			c, err := prompt.New(model)
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range []history.Message{whole.Message, acc.Reply().Message, stored} {
				m.Role, m.Issuer = history.RoleAssistant, model.Issuer()
				compiles(c, prompt.Input{History: []history.Message{history.UserText("a"), m, history.UserText("b")}})
			}
			_, _ = model.Format.(wire.Checker).Check(data, wire.Model{}) // must not panic
		}
	})
}
