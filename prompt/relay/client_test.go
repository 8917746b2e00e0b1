package relay_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/relay"
	"github.com/stet/stet/prompt/wire"
)

const (
	wholeHello = `{"type":"message","role":"assistant","content":[{"type":"text","text":"Hello."}],"stop_reason":"end_turn"}`
	chatStart  = `data: {"choices":[{"index":0,"delta":{"role":"assistant","content":"Hel"}}]}` + "\n\n"
	chatEnd    = `data: {"choices":[{"index":0,"delta":{"content":"lo."},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
)

func ExampleClient() {
	provider := httptest.NewServer(answering(http.StatusOK, "application/json", wholeHello))
	defer provider.Close()
	client := relay.Client{BaseURL: provider.URL, Header: http.Header{"X-Api-Key": {"the host's key"}}}

	compiler, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}
	req, err := compiler.Compile(prompt.Input{History: []history.Message{history.UserText("Hi.")}})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := client.Send(context.Background(), req)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Message.Text(), reply.Message.Receipt != "")
	// Output: Hello. true
}

func answering(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func clientOf(t *testing.T, handler http.HandlerFunc) relay.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return relay.Client{BaseURL: server.URL}
}

func greeting(t *testing.T, model wire.Model, opts ...prompt.Option) *prompt.Request {
	t.Helper()
	compiler, err := prompt.New(model, opts...)
	if err != nil {
		t.Fatal(err)
	}
	req, err := compiler.Compile(prompt.Input{History: []history.Message{history.UserText("Hi.")}})
	if err != nil {
		t.Fatal(err)
	}
	return req
}

// awsEvent returns an event in AWS's binary framing.
func awsEvent(name, payload string) string {
	headers := "\x0b:event-type\x07\x00" + string(rune(len(name))) + name + "\x0d:message-type\x07\x00\x05event"
	frame := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
	frame = append(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame)), headers+payload...)
	return string(binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame)))
}

func TestClientReadsEachKindOfAnswer(t *testing.T) {
	converse := awsEvent("messageStart", `{"role":"assistant"}`) +
		awsEvent("contentBlockDelta", `{"contentBlockIndex":0,"delta":{"text":"Hel"}}`) +
		awsEvent("contentBlockDelta", `{"contentBlockIndex":0,"delta":{"text":"lo."}}`) +
		awsEvent("contentBlockStop", `{"contentBlockIndex":0}`) + awsEvent("messageStop", `{"stopReason":"end_turn"}`)
	const geminiEvent = `data: {"candidates":[{"content":{"role":"model","parts":[{"text":"Hello."}]},"finishReason":"STOP"}]}` + "\n\n"
	for name, tt := range map[string]struct {
		model             wire.Model
		contentType, body string
		pieces            string
	}{
		"whole":              {anthropic.Model("claude-opus-5-5"), "application/json", wholeHello, "Hello.|"},
		"events":             {openai.Chat("gpt-4.1"), "text/event-stream; charset=utf-8", chatStart + chatEnd, "Hel|lo.|"},
		"mislabelled events": {openai.Chat("gpt-4.1"), "text/plain", chatStart + chatEnd, "Hel|lo.|"},
		"query in the path":  {gemini.Model("gemini-3.5-flash"), "text/event-stream", geminiEvent, "Hello.|"},
		"AWS framing":        {bedrock.Model("us.anthropic.claude-sonnet-4-6"), "application/vnd.amazon.eventstream", converse, "Hel|lo.|"},
	} {
		t.Run(name, func(t *testing.T) {
			req := greeting(t, tt.model, prompt.Stream())
			client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); r.RequestURI != req.Path || string(body) != string(req.Body) {
					t.Errorf("got %s at %s", body, r.RequestURI)
				}
				answering(http.StatusOK, tt.contentType, tt.body)(w, r)
			})
			var pieces string
			streamed, err := client.Stream(t.Context(), req, func(d wire.Delta) { pieces += d.Text + "|" })
			if err != nil || pieces != tt.pieces {
				t.Errorf("Stream showed %q, and gave %v", pieces, err)
			}
			sent, err := client.Send(t.Context(), req)
			if err != nil || sent.Message.Text() != "Hello." || sent.Message.Receipt == "" || sent.Message.Receipt != streamed.Message.Receipt {
				t.Errorf("Send = %+v, %v", sent, err)
			}
		})
	}
}

func TestClientShowsPiecesBeforeTheEndAndHeedsItsContext(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		answering(http.StatusOK, "text/event-stream", chatStart)(w, r)
		_ = http.NewResponseController(w).Flush()
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err := client.Stream(ctx, greeting(t, openai.Chat("gpt-4.1"), prompt.Stream()), func(wire.Delta) { cancel() })
	if !errors.Is(err, context.Canceled) || reply.Stop != wire.StopInterrupted {
		t.Errorf("Stream = %+v, %v", reply, err)
	}
}

func TestClientJoinsPathsAndHeaders(t *testing.T) {
	req := greeting(t, anthropic.Model("claude-opus-5-5"))
	req.Header.Set("Anthropic-Beta", "b")
	for suffix, want := range map[string]string{
		"/": "/v1/messages", "/v1/": "/v1/messages", "/v1/messages": "/v1/messages", "/api/v1": "/api/v1/messages", "/x": "/x/v1/messages",
	} {
		client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			h := r.Header
			if r.URL.Path != want || h.Get("X-Api-Key") != "dummy" || h.Get("Anthropic-Beta") != "a,b" || h.Get("Content-Type") != "application/json" {
				t.Errorf("%q: got %s with %v", suffix, r.URL.Path, h)
			}
			answering(http.StatusOK, "application/json", wholeHello)(w, r)
		})
		client.BaseURL += suffix
		client.Header = http.Header{"x-api-key": {"dummy"}, "Anthropic-Beta": {"a"}}
		if _, err := client.Send(t.Context(), req); err != nil {
			t.Error(err)
		}
	}
}

func TestClientReportsRefusals(t *testing.T) {
	for want, body := range map[string]string{
		"Slow down.":  `{"type":"error","error":{"type":"rate_limit_error","message":"Slow down."}}`,
		"<h1>Gateway": "<h1>Gateway</h1>",
		`begins ""`:   "",
		"end_turn":    wholeHello,
	} {
		req := greeting(t, anthropic.Model("claude-opus-5-5"), prompt.Stream())
		_, err := clientOf(t, answering(http.StatusTooManyRequests, "text/event-stream", body)).Send(t.Context(), req)
		var status *relay.StatusError
		if !errors.As(err, &status) || status.StatusCode != http.StatusTooManyRequests || status.Header.Get("Retry-After") != "7" || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the status and %q", err, want)
		}
		var providers *wire.ProviderError
		if errors.As(err, &providers) != (want == "Slow down.") {
			t.Errorf("%v: only the provider's own body is a ProviderError", err)
		}
	}
}

func TestClientFollowsNoRedirect(t *testing.T) {
	other := clientOf(t, func(http.ResponseWriter, *http.Request) { t.Error("the request reached another server") })
	client := clientOf(t, http.RedirectHandler(other.BaseURL, http.StatusTemporaryRedirect).ServeHTTP)
	client.HTTPClient = new(http.Client)
	var status *relay.StatusError
	if _, err := client.Send(t.Context(), greeting(t, openai.Chat("gpt-4.1"))); !errors.As(err, &status) {
		t.Errorf("got %v", err)
	}
}

func TestClientNamesMisuse(t *testing.T) {
	for want, req := range map[string]*prompt.Request{"Compile": nil, "BaseURL": greeting(t, openai.Chat("gpt-4.1"))} {
		if _, err := new(relay.Client).Send(t.Context(), req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestReadTakesAnyFramingWhateverItsContentType(t *testing.T) {
	c, err := prompt.New(anthropic.Model("claude-opus-5-6"))
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hi")}})
	if err != nil {
		t.Fatal(err)
	}
	const (
		whole  = `{"content":[{"type":"text","text":"Hello"}],"stop_reason":"end_turn"}`
		events = `data: {"type":"message_start","message":` + whole + "}\n\n" + `data: {"type":"message_stop"}` + "\n\n"
	)
	read := func(status int, body string) (shown string, reply wire.Reply, err error) {
		resp := &http.Response{
			StatusCode: status, Header: http.Header{"Content-Type": {"text/html"}, "X-Amzn-Errortype": {"ThrottlingException"}},
			Body: io.NopCloser(iotest.OneByteReader(strings.NewReader(body))),
		}
		reply, err = req.Read(resp, func(delta wire.Delta) { shown += delta.Text })
		return shown, reply, err
	}
	for _, body := range []string{whole, "\ufeff\r\n\n" + whole, events, ": wait\n\n" + events, strings.ReplaceAll(events, "\n", "\r")} {
		if shown, reply, err := read(200, body); err != nil || shown != "Hello" || reply.Message.Text() != shown || reply.Message.Receipt == "" {
			t.Errorf("%q shows %q, and gives %+v, %v", body, shown, reply, err)
		}
	}
	for body, brokeOff := range map[string]bool{"": true, ": wait\n\n": true, events[:40]: true, "<html>Sign in</html>": false} {
		if _, _, err := read(200, body); err == nil || errors.Is(err, io.ErrUnexpectedEOF) != brokeOff {
			t.Errorf("%q gives %v", body, err)
		}
	}
	var status *relay.StatusError
	var refusal *wire.ProviderError
	if _, _, err := read(429, `{"message":"Slow down."}`); !errors.As(err, &status) || status.StatusCode != http.StatusTooManyRequests ||
		!errors.As(err, &refusal) || refusal.Type != "ThrottlingException" {
		t.Errorf("got %v", err)
	}
	if _, _, err := read(502, whole); !errors.As(err, &status) {
		t.Errorf("a reply under the status 502 gives %v", err)
	}
}
