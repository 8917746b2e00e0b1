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
	"github.com/stet/stet/prompt/transport"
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

// refuse answers as a provider does that finds a request invalid.
func refuse(message string) *http.Response {
	body := `{"type":"error","error":{"type":"invalid_request_error","message":` + string(jsonx.Quote(message)) + "}}"
	return respond(http.StatusBadRequest, "application/json", strings.NewReader(body))
}

// A checker is a provider that refuses what Check finds, naming the first fault, and passes the rest to next.
type checker struct {
	t     testing.TB
	model wire.Model // if it is not the one that a request names
	next  http.RoundTripper
	// vague has it say nothing about the fault.
	vague bool
	// sent has every body.
	sent []string
}

func (c *checker) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	c.sent = append(c.sent, string(body))
	model := c.model
	if model.Format == nil {
		model = modelOf(c.t, r.URL.EscapedPath(), body)
	}
	findings, err := model.Format.(wire.Checker).Check(body, model)
	switch {
	case err != nil, len(findings) > 0 && c.vague:
		return refuse("Bad request."), nil
	case len(findings) > 0:
		return refuse(findings[0].Path + ": this is wrong"), nil
	case c.next == nil:
		return respond(http.StatusOK, "application/json", strings.NewReader("{}")), nil
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return c.next.RoundTrip(r)
}

func (c *checker) last() string { return c.sent[len(c.sent)-1] }

// statusOf sends a body, and returns the status that the host gets.
func statusOf(t testing.TB, ctx context.Context, tr http.RoundTripper, path, body string) int {
	t.Helper()
	resp, err := tr.RoundTrip(newPost(t, ctx, path, body))
	must(t, err)
	defer resp.Body.Close()
	return resp.StatusCode
}

// pathOf returns a path that takes a model's requests.
func pathOf(t testing.TB, model wire.Model) string {
	t.Helper()
	path, _ := encode(t, model, "", nil, nil)
	return path
}

// throughChecker returns what a checker for the model is sent for a body, and whether it took the last.
func throughChecker(t testing.TB, model wire.Model, body string, vague bool) (c *checker, accepted bool) {
	t.Helper()
	c = &checker{t: t, model: model, vague: vague}
	tr := &transport.Transport{Base: c, NoMarkers: true, Logger: quiet, Model: func(wire.Model) wire.Model { return model }}
	return c, statusOf(t, t.Context(), tr, pathOf(t, model), body) == http.StatusOK
}
