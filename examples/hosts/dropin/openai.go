package dropin

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
)

func (a Agent) openAIClient() sdk.Client {
	return sdk.NewClient(
		option.WithBaseURL(a.URL+"/v1"), option.WithAPIKey(a.Key),
		option.WithHTTPClient(a.Client), // the one line
	)
}

// OpenAIChat chats through Chat Completions. OpenAI's SDK leaves the loop to its user.
// Its ToParam drops the reasoning of a compatible server, such as DeepSeek.
func (a Agent) OpenAIChat(context.Context) (Chat, error) {
	client := a.openAIClient()
	lookup := sdk.FunctionDefinitionParam{Name: a.Tool, Description: sdk.String(description), Parameters: argumentSchema()}
	params := sdk.ChatCompletionNewParams{
		Model:    a.Model,
		Tools:    []sdk.ChatCompletionToolUnionParam{sdk.ChatCompletionFunctionTool(lookup)},
		Messages: make([]sdk.ChatCompletionMessageParamUnion, 1),
	}
	complete := func(ctx context.Context) (*sdk.ChatCompletion, error) {
		if !a.Stream {
			return client.Chat.Completions.New(ctx, params)
		}
		stream := client.Chat.Completions.NewStreaming(ctx, params)
		defer stream.Close()
		var acc sdk.ChatCompletionAccumulator
		for stream.Next() {
			acc.AddChunk(stream.Current())
		}
		return &acc.ChatCompletion, stream.Err()
	}
	return func(ctx context.Context, question string) (string, error) {
		params.Messages[0] = sdk.SystemMessage(a.System())
		params.Messages = append(params.Messages, sdk.UserMessage(question))
		for {
			completion, err := complete(ctx)
			if err != nil {
				return "", err
			}
			if len(completion.Choices) == 0 {
				return "", errors.New("the reply has no choices")
			}
			reply := completion.Choices[0].Message
			params.Messages = append(params.Messages, reply.ToParam())
			if len(reply.ToolCalls) == 0 {
				return reply.Content, nil
			}
			for _, call := range reply.ToolCalls {
				params.Messages = append(params.Messages, sdk.ToolMessage(a.call(call.Function.Name, call.Function.Arguments), call.ID))
			}
		}
	}, nil
}

// OpenAIResponses chats through Responses, and keeps the conversation itself.
func (a Agent) OpenAIResponses(context.Context) (Chat, error) {
	client := a.openAIClient()
	params := responses.ResponseNewParams{
		Model:   a.Model,
		Tools:   []responses.ToolUnionParam{responses.ToolParamOfFunction(a.Tool, argumentSchema(), false)},
		Store:   sdk.Bool(false),
		Include: []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
	}
	add := func(item responses.ResponseInputItemUnionParam) {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, item)
	}
	respond := func(ctx context.Context) (*responses.Response, error) {
		if !a.Stream {
			return client.Responses.New(ctx, params)
		}
		stream := client.Responses.NewStreaming(ctx, params)
		defer stream.Close()
		for stream.Next() {
			if event := stream.Current(); event.Type == "response.completed" {
				return &event.Response, nil
			}
		}
		return nil, errors.Join(io.ErrUnexpectedEOF, stream.Err())
	}
	return func(ctx context.Context, question string) (string, error) {
		params.Instructions = sdk.String(a.System())
		add(responses.ResponseInputItemParamOfMessage(question, responses.EasyInputMessageRoleUser))
		for {
			response, err := respond(ctx)
			if err != nil {
				return "", err
			}
			var calls []responses.ResponseFunctionToolCall
			for _, item := range response.Output {
				add(param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item.RawJSON())))
				if item.Type == "function_call" {
					calls = append(calls, item.AsFunctionCall())
				}
			}
			if len(calls) == 0 {
				return response.OutputText(), nil
			}
			for _, call := range calls {
				result := responses.ResponseInputItemParamOfFunctionCallOutput(a.call(call.Name, call.Arguments))
				result.OfFunctionCallOutput.CallID = sdk.String(call.CallID)
				add(result)
			}
		}
	}, nil
}
