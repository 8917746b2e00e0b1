// Package genai sends compiled requests through Google's official SDK, to the
// Gemini API or to Vertex AI. Copy it into your host.
//
// The SDK keeps its work: credentials, endpoints, retries and typed chunks. But it
// takes no encoded body and keeps no raw reply, and its own decoding drops unknown
// fields and rounds large numbers. So the bytes are exchanged below it, in the
// HTTP transport.
//
// A request's Path is not used. The SDK's default for the Gemini API is v1, so
// set HTTPOptions.APIVersion to "v1beta" for features that are only there.
package genai

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"

	sdk "google.golang.org/genai"

	"github.com/stet/stet/prompt"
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
	web.Transport = transport{cmp.Or(web.Transport, http.DefaultTransport)}
	return &Client{client}, nil
}

// Send sends a request and waits for the whole reply.
func (c *Client) Send(ctx context.Context, req *prompt.Request) (wire.Reply, error) {
	ctx, e := begin(ctx, req)
	if _, err := c.Models.GenerateContent(ctx, req.Model().ID, nil, config(req)); err != nil {
		return wire.Reply{}, err
	}
	return req.Accept(e.reply.Bytes())
}

// Stream sends a request and calls show for each chunk. If the stream breaks off,
// it returns an error together with the blocks that were complete.
func (c *Client) Stream(ctx context.Context, req *prompt.Request, show func(*sdk.GenerateContentResponse)) (wire.Reply, error) {
	ctx, e := begin(ctx, req)
	for chunk, err := range c.Models.GenerateContentStream(ctx, req.Model().ID, nil, config(req)) {
		if err != nil {
			partial, _ := req.AcceptStream(&e.reply) // the SDK's error says more
			return partial, err
		}
		show(chunk)
	}
	return req.AcceptStream(&e.reply)
}

func config(req *prompt.Request) *sdk.GenerateContentConfig {
	return &sdk.GenerateContentConfig{
		HTTPOptions: &sdk.HTTPOptions{Headers: req.Header.Clone()},
		// The SDK continues a reply by adding a token to its own body, which is not sent.
		AutomaticContinuation: sdk.Ptr(false),
	}
}

// An exchange travels in the context from a Client's method to its transport.
type exchange struct {
	body  []byte
	reply bytes.Buffer
}

type exchangeKey struct{}

func begin(ctx context.Context, req *prompt.Request) (context.Context, *exchange) {
	e := &exchange{body: req.Body}
	return context.WithValue(ctx, exchangeKey{}, e), e
}

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	e, ok := r.Context().Value(exchangeKey{}).(*exchange)
	if !ok {
		return t.next.RoundTrip(r)
	}
	if r.Body != nil {
		r.Body.Close()
	}
	r = r.Clone(r.Context())
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(e.body)), nil }
	r.Body, _ = r.GetBody()
	r.ContentLength = int64(len(e.body))

	e.reply.Reset() // of an attempt that is being retried
	resp, err := t.next.RoundTrip(r)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(resp.Body, &e.reply), resp.Body}
	}
	return resp, err
}
