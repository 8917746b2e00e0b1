package openai_test

import (
	"strconv"
	"strings"
	"testing"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/azure"
	"github.com/openai/openai-go/v3/option"

	"github.com/stet/stet/examples/hosts/internal/loopback"
	host "github.com/stet/stet/examples/hosts/openai"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

var (
	streamed  = []prompt.Option{prompt.Stream()}
	arguments = `"arguments":` + strconv.Quote(loopback.Args)

	reasoning = `{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"Hm."}],"encrypted_content":"c2ln","new":1.0}`
	call      = `{"type":"function_call","id":"fc_1","call_id":"call_1","name":"lookup",` + arguments + `}`
	response  = `{"id":"resp_1","object":"response","status":"completed","output":[` + reasoning + `,` + call +
		`],"usage":{"input_tokens":12,"output_tokens":3}}`

	// A compatible server's reasoning is a field that the SDK does not know.
	thought  = `"reasoning_content":"Hm."`
	function = `"id":"call_1","type":"function","function":{"name":"lookup",` + arguments + `}`
	usage    = `"usage":{"prompt_tokens":12,"completion_tokens":3}`
)

func client(s *loopback.Server) *sdk.Client {
	c := sdk.NewClient(option.WithBaseURL(s.URL+"/v1"), option.WithHTTPClient(s.Client()), option.WithAPIKey("dummy"))
	return &c
}

func TestSendResponse(t *testing.T) {
	loopback.Route{
		Model: openai.Responses("gpt-5.6"),
		Send: func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.SendResponse(t.Context(), client(s), req)
		},
		Answer:  loopback.JSON(response),
		Returns: []string{reasoning, call},
	}.Test(t)
}

func TestStreamResponse(t *testing.T) {
	var shown string
	loopback.Route{
		Model: openai.Responses("gpt-5.6"), Options: streamed,
		Send: func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.StreamResponse(t.Context(), client(s), req, func(d wire.Delta) { shown += d.Thinking })
		},
		Answer: loopback.Events(
			`{"type":"response.created","response":{"id":"resp_1","status":"in_progress","output":[]}}`,
			`{"type":"response.output_item.done","output_index":0,"item":`+reasoning+`}`,
			`{"type":"response.output_item.done","output_index":1,"item":`+call+`}`,
			`{"type":"response.completed","response":`+response+`}`,
		),
		Returns: []string{reasoning, call},
	}.Test(t)
	if !strings.HasPrefix(shown, "Hm.") {
		t.Errorf("the host was shown %q", shown)
	}
}

func TestSendChat(t *testing.T) {
	loopback.Route{
		Model: openai.DeepSeek("deepseek-chat"), Target: "/v1/chat/completions",
		Send: func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.SendChat(t.Context(), client(s), req)
		},
		Answer: loopback.JSON(`{"id":"c","choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant","content":"Looking.",` +
			thought + `,"tool_calls":[{` + function + `}]}}],` + usage + `}`),
		Returns: []string{thought, function},
	}.Test(t)
}

func TestStreamChat(t *testing.T) {
	var shown string
	loopback.Route{
		Model: openai.DeepSeek("deepseek-chat"), Options: streamed, Target: "/v1/chat/completions",
		Send: func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.StreamChat(t.Context(), client(s), req, func(d wire.Delta) { shown += d.Thinking + d.Text })
		},
		Answer: loopback.Events(
			`{"id":"c","choices":[{"index":0,"delta":{"role":"assistant",`+thought+`}}]}`,
			`{"id":"c","choices":[{"index":0,"delta":{"content":"Looking."}}]}`,
			`{"id":"c","choices":[{"index":0,"delta":{"tool_calls":[{"index":0,`+function+`}]},"finish_reason":"tool_calls"}]}`,
			`{"id":"c","choices":[],`+usage+`}`,
			`[DONE]`,
		),
		Returns: []string{thought, function},
	}.Test(t)
	if !strings.HasPrefix(shown, "Hm.Looking.") {
		t.Errorf("the host was shown %q", shown)
	}
}

func TestAzure(t *testing.T) {
	azureClient := func(s *loopback.Server) *sdk.Client {
		c := sdk.NewClient(azure.WithEndpoint(s.URL, "2025-04-01-preview"), azure.WithAPIKey("dummy"), option.WithHTTPClient(s.Client()))
		return &c
	}
	sendResponse := func(client func(*loopback.Server) *sdk.Client) func(*testing.T, *loopback.Server, *prompt.Request) (wire.Reply, error) {
		return func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.SendResponse(t.Context(), client(s), req)
		}
	}
	model := openai.Azure(openai.Responses("gpt-5.6-sol"), "prod")
	t.Run("Responses", loopback.Route{
		Model: model, Target: "/openai/responses?api-version=2025-04-01-preview",
		Send:   sendResponse(azureClient),
		Answer: loopback.JSON(response), Returns: []string{`"model":"prod"`, reasoning, call},
	}.Test)
	t.Run("the v1 API", loopback.Route{
		Model: model,
		Send: sendResponse(func(s *loopback.Server) *sdk.Client {
			c := sdk.NewClient(option.WithBaseURL(s.URL+"/openai/v1"), option.WithHTTPClient(s.Client()), option.WithAPIKey("dummy"))
			return &c
		}),
		Answer: loopback.JSON(response),
	}.Test)
	t.Run("Chat Completions", loopback.Route{
		Model: openai.Azure(openai.Chat("gpt-5.4"), "prod"), Options: []prompt.Option{prompt.MaxTokens(500)},
		Target: "/openai/deployments/prod/chat/completions?api-version=2025-04-01-preview",
		Send: func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.SendChat(t.Context(), azureClient(s), req)
		},
		Answer:  loopback.JSON(`{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[{` + function + `}]}}],` + usage + `}`),
		Returns: []string{`"max_completion_tokens":500`, function},
	}.Test)
}
