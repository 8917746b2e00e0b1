package openai

import (
	"cmp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

func chatUsage(v jsonx.Value) wire.Usage {
	u := readUsage(v, "prompt_tokens", "completion_tokens")
	u.CacheRead = cmp.Or(u.CacheRead, v.Get("prompt_cache_hit_tokens").Int(),
		v.Get("num_cached_tokens").Int(), v.Get("cached_tokens").Int())
	u.CacheWrite = cmp.Or(u.CacheWrite, v.Get("cache_creation_input_tokens").Int())
	if u.CacheRead > u.Input { // the server counts them apart
		u.Input += u.CacheRead
	}
	return u
}

// responsesUsage reads the usage of a response whose output is items.
func responsesUsage(response jsonx.Value, items []jsonx.Value) wire.Usage {
	u := readUsage(response.Get("usage"), "input_tokens", "output_tokens")
	u.Model = response.Get("model").Str()
	searches := 0
	for _, item := range items {
		if item.Get("type") != `"web_search_call"` {
			continue
		}
		switch item.Get("action", "type").Str() {
		case "", "search":
			searches++
		case "open_page":
			u.WebFetches++
		}
	}
	u.WebSearches = cmp.Or(response.Get("tool_usage", "web_search", "num_requests").Int(), u.WebSearches, searches)
	return u
}

func readUsage(v jsonx.Value, input, output string) wire.Usage {
	details := v.Get(input + "_details")
	u := wire.Usage{
		Input:          v.Get(input).Int(),
		CacheRead:      details.Get("cached_tokens").Int(),
		CacheWrite:     details.Get("cache_write_tokens").Int(),
		CacheWriteLong: details.Get("cache_write_tokens_details", "ttl_12h_tokens").Int(),
		Output:         v.Get(output).Int(),
		Thinking:       v.Get(output+"_details", "reasoning_tokens").Int(),
		WebSearches: cmp.Or(
			v.Get("server_tool_use", "web_search_requests").Int(),             // OpenRouter
			v.Get("server_side_tool_usage_details", "web_search_calls").Int(), // xAI
			v.Get("num_search_queries").Int(),                                 // Perplexity
		),
	}
	if v.IsObject() {
		u.Raw = jsonx.Compact(v)
	}
	if v.Get("total_tokens").Int() == u.Input+u.Output+u.Thinking { // xAI counts reasoning apart
		u.Output += u.Thinking
	}
	return u
}
