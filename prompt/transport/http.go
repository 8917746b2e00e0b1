package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// maxBodyBytes is the size of the largest request or reply that is read.
const maxBodyBytes = 64 << 20

var formats = []wire.Format{
	anthropic.Model("").Format,
	openai.Chat("").Format,
	openai.Responses("").Format,
	gemini.Model("").Format,
	bedrock.Model("").Format,
}

// An endpoint is where a request to a model goes.
type endpoint struct {
	format cacheread.Format
	cacheread.Route
	// compacts says that the request asks for a summary, which is billed and is no reply.
	compacts bool
}

// recognize returns the endpoint of a request to a model, or reports that r is none.
func recognize(r *http.Request) (endpoint, bool) {
	if r.Method != http.MethodPost || r.Body == nil || r.Body == http.NoBody {
		return endpoint{}, false
	}
	path, compacts := strings.CutSuffix(strings.TrimSuffix(r.URL.EscapedPath(), "/"), "/compact")
	for _, f := range formats {
		format := f.(cacheread.Format)
		if route, ok := format.Route(r.URL.Hostname(), path); ok {
			return endpoint{format, route, compacts}, true
		}
	}
	return endpoint{}, false
}

var (
	modelSocket = regexp.MustCompile(`/(responses|realtime)/?$|BidiGenerateContent`)
	modelRoute  = regexp.MustCompile(`/v\d\w*/(interactions|completions|messages/batches)/?$|/api/generate$|` +
		`/model/.+/invoke(-with-response-stream)?$|:batchGenerateContent$`)
	// asksNoReply matches the routes that take a prompt or other text, and give no reply.
	asksNoReply = regexp.MustCompile(`(?i)count.?tokens|input_tokens|tokenize|embed|moderations|rerank|cachedContents|/conversations`)
	listOfRoles = regexp.MustCompile(`"(messages|contents|input)"\s*:\s*\[\s*\{`)
)

// unseen says why the Transport cannot serve a request that looks like one to a model, and what
// to do about it. It is sure if the URL alone tells. It returns a request that can still be sent.
func unseen(r *http.Request) (_ *http.Request, remedy string, sure bool) {
	const otherRoute = "its route is not one of Messages, Chat Completions, Responses, generateContent or Converse; have the client use one"
	switch path := r.URL.Path; {
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket") && modelSocket.MatchString(path):
		return r, "it is a WebSocket; turn WebSockets off in the client, so that it uses HTTP", true
	case r.Method != http.MethodPost || r.Body == nil || asksNoReply.MatchString(path):
		return r, "", false
	case modelRoute.MatchString(path):
		return r, otherRoute, true
	case r.ContentLength <= 0 || !strings.Contains(r.Header.Get("Content-Type"), "json"):
		return r, "", false
	}
	r = r.WithContext(r.Context())
	start, _ := peek(&r.Body, r.ContentLength, min(r.ContentLength, 64<<10)) // the Base meets any error
	if strings.Contains(start, `"role"`) && listOfRoles.MatchString(start) {
		return r, otherRoute, false
	}
	return r, "", false
}

// isSigned reports whether changing r's body would break a signature or a checksum.
func isSigned(r *http.Request) bool {
	for _, name := range []string{"Signature", "Content-Digest", "Repr-Digest", "Digest", "Content-Md5", "X-Amz-Content-Sha256"} {
		if r.Header.Get(name) != "" {
			return true
		}
	}
	scheme, _, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	scheme = strings.ToUpper(scheme)
	return strings.HasPrefix(scheme, "AWS4-") || strings.Contains(scheme, "HMAC-") || scheme == "SIGNATURE" ||
		strings.Contains(r.URL.RawQuery, "X-Amz-Signature=")
}

// peek returns the start of a body, of which size is the expected length or negative.
// It leaves a body that gives the same bytes and error.
func peek(body *io.ReadCloser, size, most int64) (string, error) {
	var text strings.Builder
	text.Grow(int(min(max(size, 0), most, 4<<20)))
	_, err := io.CopyBuffer(&text, io.LimitReader(*body, most), make([]byte, 8<<10))
	rest := io.Reader(*body)
	if err != nil {
		rest = failingReader{err}
	}
	*body = readCloser{io.MultiReader(strings.NewReader(text.String()), rest), *body}
	return text.String(), err
}

// readWhole is like peek for all of a body, which it closes if it gets to the end.
func readWhole(body *io.ReadCloser, size int64) (string, error) {
	text, err := peek(body, size, maxBodyBytes+1)
	switch {
	case err != nil:
		return "", errors.New("its body broke off")
	case len(text) > maxBodyBytes:
		return "", fmt.Errorf("its body has over %d bytes", maxBodyBytes)
	}
	_ = (*body).Close()
	*body = io.NopCloser(strings.NewReader(text))
	return text, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// post sends an attempt in place of the host's request.
func (x *exchange) post(a *attempt) (*http.Response, error) {
	r := x.request.Clone(x.request.Context())
	if r.Header == nil {
		r.Header = http.Header{}
	}
	if x.needsPlainReply(a) {
		r.Header.Del("Accept-Encoding") // net/http then asks for an encoding that it can undo
	}
	if x.context != nil {
		addBetaFlags(r.Header, x.context.compiled.Header)
	}
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(a.body)), nil }
	r.Body, _ = r.GetBody()
	if a.body != x.host.text {
		r.ContentLength = int64(len(a.body))
		r.TransferEncoding = nil
		r.Header.Del("Content-Length")
	}
	x.requests++
	resp, err := x.forward(r)
	if err == nil && resp.Body == nil {
		resp.Body = http.NoBody
	}
	return resp, err
}

// addBetaFlags adds those that the context needs to the host's own.
func addBetaFlags(host, needed http.Header) {
	const name = "Anthropic-Beta"
	for flag := range strings.SplitSeq(needed.Get(name), ",") {
		if have := strings.Join(host.Values(name), ","); !strings.Contains(have, flag) {
			host.Set(name, strings.TrimPrefix(have+","+flag, ","))
		}
	}
}

// standard is what http.DefaultTransport was before a host could put a Transport there.
var standard = http.DefaultTransport

// viaDefault is the context key of the Transport that has handed a request to http.DefaultTransport.
type viaDefault struct{}

// isServed reports whether a request has been through a Transport, and lacks no text that t requires.
func (t *Transport) isServed(ctx context.Context) bool {
	outer, ok := ctx.Value(viaDefault{}).(*Transport)
	return ok && (t.required(ctx) == nil || outer.Modules == t.Modules && !outer.ObserveOnly)
}

// forward hands a request to the Base. The default one may be a Transport, or wrap one.
func (t *Transport) forward(r *http.Request) (*http.Response, error) {
	switch {
	case t.Base != nil:
		return t.Base.RoundTrip(r)
	case http.DefaultTransport == http.RoundTripper(t) || r.Context().Value(viaDefault{}) != nil:
		return standard.RoundTrip(r)
	}
	return http.DefaultTransport.RoundTrip(r.WithContext(context.WithValue(r.Context(), viaDefault{}, t)))
}
