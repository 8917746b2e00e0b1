package transport_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

// filterSchema has a parameter whose name Claude refuses.
const filterSchema = `{"type":"object","properties":{"filter[id]":{"type":"string"}}}`

var sentParam = regexp.MustCompile(`filter_id_\w+`)

// renamedReply returns what the host gets of the reply, which is made for the names that were sent.
func renamedReply(t *testing.T, path, body, mediaType string, reply func(tool, param string) string) string {
	t.Helper()
	var base roundTripper = func(r *http.Request) (*http.Response, error) {
		sent, _ := io.ReadAll(r.Body)
		text := reply(string(sentName.Find(sent)), string(sentParam.Find(sent)))
		return respond(http.StatusOK, mediaType, iotest.OneByteReader(strings.NewReader(text))), nil
	}
	provider := &checker{t: t, next: &base}
	tr := &transport.Transport{Base: provider, Logger: quiet}
	if strings.HasSuffix(path, "/completions") {
		provider.model = openai.OpenRouter(jsonx.Value(body).Get("model").Str())
		tr.Model = func(m wire.Model) wire.Model { return openai.OpenRouter(m.ID) }
	}
	return post(t, t.Context(), tr, path, body)
}

func TestRenamingChangesNothingElse(t *testing.T) {
	reply := func(tool, param string) string {
		return `{"type":"message","content":[{"type":"tool_use","id":"a","name":"` + tool + `","input":{"` + param +
			`":"x","input":"Say \"hi\"","arguments":"\"f","partial_json":"\""}}]}`
	}
	body := strings.Replace(askStock, `{"type":"object"}`, filterSchema, 1)
	if got, want := renamedReply(t, "/v1/messages", body, "application/json", reply), reply("Stock Search", "filter[id]"); got != want {
		t.Errorf("the host got\n%s\nwant\n%s", got, want)
	}
}

func TestInterleavedCallsKeepTheirArguments(t *testing.T) {
	const sse = "text/event-stream"
	pieces := regexp.MustCompile(`"(?:partial_json|arguments|input)":("(?:[^"\\]|\\.)*")`)
	for _, c := range []struct {
		path, mediaType, body string
		event                 func(call int, piece jsonx.Value) string
	}{{
		"/v1/messages", sse, strings.Replace(askStock, `{"type":"object"}`, filterSchema, 1),
		func(call int, piece jsonx.Value) string {
			return fmt.Sprintf("event: content_block_delta\r\ndata: "+
				`{"type":"content_block_delta","index":%d,"delta":{"type":"input_json_delta","partial_json":%s}}`+"\r\n\r\n", call, piece)
		},
	}, {
		"/v1/chat/completions", sse, `{"model":"anthropic/claude-sonnet-4.6","stream":true,"messages":[{"role":"user","content":"hi"}],` +
			`"tools":[{"type":"function","function":{"name":"Stock Search","parameters":` + filterSchema + `}}]}`,
		func(call int, piece jsonx.Value) string {
			const chunk = `{"choices":[{"index":0,"delta":{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}}]}`
			return asEvent(fmt.Sprintf(chunk, call, piece))
		},
	}, {
		"/model/us.anthropic.claude-sonnet-4-6/converse-stream", "application/vnd.amazon.eventstream",
		`{"toolConfig":{"tools":[{"toolSpec":{"name":"Stock Search","inputSchema":{"json":` + filterSchema + `}}}]},` +
			`"messages":[{"role":"user","content":[{"text":"hi"}]}]}`,
		func(call int, piece jsonx.Value) string {
			return frame("contentBlockDelta", fmt.Sprintf(`{"contentBlockIndex":%d,"delta":{"toolUse":{"input":%s}}}`, call, piece))
		},
	}} {
		for size := 1; size < 30; size++ {
			got := renamedReply(t, c.path, c.body, c.mediaType, func(_, param string) (events string) {
				for piece := range slices.Chunk([]byte(`{"`+param+`":"f"}`), size) {
					events += c.event(0, jsonx.Quote(string(piece))) + c.event(1, jsonx.Quote(string(piece)))
				}
				return events
			})
			var args [2]string
			for i, match := range pieces.FindAllStringSubmatch(got, -1) {
				args[i%2] += jsonx.Value(match[1]).Str()
			}
			if want := `{"filter[id]":"f"}`; args != [2]string{want, want} {
				t.Fatalf("%s in pieces of %d: the host got %q", c.path, size, args)
			}
		}
	}
}

func TestNameSplitOverEventsIsMappedBack(t *testing.T) {
	const body = `{"model":"anthropic/claude-sonnet-4.6","stream":true,"messages":[{"role":"user","content":"hi"}],"tools":[` +
		`{"type":"function","function":{"name":"Stock Search"}},{"type":"function","function":{"name":"Stocks"}}]}`
	event := func(call int, function string) string {
		return asEvent(fmt.Sprintf(`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":%d,"function":{%s}}]}}]}`, call, function))
	}
	for size := 1; size < 25; size++ {
		got := renamedReply(t, "/v1/chat/completions", body, "text/event-stream", func(tool, _ string) (events string) {
			for call, name := range []string{tool, "Stocks", "Sto"} {
				for piece := range slices.Chunk([]byte(name), size) {
					events += event(call, fmt.Sprintf(`"name":%q,"arguments":""`, piece))
				}
				events += event(call, `"arguments":"{}"`)
			}
			return events
		})
		var names [3]string
		for line := range strings.Lines(got) {
			call := jsonx.Value(strings.TrimSpace(strings.TrimPrefix(line, "data:"))).Get("choices").Index(0).Get("delta", "tool_calls").Index(0)
			names[call.Get("index").Int()] += call.Get("function", "name").Str()
		}
		if names != [3]string{"Stock Search", "Stocks", "Sto"} {
			t.Fatalf("in pieces of %d, the host got %q", size, names)
		}
	}
}

func TestChoiceOfARenamedToolIsLegal(t *testing.T) {
	for path, body := range map[string]string{
		"/v1/messages": strings.Replace(askStock, `"stream":true`, `"tool_choice":{"type":"tool","name":"Stock Search"}`, 1),
		"/v1/chat/completions": `{"model":"gpt-5.4","tools":[{"type":"function","function":{"name":"Stock Search"}}],` +
			`"tool_choice":{"type":"function","function":{"name":"Stock Search"}},"messages":[{"role":"user","content":"hi"}]}`,
		"/v1/responses": `{"model":"gpt-5.4","tools":[{"type":"function","name":"Stock Search"}],` +
			`"tool_choice":{"type":"function","name":"Stock Search"},"input":"hi"}`,
		"/v1beta/models/gemini-2.5-flash:generateContent": `{"tools":[{"functionDeclarations":[{"name":"Stock Search"}]}],` +
			`"toolConfig":{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["Stock Search"]}},` +
			`"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`,
		"/model/us.anthropic.claude-sonnet-4-6/converse": `{"toolConfig":{"tools":[{"toolSpec":{"name":"Stock Search",` +
			`"inputSchema":{"json":{"type":"object"}}}}],"toolChoice":{"tool":{"name":"Stock Search"}}},` +
			`"messages":[{"role":"user","content":[{"text":"hi"}]}]}`,
	} {
		for _, conversation := range []string{"", "chat"} {
			var bodies []string
			tr := &transport.Transport{Base: &checker{t: t, next: answering(&bodies, "{}")}, Logger: quiet}
			post(t, transport.WithConversation(t.Context(), conversation), tr, path, body)
			if len(sentName.FindAllString(bodies[0], -1)) != 2 || len(check(t, path, []byte(bodies[0]))) > 0 {
				t.Errorf("in conversation %q, sent %s", conversation, bodies[0])
			}
		}
	}
}
