package openai_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func feed(t *testing.T, model wire.Model, events ...string) wire.Reply {
	t.Helper()
	acc := model.Format.(wire.Streamer).NewAccumulator()
	for _, event := range events {
		if _, err := acc.Add("", []byte(event)); err != nil {
			t.Fatal(err)
		}
	}
	return acc.Reply()
}

func deltas(each ...string) (events []string) {
	for _, delta := range each {
		events = append(events, `{"choices":[{"index":1,"delta":{"content":"other"}},{"index":0,"delta":`+delta+`}]}`)
	}
	return events
}

// kinds sums up blocks, as in "text:hi call:a".
func kinds(blocks []history.Block) string {
	var each []string
	for _, b := range blocks {
		each = append(each, string(b.Kind)+":"+b.ID+b.Text+b.Frame.String())
	}
	return strings.Join(each, " ")
}

func TestChatStreamEqualsWholeReply(t *testing.T) {
	for name, c := range map[string]struct {
		events []string
		whole  string
	}{
		"split surrogate pair": {deltas(`{"role":"assistant","content":"\ud83d"}`, `{"content":"\ude00"}`), `{"content":"😀"}`},
		"interleaved calls": {deltas(
			`{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"f","arguments":"{"}},{"index":1,"id":"b","type":"function","function":{"name":"g","arguments":""}}]}`,
			`{"tool_calls":[{"index":1,"function":{"arguments":"{}"}},{"index":0,"id":"","function":{"name":"f","arguments":"}"}}]}`),
			`{"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}},{"id":"b","type":"function","function":{"name":"g","arguments":"{}"}}]}`},
		"calls without an index": {deltas(
			`{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"},"extra_content":{"sig":"x"}}]}`, `{"tool_calls":[{"id":"b","function":{"name":"f","arguments":"{}"}}]}`),
			`{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"},"extra_content":{"sig":"x"}},{"id":"b","function":{"name":"f","arguments":"{}"}}]}`},
		"reasoning details": {deltas(
			`{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","index":0}]}`,
			`{"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b","index":0}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","signature":"s","index":0},{"type":"reasoning.encrypted","data":"d","index":0}]}`, `{"content":"c"}`),
			`{"content":"c","reasoning":"ab","reasoning_details":[{"type":"reasoning.text","text":"ab","index":0,"signature":"s"},{"type":"reasoning.encrypted","data":"d","index":0}]}`},
		"thinking parts": {deltas(`{"content":""}`, `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]}]}`,
			`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"b"}]},{"type":"text","text":"c"}]}`, `{"content":"d"}`),
			`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"ab"}]},{"type":"text","text":"cd"}]}`},
		"thinking as strings": {deltas(`{"content":[{"type":"thinking","thinking":"a"}]}`, `{"content":[{"type":"thinking","thinking":"b"}]}`),
			`{"content":[{"type":"thinking","thinking":"ab"}]}`},
		"text before parts": {deltas(`{"content":"a"}`, `{"content":[{"type":"text","text":"b"}]}`), `{"content":[{"type":"text","text":"ab"}]}`},
		"a custom call": {deltas(`{"tool_calls":[{"index":0,"id":"a","type":"custom","custom":{"name":"f","input":"x"}}]}`, `{"tool_calls":[{"index":0,"custom":{"input":"x"}}]}`),
			`{"tool_calls":[{"id":"a","type":"custom","custom":{"name":"f","input":"xx"}}]}`},
		"the older form of a call": {deltas(`{"function_call":{"name":"f","arguments":"{"}}`, `{"function_call":{"arguments":"}"}}`),
			`{"function_call":{"name":"f","arguments":"{}"}}`},
		"refusal": {deltas(`{"refusal":"n"}`, `{"refusal":"o"}`), `{"content":null,"refusal":"no"}`},
	} {
		model := openai.Chat("")
		want, err := model.Format.Decode([]byte(`{"choices":[{"message":` + c.whole + `}]}`))
		if err != nil || len(want.Message.Blocks) == 0 {
			t.Fatal(name, err)
		}
		if diff := cmp.Diff(want, feed(t, model, append(c.events, "[DONE]")...)); diff != "" {
			t.Errorf("%s (-whole +streamed):\n%s", name, diff)
		}
	}
}

func TestInterruptedStreams(t *testing.T) {
	events := deltas(`{"reasoning_content":"r"}`, `{"content":"t"}`,
		`{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":""}}]}`,
		`{"tool_calls":[{"index":0,"function":{"arguments":"{}"}}]}`,
		`{"tool_calls":[{"index":1,"id":"b","function":{"name":"f","arguments":"{\"a\":"}}]}`)
	for n, want := range []string{"", "", "thinking:r", "thinking:r text:t", "thinking:r text:t call:a", "thinking:r text:t call:a"} {
		if got := feed(t, openai.Chat(""), events[:n]...); kinds(got.Message.Blocks) != want || got.Stop != wire.StopInterrupted {
			t.Errorf("after %d events: %q with stop %q, want %q", n, kinds(got.Message.Blocks), got.Stop, want)
		}
	}
	for name, pieces := range map[string]string{
		"two calls begin at once": `{"index":0,"id":"a","function":{"name":"f","arguments":""}},{"index":1,"id":"b","function":{"name":"f","arguments":""}}`,
		"a placeholder":           `{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}`,
	} {
		if calls := feed(t, openai.Chat(""), deltas(`{"tool_calls":[`+pieces+`]}`)...).Message.Calls(); len(calls) > 0 {
			t.Errorf("%s: got %v, whose arguments may be yet to come", name, calls)
		}
	}
	got := feed(t, openai.Responses(""), `{"type":"response.created","response":{"id":"r","error":null}}`,
		`{"type":"response.output_item.done","item":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"t"}]}}`,
		`{"type":"response.output_item.added","output_index":1,"item":{"type":"function_call","call_id":"a","name":"f"}}`)
	if kinds(got.Message.Blocks) != "text:t" || got.Stop != wire.StopInterrupted || got.ID != "r" {
		t.Errorf("got %+v", got)
	}
}

func TestResponsesStreamPrefersAnnouncedItems(t *testing.T) {
	got := feed(t, openai.Responses(""),
		`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs","encrypted_content":"good"}}`,
		`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},"output":[`+
			`{"type":"reasoning","id":"rs","encrypted_content":"other"},{"role":"assistant","content":"t"}]}}`, "[DONE]")
	if b := got.Message.Blocks; kinds(b) != "thinking: text:t" || !strings.Contains(b[0].Raw, "good") || got.Stop != wire.StopMaxTokens {
		t.Errorf("got %+v", got)
	}
}

func TestProviderErrors(t *testing.T) {
	for _, c := range []struct {
		model wire.Model
		event string
	}{
		{openai.Chat(""), `{"error":{"message":"bad","code":502}}`},
		{openai.Chat(""), `{"object":"error","message":"bad"}`},
		{openai.Chat(""), `{"detail":"bad"}`},
		{openai.Chat(""), `{"choices":[{"error":{"message":"bad"}}]}`},
		{openai.Responses(""), `{"type":"error","code":"server_error","message":"bad"}`},
		{openai.Responses(""), `{"type":"response.failed","response":{"error":{"message":"bad"}}}`},
	} {
		_, err := c.model.Format.(wire.Streamer).NewAccumulator().Add("", []byte(c.event))
		if failure := new(wire.ProviderError); !errors.As(err, &failure) || failure.Message != "bad" {
			t.Errorf("%s: got %v", c.event, err)
		}
	}
	for _, model := range []wire.Model{openai.Chat(""), openai.Responses("")} {
		if _, err := model.Format.Decode([]byte(`{"content":[]}`)); err == nil || !strings.Contains(err.Error(), "is missing") {
			t.Errorf("another format's reply: got %v", err)
		}
	}
}

func TestResponsesDecode(t *testing.T) {
	const reasoning = `{"type":"reasoning","id":"rs","summary":[{"text":"s"}]}`
	for store, raw := range map[string]string{"true": reasoning, "false": ""} {
		got, err := openai.Responses("").Format.Decode([]byte(`{"store":` + store + `,"status":"completed","output":[` + reasoning +
			`,{"type":"message","role":"assistant","content":[{"type":"refusal","refusal":"no"}]}],` +
			`"input_transformations":[{"type":"reasoning","action":"removed","id":"rs_0","reason":"prefix_mismatch"}],` +
			`"prompt_cache_diagnostics":{"type":"cache_miss","reason":"tools_changed","cache_missed_tokens":1200}}`))
		if err != nil || kinds(got.Message.Blocks) != "thinking:s text:no" || got.Message.Blocks[0].Raw != raw || got.Stop != wire.StopRefusal {
			t.Fatalf("store %s: got %+v, %v", store, got, err)
		}
		if n := got.Notices; len(n) != 2 || n[0].Code != wire.ThinkingDropped || n[1].Code != wire.CacheMiss || !strings.Contains(n[1].Detail, "1200") {
			t.Errorf("notices: %v", n)
		}
	}
}
