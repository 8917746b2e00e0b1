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
	"encoding/json"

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

// Stream sends a request and calls show with each piece of text, thinking or a call.
// If the stream breaks off, it returns an error together with the blocks that were complete.
func (c *Client) Stream(ctx context.Context, req *prompt.Request, show func(wire.Delta)) (wire.Reply, error) {
	preview, err := req.NewAccumulator()
	if err != nil {
		return wire.Reply{}, err
	}
	ctx, exchange := relay.Attach(ctx, req)
	for chunk, err := range c.Models.GenerateContentStream(ctx, req.Model().ID, nil, config()) {
		if err == nil {
			err = showChunk(preview, chunk, show)
		}
		if err != nil {
			partial, _ := exchange.Reply() // err says more
			return partial, err
		}
	}
	return exchange.Reply()
}

// showChunk shows what a chunk adds. The SDK's decoding is good enough for that,
// but not for the reply to store, so match a shown call to the reply's by its Index.
func showChunk(preview wire.Accumulator, chunk *sdk.GenerateContentResponse, show func(wire.Delta)) error {
	data, err := json.Marshal(chunk)
	if err != nil {
		return err
	}
	deltas, err := preview.Add("", data)
	for _, delta := range deltas {
		show(delta)
	}
	return err
}

// The SDK would continue a reply by adding a token to its own body, which is not sent.
// Store a reply that is paused and compile again, as with any provider.
func config() *sdk.GenerateContentConfig {
	return &sdk.GenerateContentConfig{AutomaticContinuation: sdk.Ptr(false)}
}
