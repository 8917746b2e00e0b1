package gemini

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func mustImport(t *testing.T, body string) wire.Conversation {
	t.Helper()
	conv, err := format{}.Import([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return conv
}

func TestImportSpellings(t *testing.T) {
	want := wire.Conversation{
		Format: "gemini", System: []string{"S"}, Tools: []history.Tool{{Name: "f", Description: "d", Schema: `{"type":"object"}`}},
		History: []history.Message{{Role: history.RoleUser, Issuer: "gemini", Blocks: []history.Block{history.Text("hi")}}},
	}
	const tool = `{"name":"f","description":"d","parametersJsonSchema":{"type": "object"}}`
	for _, body := range []string{
		`{"systemInstruction":{"role":"user","parts":[{"text":"S"}]},"tools":[{"functionDeclarations":[` + tool + `]}],"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`,
		"\ufeff{\r\n" + `"system_instruction":{"parts":{"text":"S"}},"tools":{"function_declarations":` + tool + `,"googleSearch":null},"contents":{"parts":{"text":"hi"}}}`,
		`{"systemInstruction":"S","tools":[{"functionDeclarations":[` + tool + `]}],"contents":"hi"}`,
		`{"systemInstruction":null,"tools":[{"functionDeclarations":[` + tool + `]}],"contents":[{"role":"system","parts":["S"]},{"text":"hi"}]}`,
	} {
		if diff := cmp.Diff(want, mustImport(t, body)); diff != "" {
			t.Errorf("%s:\n%s", body, diff)
		}
	}
}

func TestImportParamsAndRoles(t *testing.T) {
	const extra = `"generation_config":{"max_output_tokens":"7","thinking_config":{"thinking_budget":0}},` +
		`"toolConfig":{"functionCallingConfig":{"mode":"any","allowedFunctionNames":["f"]}},"labels":null`
	conv := mustImport(t, `{"model":"models/m",`+extra+`,"contents":["a",{"role":"system","parts":["late"]},{"parts":[{"functionCall":{"name":"f"}}]}]}`)
	want := wire.Params{
		MaxTokens: 7, Thinking: wire.Thinking{Effort: "none"}, ToolChoice: wire.ToolsRequired, ToolName: "f", Prefill: true, Extra: "{" + extra + "}",
	}
	if !reflect.DeepEqual(conv.Params, want) || conv.Model != "m" {
		t.Errorf("got %q and %+v", conv.Model, conv.Params)
	}
	if diff := cmp.Diff(history.System(history.Frame(escape.Trust("late"))), conv.History[1]); diff != "" {
		t.Error(diff)
	}
}

func TestImportPairsByNameAndOrder(t *testing.T) {
	call := func(name string) string { return `{"functionCall":{"name":"` + name + `"}}` }
	response := func(name string) string { return `{"functionResponse":{"name":"` + name + `","response":{}}}` }
	h := mustImport(t, `{"contents":[{"parts":[`+call("f")+`]},"never answered",`+
		`{"parts":[`+call("f")+`,`+call("g")+`]},{"parts":[`+call("f")+`]},`+
		`{"role":"function","parts":[`+response("g")+`,`+response("f")+`]},{"parts":[`+response("f")+`,`+response("f")+`]}]}`).History
	calls := []string{h[2].Blocks[1].ID, h[2].Blocks[0].ID, h[3].Blocks[0].ID}
	if diff := cmp.Diff(calls, []string{h[4].Blocks[0].ID, h[4].Blocks[1].ID, h[5].Blocks[0].ID}); diff != "" {
		t.Error(diff)
	}
	distinct := map[string]bool{h[0].Blocks[0].ID: true, h[5].Blocks[1].ID: true, calls[0]: true, calls[1]: true, calls[2]: true}
	if len(distinct) != 5 {
		t.Errorf("the ids are not distinct: %v", distinct)
	}
}

func TestImportPairsNamelessResponsesInOrder(t *testing.T) {
	const response = `{"functionResponse":{"name":"","response":{}}}`
	conv := mustImport(t, `{"contents":["a",{"parts":[{"functionCall":{"name":"f"}},{"functionCall":{"name":"g"}}]},`+
		`{"parts":[`+response+`,`+response+`]}]}`)
	for i, call := range conv.History[1].Blocks {
		if result := conv.History[2].Blocks[i]; result.ID != call.ID {
			t.Errorf("result %d answers %q, want %q", i, result.ID, call.ID)
		}
	}
	if len(conv.Notices) != 2 {
		t.Errorf("got the notices %v, want one for each response", conv.Notices)
	}
}

func TestImportLeavesOutAnEmptySystemPart(t *testing.T) {
	conv := mustImport(t, `{"systemInstruction":{"parts":[{},{"text":null},{"text":"S"}]},"contents":"a"}`)
	if !cmp.Equal(conv.System, []string{"S"}) || len(conv.Notices) != 2 {
		t.Errorf("got %q with the notices %v", conv.System, conv.Notices)
	}
}

func TestImportedResultsReturnExactly(t *testing.T) {
	for response, want := range map[string]struct {
		text    string
		isError bool
	}{
		`{"output":"a"}`:                 {text: "a"},
		`{"result":"a"}`:                 {text: "a"},
		`{"error":"a"}`:                  {"a", true},
		`{"error":{"code":1}}`:           {`{"error":{"code":1}}`, true},
		`{}`:                             {},
		`{"output":null}`:                {text: `{"output":null}`},
		`{"any key":"a"}`:                {text: `{"any key":"a"}`},
		`{"z":1.0,"a":"\u003cb\n\\u00"}`: {text: `{"z":1.0,"a":"<b\n\\u00"}`},
	} {
		content := `{"role":"user","parts":[{"function_response":{"response":` + response + `,"name":"f","id":"x","scheduling":"SILENT"}}]}`
		b := ready(mustImport(t, `{"contents":`+content+`}`).History[0].Blocks...)[0]
		b.Name = "f"
		if got := encode(flash3, history.RoleUser, b); got != content || b.Text != want.text || b.IsError != want.isError {
			t.Errorf("%s\n is read as %+v\n and sent as %s", response, b, got)
		}
	}
}

func TestImportMedia(t *testing.T) {
	const upload = "https://generativelanguage.googleapis.com/v1beta/files/a"
	for part, want := range map[string]*history.Media{
		`{"inline_data":{"mime_type":"image/png","data":"-_8","display_name":"a"}}`: {Type: "image/png", Data: "+/8=", Name: "a"},
		`{"fileData":{"mimeType":"audio/wav","fileUri":"` + upload + `"}}`:          {Type: "audio/wav", FileID: upload},
		`{"file_data":{"file_uri":"gs://b/a.pdf"}}`:                                 {Type: "application/pdf", URL: "gs://b/a.pdf"},
		`{"fileData":{"fileUri":"https://example.com/watch?v=1"}}`:                  nil,
	} {
		b := mustImport(t, `{"contents":{"parts":`+part+`}}`).History[0].Blocks[0]
		if diff := cmp.Diff(want, b.Media); diff != "" {
			t.Errorf("%s:\n%s", part, diff)
		}
		if got := encode(flash3, history.RoleUser, ready(b)...); !strings.Contains(got, strings.Replace(part, "-_8", "+/8=", 1)) {
			t.Errorf("%s is sent as %s", part, got)
		}
	}
}

func TestOpenAPIBecomesJSONSchema(t *testing.T) {
	const parameters = `{"type":"OBJECT","property_ordering":["type"],"required":null,"properties":{` +
		`"type":{"type":"STRING","format":"enum","enum":["A"],"nullable":true,"example":"A"},` +
		`"max_n":{"type":"ARRAY","max_items":"3","items":{"type":"INTEGER","enum":["1"]}},` +
		`"u":{"any_of":[{"ref":"#/defs/N"}],"nullable":true}},"defs":{"N":{"type":"NUMBER"}}}`
	const want = `{"type":"object","properties":{` +
		`"type":{"type":["string","null"],"enum":["A",null],"examples":["A"]},` +
		`"max_n":{"type":"array","maxItems":3,"items":{"type":"integer","enum":[1]}},` +
		`"u":{"anyOf":[{"$ref":"#/$defs/N"},{"type":"null"}]}},"$defs":{"N":{"type":"number"}}}`
	declare := func(tool history.Tool) string {
		var w jsonx.Writer
		writeDeclaration(&w, &tool)
		return string(w.Buf)
	}
	tool := importDeclaration(`{"name":"f","parameters":` + parameters + `}`)
	if tool.Schema != want {
		t.Errorf("got  %s\nwant %s", tool.Schema, want)
	}
	if got := declare(tool); got != `{"name":"f","parameters":`+parameters+`}` {
		t.Errorf("the unedited tool is sent as %s", got)
	}
	tool.Schema = `{"type":"object"}`
	if got := declare(tool); got != `{"name":"f","parametersJsonSchema":{"type":"object"}}` {
		t.Errorf("the edited tool is sent as %s", got)
	}
	illegal := importDeclaration(`{"name":"f","parameters":{"type":"object","additionalProperties":false}}`)
	if got := declare(illegal); got != `{"name":"f","parametersJsonSchema":{"type":"object","additionalProperties":false}}` {
		t.Errorf("the tool with a keyword outside the subset is sent as %s", got)
	}
}

func TestEnumsThatParametersCannotHoldBecomeJSONSchema(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":"STRING","enum":["x",""]}`:           `{"type":"string","enum":["x",""]}`,
		`{"type":"STRING","enum":["x",null]}`:         `{"type":"string","enum":["x",null]}`,
		`{"type":"INTEGER","enum":[0,1]}`:             `{"type":"integer","enum":[0,1]}`,
		`{"type":"STRING","format":"enum","enum":[]}`: `{"type":"string"}`,
	} {
		tool := importDeclaration(jsonx.Value(`{"name":"f","parameters":{"type":"OBJECT","properties":{"a":` + property + `}}}`))
		var w jsonx.Writer
		writeDeclaration(&w, &tool)
		if got := w.Value().Get("parametersJsonSchema", "properties", "a"); string(got) != want {
			t.Errorf("%s is sent as %s", property, w.Buf)
		}
	}
}

func TestBuiltinToolsGetUniqueNames(t *testing.T) {
	names := map[string]bool{}
	for _, tool := range mustImport(t, `{"contents":"a","tools":[{"url_context":{}},{"urlContext":{},"functionDeclarations":[{"name":"urlContext"}]}]}`).Tools {
		if names[tool.Name] = true; tool.Builtin == (tool.Name == "urlContext") {
			t.Errorf("got %+v", tool)
		}
	}
	if len(names) != 3 {
		t.Errorf("got the names %v", names)
	}
}

func TestImportErrorsNameThePath(t *testing.T) {
	for body, want := range map[string]string{
		`{"messages":[]}`:  "contents: expected",
		`{"contents":[1]}`: "contents[0]: expected an object",
		`{"contents":[{"role":"user","content":"a"}]}`:                        "contents[0].parts: expected",
		`{"contents":[{"role":"cat","parts":[]}]}`:                            "contents[0].role:",
		`{"contents":{"parts":[{"text":1}]}}`:                                 "contents.parts[0].text:",
		`{"contents":[{"parts":[{"function_call":"f"}]}]}`:                    "contents[0].parts[0].function_call:",
		`{"contents":"a","tools":[{"functionDeclarations":[{}]}]}`:            "tools[0].functionDeclarations[0].name:",
		`{"contents":"a","system_instruction":{"parts":[{"inlineData":{}}]}}`: "system_instruction.parts[0]:",
		"{\n\"contents\": [":                                                  "line 2, column 14",
	} {
		if _, err := (format{}).Import([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", body, err, want)
		}
	}
}
