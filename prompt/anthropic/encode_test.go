package anthropic_test

import (
	"bytes"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

const (
	hello = `{"role":"user","content":"Hello"}`
	done  = `{"content":[{"type":"text","text":"Done."}],"stop_reason":"end_turn"}`
)

func hi() []history.Message { return []history.Message{history.UserText("Hello")} }

func TestTraits(t *testing.T) {
	type summary struct{ system, effort, binds, prefill bool }
	for id, want := range map[string]summary{
		"claude-opus-5-5":   {system: true, effort: true, binds: true},
		"claude-opus-4-8":   {system: true},
		"claude-haiku-5-5":  {system: true, effort: true, binds: true},
		"claude-sonnet-5":   {},
		"claude-sonnet-4-5": {prefill: true},
		"tiny.gguf":         {binds: true},
	} {
		tr := anthropic.Model(id).Traits
		got := summary{tr.SystemMessages == wire.BeforeReply, tr.ChangesEffort, tr.BindsThinking, tr.Prefill}
		if got != want || tr.AddsTools != want.system || tr.RedefinesTools {
			t.Errorf("%s: got %+v, want %+v", id, tr, want)
		}
	}
}

func TestToolChangesAreAppended(t *testing.T) {
	model := anthropic.Model("claude-opus-5-5")
	model.Traits.RedefinesTools = true
	c, in := start(t, model), prompt.Input{History: hi()}
	for _, step := range []struct {
		tools       []history.Tool
		beta, holds string
	}{
		{[]history.Tool{{Name: "b"}}, "", `"tools":[{"name":"b"`},
		{[]history.Tool{{Name: "a"}, {Name: "b"}}, "mid-conversation-tool-changes-2026-07-01", `"defer_loading":true}],"messages"`},
		{[]history.Tool{{Name: "a"}}, "mid-conversation-tool-changes-2026-07-01", `{"type":"tool_removal","tool":{"type":"tool_reference","name":"b"}}`},
		{[]history.Tool{{Name: "a", Description: "New."}}, "inline-tools-2026-09-15", `{"type":"tool_definition","definition":{"name":"a","description":"New."`},
	} {
		in.Tools = step.tools
		req := compile(t, c, in)
		wantParts(t, req.Body, step.holds, `"tools":[{"name":"b"`)
		if got, found := req.Header.Get("anthropic-beta"), check(t, model, req.Body); got != step.beta || req.Report().Break != nil || len(found) > 0 {
			t.Errorf("beta %q, want %q; break %v; findings %v", got, step.beta, req.Report().Break, found)
		}
		reply, err := req.Accept([]byte(done))
		if err != nil {
			t.Fatal(err)
		}
		in.History = append(in.History, reply.Message, history.UserText("Next"))
	}
}

func TestSystemMessages(t *testing.T) {
	in := prompt.Input{History: append(hi(), history.System(history.Effort("minimal")), history.System(history.Frame(escape.Const("Be brief."))))}
	req := compile(t, start(t, anthropic.Model("claude-opus-5-5")), in)
	wantParts(t, req.Body, `{"role":"system","content":[],"output_config":{"effort":"low"}}`, `{"role":"system","content":[{"type":"text","text":"Be brief."`)
	if got := req.Header.Get("anthropic-beta"); got != "mid-conversation-output-config-2026-07-01" {
		t.Errorf("beta %q", got)
	}
}

func TestImportedBodiesGetTheirBetas(t *testing.T) {
	for fields, want := range map[string]string{
		`"tools":[{"type":"web_search_20250305","name":"web_search"}],"messages":[` + hello:                         "",
		`"tools":[{"type":"computer_20251124","name":"computer"}],"messages":[` + hello:                             "computer-use-2025-11-24",
		`"mcp_servers":[{}],"messages":[` + hello:                                                                   "mcp-client-2025-04-04",
		`"mcp_servers":[{}],"tools":[{"type":"mcp_toolset"},{"type":"mcp_toolset","a":1}],"messages":[` + hello:     "mcp-client-2025-11-20",
		`"speed":"fast","thinking":{"type":"adaptive","block_binding":{}},"messages":[` + hello:                     "fast-mode-2026-02-01,thinking-binding-controls-2026-08-01",
		`"messages":[{"role":"assistant","content":[{"type":"compaction","content":"x","signature":"s"}]},` + hello: "compact-2026-09-04",
		`"messages":[` + hello + `,{"role":"system","clear_at":"next_user_message","content":"Now."}`:               "mid-conversation-system-clear-at-2026-08-21",
	} {
		model := anthropic.Model("claude-opus-5")
		req := recompile(t, model, []byte(`{`+fields+`]}`))
		if got, found := req.Header.Get("anthropic-beta"), check(t, model, req.Body); got != want || len(found) > 0 {
			t.Errorf("%s: got %q, want %q; findings %v", fields, got, want, found)
		}
	}
}

func TestMediaAndResults(t *testing.T) {
	req := compile(t, start(t, anthropic.Model("x")), prompt.Input{History: []history.Message{
		history.User(history.File("notes.md", "text/markdown", []byte("# Hi")), history.File("", "application/pdf", []byte("%PDF"))),
		history.Assistant(history.Call("a", "shot", ""), history.Call("b", "touch", `{"z": 1, "a": 9007199254740993}`)),
		history.User(history.Result("a", "Here.", history.File("", "image/gif", []byte("GIF"))), history.Result("b", "")),
	}})
	wantParts(t, req.Body,
		`{"type":"document","source":{"type":"text","media_type":"text/plain","data":"# Hi"},"title":"notes.md"}`,
		`{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"JVBERg=="}`,
		`"input":{"z":1,"a":9007199254740993}`,
		`"content":[{"type":"text","text":"Here."},{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"R0lG"}}]`,
		`{"type":"tool_result","tool_use_id":"b","cache_control"`)
}

func TestEditsTakeEffectInsideRawData(t *testing.T) {
	model := anthropic.Model("x")
	got := model.Format.AppendMessage([]byte("["), &model, &wire.Message{Role: history.RoleAssistant, Blocks: []wire.Block{
		{Kind: history.KindText, Text: "new", Raw: `{"citations":null,"text":null,"type":"text"}`},
		{Kind: history.KindCall, ID: "i", Name: "n", Args: "{}", Raw: `{"odd":[1.0],"id":"old","id":"twice"}`},
	}})
	wantParts(t, got, `[{"citations":null,"text":"new","type":"text"},{"odd":[1.0],"id":"i","type":"tool_use","name":"n","input":{}}]`)
}

func TestPlainMessagesDoNotAllocate(t *testing.T) {
	model, buf := anthropic.Model("x"), bytes.Repeat([]byte("["), 1024)[:1]
	m := &wire.Message{Role: history.RoleUser, Blocks: []wire.Block{
		{Kind: history.KindResult, ID: "a", Text: "ok"}, {Kind: history.KindCall, ID: "a", Name: "n", Args: "{}"}, {Kind: history.KindText, Text: "a<b", Mark: true},
	}}
	if n := testing.AllocsPerRun(10, func() { model.Format.AppendMessage(buf, &model, m) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
