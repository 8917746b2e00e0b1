package gemini_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// hop returns a reply that the provider will continue from token, or a last one if there is none.
func hop(parts, token string) []byte {
	ending := `"finishReason":"STOP"`
	if token != "" {
		ending = `"finishReason":"CONTINUATION","continuationToken":"` + token + `"`
	}
	return []byte(`{"candidates":[{"content":{"role":"model","parts":[` + parts + `]},` + ending + `}]}`)
}

func argon(t *testing.T, opts ...prompt.Option) *prompt.Compiler {
	t.Helper()
	c, err := prompt.New(gemini.Model("gemini-4-argon"), opts...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func accept(t *testing.T, req *prompt.Request, body []byte) wire.Reply {
	t.Helper()
	reply, err := req.Accept(body)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// clock returns the time as state, and in a block that only one request has.
func clock(now string) []inject.Result {
	return []inject.Result{{Source: "clock", Injections: []inject.Injection{
		{Namespace: "state", Position: inject.AfterUser, Text: "state " + now},
		{Namespace: "moving", Position: inject.AfterUser, PlacedEachCompile: true, Text: "moving " + now},
	}}}
}

func TestALongReplyIsContinued(t *testing.T) {
	c := argon(t, prompt.Strict())
	in := prompt.Input{History: []history.Message{history.UserText("Write.")}, Context: clock("09:00"), Memo: new(prompt.Memo)}
	req := compile(t, c, in)
	first := string(req.Body)
	in.Context = clock("09:05")
	for _, h := range []struct{ parts, token string }{{``, "dDE="}, {`{"text":"One, "}`, "dDI="}, {`{"text":"two, "}`, "dDM="}} {
		reply := accept(t, req, hop(h.parts, h.token))
		if reply.Stop != wire.StopPaused || !reply.Message.Paused {
			t.Fatalf("got %+v", reply)
		}
		in.History = append(in.History, reply.Message)
		req = compile(t, c, in)
		if want := `{"continuationToken":"` + h.token + `",` + first[1:]; string(req.Body) != want {
			t.Fatalf("got  %s\nwant %s", req.Body, want)
		}
	}
	in.History = append(in.History, accept(t, req, hop(`{"text":"three."}`, "")).Message, history.UserText("Thanks."))
	body := string(compile(t, c, in).Body)
	const turn = `{"role":"model","parts":[{"text":"One, "},{"text":"two, "},{"text":"three."}]}`
	if strings.Contains(body, "moving 09:00") || !strings.Contains(body, "state 09:05") {
		t.Errorf("the context is stale in %s", body)
	}
	if !strings.Contains(body, turn) || strings.Contains(body, "continuationToken") {
		t.Errorf("got %s", body)
	}
}

func TestAnAbandonedContinuationIsAnOrdinaryTurn(t *testing.T) {
	c := argon(t)
	opening := []history.Message{history.UserText("Write.")}
	paused := append(opening, accept(t, compile(t, c, prompt.Input{History: opening}), hop(`{"text":"One"}`, "dDE=")).Message)
	empty := accept(t, compile(t, c, prompt.Input{History: paused}), hop(``, "")).Message
	for name, rest := range map[string][]history.Message{
		"the user speaks":           {history.UserText("Stop.")},
		"the last part has nothing": {empty, history.UserText("Stop.")},
	} {
		body := string(compile(t, c, prompt.Input{History: append(paused[:2:2], rest...)}).Body)
		if !strings.Contains(body, `{"role":"model","parts":[{"text":"One"}]}`) || strings.Contains(body, "continuationToken") {
			t.Errorf("%s: got %s", name, body)
		}
	}
}

func TestRegroupedContentsAreReported(t *testing.T) {
	c, in := imported(t, []byte(`{"contents":[{"parts":[{"text":"a"}]},{"parts":[{"text":"b"}]}]}`), gemini.Model("gemini-3.5-flash"))
	if notices := compile(t, c, in).Report().Notices; len(notices) != 1 || notices[0].Place != "contents[1]" {
		t.Errorf("got %v", notices)
	}
}

func TestCallsEndAContinuation(t *testing.T) {
	req := compile(t, argon(t), prompt.Input{History: []history.Message{history.UserText("Look.")}})
	reply := accept(t, req, hop(`{"functionCall":{"name":"f"},"thoughtSignature":"c2ln"}`, "dDE="))
	if reply.Stop != wire.StopToolCalls || reply.Message.Paused || len(reply.Message.Blocks) != 1 {
		t.Errorf("got %+v", reply)
	}
}

func TestAReferenceInAResult(t *testing.T) {
	const media = `,"parts":[{"inlineData":{"mimeType":"text/plain","data":"YQ==","displayName":"a.txt"}}]`
	model := gemini.Model("gemini-3.5-flash")
	for _, c := range []struct {
		response, parts string
		refused         bool
	}{
		{`{"items":[{"$ref":"#/$defs/row"}]}`, ``, true},
		{`{"$ref":"b.txt"}`, media, true},
		{`{"file":{"$ref":"a.txt"}}`, media, false},
		{`{"properties":{"$ref":{"type":"string"}}}`, ``, false},
	} {
		body := []byte(`{"contents":[{"parts":[{"text":"Go"}]},` +
			`{"role":"model","parts":[{"functionCall":{"name":"f"},"thoughtSignature":"c2ln"}]},` +
			`{"parts":[{"functionResponse":{"name":"f","response":` + c.response + c.parts + `}}]}]}`)
		if found, _ := model.Format.(wire.Checker).Check(body, model); (len(found) > 0) != c.refused {
			t.Errorf("%s: Check gives %v", c.response, found)
		}
		compiler, in := imported(t, body, model)
		req := compile(t, compiler, in)
		if kept := strings.Contains(string(req.Body), `"response":`+c.response); kept == c.refused {
			t.Errorf("%s: got %s", c.response, req.Body)
		}
		if reported := strings.Contains(req.Report().String(), "$ref"); reported != c.refused {
			t.Errorf("%s: the report is %s", c.response, req.Report())
		}
	}
}

func TestALimitInQuotesIsKeptOrRefused(t *testing.T) {
	importer := gemini.Model("").Format.(wire.Importer)
	body := func(limit string) []byte {
		return []byte(`{"contents":"Hi","generation_config":{"max_output_tokens":` + limit + `}}`)
	}
	if conv, err := importer.Import(body(`"100"`)); err != nil || conv.Params.MaxTokens != 100 {
		t.Errorf("got %+v, %v", conv.Params, err)
	}
	for _, limit := range []string{`"many"`, `""`, `true`, `[100]`} {
		if _, err := importer.Import(body(limit)); err == nil || !strings.Contains(err.Error(), "generation_config.max_output_tokens") {
			t.Errorf("%s: got %v", limit, err)
		}
	}
}
