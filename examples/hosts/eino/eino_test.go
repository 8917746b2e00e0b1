package eino_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"

	host "github.com/stet/stet/examples/hosts/eino"
	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/examples/hosts/internal/scenario"
	"github.com/stet/stet/prompt/relay"
)

func chatModel(t *testing.T, s *scenario.Scenario) host.Model {
	compiler, modules := s.Boot(t)
	client := relay.Client{BaseURL: s.URL, HTTPClient: s.Client()}
	return host.Model{Compiler: compiler, Modules: modules, Send: client.Send, SendStream: client.Stream}
}

type checkpoints map[string][]byte

func (c checkpoints) Get(_ context.Context, id string) ([]byte, bool, error) {
	data, ok := c[id]
	return data, ok, nil
}

func (c checkpoints) Set(_ context.Context, id string, data []byte) error {
	c[id] = data
	return nil
}

// boot returns a runner whose tool interrupts it once for each call, as if to ask for approval.
func boot(t *testing.T, s *scenario.Scenario, stream bool, store checkpoints) *adk.Runner {
	type args struct {
		ID int64 `json:"id"`
	}
	lookup, err := utils.InferTool("lookup", "Looks a thing up.", func(ctx context.Context, _ args) (string, error) {
		if resumed, _, _ := tool.GetInterruptState[any](ctx); !resumed {
			return "", tool.Interrupt(ctx, "May I?")
		}
		return scenario.Found, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	agent, err := adk.NewChatModelAgent(t.Context(), &adk.ChatModelAgentConfig{
		Name: "finder", Description: "Finds things.", Instruction: scenario.System, Model: chatModel(t, s),
		ToolsConfig: adk.ToolsConfig{ToolsNodeConfig: compose.ToolsNodeConfig{Tools: []tool.BaseTool{lookup}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return adk.NewRunner(t.Context(), adk.RunnerConfig{Agent: agent, EnableStreaming: stream, CheckPointStore: store})
}

func collect(msgs []*schema.Message, events *adk.AsyncIterator[*adk.AgentEvent]) ([]*schema.Message, error) {
	for event, ok := events.Next(); ok; event, ok = events.Next() {
		if event.Err != nil {
			return nil, event.Err
		}
		if event.Output != nil && event.Output.MessageOutput != nil {
			msg, err := event.Output.MessageOutput.GetMessage()
			if err != nil {
				return nil, err
			}
			msgs = append(msgs, msg)
		}
	}
	return msgs, nil
}

func bothWays(t *testing.T, test func(t *testing.T, stream bool)) {
	t.Run("whole", func(t *testing.T) { test(t, false) })
	t.Run("streamed", func(t *testing.T) { test(t, true) })
}

// The host restarts before every request: within a turn from eino's checkpoint,
// and between turns from its messages as JSON.
func TestEveryRequestExtendsTheLastAcrossRestarts(t *testing.T) {
	bothWays(t, func(t *testing.T, stream bool) {
		s, store, stored := scenario.Start(t, stream), checkpoints{}, []byte("[]")
		var msgs []*schema.Message
		for _, question := range []string{scenario.First, scenario.Second} {
			msgs = nil
			err := json.Unmarshal(stored, &msgs)
			if err != nil {
				t.Fatal(err)
			}
			msgs = append(msgs, schema.UserMessage(question))
			if msgs, err = collect(msgs, boot(t, s, stream, store).Run(t.Context(), msgs, adk.WithCheckPointID(question))); err != nil {
				t.Fatal(err)
			}
			events, err := boot(t, s, stream, store).Resume(t.Context(), question)
			if err != nil {
				t.Fatal(err)
			}
			if msgs, err = collect(msgs, events); err != nil {
				t.Fatal(err)
			}
			if stored, err = json.Marshal(msgs); err != nil {
				t.Fatal(err)
			}
		}
		s.Check(t)
		var shown string
		for _, msg := range msgs {
			if msg.Role == schema.Assistant {
				shown += msg.Content
			}
		}
		if shown != scenario.Shown {
			t.Errorf("the host was shown %q, want %q", shown, scenario.Shown)
		}
	})
}

func TestAFailureReachesTheHost(t *testing.T) {
	bothWays(t, func(t *testing.T, stream bool) {
		s := &scenario.Scenario{Server: loopback.Start(t, loopback.Failure(http.StatusBadRequest))}
		_, err := collect(nil, boot(t, s, stream, checkpoints{}).Query(t.Context(), scenario.First))
		if err == nil || !strings.Contains(err.Error(), "scripted 400") {
			t.Errorf("got the error %v", err)
		}
	})
}

func TestWhatWouldBeLostIsRefused(t *testing.T) {
	m := chatModel(t, scenario.Start(t, false))
	msgs := []*schema.Message{schema.UserMessage(scenario.First)}
	if _, err := m.Generate(t.Context(), msgs, model.WithTemperature(0.2)); err == nil || !strings.Contains(err.Error(), "on the compiler") {
		t.Errorf("a temperature gives the error %v", err)
	}
	msgs[0].UserInputMultiContent = []schema.MessageInputPart{{Type: schema.ChatMessagePartTypeImageURL}}
	if _, err := m.Generate(t.Context(), msgs); err == nil || !strings.Contains(err.Error(), "only text") {
		t.Errorf("an image gives the error %v", err)
	}
}
