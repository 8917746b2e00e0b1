package openai

import (
	"strings"

	"github.com/stet/stet/prompt/wire"
)

// Responses returns a model of the Responses API. A GPT that is newer than the
// table gets the newest row. Any other unknown id gets cautious traits, which
// suit compatible servers such as llama-server.
func Responses(id string) wire.Model { return newTarget(id, false, nil).model() }

// Chat returns a model of the Chat Completions API. An id that only one
// compatible server uses, such as "deepseek-flash", "kimi-k2.6", "qwen3:8b" or
// "anthropic/claude-sonnet-4.6", gets that server's dialect. A GPT that is newer
// than the table gets the newest row. Any other unknown id gets cautious traits.
//
// Where this package has a constructor for the server, prefer it: it takes any
// id, and gives the path of the server's own API.
func Chat(id string) wire.Model { return newTarget(id, true, nil).model() }

// Azure returns model, which must come from [Responses] or [Chat], as Azure OpenAI
// serves it under the name of a deployment. Its path is on the v1 API, which
// needs no api-version. A model of any other format is returned as it is.
func Azure(model wire.Model, deployment string) wire.Model {
	p, ok := profileOf(model)
	if !ok {
		return model
	}
	t := *p.target
	t.azure = true
	model.ID = deployment
	model.Server = azure
	model.Format = newProfile(&t).format()
	return model
}

// DeepSeek returns a model of DeepSeek's Chat Completions API.
func DeepSeek(id string) wire.Model { return chatModel(deepSeek, id) }

// Gemini returns a model of the Gemini API's copy of Chat Completions. Package
// gemini speaks Gemini's own format, which does more.
func Gemini(id string) wire.Model { return chatModel(gemini, id) }

// GLM returns a model of Z.ai's Chat Completions API.
func GLM(id string) wire.Model { return chatModel(glm, id) }

// Groq returns a model of Groq's Chat Completions API.
func Groq(id string) wire.Model { return chatModel(groq, id) }

// Kimi returns a model of Moonshot AI's Chat Completions API.
func Kimi(id string) wire.Model { return chatModel(kimi, id) }

// LlamaCpp returns a model that llama-server serves through Chat Completions.
// Give the name of the weights, such as "qwen3", so that the needs of their chat
// template are met.
func LlamaCpp(id string) wire.Model { return chatModel(llamaCpp, id) }

// Mistral returns a model of Mistral's Chat Completions API.
func Mistral(id string) wire.Model { return chatModel(mistral, id) }

// Ollama returns a model that Ollama serves through Chat Completions. Ollama
// silently cuts a prompt to its context length, which can be as little as 4,096
// tokens, so set the model's Window to that length.
func Ollama(id string) wire.Model { return chatModel(ollama, id) }

// OpenRouter returns a model, such as "anthropic/claude-sonnet-4.6", of
// OpenRouter's Chat Completions API. Claude, GPT and Gemini have the window, the
// price and the cache rules that they have on their makers' own APIs.
func OpenRouter(id string) wire.Model { return chatModel(openRouter, id) }

// Qwen returns a model of Alibaba Cloud's Chat Completions API.
func Qwen(id string) wire.Model { return chatModel(qwen, id) }

// VLLM returns a model that vLLM serves through Chat Completions.
func VLLM(id string) wire.Model { return chatModel(vLLM, id) }

func chatModel(kind, id string) wire.Model { return newTarget(id, true, serverNamed(kind)).model() }

// Model implements [wire.Catalog]. A server that the host chose stays, whatever the id.
func (p profile) Model(id string) wire.Model {
	chosen := p.chosen
	if p.isChat && p.server == openRouter && strings.Contains(id, "/") {
		chosen = serverNamed(openRouter)
	}
	t := newTarget(id, p.isChat, chosen)
	t.azure = p.azure
	return t.model()
}

const (
	azure         = "azure"
	maxCallID     = 64
	maxChatCallID = 40
	maxChatCalls  = 128
	maxChatTools  = 128
	maxToolName   = 64
	pdf           = "application/pdf"
)

var (
	toolNames      = wire.NameRule{Max: maxToolName, Extra: "_-"}
	letterFirst    = wire.NameRule{Max: maxToolName, Extra: "_-", LetterFirst: true}
	nineCharacters = wire.NameRule{Max: 9, Exact: true}
	anyID          = wire.NameRule{AnyChar: true}
)

func web() []string        { return []string{"https", "http"} }
func imageTypes() []string { return []string{"image/png", "image/jpeg", "image/webp", "image/gif"} }

func documentTypes() []string {
	const office = "application/vnd.openxmlformats-officedocument."
	return []string{
		pdf, "text/*", "application/json", "application/rtf", "application/msword", "application/vnd.ms-excel",
		office + "wordprocessingml.document", office + "spreadsheetml.sheet", office + "presentationml.presentation",
	}
}
