package wiretest_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/prompt/wire/wiretest"
)

// events spells a stream. An event may have its name before its JSON.
func events(all ...string) string {
	var stream strings.Builder
	for _, event := range all {
		if start := strings.IndexAny(event, "{["); start > 0 {
			stream.WriteString("event: " + event[:start] + "\n")
			event = event[start:]
		}
		stream.WriteString("data: " + event + "\n\n")
	}
	return stream.String()
}

// samples returns a reply with text and a call, and an error.
func samples(body, stream, failure string, replayed ...string) []wiretest.Sample {
	return []wiretest.Sample{
		{Body: body, Stream: stream, Text: "Hello.", Calls: []string{"lookup"}, Usage: wire.Usage{Input: 30, CacheRead: 20, Output: 5}, Replayed: replayed},
		{Body: failure, IsError: true},
	}
}

func anthropicSamples() []wiretest.Sample {
	const (
		thinking = `{"type":"thinking","thinking":"Hm.","signature":"c2ln"}`
		usage    = `"usage":{"input_tokens":10,"cache_read_input_tokens":20,"output_tokens":5}`
		failure  = `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`
	)
	all := samples(`{"type":"message","role":"assistant","content":[`+thinking+`,{"type":"text","text":"Hello."},`+
		`{"type":"tool_use","id":"t1","name":"lookup","input":{"zebra":1}}],"stop_reason":"tool_use",`+usage+`}`,
		events(`{"type":"message_start","message":{"type":"message","role":"assistant","content":[],`+usage+`}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm."}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"c2ln"}}`,
			`{"type":"content_block_stop","index":0}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"Hello."}}`,
			`{"type":"content_block_stop","index":1}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"t1","name":"lookup","input":{}}}`,
			`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"zebra\""}}`,
			`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":":1}"}}`,
			`{"type":"content_block_stop","index":2}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":5}}`, `{"type":"message_stop"}`),
		failure, thinking)
	all[1].Stream = events(failure)
	return all
}

func bedrockSamples() []wiretest.Sample {
	const (
		thinking = `{"reasoningContent":{"reasoningText":{"text":"Hm.","signature":"c2ln"}}}`
		usage    = `"usage":{"inputTokens":10,"cacheReadInputTokens":20,"outputTokens":5,"totalTokens":35}`
	)
	return samples(`{"output":{"message":{"role":"assistant","content":[`+thinking+`,{"text":"Hello."},`+
		`{"toolUse":{"toolUseId":"t1","name":"lookup","input":{"zebra":1}}}]}},"stopReason":"tool_use",`+usage+`}`,
		events(`messageStart{"role":"assistant"}`,
			`contentBlockDelta{"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"Hm."}}}`,
			`contentBlockDelta{"contentBlockIndex":0,"delta":{"reasoningContent":{"signature":"c2ln"}}}`, `contentBlockStop{"contentBlockIndex":0}`,
			`contentBlockDelta{"contentBlockIndex":1,"delta":{"text":"Hello."}}`, `contentBlockStop{"contentBlockIndex":1}`,
			`contentBlockStart{"contentBlockIndex":2,"start":{"toolUse":{"toolUseId":"t1","name":"lookup"}}}`,
			`contentBlockDelta{"contentBlockIndex":2,"delta":{"toolUse":{"input":"{\"zebra\""}}}`,
			`contentBlockDelta{"contentBlockIndex":2,"delta":{"toolUse":{"input":":1}"}}}`, `contentBlockStop{"contentBlockIndex":2}`,
			`messageStop{"stopReason":"tool_use"}`, `metadata{`+usage+`}`),
		`{"message":"Too many requests."}`, thinking)
}

func geminiSamples() []wiretest.Sample {
	const (
		start = `{"candidates":[{"content":{"role":"model","parts":[`
		call  = `{"functionCall":{"name":"lookup","args":{"zebra":1}},"thoughtSignature":"c2ln"}`
		end   = `]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":30,"cachedContentTokenCount":20,"candidatesTokenCount":5}}`
	)
	return samples(start+`{"text":"Hello."},`+call+end, events(start+`{"text":"Hel"}]}}]}`, start+`{"text":"lo."}]}}]}`, start+call+end),
		`{"error":{"code":429,"message":"Slow down.","status":"RESOURCE_EXHAUSTED"}}`, call)
}

const openAIFailure = `{"error":{"type":"server_error","message":"Try again."}}`

func responsesSamples() []wiretest.Sample {
	const (
		thinking = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"c2ln"}`
		text     = `{"type":"message","id":"msg_1","role":"assistant","status":"completed","content":[{"type":"output_text","text":"Hello.","annotations":[]}]}`
		call     = `{"type":"function_call","id":"fc_1","call_id":"t1","name":"lookup","arguments":"{\"zebra\":1}"}`
		body     = `{"object":"response","status":"completed","output":[` + thinking + "," + text + "," + call +
			`],"usage":{"input_tokens":30,"input_tokens_details":{"cached_tokens":20},"output_tokens":5}}`
		done = `{"type":"response.output_item.done","output_index":`
	)
	return samples(body, events(done+`0,"item":`+thinking+`}`, done+`1,"item":`+text+`}`,
		`{"type":"response.output_item.added","output_index":2,"item":{"type":"function_call","id":"fc_1","call_id":"t1","name":"lookup","arguments":""}}`,
		done+`2,"item":`+call+`}`, `{"type":"response.completed","response":`+body+`}`), openAIFailure, thinking, text, call)
}

func chatSamples() []wiretest.Sample {
	const (
		call  = `{"id":"call00009","type":"function","function":{"name":"lookup","arguments":"{\"zebra\":1}"}}`
		usage = `"usage":{"prompt_tokens":30,"prompt_tokens_details":{"cached_tokens":20},"completion_tokens":5}`
		delta = `{"choices":[{"index":0,"delta":`
	)
	return samples(`{"choices":[{"index":0,"message":{"role":"assistant","content":"Hello.","tool_calls":[`+call+`]},"finish_reason":"tool_calls"}],`+usage+`}`,
		events(delta+`{"role":"assistant","content":"Hello."}}]}`,
			delta+`{"tool_calls":[{"index":0,"id":"call00009","type":"function","function":{"name":"lookup","arguments":"{\"zebra\""}}]}}]}`,
			delta+`{"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]}}]}`,
			delta+`{},"finish_reason":"tool_calls"}]}`, `{"choices":[],`+usage+`}`, `[DONE]`), openAIFailure, call)
}

func TestBuiltInFormatsConform(t *testing.T) {
	byFormat := map[string][]wiretest.Sample{
		"anthropic": anthropicSamples(), "bedrock": bedrockSamples(), "gemini": geminiSamples(),
		"openai-responses": responsesSamples(), "openai-chat": chatSamples(),
	}
	for _, model := range []wire.Model{
		anthropic.Model("claude-opus-5-5"), anthropic.Model("claude-sonnet-4-20250514"), anthropic.Model("unknown"),
		bedrock.Model("us.anthropic.claude-opus-5-5"), bedrock.Model("anthropic.claude-sonnet-4-20250514-v1:0"), bedrock.Model("us.amazon.nova-pro-v1:0"), bedrock.Model("unknown"),
		gemini.Model("gemini-4-pro"), gemini.Model("gemini-2.5-flash"), gemini.Model("unknown"),
		openai.Responses("gpt-6.2"), openai.Responses("gpt-5"), openai.Responses("unknown"),
		openai.Chat("gpt-5.6"), openai.Chat("gpt-4o"), openai.Chat("unknown"),
		openai.LlamaCpp("qwen3"), openai.VLLM("qwen3"), openai.DeepSeek("deepseek-reasoner"), openai.Mistral("mistral-large-latest"),
		openai.OpenRouter("anthropic/claude-sonnet-4.6"), openai.OpenRouter("google/gemini-3.5-flash"),
	} {
		t.Run(model.Issuer()+" "+model.ID, func(t *testing.T) {
			if err := wiretest.TestFormat(model, byFormat[model.Format.Name()]...); err != nil {
				t.Error(err)
			}
		})
	}
}
