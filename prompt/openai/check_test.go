package openai_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// checkPaths holds each body's members to the paths of their findings.
func checkPaths(t *testing.T, model wire.Model, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		id, members, want := c[0], c[1], c[2]
		findings, err := model.Format.(wire.Checker).Check([]byte(`{"model":"`+id+`",`+members+`}`), model)
		var paths []string
		for _, f := range findings {
			paths = append(paths, f.Path)
		}
		if err != nil || strings.Join(paths, " ") != want {
			t.Errorf("%s %.300s:\n got %v, %v\nwant %s", id, members, findings, err, want)
		}
	}
}

func TestCheckChat(t *testing.T) {
	const hi = `{"role":"user","content":"hi"}`
	const tool = `{"type":"function","function":{"name":"f"}}`
	call := func(id string) string {
		return `{"role":"assistant","tool_calls":[{"id":"` + id + `","type":"function","function":{"name":"f","arguments":"{}"}}]}`
	}
	result := func(id string) string { return `{"role":"tool","tool_call_id":"` + id + `","content":""}` }
	messages := func(m ...string) string { return `"messages":[` + strings.Join(m, ",") + `]` }
	part := func(p string) string { return messages(`{"role":"user","content":[` + p + `]}`) }
	function := func(f string) string { return messages(hi) + `,"tools":[{"type":"function","function":` + f + `}]` }
	long := strings.Repeat("a", 41)
	checkPaths(t, openai.Chat(""), [][3]string{
		{"gpt-4o", messages(hi, call("a"), result("a")), ""},
		{"", messages(hi), "model"},
		{"m", `"input":[]`, "messages"},
		{"m", `"messages":{}`, "messages"},
		{"m", messages(`1`, `{"role":"robot"}`, `{"role":"user"}`), "messages[0] messages[1].role messages[2].content"},
		{"m", messages(hi, call("a"), hi, result("a")), "messages[1].tool_calls[0] messages[3]"},
		{"m", messages(hi, call("a"), result("a"), result("a")), "messages[3]"},
		{"m", messages(hi, call(long), result(long)), "messages[1].tool_calls[0].id messages[2].tool_call_id"},
		{"m", messages(hi, `{"role":"assistant","tool_calls":[]}`), "messages[1].content messages[1].tool_calls"},
		{"m", messages(hi, strings.Replace(call("a"), `"{}"`, `{}`, 1), result("a")), "messages[1].tool_calls[0].function.arguments"},
		{"m", messages(hi, call("a"), `{"role":"tool","tool_call_id":"a","content":[{"type":"image_url"}]}`), "messages[2].content[0].type"},
		{"m", part(`{"type":"input_text","text":"a"}`), "messages[0].content[0].type"},
		{"m", part(`{"type":"text"}`), "messages[0].content[0].text"},
		{"m", part(`{"type":"image_url","image_url":{"url":"data:image/png;base64,!"}}`), "messages[0].content[0]"},
		{"m", part(``), "messages[0].content"},
		{"o3-mini", part(`{"type":"image_url","image_url":{"url":"https://x.test"}}`), "messages[0].content[0]"},
		{"gpt-4o", part(`{"type":"image_url","image_url":"https://x.test"}`), "messages[0].content[0].image_url"},
		{"gpt-4o", part(`{"type":"image_url","image_url":{"url":"data:image/tiff;base64,AAAA"}}`), "messages[0].content[0]"},
		{"gpt-4o", part(`{"type":"file","file":{"filename":"a","file_data":"data:text/csv;base64,AAAA"}}`), "messages[0].content[0]"},
		{"gpt-4o", part(`{"type":"input_audio","input_audio":{"data":"AAAA"}}`), "messages[0].content[0]"},
		{"gpt-4o", part(`{"type":"text","text":"a","prompt_cache_breakpoint":{"mode":"explicit"}}`), "messages[0].content[0].prompt_cache_breakpoint"},
		{"gpt-5.6", part(`{"type":"text","text":"a","prompt_cache_breakpoint":{"mode":"explicit","ttl":"12h"}}`), "messages[0].content[0].prompt_cache_breakpoint.ttl"},
		{"o1-mini", messages(`{"role":"system","content":"s"}`, hi), "messages[0].role"},
		{"m", function(`{"name":"a.b"}`), "tools[0].function.name"},
		{"m", function(`{"name":"f","parameters":{"type":"string"}}`), "tools[0].function.parameters"},
		{"m", function(`{"name":"f","parameters":{"type":"object","properties":{},"anyOf":[]}}`), "tools[0].function.parameters.anyOf"},
		{"m", function(`{"name":"f","parameters":{"type":"object","properties":{"a":{"type":"array"}}}}`), "tools[0].function.parameters.properties.a"},
		{"m", function(`{"name":"f","strict":true,"parameters":{"type":"object","properties":{}}}`), "tools[0].function.parameters.additionalProperties"},
		{"m", messages(hi) + `,"tools":[` + strings.Repeat(tool+",", 128) + tool + `]`, "tools"},
		{"gpt-6.1-sol", function(`{"name":"f"}`), "tools"},
		{"gpt-6-sol", function(`{"name":"f"}`), "reasoning_effort"},
		{"m", function(`{"name":"f"}`) + `,"tool_choice":{"type":"function","function":{"name":"g"}}`, "tool_choice"},
		{"gpt-4o", messages(hi) + `,"tool_choice":"auto","parallel_tool_calls":true,"stream_options":{},"temperature":3,"reasoning_effort":"low"`,
			"reasoning_effort temperature tool_choice stream_options parallel_tool_calls"},
		{"deepseek-v4-flash", messages(hi, call("a"), result("a")) + `,"tools":[` + tool + `],"tool_choice":"required"`, "messages[1].reasoning_content tool_choice"},
		{"deepseek-chat", messages(hi, call("a"), result("a")) + `,"tools":[` + tool + `],"tool_choice":"required"`, ""},
		{"mistral-small-latest", messages(hi, call("a"), result("a"), `{"role":"system","content":"s"}`, `{"role":"assistant","content":"a"}`),
			"messages[1].tool_calls[0].id messages[2].tool_call_id messages[3].role messages[4]"},
	})
	checkPaths(t, openai.VLLM(""), [][3]string{
		{"m", messages(hi, `{"role":"system","content":"s"}`), "messages[1].role"},
		{"m", messages(hi, strings.Replace(call("a"), `"{}"`, `"{"`, 1), result("a")), "messages[1].tool_calls[0].function.arguments"},
	})
}

func TestCheckResponses(t *testing.T) {
	const (
		hi        = `{"role":"user","content":"hi"}`
		call      = `{"type":"function_call","id":"fc_1","call_id":"a","name":"f","arguments":"{}"}`
		output    = `{"type":"function_call_output","call_id":"a","output":""}`
		reasoning = `{"type":"reasoning","id":"rs_1","summary":[]}`
		update    = `{"type":"configuration_update","reasoning":{"effort":"low"}}`
		marker    = `"prompt_cache_breakpoint":{"mode":"explicit"}`
	)
	input := func(items ...string) string { return `"input":[` + strings.Join(items, ",") + `]` }
	long := strings.NewReplacer(`"a"`, `"`+strings.Repeat("a", 65)+`"`)
	checkPaths(t, openai.Responses(""), [][3]string{
		{"gpt-5", input(hi, reasoning, call, hi, output), ""},
		{"m", `"messages":[]`, "messages input"},
		{"m", `"input":1,"instructions":[]`, "instructions input"},
		{"m", input(`{}`, `{"role":"tool"}`), "input[0].type input[1].role"},
		{"m", input(hi, call), "input[1]"},
		{"m", input(hi, strings.Replace(call, "{", `{"async":true,`, 1)), ""},
		{"m", input(hi, output), "input[1]"},
		{"m", input(output) + `,"previous_response_id":"r"`, ""},
		{"m", input(`{"id":"fc_1"}`, output), ""},
		{"m", long.Replace(input(call, output)), "input[0].call_id input[1].call_id"},
		{"m", input(call, strings.Replace(output, `""`, `"`+strings.Repeat("a", 10<<20+1)+`"`, 1)), "input[1].output"},
		{"gpt-5", input(strings.Replace(call, "fc_", "call_", 1), output), "input[0].id"},
		{"gpt-5", input(call, output, call, output), "input[2].id"},
		{"gpt-5", input(hi, reasoning), "input[1]"},
		{"gpt-5", input(hi, reasoning, hi), "input[1]"},
		{"gpt-5", input(hi, reasoning, `{"role":"assistant","content":"a"}`), "input[1]"},
		{"gpt-5", input(hi, reasoning, call, output) + `,"store":false`, "input[1]"},
		{"m", input(`{"role":"assistant","content":[{"type":"input_text","text":"a"}]}`), "input[0].content[0].type"},
		{"gpt-5.6", input(`{"role":"assistant","content":[{"type":"output_text","text":"a",`+marker+`}]}`, `{"type":"additional_tools","role":"developer","tools":[],`+marker+`}`),
			"input[0].content[0].prompt_cache_breakpoint input[1].prompt_cache_breakpoint"},
		{"gpt-5", input(`{"role":"user","content":[{"type":"input_file","file_url":"https://x.test/a.mp3"}]}`), "input[0].content[0]"},
		{"gpt-5.6", input(hi, update), "input[1]"},
		{"gpt-6-sol", input(hi, update, update), "input[2]"},
		{"gpt-6-sol", input(hi, update) + `,"truncation":"auto"`, "input[1]"},
		{"m", `"input":"hi","tools":[{"type":"function","function":{"name":"f"}}]`, "tools[0].name"},
		{"m", `"input":"hi","text":{"format":{"strict":true,"schema":{"type":"object","additionalProperties":false,"properties":{"a":{"type":"string"}}}}}`, "text.format.schema.required"},
		{"gpt-5", `"input":"hi","max_output_tokens":1,"temperature":0,"tool_choice":"required"`, "temperature max_output_tokens tool_choice"},
		{"deepseek-v4-flash", input(call, `{"role":"assistant","content":"a"}`, output), "input[0] input[2]"},
	})
}
