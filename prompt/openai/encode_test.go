package openai_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func text(s string) wire.Block { return wire.Block{Kind: history.KindText, Text: s} }

func message(role history.Role, blocks ...wire.Block) wire.Message {
	return wire.Message{Role: role, Blocks: blocks}
}

func media(m history.Media) wire.Block { return wire.Block{Kind: history.KindMedia, Media: &m} }

func marked(b wire.Block) wire.Block { b.Mark = true; return b }

func encode(t *testing.T, model wire.Model, r wire.Request) (string, []wire.Notice) {
	t.Helper()
	r.Model = &model
	env, err := model.Format.Envelope(&r)
	if err != nil {
		t.Fatal(err)
	}
	body := env.Before
	for i := range r.Messages {
		body = model.Format.AppendMessage(body, &model, &r.Messages[i])
		env.Notices = append(env.Notices, codec.BuiltinOf(model.Format).NoteMessage(&r.Messages[i], i)...)
	}
	body = append(body, env.After...)
	parse(t, body)
	return string(body), env.Notices
}

func TestMessages(t *testing.T) {
	const user, assistant, system = history.RoleUser, history.RoleAssistant, history.RoleSystem
	call := wire.Block{Kind: history.KindCall, ID: "a", Name: "f", Args: `{"z": 1.0}`}
	result := wire.Block{Kind: history.KindResult, ID: "a", Name: "f", Text: "ok"}
	png, pdf := media(history.Media{Type: "image/png", Data: "AAAA"}), media(history.Media{Type: "application/pdf", Data: "AAAA"})
	thinking := func(text, raw string) wire.Block { return wire.Block{Kind: history.KindThinking, Text: text, Raw: raw} }
	const item = `{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"output_text","text":null}],"phase":"commentary"}`
	for name, c := range map[string]struct {
		model   wire.Model
		message wire.Message
		want    string
	}{
		"chat results and text": {openai.Chat("gpt-4o"), message(user, result, text("a<b")),
			`{"role":"tool","tool_call_id":"a","content":"ok"},{"role":"user","content":[{"type":"text","text":"a\u003cb"}]}`},
		"chat call": {openai.Chat("gpt-4o"), message(assistant, call),
			`{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{\"z\": 1.0}"}}]}`},
		"chat media": {openai.Chat("gpt-4o"), message(user, png, pdf),
			`{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}},` +
				`{"type":"file","file":{"filename":"document.pdf","file_data":"data:application/pdf;base64,AAAA"}}]}`},
		"chat audio": {openai.Chat("gpt-audio"), message(user, media(history.Media{Type: "audio/mpeg", Data: "AAAA"})),
			`{"role":"user","content":[{"type":"input_audio","input_audio":{"data":"AAAA","format":"mp3"}}]}`},
		"mistral document": {openai.Mistral("m"), message(user, media(history.Media{Type: "application/pdf", Name: "a.pdf", URL: "https://x.test/a"})),
			`{"role":"user","content":[{"type":"document_url","document_url":"https://x.test/a","document_name":"a.pdf"}]}`},
		"marked result": {openai.Chat("gpt-5.6"), message(user, marked(result)),
			`{"role":"tool","tool_call_id":"a","content":[{"type":"text","text":"ok","prompt_cache_breakpoint":{"mode":"explicit"}}]}`},
		"unmarked result keeps its form": {openai.Chat("gpt-5.6"), message(user, result),
			`{"role":"tool","tool_call_id":"a","content":[{"type":"text","text":"ok"}]}`},
		"openrouter marker": {openai.OpenRouter("anthropic/claude-opus-5"), wire.Message{Role: user, TTL: time.Hour, Blocks: []wire.Block{marked(text("a"))}},
			`{"role":"user","content":[{"type":"text","text":"a","cache_control":{"type":"ephemeral","ttl":"1h"}}]}`},
		"deepseek needs reasoning": {openai.DeepSeek("d"), message(assistant, text("a")),
			`{"role":"assistant","content":"a","reasoning_content":""}`},
		"merged reasoning": {openai.OpenRouter("m"), message(assistant,
			thinking("x", `{"reasoning":null,"reasoning_details":[1]}`), thinking("y", `{"reasoning":null,"reasoning_details":[2]}`), text("a")),
			`{"role":"assistant","content":"a","reasoning":"x\n\ny","reasoning_details":[1,2]}`},
		"openai takes no reasoning": {openai.Chat("gpt-5"), message(assistant, thinking("x", `{"reasoning":null}`), text("a")),
			`{"role":"assistant","content":"a"}`},
		"response-only members": {openai.Chat(""), wire.Message{Role: assistant, Raw: `{"annotations":[1],"audio":{"id":"x","data":"AAAA"},"extra_content":1.0}`, Blocks: []wire.Block{text("a")}},
			`{"role":"assistant","content":"a","extra_content":1.0,"audio":{"id":"x"}}`},

		"responses reply": {openai.Responses(""), message(assistant, text("a"), text("b"), call),
			`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"a"},{"type":"output_text","text":"b"}]},` +
				`{"type":"function_call","call_id":"a","name":"f","arguments":"{\"z\": 1.0}"}`},
		"responses result with image": {openai.Responses("gpt-5"), message(user, wire.Block{Kind: history.KindResult, ID: "a", Content: []wire.Block{png}}),
			`{"type":"function_call_output","call_id":"a","output":[{"type":"input_image","image_url":"data:image/png;base64,AAAA","detail":"auto"}]}`},
		"empty custom result": {openai.Responses("gpt-5.6"), message(user, wire.Block{Kind: history.KindResult, ID: "a", CallRaw: `{"type":"custom_tool_call"}`}),
			`{"type":"custom_tool_call_output","call_id":"a","output":""}`},
		"stripped": {openai.Responses("gpt-5"), wire.Message{Role: assistant, Stripped: true, Blocks: []wire.Block{
			{Kind: history.KindOpaque, Name: "web_search_call", Raw: `{"type":"web_search_call","id":"ws_1"}`},
			{Kind: history.KindText, Text: "a", Raw: item},
			{Kind: history.KindCall, ID: "a", Name: "f", Args: "{}", Raw: `{"id":"fc_1","type":"function_call","call_id":null,"name":null,"arguments":null}`},
		}}, `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"a"}],"phase":"commentary"},` +
			`{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`},
		"tool changes": {openai.Responses("gpt-5.4"), message(system, wire.Block{Kind: wire.KindRemoveTool, Name: "f"},
			wire.Block{Kind: wire.KindAddTool, Name: "g", Tool: &history.Tool{Name: "g", Schema: `{"type": "object"}`}}, wire.Block{Kind: history.KindFrame, Text: "a"}),
			`{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"g","parameters":{"type":"object"},"strict":false}]},` +
				`{"role":"developer","content":"a"}`},
		"effort": {openai.Responses("gpt-6-sol"), message(system, wire.Block{Kind: history.KindEffort, Text: "high"}),
			`{"type":"configuration_update","reasoning":{"effort":"high"}}`},
	} {
		if got := string(c.model.Format.AppendMessage([]byte("["), &c.model, &c.message)); got != "["+c.want {
			t.Errorf("%s:\n got %s\nwant [%s", name, got, c.want)
		}
	}
}

func TestEnvelope(t *testing.T) {
	tools := []history.Tool{{Name: "f"}, {Name: "g"}}
	effort := func(level string) wire.Params { return wire.Params{Thinking: wire.Thinking{Effort: level}} }
	extra := func(s string) wire.Params { return wire.Params{Extra: s} }
	moving := text("now")
	moving.Moving = true
	tail := []wire.Message{message(history.RoleUser, marked(text("a"))), message(history.RoleUser, moving)}
	for name, c := range map[string]struct {
		model      wire.Model
		request    wire.Request
		has, lacks string
		notices    int
	}{
		"chat stream": {model: openai.Chat("gpt-5"), request: wire.Request{Params: wire.Params{Stream: true, MaxTokens: 9}},
			has: `{"stream":true,"model":"gpt-5","max_completion_tokens":9,"stream_options":{"include_usage":true}`},
		"mistral stream":  {model: openai.Mistral("m"), request: wire.Request{Params: wire.Params{Stream: true, MaxTokens: 9}}, has: `"max_tokens":9`, lacks: "stream_options"},
		"no storage":      {model: openai.Responses("gpt-5"), has: `"store":false,"include":["reasoning.encrypted_content"]`},
		"own storage":     {model: openai.Responses("gpt-5"), request: wire.Request{Params: extra(`{"store":null}`)}, lacks: "store"},
		"stored turns":    {model: openai.Responses("gpt-5"), request: wire.Request{Params: extra(`{"conversation":"c"}`)}, lacks: "store", notices: 1},
		"developer":       {model: openai.Responses(""), request: wire.Request{System: []wire.Block{text("s")}}, has: `"input":[{"role":"developer","content":"s"}`},
		"no system role":  {model: openai.Chat("o1-mini"), request: wire.Request{System: []wire.Block{text("s")}}, has: `{"role":"user"`, notices: 1},
		"prefix key":      {model: openai.Responses("gpt-5"), request: wire.Request{Tools: tools, PrefixKey: "k"}, has: `"prompt_cache_key":"k"`},
		"own key":         {model: openai.Chat("gpt-5"), request: wire.Request{Tools: tools, PrefixKey: "k", Params: extra(`{"prompt_cache_key":"x"}`)}, has: `"prompt_cache_key":"x"`},
		"useless key":     {model: openai.Responses("gpt-5.6"), request: wire.Request{Tools: tools, PrefixKey: "k"}, lacks: "prompt_cache"},
		"long key":        {model: openai.Chat("gpt-5"), request: wire.Request{Params: wire.Params{CacheKey: strings.Repeat("k", 65)}}, lacks: strings.Repeat("k", 65), notices: 1},
		"retention":       {model: openai.Chat("gpt-5.2"), request: wire.Request{Params: wire.Params{CacheTTL: 24 * time.Hour}}, has: `"prompt_cache_retention":"24h"`},
		"long lifetime":   {model: openai.Responses("gpt-5.6"), request: wire.Request{Params: wire.Params{CacheTTL: 12 * time.Hour}}, has: `"prompt_cache_options":{"ttl":"12h"}`},
		"moving tail":     {model: openai.Responses("gpt-5.6"), request: wire.Request{Messages: tail}, has: `"prompt_cache_options":{"mode":"explicit"}`},
		"lasting tail":    {model: openai.Responses("gpt-5.6"), request: wire.Request{Messages: tail[:1]}, lacks: "prompt_cache_options"},
		"nearest effort":  {model: openai.Responses("gpt-5"), request: wire.Request{Params: effort("max")}, has: `"reasoning":{"effort":"high"}`, notices: 1},
		"no effort":       {model: openai.Chat("gpt-4o"), request: wire.Request{Params: effort("low")}, lacks: "reasoning", notices: 1},
		"deepseek effort": {model: openai.DeepSeek("d"), request: wire.Request{Params: effort("none")}, has: `"thinking":{"type":"disabled"}`},
		"llama effort":    {model: openai.LlamaCpp("d"), request: wire.Request{Params: effort("none")}, has: `"enable_thinking":false`},
		"router budget":   {model: openai.OpenRouter("d"), request: wire.Request{Params: wire.Params{Thinking: wire.Thinking{Budget: 2000}}}, has: `"reasoning":{"max_tokens":2000}`},
		"sampling":        {model: openai.Chat("o3"), request: wire.Request{Params: extra(`{"temperature":0.20,"seed":1.0}`)}, has: `"seed":1.0`, lacks: "temperature", notices: 1},
		"old limit":       {model: openai.Chat("o3"), request: wire.Request{Params: extra(`{"max_tokens":5}`)}, has: `"max_completion_tokens":5`, notices: 1},
		"small limit":     {model: openai.Responses("o3"), request: wire.Request{Params: wire.Params{MaxTokens: 1}}, has: `"max_output_tokens":16`, notices: 1},
		"named tool": {model: openai.Chat(""), request: wire.Request{Tools: tools, Params: wire.Params{ToolChoice: wire.ToolsRequired, ToolName: "g"}},
			has: `"tool_choice":{"type":"function","function":{"name":"g"}}`},
		"absent tool": {model: openai.Responses(""), request: wire.Request{Tools: tools, Params: wire.Params{ToolChoice: wire.ToolsRequired, ToolName: "h"}},
			lacks: "tool_choice", notices: 1},
		"choice without tools": {model: openai.Chat(""), request: wire.Request{Params: wire.Params{ToolChoice: wire.ToolsNone}}, lacks: "tool_choice", notices: 1},
		"forced while thinking": {model: openai.Chat("deepseek-v4-flash"), request: wire.Request{Tools: tools, Params: wire.Params{ToolChoice: wire.ToolsRequired}},
			lacks: "tool_choice", notices: 1},
		"removed tool": {model: openai.Responses("gpt-5"), request: wire.Request{Tools: tools, Callable: []string{"g"}, Params: wire.Params{ToolChoice: wire.ToolsRequired}},
			has: `"tool_choice":{"type":"allowed_tools","mode":"required","tools":[{"type":"function","name":"g"}]}`},
		"all removed":      {model: openai.Responses("gpt-5"), request: wire.Request{Tools: tools, Callable: []string{}}, has: `"tool_choice":"none"`},
		"tools or thought": {model: openai.Chat("gpt-6-sol"), request: wire.Request{Tools: tools}, has: `"reasoning_effort":"none"`, notices: 1},
		"marked tools":     {model: openai.Chat("anthropic/claude-opus-5"), request: wire.Request{Tools: tools, MarkTools: true}, has: `"cache_control":{"type":"ephemeral"}}],"messages"`},
	} {
		body, notices := encode(t, c.model, c.request)
		if !strings.Contains(body, c.has) || c.lacks != "" && strings.Contains(body, c.lacks) || len(notices) != c.notices {
			t.Errorf("%s: got %s with %v; want %s without %q, and %d notices", name, body, notices, c.has, c.lacks, c.notices)
		}
	}
}

func TestAdaptTools(t *testing.T) {
	const strict = `{ "type":"object","properties":{"a":{"type":["string","null"]}},"required":["a"],"additionalProperties":false}`
	model := openai.Responses("gpt-5")
	got, notices := model.Format.(wire.ToolAdapter).AdaptTools(&model, []history.Tool{
		{Name: "kept", Schema: strict, Strict: true},
		{Name: "loose", Schema: `{"type":"object","properties":{"a":{"type":"string"}}}`, Strict: true},
		{Name: "list", Schema: `{"type":"object","properties":{"a":{"type":"array"},"b":{"type":"array"}}}`},
		{Name: "scalar", Schema: `{"type":"string"}`},
	})
	want := []history.Tool{
		{Name: "kept", Schema: strict, Strict: true},
		{Name: "loose", Schema: `{"type":"object","properties":{"a":{"type":"string"}}}`},
		{Name: "list", Schema: `{"type":"object","properties":{"a":{"type":"array","items":{}},"b":{"type":"array","items":{}}}}`},
	}
	if !slices.Equal(got, want) || len(notices) < 2 {
		t.Errorf("got %+v with %v, want %+v", got, notices, want)
	}
}

func TestPlainMessagesDoNotAllocate(t *testing.T) {
	messages := []wire.Message{
		message(history.RoleAssistant, text("a"), wire.Block{Kind: history.KindCall, ID: "a", Name: "f", Args: "{}"}),
		message(history.RoleUser, wire.Block{Kind: history.KindResult, ID: "a", Text: "ok"}, marked(text("b"))),
	}
	buf := make([]byte, 0, 4096)
	for _, model := range []wire.Model{openai.Chat("gpt-5.6"), openai.DeepSeek("d"), openai.Responses("gpt-5.6")} {
		if n := testing.AllocsPerRun(10, func() {
			for i := range messages {
				model.Format.AppendMessage(buf, &model, &messages[i])
			}
		}); n > 0 {
			t.Errorf("%s: %v allocations", model.Issuer(), n)
		}
	}
}
