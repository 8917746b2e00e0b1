package dropin

import (
	"context"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"
)

// Anthropic chats through the tool runner of Anthropic's SDK, and sends the whole conversation each time.
func (a Agent) Anthropic(context.Context) (Chat, error) { return a.anthropic(false), nil }

// AnthropicOnThreads leaves the runner's default on, by which Anthropic holds the conversation
// during a tool loop. A request then has only what is new, so there is little for stet to do.
func (a Agent) AnthropicOnThreads(context.Context) (Chat, error) { return a.anthropic(true), nil }

func (a Agent) anthropic(threads bool) Chat {
	client := sdk.NewClient(
		option.WithoutEnvironmentDefaults(), option.WithBaseURL(a.URL), option.WithAPIKey(a.Key),
		option.WithHTTPClient(a.Client), // the one line
	)
	type result = sdk.BetaToolResultBlockParamContentUnion
	// NewBetaToolFromJSONSchema would put the schema's keys in a new order in each request, which breaks the cache.
	schema := sdk.BetaToolInputSchemaParam{Properties: argumentSchema()["properties"], Required: []string{"query"}}
	lookup := toolrunner.NewBetaTool(a.Tool, description, schema, func(_ context.Context, args arguments) (result, error) {
		return result{OfText: &sdk.BetaTextBlockParam{Text: a.Lookup(args.Query)}}, nil
	})
	tools := []sdk.BetaTool{lookup}

	var msgs []sdk.BetaMessageParam
	return func(ctx context.Context, question string) (string, error) {
		params := sdk.BetaToolRunnerParams{DisableThread: !threads, BetaMessageNewParams: sdk.BetaMessageNewParams{
			Model:     a.Model,
			MaxTokens: maxTokens,
			Thinking:  sdk.BetaThinkingConfigParamOfEnabled(thinkingTokens),
			System:    []sdk.BetaTextBlockParam{{Text: a.System()}},
			Messages:  append(msgs, sdk.NewBetaUserMessage(sdk.NewBetaTextBlock(question))),
		}}
		if !a.Stream {
			runner := client.Beta.Messages.NewToolRunner(tools, params)
			last, err := runner.RunToCompletion(ctx)
			if err != nil {
				return "", err
			}
			msgs = runner.Messages()
			return anthropicText(last), nil
		}
		runner := client.Beta.Messages.NewToolRunnerStreaming(tools, params)
		for !runner.IsCompleted() {
			for _, err := range runner.NextStreaming(ctx) {
				if err != nil {
					return "", err
				}
			}
		}
		msgs = runner.Messages()
		return anthropicText(runner.LastMessage()), nil
	}
}

func anthropicText(m *sdk.BetaMessage) string {
	var text string
	for _, block := range m.Content {
		text += block.Text
	}
	return text
}
