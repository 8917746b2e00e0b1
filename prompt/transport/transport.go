package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/wire"
)

// A Transport is an [http.RoundTripper] that observes, repairs and remembers
// requests to language models. The zero Transport is ready to use. It is safe for
// concurrent use, and must not be changed or copied after its first request.
type Transport struct {
	// Base does the sending. The default is [http.DefaultTransport].
	Base http.RoundTripper

	// ObserveOnly passes every request and reply on unchanged, and stores nothing.
	ObserveOnly bool
	// NoMarkers adds no cache markers. The host's own are kept.
	NoMarkers bool

	// Store keeps the replies of named conversations. The default is a
	// [MemoryStore].
	Store Store
	// Modules, if set, are asked for context before each request of a named
	// conversation. If a module that is [inject.Required] fails, so does the
	// request.
	Modules *inject.Registry

	// Model, if set, corrects the model that was looked up by a request's id. Use
	// it for a private alias or a compatible server. The result must have the same format.
	Model func(wire.Model) wire.Model

	// Logger is told of usage, repairs, cache breaks, refusals and requests that
	// went through unchanged. The default is [slog.Default].
	Logger *slog.Logger
	// Log, if set, gets one line of JSON for each request, which "stet explain"
	// reads. It holds the whole prompt as it was sent, so keep it private.
	Log io.Writer

	memory   MemoryStore
	prefixes prefixTable
	logMu    sync.Mutex
}

type conversationKey struct{}

// WithConversation returns a context whose requests belong to the named
// conversation, so that a [Transport] remembers their replies. With an empty
// name, the requests belong to no conversation.
func WithConversation(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, conversationKey{}, name)
}

// An exchange is one request to a model, and what is needed to read its reply.
type exchange struct {
	*Transport
	ctx          context.Context
	logger       *slog.Logger
	started      time.Time
	path         string
	conversation string
	streamed     bool

	// sent starts as the host's request, and is replaced by each change to it.
	sent *request
	// compiled is set if any of sent was compiled.
	compiled *prompt.Request
	renames  renames
	// after is the key of the reply's record, or empty if the reply is not to be stored.
	after string
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	base := cmp.Or(t.Base, http.DefaultTransport)
	format, route, ok := recognize(r)
	if !ok {
		return base.RoundTrip(r)
	}
	x := t.newExchange(r)
	r, body, err := takeBody(r)
	if err == nil {
		x.sent, err = t.readRequest(format, route, body)
	}
	if err != nil {
		x.passedUnchanged(err)
		return base.RoundTrip(r)
	}
	x.logger = x.logger.With("model", x.sent.model.ID)
	x.streamed = route.Stream || x.sent.members["stream"].Bool()

	switch err := x.rewrite(isSigned(r)); {
	case errors.As(err, new(*inject.Error)):
		return nil, fmt.Errorf("transport: %w", err)
	case err != nil:
		x.passedUnchanged(err)
	default:
		x.prepare(r, body)
	}

	resp, err := base.RoundTrip(r)
	if err != nil {
		x.writeRecord(0, nil)
		return nil, err
	}
	x.follow(resp)
	return resp, nil
}

// Repair returns body as t would send it to the model at the given time, with no
// conversation named, and the faults that it repaired. It sends and logs nothing, so it serves
// to estimate savings: pass a log's requests in order. With zero times nothing
// expires. A body that cannot be read is returned as it is.
func (t *Transport) Repair(model wire.Model, body []byte, sent time.Time) ([]byte, []wire.Finding) {
	host, err := newRequest(model, body)
	if err != nil {
		return body, nil
	}
	x := exchange{Transport: t, logger: slog.New(slog.DiscardHandler), started: sent, sent: host}
	repaired := x.repair()
	x.mark()
	return x.sent.body, repaired
}

func (t *Transport) newExchange(r *http.Request) *exchange {
	x := &exchange{Transport: t, ctx: r.Context(), started: time.Now(), path: r.URL.Path}
	x.logger = cmp.Or(t.Logger, slog.Default()).With("path", x.path)
	x.conversation, _ = x.ctx.Value(conversationKey{}).(string)
	if x.conversation != "" {
		x.logger = x.logger.With("conversation", x.conversation)
	}
	return x
}

var errSigned = errors.New("its body is signed, so it can only be observed")

// rewrite decides what to send. After an error that is the host's own request.
func (x *exchange) rewrite(signed bool) (err error) {
	unchanged := *x
	defer func() {
		if cause := recover(); cause != nil {
			*x = unchanged
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if x.ObserveOnly || signed {
		x.observePrefix()
		if x.ObserveOnly {
			return nil
		}
		return errSigned
	}
	if x.conversation == "" || x.sent.outline.Partial {
		x.repair()
	} else if err := x.remember(); err != nil {
		return err
	}
	x.mark()
	return nil
}
