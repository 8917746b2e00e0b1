package transport_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/transport"
)

const (
	chatReply      = `{"choices":[{"index":0,"message":{"role":"assistant","content":"Hi."},"finish_reason":"stop"}]}`
	responsesReply = `{"object":"response","status":"completed","output":[{"type":"message","role":"assistant",` +
		`"content":[{"type":"output_text","text":"Hi."}]}]}`
)

// remoteTool is a tool for OpenAI Responses with credentials in its URL and its headers.
func remoteTool(label string) string {
	return fmt.Sprintf(`{"type":"mcp","server_label":"%[1]s","server_url":"https://%[1]s.test/secret-%[1]s1",`+
		`"headers":{"X-Key":"secret-%[1]s2"}}`, label)
}

func TestCredentialsInABodyAreSentAndNotKept(t *testing.T) {
	const chatHello = `{"model":"gpt-5.4","messages":[{"role":"user","content":"hi"}]}`
	with := func(body, members string) string { return "{" + members + "," + body[1:] }
	for name, c := range map[string]struct{ path, body, reply string }{
		"a server's URL": {"/v1/messages",
			with(hello, `"mcp_servers":[{"type":"url","name":"m","url":"https://me:secret-1@m.test/?key=secret-2"}]`), helloReply},
		"a tool's URL": {"/v1/responses", `{"model":"gpt-5.4","input":"hi","tools":[` + remoteTool("a") + `]}`, responsesReply},
		"a tool among the messages": {"/v1/responses", `{"model":"gpt-5.4","input":[{"role":"user","content":"hi"},` +
			`{"type":"additional_tools","role":"developer","tools":[` + remoteTool("a") + `]}]}`, responsesReply},
		"Azure's data sources": {"/v1/chat/completions", with(chatHello, `"data_sources":[{"type":"azure_search",`+
			`"parameters":{"authentication":{"type":"api_key","key":"secret-1"},"embedding_key":"secret-2"}}]`), chatReply},
		"a gateway's keys": {"/v1/chat/completions", with(chatHello, `"aws_secret_access_key":"secret-1",`+
			`"aws_session_token":"secret-2","vertex_credentials":"secret-3","x-api-key":"secret-4","password":"secret-5"`), chatReply},
	} {
		t.Run(name, func(t *testing.T) {
			for _, conversation := range []string{"", "chat"} {
				var bodies []string
				kept, store := new(logRecorder), new(transport.MemoryStore)
				tr := &transport.Transport{Base: answering(&bodies, c.reply), Store: store, Logger: kept.logger(), Log: kept}
				post(t, transport.WithConversation(t.Context(), conversation), tr, c.path, c.body)
				if strings.Count(bodies[0], "secret-") != strings.Count(c.body, "secret-") || strings.Contains(bodies[0], "redacted") {
					t.Errorf("the provider got %s", bodies[0])
				}
				records := stored(t, store)
				all := kept.String() + strings.Join(records, "")
				if strings.Contains(all, "secret-") || !strings.Contains(all, "redacted") {
					t.Errorf("%d records; kept %s", len(records), all)
				}
			}
		})
	}
}
