package transport

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"sync"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/framing"
	"github.com/stet/stet/prompt/wire"
)

// follow arranges for the reply to be read as the host reads it. The reply is stored
// before the host has its last bytes, so that the next request finds it.
func (x *exchange) follow(sent *attempt, resp *http.Response) {
	a := &answer{exchange: x, sent: sent, status: resp.StatusCode, encoding: encodingOf(resp)}
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	isStream := x.streamed || mediaType == "text/event-stream" || mediaType == "application/vnd.amazon.eventstream"
	// A whole reply of unknown length may begin with blank lines that keep the connection
	// alive. Only a reply to be stored is worth holding those back.
	trickles := resp.ContentLength < 0 && !x.stores()

	if a.succeeded() && a.encoding == "gzip" && x.needsPlainReply(sent) {
		resp.Body = readCloser{&decompressor{source: resp.Body}, resp.Body}
		resp.Header.Del("Content-Encoding")
		resp.Uncompressed = true
		forgetLength(resp)
		a.encoding = ""
	}
	if a.succeeded() && !sent.renames.isEmpty() {
		resp.Body = readCloser{newRenamer(resp.Body, sent), resp.Body}
		forgetLength(resp)
	}
	if a.succeeded() && (isStream || trickles) {
		a.source = resp.Body
		resp.Body = a
	} else {
		body, err := readWhole(&resp.Body, resp.ContentLength)
		a.kept, a.err = []byte(body), err
		a.finish()
	}
}

func (x *exchange) stores() bool { return x.thread != nil && x.thread.open }

// needsPlainReply reports whether the reply must be read or changed, and not only observed.
func (x *exchange) needsPlainReply(sent *attempt) bool { return x.stores() || !sent.renames.isEmpty() }

func encodingOf(resp *http.Response) string {
	return strings.ToLower(resp.Header.Get("Content-Encoding"))
}

func forgetLength(resp *http.Response) {
	resp.ContentLength = -1
	resp.Header.Del("Content-Length")
}

// An answer is a response. If that is passed on as it comes, the answer is also
// its body, and keeps a copy of what is read.
type answer struct {
	*exchange
	sent     *attempt
	status   int
	encoding string
	source   io.ReadCloser

	mu   sync.Mutex // Close may be called during a Read
	kept []byte
	// scanned counts the bytes of kept that have been searched for the stream's last event.
	scanned int
	// err says why kept is of no use.
	err error
	// cut says that reading failed, or that the host closed the body before its end.
	cut      bool
	finished bool
}

func (a *answer) succeeded() bool { return a.status/100 == 2 }

func (a *answer) Read(p []byte) (int, error) {
	n, err := a.source.Read(p)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.finished {
		return n, err
	}
	a.kept = append(a.kept, p[:n]...)
	a.cut = err != nil && !errors.Is(err, io.EOF)
	if len(a.kept) > maxBodyBytes {
		a.err = fmt.Errorf("it has over %d bytes", maxBodyBytes)
	}
	if err != nil || a.err != nil || bytes.IndexByte(p[:n], '\n') >= 0 && a.hasLastEvent() {
		a.finish()
	}
	return n, err
}

func (a *answer) Close() error {
	err := a.source.Close()
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.finished {
		a.cut = true
		a.finish()
	}
	return err
}

// hasLastEvent searches the new lines for the event that ends the stream, since
// many clients stop there, and neither read on nor close the body.
func (a *answer) hasLastEvent() bool {
	for {
		line, _, complete := bytes.Cut(a.kept[a.scanned:], []byte("\n"))
		if !complete {
			return false
		}
		a.scanned += len(line) + 1
		data, ok := bytes.CutPrefix(line, []byte("data:"))
		if ok && a.host.format.EndsStream(jsonx.Value(bytes.TrimSpace(data))) {
			return true
		}
	}
}

// finish stores and reports the reply.
func (a *answer) finish() {
	reply, err := wire.Reply{}, a.err
	if err == nil {
		reply, err = a.decode(a.kept, a.status, a.encoding)
	}
	a.kept = nil
	a.finished = true
	switch {
	case !a.succeeded() || errors.As(err, new(*wire.ProviderError)):
		err = cmp.Or(err, errors.New(http.StatusText(a.status)))
		a.logRefusal(a.status, err)
	case err != nil && !a.cut:
		a.logger.Warn("stet: the reply cannot be read", "reason", err)
	case err != nil || reply.Stop == wire.StopInterrupted:
		a.logger.Info("stet: the reply broke off")
	case a.stores():
		a.storeReply(a.sent, reply)
	}
	a.report(a.sent, a.status, reply, err)
}

func (x *exchange) decode(body []byte, status int, encoding string) (wire.Reply, error) {
	if encoding == "gzip" {
		// A stream that the host left at its last event lacks its checksum, so an error proves nothing.
		body, _ = io.ReadAll(io.LimitReader(&decompressor{source: bytes.NewReader(body)}, maxBodyBytes))
	} else if encoding != "" && encoding != "identity" {
		return wire.Reply{}, fmt.Errorf("its encoding is %q; ask for gzip", encoding)
	}
	reply, err := framing.Read(x.host.format, bytes.NewReader(body), nil)
	if refusal := new(*wire.ProviderError); status/100 != 2 && errors.As(err, refusal) {
		(*refusal).Status = status
	}
	return reply, err
}

// A decompressor reads its source's header only when it is first read, since
// a stream's first bytes may be long in coming.
type decompressor struct{ source, plain io.Reader }

func (d *decompressor) Read(p []byte) (n int, err error) {
	if d.plain == nil {
		if d.plain, err = gzip.NewReader(d.source); err != nil {
			d.plain = failingReader{err}
		}
	}
	return d.plain.Read(p)
}
