package dropin

import (
	"context"
	"encoding/json"
	"iter"

	sdk "google.golang.org/genai"
)

// GenAI chats through Google's SDK, whose Chat keeps the history and leaves the calls to its user.
func (a Agent) GenAI(ctx context.Context) (Chat, error) {
	client, err := sdk.NewClient(ctx, &sdk.ClientConfig{
		Backend: sdk.BackendGeminiAPI, APIKey: a.Key, HTTPOptions: sdk.HTTPOptions{BaseURL: a.URL, APIVersion: "v1beta"},
		HTTPClient: a.Client, // the one line
	})
	if err != nil {
		return nil, err
	}
	lookup := &sdk.FunctionDeclaration{Name: a.Tool, Description: description, ParametersJsonSchema: argumentSchema()}
	config := &sdk.GenerateContentConfig{Tools: []*sdk.Tool{{FunctionDeclarations: []*sdk.FunctionDeclaration{lookup}}}}
	chat, err := client.Chats.Create(ctx, a.Model, config, nil)
	if err != nil {
		return nil, err
	}
	send := func(ctx context.Context, parts []*sdk.Part) iter.Seq2[*sdk.GenerateContentResponse, error] {
		if a.Stream {
			return chat.SendStream(ctx, parts...)
		}
		return func(yield func(*sdk.GenerateContentResponse, error) bool) { yield(chat.Send(ctx, parts...)) }
	}
	return func(ctx context.Context, question string) (string, error) {
		config.SystemInstruction = &sdk.Content{Parts: []*sdk.Part{{Text: a.System()}}}
		parts := []*sdk.Part{{Text: question}}
		for {
			var answer string
			var results []*sdk.Part
			for chunk, err := range send(ctx, parts) {
				if err != nil {
					return "", err
				}
				calls := chunk.FunctionCalls()
				if len(calls) == 0 {
					answer += chunk.Text()
				}
				for _, call := range calls {
					args, _ := json.Marshal(call.Args) // they were decoded from JSON
					results = append(results, sdk.NewPartFromFunctionResponse(call.Name, map[string]any{"output": a.call(call.Name, string(args))}))
				}
			}
			if len(results) == 0 {
				return answer, nil
			}
			parts = results
		}
	}, nil
}
