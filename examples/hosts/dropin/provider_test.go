package dropin_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A reply is what the model says to one request, in no provider's format.
type reply struct {
	// id differs in each reply.
	id int
	// tool and args make a call, unless they are empty. Then text is the answer.
	tool, args, text string
}

// signature stands for the thinking of a reply, which the provider wants back.
func signature(id int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "thought %04d", id))
}

func query(turn int) string  { return fmt.Sprintf("thing %d", turn) }
func answer(turn int) string { return fmt.Sprintf("Answer %d.", turn) }

// A provider answers each question after two calls of the tool, under the name that the request gives it.
type provider struct {
	*loopback.Server
	// accepted has the bodies that it answered.
	accepted [][]byte
	refused  int
}

// serve starts a provider. A strict one refuses an illegal request, and names its first
// fault. The other kind is for pricing a host whose own requests are illegal.
func serve(t *testing.T, h host, stream, strict bool) *provider {
	var tool history.Tool // a request that continues a thread lists none
	p := new(provider)
	p.Server = loopback.Serve(t, func(_ int, r loopback.Request) loopback.Answer {
		if findings := h.check(t, r.Body); strict && len(findings) > 0 {
			p.refused++
			refusal := loopback.JSON(fmt.Sprintf(`{"type":"error","error":{"type":"invalid_request_error","message":%q}}`,
				findings[0].Path+": this is wrong"))
			refusal.Status = http.StatusBadRequest
			return refusal
		}
		n := len(p.accepted)
		p.accepted = append(p.accepted, r.Body)
		conv, err := h.model.Format.(wire.Importer).Import(r.Body)
		if err != nil || len(conv.Tools) != 1 && !continuesThread(r.Body) {
			t.Errorf("request %d has the error %v, or not one tool:\n%s", n, err, brief(r.Body))
			return loopback.Failure(http.StatusBadRequest)
		}
		if len(conv.Tools) > 0 {
			tool = conv.Tools[0]
		}
		asksForStream := strings.Contains(r.Target, "alt=sse") || strings.Contains(string(r.Body), `"stream":true`)
		if asksForStream != stream {
			t.Errorf("request %d asks for a stream: %t", n, asksForStream)
		}
		if n%steps == steps-1 {
			return h.encode(reply{id: n, text: answer(n / steps)}, stream)
		}
		key := "query"
		if strings.Contains(tool.Schema, "__arg1") {
			key = "__arg1" // as langchaingo's executor names it
		}
		return h.encode(reply{id: n, tool: tool.Name, args: fmt.Sprintf(`{%q:%q}`, key, query(n))}, stream)
	})
	return p
}

func continuesThread(body []byte) bool {
	return strings.Contains(string(body), `"previous_message_id"`)
}

func encodeAnthropic(r reply, stream bool) loopback.Answer {
	const message = `{"id":"msg_%d","type":"message","role":"assistant","model":"m","content":[%s],%s` +
		`"usage":{"input_tokens":12,"output_tokens":3}}`
	stop := `"stop_reason":"end_turn"`
	block := fmt.Sprintf(`{"type":"text","text":%q}`, r.text)
	start := `{"type":"text","text":""}`
	delta := fmt.Sprintf(`{"type":"text_delta","text":%q}`, r.text)
	if r.tool != "" {
		const call = `{"type":"tool_use","id":"toolu_%d","name":%q,"input":%s}`
		stop = `"stop_reason":"tool_use"`
		block = fmt.Sprintf(call, r.id, r.tool, r.args)
		start = fmt.Sprintf(call, r.id, r.tool, "{}")
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, r.args)
	}
	if !stream {
		thinking := fmt.Sprintf(`{"type":"thinking","thinking":"Hm.","signature":%q}`, signature(r.id))
		return loopback.JSON(fmt.Sprintf(message, r.id, thinking+","+block, stop+","))
	}
	return loopback.Events(
		`{"type":"message_start","message":`+fmt.Sprintf(message, r.id, "", "")+`}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm."}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"`+signature(r.id)+`"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":`+start+`}`,
		`{"type":"content_block_delta","index":1,"delta":`+delta+`}`,
		`{"type":"content_block_stop","index":1}`,
		`{"type":"message_delta","delta":{`+stop+`},"usage":{"output_tokens":3}}`,
		`{"type":"message_stop"}`,
	)
}

// encodeChat is for OpenAI's Chat Completions, which shows no thinking.
func encodeChat(r reply, stream bool) loopback.Answer { return chatReply(r, stream, "") }

func encodeDeepSeek(r reply, stream bool) loopback.Answer {
	return chatReply(r, stream, fmt.Sprintf(`,"reasoning_content":%q`, signature(r.id)))
}

func chatReply(r reply, stream bool, reasoning string) loopback.Answer {
	const usage = `"usage":{"prompt_tokens":12,"completion_tokens":3}`
	stop := `"finish_reason":"stop"`
	content := fmt.Sprintf(`"content":%q`, r.text)
	if r.tool != "" {
		stop = `"finish_reason":"tool_calls"`
		content = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}]`,
			r.id, r.tool, r.args)
	}
	if !stream {
		content = strings.Replace(content, `"index":0,`, "", 1)
		message := `{"role":"assistant",` + content + reasoning + `}`
		return loopback.JSON(`{"id":"c","choices":[{"index":0,"message":` + message + `,` + stop + `}],` + usage + `}`)
	}
	return loopback.Events(
		`{"id":"c","choices":[{"index":0,"delta":{"role":"assistant"`+reasoning+`}}]}`,
		`{"id":"c","choices":[{"index":0,"delta":{`+content+`}}]}`,
		`{"id":"c","choices":[{"index":0,"delta":{},`+stop+`}],`+usage+`}`,
		`[DONE]`,
	)
}

func encodeResponses(r reply, stream bool) loopback.Answer {
	reasoning := fmt.Sprintf(`{"type":"reasoning","id":"rs_%d","summary":[],"encrypted_content":%q}`, r.id, signature(r.id))
	item := fmt.Sprintf(`{"type":"message","id":"msg_%d","role":"assistant","status":"completed",`+
		`"content":[{"type":"output_text","text":%q,"annotations":[]}]}`, r.id, r.text)
	if r.tool != "" {
		item = fmt.Sprintf(`{"type":"function_call","id":"fc_%d","call_id":"call_%[1]d","name":%q,"arguments":%q}`, r.id, r.tool, r.args)
	}
	response := `{"id":"resp","object":"response","status":"completed","output":[` + reasoning + `,` + item +
		`],"usage":{"input_tokens":12,"output_tokens":3}}`
	if !stream {
		return loopback.JSON(response)
	}
	return loopback.Events(
		`{"type":"response.created","response":{"id":"resp","status":"in_progress","output":[]}}`,
		`{"type":"response.output_item.done","output_index":0,"item":`+reasoning+`}`,
		`{"type":"response.output_item.done","output_index":1,"item":`+item+`}`,
		`{"type":"response.completed","response":`+response+`}`,
	)
}

func encodeGemini(r reply, stream bool) loopback.Answer {
	part := fmt.Sprintf(`"text":%q`, r.text)
	if r.tool != "" {
		part = fmt.Sprintf(`"functionCall":{"name":%q,"args":%s}`, r.tool, r.args)
	}
	body := fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[{%s,"thoughtSignature":%q}]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":12}}`, part, signature(r.id))
	if !stream {
		return loopback.JSON(body)
	}
	return loopback.Events(body)
}
