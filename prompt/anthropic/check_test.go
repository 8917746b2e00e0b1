package anthropic_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/wire"
)

const (
	words   = `{"type":"text","text":"a"}`
	call    = `{"type":"tool_use","id":"a","name":"t","input":{}}`
	result  = `{"type":"tool_result","tool_use_id":"a"}`
	thought = `{"type":"thinking","thinking":"","signature":"s"}`
	search  = `{"type":"server_tool_use","id":"s"}`
	found   = `{"type":"web_search_tool_result","tool_use_id":"s"}`
	tool    = `{"name":"t","input_schema":{"type":"object"}}`
	removal = `{"type":"tool_removal","tool":{"type":"tool_reference","name":"t"}}`
	budget  = `"thinking":{"type":"enabled","budget_tokens":1024},`
)

func role(name string) func(blocks ...string) string {
	return func(blocks ...string) string {
		return `{"role":"` + name + `","content":[` + strings.Join(blocks, ",") + `]}`
	}
}

var user, assistant, system = role("user"), role("assistant"), role("system")

func request(model, fields string, messages ...string) string {
	return `{"model":"claude-` + model + `","max_tokens":2000,` + fields + `"messages":[` + strings.Join(messages, ",") + `]}`
}

func talk(messages ...string) string { return request("opus-5-5", `"tools":[`+tool+`],`, messages...) }

func tools(list ...string) string {
	return request("opus-5", `"tools":[`+strings.Join(list, ",")+`],`, hello)
}

func with(object, member string) string { return "{" + member + "," + object[1:] }

func marked(object, ttl string) string {
	return with(object, `"cache_control":{"type":"ephemeral","ttl":"`+ttl+`"}`)
}

func picture(width int) string {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1)))
	return `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + base64.StdEncoding.EncodeToString(data.Bytes()) + `"}}`
}

func times(n int, block string) []string { return slices.Repeat([]string{block}, n) }

// rejected has bodies with exactly one fault each.
var rejected = []struct{ body, path, problem string }{
	{`{"max_tokens":1,"messages":[` + hello + `]}`, "model", "missing"},
	{`{"model":"x","max_tokens":"1","messages":[` + hello + `]}`, "max_tokens", "whole number"},
	{talk(), "messages", "empty"},
	{talk(`{"role":"tool","content":"a"}`), "messages[0].role", "unknown"},
	{talk(`{"role":"user"}`), "messages[0].content", "missing"},
	{talk(with(hello, `"name":"a"`)), "messages[0].name", "no such field"},
	{talk(user()), "messages[0].content", "empty"},
	{talk(user(`{"type":"text","text":" "}`, words)), "messages[0].content[0].text", "blank"},
	{talk(user(`{"text":"a"}`)), "messages[0].content[0].type", "missing"},
	{talk(user(`{"type":"image_url"}`)), "messages[0].content[0].type", "OpenAI"},
	{tools(`{"type":"function"}`), "tools[0].type", "OpenAI"},
	{talk(user(with(words, `"cache_control":{}`))), "messages[0].content[0].cache_control.type", "known type"},
	{answered(resultOf(thought)), "messages[2].content[0].content[0]", "cannot hold"},
	{talk(user(call)), "messages[0].content[0]", "cannot hold"},
	{request("x", `"system":[{"type":"image"}],`, hello), "system[0].type", "only text"},

	{talk(hello, assistant(call), hello), "messages[1].content[0]", "has no result"},
	{talk(hello, assistant(call), user(words, result)), "messages[2].content[1]", "after other content"},
	{talk(hello, assistant(call), user(result), user(result)), "messages[3].content[0]", "more than one"},
	{talk(hello, assistant(call, call), user(result)), "messages[1].content[1]", "twice"},
	{talk(user(result)), "messages[0].content[0]", "no call"},
	{talk(hello, assistant(with(call, `"input":"{}"`)), user(result)), "messages[1].content[0].input", "not an object"},
	{talk(hello, assistant(call), user(with(result, `"is_error":true`))), "messages[2].content[0].content", "empty"},
	{talk(hello, assistant(search), hello), "messages[2].content", "unresolved"},
	{talk(hello, assistant(found), hello), "messages[1].content[0]", "no call"},

	{talk(hello, assistant(words)), "messages[1]", "does not continue"},
	{request("haiku-4-5", "", hello, assistant(`{"type":"text","text":"a "}`)), "messages[1].content", "whitespace"},
	{request("haiku-4-5", "", hello, assistant(words, thought)), "messages[1]", "ends in thinking"},
	{talk(hello, assistant(`{"type":"thinking","thinking":"a"}`, words), hello), "messages[1].content[0]", "no signature"},
	{request("haiku-4-5", budget, hello, assistant(call), user(result)), "thinking", "open with"},
	{request("haiku-4-5", budget+`"tools":[`+tool+`],"tool_choice":{"type":"any"},`, hello), "thinking", "forced"},
	{with(talk(hello), `"tool_choice":{"type":"any"}`), "tool_choice", "cannot be forced"},
	{with(tools(tool), `"tool_choice":{"type":"tool","name":"u"}`), "tool_choice", "not offered"},
	{with(tools(tool), `"tool_choice":"auto"`), "tool_choice", "not an object"},
	{request("x", `"tool_choice":{"type":"any"},`, hello), "tool_choice", "no tool"},

	{tools(tool, tool), "tools[1].name", "twice"},
	{tools(with(tool, `"name":"a.b"`)), "tools[0].name", "not valid"},
	{tools(`{"name":"t"}`), "tools[0].input_schema", "missing"},
	{tools(`{"name":"t","input_schema":{"type":"object","oneOf":[]}}`), "tools[0].input_schema.oneOf", "root"},
	{tools(with(tool, `"strict":true`)), "tools[0].input_schema.additionalProperties", "strict"},
	{tools(`{"type":"tool_search_tool_bm25_20251119","name":"s","defer_loading":true}`), "tools", "deferred"},

	{talk(user(times(5, marked(words, "5m"))...)), "messages[0].content[4].cache_control", "more than 4"},
	{with(talk(user(times(4, marked(words, "5m"))...)), `"cache_control":{"type":"ephemeral"}`), "cache_control", "more than 4"},
	{talk(user(marked(words, "5m"), marked(words, "1h"))), "messages[0].content[1].cache_control", "after one of 5m"},
	{talk(user(marked(words, "2h"))), "messages[0].content[0].cache_control.ttl", "not a cache lifetime"},
	{marked(talk(user(marked(words, "1h"))), "5m"), "cache_control.ttl", "differs"},
	{talk(hello, assistant(marked(thought, "5m"), words), hello), "messages[1].content[0].cache_control", "thinking cannot"},
	{tools(marked(with(tool, `"defer_loading":true`), "5m")), "tools[0].cache_control", "deferred"},
	{talk(hello, with(system(marked(words, "5m")), `"clear_at":"next_user_message"`)), "messages[1].content[0].cache_control", "clears itself"},

	{talk(system(words), assistant(words), hello), "messages[0]", "first"},
	{talk(hello, system(words), hello), "messages[1]", "followed by a user"},
	{talk(hello, assistant(words), system(words)), "messages[2]", "follows an assistant"},
	{talk(hello, assistant(search, found), system(removal)), "messages[2]", "paused"},
	{request("opus-5", "", hello, system(removal)), "messages[1].content[0].tool.name", "not declared"},
	{request("sonnet-5", "", hello, system(words)), "messages[1].role", "no system message"},
	{request("opus-4-8", "", hello, with(system(), `"output_config":{"effort":"low"}`)), "messages[1].output_config", "effort"},

	{talk(user(strings.Replace(picture(1), "png", "bmp", 1))), "messages[0].content[0].source.media_type", "not taken"},
	{talk(user(strings.Replace(picture(1), "iVB", "data:", 1))), "messages[0].content[0].source.data", "not base64"},
	{talk(user(picture(8001))), "messages[0].content[0].source", "8000"},
	{talk(user(append(times(20, picture(1)), picture(2001))...)), "messages[0].content[20].source", "2000"},
	{request("haiku-4-5", "", user(times(101, picture(1))...)), "messages[0].content[100].source", "100 images"},
}

func findings(t *testing.T, body string) []wire.Finding {
	t.Helper()
	got, err := format.(wire.Checker).Check([]byte(body), wire.Model{})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestCheckFindsEachFault(t *testing.T) {
	for _, c := range rejected {
		if got := findings(t, c.body); len(got) != 1 || got[0].Path != c.path || !strings.Contains(got[0].Problem, c.problem) {
			t.Errorf("%.300s\ngot %v, want %q at %s", c.body, got, c.problem, c.path)
		}
	}
	illegalID := strings.NewReplacer(`id":"a"`, `id":"f.read:0"`).Replace(talk(hello, assistant(call), user(result)))
	if got := findings(t, illegalID); len(got) != 2 || got[0].Path != "messages[1].content[0].id" {
		t.Errorf("an illegal id: %v", got)
	}
	if got := findings(t, talk(hello)+strings.Repeat(" ", 32_000_000)); len(got) != 1 {
		t.Errorf("a huge body: %v", got)
	}
}

func TestCheckPassesWhatIsLegal(t *testing.T) {
	for _, body := range []string{
		talk(hello, assistant(thought, call), user(result), hello, system(removal), system(words), assistant(words), hello),
		talk(with(system(), `"output_config":{"effort":"low"}`), hello),
		talk(hello, assistant(search, call), user(result), assistant(found, words, `{"type":"text","text":" "}`, words), hello),
		talk(hello, assistant(search, found)),
		talk(hello, assistant(search, search, found, found, words), hello),
		request("opus-5", `"thread":{"type":"continue"},"tool_choice":{"type":"tool","name":"held"},`, user(result), assistant(found, cited), hello),
		request("opus-5", "", hello, system(`{"type":"tool_addition","tool":{"type":"tool_definition","definition":`+tool+`}}`, removal)),
		talk(user(marked(words, "1h"), marked(words, "5m"), picture(8000))),
		request("unheard-of", "", hello, system(words), assistant(words)),
	} {
		if got := findings(t, body); len(got) > 0 {
			t.Errorf("%.300s\n%v", body, got)
		}
	}
}

func TestNonstandardKeywordsAreFlaggedFromClaude56(t *testing.T) {
	const body = `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"Hi"}],"tools":[{"name":"f","strict":true,` +
		`"input_schema":{"type":"object","properties":{"a":{"type":"string","nullable":true}},"additionalProperties":false}}]}`
	model := anthropic.Model("claude-sonnet-5-6")
	if found := check(t, model, []byte(body)); len(found) != 1 || !strings.Contains(found[0].String(), "nullable") {
		t.Errorf("got %v", found)
	}
	if req := recompile(t, model, []byte(body)); strings.Contains(string(req.Body), "nullable") {
		t.Errorf("got %s", req.Body)
	}
}
