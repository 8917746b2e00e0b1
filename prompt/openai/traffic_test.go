package openai_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

type object = map[string]any

func parse(t testing.TB, data []byte) object {
	t.Helper()
	var v object
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	if err := d.Decode(&v); err != nil || !json.Valid(data) {
		t.Fatalf("invalid JSON (%v): %s", err, data)
	}
	return v
}

func obj(v any) object { o, _ := v.(object); return o }
func list(v any) []any { l, _ := v.([]any); return l }
func str(v any) string { s, _ := v.(string); return s }

func num(v any) int {
	n, _ := v.(json.Number)
	i, _ := n.Int64()
	return int(i)
}

// exchanges calls visit for each exchange of both formats, with its model, and
// logs how often visit returned each outcome. Those of testdata always run.
func exchanges(t *testing.T, visit func(t *testing.T, e traffic.Exchange, model wire.Model) (outcome string)) {
	for _, format := range []string{"openai-chat", "openai-responses"} {
		t.Run(format, func(t *testing.T) {
			traffic.Each(t, format, func(t *testing.T, all []traffic.Exchange) {
				counts := map[string]int{}
				for _, e := range all {
					if strings.Contains(e.Path, "/responses") != (format == "openai-responses") {
						continue // testdata has both formats
					}
					if e.Provider == "mistral" { // the recorder's placeholders are longer than the ids that were sent
						for _, body := range []*[]byte{&e.Request, &e.Response, &e.Events} {
							*body = bytes.ReplaceAll(*body, []byte("call_REDACTED_"), []byte("redacted"))
						}
					}
					construct := openai.Chat
					if format == "openai-responses" {
						construct = openai.Responses
					} else if e.Provider == "openrouter" {
						construct = openai.OpenRouter
					}
					counts[visit(t, e, construct(str(parse(t, e.Request)["model"])))]++
				}
				delete(counts, "")
				if len(counts) == 0 {
					t.Error("no exchange was tested")
				}
				t.Log(counts)
			})
		})
	}
}

func exception(name string, reasons map[string]string) bool {
	for part := range reasons {
		if strings.Contains(name, part) {
			return true
		}
	}
	return false
}

func TestCheckAgreesWithProviders(t *testing.T) {
	unseen := map[string]string{
		"context_length_exceeded":    "the recording has a placeholder for the oversized prompt",
		"test_tool_use_failed_error": "the model's own output was at fault",
	}
	exchanges(t, func(t *testing.T, e traffic.Exchange, model wire.Model) string {
		findings, err := model.Format.(wire.Checker).Check(e.Request, model)
		switch {
		case err != nil:
			t.Errorf("%s: %v", e.Name, err)
		case e.Status == 200 && len(findings) > 0:
			t.Errorf("%s (%s %s) was accepted: %v", e.Name, e.Provider, model.ID, findings)
		case e.Status == 200 && e.Provider == "openai":
			return "passed (OpenAI)"
		case e.Status == 200:
			return "passed (others)"
		case exception(e.Name, unseen):
			return "400 that the body does not show"
		case len(findings) == 0:
			t.Errorf("%s was rejected: %s", e.Name, e.Response)
		}
		return "400 flagged"
	})
}

func accumulate(format wire.Format, events []byte) (wire.Reply, error) {
	acc := format.(wire.Streamer).NewAccumulator()
	err := sse.Read(bytes.NewReader(events), func(name string, data []byte, _ bool) error {
		_, err := acc.Add(name, data)
		return err
	})
	return acc.Reply(), err
}

// snapshots returns a whole reply, or each event of a streamed one.
func snapshots(t *testing.T, e traffic.Exchange) []object {
	if len(e.Events) == 0 {
		return []object{parse(t, e.Response)}
	}
	var events []object
	for line := range strings.Lines(string(e.Events)) {
		if data, ok := strings.CutPrefix(line, "data:"); ok && !strings.Contains(data[:min(8, len(data))], "[DONE]") {
			events = append(events, parse(t, []byte(data)))
		}
	}
	return events
}

func rawUsage(t *testing.T, e traffic.Exchange) wire.Usage {
	var raw object
	for _, v := range snapshots(t, e) {
		for _, holder := range []object{v, obj(v["response"])} {
			if usage := obj(holder["usage"]); usage != nil {
				raw = usage
			}
		}
	}
	in, out := "prompt_tokens", "completion_tokens"
	if raw["input_tokens"] != nil {
		in, out = "input_tokens", "output_tokens"
	}
	u := wire.Usage{
		Input:      num(raw[in]),
		CacheRead:  max(num(obj(raw[in+"_details"])["cached_tokens"]), num(raw["num_cached_tokens"])),
		CacheWrite: max(num(obj(raw[in+"_details"])["cache_write_tokens"]), num(raw["cache_creation_input_tokens"])),
		Output:     num(raw[out]),
		Thinking:   num(obj(raw[out+"_details"])["reasoning_tokens"]),
	}
	if e.Provider == "xai" && in == "prompt_tokens" {
		u.Output += u.Thinking
	}
	if e.Provider == "azure" && u.CacheRead > u.Input { // Grok there leaves cached tokens out of the prompt's
		u.Input += u.CacheRead
	}
	return u
}

func TestRepliesAreRead(t *testing.T) {
	exchanges(t, func(t *testing.T, e traffic.Exchange, model wire.Model) string {
		reply, err := model.Format.Decode(e.Response)
		outcome := "whole"
		if len(e.Events) > 0 {
			outcome = "streamed"
			reply, err = accumulate(model.Format, e.Events)
		}
		if e.Status != 200 {
			if failure := new(wire.ProviderError); !errors.As(err, &failure) || failure.Message == "" {
				t.Errorf("%s: got %v, want a ProviderError", e.Name, err)
			}
			return "errors"
		}
		if err != nil || reply.Stop == wire.StopInterrupted || reply.Stop == "" {
			t.Errorf("%s: stop %q, error %v", e.Name, reply.Stop, err)
		}
		if usage := reply.Usage; usage.Input > 0 && (usage.Model == "" && e.Provider == "openai" || !json.Valid([]byte(usage.Raw))) {
			t.Errorf("%s: the usage names the model %q, and is %q", e.Name, usage.Model, usage.Raw)
		}
		counts := reply.Usage
		counts.Model, counts.Raw, counts.WebSearches, counts.WebFetches = "", "", 0, 0
		counts.Tier, counts.Charged = "", 0
		if want := rawUsage(t, e); counts != want {
			t.Errorf("%s: usage %+v, want %+v", e.Name, reply.Usage, want)
		}
		if len(e.Events) > 0 {
			compareStream(t, e, model, reply)
		}
		return outcome
	})
}

// compareStream holds a streamed message against the stream's last snapshot, or its joined deltas.
func compareStream(t *testing.T, e traffic.Exchange, model wire.Model, reply wire.Reply) {
	got := reply.Message
	var text, args, gotArgs string
	for _, event := range snapshots(t, e) {
		if event["type"] == "response.completed" && len(list(obj(event["response"])["output"])) > 0 {
			body, _ := json.Marshal(event["response"])
			whole, _ := model.Format.Decode(body)
			if !reflect.DeepEqual(withoutRaw(got), withoutRaw(whole.Message)) {
				t.Errorf("%s: streamed %+v, whole %+v", e.Name, got, whole.Message)
			}
		}
		if event["type"] != nil {
			text, args = got.Text(), "-"
		}
		for _, choice := range list(event["choices"]) {
			delta := obj(obj(choice)["delta"])
			text += str(delta["content"])
			for _, part := range list(delta["content"]) {
				text += str(obj(part)["text"])
			}
			for _, call := range list(delta["tool_calls"]) {
				args += str(obj(obj(call)["function"])["arguments"])
			}
		}
	}
	for _, call := range got.Calls() {
		gotArgs += call.Args
	}
	if reply.Stop == wire.StopMaxTokens && len(reply.Notices) == 1 && strings.HasPrefix(args, gotArgs) {
		args = gotArgs // the cut call is left out
	}
	if args != "-" && (got.Text() != text || strings.ReplaceAll(gotArgs, "{}", "") != strings.ReplaceAll(args, "{}", "")) {
		t.Errorf("%s: text %q and arguments %q, want %q and %q", e.Name, got.Text(), gotArgs, text, args)
	}
}

func withoutRaw(m history.Message) (blocks []history.Block) {
	for _, b := range m.Blocks {
		b.Raw = ""
		blocks = append(blocks, b)
	}
	return blocks
}
