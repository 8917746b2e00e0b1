package relay

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/wire"
)

// Limits on a body that is read whole.
const (
	maxReplyBytes = 128 << 20
	maxErrorBytes = 1 << 20
)

// A Client posts compiled requests with net/http. It makes one attempt, and leaves
// retries to the host and timeouts to the context. It is safe for concurrent use.
type Client struct {
	// BaseURL is what a request's Path is added to, as in "https://api.anthropic.com".
	// If it ends with the segment that the Path begins with, such as /v1, that
	// segment is not repeated.
	BaseURL string
	// Header is sent with each request. It holds the host's credentials.
	Header http.Header
	// HTTPClient does the sending. The default is [http.DefaultClient]. Redirects could
	// take the credentials to another server, so none is followed unless it has a CheckRedirect.
	HTTPClient *http.Client
}

// A StatusError is an answer whose HTTP status is not one of success.
type StatusError struct {
	// StatusCode is the HTTP status, such as 429.
	StatusCode int
	// Header is the answer's header, which may have a Retry-After.
	Header http.Header
	// Err is what the body says. It wraps a [*wire.ProviderError] if the body is the provider's own.
	Err error
}

// Error gives the status and what the body says.
func (e *StatusError) Error() string {
	return fmt.Sprintf("relay: the server answered with status %d: %v", e.StatusCode, e.Err)
}

// Unwrap returns e.Err.
func (e *StatusError) Unwrap() error { return e.Err }

// Send posts req and returns the accepted reply, whose Message has its receipt.
// A refusal gives a [*StatusError]. A streamed answer is read to its end.
func (c Client) Send(ctx context.Context, req *prompt.Request) (wire.Reply, error) {
	return c.Stream(ctx, req, nil)
}

// Stream is like [Client.Send], and calls show with each piece of the reply as it
// comes. Unless req was compiled with [prompt.Stream], the text comes in one piece.
// A stream that breaks off gives an error together with a reply, as
// [prompt.Request.AcceptStream] does.
func (c Client) Stream(ctx context.Context, req *prompt.Request, show func(wire.Delta)) (wire.Reply, error) {
	resp, err := c.post(ctx, req)
	if err != nil {
		return wire.Reply{}, fmt.Errorf("relay: %w", err)
	}
	defer resp.Body.Close()

	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	body := bufio.NewReader(resp.Body)
	switch {
	case resp.StatusCode/100 != 2:
		return wire.Reply{}, refusal(req, resp)
	case mediaType == "text/event-stream" || mediaType == "application/vnd.amazon.eventstream" || beginsWithEvent(body):
		return req.AcceptStream(body, show)
	}
	data, err := io.ReadAll(io.LimitReader(body, maxReplyBytes+1))
	if err != nil {
		return wire.Reply{}, fmt.Errorf("relay: reading the reply: %w", err)
	}
	if len(data) > maxReplyBytes {
		return wire.Reply{}, fmt.Errorf("relay: the reply is over the limit of %d bytes", maxReplyBytes)
	}
	reply, err := req.Accept(data)
	if text := reply.Message.Text(); show != nil && text != "" {
		show(wire.Delta{Text: text})
	}
	return reply, err
}

func (c Client) post(ctx context.Context, req *prompt.Request) (*http.Response, error) {
	base := strings.TrimRight(c.BaseURL, "/")
	switch {
	case req == nil:
		return nil, errors.New("the request is nil: check the error from Compile")
	case !strings.Contains(base, "://"):
		return nil, errors.New("the Client needs a BaseURL that begins with https:// or http://")
	}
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

func refusal(req *prompt.Request, resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status matters more than a cut body
	_, err := req.Accept(body)
	var providers *wire.ProviderError
	if !errors.As(err, &providers) {
		err = fmt.Errorf("its body begins %.200q", body)
	}
	return &StatusError{StatusCode: resp.StatusCode, Header: resp.Header, Err: err}
}

// beginsWithEvent recognises server-sent events that have some other content type.
func beginsWithEvent(body *bufio.Reader) bool {
	start, _ := body.Peek(len("event:"))
	return bytes.HasPrefix(start, []byte("event:")) || bytes.HasPrefix(start, []byte("data:"))
}
