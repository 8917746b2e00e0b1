package bedrock_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/wire"
)

type object = map[string]any

func parse(t *testing.T, data []byte) (v object) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return v
}

// get follows a path of keys, and returns the zero T if no T is there.
func get[T any](v any, path ...string) T {
	for _, key := range path {
		members, _ := v.(object)
		v = members[key]
	}
	found, _ := v.(T)
	return found
}

func modelOf(t *testing.T, e traffic.Exchange) wire.Model {
	id, err := url.PathUnescape(strings.Split(e.Path, "/")[2])
	if err != nil {
		t.Fatal(err)
	}
	return bedrock.Model(id)
}

func TestCheckAgreesWithTheProvider(t *testing.T) {
	traffic.Each(t, "bedrock", func(t *testing.T, exchanges []traffic.Exchange) {
		passed, flagged, excepted := 0, 0, 0
		for _, e := range exchanges {
			found := check(t, modelOf(t, e), e.Request)
			switch {
			case e.Status == 200 && len(found) == 0 && len(check(t, bedrock.Model(""), e.Request)) == 0:
				passed++
			case e.Status != 200 && len(found) > 0:
				flagged++
			case e.Status != 200 && bytes.Contains(e.Response, []byte("Input Tokens Exceeded")):
				excepted++ // its length caused it, and the recording has a placeholder for the text
			default:
				t.Errorf("%s: status %d, findings %v", e.Name, e.Status, found)
			}
		}
		t.Logf("%d accepted requests pass, %d rejected ones are flagged, %d were too long", passed, flagged, excepted)
	})
}

func unmarked(list []any) []any {
	return append([]any{}, slices.DeleteFunc(list, func(b any) bool { return get[object](b, "cachePoint") != nil })...)
}

func isBlank(block any) bool {
	text, isText := block.(object)["text"].(string)
	return isText && strings.TrimSpace(text) == ""
}

// meaning removes from a request cache points, blank text, the order of tools and
// the borders between messages of one role.
func meaning(request object) object {
	request["system"] = unmarked(get[[]any](request, "system"))
	if config := get[object](request, "toolConfig"); config != nil {
		name := func(tool any) string {
			return get[string](tool, "toolSpec", "name") + get[string](tool, "systemTool", "name")
		}
		config["tools"] = slices.SortedFunc(slices.Values(unmarked(get[[]any](config, "tools"))),
			func(a, b any) int { return strings.Compare(name(a), name(b)) })
	}
	var blocks []any
	for _, m := range get[[]any](request, "messages") {
		for _, block := range unmarked(get[[]any](m, "content")) {
			if !isBlank(block) {
				blocks = append(blocks, object{get[string](m, "role"): block})
			}
		}
	}
	request["messages"] = blocks
	return request
}

func TestRequestsSurviveImport(t *testing.T) {
	traffic.Each(t, "bedrock", func(t *testing.T, exchanges []traffic.Exchange) {
		same, repaired := 0, 0
		for _, e := range exchanges {
			model := modelOf(t, e)
			req := recompile(t, model, e.Request)
			if found := check(t, model, req.Body); len(found) > 0 {
				t.Errorf("%s: after compiling: %v", e.Name, found)
			}
			if e.Status != 200 {
				repaired++
				continue
			}
			if diff := cmp.Diff(meaning(parse(t, e.Request)), meaning(parse(t, req.Body))); diff != "" {
				t.Errorf("%s: (-recorded +compiled)\n%.1500s\n%v", e.Name, diff, req.Report().Notices)
			} else {
				same++
			}
			if again := recompile(t, model, req.Body); !bytes.Equal(again.Body, req.Body) {
				t.Errorf("%s: a second import changes the body:\n%.1500s", e.Name, cmp.Diff(string(req.Body), string(again.Body)))
			}
		}
		t.Logf("%d accepted requests keep their content, %d rejected ones compile to a legal one", same, repaired)
	})
}

// assemble returns the content and usage of the whole reply that a stream stands for.
func assemble(t *testing.T, events []byte) (content []any, usage object) {
	var start object
	var text, signature string
	var items []any
	reasoning := false
	err := sse.Read(bytes.NewReader(events), func(name string, data []byte, _ bool) error {
		event := parse(t, data)
		switch delta := event["delta"]; name {
		case "metadata":
			usage = get[object](event, "usage")
		case "contentBlockStart":
			start = get[object](event, "start")
		case "contentBlockDelta":
			text += get[string](delta, "text") + get[string](delta, "toolUse", "input") + get[string](delta, "reasoningContent", "text")
			signature += get[string](delta, "reasoningContent", "signature")
			reasoning = get[object](delta, "reasoningContent") != nil
			if items = append(items, get[[]any](delta, "toolResult")...); get[object](delta, "citation") != nil {
				items = append(items, get[object](delta, "citation"))
			}
		case "contentBlockStop":
			switch {
			case start["toolUse"] != nil && text == "":
				get[object](start, "toolUse")["input"] = object{}
			case start["toolUse"] != nil:
				get[object](start, "toolUse")["input"] = parse(t, []byte(text))
			case start["toolResult"] != nil:
				get[object](start, "toolResult")["content"] = items
			case reasoning:
				start = object{"reasoningContent": object{"reasoningText": object{"text": text, "signature": signature}}}
			case items != nil:
				start = object{"citationsContent": object{"citations": items, "content": []any{object{"text": text}}}}
			default:
				start = object{"text": text}
			}
			content = append(content, start)
			start, text, signature, items, reasoning = nil, "", "", nil, false
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return content, usage
}

func TestRepliesComeBackUnchanged(t *testing.T) {
	traffic.Each(t, "bedrock", func(t *testing.T, exchanges []traffic.Exchange) {
		whole, streamed, refused, trimmed := 0, 0, 0, 0
		for _, e := range exchanges {
			c, in := start(t, modelOf(t, e)), prompt.Input{History: []history.Message{history.UserText("Hello")}}
			req := compile(t, c, in)
			reply, err := req.Accept(e.Response)
			var content []any
			var usage object
			switch refusal := new(wire.ProviderError); {
			case len(e.Events) > 0:
				reply, err = req.AcceptStream(bytes.NewReader(e.Events), nil)
				content, usage = assemble(t, e.Events)
				streamed++
			case e.Status == 200:
				response := parse(t, e.Response)
				content, usage = get[[]any](response, "output", "message", "content"), get[object](response, "usage")
				whole++
			case errors.As(err, &refusal) && refusal.Message != "":
				refused++
				continue
			}
			count := func(key string) int {
				n, _ := get[json.Number](usage, key).Int64()
				return int(n)
			}
			want := wire.Usage{
				Input: count("totalTokens") - count("outputTokens"), Output: count("outputTokens"),
				CacheRead: count("cacheReadInputTokens"), CacheWrite: count("cacheWriteInputTokens"),
			}
			u := reply.Usage
			counts := wire.Usage{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite}
			if err != nil || counts != want || u.Raw == "" || reply.Stop == wire.StopInterrupted {
				t.Errorf("%s: error %v, stop %s, usage %+v, want %+v", e.Name, err, reply.Stop, reply.Usage, want)
			}

			// Bedrock writes blank text and unsigned reasoning, but does not take them back.
			kept := slices.DeleteFunc(slices.Clone(content), func(b any) bool {
				reasoning := get[object](b, "reasoningContent", "reasoningText")
				return isBlank(b) || reasoning != nil && get[string](reasoning, "signature") == ""
			})
			if len(kept) < len(content) {
				trimmed++
			}
			in.History = append(in.History, reply.Message)
			for _, call := range reply.Message.Calls() {
				in.History = append(in.History, history.User(history.Result(call.ID, "done")))
			}
			in.History = append(in.History, history.UserText("Go on"))
			next := compile(t, c, in).Body
			got := []any{}
			if messages := get[[]any](parse(t, next), "messages"); len(messages) > 1 {
				got = unmarked(get[[]any](messages[1], "content"))
			}
			if diff := cmp.Diff(unmarked(kept), got); diff != "" {
				t.Errorf("%s: (-received +sent back)\n%.1500s", e.Name, diff)
			}
			if found := check(t, modelOf(t, e), next); len(found) > 0 {
				t.Errorf("%s: the next request: %v", e.Name, found)
			}
		}
		t.Logf("%d whole replies, %d streams, %d errors; %d replies lose blank text or unsigned reasoning", whole, streamed, refused, trimmed)
	})
}
