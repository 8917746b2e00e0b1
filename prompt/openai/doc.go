// Package openai speaks OpenAI's two formats, Responses and Chat Completions,
// and the dialects of the servers that copy them.
//
// Pass one of its models to the compiler:
//
//	c, err := prompt.New(openai.Responses("gpt-5.6-sol"))
//	c, err := prompt.New(openai.Azure(openai.Responses("gpt-5.6-sol"), "my-deployment"))
//	c, err := prompt.New(openai.Ollama("qwen3:8b"))
//
// A model is plain data, and what is known of it comes from the id it was made
// with. For a model that a gateway serves under another name, change its ID afterwards.
//
// # Compatible servers
//
// A server that copies Chat Completions has rules of its own: fields that it
// refuses, its way to ask for reasoning, and so on. A [Dialect] holds them. This
// package has a constructor for each server that it knows, and a host can write a
// Dialect for any other. Open weights add the rules of their chat template on
// whatever server runs them, if the id names them.
//
// Many chat templates drop earlier reasoning at a user message, which loses the
// server's cache. So on llama-server, vLLM and Ollama, an injection within a tool
// loop joins the last result. The first two also get the template's own switch for
// keeping reasoning, unless the host sets it in chat_template_kwargs. Where a
// template has no switch, the report has a wire.TemplateRewrites notice.
//
// # Responses
//
// Requests set "store" to false and carry reasoning in encrypted form, unless
// the host's own fields set "store" or continue a stored conversation. The
// system prompt is a leading developer message. Where the model allows, a new
// tool or effort level is appended and a removed tool is only barred, so the
// cache is kept. The input of a custom tool's call is the "input" member of its
// Args. Other items, such as server-side tool calls, are opaque blocks, which
// are sent back unchanged. If the host has to answer such an item, as it does a
// shell_call, the reply stops with wire.StopToolCalls, although the message's
// Calls may be empty.
//
// # Chat Completions
//
// A server's reasoning_content, reasoning or reasoning_details is a leading
// thinking block. It returns to that server alone, or to that model alone where
// one server runs unrelated models. What only describes a reply (annotations,
// provider_metadata, executed_tools, a recording's data) stays in the message's
// Raw for the host to read, and is not sent back. Of several choices, the first
// is read.
//
// # Streams
//
// Servers number, repeat and resend the pieces of tool calls in many ways. An
// accumulator sorts them into the calls that the model made. If the pieces fit more
// than one reading, it returns an error, and its reply holds no calls. In any
// reply, a call whose arguments break off is left out, whatever reason the server
// gives for stopping.
//
// # Caching
//
// From GPT-5.6 on, requests carry cache markers. A request that ends in
// per-request injections switches to explicit mode, so that the injections are
// not paid for as cache writes. Earlier models get a prompt_cache_key made from
// the system prompt and tools, unless the host gives a key. In Responses, the
// models that take markers can also be pre-warmed.
package openai
