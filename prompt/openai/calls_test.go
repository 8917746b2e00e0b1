package openai_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// goOn holds a reply to its calls and its stop, and the next request to Check.
func goOn(t *testing.T, model wire.Model, reply wire.Reply, calls string, stop wire.Stop) {
	t.Helper()
	c, err := prompt.New(model)
	if err != nil {
		t.Fatal(err)
	}
	in := prompt.Input{Tools: []history.Tool{{Name: "del"}}, History: []history.Message{history.UserText("Tidy up.")}}
	reply = compile(t, model, c, in).AcceptReply(reply)
	got, next := "", history.User()
	for _, call := range reply.Message.Calls() {
		got += call.ID
		next.Blocks = append(next.Blocks, history.Result(call.ID, "done"))
	}
	if got != calls || reply.Stop != stop {
		t.Errorf("got the calls %q and the stop %q, want %q and %q", got, reply.Stop, calls, stop)
	}
	next.Blocks = append(next.Blocks, history.Text("Go on."))
	in.History = append(in.History, reply.Message, next)
	if body := compile(t, model, c, in).Body; strings.Contains(string(body), "*.t") {
		t.Errorf("a call that was withheld is sent back: %s", body)
	}
}

func TestChatOffersOnlyCallsThatStand(t *testing.T) {
	const whole, cut, closedEarly = `{}`, `{"only":"*.t`, `{"only":"*.t"}`
	for _, c := range []struct {
		finish string
		args   []string
		calls  string
		stop   wire.Stop
	}{
		{`"tool_calls"`, []string{whole, whole}, "ab", wire.StopToolCalls},
		{`"eos"`, []string{whole}, "a", wire.StopToolCalls},
		{`"tool_calls"`, []string{`{'only': 1}`}, "a", wire.StopToolCalls},
		{`"length"`, []string{whole, cut}, "a", wire.StopMaxTokens},
		{`"length"`, []string{whole, closedEarly}, "a", wire.StopMaxTokens},
		{`"length"`, []string{cut, cut}, "", wire.StopMaxTokens},
		{`"length"`, []string{""}, "", wire.StopMaxTokens},
		{`"tool_calls","native_finish_reason":"max_tokens"`, []string{closedEarly}, "", wire.StopMaxTokens},
		{`"tool_calls"`, []string{cut}, "", wire.StopInvalid},
		{`"tool_calls"`, []string{whole, cut}, "a", wire.StopToolCalls},
		{`"content_filter"`, []string{closedEarly, closedEarly}, "", wire.StopRefusal},
		{`"abort"`, []string{closedEarly}, "", wire.StopInvalid},
	} {
		t.Run(fmt.Sprint(c.finish, c.args), func(t *testing.T) {
			var calls, pieces []string
			for i, args := range c.args {
				call := fmt.Sprintf(`{"index":%d,"id":"%c","type":"function","function":{"name":"del","arguments":%q}}`, i, 'a'+i, args)
				calls = append(calls, call)
				pieces = append(pieces, `{"tool_calls":[`+call+`]}`)
			}
			model := openai.DeepSeek("deepseek-flash")
			reply, err := model.Format.Decode([]byte(`{"choices":[{"finish_reason":` + c.finish +
				`,"message":{"content":"","reasoning_content":"r","tool_calls":[` + strings.Join(calls, ",") + `]}}]}`))
			if err != nil {
				t.Fatal(err)
			}
			goOn(t, model, reply, c.calls, c.stop)
			goOn(t, model, feed(t, model, append(deltas(pieces...), `{"choices":[{"finish_reason":`+c.finish+`}]}`)...), c.calls, c.stop)
		})
	}
}

func TestResponsesOffersOnlyCallsThatStand(t *testing.T) {
	const (
		atLimit   = `"incomplete","incomplete_details":{"reason":"max_output_tokens"}`
		filtered  = `"incomplete","incomplete_details":{"reason":"content_filter"}`
		reasoning = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"e"}`
		words     = `{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"Deleting."}]}`
		whole     = `{"type":"function_call","id":"fc_1","call_id":"a","name":"del","arguments":"{}","status":"completed"}`
		cut       = `{"type":"function_call","id":"fc_2","call_id":"b","name":"del","arguments":"{\"only\":\"*.t"}`
		looksDone = `{"type":"function_call","id":"fc_2","call_id":"b","name":"del","arguments":"{\"only\":\"*.t\"}"}`
		custom    = `{"type":"custom_tool_call","id":"ctc_1","call_id":"b","name":"del","input":"rm *.t","status":"incomplete"}`
		shell     = `{"type":"shell_call","id":"sh_1","call_id":"b","action":{"commands":["rm *.t"]}}`
	)
	model := openai.Responses("gpt-5.6-sol")
	for i, c := range []struct {
		status string
		items  []string
		calls  string
		stop   wire.Stop
	}{
		{atLimit, []string{reasoning, cut}, "", wire.StopMaxTokens},
		{atLimit, []string{words, reasoning, looksDone}, "", wire.StopMaxTokens},
		{atLimit, []string{whole, reasoning, cut}, "a", wire.StopMaxTokens},
		{atLimit, []string{whole, words}, "a", wire.StopMaxTokens},
		{atLimit, []string{words, shell}, "", wire.StopMaxTokens},
		{filtered, []string{reasoning, looksDone, words}, "", wire.StopRefusal},
		{`"completed"`, []string{reasoning, custom}, "", wire.StopInvalid},
		{`"cancelled"`, []string{looksDone}, "", wire.StopInvalid},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			response := `{"status":` + c.status + `,"output":[` + strings.Join(c.items, ",") + `]}`
			reply, err := model.Format.Decode([]byte(response))
			if err != nil {
				t.Fatal(err)
			}
			goOn(t, model, reply, c.calls, c.stop)
			goOn(t, model, feed(t, model, `{"type":"response.incomplete","response":`+response+`}`), c.calls, c.stop)
		})
	}
	neverDone := feed(t, model, `{"type":"response.output_item.done","item":`+whole+`}`,
		`{"type":"response.output_item.added","output_index":1,"item":`+cut+`}`,
		`{"type":"response.incomplete","response":{"status":`+atLimit+`}}`)
	goOn(t, model, neverDone, "a", wire.StopMaxTokens)
}
