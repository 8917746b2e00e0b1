package refusal_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/wire"
)

// The messages here are made up, to reach what the real ones do not.
func TestEachAdjustmentChangesOnlyItsFault(t *testing.T) {
	const (
		thinking = `{"type":"thinking","thinking":"","signature":"%"}`
		linked   = `{"type":"image","source":{"type":"url","url":"https://example.com/%"}}`
		note     = `{"type":"text","text":"[image left out: the provider refused it]"}`
	)
	with := func(block, name string) string { return strings.Replace(block, "%", name, 1) }
	turns := func(contents ...string) string {
		for i := range contents {
			contents[i] = `{"role":"any","content":[` + contents[i] + `]}`
		}
		return `{"messages":[` + strings.Join(contents, ",") + `]}`
	}
	a, b := with(linked, "a"), with(linked, "b")
	for _, c := range []struct{ name, message, body, want string }{
		{"spaces stay", "top_k: Extra inputs are not permitted", "{\n  \"top_k\": 5,\n  \"a\": [ 1.0 ]\n}", "{\n  \"a\": [ 1.0 ]\n}"},
		{"last member", "Unknown parameter: 'seed'", `{"a":1 , "seed":2 }`, `{"a":1 }`},
		{"a word is no name", "Reasoning models do not support temperature", `{"reasoning":{"effort":"low"},"temperature":1}`, `{"reasoning":{"effort":"low"}}`},
		{"inner member", `"thinking.type.enabled" is not supported. Use "thinking.type.adaptive"`, `{"thinking":{"type":"enabled"}}`, `{}`},
		{"new path", "Unsupported parameter: 'reasoning_effort'. Use 'reasoning.effort'",
			`{"reasoning":{"summary":"auto"},"reasoning_effort":"low"}`, `{"reasoning":{"summary":"auto","effort":"low"}}`},
		{"budget under limit", "max_tokens: 64000 > 32000, which is the maximum",
			`{"max_tokens":64000,"thinking":{"budget_tokens":40000}}`, `{"max_tokens":32000,"thinking":{"budget_tokens":16000}}`},
		{"grouped digits", "max_tokens cannot be more than 32,768.", `{"max_tokens":64000}`, `{"max_tokens":32768}`},
		{"limit by another name", "max_tokens is too large: 9000. This model supports at most 4096",
			`{"max_completion_tokens":9000}`, `{"max_completion_tokens":4096}`},
		{"earlier thinking stays", "messages.1.content.0: Invalid `signature` in `thinking` block",
			turns(with(thinking, "1")+",1", with(thinking, "2")+",2", with(thinking, "3")), turns(with(thinking, "1")+",1", "2")},
		{"ids go with reasoning", "Item with id 'rs_2' not found.",
			`{"input":[{"type":"reasoning","id":"rs_1"},{"id":"a","call_id":"1"},{"type":"reasoning","id":"rs_2"},{"id":"b","call_id":"2"}]}`,
			`{"input":[{"type":"reasoning","id":"rs_1"},{"id":"a","call_id":"1"},{"call_id":"2"}]}`},
		{"a call needs a signature", "Corrupted thought signature.", `{"contents":[{"parts":[{"functionCall":{},"thoughtSignature":"x"}]}]}`,
			`{"contents":[{"parts":[{"functionCall":{},"thoughtSignature":"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="}]}]}`},
		{"media by place", "messages.0.content.1.image.source: Could not process image", turns(a+","+b, with(linked, "c")), turns(a+","+note, with(linked, "c"))},
		{"media by link", "Error while downloading https://example.com/a.", turns(a, b), turns(note, b)},
		{"newest media", "Could not process image", turns(a, b), turns(a, note)},
		{"newest link", "Unable to download the file. Please verify the URL and try again.", turns(a, b), turns(a, note)},
		{"media in a result", "Could not process image", turns(`{"type":"tool_result","content":[` + a + `]}`), turns(`{"type":"tool_result","content":[` + note + `]}`)},
		{"one tool", "tools.1.custom: Invalid schema", `{"tools":[{"name":"a","strict":true},{"name":"b","strict":true}]}`, `{"tools":[{"name":"a","strict":true},{"name":"b"}]}`},
		{"a gateway's marker", "A maximum of 4 blocks with cache_control may be provided. Found 5.",
			turns(`{"cache_control":1},{"cache_control":2},{"cache_control":3},{"cache_control":4}`), turns(`{},{"cache_control":2},{"cache_control":3},{"cache_control":4}`)},

		{"arguments are data", "Could not process image", turns(`{"type":"tool_use","input":{"content":[` + a + `]}}`), ""},
		{"thinking is wanted", "The `reasoning_content` in the thinking mode must be passed back", `{"thinking":{"type":"enabled"},"messages":[]}`, ""},
		{"limit too low", "`max_tokens` must be greater than `thinking.budget_tokens`", `{"max_tokens":2000,"thinking":{"budget_tokens":3000}}`, ""},
		{"echoed words", `[{"loc":["body","messages",0],"msg":"Bad role","input":"an image, temperature unsupported"}]`, `{"temperature":1,` + turns(a)[1:], ""},
		{"tool choice", "Thinking mode does not support this tool_choice", `{"thinking":{"type":"enabled"},"tool_choice":"required"}`, ""},
		{"output schema", "Invalid schema for response_format 'r': strict needs additionalProperties", `{"tools":[{"name":"a","strict":true}]}`, ""},
		{"misplaced marker", "messages.0.content.0: cache_control cannot be set for empty text blocks", turns(`{"cache_control":1}`), ""},
		{"signed badly", "The request signature we calculated does not match", turns(with(thinking, "1") + ",1"), ""},
		{"a model's id", "models/gemini-2.5-flash-image is not found, or is not supported for generateContent", turns(a), ""},
		{"a parameter's name", "Invalid schema for function 'draw': In context=('properties', 'image'), array schema missing items", turns(a), ""},
		{"a tool's name", "Tool 'download' not found in provided tools", turns(a), ""},
		{"an item is no setting", "Item 'fc_1' of type 'function_call' was provided without its required 'reasoning' item: 'rs_1'.", `{"reasoning":{"effort":"high"}}`, ""},
		{"a block is no setting", "Invalid `signature` in `thinking` block", `{"thinking":{"type":"adaptive"},"messages":[]}`, ""},
		{"a tool's parameter", "Invalid schema for function 'bake': In context=('properties', 'temperature'), 'oneOf' is not permitted", `{"temperature":0}`, ""},
		{"a tool named as a setting", "Tool 'stop' not found in provided tools", `{"stop":["x"]}`, ""},
		{"overloaded", "Overloaded while reading the image", turns(a), ""},
	} {
		adjustment, ok := refusal.Read(&wire.ProviderError{Message: c.message}, jsonx.Value(c.body))
		if got := string(adjustment.Apply(jsonx.Value(c.body))); ok != (c.want != "") || ok && got != c.want {
			t.Errorf("%s: got %v, %v:\n%s\nwant\n%s", c.name, adjustment, ok, got, c.want)
		}
	}
}

func TestProtectedSettingsStay(t *testing.T) {
	for _, name := range []string{
		"messages", "input", "system", "instructions", "tools", "tool_choice", "response_format", "text.format", "output_config.format",
		"generationConfig.responseJsonSchema", "store", "user", "metadata", "safety_identifier", "safe_prompt", "safetySettings",
		"guardrailConfig", "inference_geo", "prompt_cache_retention", "cache_salt", "provider.data_collection", "stream", "never_heard_of",
	} {
		body := jsonx.Value(`{"temperature":1}`).With(`"x"`, strings.Split(name, ".")...)
		for _, e := range []wire.ProviderError{
			{Message: "Unsupported parameter: '" + name + "'"},
			{Message: "Not supported with this temperature.", Param: name},
		} {
			if a, ok := refusal.Read(&e, body); ok && a.Setting != "temperature" || ok && e.Param != "" {
				t.Errorf("%v: %v", &e, a)
			}
		}
	}
}

func TestOnlyARefusedValueIsLeftOut(t *testing.T) {
	e := &wire.ProviderError{Message: "This model does not support effort level 'xhigh'."}
	a, _ := refusal.Read(e, `{"output_config":{"effort":"xhigh"}}`)
	if other := jsonx.Value(`{"output_config":{"effort":"high"}}`); a.Kind != refusal.DropSetting || a.Apply(other) != other {
		t.Errorf("got %+v", a)
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range reported(f) {
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte(s.request), "", " ") // the request is valid
		f.Add(s.answer(f, s.request).Message, indented.String())
	}
	f.Fuzz(func(t *testing.T, message, text string) {
		body, err := jsonx.ParseObject(text)
		if err != nil {
			return
		}
		if a, ok := refusal.Read(&wire.ProviderError{Message: message}, body); ok && !json.Valid([]byte(a.Apply(body))) {
			t.Errorf("%+v gives %s", a, a.Apply(body))
		}
	})
}

func TestAReplyThatWasSpokenIsNotMedia(t *testing.T) {
	const body = `{"messages":[{"role":"assistant","content":null,"audio":{"id":"audio_1"}}]}`
	if got := (refusal.Adjustment{Kind: refusal.ReplaceMedia, Media: "audio"}).Apply(body); got != body {
		t.Errorf("got %s", got)
	}
}
