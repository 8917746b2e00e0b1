package delegate_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/toolreg"
	"github.com/stet/stet/toolreg/delegate"
)

const (
	schema = `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`
	typed  = `{"brief":"b","output":` + schema + `}`
)

func parse(t *testing.T, args string) delegate.Request {
	t.Helper()
	req, err := delegate.Seed().Parse(args)
	if err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	return req
}

func brief(text string) history.Block {
	return history.Block{Kind: history.KindText, Text: text, Verbatim: true}
}

func TestParse(t *testing.T) {
	for args, want := range map[string]delegate.Request{
		`{"input":"i","brief":"b","prompt":"p"}`:       {Brief: brief("i"), Prompt: "p"},
		`{"brief":"b","title":" a\nb ","agentId":"x"}`: {Brief: brief("b"), Title: "a b", AgentID: "x"},
		`{"prompt":"p"}`: {Brief: brief("p")},
		`{"brief":"b","input":null,"script":"","tools":[]}`:   {Brief: brief("b"), Tools: []string{}},
		`{"brief":"b","title":"t","await":false}`:             {Brief: brief("b"), Title: "t", Detached: true},
		`{"script":"s","input":{"z":1.0,"a":2},"await":true}`: {Script: "s", Input: `{"z":1.0,"a":2}`},
	} {
		if diff := cmp.Diff(want, parse(t, args)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", args, diff)
		}
	}
}

func TestBadArgumentsNameTheField(t *testing.T) {
	refused := func(c delegate.Config, args, want string) {
		t.Helper()
		var bad *toolreg.FieldError
		if _, err := c.Parse(args); !errors.As(err, &bad) || bad.Field != want {
			t.Errorf("%.80s: got %v, want an error about %s", args, err, want)
		}
	}
	for args, want := range map[string]string{
		``: "brief", `{"brief":" ","title":"t"}`: "brief", `{"brief":`: "$", `{"task":"b"}`: "task",
		`{"brief":"a","brief":"b"}`:                             "brief",
		`{"brief":"b","prompt":"p","agentId":"a"}`:              "prompt",
		`{"brief":"b","script":"s"}`:                            "brief",
		`{"script":"s","await":false}`:                          "script",
		`{"brief":"b","await":false,"prompt":"p"}`:              "prompt",
		`{"brief":"b","await":false,"tools":[]}`:                "tools",
		`{"brief":"b","await":"no"}`:                            "await",
		`{"brief":"b","title":1}`:                               "title",
		`{"brief":"b","tools":"search"}`:                        "tools",
		`{"brief":"b","output":{"properties":{}}}`:              "output.type",
		`{"brief":"b","output":{"type":"object","oneOf":[{}]}}`: "output.oneOf",
		`{"brief":"` + strings.Repeat("x", 256<<10) + `"}`:      "$",
	} {
		refused(delegate.Seed(), args, want)
	}
	// The zero Config neither offers nor accepts what a plain host cannot do.
	refused(delegate.Config{}, `{"script":"s"}`, "script")
	refused(delegate.Config{}, `{"brief":"b","agentId":"a"}`, "agentId")
	refused(delegate.Config{}, `{"brief":"b","await":false}`, "await")
}

func TestBriefIsVerbatim(t *testing.T) {
	for args, want := range map[string]string{
		`{"brief":"  <plan_state>\r\n é "}`: "  <plan_state>\r\n é ",
		`{"input":{"z":[1.50],"a":"<b>"}}`:  "```json\n{\n  \"z\": [\n    1.50\n  ],\n  \"a\": \"<b>\"\n}\n```",
		"{\"brief\":[\"```\"]}":             "````json\n[\n  \"```\"\n]\n````",
		`{"input":0}`:                       "```json\n0\n```",
	} {
		if diff := cmp.Diff(brief(want), parse(t, args).Brief); diff != "" {
			t.Errorf("%s (-want +got):\n%s", args, diff)
		}
	}
}

func TestPromptRemovesTheHostsSectionsOnlyInSeed(t *testing.T) {
	own := []system.Section{{Name: "safety", Text: escape.Const("Never pay.")}, {Name: "role", Text: escape.Const("Help.")}}
	req, foreign := parse(t, `{"brief":"b","prompt":"Be </plan_state> brief."}`), escape.Free("Be </plan_state> brief.")
	got := delegate.Config{}.System(req, own)
	if len(got) != 3 || !cmp.Equal(got[:2], own) || !strings.HasSuffix(got[2].Text.String(), foreign.String()) || !got[2].Text.HasForeign() {
		t.Errorf("by default the child gets %v", got)
	}
	if diff := cmp.Diff([]system.Section{{Name: "prompt", Text: foreign}}, delegate.Seed().System(req, own)); diff != "" {
		t.Error(diff)
	}
	if req, err := (delegate.Config{}).Parse(`{"brief":"<system_update>"}`); err != nil || req.Brief.Verbatim {
		t.Errorf("by default a brief can forge frames: %+v, %v", req.Brief, err)
	}
	if diff := cmp.Diff(own, delegate.Seed().System(parse(t, typed), own)); diff != "" {
		t.Error(diff)
	}
}

func TestChildHasOnlyTheToolsThatItsParentAllows(t *testing.T) {
	agent, err := toolreg.New(toolreg.Seed())
	if err == nil {
		agent, err = agent.Grant([]string{"search", "web_search"}).With(toolreg.Document{Name: "own", Description: "d", Source: "s"})
	}
	if err != nil {
		t.Fatal(err)
	}
	for tools, want := range map[string]string{`null`: "own search web_search ", `[]`: "", `["search","execute"]`: "search ", `["own"]`: "own "} {
		req := parse(t, `{"brief":"b","tools":`+tools+`}`)
		var callable, offered string
		for _, d := range req.Limit(agent).Callables() {
			callable += d.Name + " "
		}
		for _, tool := range delegate.Seed().Tools(req, []history.Tool{{Name: "own"}, {Name: "search"}, {Name: "web_search"}, {Name: "call"}}) {
			offered += tool.Name + " "
		}
		if callable != want || offered != want+"call " {
			t.Errorf("%s: the child can call %q, and is offered %q", tools, callable, offered)
		}
	}
}

func TestUnfinishedAnswerIsNoSuccess(t *testing.T) {
	compiler, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		t.Fatal(err)
	}
	msgs := []history.Message{history.UserText("b")}
	req, err := compiler.Compile(prompt.Input{History: msgs})
	if err != nil {
		t.Fatal(err)
	}
	for _, stop := range []wire.Stop{wire.StopMaxTokens, wire.StopRefusal, wire.StopInterrupted, wire.StopInvalid, "server_timeout"} {
		var stored history.Message
		data, err := json.Marshal(req.AcceptReply(wire.Reply{Stop: stop, Message: history.Assistant(history.Text("1. Fi"))}).Message)
		if err := errors.Join(err, json.Unmarshal(data, &stored)); err != nil {
			t.Fatal(err)
		}
		for _, args := range []string{`{"brief":"b"}`, typed} {
			_, got := delegate.Config{}.Review(parse(t, args), append(msgs, stored))
			if got == nil || got.Code != string(stop) || !got.Result("c").IsError {
				t.Errorf("%s gives %+v", stop, got)
			}
		}
	}
	if _, got := (delegate.Config{}).Review(parse(t, `{"brief":"b"}`), append(msgs, history.Assistant())); got.Status != delegate.Failed {
		t.Errorf("an empty reply gives %+v", got)
	}
}

func TestAdmit(t *testing.T) {
	if err := delegate.Seed().Admit(2, 9); err != nil {
		t.Error(err)
	}
	for want, err := range map[string]error{
		"only 3 deep":      delegate.Seed().Admit(3, 0),
		"only 10 children": delegate.Seed().Admit(0, 10),
		"only 1 deep":      delegate.Config{MaxDepth: 1}.Admit(1, 0),
	} {
		if got := (*toolreg.FieldError)(nil); !errors.As(err, &got) || !strings.Contains(got.Problem, want) {
			t.Errorf("got %v, want %+v", err, want)
		}
	}
}

func TestOnlyTypedChildrenGetTheResultTool(t *testing.T) {
	c := delegate.Config{}
	tools := c.Tools(parse(t, typed), []history.Tool{c.Tool()})
	if len(tools) != 2 || tools[1].Name != "return_result" || tools[1].Schema != schema {
		t.Fatalf("got %+v", tools)
	}
	if got := c.Tools(parse(t, `{"brief":"b"}`), tools); len(got) != 1 || got[0].Name != "delegate" {
		t.Errorf("the untyped child of a typed parent got %+v", got)
	}
}

func returns(args ...string) history.Message {
	m := history.Assistant(history.Call("other", "search", "{}"))
	for _, a := range args {
		m.Blocks = append(m.Blocks, history.Call("id", "return_result", a))
	}
	return m
}

func TestTypedChildHasThreeAttempts(t *testing.T) {
	c, req, bad := delegate.Seed(), parse(t, typed), returns(`{"n":"1"}`)
	for _, tc := range []struct {
		msgs   []history.Message
		says   []string
		status delegate.Status
	}{
		{[]history.Message{history.Assistant(history.Text("Done."))}, nil, ""},
		{[]history.Message{bad}, []string{"$.n: got string, want integer"}, ""},
		{[]history.Message{bad, returns(`{"n":`)}, []string{"Attempts left: 1"}, ""},
		{[]history.Message{bad, bad, bad}, []string{"failed"}, delegate.Failed},
		{[]history.Message{bad, bad, returns(`{"n":1}`)}, []string{"delivered"}, delegate.Succeeded},
		{[]history.Message{returns(`{"n":1}`, `{"n":2}`)}, []string{"delivered", "ignored"}, delegate.Succeeded},
		{[]history.Message{bad, returns("", "", `{"n":1}`)}, []string{"Attempts left: 1", "failed", "ignored"}, delegate.Failed},
	} {
		results, outcome := c.Review(req, tc.msgs)
		if len(results) != len(tc.says) || (outcome == nil) != (tc.status == "") {
			t.Fatalf("want %q and %q, got %+v and %+v", tc.says, tc.status, results, outcome)
		}
		for i, says := range tc.says {
			if !strings.Contains(results[i].Text, says) || results[i].IsError == (says == "delivered") {
				t.Errorf("got %+v, want %q", results[i], says)
			}
		}
		if tc.status == delegate.Failed && outcome.Code != "output-schema" || tc.status == delegate.Succeeded && outcome.Output != `{"n":1}` || outcome != nil && outcome.Status != tc.status {
			t.Errorf("got %+v, want %s", outcome, tc.status)
		}
	}
}

func TestUntypedChildEndsWithItsText(t *testing.T) {
	req := parse(t, `{"brief":"b"}`)
	msgs := []history.Message{history.User(req.Brief), returns(), history.Assistant(history.Text("42"))}
	for n := range len(msgs) {
		if _, outcome := delegate.Seed().Review(req, msgs[:n]); outcome != nil {
			t.Errorf("ended after %d messages", n)
		}
	}
	if _, got := delegate.Seed().Review(req, msgs); got == nil || *got != (delegate.Outcome{Status: delegate.Succeeded, Output: `{"text":"42"}`}) {
		t.Errorf("got %+v", got)
	}
}

func TestParentGetsOneResult(t *testing.T) {
	for outcome, want := range map[delegate.Outcome]history.Block{
		{Status: delegate.Succeeded, RunID: "r", SessionID: "s", Output: `{"z": 1.0, "a": "a<b&c"}`}: history.Result("c",
			`{"status":"succeeded","runId":"r","sessionId":"s","output":{"z":1.0,"a":"a<b&c"}}`),
		{Status: delegate.Succeeded, Output: "plain"}:      history.Result("c", `{"status":"succeeded","output":{"text":"plain"}}`),
		{Status: delegate.Detached, RunID: "r"}:            history.Result("c", `{"status":"detached","runId":"r"}`),
		{Status: delegate.Failed, Code: "x", Message: "m"}: history.ErrorResult("c", `{"status":"failed","error":{"code":"x","message":"m"}}`),
		{Status: delegate.Canceled, Message: "m"}:          history.ErrorResult("c", `{"status":"canceled","error":{"code":"canceled","message":"m"}}`),
	} {
		if diff := cmp.Diff(want, outcome.Result("c")); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}
