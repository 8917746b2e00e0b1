package relay_test

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/relay"
	"github.com/stet/stet/prompt/wire"
)

const (
	whole   = `{"choices":[{"message":{"content":"Yes."},"finish_reason":"stop"}]}`
	opening = `data: {"choices":[{"delta":{"content":"Ye"}}]}` + "\n\n"
	events  = opening + `data: {"choices":[{"delta":{"content":"s."},"finish_reason":"stop"}]}` + "\n\n"
)

var client = &http.Client{Transport: relay.Transport{}}

func compile(t *testing.T) *prompt.Request {
	t.Helper()
	c, err := prompt.New(openai.Chat("gpt-4o"))
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Anyone there?")}})
	if err != nil {
		t.Fatal(err)
	}
	return req
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	s := httptest.NewServer(handle)
	t.Cleanup(s.Close)
	return s.URL
}

// send returns the answer to a request with the body "own".
func send(ctx context.Context, t *testing.T, method, url string, header http.Header) string {
	t.Helper()
	r, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader("own"))
	if err != nil {
		t.Fatal(err)
	}
	r.Header = header
	resp, err := client.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestTheReplyIsThatOfTheLastAttempt(t *testing.T) {
	for contentType, body := range map[string]string{"application/json": whole, "text/event-stream; charset=utf-8": events} {
		var attempts atomic.Int32
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			switch attempts.Add(1) {
			case 1:
				http.Error(w, `{"error":{"message":"busy"}}`, http.StatusServiceUnavailable)
			case 2:
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprint(w, opening)
			default:
				w.Header().Set("Content-Type", contentType)
				fmt.Fprint(w, body)
			}
		})
		ctx, exchange := relay.Attach(t.Context(), compile(t))
		attempt := func() (wire.Reply, error) {
			send(ctx, t, http.MethodPost, url, nil)
			return exchange.Reply()
		}
		if _, err := exchange.Reply(); err == nil || !strings.Contains(err.Error(), "relay.Transport") {
			t.Errorf("before any attempt: %v", err)
		}
		var refusal *wire.ProviderError
		if _, err := attempt(); !errors.As(err, &refusal) {
			t.Errorf("a refusal gives %v", err)
		}
		if reply, err := attempt(); !errors.Is(err, io.ErrUnexpectedEOF) || reply.Stop != wire.StopInterrupted {
			t.Errorf("a broken stream gives %q, %v", reply.Stop, err)
		}
		reply, err := attempt()
		again, _ := exchange.Reply()
		if err != nil || reply.Message.Text() != "Yes." || reply.Message.Receipt == "" || again.Message.Receipt != reply.Message.Receipt {
			t.Errorf("%s: got %+v, then %+v, and the error %v", contentType, reply, again, err)
		}
	}
}

func TestWhatArrives(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Header["Anthropic-Beta"], r.Header["X-Version"], r.Header["X-Key"], string(body))
	})
	req := compile(t)
	req.Header = http.Header{"Anthropic-Beta": {"b,c"}, "X-Version": {"2"}}
	header := http.Header{"Anthropic-Beta": {"a, b"}, "X-Version": {"1"}, "X-Key": {"dummy"}}
	ctx, _ := relay.Attach(t.Context(), req)
	relayed, own := "[a,b,c] [2] [dummy]"+string(req.Body), "[a, b] [1] [dummy]own"
	for _, c := range []struct{ name, got, want string }{
		{"attached", send(ctx, t, http.MethodPost, url, header), relayed},
		{"redirected", send(ctx, t, http.MethodPost, url+"/moved", header), relayed},
		{"not attached", send(t.Context(), t, http.MethodPost, url, header), own},
		{"not a POST", send(ctx, t, http.MethodPut, url, header), own},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, c.got, c.want)
		}
	}
}

func TestACompressedAnswerIsRead(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		defer z.Close()
		fmt.Fprint(z, whole)
	})
	ctx, exchange := relay.Attach(t.Context(), compile(t))
	send(ctx, t, http.MethodPost, url, http.Header{"Accept-Encoding": {"gzip"}})
	if reply, err := exchange.Reply(); err != nil || reply.Message.Text() != "Yes." {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestARequestForAnAccessTokenGetsNoPrompt(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	ctx, _ := relay.Attach(t.Context(), compile(t))
	if got := send(ctx, t, http.MethodPost, url, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}); got != "own" {
		t.Errorf("the token's server got %s", got)
	}
}
