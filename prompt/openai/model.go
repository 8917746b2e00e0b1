package openai

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai/internal/chat"
	"github.com/stet/stet/prompt/openai/internal/responses"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

// Responses returns a model of the Responses API. A GPT that is newer than the
// table gets the newest row. Any other unknown id gets cautious traits, which
// suit compatible servers such as llama-server.
func Responses(id string) wire.Model { return responses.Model(servers.Lookup(id, nil)) }

// Chat returns a model of the Chat Completions API. An id that only one
// compatible server uses, such as "deepseek-flash", "kimi-k2.6", "qwen3:8b" or
// "anthropic/claude-sonnet-4.6", gets that server's dialect. A GPT that is newer
// than the table gets the newest row. Any other unknown id gets cautious traits.
//
// Where this package has a constructor for the server, prefer it: it takes any
// id, and gives the path of the server's own API.
func Chat(id string) wire.Model { return chat.Model(servers.Lookup(id, nil)) }

// Azure returns model, which must come from [Responses] or [Chat], as Azure OpenAI
// serves it under the name of a deployment. Its path is on the v1 API, which
// needs no api-version. A model of any other format is returned as it is.
func Azure(model wire.Model, deployment string) wire.Model {
	p, ok := shared.ProfileOf(model.Format)
	if !ok {
		return model
	}
	onAzure := chat.Model(p.OnAzure())
	if !p.IsChat {
		onAzure = responses.Model(p.OnAzure())
	}
	model.ID = deployment
	model.Server = onAzure.Server
	model.Format = onAzure.Format
	return model
}

// Cerebras returns a model of Cerebras's Chat Completions API.
func Cerebras(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.Cerebras)) }

// DeepSeek returns a model of DeepSeek's Chat Completions API.
func DeepSeek(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.DeepSeek)) }

// Gemini returns a model of the Gemini API's copy of Chat Completions. Package
// gemini speaks Gemini's own format, which does more.
func Gemini(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.Gemini)) }

// GLM returns a model of Z.ai's Chat Completions API.
func GLM(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.GLM)) }

// Groq returns a model of Groq's Chat Completions API.
func Groq(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.Groq)) }

// Kimi returns a model of Moonshot AI's Chat Completions API.
func Kimi(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.Kimi)) }

// LlamaCpp returns a model that llama-server serves through Chat Completions.
// Give the name of the weights, such as "qwen3", so that the needs of their chat
// template are met.
func LlamaCpp(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.LlamaCpp)) }

// Mistral returns a model of Mistral's Chat Completions API.
func Mistral(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.Mistral)) }

// Ollama returns a model that Ollama serves through Chat Completions. Ollama
// silently cuts a prompt to its context length, which can be as little as 4,096
// tokens. Reading such a reply gives an error. To fold in time, set the model's
// Window to that length.
func Ollama(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.Ollama)) }

// OpenRouter returns a model, such as "anthropic/claude-sonnet-4.6", of
// OpenRouter's Chat Completions API. Claude, GPT and Gemini have the window, the
// price and the cache rules that they have on their makers' own APIs.
func OpenRouter(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.OpenRouter)) }

// Qwen returns a model of Alibaba Cloud's Chat Completions API.
func Qwen(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.Qwen)) }

// VLLM returns a model that vLLM serves through Chat Completions.
func VLLM(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.VLLM)) }

// XAI returns a model of xAI's Chat Completions API.
func XAI(id string) wire.Model { return chat.Model(servers.Lookup(id, servers.XAI)) }

// Async returns a tool whose calls the model does not wait for, on [Responses] with a
// model that supports that. Such a call is Pending. Append its result whenever that
// comes, and no placeholder is sent meanwhile. Other formats get the tool as it is.
func Async(tool history.Tool) history.Tool { return responses.Async(tool) }
