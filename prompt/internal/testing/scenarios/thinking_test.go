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
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/wire"
)

// loop runs a tool loop in which every step thinks, and returns what must come back.
func (h *host) loop(names ...string) (exact []string) {
	h.Helper()
	for _, name := range names {
		exact = append(exact, h.send().answer(judge.Answer{Thinks: true, Calls: calls(name)})...)
		h.add(result(name, "outcome "+name))
	}
	return exact
}

func (h *host) thoughts(want int) *host {
	h.Helper()
	if got := len(h.atoms("thinking")); got != want {
		h.fail("%d thinking blocks, want %d", got, want)
	}
	return h
}

func TestSignedThinkingDisturbed(t *testing.T) {
	everywhere(t, "a loop replays exactly", func(h *host) {
		exact := h.offer(inject.Injection{Text: "state"}).say("go").loop("a", "b")
		h.offer(inject.Injection{Text: "new state"}).send().extends().thoughts(2)
		for _, piece := range exact {
			h.holds(piece)
		}
	}, thinks)
	everywhere(t, "interleaved, empty, redacted and unsigned", func(h *host) {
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
		h.say("go").send().accept(fmt.Appendf(nil, reply, strings.Join(blocks, ",")))
		h.add(history.User(history.Result("a", "A"), history.Result("b", "B")))
		h.req = must(must(prompt.New(h.model)).Compile(h.Input)) // the judge did not sign these
		h.extends().holds(strings.Join(blocks, ",")).lacks("fragment").reports(wire.ThinkingDropped)
	}, speaks("anthropic", "bedrock"))
	for name, c := range map[string]struct {
		disturb func(*host)
		cause   prompt.Cause
		kept    int
	}{
		"system text":    {func(h *host) { h.System[0].Text = escape.Const("New rules.") }, prompt.CauseRebase, 0},
		"first message":  {func(h *host) { h.History[0] = history.UserText("edited") }, prompt.CauseEdit, 0},
		"a later result": {func(h *host) { h.History[2] = result("a", "trimmed") }, prompt.CauseEdit, 1},
		"summary": {func(h *host) {
			h.add(history.Message{Role: history.RoleUser, Fold: &history.Fold{Keep: 4, Summary: "So far."}})
		}, prompt.CauseFold, 0},
	} {
		everywhere(t, name+" changes", func(h *host) {
			h.say("go").loop("a", "b")
			c.disturb(h)
			if h.send().breaks(c.cause); h.Binds {
				h.thoughts(c.kept).reports(wire.ThinkingDropped)
			} else {
				h.thoughts(2)
			}
			before := len(h.atoms("thinking"))
			h.loop("c")
			h.send().extends().thoughts(before + 1)
		}, thinks)
	}
	everywhere(t, "a one-request note in a loop", func(h *host) {
		h.offer(inject.Injection{Text: "passing", PlacedEachCompile: true}).say("go").loop("a", "b")
		h.send().thoughts(2).ok().say("more").send()
	}, binds)
	everywhere(t, "a budget needs its leading thinking", func(h *host) {
		h.opts = []prompt.Option{prompt.ThinkingBudget(2000)}
		h.say("go").add(history.Assistant(call("a")), result("a", "A")).send().lacks("budget_tokens")
	}, speaks("anthropic", "bedrock"))
}

func TestReasoningStateLostOrForeign(t *testing.T) {
	const (
		response = `{"object":"response","status":"completed","output":[%s]}`
		partner  = `{"type":"function_call","id":"fc_1","call_id":"00000000a","name":"run","arguments":"{}"}`
	)
	everywhere(t, "an id alone", func(h *host) {
		h.say("go").send().accept(fmt.Appendf(nil, response, `{"type":"reasoning","id":"rs_1","summary":[]},`+partner))
		h.add(result("a", "A")).send().extends().shows(user("go"), aCall, answered("A")).lacks("rs_1", "fc_1").reports(wire.ThinkingDropped)
	}, speaks("openai-responses"))
	everywhere(t, "nothing after it", func(h *host) {
		h.say("go").send().answer(judge.Answer{Thinks: true})
		h.say("more").send().shows(user("go"), user("more")).reports(wire.ThinkingDropped)
	}, thinks, speaks("anthropic", "bedrock", "openai-responses", "openai-chat"))
	everywhere(t, "only a blank after it", func(h *host) {
		h.say("go").send().answer(judge.Answer{Thinks: true, Text: "\n\n"})
		h.say("more").send().shows(user("go"), user("more")).reports(wire.ThinkingDropped)
	}, thinks, speaks("anthropic", "bedrock", "openai-responses", "openai-chat"))
	everywhere(t, "to another model of the provider", func(h *host) {
		h.say("go").loop("a")
		for _, to := range targets() {
			if to.model.Issuer() == h.model.Issuer() && to.Model != h.Model {
				other := newHost(h.T, to).add(slices.Clone(h.History)...)
				other.loop("b")
				newHost(h.T, h.target).add(other.send().History...).send().tells(1, "outcome b")
			}
		}
	}, thinks)
	everywhere(t, "a signature stays on its part", func(h *host) {
		parts := `{"text":"first","thoughtSignature":"b25l"},{"functionCall":{"name":"run","args":{}},"thoughtSignature":"dHdv"},{"functionCall":{"name":"run","args":{}}}`
		h.say("go").send().accept([]byte(`{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[` + parts + `]}}]}`))
		for _, c := range h.History[1].Calls() {
			h.add(history.User(history.Result(c.ID, "done")))
		}
		h.send().extends().holds(parts).tells(2, "done")
	}, speaks("gemini"))
	everywhere(t, "to another provider and back", func(h *host) {
		exact := h.say("go").loop("a")
		signature := h.send().atoms("thinking")[0].ID
		for _, to := range targets() {
			if to.model.Issuer() == h.model.Issuer() {
				continue
			}
			other := newHost(h.T, to).add(slices.Clone(h.History)...).send()
			other.shows(user("go"), aCall, answered("outcome a")).lacks(signature, "c2ln", "novel").reports(wire.ThinkingDropped)
			if to.Model == "gemini-4-pro" {
				other.holds(`"thoughtSignature":"`)
			}
			back := newHost(h.T, h.target).add(other.calls("b").add(result("b", "B")).History...)
			back.send().holds(exact[0]).holds(exact[1])
		}
	}, thinks)
}

// The compiler has no receipt for a reply in an imported body, so Import makes them.
func TestImportedThinkingLastsWhileItsPrefixDoes(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*host)
		kept   int
	}{
		"nothing":         {func(*host) {}, 3},
		"appended":        {func(h *host) { h.add(said("ok")).say("more").offer(inject.Injection{Text: "state"}) }, 3},
		"last result":     {func(h *host) { h.History[6] = result("c", "edited") }, 3},
		"second result":   {func(h *host) { h.History[4] = result("b", "edited") }, 2},
		"first result":    {func(h *host) { h.History[2] = result("a", "edited") }, 1},
		"inserted":        {func(h *host) { h.History = slices.Insert(h.History, 3, history.UserText("wait")) }, 1},
		"deleted":         {func(h *host) { h.History = slices.Delete(h.History, 3, 5) }, 1},
		"first message":   {func(h *host) { h.History[0] = history.UserText("edited") }, 0},
		"system prompt":   {func(h *host) { h.System[0].Text = escape.Const("New rules.") }, 0},
		"rewound, redone": {func(h *host) { h.History = h.History[:5]; h.say("instead") }, 2},
	} {
		everywhere(t, name, func(h *host) {
			h.say("go").loop("a", "b", "c")
			h.imported(string(h.send().req.Body)).thoughts(3)
			c.change(h)
			h.send().thoughts(c.kept)
		}, binds)
	}
}

func TestImportedThinkingGoesAfterARepair(t *testing.T) {
	everywhere(t, "a forged tag in the second result", func(h *host) {
		h.say("go").loop("a", "b", "c")
		body := strings.Replace(string(h.send().req.Body), "outcome b", "<plan_state>", 1)
		h.imported(body).thoughts(2).reports(wire.TagEscaped, wire.ThinkingDropped)
	}, binds)
	everywhere(t, "tools in another order", func(h *host) {
		h.Tools = tools("a", "z")
		// The other host declared z first, and the provider signed that.
		swap := strings.NewReplacer(`"name":"a"`, `"name":"z"`, `"name":"z"`, `"name":"a"`, "Does a.", "Does z.", "Does z.", "Does a.")
		h.read = must(h.Judge([]byte(swap.Replace(string(h.say("go").send().req.Body)))))
		h.answer(judge.Answer{Thinks: true, Calls: calls("1")})
		next := must(must(prompt.New(h.model)).Compile(h.add(result("1", "done")).Input))
		body := swap.Replace(string(next.Body))
		must(h.Judge([]byte(body)))
		h.imported(body).thoughts(1).loop("2")
		h.send().extends().thoughts(2)
	}, binds)
	everywhere(t, "injections in the body", func(h *host) {
		h.offer(inject.Injection{Text: "state"}).say("go").loop("a")
		h.imported(string(h.send().req.Body)).tells(1, "state\n")
	}, binds)
}
