package gemini

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func chunk(parts, finish string) string {
	return `{"responseId":"r","candidates":[{"content":{"role":"model","parts":[` + parts + `]},"finishReason":"` + finish + `"}]}`
}

func decode(t *testing.T, body string) wire.Reply {
	t.Helper()
	r, err := format{}.Decode([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// stream sends each list of parts as a chunk, and then any finish reason.
func stream(t *testing.T, finish string, chunks ...string) wire.Reply {
	t.Helper()
	a := format{}.NewAccumulator()
	for _, parts := range chunks {
		if _, err := a.Add("", []byte(chunk(parts, ""))); err != nil {
			t.Fatal(err)
		}
		a.Reply() // looking must change nothing
	}
	if _, err := a.Add("", []byte(chunk(`{"text":""}`, finish))); err != nil {
		t.Fatal(err)
	}
	return a.Reply()
}

func TestPartsReturnExactly(t *testing.T) {
	for part, kind := range map[string]history.Kind{
		`{"text":"a"}`: history.KindText,
		`{"thoughtSignature":"c2ln","text":"a","new":[1.0]}`:                           history.KindText,
		`{"text":"a","thought":true}`:                                                  history.KindThinking,
		`{"text":"","thought":true,"thoughtSignature":"c2ln"}`:                         history.KindThinking,
		`{"text":"","thoughtSignature":"c2ln"}`:                                        history.KindThinking,
		`{"text":"\n","thoughtSignature":"c2ln"}`:                                      history.KindThinking,
		`{"thought_signature":"c2ln"}`:                                                 history.KindThinking,
		`{"inlineData":{"mimeType":"image/png","data":"AA=="},"thought":true}`:         history.KindThinking,
		`{"inlineData":{"data":"AA==","mimeType":"image/png"},"thoughtSignature":"c"}`: history.KindMedia,
		`{"functionCall":{"name":"f"}}`:                                                history.KindCall,
		`{"functionCall":{"args":{"z":1.0,"a":9007199254740993},"name":"f","id":"x"}}`: history.KindCall,
		`{"text":null,"function_call":{"id":"","name":"f","args":{},"new":null}}`:      history.KindCall,
		`{"executableCode":{"code":"1"},"thoughtSignature":"c2ln"}`:                    history.KindOpaque,
		`{"hologram":{"id":null}}`:                                                     history.KindOpaque,
	} {
		blocks := decode(t, chunk(part, "STOP")).Message.Blocks
		got := encode(flash25, history.RoleAssistant, ready(blocks...)...)
		if len(blocks) != 1 || blocks[0].Kind != kind || got != `{"role":"model","parts":[`+part+`]}` {
			t.Errorf("%s\n is read as %+v\n and sent as %s", part, blocks, got)
		}
	}
}

func TestEditsTakeEffect(t *testing.T) {
	blocks := decode(t, chunk(`{"text":"a","thoughtSignature":"s"},{"functionCall":{"name":"f","id":"x"},"thoughtSignature":"t"}`, "STOP")).Message.Blocks
	blocks[0].Text, blocks[1].ID, blocks[1].Name, blocks[1].Args = "b", "y", "g", `{"n":1}`
	want := `{"role":"model","parts":[{"text":"b","thoughtSignature":"s"},{"functionCall":{"name":"g","id":"y","args":{"n":1}},"thoughtSignature":"t"}]}`
	if got := encode(flash3, history.RoleAssistant, ready(blocks...)...); got != want {
		t.Errorf("got %s", got)
	}
}

func TestCallsWithoutIDsGetDistinctOnes(t *testing.T) {
	body := chunk(`{"functionCall":{"name":"f"}},{"functionCall":{"name":"f"}}`, "STOP")
	calls := decode(t, body).Message.Calls()
	other := decode(t, strings.Replace(body, `"r"`, `"s"`, 1)).Message.Calls()
	if calls[0].ID == "" || calls[0].ID == calls[1].ID || calls[0].ID == other[0].ID || calls[0].ID != decode(t, body).Message.Calls()[0].ID {
		t.Errorf("got %+v and %+v", calls, other)
	}
}

func TestStop(t *testing.T) {
	for body, want := range map[string]wire.Stop{
		chunk(`{"text":"a"}`, "STOP"):                           wire.StopEnd,
		chunk(`{"functionCall":{"name":"f"}}`, "STOP"):          wire.StopToolCalls,
		chunk(``, "MAX_TOKENS"):                                 wire.StopMaxTokens,
		chunk(``, "MALFORMED_FUNCTION_CALL"):                    wire.StopInvalid,
		`{"candidates":[{"finish_reason":"SAFETY"}]}`:           wire.StopRefusal,
		`{"promptFeedback":{"blockReason":"OTHER"}}`:            wire.StopRefusal,
		"\ufeff [" + chunk(`{"text":"a"}`, "") + "]":            wire.StopInterrupted,
		"[" + chunk(``, "") + ",\r\n" + chunk(``, "STOP") + "]": wire.StopEnd,
	} {
		if got := decode(t, body).Stop; got != want {
			t.Errorf("%s stops with %q, want %q", body, got, want)
		}
	}
}

func TestDecodeErrors(t *testing.T) {
	const failure = `{"error":{"code":429,"message":"slow down","status":"RESOURCE_EXHAUSTED"}}`
	_, whole := format{}.Decode([]byte(failure))
	_, listed := format{}.Decode([]byte("[" + failure + "]"))
	_, streamed := format{}.NewAccumulator().Add("", []byte(failure))
	for _, err := range []error{whole, listed, streamed} {
		var got *wire.ProviderError
		if !errors.As(err, &got) || *got != (wire.ProviderError{Type: "RESOURCE_EXHAUSTED", Code: "429", Message: "slow down"}) {
			t.Errorf("got %v", err)
		}
	}
	for body, want := range map[string]string{`{"choices":[]}`: "candidates", "[]": "candidates", "[\n{": "line 2, column 2"} {
		if _, err := (format{}).Decode([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", body, err, want)
		}
	}
}

func TestStreamMatchesDecode(t *testing.T) {
	got := stream(t, "STOP",
		`{"text":"Hm","thought":true}`, `{"text":"m","thought":true}`, `{"text":"One"}`, `{"text":" "}`,
		`{"text":"two"},{"text":"three"}`, `{"text":"","thoughtSignature":"s"}`, `{"text":"four"}`, `{"functionCall":{"name":"f"}}`)
	want := decode(t, chunk(`{"text":"Hmm","thought":true},{"text":"One two"},{"text":"three"},`+
		`{"text":"","thoughtSignature":"s"},{"text":"four"},{"functionCall":{"name":"f"}}`, "STOP"))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestStreamedArguments(t *testing.T) {
	arg := func(s string) string { return `{"functionCall":{"partialArgs":[` + s + `],"willContinue":true}}` }
	got := stream(t, "STOP",
		`{"functionCall":{"name":"f","willContinue":true},"thoughtSignature":"s"}`,
		arg(`{"jsonPath":"$.z","stringValue":"a","willContinue":true}`), arg(`{"jsonPath":"$.z","stringValue":"b"}`),
		arg(`{"jsonPath":"$.rows[0]['it\\'s']","numberValue":1.0},{"jsonPath":"$.rows[1]","nullValue":null},{"jsonPath":"$[\"a.b\"]","boolValue":false}`),
		`{"functionCall":{}}`, `{"functionCall":{"name":"g","willContinue":true}}`, `{"functionCall":{}}`)
	want := decode(t, chunk(`{"functionCall":{"name":"f","args":{"z":"ab","rows":[{"it's":1.0},null],"a.b":false}},"thoughtSignature":"s"},{"functionCall":{"name":"g"}}`, "STOP"))
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(history.Block{}, "ID")); diff != "" {
		t.Error(diff)
	}
	if _, err := (format{}).NewAccumulator().Add("", []byte(chunk(arg(`{"jsonPath":"$.a[999999999999]"}`), ""))); err == nil {
		t.Error("a gap in an array gives no error")
	}
}

func TestInterruptedStreamKeepsCompleteBlocks(t *testing.T) {
	const call, text = `{"functionCall":{"name":"f"}}`, `{"text":"a"}`
	for _, c := range []struct {
		chunks []string
		want   string
	}{
		{[]string{text}, ""},
		{[]string{`{"text":"a","thought":true}`}, ""},
		{[]string{text, call, text}, "text call "},
		{[]string{text, `{"text":"","thoughtSignature":"s"}`}, "text thinking "},
		{[]string{text, `{"functionCall":{"name":"f","willContinue":true}}`}, "text "},
		{[]string{text, `{"executableCode":{"code":"1"}}`}, "text "},
	} {
		r, got := stream(t, "", c.chunks...), ""
		for _, b := range r.Message.Blocks {
			got += string(b.Kind) + " "
		}
		if got != c.want || r.Stop != wire.StopInterrupted {
			t.Errorf("%s leaves %q and stops with %q, want %q", c.chunks, got, r.Stop, c.want)
		}
	}
}

// FuzzFormat checks that no input causes a panic, and that whatever is read, or
// is found in a stored block's Raw, is written as valid JSON.
func FuzzFormat(f *testing.F) {
	f.Add(chunk(`{"text":"a","thought":true},{"functionCall":{"name":"f","partialArgs":[{"jsonPath":"$.a[0]","stringValue":"x"}]}}`, "STOP"))
	f.Add(`{"tools":{"function_declarations":{"name":"f","parameters":{"type":"OBJECT","nullable":true,"enum":["1"],"anyOf":{}}}},` +
		`"contents":[{"parts":{"functionCall":{"name":"f"}}},{"parts":[{"functionResponse":{"name":"f","response":{"a":["\u003c\ud83d"]},"parts":{"inline_data":{"data":"-_"}}}}]}]}`)
	f.Add(`{"functionResponse":{"name":1,"response":[]},"functionCall":{"name":{}},"text":[],"fileData":{},"parameters":3,"generation_config":7}`)
	f.Fuzz(func(t *testing.T, s string) {
		m := Model(flash36)
		g := m.Format.(format)
		valid := func(text string) {
			if _, err := jsonx.Parse(text); err != nil && !strings.Contains(err.Error(), "nested") {
				t.Fatalf("%v: %s", err, text)
			}
		}
		a := g.NewAccumulator()
		_, _ = a.Add("", []byte(s))
		_, _ = g.Check([]byte(s), m)
		reply, _ := g.Decode([]byte(s))
		conv, _ := g.Import([]byte(s))
		messages := append(conv.History, reply.Message, a.Reply().Message)
		if raw, err := jsonx.ParseObject(s); err == nil {
			conv.Tools = append(conv.Tools, history.Tool{Name: "f", Schema: "{}", Raw: string(raw)})
			for _, kind := range []history.Kind{history.KindText, history.KindMedia, history.KindCall, history.KindResult, history.KindThinking, history.KindOpaque} {
				messages = append(messages, history.User(history.Block{Kind: kind, Text: s, Raw: string(raw), Media: new(history.Media)}))
			}
		}
		for _, message := range messages {
			blocks := ready(message.Blocks...)
			for i := range blocks {
				blocks[i].Args = `{"a":1}`
			}
			valid("[" + encode(flash36, message.Role, blocks...) + "]")
		}
		tools, _ := g.AdaptTools(&m, conv.Tools)
		e, err := g.Envelope(&wire.Request{Model: &m, Params: conv.Params, Tools: tools})
		if err != nil {
			t.Fatal(err)
		}
		valid(string(e.Before) + string(e.After))
	})
}
