package transport_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

// A script is a provider that answers by a rule, and keeps each body.
type script struct {
	// answer returns nil to accept a body.
	answer func(body string) *http.Response
	reply  string
	sent   []string
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	s.sent = append(s.sent, string(body))
	if s.answer != nil {
		if resp := s.answer(string(body)); resp != nil {
			return resp, nil
		}
	}
	return respond(http.StatusOK, "application/json", strings.NewReader(cmp.Or(s.reply, helloReply))), nil
}

func (s *script) last() string { return s.sent[len(s.sent)-1] }

// refusing returns a provider that gives each message while a body holds the text before it.
func refusing(textsAndMessages ...string) *script {
	return &script{answer: func(body string) *http.Response {
		for pair := range slices.Chunk(textsAndMessages, 2) {
			if strings.Contains(body, pair[0]) {
				return refuse(pair[1]) //nolint:bodyclose // the transport under test closes it
			}
		}
		return nil
	}}
}

const (
	// asyncResults has a second result for a call, which some rules take for a fault.
	asyncResults = `{"model":"claude-opus-5-5","max_tokens":99,"top_k":5,"tools":[{"name":"build","input_schema":{"type":"object"}}],"messages":[` +
		`{"role":"user","content":"Build."},{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"build","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","state":"running","content":"Started."}]},` +
		`{"role":"assistant","content":"It runs."},{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"Done."}]}]}`
	lostResult = `{"model":"claude-sonnet-4-6", "max_tokens":9,"messages":[{"role":"user","content":"Go."}, {"role":"assistant","content":[` +
		`{"type":"tool_use","id":"a","name":"z","input":{}}]}, {"role":"user","content":[ {"type":"text","text":"Well?"}]}]}`
)

func TestRequestsNewerThanTheRulesGoAsWritten(t *testing.T) {
	for body, path := range map[string]string{
		asyncResults: "/v1/messages",
		`{"model":"claude-opus-5-5","max_tokens":9,"resumption":{"token":"t"},"messages":[{"role":"user","content":"hi"},` +
			`{"role":"assistant","content":"So"}]}`: "/v1/messages",
		`{"model":"gpt-6.3-astra","input":[{"role":"user","content":[{"type":"input_audio","audio_url":"data:audio/mpeg;base64,SUQz"}]}]}`: "/v1/responses",
		`{"model":"gpt-6.2","tool_choice":{"type":"function","name":"z"},"input":[{"role":"user","content":"hi"},` +
			`{"type":"configuration_update","tools":{"add":[{"type":"function","name":"z"}]}}]}`: "/v1/responses",
		`{"messages":[{"role":"user","content":"hi"}]}`: "/openai/deployments/gpt-4o/chat/completions",
		`{"model":"gpt-6.2","input":"hi"}`:              "/v1/responses/compact",
	} {
		for _, conversation := range []string{"", "chat"} {
			p, logs, log := &script{reply: "{}"}, new(logRecorder), new(logRecorder)
			tr := &transport.Transport{Base: p, NoMarkers: true, Logger: logs.logger(), Log: log}
			post(t, transport.WithConversation(t.Context(), conversation), tr, path, body)
			if len(p.sent) != 1 || p.sent[0] != body || strings.Contains(logs.String(), "repair") || log.String() == "" {
				t.Errorf("%s was sent as %q; logged %s", body, p.sent, logs)
			}
		}
	}
}

func TestOnlyWhatIsRefusedIsRepaired(t *testing.T) {
	p := refusing("top_k", "top_k: Extra inputs are not permitted")
	post(t, t.Context(), &transport.Transport{Base: p, NoMarkers: true, Logger: quiet}, "/v1/messages", asyncResults)
	if want := strings.Replace(asyncResults, `"top_k":5,`, "", 1); len(p.sent) != 2 || p.last() != want {
		t.Errorf("sent %q", p.sent)
	}
}

func TestConfirmedFaultIsRepairedAtOnce(t *testing.T) {
	p := &checker{t: t}
	tr := &transport.Transport{Base: p, NoMarkers: true, Logger: quiet}
	post(t, t.Context(), tr, "/v1/messages", lostResult)
	repaired := p.last()
	const more = `,{"role":"assistant","content":"No."},{"role":"user","content":"Why?"}]}`
	post(t, t.Context(), tr, "/v1/messages", strings.TrimSuffix(lostResult, "]}")+more)
	if !isSubsequence([]byte(lostResult), []byte(repaired)) || len(p.sent) != 3 || p.last() != strings.TrimSuffix(repaired, "]}")+more {
		t.Errorf("sent %q", p.sent)
	}
	other := strings.Replace(lostResult, `"id":"a"`, `"id":"b"`, 1)
	if post(t, t.Context(), tr, "/v1/messages", other); p.sent[3] != other {
		t.Errorf("other bytes were repaired before a refusal: %s", p.sent[3])
	}
}

func TestRefusedSettingIsDroppedOnlyWhereItWasRefused(t *testing.T) {
	p := refusing(`"temperature":0.2,"top_p"`, "`temperature` and `top_p` cannot both be specified for this model. Please use only one.")
	tr := &transport.Transport{Base: p, NoMarkers: true, Logger: quiet}
	with := func(settings string) string { return "{" + settings + "," + hello[1:] }
	both := with(`"temperature":0.2,"top_p":0.9`)
	for _, body := range []string{both, both, with(`"top_p":0.9`), with(`"temperature":0.2`)} {
		post(t, t.Context(), tr, "/v1/messages", body)
	}
	if len(p.sent) != 5 || p.sent[2] != p.sent[1] || !strings.Contains(p.sent[3], "top_p") || !strings.Contains(p.sent[4], "temperature") {
		t.Errorf("sent %q", p.sent)
	}
}

func TestHostGetsTheFirstAnswer(t *testing.T) {
	for _, c := range []struct {
		name     string
		statuses []int
		requests int
	}{
		{"always invalid", []int{400, 400, 400, 400}, 3},
		{"then overloaded", []int{422, 529}, 2},
		{"unauthorized", []int{401}, 1}, {"forbidden", []int{403}, 1}, {"not found", []int{404}, 1},
		{"too large", []int{413}, 1}, {"limited", []int{429}, 1}, {"down", []int{500}, 1},
	} {
		p := new(script)
		p.answer = func(string) *http.Response {
			resp := refuse(fmt.Sprint("Answer ", len(p.sent)))
			resp.StatusCode = c.statuses[len(p.sent)-1]
			return resp
		}
		got := post(t, t.Context(), &transport.Transport{Base: p, Logger: quiet}, "/v1/messages", lostResult)
		if !strings.Contains(got, "Answer 1") || len(p.sent) != c.requests {
			t.Errorf("%s: the host got %s after %d requests", c.name, got, len(p.sent))
		}
	}
}

func TestErrorInAStreamIsNotResent(t *testing.T) {
	const event = `data: {"type":"error","error":{"type":"invalid_request_error","message":"cache_control is not supported"}}` + "\n\n"
	p := &script{answer: func(string) *http.Response {
		return respond(http.StatusOK, "text/event-stream", strings.NewReader(event))
	}}
	if got := post(t, t.Context(), &transport.Transport{Base: p, Logger: quiet}, "/v1/messages", lostResult); got != event || len(p.sent) != 1 {
		t.Errorf("the host got %s after %d requests", got, len(p.sent))
	}
}

func TestRefusedMarkerIsLeftOut(t *testing.T) {
	for _, message := range []string{"cache_control is not supported", "Bad request."} {
		p := refusing("cache_control", message)
		tr := &transport.Transport{Base: p, Logger: quiet}
		post(t, t.Context(), tr, "/v1/messages", hello)
		post(t, t.Context(), tr, "/v1/messages", followUp)
		if len(p.sent) != 3 || p.sent[1] != hello || p.sent[2] != followUp {
			t.Errorf("after %q, sent %q", message, p.sent)
		}
	}
}

func TestRefusedThinkingStaysDropped(t *testing.T) {
	withThinking := strings.Replace(followUp, `"Hello!"`, `[{"type":"thinking","thinking":"Hm.","signature":"c2ln"},{"type":"text","text":"Hello!"}]`, 1)
	p := refusing("c2ln", "messages.1.content.0: Invalid `signature` in `thinking` block")
	p.reply = thoughtfulReply
	tr := &transport.Transport{Base: p, NoMarkers: true, Logger: quiet}
	for _, body := range []string{hello, withThinking, withThinking, followUp} {
		post(t, transport.WithConversation(t.Context(), "chat"), tr, "/v1/messages", body)
	}
	if len(p.sent) != 5 || strings.Contains(strings.Join(p.sent[2:], ""), "Hm.") {
		t.Errorf("sent %q", p.sent)
	}
}

func TestHostThatLeavesARequestUnmarkedHasChosen(t *testing.T) {
	p := new(script)
	tr := &transport.Transport{Base: p, Logger: quiet}
	post(t, t.Context(), tr, "/v1/messages", strings.Replace(hello, `"hi"`, `[{"type":"text","text":"Go.","cache_control":{"type":"ephemeral"}}]`, 1))
	title := strings.Replace(hello, "sonnet-4-6", "haiku-4-5", 1)
	if post(t, t.Context(), tr, "/v1/messages", title); p.last() != title {
		t.Errorf("sent %s", p.last())
	}
}

func TestEachRequestIsReportedOnce(t *testing.T) {
	var reports []transport.Report
	p := refusing("top_k", "top_k: Extra inputs are not permitted", "Forbidden", "No.")
	tr := &transport.Transport{Base: p, NoMarkers: true, Logger: quiet, OnReport: func(_ context.Context, r transport.Report) {
		reports = append(reports, r)
	}}
	ctx := transport.WithConversation(t.Context(), "chat")
	post(t, ctx, tr, "/v1/messages", `{"top_k":5,`+hello[1:])
	post(t, ctx, tr, "/v1/messages", `{"system":"Late.",`+followUp[1:])
	post(t, ctx, tr, "/v1/messages", strings.Replace(hello, "hi", "Forbidden", 1))
	if len(reports) != 3 {
		t.Fatalf("got %+v", reports)
	}
	if r := reports[0]; r.Conversation != "chat" || r.Model.ID != "claude-sonnet-4-6" || r.Sent != 2 || r.Status != 200 || r.Usage.CacheRead != 4 ||
		r.Stop != wire.StopEnd || len(r.Repairs) != 1 || r.Repairs[0].Code != wire.ParamChanged || r.Break != nil || r.Err != nil {
		t.Errorf("the repaired request has %+v", r)
	}
	if b := reports[1].Break; b == nil || b.Cause != prompt.CauseRebase || b.Place != "system" {
		t.Errorf("the break is %v", b)
	}
	if r := reports[2]; r.Status != 400 || !errors.As(r.Err, new(*wire.ProviderError)) {
		t.Errorf("the refused request has %+v", r)
	}
}

func TestWorksAsTheDefaultTransport(t *testing.T) {
	var got []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = append(got, string(body))
		fmt.Fprint(w, helloReply)
	}))
	defer server.Close()
	defer func(standard http.RoundTripper) { http.DefaultTransport = standard }(http.DefaultTransport)

	log := new(logRecorder)
	tr := &transport.Transport{Logger: quiet, Log: log}
	var wrapper roundTripper = tr.RoundTrip
	for _, http.DefaultTransport = range []http.RoundTripper{tr, &wrapper} {
		for _, client := range []*http.Client{{}, {Transport: &transport.Transport{Logger: quiet, Log: log}}} {
			log.reset()
			resp, err := client.Post(server.URL+"/v1/messages", "application/json", strings.NewReader(hello))
			must(t, err)
			must(t, resp.Body.Close())
			if strings.Count(got[len(got)-1], "cache_control") != 1 || strings.Count(log.String(), "\n") != 1 {
				t.Errorf("sent %s and logged %s", got[len(got)-1], log)
			}
		}
	}
}

func TestUnseenTrafficGivesOneWarning(t *testing.T) {
	for _, c := range []struct{ path, body, warns string }{
		{"/backend-api/codex/responses", "", "WebSocket"},
		{"/v1beta/interactions", `{"model":"gemini-helium","input":"hi"}`, "route"},
		{"/gateway/ask", hello, "route"},
		{"/chat-room", "", ""},
		{"/v1/messages/count_tokens", hello, ""},
		{"/v1/embeddings", `{"model":"m","input":["hi"]}`, ""},
		{"/users", `{"role":"admin"}`, ""},
	} {
		p, logs := new(script), new(logRecorder)
		tr := &transport.Transport{Base: p, Logger: logs.logger()}
		for range 2 {
			r := newPost(t, t.Context(), c.path, c.body)
			r.Header.Set("Content-Type", "application/json")
			if c.body == "" {
				r.Method = http.MethodGet
				r.Header.Set("Upgrade", "websocket")
			}
			send(t, tr, r)
		}
		if got := logs.String(); p.last() != c.body || strings.Count(got, "\n") != min(len(c.warns), 1) || !strings.Contains(got, c.warns) {
			t.Errorf("%s: sent %q and logged %s", c.path, p.sent, got)
		}
	}
}

func TestOneClientsMarkersAreNotAnothersChoice(t *testing.T) {
	marking := strings.Replace(hello, `"hi"`, `[{"type":"text","text":"Go.","cache_control":{"type":"ephemeral","scope":"global"}}]`, 1)
	for _, header := range []string{"User-Agent", "Authorization", "X-Api-Key"} {
		p := refusing("scope", "system.0.cache_control.ephemeral.scope: Extra inputs are not permitted")
		tr := &transport.Transport{Base: p, Logger: quiet}
		sendAs := func(client, body string) {
			r := newPost(t, t.Context(), "/v1/messages", body)
			r.Header.Set(header, client)
			send(t, tr, r)
		}
		// The follow-ups earn markers of the Transport's beside the host's, whose own is refused.
		sendAs("one", strings.Replace(marking, `,"scope":"global"`, "", 1))
		sendAs("one", strings.TrimSuffix(marking, "]}")+`,{"role":"assistant","content":"No."},{"role":"user","content":"Why?"}]}`)
		if len(p.sent) != 3 || strings.Count(p.last(), "cache_control") != 2 {
			t.Errorf("%s: the marking client's requests are sent as %q", header, p.sent)
		}
		if sendAs("other", hello); !strings.Contains(p.last(), "cache_control") {
			t.Errorf("%s: another client gets no marker", header)
		}
	}
}

func TestConfirmedRepairsKeepTheirOrder(t *testing.T) {
	for n := range 8 { // their anchors differ with the model
		p := refusing(
			`"max_tokens"`, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
			"99999", "max_completion_tokens is too large: 99999. This model supports at most 16384 completion tokens, whereas you provided 99999.",
		)
		tr := &transport.Transport{Base: p, Logger: quiet}
		for range 2 {
			post(t, t.Context(), tr, "/v1/chat/completions", fmt.Sprintf(`{"model":"m%d","max_tokens":99999,"messages":[{"role":"user","content":"hi"}]}`, n))
		}
		if len(p.sent) != 4 || p.sent[3] != p.sent[2] {
			t.Errorf("sent %q", p.sent)
		}
	}
}

// A clock in the system prompt voids the newest thinking at each step.
func TestThinkingRefusedAtEachStepIsOneRepair(t *testing.T) {
	var last transport.Report
	p := refusing("signature", "Invalid `signature` in `thinking` block")
	tr := &transport.Transport{Base: p, NoMarkers: true, Logger: quiet, OnReport: func(_ context.Context, r transport.Report) { last = r }}
	body := hello
	for i := range 20 {
		body = strings.TrimSuffix(body, "]}") + fmt.Sprintf(`,{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"s%d"},`+
			`{"type":"text","text":"So."}]},{"role":"user","content":"Go on."}]}`, i)
		post(t, t.Context(), tr, "/v1/messages", body)
	}
	if post(t, t.Context(), tr, "/v1/messages", body); last.Sent != 1 || last.Status != http.StatusOK || len(last.Repairs) != 1 {
		t.Errorf("got %+v", last)
	}
}

func TestDefaultTransportsRequiredTextIsNotSkipped(t *testing.T) {
	defer func(standard http.RoundTripper) { http.DefaultTransport = standard }(http.DefaultTransport)
	p := new(script)
	modules := saying(t, inject.Injection{Text: "Policy."}, inject.Required())
	http.DefaultTransport = &transport.Transport{Base: p, Logger: quiet, Modules: modules}
	for _, own := range []*inject.Registry{nil, modules} {
		if post(t, t.Context(), &transport.Transport{Logger: quiet, Modules: own}, "/v1/messages", hello); strings.Count(p.last(), "Policy.") != 1 {
			t.Errorf("sent %s", p.last())
		}
	}
}
