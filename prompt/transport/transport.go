package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/aging"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// A Transport is an [http.RoundTripper] that observes, repairs and remembers
// requests to language models. The zero Transport is ready to use. It is safe for
// concurrent use, and must not be changed or copied after its first request.
type Transport struct {
	// Base does the sending. The default is [http.DefaultTransport], or if
	// that is this Transport, the one that the program started with.
	Base http.RoundTripper

	// ObserveOnly passes every request and reply on unchanged, and stores nothing.
	ObserveOnly bool
	// NoMarkers adds no cache markers. The host's own are kept.
	NoMarkers bool

	// Store keeps the replies of named conversations. The default is a
	// [MemoryStore].
	Store Store
	// Modules, if set, are asked for context before each request of a named
	// conversation. Those that are [inject.Required] are asked before every
	// request, and a request that cannot carry their text fails.
	Modules *inject.Registry

	// Model, if set, corrects the model that was looked up by a request's id. Use
	// it for a private alias or a compatible server. The result must have the same format.
	Model func(wire.Model) wire.Model

	// OnReport, if set, is called once for each request to a model, with that
	// request's context, when the reply has ended or the request has failed. It may be
	// called concurrently, and the end of the reply waits for it.
	OnReport func(context.Context, Report)
	// Logger is told of usage, repairs, cache breaks, refusals and requests that
	// went through unchanged. The default is [slog.Default].
	Logger *slog.Logger
	// Log, if set, gets one line of JSON for each request sent, which "stet explain"
	// reads. It holds the whole prompt as it was sent, so keep it private.
	Log io.Writer

	memory   MemoryStore
	prefixes prefixTable
	logMu    sync.Mutex

	mu sync.Mutex
	// learned has the cures that providers have confirmed, by their anchors.
	learned aging.Map[[]cure]
	// hasLearned spares the search while there are none.
	hasLearned atomic.Bool
	// noted has the clients that set their own markers, and the warnings that have been given.
	noted aging.Map[bool]
}

type conversationKey struct{}

// WithConversation returns a context whose requests belong to the named
// conversation, so that a [Transport] remembers their replies. With an empty
// name, the requests belong to no conversation.
func WithConversation(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, conversationKey{}, name)
}

// An exchange is one request of the host's to a model.
type exchange struct {
	*Transport
	request *http.Request
	ctx     context.Context
	logger  *slog.Logger
	started time.Time
	// provider is the host name that the request goes to.
	provider     string
	conversation string
	streamed     bool

	host *request
	// fixed says that the body must go as it is, and marks that it may get markers.
	fixed, marks bool
	// thread and context are what remembering found. Either may be nil.
	thread  *thread
	context *compiledContext
	// requests counts those that have been sent.
	requests int
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL == nil || t.isServed(r.Context()) {
		return t.forward(r)
	}
	to, ok := recognize(r)
	if !ok {
		return t.passOther(r)
	}
	x := &exchange{Transport: t, ctx: r.Context(), started: time.Now(), provider: r.URL.Host}
	x.logger = t.log().With("path", r.URL.Path)
	if x.conversation, _ = x.ctx.Value(conversationKey{}).(string); x.conversation != "" {
		x.logger = x.logger.With("conversation", x.conversation)
	}
	r = r.WithContext(x.ctx) // a copy, whose body can be replaced
	var err error
	if x.host, err = t.readRequest(r, to); err != nil {
		if err := x.giveUp(err); err != nil {
			_ = r.Body.Close() // nothing more is to be read from it
			return nil, err
		}
		return t.forward(r)
	}
	x.request = r
	x.logger = x.logger.With("model", x.host.model.ID)
	x.streamed = to.Stream || x.host.root.Get("stream").Bool()
	x.fixed = t.ObserveOnly || to.compacts

	first, err := x.prepare()
	if err != nil {
		if err := x.giveUp(err); err != nil {
			x.report(nil, 0, wire.Reply{}, err)
			return nil, err
		}
		x.fixed, x.thread, x.context = true, nil, nil
		first = x.asWritten()
	}
	return x.send(first)
}

func (t *Transport) log() *slog.Logger { return cmp.Or(t.Logger, slog.Default()) }

// passOther passes on a request that has no known route. It warns once of each kind that may be for a model.
func (t *Transport) passOther(r *http.Request) (*http.Response, error) {
	r, remedy, sure := unseen(r)
	if sure && t.required(r.Context()) != nil {
		if r.Body != nil {
			_ = r.Body.Close() // it has not been read
		}
		return nil, fmt.Errorf("transport: the request cannot carry the text of a required module: %s", remedy)
	}
	if remedy != "" && t.firstTime(digest.Of(r.URL.Host, path.Base(r.URL.Path), remedy)) {
		t.log().Warn("stet: requests to a model pass unseen", "path", r.URL.Path, "reason", remedy)
	}
	return t.forward(r)
}

// firstTime notes a key, and reports whether it is new.
func (t *Transport) firstTime(key digest.Sum) bool {
	const maxNotes = 1 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	_, noted := t.noted.Get(key)
	t.noted.Age(maxNotes)
	t.noted.Put(key, true, 1)
	return !noted
}

// prepare returns the first attempt.
func (x *exchange) prepare() (first *attempt, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	switch {
	case x.fixed:
		return x.asWritten(), nil
	case isSigned(x.request):
		return nil, errors.New("its body is signed, so it can only be observed")
	case x.host.outline.Foreign != nil:
		return nil, fmt.Errorf("its body is not in the format of its route: %w", x.host.outline.Foreign)
	}
	x.marks = !x.hostChoseNoMarkers(x.request.Header) && !x.NoMarkers
	if err := x.remember(); err != nil {
		return nil, err
	}
	return x.firstAttempt()
}

// giveUp lets a request go as the host wrote it, unless it would then lack a required module's text.
func (x *exchange) giveUp(why error) error {
	if x.required(x.ctx) != nil {
		return fmt.Errorf("transport: the request cannot carry the text of a required module: %w", why)
	}
	x.logger.Warn("stet: the request goes through unchanged", "reason", why)
	return nil
}

// Mark returns body as t would first send it to the model at the given time, with no
// conversation named: with cache markers where they pay. It sends and logs nothing, so it
// serves to estimate savings: pass a log's requests in order. With zero times nothing
// expires. A body that cannot be read is returned as it is.
func (t *Transport) Mark(model wire.Model, body []byte, sent time.Time) []byte {
	text := string(body)
	root, err := parse(text)
	if err != nil {
		return body
	}
	if catalog, ok := model.Format.(wire.Catalog); ok && model.ID == "" {
		model = catalog.Model(cacheread.ModelID(root))
	}
	x := exchange{Transport: t}
	if x.host, err = newRequest(model, text, root); err != nil || x.hostChoseNoMarkers(nil) || t.NoMarkers || x.host.outline.Foreign != nil {
		return body
	}
	reuse, record := t.prefixes.compare(x.host, "", sent)
	record()
	return []byte(x.host.withMarkers(reuse))
}
