package bedrock_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/bedrock"
)

const (
	words   = `{"text":"a"}`
	hello   = `{"role":"user","content":[` + words + `]}`
	call    = `{"toolUse":{"toolUseId":"a","name":"t","input":{}}}`
	result  = `{"toolResult":{"toolUseId":"a","content":[` + words + `]}}`
	thought = `{"reasoningContent":{"reasoningText":{"text":"","signature":"s"}}}`
	point   = `{"cachePoint":{"type":"default"}}`
	picture = `{"image":{"format":"png","source":{"bytes":"iVBORw=="}}}`
	tool    = `{"toolSpec":{"name":"t","inputSchema":{"json":{"type":"object"}}}}`
)

func role(name string) func(blocks ...string) string {
	return func(blocks ...string) string {
		return `{"role":"` + name + `","content":[` + strings.Join(blocks, ",") + `]}`
	}
}

var user, assistant, system = role("user"), role("assistant"), role("system")

func request(fields string, messages ...string) string {
	return `{` + fields + `"messages":[` + strings.Join(messages, ",") + `]}`
}

func config(tools ...string) string {
	return `"toolConfig":{"tools":[` + strings.Join(tools, ",") + `]},`
}

func talk(messages ...string) string { return request(config(tool), messages...) }

func edit(text, old, by string) string { return strings.Replace(text, old, by, 1) }

func document(name string) string {
	return `{"document":{"format":"txt","name":"` + name + `","source":{"bytes":"YQ=="}}}`
}

// rejected has bodies with exactly one fault each.
var rejected = []struct{ model, body, path, problem string }{
	{"", `{}`, "messages", "missing"},
	{"", talk(`{"role":"tool"}`), "messages[0].role", "unknown"},
	{"", talk(`{"role":"user","content":"a"}`), "messages[0].content", "not an array"},
	{"", talk(user()), "messages[0].content", "empty"},
	{"", talk(user(`{"type":"text","text":"a"}`)), "messages[0].content[0]", "exactly one"},
	{"", talk(user(`{"text":" "}`)), "messages[0].content[0].text", "blank"},
	{"", request(`"system":[{"text":""}],`, hello), "system[0].text", "blank"},
	{"", request(`"inferenceConfig":{"temperature":2},`, hello), "inferenceConfig.temperature", "above 1"},
	{nova, talk(assistant(words), hello), "messages[0].role", "opens with"},
	{opus, talk(hello, assistant(words)), "messages[1]", "does not continue"},
	{sonnet, talk(hello, assistant(`{"text":"a "}`)), "messages[1].content", "whitespace"},
	{sonnet, talk(hello, system(words)), "messages[1].role", "no system message"},
	{opus, talk(hello, system(words), hello), "messages[1]", "followed by a user"},
	{opus, request("", hello, system(`{"toolRemoval":{"tool":{"name":"t"}}}`)), "messages[1].content[0].toolRemoval.tool.name", "not declared"},

	{"", request("", hello, assistant(call), user(result)), "toolConfig", "no toolConfig"},
	{"", talk(hello, assistant(call), hello), "messages[1].content[0]", "has no result"},
	{"", talk(user(result)), "messages[0].content[0]", "no call"},
	{"", talk(hello, assistant(call), user(words, result)), "messages[2].content[1]", "after other content"},
	{"", talk(hello, assistant(edit(call, "{}", `"{}"`)), user(result)), "messages[1].content[0].toolUse.input", "not an object"},
	{"", talk(hello, assistant(call), user(edit(result, words+"]", `],"status":"error"`))), "messages[2].content[0].toolResult.content", "empty"},
	{"meta.llama3-70b", talk(hello, assistant(call), user(result, words, words)), "messages[2].content[1].text", "no other block"},
	{"", request(config(), hello), "toolConfig.tools", "empty"},
	{"", request(config(tool, tool), hello), "toolConfig.tools[1].toolSpec.name", "twice"},
	{"", request(config(edit(tool, `"t"`, `"`+strings.Repeat("t", 65)+`"`)), hello), "toolConfig.tools[0].toolSpec.name", "not valid"},
	{"", request(config(edit(tool, `"t"`, `"t","description":""`)), hello), "toolConfig.tools[0].toolSpec.description", "empty"},
	{"", request(config(edit(tool, "object", "array")), hello), "toolConfig.tools[0].toolSpec.inputSchema.json.type", "root"},
	{"", edit(talk(hello), `"tools"`, `"toolChoice":{"tool":{"name":"u"}},"tools"`), "toolConfig.toolChoice", "not offered"},

	{sonnet, talk(hello, assistant(edit(thought, `"s"`, `""`), words), hello), "messages[1].content[0].reasoningContent", "no signature"},
	{sonnet, request(config(tool)+`"additionalModelRequestFields":{"thinking":{"type":"enabled","budget_tokens":1024}},`, hello, assistant(call), user(result)),
		"additionalModelRequestFields.thinking", "open with"},

	{"", talk(hello, assistant(picture), hello), "messages[1].content[0].image", "cannot hold"},
	{"", talk(user(edit(picture, "png", "bmp"))), "messages[0].content[0].image.format", "not a format"},
	{"", talk(user(edit(picture, "iVBORw==", "?"))), "messages[0].content[0].image.source", "not base64"},
	{"", talk(user(slices.Repeat([]string{picture}, 21)...)), "messages[0].content[20].image", "more than 20"},
	{"", talk(user(document("a"))), "messages[0].content[0].document", "no text"},
	{"", talk(user(words, document("a.txt"))), "messages[0].content[1].document.name", "not valid"},
	{"", talk(user(words, document("a")), assistant(words), user(words, document("a"))), "messages[2].content[1].document.name", "twice"},
	{"", talk(user(words, document("a"), document("b"), document("c"), document("d"), document("e"), document("f"))), "messages[0].content[6].document", "more than 5"},
	{"amazon.nova-micro-v1:0", talk(user(picture)), "messages[0].content[0].image", "takes no image"},

	{"", talk(user(slices.Repeat([]string{words, point}, 5)...)), "messages[0].content[9].cachePoint", "more than 4"},
	{"", talk(user(words, point, words, edit(point, `"type"`, `"ttl":"1h","type"`))), "messages[0].content[3].cachePoint", "after one of 5m"},
	{"", talk(hello, assistant(thought, point, words), hello), "messages[1].content[1].cachePoint", "reasoning"},
	{"", talk(user(words, document("a"), point)), "messages[0].content[2].cachePoint", "not a PDF"},
	{nova, request(config(tool, point), hello), "toolConfig.tools[1].cachePoint", "among tools"},
	{"anthropic.claude-3-haiku-20240307-v1:0", talk(user(words, point)), "messages[0].content[1].cachePoint", "no cache points"},
}

func TestCheckFindsEachFault(t *testing.T) {
	for _, c := range rejected {
		if got := check(t, bedrock.Model(c.model), []byte(c.body)); len(got) != 1 || got[0].Path != c.path || !strings.Contains(got[0].Problem, c.problem) {
			t.Errorf("%.300s\ngot %v, want %q at %s", c.body, got, c.problem, c.path)
		}
	}
	huge := talk(user(edit(picture, "iVBORw==", "iVBORwAA"+strings.Repeat("A", 6<<20))))
	if got := check(t, bedrock.Model(""), []byte(huge)); len(got) != 1 || !strings.Contains(got[0].Problem, "limit") {
		t.Errorf("a huge image: %v", got)
	}
}

func TestOnlyClaudeAndNovaRefuseDotsInIDs(t *testing.T) {
	body := strings.ReplaceAll(talk(hello, assistant(call), user(result)), `Id":"a"`, `Id":"f.read:0"`)
	for model, want := range map[string]int{sonnet: 2, nova: 2, "moonshot.kimi-k2-thinking": 0, "": 0} {
		if got := check(t, bedrock.Model(model), []byte(body)); len(got) != want {
			t.Errorf("%s: %v", model, got)
		}
	}
}
