package openai_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

const (
	userHi    = `{"role":"user","content":"hi"}`
	justHi    = `"messages":[` + userHi + `]`
	stockTool = `"tools":[{"type":"function","function":{"name":"stock"}}]`
	stockCall = `"tool_calls":[{"id":"abcdefghi","type":"function","function":{"name":"stock","arguments":"{}"}}]`
	stockLoop = `{"role":"assistant",` + stockCall + `},{"role":"tool","tool_call_id":"abcdefghi","content":"7"}`
)

func withPart(part string) string { return `"messages":[{"role":"user","content":[` + part + `]}]` }

func manyCalls(n int) string {
	var calls, results []string
	for i := range n {
		calls = append(calls, fmt.Sprintf(`{"id":"c%d","type":"function","function":{"name":"stock","arguments":"{}"}}`, i))
		results = append(results, fmt.Sprintf(`{"role":"tool","tool_call_id":"c%d","content":"7"}`, i))
	}
	return `"messages":[` + userHi + `,{"role":"assistant","tool_calls":[` + strings.Join(calls, ",") + `]},` + strings.Join(results, ",") + `]`
}

// Each body is one that its server refuses. Check must find the fault, and the
// compiled body must pass Check, which recompile sees to.
func TestRefusedBodiesAreFlaggedAndRepaired(t *testing.T) {
	const (
		pdfPart    = `{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,JVBERi0xLjQK"}}`
		linkPart   = `{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}`
		forced     = justHi + `,` + stockTool + `,"tool_choice":"required"`
		loop       = `"messages":[` + userHi + `,` + stockLoop + `],` + stockTool
		reasoned   = `"messages":[` + userHi + `,{"role":"assistant","content":"a","reasoning_content":"r"},` + userHi + `]`
		developer  = `"messages":[{"role":"developer","content":"s"},` + userHi + `]`
		lateSystem = `[` + userHi + `,{"role":"assistant","content":"a"},{"role":"system","content":"s"},` + userHi + `]`
	)
	items := func(each string) string { return `"store":false,"input":[` + userHi + `,` + each + `,` + userHi + `]` }
	message := func(id string) string { return `{"type":"message","id":"` + id + `","role":"assistant","content":"a"}` }
	for name, c := range map[string]struct {
		model            wire.Model
		body, path       string
		repaired, absent string
	}{
		"no effort of none": {openai.Chat("gpt-6-astra"), justHi + `,"reasoning_effort":"none"`, "reasoning_effort",
			`"reasoning_effort":"low"`, ""},
		"a pro model's effort": {openai.Responses("gpt-5.4-pro"), `"input":"hi","reasoning":{"effort":"low"}`, "reasoning.effort",
			`"effort":"medium"`, ""},
		"always reasoning":    {openai.Responses("gpt-6.2-sol"), `"input":"hi","temperature":0.2`, "temperature", "", "temperature"},
		"a newer GPT's limit": {openai.Chat("gpt-7"), justHi + `,"max_tokens":50`, "max_tokens", `"max_completion_tokens":50`, ""},
		"a limit as text":     {openai.Chat("gpt-4.1"), justHi + `,"max_tokens":"100"`, "max_tokens", `"max_tokens":100`, ""},
		"sampling as text":    {openai.Chat("gpt-4.1"), justHi + `,"top_p":"0.5"`, "top_p", `"top_p":0.5`, ""},
		"an author's name": {openai.Chat("gpt-4.1"), `"messages":[{"role":"user","name":"Zoë <QA/1>","content":"hi"}]`, "messages[0].name",
			`"name":"Zoë__QA_1_"`, ""},
		"a system prompt's name": {openai.Chat("gpt-4.1"), `"messages":[{"role":"system","name":"a b","content":"s"},` + userHi + `]`,
			"messages[0].name", "", "a b"},
		"a reply's name": {openai.Chat("gpt-4.1"), `"messages":[` + userHi + `,{"role":"assistant","name":"a b","content":"a"},` + userHi + `]`,
			"messages[1].name", `"name":"a_b"`, ""},
		"too many calls": {openai.Chat("gpt-4.1"), manyCalls(129), "messages[1].tool_calls", `"content":null,"tool_calls":[{"id":"c128"`, ""},

		"tools at an effort": {openai.Chat("gpt-5.4-mini"), justHi + `,` + stockTool + `,"reasoning_effort":"medium"`, "reasoning_effort",
			`"reasoning_effort":"none"`, ""},
		"tools at the default effort": {openai.Chat("gpt-5.6-luna"), justHi + `,` + stockTool, "reasoning_effort", `"reasoning_effort":"none"`, ""},
		"sampling once the effort is raised": {openai.Responses("gpt-6.3-astra"), `"input":"hi","reasoning":{"effort":"none"},"temperature":0.2`,
			"reasoning.effort temperature", `"effort":"low"`, "temperature"},
		"no pro mode":        {openai.Responses("gpt-6.3-astra"), `"input":"hi","reasoning":{"mode":"pro"}`, "reasoning.mode", "", "pro\""},
		"no stop sequences":  {openai.Chat("gpt-6-luna"), justHi + `,"stop":"END"`, "stop", "", "END"},
		"five of them":       {openai.Chat("gpt-4.1"), justHi + `,"stop":["a","b","c","d","e"]`, "stop", `["a","b","c","d"]`, ""},
		"top_logprobs alone": {openai.Chat("gpt-4.1"), justHi + `,"top_logprobs":2`, "top_logprobs", "", "logprobs"},
		"audio for the deaf": {openai.Responses("gpt-6.2-sol"),
			`"input":[{"role":"user","content":[{"type":"input_audio","audio_url":"data:audio/mpeg;base64,SUQzBAAAAAAA"}]}]`,
			"input[0].content[0]", "left out", "SUQz"},
		"Grok's effort":        {openai.Responses("grok-4-0709"), `"input":"hi","reasoning":{"effort":"low"}`, "reasoning", "", "effort"},
		"Grok's penalties":     {openai.XAI("grok-4.3"), justHi + `,"presence_penalty":1`, "presence_penalty", "", "penalty"},
		"Cerebras's reasoning": {openai.Cerebras("gpt-oss-120b"), reasoned, "messages[1].reasoning_content", "", "reasoning"},

		"a gateway's item id": {openai.Responses("gpt-5.5"), items(message("item_1")), "input[1].id", "", "item_1"},
		"a long item id":      {openai.Responses("gpt-5.5"), items(message("msg_" + strings.Repeat("x", 61))), "input[1].id", "", "msg_"},
		"a gateway's reasoning id": {openai.Responses("gpt-5.5"),
			items(`{"type":"reasoning","id":"item_1","summary":[],"encrypted_content":"e"},` + message("msg_1")), "input[1].id", `"e"`, `"id"`},
		"reasoning as text": {openai.Responses("gpt-5.5"),
			items(`{"type":"reasoning","id":"rs_1","summary":[],"content":[{"type":"reasoning_text","text":"r"}]},` + message("msg_1")),
			"input[1].content", "", `"id"`},

		"DeepSeek's reasoning": {openai.Chat("deepseek-flash"), loop, "messages[1].reasoning_content", `"reasoning_content":""`, ""},
		"DeepSeek's documents": {openai.Chat("deepseek-flash"), withPart(linkPart + "," + pdfPart), "messages[0].content[1]", "a.png", "JVBER"},
		"Kimi's reasoning":     {openai.Chat("kimi-k2.5"), loop, "messages[1].reasoning_content", `"reasoning_content":""`, ""},
		"Kimi's names": {openai.Kimi("kimi-k2.6"), justHi + `,"tools":[{"type":"function","function":{"name":"3d"}}]`,
			"tools[0].function.name", "", `"3d`},
		"Kimi's temperature": {openai.Chat("kimi-k2.6"), justHi + `,"temperature":0.2`, "temperature", "", "temperature"},
		"Kimi's forced tool": {openai.Chat("kimi-k2.6"), forced, "tool_choice", "", "tool_choice"},
		"GLM's roles":        {openai.Chat("glm-4.7"), developer, "messages[0].role", `"role":"system"`, ""},
		"Qwen's forced tool": {openai.Chat("qwen-plus"), forced + `,"enable_thinking":true`, "tool_choice", "", "tool_choice"},
		"Qwen's late system": {openai.Chat("Qwen/Qwen3.6-27B"), `"messages":` + lateSystem, "messages[2].role", "", `"system"`},
		"the same in items":  {openai.Responses("Qwen/Qwen3.6-27B"), `"input":` + lateSystem, "input[2].role", "", `"system"`},
		"Groq's reasoning":   {openai.Groq("openai/gpt-oss-120b"), reasoned, "messages[1].reasoning_content", "", "reasoning"},
		"Groq's fields":      {openai.Chat("llama-3.3-70b-versatile"), justHi + `,"store":false`, "store", "", "store"},
		"Gemini's fields":    {openai.Chat("gemini-3.5-flash"), justHi + `,"store":false`, "store", "", "store"},
		"Gemini's signature": {openai.Gemini("gemini-3.5-flash"), loop, "messages[1].tool_calls[0]", "skip_thought_signature_validator", ""},
		"Ollama's documents": {openai.Ollama("m"), withPart(pdfPart), "messages[0].content[0]", "left out", "JVBER"},
		"Ollama's links":     {openai.Chat("gemma3:4b"), withPart(linkPart), "messages[0].content[0]", "left out", "image_url"},
		"Mistral's limit": {openai.Chat("mistral-large-4"), justHi + `,"max_completion_tokens":5`, "max_completion_tokens",
			`"max_tokens":5`, "max_completion"},
		"Mistral's seed":      {openai.Mistral("m"), justHi + `,"seed":1`, "seed", `"random_seed":1`, ""},
		"Mistral's reasoning": {openai.Mistral("m"), reasoned, "messages[1].reasoning_content", "", "reasoning"},
		"Mistral's weights": {openai.VLLM("mistralai/Devstral-Small-2507"), `"messages":[` + userHi + `,` + stockLoop + `,` + userHi + `]`,
			"messages[3].role", "[Tool results received.]", ""},
		"Claude's forced tool": {openai.OpenRouter("anthropic/claude-opus-5.5"), forced, "tool_choice", "", "tool_choice"},
		"a host's dialect": {openai.Dialect{RefusedInMessages: []string{"name"}}.Model("m"),
			`"messages":[{"role":"user","name":"ann","content":"hi"}]`, "messages[0].name", "", "ann"},
	} {
		t.Run(name, func(t *testing.T) {
			checkPaths(t, c.model, [][3]string{{c.model.ID, c.body, c.path}})
			req := recompile(t, c.model, []byte(`{"model":"`+c.model.ID+`",`+c.body+`}`))
			body := string(req.Body)
			if !strings.Contains(body, c.repaired) || c.absent != "" && strings.Contains(body, c.absent) {
				t.Errorf("got %.600s; want %s, and no %s", body, c.repaired, c.absent)
			}
			if !slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Code != wire.UnknownModel }) {
				t.Errorf("the repair is not reported")
			}
		})
	}
}

func hello(t *testing.T, model wire.Model, opts ...prompt.Option) *prompt.Request {
	t.Helper()
	c, err := prompt.New(model, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return compile(t, model, c, prompt.Input{History: []history.Message{history.UserText("hi")}})
}

func TestPathsAndThinking(t *testing.T) {
	const usual = "/v1/chat/completions"
	for _, c := range []struct {
		model         wire.Model
		path, on, off string
	}{
		{openai.Kimi("kimi-k2.6"), usual, `"thinking":{"type":"enabled"},"messages"`, `"thinking":{"type":"disabled"}`},
		{openai.Qwen("qwen-plus"), "/compatible-mode" + usual, `"enable_thinking":true,"messages"`, `"enable_thinking":false`},
		{openai.GLM("glm-5.2"), "/api/paas/v4/chat/completions", `"reasoning_effort":"max"`, `"thinking":{"type":"disabled"}`},
		{openai.Chat("glm-5.3"), usual, `"reasoning_effort":"max"`, `"reasoning_effort":"low"`},
		{openai.Groq("openai/gpt-oss-20b"), "/openai" + usual, `"reasoning_effort":"high"`, `"reasoning_effort":"low"`},
		{openai.Ollama("qwen3:8b"), usual, `"reasoning_effort":"high"`, `"reasoning_effort":"none"`},
		{openai.Gemini("gemini-4-argon"), "/v1beta/openai/chat/completions", `"reasoning_effort":"high"`, `"reasoning_effort":"low"`},
		{openai.OpenRouter("openai/gpt-6-astra"), "/api" + usual, `"reasoning":{"effort":"max"}`, `"reasoning":{"effort":"low"}`},
		{openai.Azure(openai.Chat("gpt-5.1"), "prod"), "/openai" + usual, `"prod","reasoning_effort":"high"`, `"reasoning_effort":"none"`},
		{openai.Azure(openai.Responses("gpt-6-astra"), "prod"), "/openai/v1/responses", `"effort":"max"`, `"effort":"low"`},
	} {
		for effort, want := range map[string]string{"max": c.on, "none": c.off} {
			if req := hello(t, c.model, prompt.Effort(effort)); req.Path != c.path || !strings.Contains(string(req.Body), want) {
				t.Errorf("%s at effort %s: got %s %s, want %s with %s", c.model.ID, effort, req.Path, req.Body, c.path, want)
			}
		}
	}
}

func TestBrokenDialectIsAnError(t *testing.T) {
	c, err := prompt.New(openai.Dialect{Name: "acme", ThinkingOn: "think"}.Model("m"), prompt.Effort("low"))
	if err == nil {
		_, err = c.Compile(prompt.Input{History: []history.Message{history.UserText("hi")}})
	}
	if err == nil || !strings.Contains(err.Error(), "ThinkingOn") {
		t.Errorf("got the error %v", err)
	}
}

func TestGatewaysReadTheMakersTables(t *testing.T) {
	for id, direct := range map[string]wire.Model{
		"anthropic/claude-opus-5.5":       anthropic.Model("claude-opus-5-5"),
		"anthropic/claude-haiku-4.5:beta": anthropic.Model("claude-haiku-4-5"),
		"openai/gpt-6.1-sol":              openai.Chat("gpt-6.1-sol"),
		"openai/gpt-5.5:nitro":            openai.Chat("gpt-5.5"),
		"google/gemini-4-argon":           gemini.Model("gemini-4-argon"),
	} {
		m := openai.OpenRouter(id)
		if m.Unknown || m.Window == 0 || m.Window != direct.Window || m.Price != direct.Price ||
			m.Cache.ReadPrice != direct.Cache.ReadPrice || m.Cache.MinTokens != direct.Cache.MinTokens ||
			m.Cache.Markers != direct.Cache.Markers || !reflect.DeepEqual(m.Cache.Lifetimes, direct.Cache.Lifetimes) {
			t.Errorf("%s: got %+v, %+v and a window of %d; want those of %+v", id, m.Price, m.Cache, m.Window, direct)
		}
	}
	if !openai.OpenRouter("acme/model").Unknown {
		t.Error("a model of no table is not unknown")
	}
}

func TestCacheRules(t *testing.T) {
	if c := openai.Responses("gpt-5.5").Cache; c.Step != 2048 || c.Lifetimes[0].TTL != 30*time.Minute {
		t.Errorf("GPT-5.5 has the cache %+v", c)
	}
	for _, m := range []wire.Model{openai.Chat("mistral-large-4"), openai.Chat("grok-4.3"), openai.OpenRouter("deepseek/deepseek-v4-pro")} {
		if !m.Cache.Automatic || m.Cache.ReadPrice <= 0 || m.Cache.ReadPrice >= 1 {
			t.Errorf("%s has the cache %+v", m.ID, m.Cache)
		}
	}
}

func TestAnySystemBlockTakesAMarker(t *testing.T) {
	for _, model := range []wire.Model{
		openai.Responses("gpt-5.6"), openai.Chat("gpt-5.6"), openai.OpenRouter("openai/gpt-5.6"), openai.OpenRouter("anthropic/claude-opus-5"),
	} {
		marker := "prompt_cache_breakpoint"
		if strings.Contains(model.ID, "claude") {
			marker = "cache_control"
		}
		body, _ := encode(t, model, wire.Request{System: []wire.Block{marked(text("fixed")), text("live")}})
		if !strings.Contains(body, `"fixed","`+marker) || !strings.Contains(body, `"live"}`) {
			t.Errorf("%s: got %s", model.ID, body)
		}
	}
}

func TestWarmEnvelope(t *testing.T) {
	warm := func(model wire.Model) (string, bool) {
		r := wire.Request{Model: &model, Params: wire.Params{Stream: true, CacheTTL: 12 * time.Hour, Thinking: wire.Thinking{Effort: "low"}}}
		envelope, ok := model.Format.(codec.Builtin).WarmEnvelope(&r)
		return string(envelope.Before), ok
	}
	body, ok := warm(openai.Responses("gpt-6-sol"))
	const want = `"effort":"low"},"prompt_cache_options":{"ttl":"12h","prewarm":true}`
	if !ok || strings.Contains(body, "stream") || !strings.Contains(body, want) {
		t.Errorf("got %s, %v", body, ok)
	}
	if body, ok := warm(openai.Responses("gpt-5.5")); ok {
		t.Errorf("a model without markers is warmed with %s", body)
	}
}

func TestShowThinking(t *testing.T) {
	show := wire.Request{Params: wire.Params{ShowThinking: true}}
	for id, want := range map[string]bool{"gpt-5.6": true, "gpt-4.1": false, "unknown": false} {
		if body, _ := encode(t, openai.Responses(id), show); strings.Contains(body, `"reasoning":{"summary":"auto"}`) != want {
			t.Errorf("%s: got %s", id, body)
		}
	}
	if _, notices := encode(t, openai.Chat("gpt-5.6"), show); len(notices) != 1 {
		t.Errorf("Chat Completions shows no reasoning, and gives the notices %v", notices)
	}
}

func TestImportAddsNothing(t *testing.T) {
	const (
		chatHi      = `{"role":"user","content":[{"type":"text","text":"hi"}]}`
		responsesHi = `{"role":"user","content":[{"type":"input_text","text":"hi"}]}`
	)
	for body, model := range map[string]wire.Model{
		`{"stream":true,"model":"gpt-5","messages":[{"role":"developer","name":"ops","content":"s"},` + chatHi + `]}`: openai.Chat("gpt-5"),
		`{"model":"gpt-5","instructions":"s","input":[` + responsesHi + `]}`:                                          openai.Responses("gpt-5"),
		`{"model":"gpt-5","instructions":"s","input":[{"role":"system","content":"t"},` + responsesHi + `]}`:          openai.Responses("gpt-5"),
	} {
		if req := recompile(t, model, []byte(body)); string(req.Body) != body || len(req.Report().Notices) > 0 {
			t.Errorf(" got %s with %v\nwant %s", req.Body, req.Report().Notices, body)
		}
	}
	for body, model := range map[string]wire.Model{
		`{"model":"gpt-5","messages":[{"role":"system","content":"s"},{"role":"developer","content":"t"}]}`: openai.Chat("gpt-5"),
		`{"model":"gpt-6.2","instructions":"s","input":"hi"}`:                                               openai.Responses("gpt-6.2"),
		`{"model":"gpt-5","previous_response_id":"resp_1","input":"hi"}`:                                    openai.Responses("gpt-5"),
	} {
		if notices := recompile(t, model, []byte(body)).Report().Notices; len(notices) != 1 {
			t.Errorf("%s gives the notices %v", body, notices)
		}
	}
}

func TestImportReadsALimitGivenAsText(t *testing.T) {
	for limit, want := range map[string][2]int{`"100"`: {100, 0}, `100.0`: {100, 0}, `"many"`: {0, 1}} {
		conv, err := openai.Chat("").Format.(wire.Importer).Import([]byte(`{"max_tokens":` + limit + `,` + justHi + `}`))
		if got := [2]int{conv.Params.MaxTokens, len(conv.Notices)}; err != nil || got != want {
			t.Errorf("%s: got the limit and the count of notices %v, and %v; want %v", limit, got, err, want)
		}
	}
}

func TestRepliesKeepWhatABillNeeds(t *testing.T) {
	const usage = `{"input_tokens":90,"input_tokens_details":{"cache_write_tokens":50,"cache_write_tokens_details":{"ttl_12h_tokens":20}}}`
	reply, err := openai.Responses("").Format.Decode([]byte(`{"model":"gpt-6-sol","service_tier":"flex","tools":[{}],"usage":` + usage +
		`,"output":[{"type":"web_search_call","action":{"type":"search"}},{"type":"web_search_call","action":{"type":"open_page"}}]}`))
	want := wire.Usage{Input: 90, CacheWrite: 50, CacheWriteLong: 20, WebSearches: 1, WebFetches: 1, Tier: "flex", Model: "gpt-6-sol", Raw: usage}
	if err != nil || reply.Usage != want || reply.Extra != `{"service_tier":"flex"}` || reply.Stop != wire.StopEnd {
		t.Errorf("got %+v, %v; want the usage %+v", reply, err, want)
	}

	const chunk = `{"id":"c","model":"sonar","citations":["a"],"choices":[{"%s":{"content":"x"},"finish_reason":"stop","seen":1}]}`
	whole, err := openai.Chat("").Format.Decode(fmt.Appendf(nil, chunk, "message"))
	for _, reply := range []wire.Reply{whole, feed(t, openai.Chat(""), fmt.Sprintf(chunk, "delta"))} {
		if err != nil || reply.Usage.Model != "sonar" || reply.Extra != `{"citations":["a"],"seen":1}` {
			t.Errorf("got %+v, %v", reply, err)
		}
	}
}

func TestItemsThatAwaitTheHost(t *testing.T) {
	for items, want := range map[string]wire.Stop{
		`{"type":"shell_call","call_id":"a"}`:                                            wire.StopToolCalls,
		`{"type":"shell_call","call_id":"a"},{"type":"shell_call_output","call_id":"a"}`: wire.StopEnd,
		`{"type":"apply_patch_call","call_id":"a"}`:                                      wire.StopToolCalls,
		`{"type":"video_read_call","execution":"client"}`:                                wire.StopToolCalls,
		`{"type":"video_metadata_call","execution":"server"}`:                            wire.StopEnd,
		`{"type":"computer_call","call_id":"a"}`:                                         wire.StopToolCalls,
		`{"type":"tool_search_call","execution":"client"}`:                               wire.StopToolCalls,
		`{"type":"tool_search_call","execution":"server"}`:                               wire.StopEnd,
	} {
		if reply, err := openai.Responses("").Format.Decode([]byte(`{"output":[` + items + `]}`)); err != nil || reply.Stop != want {
			t.Errorf("%s: got %q, %v; want %q", items, reply.Stop, err, want)
		}
	}
}

func TestErrorInAList(t *testing.T) {
	_, err := openai.Gemini("").Format.Decode([]byte(`[{"error":{"code":400,"message":"Unknown name","status":"INVALID_ARGUMENT"}}]`))
	if refusal := new(wire.ProviderError); !errors.As(err, &refusal) || refusal.Message != "Unknown name" {
		t.Errorf("got %v", err)
	}
}

func TestImportedReasoningStaysWithItsModel(t *testing.T) {
	const body = `{"model":"minimax-m2","messages":[` + userHi + `,{"role":"assistant","content":"a","reasoning_content":"r"},` + userHi + `]}`
	for id, want := range map[string]bool{"minimax-m2": true, "llama-3.3-70b": false} {
		if req := recompile(t, openai.Chat(id), []byte(body)); strings.Contains(string(req.Body), "reasoning_content") != want {
			t.Errorf("%s gets %s", id, req.Body)
		}
	}
}
