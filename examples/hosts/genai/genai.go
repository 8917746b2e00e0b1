// Package genai sends compiled requests through Google's official SDK, to the
// Gemini API or to Vertex AI. Copy it into your host.
//
// The SDK keeps its work: credentials, endpoints and retries. But it
// takes no encoded body and keeps no raw reply, and its own decoding drops unknown
// fields and rounds large numbers. So the bytes are exchanged below it, by
// package relay.
//
// A request's Path is not used. The SDK's default for the Gemini API is v1, so
// set HTTPOptions.APIVersion to "v1beta" for features that are only there.
package genai

import (
	"context"

	sdk "google.golang.org/genai"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/relay"
	"github.com/stet/stet/prompt/wire"
)

// A Client is the SDK's client, which works as usual, with two more methods.
type Client struct{ *sdk.Client }

// NewClient is like the SDK's. It does not change config.HTTPClient.
func NewClient(ctx context.Context, config sdk.ClientConfig) (*Client, error) {
	if config.HTTPClient != nil {
		own := *config.HTTPClient
		config.HTTPClient = &own
	}
	client, err := sdk.NewClient(ctx, &config)
	if err != nil {
		return nil, err
	}
	// Only now, since for Vertex AI the SDK makes an HTTP client that holds the credentials.
	web := client.ClientConfig().HTTPClient
	web.Transport = relay.Transport{Base: web.Transport}
	return &Client{client}, nil
}

// Send sends a request and waits for the whole reply.
func (c *Client) Send(ctx context.Context, req *prompt.Request) (wire.Reply, error) {
	ctx, exchange := relay.Attach(ctx, req)
	if _, err := c.Models.GenerateContent(ctx, req.Model().ID, nil, config()); err != nil {
		return wire.Reply{}, err
	}
	return exchange.Reply()
}

// Stream sends a request and calls show with each piece of text or thinking. If the
// stream breaks off, it returns an error together with the blocks that were complete.
func (c *Client) Stream(ctx context.Context, req *prompt.Request, show func(wire.Delta)) (wire.Reply, error) {
	ctx, exchange := relay.Attach(ctx, req)
	for chunk, err := range c.Models.GenerateContentStream(ctx, req.Model().ID, nil, config()) {
		if err != nil {
			partial, _ := exchange.Reply() // the SDK's error says more
			return partial, err
		}
		if len(chunk.Candidates) == 0 || chunk.Candidates[0].Content == nil {
			continue
		}
		for _, part := range chunk.Candidates[0].Content.Parts {
			if part.Text != "" && part.Thought {
				show(wire.Delta{Thinking: part.Text})
			} else if part.Text != "" {
				show(wire.Delta{Text: part.Text})
			}
		}
	}
	return exchange.Reply()
}

// The SDK would continue a reply by adding a token to its own body, which is not sent.
func config() *sdk.GenerateContentConfig {
	return &sdk.GenerateContentConfig{AutomaticContinuation: sdk.Ptr(false)}
}
