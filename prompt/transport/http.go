package transport

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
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

// recognize returns the format of a request to a model, or reports that r is none.
func recognize(r *http.Request) (cacheread.Format, cacheread.Route, bool) {
	if r.Method != http.MethodPost || r.URL == nil || r.Body == nil || r.Body == http.NoBody {
		return nil, cacheread.Route{}, false
	}
	path := strings.TrimSuffix(r.URL.EscapedPath(), "/")
	for _, f := range formats {
		format := f.(cacheread.Format)
		if route, ok := format.Route(r.URL.Hostname(), path); ok {
			return format, route, true
		}
	}
	return nil, cacheread.Route{}, false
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

// takeBody reads r's body, and returns a copy of r that sends the same bytes
// even if there is an error.
func takeBody(r *http.Request) (*http.Request, []byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return r, nil, errors.New("its body is compressed")
	}
	r = r.Clone(r.Context())
	body, rest, err := readBounded(r.Body, r.ContentLength)
	r.Body = rest
	if err == nil {
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	return r, body, err
}

// readBounded reads all of a body, of which size is the expected length or
// negative. The reader that it returns replaces the body, and gives the same
// bytes and error.
func readBounded(body io.ReadCloser, size int64) ([]byte, io.ReadCloser, error) {
	var buf bytes.Buffer
	buf.Grow(int(min(max(size, 0), 4<<20)) + bytes.MinRead)
	_, err := buf.ReadFrom(io.LimitReader(body, maxBodyBytes+1))
	read := bytes.NewReader(buf.Bytes())
	switch {
	case err != nil:
		return nil, readCloser{io.MultiReader(read, failingReader{err}), body}, errors.New("its body broke off")
	case buf.Len() > maxBodyBytes:
		return nil, readCloser{io.MultiReader(read, body), body}, fmt.Errorf("its body has over %d bytes", maxBodyBytes)
	}
	_ = body.Close() // all of it has been read
	return buf.Bytes(), io.NopCloser(read), nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// prepare makes r, which is the Transport's own copy, carry what is to be sent.
func (x *exchange) prepare(r *http.Request, hostBody []byte) {
	if r.Header == nil {
		r.Header = http.Header{}
	}
	if x.needsPlainReply() {
		r.Header.Del("Accept-Encoding") // net/http then asks for an encoding that it can undo
	}
	if x.compiled != nil {
		addHeaders(r.Header, x.compiled.Header)
	}
	if body := x.sent.body; !bytes.Equal(body, hostBody) {
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.ContentLength = int64(len(body))
		r.TransferEncoding = nil
		r.Header.Del("Content-Length")
	}
}

// addHeaders adds what a compiled body needs to the host's headers. The host's
// values stand, and beta flags add up.
func addHeaders(host, needed http.Header) {
	for name := range needed {
		switch have := strings.Join(host.Values(name), ","); {
		case have == "":
			host.Set(name, needed.Get(name))
		case name == "Anthropic-Beta":
			flags := strings.Split(strings.ReplaceAll(have, " ", ""), ",")
			for flag := range strings.SplitSeq(needed.Get(name), ",") {
				if !slices.Contains(flags, flag) {
					flags = append(flags, flag)
				}
			}
			host.Set(name, strings.Join(flags, ","))
		}
	}
}
