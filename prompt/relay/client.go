package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strings"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/wire"
)

// A Client posts compiled requests with net/http. It makes one attempt, and leaves
// retries to the host and timeouts to the context. It is safe for concurrent use.
type Client struct {
	// BaseURL is what a request's Path is added to, as in "https://api.anthropic.com".
	// If it ends with the Path, or with the Path's first segment, such as /v1, that
	// part is not repeated.
	BaseURL string
	// Header is sent with each request. It holds the host's credentials.
	Header http.Header
	// HTTPClient does the sending. The default is [http.DefaultClient]. Redirects could
	// take the credentials to another server, so none is followed unless it has a CheckRedirect.
	HTTPClient *http.Client
}

// A StatusError is an answer whose HTTP status is not one of success.
type StatusError = wire.StatusError

// Send posts req and returns the accepted reply, whose Message has its receipt.
// A refusal gives a [*StatusError]. A streamed answer is read to its end.
func (c Client) Send(ctx context.Context, req *prompt.Request) (wire.Reply, error) {
	return c.Stream(ctx, req, nil)
}

// Stream is like [Client.Send], and calls show with each piece of the reply as it
// comes. Unless req was compiled with [prompt.Stream], the text comes in one piece.
// A stream that breaks off gives an error together with a reply, as
// [prompt.Request.Read] does.
func (c Client) Stream(ctx context.Context, req *prompt.Request, show func(wire.Delta)) (wire.Reply, error) {
	resp, err := c.post(ctx, req)
	if err != nil {
		return wire.Reply{}, fmt.Errorf("relay: %w", err)
	}
	defer resp.Body.Close()
	return req.Read(resp, show)
}

func (c Client) post(ctx context.Context, req *prompt.Request) (*http.Response, error) {
	base := strings.TrimRight(c.BaseURL, "/")
	switch {
	case req == nil:
		return nil, errors.New("the request is nil: check the error from Compile")
	case !strings.Contains(base, "://"):
		return nil, errors.New("the Client needs a BaseURL that begins with https:// or http://")
	}
	base = strings.TrimSuffix(base, req.Path)
	if last := "/" + path.Base(base); strings.HasPrefix(req.Path, last+"/") && strings.Count(base, "/") > 2 {
		base = strings.TrimSuffix(base, last)
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, base+req.Path, bytes.NewReader(req.Body))
	if err != nil {
		return nil, err
	}
	mergeHeader(post.Header, c.Header)
	mergeHeader(post.Header, req.Header)

	client := *http.DefaultClient
	if c.HTTPClient != nil {
		client = *c.HTTPClient
	}
	if client.CheckRedirect == nil {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return client.Do(post)
}

// Retryable reports whether a request that failed with err may succeed if it is sent
// again after a wait: the provider was overloaded, failed or limited the rate, or
// the connection broke. It is false for a refusal, a spent budget or daily quota,
// and a context that has ended. Heed any Retry-After in a [StatusError]'s header.
func Retryable(err error) bool {
	var (
		provider *wire.ProviderError
		status   *StatusError
		lookup   *net.DNSError
		network  *net.OpError
	)
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return false
	case errors.As(err, &status) && status.Header.Get("X-Should-Retry") == "false":
		return false
	case errors.As(err, &provider):
		return provider.Retryable()
	case status != nil: // a gateway's page
		return (&wire.ProviderError{Status: status.StatusCode}).Retryable()
	case errors.As(err, &lookup):
		return !lookup.IsNotFound
	}
	return errors.As(err, &network) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}
