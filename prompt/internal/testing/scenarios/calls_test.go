package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A speaker writes one reply both whole and as a stream. A block of the reply is
// "text", "fallback", "thinking", or else the id of a call.
type speaker func(stop string, blocks ...string) (whole, stream string)

func event(name, data string, args ...any) string {
	return "event: " + name + "\ndata: " + fmt.Sprintf(data, args...) + "\n\n"
}

func anthropicSays(stop string, blocks ...string) (whole, stream string) {
	var content []string
	stream = event("message_start", `{"message":{"content":[]}}`)
	for i, name := range blocks {
		block, known := map[string]string{
			"text":     `{"type":"text","text":"Well."}`,
			"thinking": `{"type":"thinking","thinking":"Hm.","signature":"c2ln"}`,
			"fallback": `{"type":"fallback","from":{"model":"a"},"to":{"model":"b"}}`,
		}[name]
		if !known {
			block = `{"type":"tool_use","id":"` + name + `","name":"run","input":{"dir":"/"}}`
		}
		content = append(content, block)
		stream += event("content_block_start", `{"index":%d,"content_block":%s}`, i, block) + event("content_block_stop", `{"index":%d}`, i)
	}
	stream += event("message_delta", `{"delta":{"stop_reason":%q}}`, stop) + event("message_stop", "{}")
	return fmt.Sprintf(`{"content":[%s],"stop_reason":%q}`, strings.Join(content, ","), stop), stream
}

func bedrockSays(stop string, blocks ...string) (whole, stream string) {
	var content []string
	for i, name := range blocks {
		block, delta := `{"text":"Well."}`, `{"text":"Well."}`
		if name != "text" {
			start := `{"toolUse":{"toolUseId":"` + name + `","name":"run"`
			block, delta = start+`,"input":{"dir":"/"}}}`, `{"toolUse":{"input":"{\"dir\":\"/\"}"}}`
			stream += event("contentBlockStart", `{"contentBlockIndex":%d,"start":%s}}}`, i, start)
		}
		content = append(content, block)
		stream += event("contentBlockDelta", `{"contentBlockIndex":%d,"delta":%s}`, i, delta) +
			event("contentBlockStop", `{"contentBlockIndex":%d}`, i)
	}
	stream += event("messageStop", `{"stopReason":%q}`, stop)
	return fmt.Sprintf(`{"output":{"message":{"content":[%s]}},"stopReason":%q}`, strings.Join(content, ","), stop), stream
}

func geminiSays(stop string, blocks ...string) (whole, stream string) {
	const chunk = `{"candidates":[{"content":{"parts":[%s]},"finishReason":%q}]}`
	var parts []string
	for _, name := range blocks {
		part := `{"text":"Well."}`
		if name != "text" {
			part = `{"functionCall":{"id":"` + name + `","name":"run","args":{"dir":"/"}}}`
		}
		parts = append(parts, part)
		stream += event("", chunk, part, "")
	}
	return fmt.Sprintf(chunk, strings.Join(parts, ","), stop), stream + event("", chunk, "", stop)
}

// answer accepts a body, answers its calls as the documented loop does, and returns
// the reply with the next request, which has to be legal.
func answer(t *testing.T, c *prompt.Compiler, body string) (wire.Reply, *prompt.Request) {
	t.Helper()
	in := prompt.Input{Tools: []history.Tool{{Name: "run"}}, History: []history.Message{history.UserText("Clean up.")}}
	reply, err := must(c.Compile(in)).Accept([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	in.History = append(in.History, reply.Message)
	for _, call := range reply.Message.Calls() {
		in.History = append(in.History, history.User(history.Result(call.ID, "Done.")))
	}
	if len(reply.Message.Calls()) == 0 && reply.Stop != wire.StopPaused {
		in.History = append(in.History, history.UserText("Try again."))
	}
	next := must(c.Compile(in))
	if found := must(next.Model().Format.(wire.Checker).Check(next.Body, next.Model())); len(found) > 0 {
		t.Errorf("the next request has the faults %v: %s", found, next.Body)
	}
	return reply, next
}

func callIDs(reply wire.Reply) string {
	var ids []string
	for _, call := range reply.Message.Calls() {
		ids = append(ids, call.ID)
	}
	return strings.Join(ids, " ")
}

func TestOnlyCallsThatStandAreOffered(t *testing.T) {
	for _, format := range []struct {
		model                       wire.Model
		says                        speaker
		calls, cut, refused, broken string
	}{
		{anthropic.Model("claude-opus-5-6"), anthropicSays, "tool_use", "max_tokens", "refusal", "schema_enforcement_failed"},
		{anthropic.Model("claude-haiku-4-5"), anthropicSays, "tool_use", "model_context_window_exceeded", "refusal", "schema_enforcement_failed"},
		{bedrock.Model("us.anthropic.claude-sonnet-4-6"), bedrockSays, "tool_use", "max_tokens", "guardrail_intervened", "malformed_tool_use"},
		{gemini.Model("gemini-3.5-flash"), geminiSays, "STOP", "MAX_TOKENS", "SAFETY", "UNEXPECTED_TOOL_CALL"},
	} {
		for _, c := range []struct {
			stop, blocks string
			want         wire.Stop
			calls, text  string
		}{
			{format.calls, "text call_a call_b", wire.StopToolCalls, "call_a call_b", "Well."},
			{format.cut, "call_a", wire.StopMaxTokens, "", ""},
			{format.cut, "text call_a call_b", wire.StopMaxTokens, "call_a", "Well."},
			{format.cut, "call_a text", wire.StopMaxTokens, "call_a", "Well."},
			{format.refused, "text call_a call_b", wire.StopRefusal, "", "Well."},
			{format.broken, "text call_a call_b", wire.StopInvalid, "", ""},
		} {
			whole, stream := format.says(c.stop, strings.Fields(c.blocks)...)
			for _, body := range []string{whole, stream} {
				reply, next := answer(t, must(prompt.New(format.model)), body)
				if reply.Stop != c.want || callIDs(reply) != c.calls || reply.Message.Text() != c.text {
					t.Errorf("%s\ngives %+v", body, reply)
				}
				for _, id := range []string{"call_a", "call_b"} {
					if strings.Contains(string(next.Body), id) != strings.Contains(c.calls, id) {
						t.Errorf("%s\nis followed by %s", body, next.Body)
					}
				}
			}
		}
	}
}

func TestACallBeforeHalfWrittenArgumentsStands(t *testing.T) {
	_, messages := anthropicSays("max_tokens", "call_a", "call_b")
	stop := event("content_block_stop", `{"index":1}`)
	half := event("content_block_delta", `{"index":1,"delta":{"type":"input_json_delta","partial_json":"{\"dir\":"}}`)
	_, converse := bedrockSays("max_tokens", "call_a", "call_b")
	end := strings.LastIndex(converse, `\"/\"}`)
	for body, model := range map[string]wire.Model{
		strings.Replace(messages, stop, half+stop, 1): anthropic.Model("claude-opus-5-6"),
		converse[:end] + converse[end+len(`\"/\"}`):]: bedrock.Model("us.amazon.nova-pro-v1:0"),
	} {
		if reply, _ := answer(t, must(prompt.New(model)), body); callIDs(reply) != "call_a" {
			t.Errorf("%s\ngives %+v", body, reply)
		}
	}
}

func TestAnAttemptBeforeAFallbackDoesNotStand(t *testing.T) {
	whole, stream := anthropicSays("tool_use", "thinking", "text", "call_a", "fallback", "call_b", "fallback", "thinking", "call_c")
	for _, body := range []string{whole, stream} {
		reply, next := answer(t, must(prompt.New(anthropic.Model("claude-fable-5"))), body)
		var types []string
		for _, block := range jsonx.Value(next.Body).Get("messages").Index(1).Get("content").Items() {
			types = append(types, block.Get("type").Str())
		}
		if got := strings.Join(types, " "); callIDs(reply) != "call_c" || got != "text fallback fallback thinking tool_use" {
			t.Errorf("the calls are %q, and the reply returns as %q", callIDs(reply), got)
		}
	}
}

func TestATokenResumesAReplyWithoutItsIncompleteBlock(t *testing.T) {
	_, stream := anthropicSays("server_timeout", "thinking", "text", "call_a")
	stream = strings.NewReplacer(`{"index":2}`, `{"index":2,"incomplete":true}`,
		`"stop_reason"`, `"stop_details":{"resumption":{"type":"available","token":"dG9r"}},"stop_reason"`).Replace(stream)
	c := must(prompt.New(anthropic.Model("claude-opus-5-6"), prompt.Extra(`{"resumption":{"type":"enabled"}}`), prompt.Strict()))
	reply, next := answer(t, c, stream)
	body := jsonx.Value(next.Body)
	if reply.Stop != wire.StopPaused || callIDs(reply) != "" || body.Get("resumption") != `{"type":"enabled","token":"dG9r"}` ||
		body.Get("messages").Len() != 2 || body.Get("messages").Index(1).Get("content").Len() != 2 ||
		next.Header.Get("Anthropic-Beta") != "resumption-2026-10-08" {
		t.Errorf("%+v\nis followed by %s with %v", reply, next.Body, next.Header)
	}
}
