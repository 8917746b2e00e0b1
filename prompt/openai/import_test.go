package openai_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func importBody(t *testing.T, model wire.Model, body string) wire.Conversation {
	t.Helper()
	conv, err := model.Format.(wire.Importer).Import([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return conv
}

func outline(msgs []history.Message) string {
	var each []string
	for _, m := range msgs {
		each = append(each, string(m.Role)+"["+kinds(m.Blocks)+"]")
	}
	return strings.Join(each, " ")
}

func TestImportChat(t *testing.T) {
	conv := importBody(t, openai.Chat(""), "\ufeff"+strings.ReplaceAll(`{
		"model": "m", "stream": true, "max_tokens": 5, "reasoning_effort": "low", "seed": 1.0,
		"tool_choice": {"type": "function", "function": {"name": "f"}},
		"tools": [{"type": "web:search"}, {"type": "web:search"}, {"type": "function", "function": {"name": "f", "strict": true}}],
		"messages": [
			{"role": "developer", "content": [{"type": "text", "text": "s", "cache_control": {"type": "ephemeral", "ttl": "1h"}}]},
			{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,-_8"}}]},
			{"role": "system", "content": "late"},
			{"role": "assistant", "reasoning_content": "r", "content": "a"}
		]}`, "\n", "\r\n"))
	want := wire.Params{
		Stream: true, MaxTokens: 5, Thinking: wire.Thinking{Effort: "low"}, ToolChoice: wire.ToolsRequired, ToolName: "f", Prefill: true, CacheTTL: time.Hour,
		Seed:  "1.0",
		Extra: `{"max_tokens":5,"reasoning_effort":"low","seed":1.0,"tool_choice":{"type":"function","function":{"name":"f"}}}`,
	}
	if diff := cmp.Diff(want, conv.Params) + cmp.Diff([]string{"s"}, conv.System); diff != "" {
		t.Error(diff)
	}
	if got := outline(conv.History); got != "user[media:] system[frame:late] assistant[thinking:r text:a]" {
		t.Fatal(got)
	}
	if got := *conv.History[0].Blocks[0].Media; got != (history.Media{Type: "image/png", Data: "+/8="}) {
		t.Errorf("media: %+v", got)
	}
	if tools := conv.Tools; tools[0].Name != "web_search" || tools[1].Name != "web_search_2" || !tools[1].Builtin || !tools[2].Strict {
		t.Errorf("tools: %+v", tools)
	}
}

func TestImportOutputsOfStoredCalls(t *testing.T) {
	const input = `"input":[{"type":"function_call_output","call_id":"a","output":"ok"}]}`
	for body, want := range map[string]string{
		`{"previous_response_id":"r",` + input: "user[opaque:ok]",
		`{"conversation":{"id":"c"},` + input:  "user[opaque:ok]",
		`{` + input:                            "user[result:aok]",
	} {
		if got := outline(importBody(t, openai.Responses(""), body).History); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestImportNamesTheFault(t *testing.T) {
	chat, responses := openai.Chat(""), openai.Responses("")
	for _, c := range []struct {
		model      wire.Model
		body, want string
	}{
		{chat, "{\n\"messages\":[", "line 2, column 13"},
		{chat, `{"input":"a"}`, "messages: expected"},
		{chat, `{"system":"s","messages":[]}`, "system: expected"},
		{chat, `{"messages":[1]}`, "messages[0]: expected"},
		{chat, `{"messages":[{"role":"model"}]}`, "messages[0].role"},
		{chat, `{"messages":[{"role":"user","content":[{"text":"a"}]}]}`, "messages[0].content[0].type"},
		{chat, `{"messages":[{"role":"assistant","content":[{"type":"tool_use"}]}]}`, "messages[0].content[0].type"},
		{chat, `{"messages":[{"role":"assistant","tool_calls":[{}]}]}`, "messages[0].tool_calls[0].function.name"},
		{chat, `{"messages":[],"tools":[{"name":"f","input_schema":{}}]}`, "tools[0].type"},
		{responses, `{"messages":[]}`, "input: expected"},
		{responses, `{"input":[{}]}`, "input[0].type"},
		{responses, `{"input":[{"role":"user","content":1}]}`, "input[0].content"},
		{responses, `{"input":"a","tools":[{"type":"function"}]}`, "tools[0].name"},
	} {
		if _, err := c.model.Format.(wire.Importer).Import([]byte(c.body)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.body, err, c.want)
		}
	}
}

// move compiles a body of one model's format for another model.
func move(t *testing.T, from wire.Model, body string, to wire.Model) *prompt.Request {
	t.Helper()
	c, in, err := prompt.Import(to, importBody(t, from, body))
	if err != nil {
		t.Fatal(err)
	}
	return compile(t, to, c, in)
}

func TestImportCarriesSettingsOrNamesThem(t *testing.T) {
	const body = `{"model":"gpt-4.1","temperature":0,"top_p":0.9,"stop":"END","seed":7,"user":"u1","n":1,"parallel_tool_calls":false,` +
		`"response_format":{"type":"json_object"},"logit_bias":{"5":1},"metadata":null,` + stockTool + `,"tool_choice":"required",` +
		`"messages":[{"role":"system","content":"s"},{"role":"user","name":"ann","content":"a"},{"role":"assistant","name":"bot","content":"b"},` +
		userHi + `]}`
	conv := importBody(t, openai.Chat(""), body)
	if diff := cmp.Diff([]string{"logit_bias.5", "response_format.type"}, conv.Unshared) +
		cmp.Diff(map[int]string{0: "ann", 1: "bot"}, conv.Speakers); diff != "" {
		t.Error(diff)
	}
	req := move(t, openai.Chat(""), body, openai.Responses("gpt-4.1"))
	const want = `"tool_choice":"required","parallel_tool_calls":false,"temperature":0,"top_p":0.9,"user":"u1"`
	if !strings.Contains(string(req.Body), want) {
		t.Errorf("got %s, want %s in it", req.Body, want)
	}
	for _, lost := range []string{"seed", "stop_sequences"} {
		if !slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Level == wire.Repair && n.Place == lost }) {
			t.Errorf("the loss of %s is no repair in %v", lost, req.Report().Notices)
		}
	}
}
