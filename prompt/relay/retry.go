package relay

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/stet/stet/prompt/wire"
)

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
