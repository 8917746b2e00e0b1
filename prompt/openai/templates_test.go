package openai_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/testing/llamatest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

var templateDir = flag.String("templates", "", "a folder with the chat templates of llama.cpp and TRL")

// Each family has the name of its weights, and the file of its template.
var families = []struct {
	id, file string
	// rewrites says that nothing keeps the prefix at a user's next message.
	rewrites bool
}{
	{id: "Qwen3.6-27B", file: "qwen3_6"},
	{id: "GLM-4.7-Flash", file: "GLM-4.7-Flash"},
	{id: "GLM-5.2", file: "GLM-5.2"},
	{id: "NVIDIA-Nemotron-3-Nano-30B-A3B", file: "NVIDIA-Nemotron-3-Nano-30B-A3B-BF16"},
	{id: "NVIDIA-Nemotron-3-Ultra", file: "nemotron_3_ultra"},
	{id: "an-alias", file: "qwen3_6"},
	{id: "DeepSeek-V4-Pro", file: "deepseek-ai-DeepSeek-V4"},
	{id: "DeepSeek-V3.1", file: "deepseek-ai-DeepSeek-V3.1"},
	{id: "Qwen3-Coder-30B-A3B-Instruct", file: "Qwen3-Coder"},
	{id: "Ministral-3-14B-Reasoning-2512", file: "mistralai-Ministral-3-14B-Reasoning-2512"},
	{id: "Devstral-Small-2507", file: "unsloth-mistral-Devstral-Small-2507"},
	{id: "granite-4.1-8b", file: "ibm-granite-granite-4.1"},
	{id: "Llama-3.1-8B-Instruct", file: "meta-llama-Llama-3.1-8B-Instruct"},
	{id: "Llama-3.3-70B-Instruct", file: "meta-llama-Llama-3.3-70B-Instruct"},
	{id: "LFM2.5-8B-A1B", file: "LFM2.5-8B-A1B"},
	{id: "MiniMax-M3", file: "MiniMax-M3"},
	{id: "Seed-OSS-36B-Instruct", file: "ByteDance-Seed-OSS"},
	{"gemma-4-31B-it", "google-gemma-4-31B-it", true},
	{"DeepSeek-V3.2", "deepseek-ai-DeepSeek-V3.2", true},
	{"Step-3.5-Flash", "StepFun3.5-Flash", true},
	{"Qwen3-8B", "Qwen-Qwen3-0.6B", true},
	{"Qwen3.5-4B", "Qwen3.5-4B", true},
	{"GLM-4.6", "GLM-4.6", true},
	{"gpt-oss-120b", "openai-gpt-oss-120b", true},
	{"Kimi-K2-Thinking", "Kimi-K2-Thinking", true},
	{"MiniMax-M2", "MiniMax-M2", true},
	{"Mistral-Small-3.2-24B-Instruct-2506", "Mistral-Small-3.2-24B-Instruct-2506", true},
	{"Mistral-Nemo-Instruct-2407", "mistralai-Mistral-Nemo-Instruct-2407", true},
}

// toolLoop returns the requests of a turn of four tool steps, with thinking and a
// plan that changes at each step, and then that of the user's next message.
func toolLoop(t *testing.T, model wire.Model, opts ...prompt.Option) (requests []*prompt.Request) {
	t.Helper()
	c, err := prompt.New(model, opts...)
	if err != nil {
		t.Fatal(err)
	}
	in := prompt.Input{
		System:  []system.Section{{Name: "role", Text: escape.Trust(strings.Repeat("You keep a warehouse. ", 50))}},
		Tools:   []history.Tool{{Name: "stock", Description: "Counts.", Schema: `{"type":"object","properties":{"shelf":{"type":"string"}}}`}},
		History: []history.Message{history.UserText("Count every shelf.")},
	}
	for step := range 6 {
		plan := inject.Injection{Namespace: "plan", Text: fmt.Sprintf("Steps done: %d.", step)}
		in.Context = []inject.Result{{Source: "plan", Injections: []inject.Injection{plan}}}
		req := compile(t, model, c, in)
		requests = append(requests, req)

		says := `"content":"All are counted."`
		if step < 4 {
			const call = `{"id":"call%d000%[2]s","type":"function","function":{"name":"stock","arguments":"{\"shelf\":\"%[2]s%[1]d\"}"}}`
			says = `"content":"","tool_calls":[` + fmt.Sprintf(call, step, "A") + "," + fmt.Sprintf(call, step, "B") + "]"
		}
		thought := strings.Repeat(fmt.Sprintf("I weigh step %d.", step), 100)
		reply, err := req.Accept([]byte(`{"choices":[{"message":{"reasoning_content":"` + thought + `",` + says + `}}]}`))
		if err != nil {
			t.Fatal(err)
		}
		next := history.User()
		for _, call := range reply.Message.Calls() {
			next.Blocks = append(next.Blocks, history.Result(call.ID, strings.Repeat("A box of nails. ", 60)))
		}
		if len(next.Blocks) == 0 {
			next = history.UserText("Thanks. Which is fullest?")
		}
		in.History = append(in.History, reply.Message, next)
	}
	return requests
}

func reportsRewrite(req *prompt.Request) bool {
	return slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Code == wire.TemplateRewrites })
}

func TestSelfHostedToolLoops(t *testing.T) {
	for _, family := range families {
		for _, model := range []wire.Model{openai.LlamaCpp(family.id), openai.VLLM(family.id)} {
			for step, req := range toolLoop(t, model) {
				if headline, _, _ := strings.Cut(req.Report().String(), "\n"); strings.Contains(headline, "rewrites") != reportsRewrite(req) {
					t.Errorf("%s, step %d: the report begins %q", family.id, step, headline)
				}
				userTurns := bytes.Count(req.Body, []byte(`"role":"user"`))
				if want := family.rewrites && step == 5; reportsRewrite(req) != want || userTurns != 1+step/5 {
					t.Errorf("%s, step %d: %d user messages, and the notices %v", family.id, step, userTurns, req.Report().Notices)
				}
			}
		}
	}
}

func TestTemplateSwitches(t *testing.T) {
	for _, c := range []struct {
		model    wire.Model
		option   prompt.Option
		switches string
		rewrites bool
	}{
		{openai.VLLM("Qwen/Qwen3.6-27B"), prompt.Effort("none"), `{"enable_thinking":false,"preserve_thinking":true}`, false},
		{openai.VLLM("zai-org/GLM-5.2"), prompt.Extra(`{"chat_template_kwargs":{"clear_thinking":true}}`), `{"clear_thinking":true}`, true},
		{openai.VLLM("an-alias"), prompt.MaxTokens(99), "", false},
		{openai.Chat("Qwen/Qwen3.6-27B"), prompt.MaxTokens(99), "", true},
		{openai.Ollama("qwen3:8b"), prompt.MaxTokens(99), "", true},
	} {
		req := toolLoop(t, c.model, c.option)[5]
		var body struct {
			Switches json.RawMessage `json:"chat_template_kwargs"`
		}
		if err := json.Unmarshal(req.Body, &body); err != nil || string(body.Switches) != c.switches || reportsRewrite(req) != c.rewrites {
			t.Errorf("%s: got the switches %s, the notices %v, and %v", c.model.ID, body.Switches, req.Report().Notices, err)
		}
	}
}

// The templates are other people's text, so the repository has none of them.
func TestRealTemplates(t *testing.T) {
	if *templateDir == "" {
		t.Skip("needs -templates")
	}
	for _, family := range families {
		t.Run(family.id, func(t *testing.T) {
			url := llamatest.Start(t, "--jinja", "--chat-template-file", filepath.Join(*templateDir, family.file+".jinja"))
			var previous string
			var lost []int
			for step, req := range toolLoop(t, openai.LlamaCpp(family.id)) {
				rendered := applyTemplate(t, url, req.Body)
				kept := 0
				for kept < min(len(previous), len(rendered)) && previous[kept] == rendered[kept] {
					kept++
				}
				lost = append(lost, len(previous)-kept)
				flawed := slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Place == "tools" })
				if !flawed && lost[step] > 0 != reportsRewrite(req) {
					t.Errorf("step %d lost %d bytes, with the notices %v", step, lost[step], req.Report().Notices)
				}
				if step == 4 {
					if !strings.Contains(rendered, "B3") {
						t.Error("the second of two calls is not rendered")
					}
					t.Logf("the loop ends with %d bytes, and with %d of 4 thoughts", len(rendered), strings.Count(rendered, "I weigh")/100)
				}
				previous = rendered
			}
			t.Logf("lost at most %d bytes in the loop, and %d at the next user message", slices.Max(lost[:5]), lost[5])
		})
	}
}

func applyTemplate(t *testing.T, url string, body []byte) string {
	t.Helper()
	resp, err := http.Post(url+"/apply-template", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	var rendered struct{ Prompt string }
	if err := cmp.Or(err, json.Unmarshal(data, &rendered)); err != nil || rendered.Prompt == "" {
		t.Fatalf("%v: %s", err, data)
	}
	return rendered.Prompt
}

// imageLoop has an image in a result, in an injection and in a system message.
func imageLoop() prompt.Input {
	const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01"
	image := history.File("shelf.png", "image/png", []byte(png))
	camera := inject.Injection{Text: "The camera sees this.", Media: []inject.Media{{Type: "image/png", Data: []byte(png)}}}
	return prompt.Input{
		Tools: []history.Tool{{Name: "look"}},
		History: []history.Message{
			history.UserText("Count every shelf."), history.Assistant(history.Call("a", "look", "{}")),
			history.User(history.Result("a", "A shelf.", image)), history.System(image),
		},
		Context: []inject.Result{{Source: "camera", Injections: []inject.Injection{camera}}},
	}
}

func TestImagesStayInTheToolLoop(t *testing.T) {
	for _, model := range []wire.Model{openai.LlamaCpp("Qwen3.5-4B"), openai.VLLM("Qwen3.5-4B")} {
		body := string(compile(t, model, newCompiler(t, model), imageLoop()).Body)
		oneTurn := strings.Count(body, `"role":"user"`) == 1
		if oneTurn != (model.Server == "llama.cpp") || strings.Count(body, "data:image/png") != 3 {
			t.Errorf("%s: got %s", model.Server, body)
		}
	}
}

func TestABlindLlamaServerGetsPlaceholders(t *testing.T) {
	url := llamatest.Start(t, "--jinja")
	c, in := newCompiler(t, openai.LlamaCpp("m")), imageLoop()
	req := compile(t, c.Model(), c, in)
	resp, err := http.Post(url+req.Path, "application/json", bytes.NewReader(req.Body)) //nolint:bodyclose // Read closes it
	if err != nil {
		t.Fatal(err)
	}
	if _, err := req.Read(resp, nil); !in.Learn(req, err) {
		t.Fatalf("nothing is learned from %v", err)
	}
	if rendered := applyTemplate(t, url, compile(t, c.Model(), c, in).Body); !strings.Contains(rendered, "The camera sees this.") {
		t.Errorf("got %s", rendered)
	}
}
