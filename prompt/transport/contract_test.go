package transport_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/transport"
)

// A closeCounter is a body that counts the calls of Close.
type closeCounter struct {
	io.Reader
	closed int
}

func (c *closeCounter) Close() error {
	c.closed++
	return nil
}

// answering returns a provider that records each body, and gives the replies in turn. The last one repeats.
func answering(bodies *[]string, replies ...string) *roundTripper {
	var base roundTripper = func(r *http.Request) (*http.Response, error) {
		defer r.Body.Close()
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		reply := replies[min(len(*bodies), len(replies)-1)]
		*bodies = append(*bodies, string(body))
		return respond(http.StatusOK, "application/json", strings.NewReader(reply)), nil
	}
	return &base
}

func TestRequestIsClosedAndNotChanged(t *testing.T) {
	failing := new(inject.Registry)
	must(t, failing.Add("policy", inject.Func(func(context.Context, inject.Turn) ([]inject.Injection, error) {
		return nil, io.ErrNoProgress
	}), inject.Required()))
	for name, c := range map[string]struct {
		body    io.Reader
		modules *inject.Registry
		err     error
	}{
		"rewritten":        {body: strings.NewReader(askStock)},
		"not JSON":         {body: strings.NewReader("{")},
		"broken off":       {body: iotest.ErrReader(io.ErrUnexpectedEOF), err: io.ErrUnexpectedEOF},
		"a module is down": {body: strings.NewReader(hello), modules: failing, err: io.ErrNoProgress},
	} {
		t.Run(name, func(t *testing.T) {
			body := &closeCounter{Reader: c.body}
			r := newPost(t, transport.WithConversation(t.Context(), "chat"), "/v1/messages", "")
			r.Body = body
			r.Header.Set("Accept-Encoding", "br")
			header := r.Header.Clone()
			tr := &transport.Transport{Base: answering(new([]string), helloReply), Modules: c.modules, Logger: quiet}
			resp, err := tr.RoundTrip(r)
			if err == nil {
				resp.Body.Close()
			}
			if !errors.Is(err, c.err) || body.closed != 1 {
				t.Errorf("got %v, and the body was closed %d times", err, body.closed)
			}
			if r.Body != body || r.ContentLength != 0 || !maps.EqualFunc(r.Header, header, slices.Equal) {
				t.Errorf("the host's request is now %+v", r)
			}
		})
	}
}

// net/http sends any other empty body in chunks, with no Content-Length.
func TestEmptyBodyStaysEmpty(t *testing.T) {
	var base roundTripper = func(r *http.Request) (*http.Response, error) {
		if r.Body != http.NoBody {
			t.Errorf("the body is a %T", r.Body)
		}
		return respond(http.StatusBadRequest, "text/plain", http.NoBody), nil
	}
	post(t, t.Context(), &transport.Transport{Base: &base, ObserveOnly: true, Logger: quiet}, "/v1/messages", "")
}

func TestSignedBodyIsNotChanged(t *testing.T) {
	for _, c := range []struct {
		header, value string
		signed        bool
	}{
		{"Authorization", "AWS4-ECDSA-P256-SHA256 Credential=a", true},
		{"Authorization", "HMAC-SHA256 Credential=a", true},
		{"Authorization", "TC3-HMAC-SHA256 Credential=a", true},
		{"Authorization", `Signature version="1",headers="x-content-sha256"`, true},
		{"Repr-Digest", "sha-256=:YQ==:", true},
		{"Authorization", "Bearer HMAC-Signature", false},
	} {
		var bodies []string
		r := newPost(t, t.Context(), "/v1/messages", hello)
		r.Header.Set(c.header, c.value)
		send(t, &transport.Transport{Base: answering(&bodies, helloReply), Logger: quiet}, r)
		if (bodies[0] == hello) != c.signed {
			t.Errorf("with %s: %s, the provider got %s", c.header, c.value, bodies[0])
		}
	}
}

// A hookedStore is empty, and runs a function in each call.
type hookedStore struct{ onLoad, onAppend func() }

func (s hookedStore) Load(context.Context, string) ([]string, error) {
	s.onLoad()
	return nil, nil
}

func (s hookedStore) Append(context.Context, string, string) error {
	s.onAppend()
	return nil
}

func TestStoreThatPanicsFailsOpen(t *testing.T) {
	works, panics := func() {}, func() { panic("no connection") }
	for _, store := range []hookedStore{{panics, works}, {works, panics}} {
		logs := new(logRecorder)
		tr := &transport.Transport{Base: answering(new([]string), thoughtfulReply), Store: store, Logger: logs.logger()}
		got := post(t, transport.WithConversation(t.Context(), "chat"), tr, "/v1/messages", followUp)
		if got != thoughtfulReply || !strings.Contains(logs.String(), "no connection") {
			t.Errorf("got %s, and logged %s", got, logs)
		}
	}
}

func TestStoreThatIgnoresItsContextFailsOpen(t *testing.T) {
	ctx, cancel := context.WithCancel(transport.WithConversation(t.Context(), "chat"))
	defer cancel()
	hangs := func() {
		cancel() // as the time limit would
		<-t.Context().Done()
	}
	var bodies []string
	tr := &transport.Transport{Base: answering(&bodies, helloReply), Store: hookedStore{onLoad: hangs}, NoMarkers: true, Logger: quiet}
	post(t, ctx, tr, "/v1/messages", followUp)
	if bodies[0] != followUp {
		t.Errorf("sent %s", bodies[0])
	}
}

// Some servers send blank lines until a whole reply is ready, so that the client's idle timer does not run out.
func TestKeepAlivesOfAWholeReplyAreNotHeldBack(t *testing.T) {
	rest := strings.NewReader(helloReply)
	var base roundTripper = func(*http.Request) (*http.Response, error) {
		return respond(http.StatusOK, "application/json", io.MultiReader(strings.NewReader("\n"), rest)), nil
	}
	logs := new(logRecorder)
	resp, err := (&transport.Transport{Base: &base, Logger: logs.logger()}).RoundTrip(newPost(t, t.Context(), "/v1/messages", hello))
	must(t, err)
	defer resp.Body.Close()
	if rest.Len() == 0 {
		t.Error("the host got no byte until the reply was complete")
	}
	got, err := io.ReadAll(resp.Body)
	if err != nil || string(got) != "\n"+helloReply || !strings.Contains(logs.String(), "input=7") {
		t.Errorf("got %q, %v, and logged %s", got, err, logs)
	}
}

func TestStreamClosedEarlyIsLoggedAndNotStored(t *testing.T) {
	for events := range 4 {
		var read string
		for _, event := range callEvents("stock")[:events] {
			read += asEvent(event)
		}
		source := &closeCounter{Reader: strings.NewReader(read + asEvent(`{"type":"ping"}`))}
		var base roundTripper = func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: source}, nil
		}
		store, log, logs := new(transport.MemoryStore), new(logRecorder), new(logRecorder)
		tr := &transport.Transport{Base: &base, Store: store, Log: log, Logger: logs.logger()}
		resp, err := tr.RoundTrip(newPost(t, transport.WithConversation(t.Context(), "chat"), "/v1/messages", askStock))
		must(t, err)
		_, err = io.CopyN(io.Discard, resp.Body, int64(len(read)))
		must(t, err)
		must(t, resp.Body.Close())
		if source.closed != 1 || len(stored(t, store)) > 0 || strings.Count(log.String(), "\n") != 1 {
			t.Errorf("after %d events: closed %d times, stored %q, and wrote %s", events, source.closed, stored(t, store), log)
		}
		if !strings.Contains(logs.String(), "broke off") {
			t.Errorf("after %d events, logged %s", events, logs)
		}
	}
}

// Each client of one conversation leaves its stream at another point, while it is being read.
func TestStreamsCancelledTogetherStoreOnlyWholeReplies(t *testing.T) {
	events := callEvents("stock")
	var base roundTripper = func(r *http.Request) (*http.Response, error) {
		n, _ := strconv.Atoi(r.Header.Get("Events"))
		body, w := io.Pipe()
		go func() {
			for _, event := range events[:n] {
				fmt.Fprint(w, asEvent(event))
			}
		}()
		resp := respond(http.StatusOK, "text/event-stream", nil)
		resp.Body = body
		return resp, nil
	}
	var reports atomic.Int32
	store := new(transport.MemoryStore)
	tr := &transport.Transport{Base: &base, Store: store, Logger: quiet, OnReport: func(context.Context, transport.Report) { reports.Add(1) }}
	var wg sync.WaitGroup
	for n := range len(events) + 1 {
		r := newPost(t, transport.WithConversation(t.Context(), "chat"), "/v1/messages", askStock)
		r.Header.Set("Events", strconv.Itoa(n))
		wg.Add(1)
		go func() {
			defer wg.Done()
			resp, err := tr.RoundTrip(r) //nolint:bodyclose // it is closed while it is read
			if err != nil {
				t.Error(err)
				return
			}
			for _, event := range events[:n] {
				_, _ = io.ReadFull(resp.Body, make([]byte, len(asEvent(event))))
			}
			go resp.Body.Close()
			_, _ = io.Copy(io.Discard, resp.Body)
		}()
	}
	wg.Wait()
	if records := stored(t, store); len(records) != 1 || int(reports.Load()) != len(events)+1 {
		t.Errorf("%d reports for %d requests, and the records %q", reports.Load(), len(events)+1, records)
	}
}
