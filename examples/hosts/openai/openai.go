// Package openai sends compiled requests through OpenAI's official SDK, to
// Responses or to Chat Completions. Copy it into your host.
//
// The SDK keeps its work: credentials, retries and middleware. Its
// parameter types are bypassed, so the body arrives byte for byte. Replies are
// read from their raw JSON and not through the SDK's accumulator, which loses
// fields that it does not know, such as a compatible server's reasoning.
//
// For Azure OpenAI, give the client the SDK's azure.WithEndpoint option, and
// compile for a model from openai.Azure.
package openai

import (
	"context"
	"io"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/wire"
)

// SendResponse sends a Responses request that was compiled without [prompt.Stream].
func SendResponse(ctx context.Context, client *sdk.Client, req *prompt.Request) (wire.Reply, error) {
	response, err := client.Responses.New(ctx, responses.ResponseNewParams{}, options(req)...)
	if err != nil {
		return wire.Reply{}, err
	}
	return req.Accept([]byte(response.RawJSON()))
}

// StreamResponse sends a Responses request that was compiled with [prompt.Stream],
// and calls show with each piece of text, thinking or a call. If the stream breaks off,
// it returns an error together with the blocks that were complete.
func StreamResponse(ctx context.Context, client *sdk.Client, req *prompt.Request, show func(wire.Delta)) (wire.Reply, error) {
	return accumulate(req, client.Responses.NewStreaming(ctx, responses.ResponseNewParams{}, options(req)...), show)
}

// SendChat is like [SendResponse], for Chat Completions.
func SendChat(ctx context.Context, client *sdk.Client, req *prompt.Request) (wire.Reply, error) {
	completion, err := client.Chat.Completions.New(ctx, sdk.ChatCompletionNewParams{}, options(req)...)
	if err != nil {
		return wire.Reply{}, err
	}
	return req.Accept([]byte(completion.RawJSON()))
}

// StreamChat is like [StreamResponse], for Chat Completions.
func StreamChat(ctx context.Context, client *sdk.Client, req *prompt.Request, show func(wire.Delta)) (wire.Reply, error) {
	return accumulate(req, client.Chat.Completions.NewStreaming(ctx, sdk.ChatCompletionNewParams{}, options(req)...), show)
}

type event interface{ RawJSON() string }

func accumulate[Event event](req *prompt.Request, stream *ssestream.Stream[Event], show func(wire.Delta)) (wire.Reply, error) {
	defer stream.Close()
	acc, err := req.NewAccumulator()
	if err != nil {
		return wire.Reply{}, err
	}
	for stream.Next() {
		deltas, err := acc.Add("", []byte(stream.Current().RawJSON()))
		if err != nil {
			return acc.Reply(), err
		}
		for _, delta := range deltas {
			show(delta)
		}
	}
	reply := acc.Reply()
	if stream.Err() == nil && reply.Stop == wire.StopInterrupted {
		return reply, io.ErrUnexpectedEOF
	}
	return reply, stream.Err()
}

func options(req *prompt.Request) []option.RequestOption {
	// A []byte, unlike a reader, can be retried and streamed.
	opts := []option.RequestOption{option.WithRequestBody("application/json", req.Body)}
	for name, values := range req.Header {
		opts = append(opts, option.WithHeader(name, strings.Join(values, ",")))
	}
	return opts
}
