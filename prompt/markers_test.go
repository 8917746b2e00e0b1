package prompt_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

var longRules = escape.Trust(strings.Repeat("Follow the rules of this house. ", 1000))

// tenChats returns the simulated cost of ten new chats that share one cache, as a share of the uncached price.
func tenChats(c *prompt.Compiler, input func(clock string) prompt.Input) float64 {
	simulator := cache.Simulator{Model: c.Model()}
	for n := range 10 {
		in := input(fmt.Sprintf("It is 12:%02d.", n))
		in.History = []history.Message{history.UserText(fmt.Sprint("Question ", n))}
		must(simulator.Add(must(c.Compile(in)).Body, noon.Add(time.Duration(n)*time.Minute)))
	}
	return simulator.Total().Relative()
}

func TestConversationsShareWhatIsFixed(t *testing.T) {
	rules := system.Section{Name: "rules", Text: longRules}
	live := func(clock string) system.Section {
		return system.Section{Name: "clock", Text: escape.Trust(clock), Live: true}
	}
	inputs := map[string]func(string) prompt.Input{
		"a live section": func(clock string) prompt.Input { return prompt.Input{System: []system.Section{rules, live(clock)}} },
		"a module's system text": func(clock string) prompt.Input {
			said := inject.Result{Source: "clock", Injections: []inject.Injection{{Text: clock, Position: inject.System}}}
			return prompt.Input{System: []system.Section{rules}, Context: []inject.Result{said}}
		},
	}
	for _, model := range []wire.Model{
		anthropic.Model("claude-opus-5"), bedrock.Model("us.anthropic.claude-opus-5"), openai.OpenRouter("anthropic/claude-sonnet-4.6"),
		openai.Responses("gpt-5.6"), openai.Chat("gpt-5.6"), openai.Responses("gpt-5.4"),
	} {
		for name, input := range inputs {
			shared := tenChats(must(prompt.New(model)), input)
			t.Logf("%s %s, %s: %.2f of the uncached price", model.Format.Name(), model.ID, name, shared)
			if shared > 0.23 {
				t.Error("want the price of one write and nine reads")
			}
		}
	}

	onlyTools := func(clock string) prompt.Input {
		tool := history.Tool{Name: "run", Description: longRules.String(), Schema: `{"type":"object"}`}
		return prompt.Input{Tools: []history.Tool{tool}, System: []system.Section{live(clock)}}
	}
	if cost := tenChats(must(prompt.New(anthropic.Model("claude-opus-5"))), onlyTools); cost > 0.23 {
		t.Errorf("chats that share only their tools cost %.2f", cost)
	}
}

func TestTheSystemPromptIsSplitOnlyForAMarker(t *testing.T) {
	host.Everywhere(t, "split", func(h *host.Host) {
		h.System = append(h.System, system.Section{Name: "clock", Text: escape.Const("Noon."), Live: true})
		sections := h.Say("a").Send().Request.System()
		hasMarkers := h.Model.Cache.Markers > 0
		if shows(h, `Rules.\n\nNoon.`) == hasMarkers || sections[0].Mark != hasMarkers || sections[1].Text != "\n\nNoon." {
			h.Failf("the sections are %+v", sections)
		}
		h.OK().Say("b").Send().Extends()
	})
}

func TestWarm(t *testing.T) {
	for _, model := range []wire.Model{anthropic.Model(binding), openai.Responses("gpt-5.6")} {
		h := host.New(t, host.Target{Model: model}, prompt.Stream(), prompt.Effort("high"))
		h.System[0].Text = longRules
		h.Inject(inject.Injection{Text: "Found for one request.", PlacedEachCompile: true}).Say("a").Compile()
		warm, ok := h.Request.Warm()
		if !ok {
			h.Failf("no keep-alive")
		}
		asksNothing := bytes.Contains(warm.Body, []byte(`"max_tokens":0`)) || bytes.Contains(warm.Body, []byte(`"prewarm":true`))
		if !asksNothing || bytes.Contains(warm.Body, []byte(`"stream"`)) || bytes.Contains(warm.Body, []byte("Found")) {
			h.Failf("the keep-alive is %.300s", warm.Body)
		}
		if findings := must(model.Format.(wire.Checker).Check(warm.Body, model)); len(findings) > 0 {
			h.Failf("Check finds %v", findings)
		}

		simulator := cache.Simulator{Model: model}
		ttl := h.Request.Report().CacheTTL
		first := must(simulator.Add(h.Request.Body, noon))
		renewal := must(simulator.Add(warm.Body, noon.Add(ttl-time.Second)))
		next := must(simulator.Add(h.AnswerWith().Say("b").Compile().Request.Body, noon.Add(ttl+time.Minute)))
		if first.Written == 0 || renewal.Read != renewal.Input || next.Read != first.Written {
			t.Errorf("%s: the bills are %+v, %+v and %+v", model.ID, first.Bill, renewal.Bill, next.Bill)
		}
	}

	for name, h := range map[string]*host.Host{
		"a provider with none": host.New(t, host.Target{Model: openai.Chat("gpt-4o")}),
		"a thinking budget":    newHost(t, older, prompt.ThinkingBudget(2000)),
		"typed output":         newHost(t, binding, prompt.Output(`{"type":"object","properties":{"a":{"type":"string"}}}`)),
	} {
		if _, ok := h.Say("a").Compile().Request.Warm(); ok {
			t.Errorf("a keep-alive for %s", name)
		}
	}
}

func TestAKeepAlivesReplyGivesItsUsage(t *testing.T) {
	warm, _ := newHost(t, binding, prompt.Stream()).Say("a").Compile().Request.Warm()
	reply, err := warm.Accept([]byte(`{"type":"message","role":"assistant","content":[],"stop_reason":"max_tokens",
		"usage":{"input_tokens":2,"cache_read_input_tokens":900,"output_tokens":0}}`))
	if err != nil || reply.Usage.CacheRead != 900 {
		t.Errorf("got %+v, %v", reply.Usage, err)
	}
}
