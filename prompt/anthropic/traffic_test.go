package anthropic_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/wire"
)

type object = map[string]any

func parse(t *testing.T, data []byte) object {
	t.Helper()
	var v object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return v
}

func list(v any) []any {
	items, _ := v.([]any)
	return items
}

func modelOf(t *testing.T, e traffic.Exchange) wire.Model {
	id, named := parse(t, e.Request)["model"].(string)
	if !named {
		id, _, _ = strings.Cut(path.Base(e.Path), ":")
	}
	return anthropic.Model(id)
}

func TestCheckAgreesWithTheProvider(t *testing.T) {
	traffic.Each(t, "anthropic", func(t *testing.T, exchanges []traffic.Exchange) {
		counts := map[int]int{}
		for _, e := range exchanges {
			counts[e.Status]++
			if found := check(t, modelOf(t, e), e.Request); (len(found) == 0) != (e.Status == 200) {
				t.Errorf("%s: status %d, findings %v", e.Name, e.Status, found)
			}
		}
		t.Logf("%d accepted requests pass, %d rejected ones are flagged", counts[200], counts[400])
	})
}

// blocksOf puts content in list form, without cache markers.
func blocksOf(content any) []any {
	if text, ok := content.(string); ok {
		return []any{object{"type": "text", "text": text}}
	}
	for _, item := range list(content) {
		block := item.(object)
		delete(block, "cache_control")
		if block["type"] == "tool_result" {
			block["content"] = slices.DeleteFunc(blocksOf(block["content"]), func(b any) bool { return b.(object)["text"] == "" })
			if len(list(block["content"])) == 0 {
				delete(block, "content")
			}
		}
	}
	return list(content)
}

// meaning removes from a request what the provider ignores: markers, the choice
// of string or list, and the borders between messages of one role. It also sorts
// each run of results.
func meaning(request object) object {
	delete(request, "cache_control")
	request["stream"] = request["stream"] == true
	request["system"] = append([]any{}, slices.DeleteFunc(blocksOf(request["system"]), func(b any) bool { return b.(object)["text"] == "" })...)
	by := func(key string) func(a, b any) int {
		return func(a, b any) int {
			x, okX := a.(object)[key].(string)
			y, okY := b.(object)[key].(string)
			if !okX || !okY {
				return 0
			}
			return strings.Compare(x, y)
		}
	}
	request["tools"] = append([]any{}, blocksOf(request["tools"])...)
	var merged []any
	for _, item := range list(request["messages"]) {
		m := item.(object)
		m["content"] = blocksOf(m["content"])
		if n := len(merged); n > 0 && merged[n-1].(object)["role"] == m["role"] {
			m["content"] = append(list(merged[n-1].(object)["content"]), list(m["content"])...)
			merged = merged[:n-1]
		}
		slices.SortStableFunc(list(m["content"]), by("tool_use_id"))
		merged = append(merged, m)
	}
	request["messages"] = merged
	return request
}

// reusesAnID is a recording with one call id in two turns. The provider took it,
// but others report a rejection, so the second call is renamed.
const reusesAnID = "capability_replay[google-gemini-3-flash-preview-anthropic-claude-sonnet-4-5]"

func TestRequestsSurviveImport(t *testing.T) {
	traffic.Each(t, "anthropic", func(t *testing.T, exchanges []traffic.Exchange) {
		same, renamed, repaired := 0, 0, 0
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
			if diff := cmp.Diff(meaning(parse(t, e.Request)), meaning(parse(t, req.Body))); diff == "" {
				same++
			} else if strings.Contains(e.Name, reusesAnID) {
				renamed++
			} else {
				t.Errorf("%s: (-recorded +compiled)\n%.1500s\n%v", e.Name, diff, req.Report().Notices)
			}
			if again := recompile(t, model, req.Body); !bytes.Equal(again.Body, req.Body) {
				t.Errorf("%s: a second import changes the body:\n%.1500s", e.Name, cmp.Diff(string(req.Body), string(again.Body)))
			}
		}
		t.Logf("%d accepted requests keep their content, %d have a call renamed, %d rejected ones are repaired", same, renamed, repaired)
	})
}

// assemble builds the whole reply that a stream stands for.
func assemble(t *testing.T, events []byte) object {
	var message object
	var blocks []any
	inputs := map[int]string{}
	err := sse.Read(bytes.NewReader(events), func(_ string, data []byte, _ bool) error {
		if !bytes.HasPrefix(data, []byte("{")) {
			return nil
		}
		event, last := parse(t, data), len(blocks)-1
		switch event["type"] {
		case "message_start":
			message = event["message"].(object)
		case "message_delta":
			for key, count := range event["usage"].(object) {
				if count != nil {
					message["usage"].(object)[key] = count
				}
			}
		case "content_block_start":
			blocks = append(blocks, event["content_block"])
		case "content_block_stop":
			if inputs[last] != "" {
				blocks[last].(object)["input"] = parse(t, []byte(inputs[last]))
			}
		case "content_block_delta":
			block := blocks[last].(object)
			for key, piece := range event["delta"].(object) {
				switch key {
				case "partial_json":
					inputs[last] += piece.(string)
				case "citation":
					block["citations"] = append(list(block["citations"]), piece)
				case "text", "thinking", "signature":
					before, _ := block[key].(string)
					block[key] = before + piece.(string)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	message["content"] = blocks
	return message
}

func usageOf(message object) wire.Usage {
	usage := message["usage"]
	count := func(from any, key string) int {
		fields, _ := from.(object)
		number, _ := fields[key].(json.Number)
		n, _ := number.Int64()
		return int(n)
	}
	read, written := count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
	details := usage.(object)
	return wire.Usage{
		Input: count(usage, "input_tokens") + read + written, CacheRead: read, CacheWrite: written,
		Output:         count(usage, "output_tokens"),
		Thinking:       count(details["output_tokens_details"], "thinking_tokens"),
		CacheWriteLong: count(details["cache_creation"], "ephemeral_1h_input_tokens"),
		WebSearches:    count(details["server_tool_use"], "web_search_requests"),
		WebFetches:     count(details["server_tool_use"], "web_fetch_requests"),
		Model:          message["model"].(string),
	}
}

var notInTopLevelCounts = cmpopts.IgnoreFields(wire.Usage{}, "Advisor",
	"Raw", "CompactionInput", "CompactionOutput", "CompactionCacheRead", "CompactionCacheWrite")

func TestRepliesComeBackUnchanged(t *testing.T) {
	traffic.Each(t, "anthropic", func(t *testing.T, exchanges []traffic.Exchange) {
		whole, streamed, refused, empty := 0, 0, 0, 0
		for _, e := range exchanges {
			c, in := start(t, modelOf(t, e)), prompt.Input{History: []history.Message{history.UserText("Hello")}}
			req := compile(t, c, in)
			var (
				reply wire.Reply
				want  object
				err   error
			)
			if len(e.Events) > 0 {
				reply, err = req.AcceptStream(bytes.NewReader(e.Events), nil)
				want = assemble(t, e.Events)
				streamed++
			} else if reply, err = req.Accept(e.Response); e.Status == 200 {
				want = parse(t, e.Response)
				whole++
			} else {
				if refusal := new(wire.ProviderError); !errors.As(err, &refusal) || refusal.Message == "" {
					t.Errorf("%s: got %v, want a provider error", e.Name, err)
				}
				refused++
				continue
			}
			if diff := cmp.Diff(usageOf(want), reply.Usage, notInTopLevelCounts); err != nil || diff != "" || reply.Stop == wire.StopInterrupted {
				t.Errorf("%s: error %v, stop %s, usage %+v, want %v", e.Name, err, reply.Stop, reply.Usage, want["usage"])
			}

			// The provider refuses blank text at the end of a reply, though it may write it.
			content := list(want["content"])
			for len(content) > 0 && isBlank(content[len(content)-1]) {
				content = content[:len(content)-1]
			}
			if len(content) == 0 {
				empty++
				continue
			}
			in.History = append(in.History, reply.Message)
			for _, call := range reply.Message.Calls() {
				in.History = append(in.History, history.User(history.Result(call.ID, "done")))
			}
			in.History = append(in.History, history.UserText("Go on"))
			next := list(parse(t, compile(t, c, in).Body)["messages"])[1].(object)
			if diff := cmp.Diff(content, blocksOf(next["content"])); diff != "" {
				t.Errorf("%s: (-received +sent back)\n%.1500s", e.Name, diff)
			}
		}
		t.Logf("%d whole replies, %d streams (%d of all are empty), %d errors", whole, streamed, empty, refused)
	})
}

func isBlank(block any) bool {
	text, isText := block.(object)["text"].(string)
	return isText && strings.TrimSpace(text) == ""
}
