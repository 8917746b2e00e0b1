// Package relay sends a compiled request and accepts the answer.
//
// # With net/http
//
// A [Client] needs only the server's address and the host's credentials:
//
//	client := relay.Client{BaseURL: "https://api.anthropic.com", Header: http.Header{"X-Api-Key": {key}}}
//	reply, err := client.Send(ctx, req)
//
// # Through an SDK that takes no encoded body
//
// The SDK keeps its credentials, endpoints, retries and errors, and the bytes are
// exchanged below it. Give it an HTTP client with a [Transport], once. Then, for
// each request:
//
//	ctx, exchange := relay.Attach(ctx, req)
//	_, err := sdk.Generate(ctx, placeholder) // read any stream to its end
//	reply, err := exchange.Reply()
//
// The SDK chooses the URL, so call its method for the request's model and format,
// and a streaming one if the request was compiled with [prompt.Stream].
//
// Use the context for the one call: every POST with it gets the request's body, but
// for a form, such as the SDK's request for an access token. An SDK that signs or
// rewrites its body, as those for Bedrock do, cannot be relayed.
package relay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/wire"
)

// An Exchange is a request and the answer to the latest attempt to send it.
// It comes from [Attach], and is safe for concurrent use.
type Exchange struct {
	request *prompt.Request
	answer  atomic.Pointer[answer]
}

type exchangeKey struct{}

// Attach returns a context with which a [Transport] sends req, and the exchange
// that will hold the answer.
func Attach(ctx context.Context, req *prompt.Request) (context.Context, *Exchange) {
	e := &Exchange{request: req}
	return context.WithValue(ctx, exchangeKey{}, e), e
}

// Reply accepts as much of the latest answer as the SDK has read, as
// [prompt.Request.Accept] does. So the reply has its receipt, and a stream that
// broke off gives an error together with the blocks that were complete.
func (e *Exchange) Reply() (wire.Reply, error) {
	a := e.answer.Load()
	if a == nil {
		return wire.Reply{}, errors.New("relay: no answer has come; " +
			"the SDK needs an HTTP client with a relay.Transport, and the context from relay.Attach")
	}
	return e.request.Accept(a.soFar())
}

// A Transport is an [http.RoundTripper] that sends the request attached to a POST's
// context in place of its body. The request's headers replace those of the same
// name, but Anthropic-Beta values add up. All else passes through unchanged.
type Transport struct {
	// Base does the sending. If it is nil, [http.DefaultTransport] does.
	Base http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	base := cmp.Or(t.Base, http.DefaultTransport)
	e, ok := r.Context().Value(exchangeKey{}).(*Exchange)
	isForm := strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") // as OAuth asks for a token
	if !ok || r.Method != http.MethodPost || isForm {
		return base.RoundTrip(r)
	}
	if r.Body != nil {
		_ = r.Body.Close() // it is not sent
	}
	if e.request == nil {
		return nil, errors.New("relay: the attached request is nil")
	}
	e.answer.Store(nil)
	resp, err := base.RoundTrip(substitute(r, e.request))
	if err != nil {
		return nil, err
	}
	a := &answer{ReadCloser: resp.Body}
	e.answer.Store(a)
	resp.Body = a
	return resp, nil
}

// substitute returns a copy of r with the body and headers of req.
func substitute(r *http.Request, req *prompt.Request) *http.Request {
	// What lies below may make requests of its own, as for an access token.
	r = r.Clone(context.WithValue(r.Context(), exchangeKey{}, nil))
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(req.Body)), nil }
	r.Body = io.NopCloser(bytes.NewReader(req.Body))
	r.ContentLength = int64(len(req.Body))
	if r.Header == nil {
		r.Header = http.Header{}
	}
	r.Header.Del("Content-Length")
	r.Header.Del("Content-Encoding")
	r.Header.Del("Accept-Encoding") // net/http then decompresses the answer itself
	mergeHeader(r.Header, req.Header)
	return r
}

// mergeHeader replaces the values in to with those in from, but Anthropic-Beta values add up.
func mergeHeader(to, from http.Header) {
	for name, values := range from {
		name = http.CanonicalHeaderKey(name)
		if name == "Anthropic-Beta" {
			values = []string{union(slices.Concat(to[name], values))}
		}
		to[name] = slices.Clone(values)
	}
}

// union joins comma-separated lists into one that has each item once.
func union(lists []string) string {
	var items []string
	for item := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return strings.Join(items, ",")
}

// An answer is a response's body that keeps what is read from it.
type answer struct {
	io.ReadCloser

	mu   sync.Mutex
	read []byte
}

func (a *answer) Read(p []byte) (int, error) {
	n, err := a.ReadCloser.Read(p)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.read = append(a.read, p[:n]...)
	return n, err
}

func (a *answer) soFar() []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.read
}
