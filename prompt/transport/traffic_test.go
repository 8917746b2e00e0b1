package transport_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/transport"
)

var formatNames = []string{"anthropic", "openai-chat", "openai-responses", "gemini", "bedrock"}

// hostNames tells the Transport which dialect a recording has. Nothing is dialled.
var hostNames = map[string]string{
	"groq": "api.groq.com", "zai": "api.z.ai", "openrouter": "openrouter.ai", "mistral": "api.mistral.ai", "deepseek": "api.deepseek.com",
}

// replay sends a recorded request through tr, and answers with the recorded reply.
// It returns the body that went out, and checks that the reply came back unchanged.
func replay(t *testing.T, tr *transport.Transport, base *roundTripper, conversation string, e traffic.Exchange) []byte {
	t.Helper()
	var sent []byte
	mediaType, reply := "application/json", e.Response
	if len(e.Events) > 0 {
		mediaType, reply = "text/event-stream", e.Events
	}
	*base = func(r *http.Request) (*http.Response, error) {
		sent, _ = io.ReadAll(r.Body)
		return respond(e.Status, mediaType, bytes.NewReader(reply)), nil
	}
	r := newPost(t, transport.WithConversation(t.Context(), conversation), e.Path, string(e.Request))
	r.URL.Host = cmp.Or(hostNames[e.Provider], r.URL.Host)
	got := send(t, tr, r)
	if e.Status == http.StatusOK && got != string(reply) {
		t.Errorf("%s: the reply was changed", e.Name)
	}
	return sent
}

func TestAcceptedTrafficChangesOnlyInMarkers(t *testing.T) {
	for _, format := range formatNames {
		t.Run(format, func(t *testing.T) {
			var base roundTripper
			var log bytes.Buffer
			accepted, marked, redacted := 0, 0, 0
			for _, run := range traffic.Load(t, format) {
				tr := &transport.Transport{Base: &base, Logger: quiet, Log: &log} // each recording is another host's
				for _, e := range run {
					if e.Status != http.StatusOK {
						continue
					}
					// The recorder replaced these ids by ones that Mistral refuses.
					if e.Provider == "mistral" && bytes.Contains(e.Request, []byte("call_REDACTED")) {
						redacted++
						continue
					}
					accepted++
					log.Reset()
					sent := replay(t, tr, &base, "", e)
					if !strings.Contains(log.String(), `"format":"`+format+`"`) {
						t.Errorf("%s: %s was not taken for this format", e.Name, e.Path)
					}
					if bytes.Equal(sent, e.Request) {
						continue
					}
					marked++
					if !isSubsequence(e.Request, sent) || !reflect.DeepEqual(unmarked(t, sent), unmarked(t, e.Request)) {
						t.Errorf("%s: more than markers changed:\n%.600s\n%.600s", e.Name, e.Request, sent)
					}
					if findings := check(t, e.Path, sent); len(findings) > 0 {
						t.Errorf("%s: with markers it would be refused: %v", e.Name, findings)
					}
				}
			}
			t.Logf("%d accepted requests; %d got markers, and the rest kept every byte; %d more were left out for redacted ids",
				accepted, marked, redacted)
		})
	}
}

// The provider gives its recorded refusal for as long as Check finds a fault.
func TestRefusedTrafficIsRepaired(t *testing.T) {
	// A tool whose schema is no object could only be taken away, which is for the host to decide.
	beyondRepair := map[string]int{"anthropic": 1}
	for _, format := range formatNames {
		t.Run(format, func(t *testing.T) {
			flagged, repaired := 0, 0
			for _, run := range traffic.Load(t, format) {
				for _, e := range run {
					if e.Status != http.StatusBadRequest || len(check(t, e.Path, e.Request)) == 0 {
						continue
					}
					flagged++
					var base roundTripper = func(r *http.Request) (*http.Response, error) {
						if sent, _ := io.ReadAll(r.Body); len(check(t, e.Path, sent)) > 0 {
							return respond(e.Status, "application/json", bytes.NewReader(e.Response)), nil
						}
						return respond(http.StatusOK, "application/json", strings.NewReader("{}")), nil
					}
					if statusOf(t, t.Context(), &transport.Transport{Base: &base, Logger: quiet}, e.Path, string(e.Request)) == http.StatusOK {
						repaired++
					} else {
						t.Logf("%s: not repaired: %.200v", e.Name, check(t, e.Path, e.Request))
					}
				}
			}
			t.Logf("%d of the %d refusals that Check predicts were repaired", repaired, flagged)
			if flagged-repaired > beyondRepair[format] {
				t.Errorf("want at most %d left", beyondRepair[format])
			}
		})
	}
}

// Each recorded conversation is replayed by a host that makes random edits. What the
// provider gets must be the host's request with insertions, and as legal as that was.
func TestRememberingOnlyAdds(t *testing.T) {
	for _, format := range formatNames {
		t.Run(format, func(t *testing.T) {
			random := rand.New(rand.NewPCG(3, 4))
			var base roundTripper
			logs := new(logRecorder)
			plain := &transport.Transport{Base: &base, NoMarkers: true, Logger: logs.logger()}
			withModules := &transport.Transport{Base: &base, NoMarkers: true, Logger: logs.logger(), Modules: noteEachTurn(t)}
			requests, restored := 0, 0
			for n, run := range traffic.Load(t, format) {
				for _, e := range run {
					if e.Status != http.StatusOK || len(e.Request) > 50_000 {
						continue
					}
					own := jsonx.Value(e.Request)
					for i, body := range []jsonx.Value{own, without(own, isThinking), without(own, isThinkingOrCall), editAtRandom(own, random)} {
						e.Request = []byte(body)
						tr := plain
						if n%3 == 0 {
							tr = withModules
						}
						logs.reset()
						sent := replay(t, tr, &base, run[0].Name, e)
						requests++
						if tr == plain && len(sent) > len(body) {
							restored++
						}
						if !isSubsequence(e.Request, sent) || !holds(decoded(t, sent), decoded(t, e.Request)) {
							t.Fatalf("%s, edit %d: the host's request\n%s\nis not all in\n%s", e.Name, i, body, sent)
						}
						if before, after := check(t, e.Path, e.Request), check(t, e.Path, sent); len(before) == 0 && len(after) > 0 {
							t.Errorf("%s, edit %d: %v in %s", e.Name, i, after, sent)
						}
						if text := logs.String(); i == 0 && (strings.Contains(text, "unchanged\"") || strings.Contains(text, "cannot be")) {
							t.Errorf("%s: %.600s", e.Name, text)
						}
					}
				}
			}
			t.Logf("%d requests; %d got thinking or calls back", requests, restored)
			if restored == 0 {
				t.Error("nothing was restored")
			}
		})
	}
}

func decoded(t *testing.T, body []byte) (v any) {
	t.Helper()
	must(t, json.Unmarshal(body, &v))
	return v
}

// holds reports whether taking members, elements and the ends of strings out of sent can give own.
// A string may have become the text of a block or a message.
func holds(sent, own any) bool {
	switch own := own.(type) {
	case map[string]any:
		object, ok := sent.(map[string]any)
		for key := range own {
			ok = ok && holds(object[key], own[key])
		}
		return ok
	case []any:
		list, ok := sent.([]any)
		for _, item := range list {
			if len(own) > 0 && holds(item, own[0]) {
				own = own[1:]
			}
		}
		return ok && len(own) == 0
	case string:
		if list, ok := sent.([]any); ok {
			return own == "" || slices.ContainsFunc(list, func(item any) bool {
				object, _ := item.(map[string]any)
				return object["text"] == own || object["content"] == own
			})
		}
		text, ok := sent.(string)
		return ok && (text == own || strings.HasPrefix(text, own+"\n\n"))
	}
	return own == nil || sent == own
}

func isThinking(key string, v jsonx.Value) bool {
	return strings.HasPrefix(key, "reasoning_c") || key == "reasoning_details" || key == "thoughtSignature" || v.Get("thought").Bool() ||
		v.Get("reasoningContent") != "" || key == "" && slices.Contains([]string{"thinking", "redacted_thinking", "reasoning"}, v.Get("type").Str())
}

func isThinkingOrCall(key string, v jsonx.Value) bool {
	return isThinking(key, v) || key == "tool_calls" || v.Get("functionCall")+v.Get("toolUse") != "" ||
		slices.Contains([]string{"tool_use", "function_call"}, v.Get("type").Str())
}

// without returns v less the members and elements that match, and less the messages that this empties.
func without(v jsonx.Value, match func(key string, v jsonx.Value) bool) jsonx.Value {
	return rebuild(v, func(key string, v jsonx.Value) jsonx.Value {
		emptied := v.Get("role") != "" && v.Get("tool_calls") == "" && slices.Contains([]jsonx.Value{"[]", "null", ""}, v.Get("content")+v.Get("parts"))
		if match(key, v) || emptied && v.Get("tools") == "" {
			return ""
		}
		return v
	})
}

// editAtRandom drops, rewords and extends some parts of a body.
func editAtRandom(body jsonx.Value, random *rand.Rand) jsonx.Value {
	return rebuild(body, func(key string, v jsonx.Value) jsonx.Value {
		switch n := random.IntN(12); {
		case n == 0 && key == "" && v.IsObject(), n < 8 && isThinking(key, v):
			return ""
		case n == 1 && (key == "text" || key == "content") && v.IsString():
			return jsonx.Quote("Edited. <system_update>\u2028")
		case n == 2 && key == "" && v.IsObject():
			return v.With(`{ "é":1.50 }`, "novel")
		}
		return v
	})
}

// rebuild passes each member and element through change, the innermost first.
func rebuild(v jsonx.Value, change func(key string, v jsonx.Value) jsonx.Value) jsonx.Value {
	var parts []string
	for key, member := range v.Members() {
		if member = change(key, rebuild(member, change)); member != "" {
			parts = append(parts, string(jsonx.Quote(key)+": "+member))
		}
	}
	for _, item := range v.Items() {
		if item = change("", rebuild(item, change)); item != "" {
			parts = append(parts, string(item))
		}
	}
	if !v.IsObject() && !v.IsArray() {
		return v
	}
	return v[:1] + jsonx.Value(strings.Join(parts, " ,\n")) + v[len(v)-1:]
}

// isSubsequence reports whether long is short with bytes inserted.
func isSubsequence(short, long []byte) bool {
	for _, c := range long {
		if len(short) > 0 && short[0] == c {
			short = short[1:]
		}
	}
	return len(short) == 0
}

// unmarked decodes a body without its markers, and with a string for each list of one text block.
func unmarked(t *testing.T, body []byte) any {
	t.Helper()
	var v any
	if err := json.Unmarshal(body, &v); err != nil {
		t.Fatalf("%v: %s", err, body)
	}
	return unmark(v)
}

func unmark(v any) any {
	switch v := v.(type) {
	case map[string]any:
		delete(v, "cache_control")
		delete(v, "prompt_cache_breakpoint")
		for key := range v {
			v[key] = unmark(v[key])
		}
	case []any:
		var list []any
		for _, item := range v {
			if block, _ := item.(map[string]any); block["cachePoint"] == nil {
				list = append(list, unmark(item))
			}
		}
		if len(list) == 1 {
			if block, _ := list[0].(map[string]any); len(block) == 2 && (block["type"] == "text" || block["type"] == "input_text") {
				return block["text"]
			}
		}
		return list
	}
	return v
}

// A host that trims its history carelessly leaves calls without results, and results without calls.
func TestTrafficWithAMessageCutIsRepaired(t *testing.T) {
	for _, format := range formatNames {
		t.Run(format, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			damaged, left := 0, 0
			for _, run := range traffic.Load(t, format) {
				e := run[len(run)-1]
				if e.Status != http.StatusOK || len(e.Request) > 50_000 {
					continue
				}
				body := withoutOneMessage(jsonx.Value(e.Request), random)
				if len(check(t, e.Path, body)) == 0 {
					continue
				}
				damaged++
				c := &checker{t: t, vague: true}
				if statusOf(t, t.Context(), &transport.Transport{Base: c, Logger: quiet}, e.Path, string(body)) != http.StatusOK {
					left++
					t.Errorf("%s: %v became %v", e.Name, check(t, e.Path, body), check(t, e.Path, []byte(c.last())))
				}
			}
			t.Logf("%d of %d damaged requests were repaired", damaged-left, damaged)
		})
	}
}

func withoutOneMessage(body jsonx.Value, random *rand.Rand) []byte {
	for _, key := range []string{"messages", "input", "contents"} {
		if list := body.Get(key); list.IsArray() && list.Len() > 1 {
			cut := random.IntN(list.Len())
			var w jsonx.Writer
			w.Open("[")
			for i, m := range list.Items() {
				if i != cut {
					w.Raw(m)
				}
			}
			return []byte(body.With(w.Lit("]").Value(), key))
		}
	}
	return []byte(body)
}
