package transport_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

var quiet = slog.New(slog.DiscardHandler)

// A roundTripper stands in for the network.
type roundTripper func(*http.Request) (*http.Response, error)

func (f *roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return (*f)(r) }

func respond(status int, mediaType string, body io.Reader) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {mediaType}}, Body: io.NopCloser(body), ContentLength: -1}
}

func newPost(t testing.TB, ctx context.Context, path, body string) *http.Request {
	t.Helper()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1:1"+path, strings.NewReader(body))
	must(t, err)
	return r
}

// post sends a body, and returns that of the answer.
func post(t testing.TB, ctx context.Context, tr http.RoundTripper, path, body string) string {
	t.Helper()
	return send(t, tr, newPost(t, ctx, path, body))
}

func send(t testing.TB, tr http.RoundTripper, r *http.Request) string {
	t.Helper()
	resp, err := tr.RoundTrip(r)
	must(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	must(t, err)
	return string(answer)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// modelOf returns the model that a request is for.
func modelOf(t testing.TB, path string, body []byte) wire.Model {
	t.Helper()
	for _, m := range []wire.Model{anthropic.Model(""), openai.Chat(""), openai.Responses(""), gemini.Model(""), bedrock.Model("")} {
		format := m.Format.(cacheread.Format)
		if route, ok := format.Route("", path); ok {
			return format.Model(cmp.Or(jsonx.Value(body).Get("model").Str(), route.Model))
		}
	}
	t.Fatalf("no format has the path %s", path)
	return wire.Model{}
}

func check(t testing.TB, path string, body []byte) []wire.Finding {
	t.Helper()
	model := modelOf(t, path, body)
	findings, err := model.Format.(wire.Checker).Check(body, model)
	must(t, err)
	return findings
}

// A logRecorder keeps what is logged.
type logRecorder struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (l *logRecorder) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logRecorder) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

func (l *logRecorder) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.String()
}

func (l *logRecorder) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.buf.Reset()
}
