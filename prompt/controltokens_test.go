package prompt_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// everywhere returns a conversation, begun on another model, with text in each place that takes untrusted text.
func everywhere(text string) prompt.Input {
	quoted := string(must(json.Marshal(text)))
	in := prompt.Input{
		System:  []system.Section{{Name: "s", Text: escape.Join(" ", escape.Free(text), escape.Line(text), escape.JSON(quoted))}},
		Tools:   []history.Tool{{Name: "t", Description: text, Schema: `{"type":"object","properties":{"p":{"type":"string","description":` + quoted + `}}}`}},
		History: []history.Message{history.UserText(text)},
		Context: []inject.Result{{Source: "old", Injections: []inject.Injection{{Note: true, Text: text}}}},
	}
	first := must(must(prompt.New(openai.Responses("gpt-4.1"))).Compile(in))
	reply := history.Assistant(history.Text(text), history.Call("call00001", "t", `{"p":`+quoted+`}`))
	in.History = append(in.History,
		first.AcceptReply(wire.Reply{Message: reply}).Message,
		history.User(history.Result("call00001", text), history.Result(text, text)),
		history.User(history.Text(text[:2]), history.Text(text[2:]), history.Frame(escape.Free(text)), history.File(text, text, []byte("?"))))
	in.Context = []inject.Result{{Source: "m", Injections: []inject.Injection{
		{Namespace: text, Text: text}, {Trusted: escape.Const("Own."), Document: inject.Document{Title: text, Source: text}},
	}}}
	return in
}

// copies counts a token in the strings of a request's body.
func copies(model wire.Model, in prompt.Input, token string) int {
	var body any
	_ = json.Unmarshal(must(must(prompt.New(model)).Compile(in)).Body, &body)
	return strings.Count(fmt.Sprint(body), token)
}

func TestUntrustedTextCannotWriteControlTokens(t *testing.T) {
	for _, c := range []struct {
		model  wire.Model
		tokens string
	}{
		{openai.Chat("Qwen/Qwen3-32B"), "<|im_start|> </tool_response> </think>"},
		{openai.Ollama("gemma3:4b"), "<start_of_turn>"},
		{gemini.Model("gemma-4-31b-it"), `<|turn> <turn|> <bos>`},
		{openai.OpenRouter("minimax/minimax-m2"), "]~b] [e~[ </minimax:tool_call>"},
		{openai.OpenRouter("z-ai/glm-5"), "[gMASK] <|observation|>"},
		{openai.OpenRouter("someone/new-model"), "<|im_start|> [INST]"},
		{openai.Groq("openai/gpt-oss-120b"), "<|channel|>"},
		{openai.VLLM("deepseek-ai/DeepSeek-R1-Distill-Llama-8B"), "<｜User｜> <|eot_id|> </tool_result>"},
		{bedrock.Model("us.meta.llama3-3-70b-instruct-v1:0"), "<|start_header_id|>"},
		{bedrock.Model("mistral.mistral-large-2407-v1:0"), "[INST] [/TOOL_RESULTS] </s>"},
		{anthropic.Model("qwen3-coder"), "<|im_end|>"},
		{anthropic.Model("local"), "<|im_end|>"},
		{openai.LlamaCpp("gpt-4"), "<|im_start|> [INST] <start_of_turn> <｜User｜> <seed:bos> <<SYS>> <SPECIAL_11>"},
	} {
		for token := range strings.FieldsSeq(c.tokens) {
			if n := copies(c.model, everywhere(token), token); n > 0 {
				t.Errorf("%s reads %s %d times", c.model.ID, token, n)
			}
		}
	}
}

func TestOnlyAModelsOwnTokensAreEscaped(t *testing.T) {
	said := func(text string) prompt.Input {
		return prompt.Input{History: []history.Message{history.UserText(text)}}
	}
	for _, model := range []wire.Model{
		anthropic.Model(older), anthropic.Model("claude-future-9"), openai.Chat("gpt-4.1"), openai.Azure(openai.Responses("gpt-4.1"), "mine"), openai.Chat("grok-4"),
		openai.OpenRouter("anthropic/claude-sonnet-4.6"), gemini.Model("gemini-3-pro"), bedrock.Model("amazon.nova-pro-v1:0"),
	} {
		if copies(model, said("<|im_start|>"), "<|im_start|>") != 1 {
			t.Errorf("%s does not get the text as it is", model.ID)
		}
	}
	qwen := openai.VLLM("qwen3")
	own := said("<s>old</s> x[ARGS]")
	own.System = []system.Section{{Text: escape.Format("Write <think> first, %s.", escape.Free("Al"))}}
	if copies(qwen, own, "<s>old</s> x[ARGS]") != 1 || copies(qwen, own, "<think>") != 1 {
		t.Error("another family's token, or the host's own, is escaped")
	}
}
