// Package fantasy puts stet under a fantasy agent. Copy it into your host.
//
//	client := &http.Client{Transport: relay.Transport{}}
//	provider, err := anthropic.New(anthropic.WithAPIKey(key), anthropic.WithHTTPClient(client))
//	inner, err := provider.LanguageModel(ctx, compiler.Model().ID)
//	agent := fantasy.NewAgent(Model{LanguageModel: inner, Compiler: compiler, Modules: modules}, fantasy.WithTools(tools...))
//
// fantasy keeps its loop, tools, retries, credentials and callbacks. Its provider
// takes no encoded body, so the bytes are exchanged below it, by package relay.
// That suits Anthropic's own API, but not fantasy's routes to Bedrock and Vertex AI.
//
// Each reply holds its receipt in the provider options of one part, so store the
// messages of each step as you already do. GenerateObject and StreamObject go
// to the provider as before.
//
// To let fantasy build the requests and change one line, see package dropin.
package fantasy

import (
	"context"
	"errors"

	"charm.land/fantasy"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/relay"
)

// A Model is a [fantasy.LanguageModel] whose requests stet compiles.
type Model struct {
	// LanguageModel is from fantasy's Anthropic provider, with a [relay.Transport].
	fantasy.LanguageModel
	// Compiler has all settings but the output limit and the tool choice.
	Compiler *prompt.Compiler
	Modules  *inject.Registry
}

// Generate implements [fantasy.LanguageModel].
func (m Model) Generate(ctx context.Context, call fantasy.Call) (*fantasy.Response, error) {
	ctx, exchange, err := m.begin(ctx, call)
	if err != nil {
		return nil, err
	}
	resp, err := m.LanguageModel.Generate(ctx, fantasy.Call{UserAgent: call.UserAgent, Headers: call.Headers})
	if err != nil {
		return nil, err
	}
	reply, err := exchange.Reply()
	if err != nil {
		return nil, err
	}
	for i, content := range resp.Content {
		switch c := content.(type) {
		case fantasy.TextContent:
			c.ProviderMetadata = withReceipt(c.ProviderMetadata, reply)
			resp.Content[i] = c
		case fantasy.ReasoningContent:
			c.ProviderMetadata = withReceipt(c.ProviderMetadata, reply)
			resp.Content[i] = c
		case fantasy.ToolCallContent:
			c.ProviderMetadata = withReceipt(c.ProviderMetadata, reply)
			resp.Content[i] = c
		default:
			continue
		}
		break
	}
	return resp, nil
}

// Stream implements [fantasy.LanguageModel].
func (m Model) Stream(ctx context.Context, call fantasy.Call) (fantasy.StreamResponse, error) {
	ctx, exchange, err := m.begin(ctx, call, prompt.Stream())
	if err != nil {
		return nil, err
	}
	parts, err := m.LanguageModel.Stream(ctx, fantasy.Call{UserAgent: call.UserAgent, Headers: call.Headers})
	if err != nil {
		return nil, err
	}
	return func(yield func(fantasy.StreamPart) bool) {
		// fantasy stores nothing from the finish, so the end of each block waits
		// for the next part, in case it is the last and has to take the receipt.
		var held *fantasy.StreamPart
		for part := range parts {
			if part.Type == fantasy.StreamPartTypeFinish && held != nil {
				reply, err := exchange.Reply()
				if err != nil {
					yield(fantasy.StreamPart{Type: fantasy.StreamPartTypeError, Error: err})
					return
				}
				held.ProviderMetadata = withReceipt(held.ProviderMetadata, reply)
			}
			if held != nil && !yield(*held) {
				return
			}
			held = nil
			switch part.Type {
			case fantasy.StreamPartTypeTextEnd, fantasy.StreamPartTypeReasoningEnd, fantasy.StreamPartTypeToolCall:
				held = &part
			default:
				if !yield(part) {
					return
				}
			}
		}
	}, nil
}

func (m Model) begin(ctx context.Context, call fantasy.Call, opts ...prompt.Option) (context.Context, *relay.Exchange, error) {
	if call.Temperature != nil || call.TopP != nil || call.TopK != nil || len(call.ProviderOptions) > 0 {
		return nil, nil, errors.New("set sampling and provider options on the compiler, with prompt.Extra or prompt.Effort")
	}
	// fantasy's messages lose unknown blocks and citations, so the receipt carries the reply.
	c, err := m.Compiler.With(append(append(opts, prompt.CarryReplies()), settings(call)...)...)
	if err != nil {
		return nil, nil, err
	}
	in, err := input(call)
	if err != nil {
		return nil, nil, err
	}
	in.Context, err = m.Modules.Gather(ctx, c.Turn("", in))
	if err != nil {
		return nil, nil, err
	}
	req, err := c.Compile(in)
	if err != nil {
		return nil, nil, err
	}
	ctx, exchange := relay.Attach(ctx, req)
	return ctx, exchange, nil
}
