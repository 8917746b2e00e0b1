package transport_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/internal/testing/testenv"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

func TestRepairMakesACarelessHostLegal(t *testing.T) {
	everywhere(t, func(t *testing.T, p *provider, tr *transport.Transport) {
		a := newAgent(p.Model, "")
		a.tool = "Stock Search"
		a.view = losesOldCalls
		a.run(t, tr, 3) // the agent fails the test if it gets a refusal or a wrong name
	})
}

func TestRepairChangesNothingElse(t *testing.T) {
	const (
		marked   = `{"type":"text", "text":"Rules.", "cache_control":{"type":"ephemeral","ttl":"1h"}}`
		chatHead = `{"role":"developer", "name":"ops", "content":"Be <b>brief</b>."}`
		chatUser = `{"content":"<attachments>a</attachments> <host_notice>", "role":"user", "name":"ann"}`
		bareCall = `{"role":"assistant","content":"","tool_calls":[{"id":"a","type":"function","function":{"name":"z",` +
			`"arguments":"Shelf 1"}}]}`
		chatTool = `{"type":"function", "function":{"name":"z", "description":"Reads <plan_state>."}}`
	)
	for _, c := range []struct {
		name       string
		model      wire.Model
		body       string
		keeps      []string
		has, lacks string
	}{{
		name: "a setting", model: anthropic.Model("claude-sonnet-4-6"),
		body:  `{"model":"claude-sonnet-4-6","system":[` + marked + `],"temperature":7,"messages":[ {"role":"user", "content":"a < b"} ]}`,
		keeps: []string{marked, `[ {"role":"user", "content":"a < b"} ]`}, has: `"max_tokens"`, lacks: `"temperature":7`,
	}, {
		name: "a missing result", model: anthropic.Model("claude-sonnet-4-6"),
		body: `{"model":"claude-sonnet-4-6","max_tokens":9,"tools":[{"name":"z","input_schema":{"type":"object"}}],"messages":[` +
			`{"role":"user","content":[` + marked + `]},{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"z",` +
			`"input":{}}]},` +
			`{"role":"user","content":"Go on."}]}`,
		keeps: []string{marked}, has: `"tool_use_id":"a"`,
	}, {
		name: "five markers", model: anthropic.Model("claude-sonnet-4-6"),
		body: `{"model":"claude-sonnet-4-6","max_tokens":9,"messages":[{"role":"user",` +
			`"content":[` + strings.Repeat(marked+",", 4) + marked + `]}]}`,
		keeps: []string{strings.Repeat(marked+",", 3)},
	}, {
		name: "a tool's name and a lost call", model: openai.Chat("gpt-5.4"),
		body: `{"model":"gpt-5.4","stream":true,"tools":[` + chatTool + `,{"type":"function","function":{"name":"A b"}}],"messages":[` +
			chatHead + "," + chatUser + "," + bareCall + `,{"role":"tool","tool_call_id":"a","content":"<host_notice>"},` +
			`{"role":"tool","tool_call_id":"lost","content":"x"}]}`,
		keeps: []string{`"tools":[` + chatTool, chatHead, chatUser, bareCall, `"<host_notice>"`}, has: "A_b_", lacks: "stream_options",
	}, {
		name: "an output with no call", model: openai.Responses("gpt-5.4"),
		body: `{"model":"gpt-5.4","instructions":"Be brief.","input":[{"role":"user", "content":"hi"},` +
			`{"type":"function_call_output","call_id":"lost","output":"x"}]}`,
		keeps: []string{`"instructions":"Be brief."`, `{"role":"user", "content":"hi"}`}, lacks: "prompt_cache_key",
	}, {
		name: "a call with no response", model: gemini.Model("gemini-2.5-flash"),
		body: `{"system_instruction":{"parts":[{"text":"Be brief."}]},"contents":[{"parts":[{"text":"hi"}], "role":"user"},` +
			`{"role":"model","parts":[{"functionCall":{"name":"z","args":{}}}]},{"role":"user","parts":[{"text":"Go on."}]}]}`,
		keeps: []string{`"system_instruction"`, `{"parts":[{"text":"hi"}], "role":"user"}`}, has: "functionResponse",
	}} {
		t.Run(c.name, func(t *testing.T) {
			provider, accepted := throughChecker(t, c.model, c.body, false)
			sent := provider.last()
			if !accepted || provider.sent[0] != c.body || len(provider.sent) == 1 {
				t.Errorf("accepted: %t; sent %q", accepted, provider.sent)
			}
			for _, want := range append(c.keeps, c.has) {
				if !strings.Contains(sent, want) {
					t.Errorf("%s is not in\n%s", want, sent)
				}
			}
			if c.lacks != "" && strings.Contains(sent, c.lacks) {
				t.Errorf("%s is in\n%s", c.lacks, sent)
			}
		})
	}
}

func TestRealHostsRequestsBecomeLegal(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Shared(t, "samples/logs"), "*.jsonl"))
	if err != nil || len(files) == 0 {
		t.Fatal("there are no logs: ", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		path := "/v1/chat/completions"
		if strings.Contains(filepath.Base(file), "anthropic") {
			path = "/v1/messages"
		}
		c := &checker{t: t}
		tr := &transport.Transport{Base: c, Logger: quiet}
		for line := range strings.Lines(string(text)) {
			if statusOf(t, t.Context(), tr, path, line) != http.StatusOK {
				t.Errorf("%s: %v", filepath.Base(file), check(t, path, []byte(c.last())))
			}
		}
	}
}

func TestMarkersInAFileAsSaved(t *testing.T) {
	const body = "\ufeff{\r\n \"model\": \"claude-sonnet-4-6\", \"max_tokens\": 9,\r\n \"messages\": [\r\n  {\"role\": \"user\", \"content\": " +
		"[{\"type\": \"text\", \"text\": \"hi\"\r\n}]}\r\n ]\r\n}\r\n"
	sent := new(transport.Transport).Mark(anthropic.Model(""), []byte(body), time.Time{})
	if want := strings.Replace(body, "}]}", `,"cache_control":{"type":"ephemeral"}}]}`, 1); string(sent) != want {
		t.Errorf("got %q", sent)
	}
}

func TestEachKindOfFaultIsRepaired(t *testing.T) {
	const (
		calls  = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"z","input":{}},{"type":"tool_use","id":"b","name":"z","input":{}}]}`
		a, b   = `{"type":"tool_result","tool_use_id":"a","content":"Kept A."}`, `{"type":"tool_result","tool_use_id":"b","content":"Kept B."}`
		text   = `{"type":"text","text":"Kept."}`
		point  = `{"text":"Kept."},{"cachePoint":{"type":"default"}},`
		report = `{"document":{"name":"Kept","format":"txt","source":{"bytes":"aGk="}}}`
	)
	user := func(blocks ...string) string { return `{"role":"user","content":[` + strings.Join(blocks, ",") + "]}" }
	claude := func(messages ...string) string {
		return `{"model":"claude-sonnet-4-6","max_tokens":9,"tools":[{"name":"z","input_schema":` + filterSchema + `}],"messages":[` +
			user(text) + "," + strings.Join(messages, ",") + "]}"
	}
	sonnet, nova := anthropic.Model("claude-sonnet-4-6"), bedrock.Model("us.amazon.nova-pro-v1:0")
	for name, c := range map[string]struct {
		model wire.Model
		body  string
	}{
		"late results":           {sonnet, claude(calls, user(text, a, b))},
		"one late result":        {sonnet, claude(calls, user(a, text, b))},
		"late, in a new message": {sonnet, claude(calls, user(text), user(a, b))},
		"late and missing":       {sonnet, claude(calls, user(text, b))},
		"a second result":        {sonnet, claude(calls, user(a, a, b))},
		"one id twice":           {sonnet, claude(strings.Replace(calls, `"b"`, `"a"`, 1), user(a, strings.Replace(b, `"b"`, `"a"`, 1)))},
		"a parameter in a call":  {sonnet, claude(strings.Replace(calls, "{}", `{"filter[id]":"Kept."}`, 1), user(a, b))},
		"blank text":             {sonnet, claude(calls, user(a, b, `{"type":"text","text":""}`))},
		"an empty reply":         {sonnet, claude(`{"role":"assistant","content":[]}`, user(text))},
		"five cache points":      {bedrock.Model("us.anthropic.claude-sonnet-4-6"), `{"messages":[` + user(strings.Repeat(point, 5)+`{"text":"Go."}`) + "]}"},
		"a document in a result": {nova, `{"toolConfig":{"tools":[{"toolSpec":{"name":"z","inputSchema":{"json":{"type":"object"}}}}]},"messages":[` +
			user(`{"text":"Go."}`) + `,{"role":"assistant","content":[{"toolUse":{"toolUseId":"a","name":"z","input":{}}}]},` +
			user(`{"toolResult":{"toolUseId":"a","content":[{"text":"Kept."},`+report+`]}}`) + "]}"},
	} {
		for _, vague := range []bool{c.model.ID == nova.ID, true} { // a refusal that names media asks for a placeholder
			p, accepted := throughChecker(t, c.model, c.body, vague)
			if !accepted || len(p.sent) == 1 || strings.Count(p.last(), "Kept") != strings.Count(c.body, "Kept") {
				t.Errorf("%s: accepted: %t; request %d is %s", name, accepted, len(p.sent), p.last())
			}
		}
	}
}
