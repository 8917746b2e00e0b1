package dropin

import (
	"context"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
)

// Fantasy chats through fantasy's agent and its provider for Anthropic.
func (a Agent) Fantasy(ctx context.Context) (Chat, error) {
	provider, err := anthropic.New(
		anthropic.WithBaseURL(a.URL), anthropic.WithAPIKey(a.Key),
		anthropic.WithHTTPClient(a.Client), // the one line
	)
	if err != nil {
		return nil, err
	}
	model, err := provider.LanguageModel(ctx, a.Model)
	if err != nil {
		return nil, err
	}
	run := func(_ context.Context, args arguments, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
		return fantasy.NewTextResponse(a.Lookup(args.Query)), nil
	}
	thinking := &anthropic.ProviderOptions{Thinking: &anthropic.ThinkingProviderOption{BudgetTokens: thinkingTokens}}

	var msgs []fantasy.Message
	return func(ctx context.Context, question string) (string, error) {
		agent := fantasy.NewAgent(model,
			fantasy.WithSystemPrompt(a.System()),
			fantasy.WithTools(fantasy.NewAgentTool(a.Tool, description, run)),
			fantasy.WithMaxOutputTokens(maxTokens),
			fantasy.WithProviderOptions(anthropic.NewProviderOptions(thinking)),
		)
		msgs = append(msgs, fantasy.NewUserMessage(question))
		var result *fantasy.AgentResult
		var err error
		if a.Stream {
			result, err = agent.Stream(ctx, fantasy.AgentStreamCall{Messages: msgs})
		} else {
			result, err = agent.Generate(ctx, fantasy.AgentCall{Messages: msgs})
		}
		if err != nil {
			return "", err
		}
		for _, step := range result.Steps {
			msgs = append(msgs, step.Messages...)
		}
		return result.Response.Content.Text(), nil
	}, nil
}
