package transport_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

const (
	hello      = `{"model":"claude-sonnet-4-6","max_tokens":9,"messages":[{"role":"user","content":"hi"}]}`
	helloReply = `{"type":"message","role":"assistant","content":[{"type":"text","text":"Hello!"}],"stop_reason":"end_turn",` +
		`"usage":{"input_tokens":3,"cache_read_input_tokens":4,"output_tokens":2}}`
	thoughtfulReply = `{"type":"message","role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"c2ln"},` +
		`{"type":"text","text":"Hello!"}],"stop_reason":"end_turn"}`
	// followUp comes from a host that has kept only the text of either reply.
	followUp = `{"model":"claude-sonnet-4-6","max_tokens":9,"messages":[{"role":"user","content":"hi"},` +
		`{"role":"assistant","content":"Hello!"},{"role":"user","content":"Well?"}]}`
	// askStock offers a tool whose name every provider refuses.
	askStock = `{"model":"claude-sonnet-4-6","max_tokens":9,"stream":true,"tools":[{"name":"Stock Search",` +
		`"input_schema":{"type":"object"}}],` +
		`"messages":[{"role":"user","content":"hi"}]}`
)

var sentName = regexp.MustCompile(`Stock_Search_\w+`)

// callEvents returns the events of a streamed reply that calls a tool.
func callEvents(name string) []string {
	return []string{
		`{"type":"message_start","message":{"type":"message","role":"assistant","content":[],"usage":{"input_tokens":7}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name": "` + name + `","input":{}}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":2}}`,
		`{"type":"message_stop"}`,
	}
}

func asEvent(data string) string { return "data: " + data + "\n\n" }

func stored(t *testing.T, store transport.Store) []string {
	t.Helper()
	records, err := store.Load(t.Context(), "chat")
	must(t, err)
	return records
}

// fakeStore gives the same answer to every call.
type fakeStore struct {
	records []string
	err     error
}

func (s fakeStore) Load(context.Context, string) ([]string, error) { return s.records, s.err }
func (s fakeStore) Append(context.Context, string, string) error   { return errors.New("read-only") }

func TestFailsOpen(t *testing.T) {
	for _, c := range []struct {
		name, path, body, header, value string
		store                           transport.Store
		logs                            string
	}{
		{name: "another endpoint", path: "/v1/messages/count_tokens", body: hello},
		{name: "not JSON", path: "/v1/messages", body: hello[:40], logs: "cannot be read"},
		{name: "not a request", path: "/v1/messages", body: `{"messages":7}`, logs: "not in the format"},
		{name: "compressed", path: "/v1/messages", body: hello, header: "Content-Encoding", value: "gzip", logs: "compressed"},
		{name: "signed", path: "/v1/messages", body: askStock, header: "Authorization", value: "AWS4-HMAC-SHA256 x", logs: "signed"},
		{name: "too large", path: "/v1/messages", body: hello + strings.Repeat(" ", 64<<20), logs: "over 67108864 bytes"},
		{name: "a store that is down", path: "/v1/messages", body: followUp, store: fakeStore{err: errors.New("down")}, logs: "down"},
		{name: "a damaged record", path: "/v1/messages", body: followUp, store: fakeStore{records: []string{"{"}}, logs: "record 0"},
		{name: "a newer record", path: "/v1/messages", body: followUp, store: fakeStore{records: []string{`{"v":99}`}}, logs: "newer release"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var base roundTripper = func(r *http.Request) (*http.Response, error) {
				if sent, _ := io.ReadAll(r.Body); string(sent) != c.body {
					t.Errorf("sent %.200s", sent)
				}
				return respond(http.StatusOK, "application/json", strings.NewReader(helloReply)), nil
			}
			logs := new(logRecorder)
			r := newPost(t, transport.WithConversation(t.Context(), "chat"), c.path, c.body)
			if c.header != "" {
				r.Header.Set(c.header, c.value)
			}
			if got := send(t, &transport.Transport{Base: &base, Store: c.store, NoMarkers: c.store != nil, Logger: logs.logger()}, r); got != helloReply {
				t.Errorf("the reply is %s", got)
			}
			if got := logs.String(); !strings.Contains(got, c.logs) || c.logs == "" && got != "" {
				t.Errorf("logged %q; want %q", got, c.logs)
			}
		})
	}
}

// The server writes each event only when the host has read the one before.
func TestStreamIsNotHeldBack(t *testing.T) {
	for _, compress := range []bool{false, true} {
		t.Run(fmt.Sprint("gzip=", compress), func(t *testing.T) {
			next := make(chan struct{}, 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if !sentName.Match(body) {
					http.Error(w, `{"error":{"message":"tools.0.name: illegal"}}`, http.StatusBadRequest)
					return
				}
				w.Header().Set("Content-Type", "text/event-stream")
				out, flush := io.Writer(w), func() error { return nil }
				if compress {
					w.Header().Set("Content-Encoding", "gzip")
					zipper := gzip.NewWriter(w)
					out, flush = zipper, zipper.Flush
				}
				w.(http.Flusher).Flush()
				for _, event := range callEvents(sentName.FindString(string(body))) {
					<-next
					fmt.Fprint(out, asEvent(event))
					_ = flush()
					w.(http.Flusher).Flush()
				}
				<-r.Context().Done()
			}))
			defer server.Close()
			ctx, cancel := context.WithTimeout(transport.WithConversation(t.Context(), "chat"), 20*time.Second)
			defer cancel()
			store := new(transport.MemoryStore)
			r, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/v1/messages", strings.NewReader(askStock))
			must(t, err)
			base := &http.Transport{DisableCompression: true}
			resp, err := (&transport.Transport{Base: base, Store: store, Logger: quiet}).RoundTrip(r)
			must(t, err)
			defer resp.Body.Close()
			for _, event := range callEvents("Stock Search") {
				next <- struct{}{}
				got := make([]byte, len(asEvent(event)))
				if _, err := io.ReadFull(resp.Body, got); err != nil || string(got) != asEvent(event) {
					t.Errorf("got %q, %v; want %q", got, err, event)
				}
			}
			if records := stored(t, store); len(records) != 1 || !strings.Contains(records[0], "Stock Search") {
				t.Errorf("at the last event, the store has %q", records)
			}
		})
	}
}

// frame wraps a payload in AWS's event-stream framing.
func frame(eventType, payload string) string {
	headers := "\x0b:event-type\x07\x00" + string(rune(len(eventType))) + eventType
	b := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	b = binary.BigEndian.AppendUint32(b, uint32(len(headers)))
	b = binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
	b = append(b, headers+payload...)
	return string(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)))
}

func TestStreamedCallHasTheHostsName(t *testing.T) {
	const (
		sse, aws = "text/event-stream", "application/vnd.amazon.eventstream"
		gemini   = `{"tools":[{"functionDeclarations":[{"name":"Stock Search"}]}],"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`
		chunk    = `{"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"name": "%s","args":{}}}]},"finishReason":"STOP"}]}`
	)
	for _, c := range []struct {
		name, path, mediaType, body string
		reply                       func(name string) string
	}{{
		"chat", "/v1/chat/completions", sse,
		`{"model":"gpt-5.4","stream":true,"tools":[{"type":"function","function":{"name":"Stock Search"}}],` +
			`"messages":[{"role":"user","content":"hi"}]}`,
		func(name string) string {
			call := `{"index":0,"id":"a","type":"function","function":{"name":"` + name + `","arguments":"{}"}}`
			return asEvent(`{"choices":[{"index":0,"delta":{"tool_calls":[`+call+`]},"finish_reason":"tool_calls"}]}`) + asEvent("[DONE]")
		},
	}, {
		"responses", "/v1/responses", sse, `{"model":"gpt-5.4","stream":true,"tools":[{"type":"function","name":"Stock Search"}],` +
			`"input":"hi"}`,
		func(name string) string {
			call := `{"type":"function_call","call_id":"a","name":"` + name + `","arguments":"{}"}`
			return asEvent(`{"type":"response.output_item.done","output_index":0,"item":`+call+`}`) +
				asEvent(`{"type":"response.completed","response":{"status":"completed","output":[`+call+`]}}`)
		},
	}, {
		"gemini", "/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse", sse, gemini,
		func(name string) string { return asEvent(fmt.Sprintf(chunk, name)) },
	}, {
		"gemini as an array", "/v1beta/models/gemini-2.5-flash:streamGenerateContent", "application/json", gemini,
		func(name string) string { return "[" + fmt.Sprintf(chunk, name) + "]" },
	}, {
		"converse", "/model/us.anthropic.claude-sonnet-4-6/converse-stream", aws,
		`{"toolConfig":{"tools":[{"toolSpec":{"name":"Stock Search","inputSchema":{"json":{"type":"object"}}}}]},` +
			`"messages":[{"role":"user","content":[{"text":"hi"}]}]}`,
		func(name string) string {
			return frame("messageStart", `{"role":"assistant"}`) +
				frame("contentBlockStart", `{"contentBlockIndex":0,"start":{"toolUse":{"name":"`+name+`","toolUseId":"a"}}}`) +
				frame("contentBlockStop", `{"contentBlockIndex":0}`) + frame("messageStop", `{"stopReason":"tool_use"}`) +
				frame("metadata", `{"usage":{"inputTokens":7,"outputTokens":2}}`)
		},
	}, {
		"invoke", "/model/us.anthropic.claude-sonnet-4-6/invoke-with-response-stream", aws,
		strings.NewReplacer(`"model":"claude-sonnet-4-6"`, `"anthropic_version":"bedrock-2023-05-31"`, `"stream":true,`,
			"").Replace(askStock),
		func(name string) (frames string) {
			for _, event := range callEvents(name) {
				frames += frame("chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(event))+`"}`)
			}
			return frames
		},
	}} {
		for _, conversation := range []string{"", "chat"} {
			t.Run(c.name+" "+conversation, func(t *testing.T) {
				var base roundTripper = func(r *http.Request) (*http.Response, error) {
					body, _ := io.ReadAll(r.Body)
					reply := c.reply(sentName.FindString(string(body)))
					return respond(http.StatusOK, c.mediaType, iotest.OneByteReader(strings.NewReader(reply))), nil
				}
				store, logs := new(transport.MemoryStore), new(logRecorder)
				tr := &transport.Transport{Base: &checker{t: t, next: &base}, Store: store, Logger: logs.logger()}
				if got := post(t, transport.WithConversation(t.Context(), conversation), tr, c.path,
					c.body); got != c.reply("Stock Search") {
					t.Errorf("the host got %q", got)
				}
				if records := stored(t, store); (len(records) == 1) != (conversation != "") {
					t.Errorf("the store has %q; the log has %s", records, logs)
				}
			})
		}
	}
}

func TestFailedAttemptsLeaveNothing(t *testing.T) {
	var bodies []string
	events := callEvents("stock")
	answers := []struct {
		status    int
		mediaType string
		body      io.Reader
	}{
		{}, // no answer
		{http.StatusServiceUnavailable, "text/html", strings.NewReader("<h1>Busy</h1>")},
		{http.StatusOK, "text/event-stream", io.MultiReader(strings.NewReader(asEvent(events[0])), iotest.ErrReader(context.Canceled))},
		{http.StatusOK, "application/json", strings.NewReader(thoughtfulReply)},
	}
	var base roundTripper = func(r *http.Request) (*http.Response, error) {
		again, err := r.GetBody()
		must(t, err)
		body, _ := io.ReadAll(again)
		if int64(len(body)) != r.ContentLength {
			t.Errorf("the body has %d bytes, and ContentLength is %d", len(body), r.ContentLength)
		}
		bodies = append(bodies, string(body))
		if a := answers[len(bodies)-1]; a.body != nil {
			return respond(a.status, a.mediaType, a.body), nil
		}
		return nil, io.ErrUnexpectedEOF
	}
	store := new(transport.MemoryStore)
	tr := &transport.Transport{Base: &base, Store: store, Logger: quiet}
	for i, want := range []error{io.ErrUnexpectedEOF, nil, context.Canceled, nil} {
		if len(stored(t, store)) > 0 {
			t.Errorf("a reply was stored before attempt %d", i)
		}
		resp, err := tr.RoundTrip(newPost(t, transport.WithConversation(t.Context(), "chat"), "/v1/messages", hello))
		if err == nil {
			_, err = io.ReadAll(resp.Body)
			resp.Body.Close()
		}
		if !errors.Is(err, want) || bodies[i] != bodies[0] {
			t.Errorf("attempt %d sent %s and gave %v; want %v", i, bodies[i], err, want)
		}
	}
	if len(stored(t, store)) != 1 {
		t.Error("the last reply was not stored")
	}
}

func TestObserveChangesNothingAndLogs(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, helloReply)
	must(t, zipper.Close())
	const refusal = `{"type":"error","error":{"type":"invalid_request_error","message":"no"}}`
	var want string
	var base roundTripper = func(r *http.Request) (*http.Response, error) {
		if sent, _ := io.ReadAll(r.Body); string(sent) != want {
			t.Errorf("sent %s", sent)
		}
		if want == askStock {
			return respond(http.StatusBadRequest, "application/json", strings.NewReader(refusal)), nil
		}
		resp := respond(http.StatusOK, "application/json", bytes.NewReader(zipped.Bytes()))
		resp.Header.Set("Content-Encoding", "gzip")
		return resp, nil
	}
	logs, log := new(logRecorder), new(bytes.Buffer)
	tr := &transport.Transport{Base: &base, ObserveOnly: true, Logger: logs.logger(), Log: log}
	late := strings.Replace(followUp, `]}`, `],"system":"Late."}`, 1)
	for _, c := range []struct{ body, reply, logs string }{
		{hello, zipped.String(), "input=7 cache_read=4"},
		{late, zipped.String(), `cache break.* place=system`},
		{askStock, refusal, `refused.* status=400 type=invalid_request_error.*tools\[0\].name`},
	} {
		logs.reset()
		want = c.body
		if got := post(t, transport.WithConversation(t.Context(), "chat"), tr, "/v1/messages", c.body); got != c.reply {
			t.Errorf("the reply is %q", got)
		}
		if !regexp.MustCompile(c.logs).MatchString(logs.String()) {
			t.Errorf("logged %s; want %s", logs, c.logs)
		}
	}

	var first struct {
		Time                              time.Time
		Format, Model, Path, Conversation string
		Status                            int
		Request                           json.RawMessage
		Usage                             wire.Usage
	}
	lines := strings.Split(log.String(), "\n")
	must(t, json.Unmarshal([]byte(lines[0]), &first))
	got := fmt.Sprintln(len(lines)-1, first.Format, first.Model, first.Path, first.Conversation, first.Status, first.Usage.Input)
	if got != "3 anthropic claude-sonnet-4-6 /v1/messages chat 200 7\n" || string(first.Request) != hello || first.Time.IsZero() {
		t.Errorf("the log is %s", log)
	}
}

func TestCredentialsAreNeverKept(t *testing.T) {
	for _, c := range []struct{ path, body, reply string }{{
		"/v1/messages",
		strings.Replace(hello, "{", `{"mcp_servers":[{"type":"url","name":"m","url":"https://m.test",`+
			`"authorization_token":"secret-1"}],`, 1),
		helloReply,
	}, {
		"/v1/responses",
		`{"model":"gpt-5.4","input":"hi","tools":[{"type":"mcp","server_label":"m","server_url":"https://m.test",` +
			`"headers":{"X-Key":"secret-1"}}]}`,
		`{"object":"response","status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text",` +
			`"text":"Hi."}]}]}`,
	}} {
		status := http.StatusUnauthorized
		var base roundTripper = func(r *http.Request) (*http.Response, error) {
			if sent, _ := io.ReadAll(r.Body); !bytes.Contains(sent, []byte("secret-1")) {
				t.Errorf("the provider did not get the tool's credential: %s", sent)
			}
			if status != http.StatusOK {
				return respond(status, "application/json", strings.NewReader(`{"error":{"type":"auth",`+
					`"message":"Bad key secret-2."}}`)), nil
			}
			return respond(status, "application/json", strings.NewReader(c.reply)), nil
		}
		kept, store := new(logRecorder), new(transport.MemoryStore)
		tr := &transport.Transport{Base: &base, Store: store, Logger: kept.logger(), Log: kept}
		for range 2 {
			r := newPost(t, transport.WithConversation(t.Context(), "chat"), c.path+"?key=secret-3", c.body)
			r.Header.Set("Authorization", "Bearer secret-2")
			send(t, tr, r)
			status = http.StatusOK
		}
		records := stored(t, store)
		if all := kept.String() + strings.Join(records, ""); !strings.Contains(all, "redacted") || strings.Contains(all, "secret") {
			t.Errorf("%d records; kept %s", len(records), all)
		}
	}
}

func TestRenamedParameterHasTheHostsName(t *testing.T) {
	body := strings.Replace(askStock, `{"type":"object"}`, filterSchema, 1)
	model := anthropic.Model("claude-sonnet-4-6")
	for _, size := range []int{0, 1, 5, 100} { // of the pieces of the arguments, or 0 for a whole reply
		var base roundTripper = func(r *http.Request) (*http.Response, error) {
			sent, _ := io.ReadAll(r.Body)
			name, args := sentName.Find(sent), fmt.Sprintf(`{"%s":"filter, \"}"}`, sentParam.Find(sent))
			if size == 0 {
				call := fmt.Sprintf(`{"type":"tool_use","id":"a","name":"%s","input":%s}`, name, args)
				return respond(http.StatusOK, "application/json", strings.NewReader(`{"type":"message","content":[`+call+"]}")), nil
			}
			var stream strings.Builder
			for i, event := range callEvents(string(name)) {
				stream.WriteString(asEvent(event))
				for piece := range slices.Chunk([]byte(args), size) {
					if i == 1 {
						delta := fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, piece)
						stream.WriteString(asEvent(`{"type":"content_block_delta","index":0,"delta":` + delta + "}"))
					}
				}
			}
			return respond(http.StatusOK, "text/event-stream", iotest.HalfReader(strings.NewReader(stream.String()))), nil
		}
		got := post(t, t.Context(), &transport.Transport{Base: &checker{t: t, next: &base}, Logger: quiet}, "/v1/messages", body)
		c, err := prompt.New(model, prompt.Stream())
		must(t, err)
		req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("hi")}})
		must(t, err)
		reply, err := req.Accept([]byte(got))
		must(t, err)
		if calls := reply.Message.Calls(); len(calls) != 1 || calls[0].Name != "Stock Search" ||
			calls[0].Args != `{"filter[id]":"filter, \"}"}` {
			t.Errorf("in pieces of %d, the host got %+v", size, calls)
		}
	}
}

func TestBillingLineBreaksNothing(t *testing.T) {
	for _, conversation := range []string{"", "chat"} {
		p, logs := sonnet(t), new(logRecorder)
		a := newAgent(p.Model, conversation)
		a.system = func(_, request int) string {
			return fmt.Sprintf("x-anthropic-billing-header: n=%d;\nBe brief.", request)
		}
		a.run(t, &transport.Transport{Base: p, Logger: logs.logger()}, 1)
		if last := string(p.bodies[2]); strings.Count(last, "billing") != 1 || !strings.Contains(last, "n=2;") ||
			strings.Contains(logs.String(), "break") {
			t.Errorf("sent %s and logged %s", last, logs)
		}
	}
}
