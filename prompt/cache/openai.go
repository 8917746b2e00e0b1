package cache

import (
	"errors"
	"slices"
	"time"
)

// cacheKeyField steers OpenAI's requests to a cache.
const cacheKeyField = "prompt_cache_key"

// openAIFront adds what both of OpenAI's formats have before their messages.
func (r *reader) openAIFront(top members) {
	if r.model.Server == "" {
		r.setting("service_tier", top["service_tier"], `"auto"`, `"default"`)
		r.setting("parallel_tool_calls", top["parallel_tool_calls"], "true")
		r.setting(cacheKeyField, top[cacheKeyField])
	}
	options := top["prompt_cache_options"]
	r.explicit, r.ttl = options.Get("mode").Str() == "explicit", ttlOf(options)
	if top["prompt_cache_retention"].Str() == "24h" && matchesTokens(r.model.Cache) {
		r.ttl = 24 * time.Hour
	}

	r.section = inTools
	for _, list := range []string{"tools", "functions"} {
		for i, tool := range top[list].Items() {
			r.tool(item(list, i), tool)
		}
	}
	r.section = inSystem
}

// begin starts one of OpenAI's messages. The opening instructions are the system prompt.
func (r *reader) begin(role, label string) {
	r.role, r.label, r.opens = role, label, true
	if role != "system" && role != "developer" {
		r.section = inMessages
	}
}

func (r *reader) responses(top members) error {
	for _, name := range []string{"previous_response_id", "conversation"} {
		if top[name].Exists() {
			r.held, r.partial = name, true
		}
	}
	if top["prompt"].IsObject() {
		r.held = "prompt"
	}
	input, err := top.objects("input")
	if err != nil && (top["input"].IsArray() || !top["input"].IsString() && r.held == "") {
		return err
	}
	r.setting("model", top["model"])
	r.setting("prompt", top["prompt"])
	r.setting("reasoning.effort", top["reasoning"].Get("effort"))
	r.setting("text.format", top["text"].Get("format"), `""`)
	r.setting("text.verbosity", top["text"].Get("verbosity"), `"medium"`)
	r.openAIFront(top)

	if instructions := top["instructions"]; r.model.Cache.LateInstructions && instructions.IsString() {
		r.tail = r.contentOf(instructions).tokens
	} else if instructions.Str() != "" {
		r.begin("system", "")
		r.add(field("instructions"), kindText, instructions)
	}
	if top["input"].IsString() {
		r.begin(roleUser, "")
		r.add(field("input"), kindText, top["input"])
	}
	for i, v := range input {
		m, at := membersOf(v), item("input", i)
		name := m["type"].Str()
		if name == "" && m["role"].Exists() || name == "message" {
			r.begin(m["role"].Str(), m["phase"].Str())
			if err := r.typed(at.in("content", -1), m["content"]); err != nil {
				return err
			}
			continue
		}
		role := roleAssistant
		if kinds[name] == kindResult {
			role = "tool"
		} else if m["role"].Exists() || name == "configuration_update" {
			role = "developer"
		}
		r.begin(role, "")
		r.add(at, kinds[name], v)
	}
	return nil
}

func (r *reader) chat(top members) error {
	messages, err := top.objects("messages")
	if err = errors.Join(err, top.refuse("system", "toolConfig", "inferenceConfig", "anthropic_version")); err != nil {
		return err
	}
	r.setting("model", top["model"])
	r.setting("reasoning_effort", top["reasoning_effort"])
	r.setting("chat_template_kwargs", top["chat_template_kwargs"])
	if r.model.Server == "" {
		r.setting("response_format", top["response_format"], `""`)
		r.setting("verbosity", top["verbosity"], `"medium"`)
	}
	r.openAIFront(top)

	for i, message := range messages {
		m, at := membersOf(message), item("messages", i)
		r.begin(m["role"].Str(), m["name"].Str())
		if r.role == "tool" || r.role == "function" {
			r.add(at, kindResult, message)
			continue
		}
		for _, name := range []string{"reasoning_details", "reasoning_content", "reasoning"} {
			if !slices.Contains(unset, m[name]) {
				r.add(at.in(name, -1), kindThinking, m[name])
				break
			}
		}
		if err := r.typed(at.in("content", -1), m["content"]); err != nil {
			return err
		}
		for _, name := range []string{"refusal", "audio", "function_call"} {
			if !slices.Contains(unset, m[name]) {
				r.add(at.in(name, -1), kinds[name], m[name])
			}
		}
		for j, call := range m["tool_calls"].Items() {
			r.add(at.in("tool_calls", j), kindCall, call)
		}
		r.mark(m["cache_control"], markable)
	}
	r.mark(top["cache_control"], markable)
	return nil
}
