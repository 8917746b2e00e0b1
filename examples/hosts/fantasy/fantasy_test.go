package fantasy_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"

	host "github.com/stet/stet/examples/hosts/fantasy"
	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/examples/hosts/internal/scenario"
	"github.com/stet/stet/prompt/relay"
)

func boot(t *testing.T, s *scenario.Scenario) fantasy.Agent {
	compiler, modules := s.Boot(t)
	client := &http.Client{Transport: relay.Transport{Base: s.Client().Transport}}
	provider, err := anthropic.New(anthropic.WithBaseURL(s.URL), anthropic.WithAPIKey("dummy"), anthropic.WithHTTPClient(client))
	if err != nil {
		t.Fatal(err)
	}
	inner, err := provider.LanguageModel(t.Context(), compiler.Model().ID)
	if err != nil {
		t.Fatal(err)
	}
	type args struct {
		ID int64 `json:"id"`
	}
	lookup := fantasy.NewAgentTool("lookup", "Looks a thing up.", func(context.Context, args, fantasy.ToolCall) (fantasy.ToolResponse, error) {
		return fantasy.NewTextResponse(scenario.Found), nil
	})
	return fantasy.NewAgent(host.Model{LanguageModel: inner, Compiler: compiler, Modules: modules},
		fantasy.WithSystemPrompt(scenario.System), fantasy.WithTools(lookup), fantasy.WithMaxOutputTokens(777))
}

// run returns the messages that the agent adds to msgs, and the text that it shows.
func run(ctx context.Context, agent fantasy.Agent, stream bool, msgs []fantasy.Message) (added []fantasy.Message, shown string, err error) {
	var result *fantasy.AgentResult
	if stream {
		result, err = agent.Stream(ctx, fantasy.AgentStreamCall{Messages: msgs, OnTextDelta: func(_, text string) error {
			shown += text
			return nil
		}})
	} else {
		result, err = agent.Generate(ctx, fantasy.AgentCall{Messages: msgs})
	}
	if err != nil {
		return nil, "", err
	}
	for _, step := range result.Steps {
		added = append(added, step.Messages...)
		for _, content := range step.Content {
			if text, ok := content.(fantasy.TextContent); ok && !stream {
				shown += text.Text
			}
		}
	}
	return added, shown, nil
}

func bothWays(t *testing.T, test func(t *testing.T, stream bool)) {
	t.Run("whole", func(t *testing.T) { test(t, false) })
	t.Run("streamed", func(t *testing.T) { test(t, true) })
}

func TestEveryRequestExtendsTheLastAcrossARestart(t *testing.T) {
	bothWays(t, func(t *testing.T, stream bool) {
		s := scenario.Start(t, stream)
		stored, shown := []byte("[]"), ""
		for _, question := range []string{scenario.First, scenario.Second} {
			var msgs []fantasy.Message
			if err := json.Unmarshal(stored, &msgs); err != nil {
				t.Fatal(err)
			}
			msgs = append(msgs, fantasy.NewUserMessage(question))
			added, text, err := run(t.Context(), boot(t, s), stream, msgs)
			if err != nil {
				t.Fatal(err)
			}
			shown += text
			if stored, err = json.Marshal(append(msgs, added...)); err != nil {
				t.Fatal(err)
			}
		}
		s.Check(t)
		if shown != scenario.Shown {
			t.Errorf("the host was shown %q, want %q", shown, scenario.Shown)
		}
		if r := s.Requests()[0]; r.Header.Get("X-Api-Key") != "dummy" || !strings.Contains(string(r.Body), `"max_tokens":777`) {
			t.Errorf("the key or the output limit is missing: %v\n%s", r.Header, r.Body)
		}
	})
}

func TestAFailureIsStillFantasysOwnError(t *testing.T) {
	bothWays(t, func(t *testing.T, stream bool) {
		refusal := loopback.JSON(`{"type":"error","error":{"type":"invalid_request_error","message":"No."}}`)
		refusal.Status = http.StatusBadRequest
		s := &scenario.Scenario{Server: loopback.Start(t, refusal)}
		_, _, err := run(t.Context(), boot(t, s), stream, []fantasy.Message{fantasy.NewUserMessage(scenario.First)})
		var refused *fantasy.ProviderError
		if !errors.As(err, &refused) || refused.StatusCode != http.StatusBadRequest || len(s.Requests()) != 1 {
			t.Errorf("got the error %v after %d requests", err, len(s.Requests()))
		}
	})
}

func TestASettingThatWouldBeLostIsRefused(t *testing.T) {
	_, err := boot(t, scenario.Start(t, false)).Generate(t.Context(), fantasy.AgentCall{Prompt: scenario.First, Temperature: new(0.2)})
	if err == nil || !strings.Contains(err.Error(), "prompt.Extra") {
		t.Errorf("got the error %v", err)
	}
}

func TestEachKindOfPartArrives(t *testing.T) {
	const pdf = "JVBERi0xLjQ="
	result := func(id string, output fantasy.ToolResultOutputContent) fantasy.MessagePart {
		return fantasy.ToolResultPart{ToolCallID: id, Output: output}
	}
	s := scenario.Start(t, false)
	_, err := boot(t, s).Generate(t.Context(), fantasy.AgentCall{
		ToolChoice: new(fantasy.ToolChoiceNone), StopWhen: []fantasy.StopCondition{fantasy.StepCountIs(1)},
		Messages: []fantasy.Message{
			fantasy.NewUserMessage("Read this.", fantasy.FilePart{Filename: "a.pdf", MediaType: "application/pdf", Data: []byte("%PDF-1.4")}),
			{Role: fantasy.MessageRoleAssistant, Content: []fantasy.MessagePart{
				fantasy.ToolCallPart{ToolCallID: "a", ToolName: "lookup", Input: "{}"},
				fantasy.ToolCallPart{ToolCallID: "b", ToolName: "lookup", Input: "{}"},
			}},
			{Role: fantasy.MessageRoleTool, Content: []fantasy.MessagePart{
				result("a", fantasy.ToolResultOutputContentError{Error: errors.New("not there")}),
				result("b", fantasy.ToolResultOutputContentMedia{MediaType: "application/pdf", Data: pdf}),
			}},
			fantasy.NewSystemMessage("Be brief."),
			fantasy.NewUserMessage("Well?"),
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	body := string(s.Requests()[0].Body)
	for part, want := range map[string]int{pdf: 2, "not there": 1, `"is_error":true`: 1, "Be brief.": 1, `"tool_choice":{"type":"none"}`: 1} {
		if got := strings.Count(body, part); got != want {
			t.Errorf("the request has %s %d times, want %d:\n%s", part, got, want, body)
		}
	}
}
