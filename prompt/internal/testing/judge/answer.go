package judge

import (
	"encoding/json"
	"fmt"
	"strings"
)

// An Answer is what the model says.
type Answer struct {
	Thinks bool
	Text   string
	Calls  []Call
}

// A Call is a tool call. Args is a compact JSON object.
type Call struct{ ID, Name, Args string }

// Reply returns the provider's response to r. Exact lists the pieces of it that
// must come back byte for byte: signed thinking first, if there is any, and then
// the calls, which have fields that no client knows.
func (p Provider) Reply(r *Request, a Answer) (body []byte, exact []string) {
	quote := func(s string) string {
		quoted, _ := json.Marshal(s)
		return string(quoted)
	}
	spelling := map[string]struct{ thinking, text, call, body string }{
		"anthropic": {
			`{"type":"thinking","thinking":"","signature":%s}`, `{"type":"text","text":%s}`,
			`{"type":"tool_use","name":%[2]s,"novel":1.0,"id":%[1]s,"input":%[3]s}`,
			`{"type":"message","role":"assistant","content":[%s],"stop_reason":"end_turn"}`,
		},
		"bedrock": {
			`{"reasoningContent":{"reasoningText":{"signature":%s,"text":"hm"}}}`, `{"text":%s}`,
			`{"toolUse":{"name":%[2]s,"novel":1.0,"toolUseId":%[1]s,"input":%[3]s}}`,
			`{"output":{"message":{"role":"assistant","content":[%s]}},"stopReason":"end_turn"}`,
		},
		"gemini": {
			`{"text":"hm","thought":true,"thoughtSignature":%s}`, `{"text":%s}`,
			`{"functionCall":{"name":%[2]s,"id":%[1]s,"args":%[3]s},"thoughtSignature":"c2ln"}`,
			`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}]}`,
		},
		"openai-responses": {
			`{"type":"reasoning","summary":[],"encrypted_content":%[1]s,"id":%[1]s}`,
			`{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":%s,"annotations":[]}]}`,
			`{"type":"function_call","name":%[2]s,"novel":1.0,"call_id":%[1]s,"arguments":%[3]s}`,
			`{"object":"response","status":"completed","output":[%s]}`,
		},
		"openai-chat": {
			`"reasoning_content":%s`, `"content":%s`,
			`{"type":"function","id":%[1]s,"function":{"arguments":%[3]s,"name":%[2]s}}`,
			`{"choices":[{"index":0,"message":{%s,"role":"assistant"},"finish_reason":"stop"}]}`,
		},
	}[p.Format]

	var blocks, calls []string
	if a.Thinks {
		blocks = append(blocks, fmt.Sprintf(spelling.thinking, quote(p.sign(r.Atoms))))
		exact = append(exact, blocks[0])
	}
	if a.Text != "" {
		blocks = append(blocks, fmt.Sprintf(spelling.text, quote(a.Text)))
	}
	for _, c := range a.Calls {
		if strings.HasPrefix(p.Format, "openai") {
			c.Args = quote(c.Args)
		}
		calls = append(calls, fmt.Sprintf(spelling.call, quote(c.ID), quote(c.Name), c.Args))
	}
	exact = append(exact, calls...)
	if p.Format == "openai-chat" && len(calls) > 0 {
		calls = []string{`"tool_calls":[` + strings.Join(calls, ",") + "]"}
	}
	return fmt.Appendf(nil, spelling.body, strings.Join(append(blocks, calls...), ",")), exact
}
