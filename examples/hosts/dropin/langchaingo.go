package dropin

import (
	"context"

	"github.com/tmc/langchaingo/agents"
	"github.com/tmc/langchaingo/chains"
	"github.com/tmc/langchaingo/llms"
	"github.com/tmc/langchaingo/llms/anthropic"
	"github.com/tmc/langchaingo/llms/openai"
	"github.com/tmc/langchaingo/prompts"
	"github.com/tmc/langchaingo/tools"
)

// LangChainExecutor chats through langchaingo's executor and its client for Chat
// Completions. The executor sends a call's bare input in place of its arguments, and
// forgets a question's calls once it has the answer.
func (a Agent) LangChainExecutor(context.Context) (Chat, error) {
	model, err := openai.New(
		openai.WithBaseURL(a.URL+"/v1"), openai.WithToken(a.Key), openai.WithModel(a.Model),
		openai.WithHTTPClient(a.Client), // the one line
	)
	if err != nil {
		return nil, err
	}
	var options []chains.ChainCallOption
	if a.Stream {
		options = append(options, chains.WithStreamingFunc(discardChunk))
	}

	var earlier []prompts.MessageFormatter
	return func(ctx context.Context, question string) (string, error) {
		with := agents.NewOpenAIOption()
		agent := agents.NewOpenAIFunctionsAgent(model, []tools.Tool{langChainTool{a}},
			with.WithSystemMessage(a.System()), with.WithExtraMessages(earlier))
		answer, err := chains.Run(ctx, agents.NewExecutor(agent), question, options...)
		if err != nil {
			return "", err
		}
		earlier = append(earlier, fixedMessages{llms.HumanChatMessage{Content: question}, llms.AIChatMessage{Content: answer}})
		return answer, nil
	}, nil
}

func discardChunk(context.Context, []byte) error { return nil }

type langChainTool struct{ agent Agent }

func (t langChainTool) Name() string        { return t.agent.Tool }
func (t langChainTool) Description() string { return description }

func (t langChainTool) Call(_ context.Context, input string) (string, error) {
	return t.agent.Lookup(input), nil
}

// fixedMessages are part of a prompt, and are not read as templates.
type fixedMessages []llms.ChatMessage

func (m fixedMessages) FormatMessages(map[string]any) ([]llms.ChatMessage, error) { return m, nil }
func (m fixedMessages) GetInputVariables() []string                               { return nil }

// LangChainAnthropic chats through langchaingo's client for Anthropic. The executor
// cannot give that client tools, so the loop is written by hand. langchaingo's
// messages have no place for thinking, which Anthropic needs back.
func (a Agent) LangChainAnthropic(context.Context) (Chat, error) {
	model, err := anthropic.New(
		anthropic.WithBaseURL(a.URL+"/v1"), anthropic.WithToken(a.Key), anthropic.WithModel(a.Model),
		anthropic.WithHTTPClient(a.Client), // the one line
	)
	if err != nil {
		return nil, err
	}
	lookup := &llms.FunctionDefinition{Name: a.Tool, Description: description, Parameters: argumentSchema()}
	options := []llms.CallOption{
		llms.WithTools([]llms.Tool{{Type: "function", Function: lookup}}),
		llms.WithMaxTokens(maxTokens), llms.WithThinkingBudget(thinkingTokens), llms.WithTemperature(1),
	}
	if a.Stream {
		options = append(options, llms.WithStreamingFunc(discardChunk))
	}

	msgs := make([]llms.MessageContent, 1)
	add := func(role llms.ChatMessageType, part llms.ContentPart) {
		msgs = append(msgs, llms.MessageContent{Role: role, Parts: []llms.ContentPart{part}})
	}
	return func(ctx context.Context, question string) (string, error) {
		msgs[0] = llms.TextParts(llms.ChatMessageTypeSystem, a.System())
		add(llms.ChatMessageTypeHuman, llms.TextPart(question))
		for {
			reply, err := model.GenerateContent(ctx, msgs, options...)
			if err != nil {
				return "", err
			}
			var answer string
			var calls []llms.ToolCall
			for _, block := range reply.Choices {
				answer += block.Content
				calls = append(calls, block.ToolCalls...)
			}
			if len(calls) == 0 {
				add(llms.ChatMessageTypeAI, llms.TextPart(answer))
				return answer, nil
			}
			for _, call := range calls {
				result := a.call(call.FunctionCall.Name, call.FunctionCall.Arguments)
				add(llms.ChatMessageTypeAI, call)
				add(llms.ChatMessageTypeTool, llms.ToolCallResponse{ToolCallID: call.ID, Content: result})
			}
		}
	}, nil
}
