// Package openai speaks OpenAI's two formats, Responses and Chat Completions,
// and the dialects of the servers that copy them.
//
// Pass one of its models to the compiler:
//
//	c, err := prompt.New(openai.Responses("gpt-5.6-sol"))
//	c, err := prompt.New(openai.LlamaCpp("qwen3"))
//
// A model is plain data, and what is known of it comes from the id it was made
// with. For a deployment under another name, change the name afterwards:
//
//	model := openai.Responses("gpt-5.6-sol")
//	model.ID = "my-deployment"
//
// # Responses
//
// Requests set "store" to false and carry reasoning in encrypted form, unless
// the host's own fields set "store" or continue a stored conversation. The
// system prompt is a leading developer message. Where the model allows, a new
// tool or effort level is appended and a removed tool is only barred, so the
// cache is kept. The input of a custom tool's call is the "input" member of its
// Args. Other items, such as server-side tool calls, are opaque blocks.
//
// # Chat Completions
//
// A server's reasoning_content, reasoning or reasoning_details is a leading
// thinking block, which returns to that server alone. What only describes a
// reply (annotations, provider_metadata, executed_tools, a recording's data)
// stays in the message's Raw for the host to read, and is not sent back. Of
// several choices, the first is read.
//
// # Caching
//
// From GPT-5.6 on, requests carry cache markers, and switch to explicit mode
// while they end in blocks that move, so that those are not paid for as cache
// writes. Earlier models get a prompt_cache_key made from the system prompt and
// tools, unless the host gives one.
package openai
