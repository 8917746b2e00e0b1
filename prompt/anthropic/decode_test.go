package anthropic_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

var format = anthropic.Model("").Format

const (
	wholeReply = `{"id":"m","content":[{"type":"thinking","thinking":"Hm","signature":"sig"},` +
		`{"type":"text","text":"😀","citations":[{"n":1}]},{"type":"tool_use","id":"a","name":"read","input":{"z":1.0}}],` +
		`"stop_reason":"tool_use","usage":{"input_tokens":1,"cache_read_input_tokens":20,"cache_creation_input_tokens":300,"output_tokens":7}}`
	streamedReply = `{"type":"message_start","message":{"id":"m","content":[],"usage":{"input_tokens":1,"cache_read_input_tokens":20,"cache_creation_input_tokens":300}}}
{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm"}}
{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"sig"}}
{"type":"content_block_stop","index":0}
{"type":"ping"}
{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"\ud83d"}}
{"type":"content_block_delta","index":1,"delta":{"type":"citations_delta","citation":{"n":1}}}
{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"\ude00"}}
{"type":"content_block_stop","index":1}
{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"read","input":{}}}
{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"z\": "}}
{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"1.0}"}}
{"type":"content_block_stop","index":2}
{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":null,"output_tokens":7}}
{"type":"message_stop"}`
)

func decode(t *testing.T, body string) wire.Reply {
	t.Helper()
	reply, err := format.Decode([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func accumulate(events string) (wire.Reply, error) {
	acc := format.(wire.Streamer).NewAccumulator()
	for event := range strings.Lines(events) {
		if _, err := acc.Add("", []byte(event)); err != nil {
			return acc.Reply(), err
		}
	}
	return acc.Reply(), nil
}

func TestStreamEqualsWholeReply(t *testing.T) {
	want := decode(t, wholeReply)
	usage := wire.Usage{Input: 321, CacheRead: 20, CacheWrite: 300, Output: 7, Raw: want.Usage.Raw}
	if want.Usage != usage || want.Stop != wire.StopToolCalls {
		t.Errorf("got %+v", want)
	}
	got, err := accumulate(streamedReply)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestInterruptedStreamKeepsCompleteBlocks(t *testing.T) {
	whole, events := decode(t, wholeReply).Message.Blocks, strings.SplitAfter(streamedReply, "\n")
	for n := range events {
		seen := strings.Join(events[:n], "")
		got, err := accumulate(seen)
		want := append([]history.Block(nil), whole[:strings.Count(seen, "content_block_stop")]...)
		if diff := cmp.Diff(want, got.Message.Blocks); err != nil || got.Stop != wire.StopInterrupted || diff != "" {
			t.Errorf("after %d events: %v, %s\n%s", n, err, got.Stop, diff)
		}
	}
}

func TestBrokenArguments(t *testing.T) {
	broken := strings.Replace(streamedReply, "1.0}", "", 1)
	if got, _ := accumulate(broken); len(got.Message.Calls()) != 1 || got.Message.Calls()[0].Args != `{"z": ` {
		t.Errorf("a call that the model meant: %+v", got.Message.Calls())
	}
	got, _ := accumulate(strings.Replace(broken, `"stop_reason":"tool_use"`, `"stop_reason":"max_tokens"`, 1))
	if len(got.Message.Calls()) != 0 || len(got.Notices) != 1 || got.Stop != wire.StopMaxTokens {
		t.Errorf("a call that was cut off: %+v", got)
	}
}

func TestErrors(t *testing.T) {
	var refusal *wire.ProviderError
	if _, err := accumulate(`{"type":"error","error":{"type":"overloaded_error","message":"Busy"}}`); !errors.As(err, &refusal) || refusal.Type != "overloaded_error" {
		t.Errorf("error event: %v", err)
	}
	if _, err := format.Decode([]byte(`{"message":"Too many requests"}`)); !errors.As(err, &refusal) || refusal.Message != "Too many requests" {
		t.Errorf("Bedrock's error: %v", err)
	}
	if _, err := accumulate(`{"type":"content_block_stop","index":4}`); err == nil {
		t.Error("an event out of order was taken")
	}
	for body, want := range map[string]string{`{"choices":[]}`: "content", `{"content":[1]}`: "content[0]", "{\n\"a\"": "line 2"} {
		if _, err := format.Decode([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

func TestProviderNotices(t *testing.T) {
	got := decode(t, `{"content":[],"diagnostics":{"cache_miss_reason":{"type":"tools_changed","cache_missed_input_tokens":900}},
		"input_transformations":[{"type":"thinking_dropped","path":"messages.1.content.0","reason":"prefix_binding_mismatch"}]}`).Notices
	if len(got) != 2 || got[0].Code != wire.ThinkingDropped || got[0].Place != "messages.1.content.0" ||
		got[1].Code != wire.CacheMiss || got[1].Place != "tools" || !strings.Contains(got[1].Detail, "900") {
		t.Error(got)
	}
}

func TestPausedTurnIsResent(t *testing.T) {
	const call = `{"type":"server_tool_use","id":"s","name":"web_search","input":{}}`
	model := anthropic.Model("claude-opus-5-5")
	c := start(t, model)
	reply, err := compile(t, c, prompt.Input{History: hi()}).Accept([]byte(`{"content":[` + call + `],"stop_reason":"pause_turn"}`))
	if err != nil || !reply.Message.Paused || !reply.Message.Blocks[0].Pending {
		t.Fatalf("%+v, %v", reply, err)
	}
	req := compile(t, c, prompt.Input{History: append(hi(), reply.Message)})
	for _, body := range [][]byte{req.Body, recompile(t, model, req.Body).Body} {
		wantParts(t, body, call+"]}]}")
		if found := check(t, model, body); len(found) > 0 {
			t.Error(found)
		}
	}
}

func TestImport(t *testing.T) {
	conv, err := format.(wire.Importer).Import([]byte("\ufeff" + `{
		"model": "m", "max_tokens": 9, "thinking": {"type": "disabled"}, "tool_choice": {"type": "tool", "name": "read"},
		"system": [{"type": "text", "text": "One", "cache_control": {"type": "ephemeral", "ttl": "1h"}}],
		"messages": [
			{"role": "system", "content": "Two"},
			{"role": "user", "content": [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "-_8"}}]},
			{"role": "assistant", "content": "Well"}
		]}`))
	if err != nil {
		t.Fatal(err)
	}
	conv.Params.Extra = ""
	want := wire.Params{
		MaxTokens: 9, Thinking: wire.Thinking{Effort: "none"}, ToolChoice: wire.ToolsRequired, ToolName: "read", Prefill: true, CacheTTL: time.Hour,
	}
	if !reflect.DeepEqual(conv.Params, want) || strings.Join(conv.System, " ") != "One Two" || conv.History[0].Blocks[0].Media.Data != "+/8=" {
		t.Errorf("got %+v", conv)
	}
}

func TestImportNamesWhatIsOfAnotherFormat(t *testing.T) {
	for body, path := range map[string]string{
		`{"contents":[]}`:                                         "messages: expected",
		`{"messages":[{"role":"tool"}]}`:                          "messages[0].role",
		`{"messages":[{"role":"assistant","tool_calls":[]}]}`:     "messages[0].tool_calls",
		`{"messages":[{"role":"user","content":7}]}`:              "messages[0].content: expected",
		`{"messages":[{"role":"user","content":[{"text":"a"}]}]}`: "messages[0].content[0].type",
		`{"messages":[],"tools":[{"type":"function"}]}`:           "tools[0]",
	} {
		if _, err := format.(wire.Importer).Import([]byte(body)); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", body, err, path)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(wholeReply)
	f.Add(streamedReply)
	for _, c := range rejected {
		f.Add(c.body)
	}
	model := anthropic.Model("claude-opus-5-5")
	f.Fuzz(func(t *testing.T, data string) {
		_, _ = format.(wire.Checker).Check([]byte(data), wire.Model{})
		decoded, _ := format.Decode([]byte(data))
		streamed, _ := accumulate(data)
		conv, _ := format.(wire.Importer).Import([]byte(data))
		for _, m := range append(conv.History, decoded.Message, streamed.Message) {
			for _, b := range m.Blocks {
				if b.Raw != "" && !json.Valid([]byte(b.Raw)) {
					t.Fatalf("Raw is %s", b.Raw)
				}
			}
		}
		c, in, err := prompt.Import(model, conv)
		if err != nil {
			return
		}
		if req, err := c.Compile(in); err == nil && !json.Valid(req.Body) {
			t.Fatalf("the body is %s", req.Body)
		}
	})
}
