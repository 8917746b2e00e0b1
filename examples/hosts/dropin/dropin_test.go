package dropin_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/examples/hosts/dropin"
	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

// A conversation has this many questions, and each takes this many requests.
const (
	turns = 4
	steps = 3
)

// A host is an SDK or framework, with the provider that it talks to.
type host struct {
	name   string
	start  func(dropin.Agent, context.Context) (dropin.Chat, error)
	model  wire.Model
	encode func(r reply, stream bool) loopback.Answer

	// dropsThinking says that the host does not return the provider's thinking, so its requests are illegal.
	dropsThinking bool
	// forgetsCalls says that the host leaves out the calls of earlier questions.
	forgetsCalls bool
}

var (
	claude   = anthropic.Model("claude-sonnet-4-6")
	deepSeek = openai.DeepSeek("deepseek-reasoner")
)

var hosts = []host{
	{name: "anthropic", start: dropin.Agent.Anthropic, model: claude, encode: encodeAnthropic},
	{name: "openai chat", start: dropin.Agent.OpenAIChat, model: openai.Chat("gpt-5"), encode: encodeChat},
	{name: "openai chat on deepseek", start: dropin.Agent.OpenAIChat, model: deepSeek, encode: encodeDeepSeek, dropsThinking: true},
	{name: "openai responses", start: dropin.Agent.OpenAIResponses, model: openai.Responses("gpt-5.6"), encode: encodeResponses},
	{name: "genai", start: dropin.Agent.GenAI, model: gemini.Model("gemini-3.5-flash"), encode: encodeGemini},
	{name: "eino", start: dropin.Agent.Eino, model: claude, encode: encodeAnthropic},
	{name: "fantasy", start: dropin.Agent.Fantasy, model: claude, encode: encodeAnthropic},
	{name: "langchaingo executor", start: dropin.Agent.LangChainExecutor, model: openai.Chat("gpt-5"), encode: encodeChat, forgetsCalls: true},
	{name: "langchaingo on anthropic", start: dropin.Agent.LangChainAnthropic, model: claude, encode: encodeAnthropic, dropsThinking: true},
}

// A mode is a way of putting stet under a host.
type mode int

const (
	alone mode = iota
	observe
	repair
	remember
)

// A setup is a host with its habits.
type setup struct {
	host
	stream bool
	tool   string
	clock  bool
}

func forEachHost(t *testing.T, test func(t *testing.T, s setup)) {
	for _, h := range hosts {
		t.Run(h.name+"/whole", func(t *testing.T) { test(t, setup{host: h, tool: "lookup"}) })
		t.Run(h.name+"/streamed", func(t *testing.T) { test(t, setup{host: h, tool: "lookup", stream: true}) })
	}
}

// run holds a conversation, and returns the bodies that the provider took. It fails
// the test unless the host ran each call and got each answer, and stet warned of nothing but cache breaks.
func (s setup) run(t *testing.T, m mode) [][]byte {
	t.Helper()
	provider := serve(t, s.host, s.stream, m >= repair)
	var turn int
	var ran []string
	agent := dropin.Agent{
		Client: provider.Client(), URL: provider.URL, Key: "dummy", Model: s.model.ID, Stream: s.stream, Tool: s.tool,
		System: func() string {
			rules := strings.Repeat("Look a thing up before you speak of it. ", 600)
			if s.clock {
				return fmt.Sprintf("It is 09:0%d.\n\n%s", turn, rules)
			}
			return rules
		},
		Lookup: func(query string) string {
			ran = append(ran, query)
			return strings.Repeat("All about "+query+". ", 150)
		},
	}

	ctx := t.Context()
	var log bytes.Buffer
	if m != alone {
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
		agent.Client = &http.Client{Transport: &transport.Transport{Base: agent.Client.Transport, ObserveOnly: m == observe, Logger: logger}}
	}
	if m == remember {
		ctx = transport.WithConversation(ctx, "chat")
	}

	ask, err := s.start(agent, ctx)
	must(t, err)
	var calls []string
	for turn = range turns {
		got, err := ask(ctx, fmt.Sprintf("Question %d: is a < b?", turn))
		if err != nil || got != answer(turn) {
			t.Fatalf("question %d gets the answer %q and the error %v", turn, got, err)
		}
		for step := range steps - 1 {
			calls = append(calls, query(turn*steps+step))
		}
	}
	if !slices.Equal(ran, calls) {
		t.Errorf("the tool ran for %q, want %q", ran, calls)
	}
	for line := range strings.Lines(log.String()) {
		if !strings.Contains(line, "cache break") {
			t.Errorf("stet warned: %s", line)
		}
	}
	if m == remember && s.tool == "lookup" && provider.refused > 0 {
		t.Errorf("%d remembered requests were refused", provider.refused)
	}
	return provider.accepted
}

func TestObservingChangesNothing(t *testing.T) {
	forEachHost(t, func(t *testing.T, s setup) {
		s.tool = "look up" // not even an illegal name
		if own, got := s.run(t, alone), s.run(t, observe); !slices.EqualFunc(own, got, bytes.Equal) {
			t.Errorf("the host sends\n%s\nand the provider gets\n%s", brief(own[1]), brief(got[1]))
		}
	})
}

func TestALegalRequestGainsOnlyMarkers(t *testing.T) {
	forEachHost(t, func(t *testing.T, s setup) {
		own, got := s.run(t, alone), s.run(t, repair)
		for i := range own {
			if len(s.check(t, own[i])) == 0 && !reflect.DeepEqual(withoutMarkers(t, own[i]), withoutMarkers(t, got[i])) {
				t.Fatalf("request %d is\n%s\nand arrives as\n%s", i, brief(own[i]), brief(got[i]))
			}
			marker := []byte(`"cache_control"`)
			if s.model.ID == claude.ID && (bytes.Contains(own[i], marker) || !bytes.Contains(got[i], marker)) {
				t.Errorf("request %d does not owe a cache marker to stet:\n%s", i, brief(got[i]))
			}
		}
		s.wantLegal(t, got)
	})
}

func TestAToolWithAnIllegalNameRuns(t *testing.T) {
	forEachHost(t, func(t *testing.T, s setup) {
		s.tool = "look up"
		for i, body := range s.run(t, alone) {
			if len(s.check(t, body)) == 0 {
				t.Errorf("request %d is legal without stet", i)
			}
		}
		// The provider calls the tool by the name that it was sent, and the host knows only its own.
		s.wantLegal(t, s.run(t, repair))
		s.wantLegal(t, s.run(t, remember))
	})
}

func TestDroppedThinkingIsRestored(t *testing.T) {
	forEachHost(t, func(t *testing.T, s setup) {
		if s.model.ID == "gpt-5" {
			return // Chat Completions shows none
		}
		own, got := s.run(t, alone), s.run(t, remember)
		for i := range got {
			for earlier := i - i%steps; earlier < i; earlier++ {
				thinking := []byte(signature(earlier))
				if kept := bytes.Contains(own[i], thinking); kept == s.dropsThinking {
					t.Errorf("the host alone returns the thinking of reply %d in request %d: %t", earlier, i, kept)
				}
				if n := bytes.Count(got[i], thinking); n != 1 {
					t.Errorf("request %d has the thinking of reply %d %d times:\n%s", i, earlier, n, brief(got[i]))
				}
			}
		}
		if findings := s.check(t, own[1]); (len(findings) > 0) != s.dropsThinking {
			t.Errorf("the host's first tool result has the findings %v", findings)
		}
		s.wantLegal(t, got)
	})
}

func TestAClockNoLongerBreaksTheCache(t *testing.T) {
	forEachHost(t, func(t *testing.T, s setup) {
		s.clock = true
		own, got := s.run(t, alone), s.run(t, remember)
		found, err := cache.Explain(s.model, own[steps-1], own[steps])
		must(t, err)
		if found == nil {
			t.Error("the clock breaks no cache without stet")
		}
		for turn := range turns {
			if now := fmt.Sprintf("It is 09:0%d.", turn); !bytes.Contains(got[turn*steps], []byte(now)) {
				t.Errorf("question %d arrives without %q", turn, now)
			}
		}
		if s.forgetsCalls {
			got = got[steps : 2*steps] // forgetting is a break of its own, at each question
		}
		prompttest.ExtendsBodies(t, s.model, got...)
	})
}

func TestResultsOnAThreadArriveUnchanged(t *testing.T) {
	h := host{start: dropin.Agent.AnthropicOnThreads, model: claude, encode: encodeAnthropic}
	for _, stream := range []bool{false, true} {
		s := setup{host: h, stream: stream, tool: "lookup"}
		own := s.run(t, alone)
		s.wantLegal(t, own)
		for _, m := range []mode{repair, remember} {
			for i, body := range s.run(t, m) {
				if continuesThread(body) != (i%steps > 0) || continuesThread(body) && !bytes.Equal(body, own[i]) {
					t.Fatalf("request %d is\n%s\nand arrives as\n%s", i, brief(own[i]), brief(body))
				}
			}
		}
	}
}

// Run this with -v for the figures.
func TestSimulatedCostIsNoHigher(t *testing.T) {
	forEachHost(t, func(t *testing.T, s setup) {
		for _, s.clock = range []bool{false, true} {
			own := s.cost(t, s.run(t, alone))
			repaired := s.cost(t, s.run(t, repair)) / own
			remembered := s.cost(t, s.run(t, remember)) / own
			t.Logf("clock %-5t alone %6.0f uncached tokens, repair ×%.3f, remember ×%.3f", s.clock, own, repaired, remembered)
			if max(repaired, remembered) > 1.01 {
				t.Error("it is over 1% dearer through stet")
			}
			if s.model.ID == claude.ID && !s.clock && repaired > 0.5 {
				t.Error("markers save less than half")
			}
			if s.clock && !s.forgetsCalls && remembered > 0.8 {
				t.Error("appending the clock saves less than a fifth")
			}
		}
	})
}

func (h host) cost(t *testing.T, bodies [][]byte) float64 {
	t.Helper()
	simulator := cache.Simulator{Model: h.model}
	for _, body := range bodies {
		_, err := simulator.Add(body, time.Time{})
		must(t, err)
	}
	return simulator.Total().Cost
}

func (h host) check(t *testing.T, body []byte) []wire.Finding {
	t.Helper()
	findings, err := h.model.Format.(wire.Checker).Check(body, h.model)
	must(t, err)
	return findings
}

func (h host) wantLegal(t *testing.T, bodies [][]byte) {
	t.Helper()
	for i, body := range bodies {
		if findings := h.check(t, body); len(findings) > 0 {
			t.Fatalf("request %d arrives with the findings %v:\n%s", i, findings, brief(body))
		}
	}
}

// withoutMarkers decodes a body, and drops its cache markers. A list of one text block
// becomes its text, since a string has to become such a list to take a marker.
func withoutMarkers(t *testing.T, body []byte) any {
	var strip func(any) any
	strip = func(value any) any {
		switch v := value.(type) {
		case map[string]any:
			delete(v, "cache_control")
			delete(v, "prompt_cache_breakpoint")
			for key := range v {
				v[key] = strip(v[key])
			}
		case []any:
			for i := range v {
				v[i] = strip(v[i])
			}
			if len(v) != 1 {
				break
			}
			if block, _ := v[0].(map[string]any); len(block) == 2 && (block["type"] == "text" || block["type"] == "input_text") {
				return block["text"]
			}
		}
		return value
	}
	var value any
	must(t, json.Unmarshal(body, &value))
	return strip(value)
}

var filler = regexp.MustCompile(`(Look a thing up before you speak of it\. |All about thing \d+\. )+`)

// brief returns a body without the text that is only there for its size.
func brief(body []byte) []byte { return filler.ReplaceAll(body, []byte("…")) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
