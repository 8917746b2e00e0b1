// Package anthropic sends compiled requests through Anthropic's official SDK.
// Copy it into your host.
//
// The SDK keeps its work: credentials, retries and middleware. Its
// parameter types are bypassed, so the body arrives byte for byte, and the reply
// is read from its raw JSON, so that nothing the SDK does not know is lost.
//
// With the SDK's option for Bedrock or Vertex, or its Foundry client's Options,
// compile for anthropic.Bedrock, anthropic.Vertex or anthropic.Foundry. A request
// for anthropic.Model would carry an API version that the first two do not take.
package anthropic

import (
	"context"
	"io"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/wire"
)

// Send sends a request that was compiled without [prompt.Stream]. The SDK cannot
// see its max_tokens, so it will not warn of a reply too long to wait for.
func Send(ctx context.Context, client *sdk.Client, req *prompt.Request) (wire.Reply, error) {
	message, err := client.Messages.New(ctx, sdk.MessageNewParams{}, options(req)...)
	if err != nil {
		return wire.Reply{}, err
	}
	return req.Accept([]byte(message.RawJSON()))
}

// Stream sends a request that was compiled with [prompt.Stream], and calls show
// with each piece of text, thinking or call. If the stream breaks off, it returns an
// error together with the blocks that were complete.
func Stream(ctx context.Context, client *sdk.Client, req *prompt.Request, show func(wire.Delta)) (wire.Reply, error) {
	acc, err := req.NewAccumulator()
	if err != nil {
		return wire.Reply{}, err
	}
	stream := client.Messages.NewStreaming(ctx, sdk.MessageNewParams{}, options(req)...)
	defer stream.Close()
	for stream.Next() {
		event := stream.Current()
		deltas, err := acc.Add(event.Type, []byte(event.RawJSON()))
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
	if req.Header.Get("Anthropic-Version") == "" {
		// The SDK's options for Bedrock and Vertex move this from the body to the path.
		opts = append(opts, option.WithJSONSet("model", req.Model().ID))
	}
	for name, values := range req.Header {
		set := option.WithHeader
		if name == "Anthropic-Beta" {
			set = option.WithHeaderAdd // the client's own betas stay
		}
		opts = append(opts, set(name, strings.Join(values, ",")))
	}
	return opts
}
