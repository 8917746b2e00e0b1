package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// joined is what follows a result's own text in a body when an injection has joined it.
const joined = `\n\n\u003cinjected_context`

func outcome(name string) history.Message {
	return history.User(history.Result(host.ID(name), "outcome "+name))
}

func TestInjectionsJoinTheLastResult(t *testing.T) {
	host.Everywhere(t, "joined", func(h *host.Host) {
		h.Model.Traits.AfterResults = wire.TextJoined
		h.Model.Traits.BindsThinking = false
		h.System = append(h.System, system.Guide())
		h.Memo = new(prompt.Memo)
		var requests []*prompt.Request
		h.Say("go").Send()
		for _, step := range []string{"a", "b", "c"} {
			requests = append(requests, h.Request)
			h.Calls(step).Add(outcome(step)).Inject(
				inject.Injection{Namespace: "state", Text: "state " + step},
				inject.Injection{Namespace: "once", Text: "once " + step, PlacedEachCompile: true},
			)
			h.Send().DeclaresNoBreak().Reports(wire.Fallback).Holds("state a", "once "+step)
			h.Holds("outcome " + step + joined)
		}
		h.Lacks("once a", "once b")
		prompttest.Extends(h.T, append(requests, h.Request)...)

		h.OK().Say("more").Send().Calls("d").Add(outcome("d")).Say("stop").Send().DeclaresNoBreak().ReportsNo(wire.TurnAdded)
	})
}

func TestAReplyGoesBetweenResultsAndTheUser(t *testing.T) {
	host.Everywhere(t, "after reply", func(h *host.Host) {
		h.Model.Traits.AfterResults = wire.TextAfterReply
		h.Options = append(h.Options, prompt.Strict())
		if h.Model.ID == "gpt-5.6" { // which has tools in Chat Completions only without reasoning
			h.Options = append(h.Options, prompt.Effort("none"))
		}
		h.Say("go").Send().Calls("a").Add(outcome("a")).Say("stop").Inject(inject.Injection{Text: "state"})
		h.Send().Extends().ReportsAt(wire.Info, wire.TurnAdded).Tells(1, "[Tool results received.]")
		h.Calls("b").Add(outcome("b")).Inject(inject.Injection{Text: "other state"})
		h.Send().Extends().Tells(1, "[Tool results received.]")
		h.Holds("outcome a", "[Tool results received.]", "stop", "outcome b"+joined)
	})
}

func TestAnInjectionBeforeABlankMessageLeavesNoTrace(t *testing.T) {
	before := inject.Injection{Namespace: "once", Text: "once", Position: inject.BeforeUser} //nolint:staticcheck // still supported
	for _, rule := range []wire.AfterResults{wire.TextJoined, wire.TextAfterReply} {
		host.Everywhere(t, string(rule), func(h *host.Host) {
			h.Model.Traits.AfterResults = rule
			h.Say("go").Send().Calls("a").Add(outcome("a")).Say(" ").Inject(before, inject.Injection{Text: "state"})
			h.Send().Holds("once").OK().Say("more").Send().DeclaresNoBreak()
		})
	}
}

func TestMoreCallsThanAMessageHolds(t *testing.T) {
	host.Everywhere(t, "split", func(h *host.Host) {
		h.Model.Traits.MaxCalls = 2
		h.Say("go").Send().Calls("a", "b", "c", "d", "e")
		h.Running = []string{host.ID("b")}
		h.Add(outcome("e"), outcome("d"), outcome("c"), outcome("a")).Send().Extends().Reports(wire.Reordered).Holds("running")
		var counts []int
		for _, m := range h.Request.Messages()[1:] {
			counts = append(counts, len(m.Blocks))
		}
		if fmt.Sprint(counts) != "[2 2 2 2 1 1]" {
			h.Failf("the messages have %v blocks", counts)
		}
		h.Running = nil
		h.OK().Say("more").Send().Extends()
	})
}

func reasoned(id string) []byte {
	return []byte(`{"choices":[{"message":{"reasoning_content":"Count it.","tool_calls":[{"id":"` + id +
		`","type":"function","function":{"name":"run","arguments":"{}"},"extra_content":"signed"}]}}]}`)
}

func TestReasoningStaysWithItsModel(t *testing.T) {
	for _, models := range [][2]wire.Model{
		{openai.Chat("minimax-m2"), openai.Chat("llama-3.3-70b")},
		{openai.Chat("kimi-k2.5"), openai.Chat("llama-3.3-70b-versatile")},
		{openai.Chat("some-model"), openai.Chat("gemini-2.5-flash")},
		{openai.VLLM("one"), openai.VLLM("another")},
		{openai.OpenRouter("x-ai/grok-4"), openai.OpenRouter("google/gemini-3.5-flash")},
	} {
		h := host.New(t, host.Target{Model: models[0]})
		h.Say("go").Compile().Accept(reasoned("a")).Add(history.User(history.Result("a", "7")))
		h.Compile().Holds("Count it.", "signed")
		h.Agent = "second"
		h.Compile().Holds("Count it.")
		h.Agent = ""
		h.Model = models[1]
		h.Compile().Lacks("Count it.", "signed").Reports(wire.ThinkingDropped)
	}
}

func TestCallIDsHaveTheModelsOwnForm(t *testing.T) {
	long := "functions." + strings.Repeat("x", 50) + ":7"
	h := host.New(t, host.Target{Model: openai.Chat("gpt-4.1")})
	h.Say("go").Compile().Accept(reasoned("call_x")).Add(history.User(history.Result("call_x", "7")))
	h.Model = openai.VLLM("moonshotai/Kimi-K2.5")
	for range 2 {
		h.Compile().Accept(reasoned(long)).Add(history.User(history.Result(long, "7")))
	}
	h.Compile().DeclaresNoBreak()
	for _, id := range []string{"functions.run:0", long, "functions.run:2"} {
		h.Holds(`"id":"`+id+`"`, `"tool_call_id":"`+id+`"`)
	}
}
