package gemini

import (
	"fmt"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	const (
		text     = `{"text":"a"}`
		unsigned = `{"functionCall":{"name":"f"}}`
		call     = `{"functionCall":{"name":"f"},"thoughtSignature":"c2ln"}`
		response = `{"functionResponse":{"name":"f","response":{}}}`
		image    = `{"inlineData":{"mimeType":"image/png","data":"iVBORw-_"}}`
		nested   = `{"functionResponse":{"name":"f","response":{},"parts":[` + image + `]}}`
	)
	user := func(parts ...string) string { return `{"role":"user","parts":[` + strings.Join(parts, ",") + `]}` }
	model := func(parts ...string) string { return `{"role":"model","parts":[` + strings.Join(parts, ",") + `]}` }
	body := func(contents ...string) string { return `{"contents":[` + strings.Join(contents, ",") + `]}` }
	hi := user(text)
	with := func(fields string) string { return `{` + fields + `,"contents":[` + hi + `]}` }
	declare := func(d string) string { return with(`"tools":[{"functionDeclarations":[` + d + `]}]`) }
	thinking := func(s string) string { return with(`"generation_config":{"thinkingConfig":{` + s + `}}`) }
	calling := func(s string) string {
		return with(`"tools":{"functionDeclarations":{"name":"f"}},"toolConfig":{"functionCallingConfig":{` + s + `}}`)
	}
	var many []string
	for i := range maxTools + 1 {
		many = append(many, fmt.Sprintf(`{"name":"f%d"}`, i))
	}
	const declaration, thinkingConfig = "tools[0].functionDeclarations[0]", "generation_config.thinkingConfig."

	for _, c := range []struct{ name, model, body, paths string }{
		{"no contents", "", `{"messages":[]}`, "contents"},
		{"content not an object", "", body(`"a"`), "contents[0]"},
		{"short forms", "", `{"contents":{"parts":` + text + `}}`, ""},
		{"role", "", body(`{"role":"assistant","parts":[` + text + `]}`), "contents[0].role"},
		{"no parts", "", body(user()), "contents[0].parts"},
		{"empty part", "", body(user(`{"thought":true}`)), "contents[0].parts[0]"},
		{"signature alone", "", body(hi, model(`{"thoughtSignature":"c2ln"}`), hi), ""},
		{"bad signature", "", body(hi, model(`{"text":"a","thought_signature":"a b"}`), hi), "contents[1].parts[0].thought_signature"},
		{"two kinds of data", "", body(user(`{"text":"a","fileData":{}}`)), "contents[0].parts[0]"},
		{"another format's part", "", body(user(`{"type":"text","text":"a"}`)), "contents[0].parts[0].type"},
		{"text not a string", "", body(user(`{"text":1}`)), "contents[0].parts[0].text"},
		{"inline data", "", body(user(`{"inline_data":{"data":"data:,a"}}`)), "contents[0].parts[0].inline_data.mimeType contents[0].parts[0].inline_data.data"},
		{"file data", "", body(user(`{"fileData":{}}`)), "contents[0].parts[0].fileData.fileUri"},
		{"arguments as text", "", body(hi, model(`{"functionCall":{"name":"f","args":"{}"}}`), user(response)), "contents[1].parts[0].functionCall.args"},
		{"response as text", flash25, body(hi, model(call), user(`{"functionResponse":{"name":"f","response":"a"}}`)), "contents[2].parts[0].functionResponse.response"},
		{"user's call", "", body(user(call)), "contents[0].parts[0]"},
		{"opening call", "", body(model(call), user(response)), "contents[0].parts[0]"},
		{"unanswered", "", body(hi, model(call, unsigned), user(response)), "contents[1].parts[1]"},
		{"unanswered at the end", "", body(hi, model(call)), "contents[1].parts[0]"},
		{"orphan", "", body(hi, user(response)), "contents[1].parts[0]"},
		{"split", "", body(hi, model(call, unsigned), user(response), user(response)), "contents[1].parts[1] contents[3].parts[0]"},
		{"wrong id", "", body(hi, model(`{"functionCall":{"id":"a","name":"f"}}`), user(`{"functionResponse":{"id":"b","name":"f","response":{}}}`)), "contents[1].parts[0] contents[2].parts[0]"},
		{"one step in two contents", flash3, body(hi, model(call), model(call), user(response, response)), ""},
		{"unsigned", flash3, body(hi, model(unsigned), user(response), model(call), user(response)), "contents[1].parts[0]"},
		{"unsigned, by the body's model", "", `{"model":"models/` + flash3 + `",` + body(hi, model(unsigned), user(response))[1:], "contents[1].parts[0]"},
		{"unsigned in an older turn", flash3, body(hi, model(unsigned), user(response), hi), ""},
		{"unsigned on an older model", flash25, body(hi, model(unsigned), user(response)), ""},
		{"sibling", flash36, body(hi, model(call), user(response, image)), "contents[2].parts[1]"},
		{"sibling on an older model", flash3, body(hi, model(call), user(response, image)), ""},
		{"nested media", flash3, body(hi, model(call), user(nested)), ""},
		{"nested media on an older model", flash25, body(hi, model(call), user(nested)), "contents[2].parts[0].functionResponse.parts[0]"},
		{"nested audio", flash3, body(hi, model(call), user(strings.Replace(nested, "image/png", "audio/wav", 1))),
			"contents[2].parts[0].functionResponse.parts[0]"},
		{"prefill", pro4, body(hi, model(text)), "contents[1]"},
		{"prefill on an unknown model", "", body(hi, model(text)), ""},
		{"media in the system prompt", "", with(`"systemInstruction":{"parts":[` + image + `]}`), "systemInstruction.parts[0]"},
		{"system prompt as a string", "", with(`"systemInstruction":"a"`), "systemInstruction"},
		{"stream", "", with(`"stream":true`), "stream"},
		{"another format's tool", "", with(`"tools":[{"name":"f"}]`), "tools[0]"},
		{"name", "", declare(`{"name":"1f"}`), declaration + ".name"},
		{"no name", "", declare(`{}`), declaration + ".name"},
		{"repeated name", "", declare(`{"name":"a.b:c"},{"name":"a.b:c"}`), "tools[0].functionDeclarations[1].name"},
		{"too many tools", "", declare(strings.Join(many, ",")), "tools"},
		{"two schemas", "", declare(`{"name":"f","parameters":{},"parameters_json_schema":{}}`), declaration},
		{"keyword", "", declare(`{"name":"f","parameters":{"properties":{"const":{"anyOf":[{"const":1}]}}}}`), declaration + ".parameters.properties.const.anyOf[0].const"},
		{"list of types", "", declare(`{"name":"f","parameters":{"type":["object","null"]}}`), declaration + ".parameters.type"},
		{"empty enum value", "", declare(`{"name":"f","parameters":{"properties":{"a":{"enum":["x",""]}}}}`), declaration + ".parameters.properties.a.enum[1]"},
		{"null enum value", "", declare(`{"name":"f","parameters":{"properties":{"a":{"enum":["x",null]}}}}`), declaration + ".parameters.properties.a.enum[1]"},
		{"unquoted enum value", "", declare(`{"name":"f","parameters":{"properties":{"a":{"enum":[0,1]}}}}`), declaration + ".parameters.properties.a.enum[0]"},
		{"no enum values", "", declare(`{"name":"f","parameters":{"properties":{"a":{"format":"enum","enum":[]}}}}`), declaration + ".parameters.properties.a.format"},
		{"undeclared property", "", declare(`{"name":"f","parameters":{"properties":{"a":{}},"required":["a","b"]}}`), declaration + ".parameters.required[1]"},
		{"no items", "", declare(`{"name":"f","parameters":{"properties":{"a":{"type":"ARRAY"}}}}`), declaration + ".parameters.properties.a"},
		{"root not an object", "", declare(`{"name":"f","parametersJsonSchema":{"type":"string"}}`), declaration + ".parametersJsonSchema"},
		{"mode", "", calling(`"mode":"required"`), "toolConfig.functionCallingConfig"},
		{"forced without tools", "", with(`"tool_config":{"function_calling_config":{"mode":"ANY"}}`), "tool_config.function_calling_config"},
		{"undeclared", "", calling(`"mode":"ANY","allowedFunctionNames":["f","g"]`), "toolConfig.functionCallingConfig.allowedFunctionNames"},
		{"list without mode", "", calling(`"allowedFunctionNames":["f"]`), "toolConfig.functionCallingConfig.allowedFunctionNames"},
		{"budget", pro4, thinking(`"thinking_budget":1`), thinkingConfig + "thinking_budget"},
		{"budget out of range", "gemini-2.5-pro", thinking(`"thinkingBudget":0`), thinkingConfig + "thinkingBudget"},
		{"level", flash25, thinking(`"thinkingLevel":"LOW"`), thinkingConfig + "thinkingLevel"},
		{"level and budget", "", thinking(`"thinkingLevel":"LOW","thinkingBudget":1`), thinkingConfig + "thinkingBudget"},
		{"explicit cache", pro4, with(`"cachedContent":"c"`), "cachedContent"},
		{"tools beside a cache", "", with(`"cachedContent":"c","tools":[{"googleSearch":{}}],"toolConfig":null`), "tools"},
	} {
		found, err := format{}.Check([]byte(c.body), Model(c.model))
		var paths []string
		for _, f := range found {
			paths = append(paths, f.Path)
		}
		if err != nil || strings.Join(paths, " ") != c.paths {
			t.Errorf("%s: got %v, %v; want findings at %q", c.name, found, err, c.paths)
		}
	}

	small := Model("")
	small.MaxBodyBytes = 10
	if found, _ := (format{}).Check([]byte(body(hi)), small); len(found) != 1 {
		t.Errorf("a body over the limit gives %v", found)
	}
}
