package transport_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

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
			tr := &transport.Transport{Base: &base, Logger: quiet, Log: &log}
			accepted, marked, redacted := 0, 0, 0
			for _, run := range traffic.Load(t, format) {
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

func TestRefusedTrafficIsRepaired(t *testing.T) {
	for _, format := range formatNames {
		t.Run(format, func(t *testing.T) {
			var base roundTripper
			tr := &transport.Transport{Base: &base, Logger: quiet}
			flagged, repaired := 0, 0
			for _, run := range traffic.Load(t, format) {
				for _, e := range run {
					if e.Status != http.StatusBadRequest || len(check(t, e.Path, e.Request)) == 0 {
						continue
					}
					flagged++
					if findings := check(t, e.Path, replay(t, tr, &base, "", e)); len(findings) == 0 {
						repaired++
					} else {
						t.Errorf("%s: not repaired: %v", e.Name, findings)
					}
				}
			}
			t.Logf("%d of the %d refusals that Check predicts were repaired", repaired, flagged)
		})
	}
}

func TestRememberedTrafficStaysLegal(t *testing.T) {
	for _, format := range formatNames {
		t.Run(format, func(t *testing.T) {
			var base roundTripper
			logs := new(logRecorder)
			tr := &transport.Transport{Base: &base, Logger: logs.logger()}
			for _, run := range traffic.Load(t, format) {
				for _, e := range run {
					if e.Status != http.StatusOK {
						continue
					}
					logs.reset()
					if findings := check(t, e.Path, replay(t, tr, &base, run[0].Name, e)); len(findings) > 0 {
						t.Errorf("%s: %v", e.Name, findings)
					}
					if text := logs.String(); strings.Contains(text, "unchanged\"") || strings.Contains(text, "cannot be") {
						t.Errorf("%s: %.600s", e.Name, text)
					}
				}
			}
		})
	}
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
				sent, _ := new(transport.Transport).Repair(modelOf(t, e.Path, body), body, time.Time{})
				if findings := check(t, e.Path, sent); len(findings) > 0 {
					left++
					t.Errorf("%s: %v", e.Name, findings)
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
