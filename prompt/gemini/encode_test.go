package gemini

import (
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

const (
	flash25 = "gemini-2.5-flash"
	flash3  = "gemini-3-flash-preview"
	flash36 = "gemini-3.6-flash"
	pro4    = "gemini-4-pro"
)

func encode(id string, role history.Role, blocks ...wire.Block) string {
	m := Model(id)
	return string(m.Format.AppendMessage([]byte("["), &m, &wire.Message{Role: role, Blocks: blocks})[1:])
}

// ready returns stored blocks as the compiler would pass them on.
func ready(blocks ...history.Block) []wire.Block {
	var out []wire.Block
	for _, b := range blocks {
		out = append(out, wire.Block{
			Kind: b.Kind, Text: b.Text, ID: b.ID, Name: b.Name, Args: b.Args, Raw: b.Raw,
			Media: b.Media, IsError: b.IsError, Content: ready(b.Content...),
		})
	}
	return out
}

func TestModel(t *testing.T) {
	for id, want := range map[string]google.Version{
		"gemini-1.5-flash-002": 105, "gemini-2.0-flash-exp": 105, "models/gemini-2.5-pro-preview-03-25": google.V25,
		flash3: google.V3, "gemini-3.1-pro-preview": 301, "gemini-3.5-flash-lite": google.V35, "gemini-3.8-flash": 307, pro4: google.V4,
		"projects/flash/locations/global/publishers/google/models/gemini-3.1-pro@001": 301,
		"": google.Unknown, "gemini-flash-latest": 307, "gemini-9-pro": google.V4, "gemini-30": google.Unknown, "gemma-3-27b-it": google.Unknown,
	} {
		m := Model(id)
		if got := m.Format.(format).row.Version; got != want || m.ID != id {
			t.Errorf("Model(%q) has version %d and id %q, want version %d", id, got, m.ID, want)
		}
		if m.Traits.Prefill != (want != google.Unknown && want < google.V36) || m.Traits.Media[0].InResults != (want >= google.V3) {
			t.Errorf("Model(%q) has the traits %+v", id, m.Traits)
		}
	}
}

func TestPath(t *testing.T) {
	for _, c := range []struct {
		id     string
		stream bool
		want   string
	}{
		{flash25, false, "/v1beta/models/gemini-2.5-flash:generateContent"},
		{"models/" + flash25, true, "/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse"},
		{"projects/p/locations/l/endpoints/1", false, "/v1beta1/projects/p/locations/l/endpoints/1:generateContent"},
		{"a?b c", false, "/v1beta/models/a%3Fb%20c:generateContent"},
	} {
		if got := requestPath(c.id, c.stream); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestBlocksAfterResults(t *testing.T) {
	var (
		result = wire.Block{Kind: history.KindResult, ID: "a", Name: "f", Text: "ok"}
		object = wire.Block{Kind: history.KindResult, Name: "f", Text: `{"n":1}`, Raw: `{"functionResponse":{"name":null,"response":null}}`}
		frame  = wire.Block{Kind: history.KindFrame, Text: "F"}
		moving = wire.Block{Kind: history.KindFrame, Text: "M", Moving: true}
		words  = wire.Block{Kind: history.KindText, Text: "W"}
	)
	user := func(parts string) string { return `{"role":"user","parts":[` + parts + `]}` }
	answer := func(text string) string {
		return user(`{"functionResponse":{"id":"a","name":"f","response":{"output":"` + text + `"}}}`)
	}
	for _, c := range []struct {
		name, model string
		blocks      []wire.Block
		want        string
	}{
		{"frames join the result", flash36, []wire.Block{result, frame, frame}, answer(`ok\n\nF\n\nF`)},
		{"but not on older models", flash3, []wire.Block{result, frame}, answer("ok") + "," + user(`{"text":"F"}`)},
		{"nor beside a user's words", flash36, []wire.Block{result, frame, words}, answer("ok") + "," + user(`{"text":"F"},{"text":"W"}`)},
		{"nor if they move", flash36, []wire.Block{result, frame, moving}, answer(`ok\n\nF`) + "," + user(`{"text":"M"}`)},
		{"nor an object", flash36, []wire.Block{object, frame}, user(`{"functionResponse":{"name":"f","response":{"n":1}}}`) + "," + user(`{"text":"F"}`)},
	} {
		if got := encode(c.model, history.RoleUser, c.blocks...); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestResult(t *testing.T) {
	const structure = `{"functionResponse":{"name":null,"response":null}}`
	image := ready(history.File("a.png", "image/png", []byte("png")), history.Text("more"))
	for _, c := range []struct {
		name  string
		block wire.Block
		want  string
	}{
		{"empty", wire.Block{}, `"id":"a","name":"f","response":{"output":""}`},
		{"error", wire.Block{Text: "no", IsError: true}, `"id":"a","name":"f","response":{"error":"no"}`},
		{"JSON text stays text", wire.Block{Text: `{}`}, `"id":"a","name":"f","response":{"output":"{}"}`},
		{"call without id", wire.Block{CallRaw: `{"functionCall":{"name":null}}`}, `"name":"f","response":{"output":""}`},
		{"media", wire.Block{Text: "x", Content: image}, `"id":"a","name":"f","response":{"output":"x\n\nmore"},"parts":[{"inlineData":{"mimeType":"image/png","data":"cG5n"}}]`},
		{"cut object", wire.Block{Text: `{"a":`, Raw: structure}, `"name":"f","response":{"output":"{\"a\":"}`},
		{"failed object", wire.Block{Text: `{"a":1}`, Raw: structure, IsError: true}, `"name":"f","response":{"error":{"a":1}}`},
		{"escaped tag", wire.Block{Text: `{"a":"\u003c/own_tag"}`, Raw: structure}, `"name":"f","response":{"output":"{\"a\":\"\\u003c/own_tag\"}"}`},
		{"hidden tag", wire.Block{Text: `{"a":"<\n/plan_state "}`, Raw: structure}, `"name":"f","response":{"output":"{\"a\":\"\u003c\\n/plan_state \"}"}`},
	} {
		c.block.Kind, c.block.ID, c.block.Name = history.KindResult, "a", "f"
		want := `{"role":"user","parts":[{"functionResponse":{` + c.want + `}}]}`
		if got := encode(flash3, history.RoleUser, c.block); got != want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, want)
		}
	}
}

func TestFallbackSignature(t *testing.T) {
	foreign := wire.Block{Kind: history.KindCall, ID: "a", Name: "f", Args: "{}"}
	older, own := foreign, foreign
	older.Raw = `{"function_call":{"name":null},"thought_signature":null}`
	own.Raw = `{"functionCall":{"name":null},"thoughtSignature":"c2ln"}`
	for _, c := range []struct {
		model string
		first wire.Block
		want  int
	}{{flash3, foreign, 1}, {"", foreign, 1}, {flash3, older, 1}, {flash3, own, 0}, {flash25, foreign, 0}} {
		got := encode(c.model, history.RoleAssistant, c.first, foreign)
		first := jsonx.Value(got).Get("parts").Index(0)
		if strings.Count(got, fallbackSignature) != c.want || strings.Count(string(first), fallbackSignature) != c.want {
			t.Errorf("%q: want %d fallback signatures, on the first call: %s", c.model, c.want, got)
		}
		notices := Model(c.model).Format.(format).signatureNotices([]wire.Message{{Role: history.RoleAssistant, Blocks: []wire.Block{c.first}}})
		if len(notices) != c.want {
			t.Errorf("%q: got the notices %v, want %d", c.model, notices, c.want)
		}
	}
}

func TestMediaGetsAnExactType(t *testing.T) {
	for address, want := range map[string]string{"https://example.com/a.PNG?s=1": "image/png", "https://example.com/a.pdf": "image/jpeg"} {
		got := encode(flash3, history.RoleUser, wire.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/*", URL: address}})
		if !strings.Contains(got, `{"fileData":{"mimeType":"`+want+`","fileUri":"`+address+`"}}`) {
			t.Errorf("want %s: %s", want, got)
		}
	}
}

func TestPlainMessagesDoNotAllocate(t *testing.T) {
	m := Model(flash36)
	messages := []wire.Message{
		{Role: history.RoleAssistant, Blocks: ready(history.Text("x"), history.Call("a", "f", `{"a":1}`))},
		{Role: history.RoleUser, Blocks: ready(history.Result("a", "y"), history.Block{Kind: history.KindFrame, Text: "z"})},
	}
	buf := make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(10, func() {
		for i := range messages {
			m.Format.AppendMessage(buf, &m, &messages[i])
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestSettings(t *testing.T) {
	const declared = `"tools":[{"functionDeclarations":[{"name":"f"}]}]`
	thinking := func(s string) string { return `"generationConfig":{"thinkingConfig":{` + s + `}}` }
	calling := func(s string) string { return `"toolConfig":{"functionCallingConfig":{` + s + `}}` }
	effort := func(level string) wire.Params { return wire.Params{Thinking: wire.Thinking{Effort: level}} }
	extra := func(s string) wire.Params { return wire.Params{Extra: "{" + s + "}"} }
	f := []history.Tool{{Name: "f"}}
	for _, c := range []struct {
		name, model string
		params      wire.Params
		tools       []history.Tool
		want        string
		notices     int
	}{
		{name: "none", model: flash3, params: wire.Params{Stream: true}},
		{name: "max tokens", model: flash3, params: wire.Params{MaxTokens: 9}, want: `"generationConfig":{"maxOutputTokens":9}`},
		{name: "one spelling", model: flash3, params: wire.Params{MaxTokens: 9, Extra: `{"generation_config": {"top_p": 1.0}}`}, want: `"generation_config":{"top_p":1.0,"maxOutputTokens":9}`},
		{name: "extra wins", model: flash3, params: wire.Params{MaxTokens: 9, Extra: `{"generationConfig":{"max_output_tokens":5}}`}, want: `"generationConfig":{"max_output_tokens":5}`},
		{name: "no second system prompt", model: flash3, params: extra(`"system_instruction":{}`), notices: 1},
		{name: "level", model: flash3, params: effort("medium"), want: thinking(`"thinkingLevel":"MEDIUM"`)},
		{name: "lowest level", model: "gemini-3-pro-preview", params: effort("none"), want: thinking(`"thinkingLevel":"LOW"`), notices: 1},
		{name: "effort as budget", model: flash25, params: effort("low"), want: thinking(`"thinkingBudget":1024`)},
		{name: "off", model: flash25, params: effort("none"), want: thinking(`"thinkingBudget":0`)},
		{name: "cannot stop", model: "gemini-2.5-pro", params: effort("none"), want: thinking(`"thinkingBudget":128`), notices: 1},
		{name: "cannot think", model: "gemini-2.0-flash", params: effort("high"), notices: 1},
		{name: "budget as level", model: pro4, params: wire.Params{Thinking: wire.Thinking{Budget: 20000}}, want: thinking(`"thinkingLevel":"HIGH"`)},
		{name: "extra budget as level", model: pro4, params: extra(thinking(`"thinking_budget":512`)), want: thinking(`"thinkingLevel":"LOW"`), notices: 1},
		{name: "extra level as budget", model: flash25, params: extra(thinking(`"thinkingLevel":"LOW"`)), want: thinking(`"thinkingBudget":1024`), notices: 1},
		{name: "level and budget", model: flash3, params: extra(thinking(`"thinkingBudget":1,"thinkingLevel":"low"`)), want: thinking(`"thinkingLevel":"low"`), notices: 1},
		{name: "dynamic budget", model: flash25, params: extra(thinking(`"thinkingBudget":-1`)), want: thinking(`"thinkingBudget":-1`)},
		{name: "forced", model: flash3, params: wire.Params{ToolChoice: wire.ToolsRequired, ToolName: "f"}, tools: f, want: calling(`"mode":"ANY","allowedFunctionNames":["f"]`) + "," + declared},
		{name: "forced but absent", model: flash3, params: wire.Params{ToolChoice: wire.ToolsRequired, ToolName: "g"}, tools: f, want: declared, notices: 1},
		{name: "forced without tools", model: flash3, params: wire.Params{ToolChoice: wire.ToolsRequired}, notices: 1},
		{name: "no calls", model: flash3, params: wire.Params{ToolChoice: wire.ToolsNone}, tools: f, want: calling(`"mode":"NONE"`) + "," + declared},
		{name: "one absent", model: flash3, params: extra(calling(`"mode":"any","allowed_function_names":["g","f"]`)), tools: f, want: calling(`"mode":"any","allowed_function_names":["f"]`) + "," + declared, notices: 1},
		{name: "list without mode", model: flash3, params: extra(calling(`"mode":"AUTO","allowedFunctionNames":["f"]`)), tools: f, want: calling(`"mode":"AUTO"`) + "," + declared, notices: 1},
		{name: "strict", model: flash3, tools: []history.Tool{{Name: "f", Strict: true}}, want: calling(`"mode":"VALIDATED"`) + "," + declared},
		{name: "explicit cache", model: flash3, params: extra(`"cachedContent":"c"`), tools: f, want: `"cachedContent":"c"`, notices: 1},
		{name: "no explicit cache", model: pro4, params: extra(`"cachedContent":"c"`), tools: f, want: declared, notices: 1},
	} {
		m := Model(c.model)
		e, err := m.Format.Envelope(&wire.Request{Model: &m, Params: c.params, Tools: c.tools})
		want := "{" + strings.TrimPrefix(c.want+`,"contents":[`, ",")
		if err != nil || string(e.Before) != want || len(e.Notices) != c.notices {
			t.Errorf("%s: error %v, notices %v\n got %s\nwant %s", c.name, err, e.Notices, e.Before, want)
		}
		body := string(e.Before) + `{"parts":[{"text":"x"}]}` + string(e.After)
		if found, err := (format{}).Check([]byte(body), m); err != nil || found != nil {
			t.Errorf("%s: Check gives %v, %v", c.name, found, err)
		}
	}
}

func TestAdaptTools(t *testing.T) {
	const refs = `{"type":"object", "properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"const":1}}}`
	m := Model("gemini-2.0-flash")
	tools, notices := m.Format.(wire.ToolAdapter).AdaptTools(&m, []history.Tool{
		{Name: "list", Schema: `{"type":"array"}`}, {Name: "refs", Schema: refs}, {Name: "strict", Strict: true},
	})
	if len(tools) != 2 || tools[0].Schema != refs || tools[1].Strict {
		t.Errorf("got %+v", tools)
	}
	if len(notices) != 2 || notices[0].Code != wire.ToolDropped || notices[1].Code != wire.SchemaChanged {
		t.Errorf("got %v", notices)
	}
}
