package prompt_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// cancelledAt returns the first n bytes of a stream, and then the error of a cancelled request.
func cancelledAt(events []byte, n int) io.Reader {
	return io.MultiReader(bytes.NewReader(events[:n]), iotest.ErrReader(context.Canceled))
}

func TestACancelledStreamKeepsWhatWasShown(t *testing.T) {
	for _, model := range []wire.Model{
		anthropic.Model("claude-sonnet-4-6"), bedrock.Model("us.anthropic.claude-sonnet-4-6"),
		gemini.Model("gemini-3-flash-preview"), openai.Responses("gpt-5.4"), openai.Chat("gpt-4.1"),
	} {
		opening := prompt.Input{History: []history.Message{history.UserText("Hello")}}
		c := must(prompt.New(model, prompt.Stream(), prompt.KeepPartialText()))
		req := must(c.Compile(opening))
		plain := must(must(prompt.New(model, prompt.Stream())).Compile(opening))
		gained := 0
		for _, e := range slices.Concat(traffic.Load(t, model.Format.Name())...) {
			for _, n := range []int{len(e.Events) / 2, len(e.Events) * 3 / 4} {
				shown := ""
				reply, err := req.AcceptStream(cancelledAt(e.Events, n), func(d wire.Delta) { shown += d.Text })
				if strings.TrimSpace(shown) == "" || reply.Stop != wire.StopInterrupted {
					continue
				}
				if err == nil || strings.TrimSpace(reply.Message.Text()) != strings.TrimSpace(shown) {
					t.Fatalf("%s: kept %q of %q, with the error %v", e.Name, reply.Message.Text(), shown, err)
				}
				complete, _ := plain.AcceptStream(cancelledAt(e.Events, n), nil)
				if complete.Message.Text() == reply.Message.Text() {
					continue
				}
				gained++
				next := must(c.Compile(prompt.Input{History: []history.Message{opening.History[0], reply.Message, history.UserText("Stop.")}}))
				found := must(model.Format.(wire.Checker).Check(next.Body, model))
				if report := next.Report(); len(found) > 0 || report.Break != nil || report.Kept == 0 {
					t.Fatalf("%s: the next request has the findings %v and the report %v", e.Name, found, report)
				}
			}
		}
		if gained == 0 {
			t.Errorf("%s: the option kept no more text in any stream", model.Format.Name())
		}
	}
}

func TestACancelledStreamGivesTheReadersError(t *testing.T) {
	const events = `data: {"candidates":[{"content":{"parts":[{"text":"One"}]}}]}` + "\n\n" + `data: {"candi`
	req := must(must(prompt.New(gemini.Model("gemini-4-neon"), prompt.Stream())).Compile(prompt.Input{}))
	for n := range len(events) {
		if _, err := req.AcceptStream(cancelledAt([]byte(events), n), nil); !errors.Is(err, context.Canceled) {
			t.Fatalf("after %d bytes: %v", n, err)
		}
	}
}

func TestCallDeltasHaveTheHostsNames(t *testing.T) {
	const given = "1 look up"
	req := must(must(prompt.New(gemini.Model("gemini-4-neon"), prompt.Stream())).Compile(prompt.Input{
		Tools: []history.Tool{{Name: given}}, History: []history.Message{history.UserText("Hello")},
	}))
	_, rest, _ := strings.Cut(string(req.Body), `"name":"`)
	sent, _, _ := strings.Cut(rest, `"`)
	call := func(id string) string { return `{"functionCall":{"id":"` + id + `","name":"` + sent + `","args":{}}}` }
	whole := `{"candidates":[{"content":{"parts":[{"text":"Hm."},` + call("a") + "," + call("b") + `]},"finishReason":"STOP"}]}`
	want := []wire.CallDelta{{ID: "a", Name: given, Args: "{}"}, {Index: 1, ID: "b", Name: given, Args: "{}"}}
	for name, body := range map[string]string{
		"streamed": "data: " + whole + "\n\n",
		"whole":    whole,
		"large":    strings.Repeat("\r\n", 1<<20) + whole,
	} {
		var got []wire.CallDelta
		_, err := req.AcceptStream(strings.NewReader(body), func(d wire.Delta) {
			if d.Call != (wire.CallDelta{}) {
				got = append(got, d.Call)
			}
		})
		if err != nil || sent == given || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v for the tool sent as %q", name, got, err, sent)
		}
	}
}

// See https://github.com/theopenco/llmgateway/pull/3616.
func TestABareErrorEndsAStream(t *testing.T) {
	const failure = "{\n  \"error\": {\n    \"code\": 429,\n    \"message\": \"Slow down.\"\n  }\n}"
	const chat = `data: {"choices":[{"delta":{"content":"Half"}}]}` + "\n\n"
	for _, c := range []struct {
		model  wire.Model
		stream string
		fails  bool
	}{
		{gemini.Model("gemini-3.7-flash"), `data: {"candidates":[{"content":{"parts":[{"text":"Half"}]}}]}` + "\r\n\r\n" + failure, true},
		{anthropic.Model("claude-opus-5-5"), "event: ping\ndata: {\"type\":\"ping\"}\n\n" + failure + "\n", true},
		{openai.Chat("m"), chat + failure + "\ndata: [DONE]\n\n", true},
		{openai.Chat("m"), chat + "{\"alive\":true}\n\nunknown: field\ndata: [DONE]\n\n", false},
	} {
		compiler, err := prompt.New(c.model)
		if err != nil {
			t.Fatal(err)
		}
		req, err := compiler.Compile(prompt.Input{History: []history.Message{history.UserText("hi")}})
		if err != nil {
			t.Fatal(err)
		}
		reply, err := req.Accept([]byte(c.stream))
		var cause *wire.ProviderError
		failed := errors.As(err, &cause) && cause.Code == "429" && reply.Stop == wire.StopInterrupted
		if failed != c.fails || !c.fails && err != nil {
			t.Errorf("%q: got the stop %q and the error %v", c.stream, reply.Stop, err)
		}
	}
}
