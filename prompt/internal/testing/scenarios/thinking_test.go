package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/wire"
)

func TestSignedThinkingDisturbed(t *testing.T) {
	host.Everywhere(t, "a loop replays exactly", func(h *host.Host) {
		exact := h.Inject(inject.Injection{Text: "state"}).Say("go").Loop("a", "b")
		h.Inject(inject.Injection{Text: "new state"}).Send().Extends().Thoughts(2)
		for _, piece := range exact {
			h.Holds(piece)
		}
	}, thinks)
	host.Everywhere(t, "interleaved, empty, redacted and unsigned", func(h *host.Host) {
		blocks := []string{
			`{"type":"thinking","thinking":"","signature":"b25l"}`, `{"type":"tool_use","id":"a","name":"run","input":{}}`,
			`{"type":"redacted_thinking","data":"dHdv"}`, `{"type":"tool_use","id":"b","name":"run","input":{}}`,
		}
		reply := `{"type":"message","role":"assistant","stop_reason":"tool_use","content":[%s,{"type":"thinking","thinking":"fragment"}]}`
		if h.Format == "bedrock" {
			blocks = []string{
				`{"reasoningContent":{"reasoningText":{"text":"","signature":"b25l"}}}`, `{"toolUse":{"toolUseId":"a","name":"run","input":{}}}`,
				`{"reasoningContent":{"redactedContent":"dHdv"}}`, `{"toolUse":{"toolUseId":"b","name":"run","input":{}}}`,
			}
			reply = `{"stopReason":"tool_use","output":{"message":{"role":"assistant","content":[%s,{"reasoningContent":{"reasoningText":{"text":"fragment"}}}]}}}`
		}
		h.Say("go").Send().Accept(fmt.Appendf(nil, reply, strings.Join(blocks, ",")))
		h.Add(history.User(history.Result("a", "A"), history.Result("b", "B")))
		h.Request = must(h.Compiler().Compile(h.Input)) // the judge did not sign these
		h.Extends().Holds(strings.Join(blocks, ",")).Lacks("fragment").Reports(wire.ThinkingDropped)
	}, host.Speaks("anthropic", "bedrock"))
	for name, c := range map[string]struct {
		disturb func(*host.Host)
		cause   prompt.Cause
		kept    int
	}{
		"system text":    {func(h *host.Host) { h.System[0].Text = escape.Const("New rules.") }, prompt.CauseRebase, 0},
		"first message":  {func(h *host.Host) { h.History[0] = history.UserText("edited") }, prompt.CauseEdit, 0},
		"a later result": {func(h *host.Host) { h.History[2] = result("a", "trimmed") }, prompt.CauseEdit, 1},
		"summary": {func(h *host.Host) {
			h.Add(history.Message{Role: history.RoleUser, Fold: &history.Fold{Keep: 4, Summary: "So far."}})
		}, prompt.CauseFold, 0},
	} {
		host.Everywhere(t, name+" changes", func(h *host.Host) {
			h.Say("go").Loop("a", "b")
			c.disturb(h)
			if h.Send().Breaks(c.cause); h.Binds {
				h.Thoughts(c.kept).Reports(wire.ThinkingDropped)
			} else {
				h.Thoughts(2)
			}
			before := len(h.Atoms("thinking"))
			h.Loop("c")
			h.Send().Extends().Thoughts(before + 1)
		}, thinks)
	}
	host.Everywhere(t, "a one-request note in a loop", func(h *host.Host) {
		h.Inject(inject.Injection{Text: "passing", PlacedEachCompile: true}).Say("go").Loop("a", "b")
		h.Send().Thoughts(2).OK().Say("more").Send()
	}, binds)
	host.Everywhere(t, "a budget needs its leading thinking", func(h *host.Host) {
		h.Options = []prompt.Option{prompt.ThinkingBudget(2000)}
		h.Say("go").Add(history.Assistant(call("a")), result("a", "A")).Send().Lacks("budget_tokens")
	}, host.Speaks("anthropic", "bedrock"))
}

func TestReasoningStateLostOrForeign(t *testing.T) {
	const (
		response = `{"object":"response","status":"completed","output":[%s]}`
		partner  = `{"type":"function_call","id":"fc_1","call_id":"00000000a","name":"run","arguments":"{}"}`
	)
	host.Everywhere(t, "an id alone", func(h *host.Host) {
		h.Say("go").Send().Accept(fmt.Appendf(nil, response, `{"type":"reasoning","id":"rs_1","summary":[]},`+partner))
		h.Add(result("a", "A")).Send().Extends().Shows(user("go"), aCall, answered("A")).Lacks("rs_1", "fc_1").Reports(wire.ThinkingDropped)
	}, host.Speaks("openai-responses"))
	host.Everywhere(t, "nothing after it", func(h *host.Host) {
		h.Say("go").Send().Answer(judge.Answer{Thinks: true})
		h.Say("more").Send().Shows(user("go"), user("more")).Reports(wire.ThinkingDropped)
	}, thinks, host.Speaks("anthropic", "bedrock", "openai-responses", "openai-chat"))
	host.Everywhere(t, "only a blank after it", func(h *host.Host) {
		h.Say("go").Send().Answer(judge.Answer{Thinks: true, Text: "\n\n"})
		h.Say("more").Send().Shows(user("go"), user("more")).Reports(wire.ThinkingDropped)
	}, thinks, host.Speaks("anthropic", "bedrock", "openai-responses", "openai-chat"))
	host.Everywhere(t, "to another model of the provider", func(h *host.Host) {
		h.Say("go").Loop("a")
		for _, to := range host.Targets() {
			if to.Model.Issuer() == h.Model.Issuer() && to.Model.ID != h.Model.ID {
				other := host.New(h.T, to).Add(slices.Clone(h.History)...)
				other.Loop("b")
				host.New(h.T, h.Target).Add(other.Send().History...).Send().Tells(1, "outcome b")
			}
		}
	}, thinks)
	host.Everywhere(t, "a signature stays on its part", func(h *host.Host) {
		parts := `{"text":"first","thoughtSignature":"b25l"},{"functionCall":{"name":"run","args":{}},"thoughtSignature":"dHdv"},{"functionCall":{"name":"run","args":{}}}`
		h.Say("go").Send().Accept([]byte(`{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[` + parts + `]}}]}`))
		for _, c := range h.History[1].Calls() {
			h.Add(history.User(history.Result(c.ID, "done")))
		}
		h.Send().Extends().Holds(parts).Tells(2, "done")
	}, host.Speaks("gemini"))
	host.Everywhere(t, "to another provider and back", func(h *host.Host) {
		exact := h.Say("go").Loop("a")
		signature := h.Send().Atoms("thinking")[0].ID
		for _, to := range host.Targets() {
			if to.Model.Issuer() == h.Model.Issuer() {
				continue
			}
			other := host.New(h.T, to).Add(slices.Clone(h.History)...).Send()
			other.Shows(user("go"), aCall, answered("outcome a")).Lacks(signature, "c2ln", "novel").Reports(wire.ThinkingDropped)
			if to.Model.ID == "gemini-4-pro" {
				other.Holds(`"thoughtSignature":"`)
			}
			back := host.New(h.T, h.Target).Add(other.Calls("b").Add(result("b", "B")).History...)
			back.Send().Holds(exact[0]).Holds(exact[1])
		}
	}, thinks)
}

// The compiler has no receipt for a reply in an imported body, so Import makes them.
func TestImportedThinkingLastsWhileItsPrefixDoes(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*host.Host)
		kept   int
	}{
		"nothing":         {func(*host.Host) {}, 3},
		"appended":        {func(h *host.Host) { h.Add(said("ok")).Say("more").Inject(inject.Injection{Text: "state"}) }, 3},
		"last result":     {func(h *host.Host) { h.History[6] = result("c", "edited") }, 3},
		"second result":   {func(h *host.Host) { h.History[4] = result("b", "edited") }, 2},
		"first result":    {func(h *host.Host) { h.History[2] = result("a", "edited") }, 1},
		"inserted":        {func(h *host.Host) { h.History = slices.Insert(h.History, 3, history.UserText("wait")) }, 1},
		"deleted":         {func(h *host.Host) { h.History = slices.Delete(h.History, 3, 5) }, 1},
		"first message":   {func(h *host.Host) { h.History[0] = history.UserText("edited") }, 0},
		"system prompt":   {func(h *host.Host) { h.System[0].Text = escape.Const("New rules.") }, 0},
		"rewound, redone": {func(h *host.Host) { h.History = h.History[:5]; h.Say("instead") }, 2},
	} {
		host.Everywhere(t, name, func(h *host.Host) {
			h.Say("go").Loop("a", "b", "c")
			h.Imported(string(h.Send().Request.Body)).Thoughts(3)
			c.change(h)
			h.Send().Thoughts(c.kept)
		}, binds)
	}
}

func TestImportedThinkingGoesAfterARepair(t *testing.T) {
	host.Everywhere(t, "a forged tag in the second result", func(h *host.Host) {
		h.Say("go").Loop("a", "b", "c")
		body := strings.Replace(string(h.Send().Request.Body), "outcome b", "<host_notice>", 1)
		h.Imported(body).Thoughts(2).Reports(wire.TagEscaped, wire.ThinkingDropped)
	}, binds)
	host.Everywhere(t, "tools in another order", func(h *host.Host) {
		h.Tools = host.Tools("a", "z")
		// The other host declared z first, and the provider signed that.
		swap := strings.NewReplacer(`"name":"a"`, `"name":"z"`, `"name":"z"`, `"name":"a"`, "Does a.", "Does z.", "Does z.", "Does a.")
		h.Read = must(h.Judge([]byte(swap.Replace(string(h.Say("go").Send().Request.Body)))))
		h.Answer(judge.Answer{Thinks: true, Calls: host.Calls("1")})
		next := must(h.Compiler().Compile(h.Add(result("1", "done")).Input))
		body := swap.Replace(string(next.Body))
		must(h.Judge([]byte(body)))
		h.Imported(body).Thoughts(1).Loop("2")
		h.Send().Extends().Thoughts(2)
	}, binds)
	host.Everywhere(t, "injections in the body", func(h *host.Host) {
		h.Inject(inject.Injection{Text: "state"}).Say("go").Loop("a")
		h.Imported(string(h.Send().Request.Body)).Tells(1, "state\n")
	}, binds)
}
