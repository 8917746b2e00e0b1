package dropin

import (
	"context"

	"github.com/cloudwego/eino-ext/components/model/claude"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"
)

// Eino chats through eino's agent and its chat model for Claude.
func (a Agent) Eino(ctx context.Context) (Chat, error) {
	model, err := claude.NewChatModel(ctx, &claude.Config{
		BaseURL: &a.URL, APIKey: a.Key, Model: a.Model, MaxTokens: maxTokens,
		AdditionalRequestFields: map[string]any{"thinking": map[string]any{"type": "enabled", "budget_tokens": thinkingTokens}},

		HTTPClient: a.Client, // the one line
	})
	if err != nil {
		return nil, err
	}
	lookup, err := utils.InferTool(a.Tool, description, func(_ context.Context, args arguments) (string, error) {
		return a.Lookup(args.Query), nil
	})
	if err != nil {
		return nil, err
	}
	tools := adk.ToolsConfig{ToolsNodeConfig: compose.ToolsNodeConfig{Tools: []tool.BaseTool{lookup}}}

	var msgs []*schema.Message
	return func(ctx context.Context, question string) (string, error) {
		agent, err := adk.NewChatModelAgent(ctx, &adk.ChatModelAgentConfig{
			Name: "finder", Description: "Finds things.", Instruction: a.System(), Model: model, ToolsConfig: tools,
		})
		if err != nil {
			return "", err
		}
		msgs = append(msgs, schema.UserMessage(question))
		events := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent, EnableStreaming: a.Stream}).Run(ctx, msgs)
		for event, ok := events.Next(); ok; event, ok = events.Next() {
			if event.Err != nil {
				return "", event.Err
			}
			msg, _, err := adk.GetMessage(event)
			if err != nil {
				return "", err
			}
			if msg != nil {
				msgs = append(msgs, msg)
			}
		}
		return msgs[len(msgs)-1].Content, nil
	}, nil
}
