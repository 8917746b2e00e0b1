package openai_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// prune removes what does not change a request's meaning: cache markers, the
// members that only describe a reply, and members that are null or empty.
func prune(v any) any {
	switch v := v.(type) {
	case []any:
		out := []any{}
		for _, item := range v {
			out = append(out, prune(item))
		}
		return out
	case object:
		out := object{}
		for key, member := range v {
			if key != "parameters" {
				member = prune(member)
			}
			switch text, _ := json.Marshal(member); {
			case key == "cache_control" || key == "prompt_cache_breakpoint" || key == "prefix":
			case v["role"] != nil && (key == "annotations" || key == "provider_metadata" || key == "executed_tools"):
			case slices.Contains([]string{"null", `""`, "[]", "{}", `{"expires_at":0}`}, string(text)):
			default:
				out[key] = member
			}
		}
		return out
	}
	return v
}

// parts returns content as a list, with one spelling for text.
func parts(content any) (out []any) {
	if obj(content) != nil { // Cloudflare sends structured output as an object
		text, _ := json.Marshal(content)
		content = string(text)
	}
	if text, ok := content.(string); ok {
		content = []any{object{"type": "text", "text": text}}
	}
	for _, part := range list(content) {
		p, fields := obj(part), object{}
		if p["type"] == "input_text" || p["type"] == "output_text" {
			p["type"] = "text"
		}
		if json.Unmarshal([]byte(str(p["text"])), &fields) == nil {
			p["text"] = fields
		}
		out = append(out, part)
	}
	return out
}

// normalise returns the messages or items of either format in one spelling.
// Leading system text becomes one entry, and user messages one entry a part.
func normalise(instructions any, items []any) (out []any) {
	system := str(instructions)
	for _, item := range list(prune(items)) {
		m := obj(item)
		for _, key := range []string{"content", "output"} {
			if m[key] != nil && (m["role"] != nil || m["call_id"] != nil) {
				m[key] = parts(m[key])
			}
		}
		if m["type"] == "message" {
			delete(m, "type")
		}
		switch role := m["role"]; {
		case len(out) == 0 && m["type"] == nil && (role == "system" || role == "developer"):
			for _, part := range list(m["content"]) {
				system += "\n\n" + str(obj(part)["text"])
			}
		case role == "user":
			for _, part := range list(m["content"]) {
				one := maps.Clone(m)
				one["content"] = part
				out = append(out, one)
			}
		case role == "assistant" && len(m) == 1: // blank
		default:
			out = append(out, m)
		}
	}
	return append([]any{strings.Fields(system)}, out...)
}

func conversationOf(body object) []any {
	if text, ok := body["input"].(string); ok {
		return normalise(body["instructions"], []any{object{"role": "user", "content": text}})
	}
	return normalise(body["instructions"], append(list(body["messages"]), list(body["input"])...))
}

func toolsOf(body object) (out []string) {
	for _, tool := range list(prune(append(list(body["tools"]), list(body["functions"])...))) {
		if obj(tool)["function"] != nil {
			obj(tool)["type"] = "function"
		}
		text, _ := json.Marshal(tool)
		out = append(out, string(text))
	}
	slices.Sort(out)
	return out
}

func recompile(t *testing.T, model wire.Model, body []byte) *prompt.Request {
	t.Helper()
	conv, err := model.Format.(wire.Importer).Import(body)
	if err != nil {
		t.Fatalf("%v: %.300s", err, body)
	}
	c, in, err := prompt.Import(model, conv)
	if err != nil {
		t.Fatalf("%v: %.300s", err, body)
	}
	return compile(t, model, c, in)
}

// compile returns a request that has passed the format's own check.
func compile(t *testing.T, model wire.Model, c *prompt.Compiler, in prompt.Input) *prompt.Request {
	t.Helper()
	req, err := c.Compile(in)
	if err != nil {
		t.Fatal(err)
	}
	if findings, err := model.Format.(wire.Checker).Check(req.Body, model); err != nil || len(findings) > 0 {
		t.Errorf("%v %v in %.2000s", findings, err, req.Body)
	}
	return req
}

func TestRequestsRecompile(t *testing.T) {
	repaired := map[string]string{"avian-kimi": "a reply's text is one space, which is dropped as blank"}
	exchanges(t, func(t *testing.T, e traffic.Exchange, model wire.Model) string {
		req := recompile(t, model, e.Request)
		if e.Status != 200 {
			return "rejected, now legal"
		}
		want, got := parse(t, e.Request), parse(t, req.Body)
		diff := cmp.Diff(conversationOf(want), conversationOf(got)) + cmp.Diff(toolsOf(want), toolsOf(got))
		for key, v := range want {
			if !slices.Contains([]string{"messages", "input", "instructions", "tools", "functions"}, key) && (key != "stream" || v == true) {
				diff += cmp.Diff(v, got[key])
			}
		}
		switch {
		case diff == "":
			return "same"
		case exception(e.Name, repaired) && len(req.Report().Notices) > 0:
			return "repaired and reported"
		}
		t.Errorf("%s (%s) %v:\n%s", e.Name, model.ID, req.Report().Notices, diff)
		return "differs"
	})
}

// rawReply returns the message or the items of a reply, as the provider sent them.
func rawReply(t *testing.T, e traffic.Exchange) (items []any) {
	for _, v := range snapshots(t, e) {
		switch output := list(obj(v["response"])["output"]); {
		case len(output) > len(items):
			items = output
		case v["type"] == "response.output_item.done":
			items = append(items, v["item"])
		case len(e.Events) > 0:
		case v["output"] != nil:
			return list(v["output"])
		case obj(list(v["choices"])[0])["message"] != nil:
			return []any{obj(list(v["choices"])[0])["message"]}
		}
	}
	return items
}

func TestRepliesReturn(t *testing.T) {
	exchanges(t, func(t *testing.T, e traffic.Exchange, model wire.Model) string {
		if e.Status != 200 {
			return ""
		}
		var opts []prompt.Option
		if model.Format.Name() == "openai-responses" && parse(t, e.Request)["store"] != false {
			opts = append(opts, prompt.Extra(`{"store":true}`))
		}
		c, err := prompt.New(model, opts...)
		if err != nil {
			t.Fatal(err)
		}
		msgs := []history.Message{history.UserText("first")}
		first := compile(t, model, c, prompt.Input{History: msgs})
		reply, err := first.Accept(e.Response)
		if len(e.Events) > 0 {
			reply, err = first.AcceptStream(bytes.NewReader(e.Events), nil)
		}
		if err != nil {
			t.Fatal(e.Name, err)
		}
		next := history.UserText("next")
		for _, call := range reply.Message.Calls() {
			next.Blocks = slices.Insert(next.Blocks, len(next.Blocks)-1, history.Result(call.ID, "ok"))
		}
		second := compile(t, model, c, prompt.Input{History: append(msgs, reply.Message, next)})
		got := conversationOf(parse(t, second.Body))
		got = got[2 : len(got)-len(next.Blocks)]
		if model.Traits.AfterResults == wire.TextAfterReply && len(next.Blocks) > 1 {
			got = got[:len(got)-1] // a reply was added
		}
		raw := rawReply(t, e)
		if len(e.Events) > 0 && raw == nil && len(got) == 1 {
			return "sent back from deltas"
		}
		diff := cmp.Diff(normalise(nil, raw)[1:], got)
		switch {
		case diff == "":
			return "unchanged"
		case len(got) == 0 && strings.TrimSpace(reply.Message.Text()) == "" && len(reply.Message.Calls()) == 0:
			return "nothing but thinking, skipped"
		case reply.Stop == wire.StopMaxTokens && len(reply.Notices) == 1:
			return "a cut call left out"
		case slices.ContainsFunc(reply.Message.Blocks, func(b history.Block) bool { return b.Kind == history.KindThinking && b.Raw == "" }):
			return "reasoning neither stored nor encrypted"
		}
		t.Errorf("%s (%s) %v:\n%s", e.Name, model.ID, second.Report().Notices, diff)
		return "differs"
	})
}

// These shapes are rare or absent in the recordings.
func TestBodiesReturnExactly(t *testing.T) {
	const hi = `{"role":"user","content":[{"type":"input_text","text":"hi"}]}`
	for name, c := range map[string]struct {
		model wire.Model
		body  string
	}{
		"parts, phase and refusal": {openai.Responses("gpt-5-pro"), `"input":[` + hi + `,{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"e","new":1.0},` +
			`{"id":"msg_1","type":"message","content":[{"type":"output_text","annotations":[{"n":9007199254740993}],"text":"a"},{"type":"new_part"},` +
			`{"type":"refusal","refusal":"no"}],"phase":"commentary","role":"assistant"},` +
			`{"id":"msg_2","type":"message","content":[{"type":"output_text","text":"b"}],"phase":"final_answer","role":"assistant"},` + hi + `]`},
		"custom tool": {openai.Responses("gpt-5-pro"), `"tools":[{"type":"custom","name":"run"}],"input":[` + hi +
			`,{"type":"custom_tool_call","id":"ctc_1","call_id":"a","name":"run","input":"ls \"x\""},{"type":"custom_tool_call_output","call_id":"a","output":"ok"}]`},
		"references": {openai.Responses("gpt-5-pro"), `"input":[` + hi + `,{"type":"item_reference","id":"fc_1"},{"type":"function_call_output","call_id":"a","output":"ok"}]`},
		"computer use": {openai.Responses("computer-use-preview"), `"input":[` + hi +
			`,{"type":"computer_call","id":"cu_1","call_id":"a"},{"type":"computer_call_output","call_id":"a","output":{"type":"computer_screenshot"}}]`},
		"effort": {openai.Responses("gpt-6-sol"), `"input":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"a"}]},` +
			`{"type":"configuration_update","reasoning":{"effort":"low"}},{"type":"compaction_trigger"}]`},
		"legacy functions": {openai.Chat("gpt-4"), `"functions":[{"name":"f","parameters":{"type":"object","properties":{}}}],"messages":[{"role":"user","name":"u","content":[{"type":"text","text":"hi"}]},` +
			`{"role":"assistant","content":null,"function_call":{"name":"f","arguments":"{}"}},{"role":"function","name":"f","content":"ok"}]`},
		"chat custom tool": {openai.Chat("gpt-5-pro"), `"tools":[{"type":"custom","custom":{"name":"run"}}],"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]},` +
			`{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"custom","custom":{"name":"run","input":"ls"}}]},{"role":"tool","tool_call_id":"a","content":"ok"}]`},
	} {
		req := recompile(t, c.model, []byte(`{"model":"`+c.model.ID+`",`+c.body+`}`))
		if !strings.Contains(string(req.Body), c.body) {
			t.Errorf("%s %v:\n got %s\nwant %s", name, req.Report().Notices, req.Body, c.body)
		}
	}
}
