package openai_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func newCompiler(t *testing.T, model wire.Model) *prompt.Compiler {
	t.Helper()
	c, err := prompt.New(model)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func thinkChunk(text string) string {
	return `{"type":"thinking","thinking":[{"type":"text","text":"` + text + `"}]}`
}

// See https://github.com/earendil-works/pi/issues/9674 and https://github.com/aaif-goose/goose/issues/8077.
func TestThinkingInPartsReturnsWhole(t *testing.T) {
	summary := func(text, signature string) string {
		return `{"type":"summary_text","text":"` + text + `","signature":"` + signature + `"}`
	}
	reasoning := func(summaries string) string { return `{"type":"reasoning","summary":[` + summaries + `]}` }
	for name, c := range map[string]struct {
		model wire.Model
		parts []string
		want  string
	}{
		"empty parts between": {
			openai.Mistral("m"), []string{thinkChunk("a"), `{"type":"text","text":""}`, thinkChunk("b"), `{"type":"text"}`}, thinkChunk("ab"),
		},
		"a summary in pieces": {
			openai.Chat("m"), []string{reasoning(summary("a", "")), reasoning(summary("b", "")), reasoning(summary("", "S"))},
			reasoning(summary("ab", "S")),
		},
		"two signed summaries": {
			openai.Chat("m"), []string{reasoning(summary("a", "S")), reasoning(summary("b", "")), reasoning(summary("", "T"))},
			reasoning(summary("a", "S") + "," + summary("b", "T")),
		},
	} {
		var stream, shown strings.Builder
		for _, part := range c.parts {
			stream.WriteString(`data: {"choices":[{"delta":{"content":[` + part + "]}}]}\n\n")
		}
		stream.WriteString(`data: {"choices":[{"delta":{"content":"Hello"},"finish_reason":"stop"}]}` + "\n\n")
		reply, err := hello(t, c.model).AcceptStream(strings.NewReader(stream.String()), func(d wire.Delta) { shown.WriteString(d.Thinking) })
		if err != nil || shown.String() != "ab" || reply.Message.Blocks[0].Kind != history.KindThinking {
			t.Errorf("%s: showed %q, and got %v, %v", name, &shown, reply.Message.Blocks, err)
		}

		in := prompt.Input{History: []history.Message{history.UserText("hi"), reply.Message, history.UserText("more")}}
		body := string(compile(t, c.model, newCompiler(t, c.model), in).Body)
		if want := `"content":[` + c.want + `,{"type":"text","text":"Hello"}]`; !strings.Contains(body, want) {
			t.Errorf("%s: %s lacks %s", name, body, want)
		}
	}
}

func TestThinkingThatMistralRefusesIsDropped(t *testing.T) {
	model := openai.Mistral("m")
	reply, err := hello(t, model).Accept([]byte(`{"choices":[{"message":{"content":[` +
		thinkChunk("a") + `,{"type":"text","text":"Hello"},` + thinkChunk("b") + `,{"type":"text","text":"there"}]}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	c := newCompiler(t, model)
	in := prompt.Input{History: []history.Message{history.UserText("hi"), reply.Message, history.UserText("more")}}
	learned := in.Learn(compile(t, model, c, in), &wire.ProviderError{Status: 400, Message: "Expected at most one leading ThinkChunk, got 2"})
	if body := string(compile(t, model, c, in).Body); !learned || strings.Contains(body, "thinking") || !strings.Contains(body, "there") {
		t.Errorf("learned: %t; got %s", learned, body)
	}
}

// DeepSeek moves every system message to the front. See https://github.com/farion1231/cc-switch/issues/7252.
func TestDeepSeekGetsOneSystemMessage(t *testing.T) {
	model := openai.DeepSeek("deepseek-v4-pro")
	body := string(compile(t, model, newCompiler(t, model), prompt.Input{
		System:  []system.Section{{Name: "role", Text: escape.Const("Count.")}},
		History: []history.Message{history.UserText("hi"), history.System(history.Frame(escape.Const("Be brief.")))},
	}).Body)
	if strings.Count(body, `"role":"system"`) != 1 || !strings.Contains(body, "Be brief.") {
		t.Errorf("got %s", body)
	}
}

func TestACallReturnsToOpenAIWithItsType(t *testing.T) {
	model := openai.Chat("gpt-5.2")
	reply, err := hello(t, model).Accept([]byte(`{"choices":[{"message":{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	in := prompt.Input{History: []history.Message{history.UserText("hi"), reply.Message, history.User(history.Result("a", "7"))}}
	if body := string(compile(t, model, newCompiler(t, model), in).Body); !strings.Contains(body, `"id":"a","type":"function"`) {
		t.Errorf("got %s", body)
	}
}
