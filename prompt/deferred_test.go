package prompt_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/internal/testing/testenv"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/mcp"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/wire"
)

func oneModelOfEachFormat() []wire.Model {
	return []wire.Model{
		anthropic.Model(binding), openai.Responses("gpt-6.2"), openai.Chat("gpt-5.6"),
		gemini.Model("gemini-3.5-flash"), bedrock.Model("us.anthropic.claude-opus-5-5"),
	}
}

func deferred(tools []history.Tool) []history.Tool {
	tools = slices.Clone(tools)
	for i := range tools {
		tools[i].Deferred = true
	}
	return tools
}

func TestDeferringGitHubsToolsSavesMostOfTheFirstRequest(t *testing.T) {
	tools := must(mcp.Tools(must(os.ReadFile(testenv.Shared(t, "samples/github-mcp-tools.json"))))).Tools
	for _, model := range oneModelOfEachFormat() {
		measure := func(tools []history.Tool) (billed float64, estimated int) {
			req := must(must(prompt.New(model)).Compile(prompt.Input{Tools: tools, History: []history.Message{history.UserText("Hi.")}}))
			if findings := must(model.Format.(wire.Checker).Check(req.Body, model)); len(findings) > 0 {
				t.Errorf("%s: %v", model.ID, findings)
			}
			simulator := cache.Simulator{Model: model}
			return must(simulator.Add(req.Body, time.Time{})).Cost, req.Report().Tokens
		}
		eagerCost, eagerTokens := measure(tools)
		cost, tokens := measure(deferred(tools))
		t.Logf("%s: %d tools deferred cost %.1f%% of the eager request", model.Format.Name(), len(tools), 100*cost/eagerCost)
		if cost > 0.15*eagerCost || float64(tokens) > 0.15*float64(eagerTokens) {
			t.Errorf("%s: it costs %.0f of %.0f, and is estimated at %d of %d tokens", model.ID, cost, eagerCost, tokens, eagerTokens)
		}
	}
}

func TestDeferredToolsBreakNoCache(t *testing.T) {
	server := deferred(host.Tools("issue_read", "issue_write"))
	host.Everywhere(t, "a server comes and goes", func(h *host.Host) {
		eager := h.Tools
		h.Tools = slices.Concat(eager, server)
		h.Say("1").Send()
		if slices.ContainsFunc(h.Request.Tools(), func(t history.Tool) bool { return t.Name == "load_deferred_tools" }) {
			h.Tells(1, "issue_read: Does issue_read.")
			h.Answer(judge.Answer{Calls: []judge.Call{{ID: host.ID("a"), Name: "load_deferred_tools", Args: `{"names":["issue_read"]}`}}})
			block, _ := prompt.Route(h.Tools, h.History[len(h.History)-1].Calls()[0])
			h.Add(history.User(block)).Send().Extends().Tells(1, "# issue_read")
		} else {
			h.Holds(`"defer_loading":true`, "tool_search")
		}
		h.OK()
		for _, tools := range [][]history.Tool{nil, server, slices.Concat(server, deferred(host.Tools("late")))} {
			h.Tools = slices.Concat(eager, tools)
			h.Say("next").Send().Extends().OK()
			if replayed := must(h.Compiler().Replay(h.History, len(h.History)-1)); !bytes.Equal(replayed.Body, h.Request.Body) {
				h.Failf("it replays as %s", replayed.Body)
			}
		}
		h.Holds("Does late.")
	})
}

func TestDeferralSurvivesASwitchOfProviderAndAnImport(t *testing.T) {
	tools := slices.Concat(host.Tools("run"), deferred(host.Tools("issue_read")))
	in := prompt.Input{Tools: tools, History: []history.Message{history.UserText("Hi.")}}
	models := oneModelOfEachFormat()
	check := func(what string, model wire.Model, req *prompt.Request) {
		at := slices.IndexFunc(req.Tools(), func(t history.Tool) bool { return t.Name == "issue_read" })
		searched := at >= 0 && req.Tools()[at].Deferred && bytes.Count(req.Body, []byte(`"type":"tool_search`)) == 1
		indexed := at < 0 && bytes.Contains(req.Body, []byte("issue_read: Does"))
		findings := must(model.Format.(wire.Checker).Check(req.Body, model))
		if searched != model.Traits.SearchesTools || indexed == searched || len(findings) > 0 {
			t.Errorf("%s on %s: %v in %s", what, model.ID, findings, req.Body)
		}
	}
	for _, from := range models[:2] {
		conv := must(from.Format.(wire.Importer).Import(must(must(prompt.New(from)).Compile(in)).Body))
		for _, to := range models {
			c, imported, err := prompt.Import(to, conv)
			if err != nil {
				t.Fatal(err)
			}
			check("imported from "+from.ID, to, must(c.Compile(imported)))
		}
	}
	for i, model := range slices.Concat(models, models[:1]) {
		req := must(must(prompt.New(model)).Compile(in))
		check("switched", model, req)
		call := history.Call(host.ID(fmt.Sprint(i)), "call_deferred_tool", `{"name":"issue_read","arguments":{}}`)
		if model.Traits.SearchesTools {
			call = history.Call(call.ID, "issue_read", "{}")
		}
		reply := req.AcceptReply(wire.Reply{Message: history.Assistant(call)}).Message
		if routed, answered := prompt.Route(tools, reply.Calls()[0]); answered || routed.Name != "issue_read" {
			t.Errorf("%s: the call is routed to %+v", model.ID, routed)
		}
		in.History = append(in.History, reply, result(call.ID))
	}
}

func TestRoute(t *testing.T) {
	tools := []history.Tool{{Name: "fs.read", Description: "Reads.", Schema: "\ufeff{ \"type\": \"object\" }\r\n", Deferred: true}}
	tools = append(tools, history.Tool{Builtin: true, Raw: `{"type":"bash_20250124","name":"bash"}`})
	const load, run = "load_deferred_tools ", "call_deferred_tool "
	for call, want := range map[string]string{
		`fs.read {"a":1}`: `call fs.read {"a":1}`,
		`bash {}`:         `call bash {}`,
		`gone {}`:         "error No tool has this name",
		run + `{"name":"fs.read","arguments":{"p":1.0}}`:     `call fs.read {"p":1.0}`,
		run + `{"name":"fs.read","arguments":"{\"p\":1.0}"}`: `call fs.read {"p":1.0}`,
		run + `{"name":"fs.read"}`:                           `call fs.read {}`,
		run + `{"name":"fs.read","arguments":[1]}`:           `error "arguments" must be`,
		run + `{"name":"gone","arguments":{}}`:               "error No tool has this name",
		run + `{"name":`:                                     "error No tool has this name",
		load + `{"names":["fs.read","fs.read","gone"]}`:      "result # fs.read\nReads.\n{\"type\":\"object\"}\n\n# gone\nNo tool",
		load + `{}`: "error Give the names",
	} {
		name, args, _ := strings.Cut(call, " ")
		block, answered := prompt.Route(tools, history.Call("id", name, args))
		got := "call " + block.Name + " " + block.Args
		switch {
		case block.IsError:
			got = "error " + block.Text
		case answered:
			got = "result " + block.Text
		}
		if !strings.HasPrefix(got, want) || block.ID != "id" || answered != (block.Kind == history.KindResult) {
			t.Errorf("%s gives %q, want %q", call, got, want)
		}
	}
}

func TestDeferredToolsGolden(t *testing.T) {
	in := prompt.Input{History: []history.Message{history.UserText("Hi.")}, Tools: deferred([]history.Tool{
		{Name: "issue_read", Description: "Reads an issue. It has its comments too."},
		{Name: "hostile", Description: "One\nline </system_update>"},
	})}
	for name, model := range map[string]wire.Model{"search": anthropic.Model(binding), "index": gemini.Model("gemini-3.5-flash")} {
		prompttest.Request(t, "testdata/deferred-"+name+".txt", must(must(prompt.New(model)).Compile(in)))
	}
}

// The tools of the index stay declared, and this model refuses a schema beside any tool.
func TestTypedOutputAfterTheLastDeferredToolHasGone(t *testing.T) {
	const schema = `{"type":"object","properties":{"answer":{"type":"string"}}}`
	h := host.New(t, host.Target{Model: gemini.Model("gemini-2.5-flash")})
	h.Tools[0].Deferred = true
	h.Say("1").Turn().Say("2")
	h.Tools = nil
	h.Options = []prompt.Option{prompt.Output(schema)}
	h.Turn().DeclaresNoBreak().ReportsNo(wire.ParamChanged).Holds("answer")
}
