package shared

import (
	"cmp"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/openai/internal/servers"
)

const (
	maxCacheKey     = 64
	maxStops        = 4
	minOutputTokens = 16
)

// A review puts right the top-level members of a body. The encoder sends the
// outcome and the checker recommends it. Each rule sees what the earlier ones left.
type review struct {
	Profile
	codec.Settings
	model  string
	stream bool
	// offers reports whether the named tool can be called, or any if name is empty.
	offers func(name string) bool
}

func at(path ...string) []string { return path }

func (r *review) run() {
	r.numbers()
	r.effort()
	r.refusals()
	r.sampling("temperature", 2)
	r.sampling("top_p", 1)
	r.limit()
	if choice := r.Get("tool_choice"); choice.Exists() {
		if problem := r.choiceProblem(choice); problem != "" {
			r.LeaveOut(problem, at("tool_choice"))
		}
	}
	if r.Reasoning == servers.Always && r.Get("thinking", "type") == `"disabled"` {
		r.LeaveOut(r.model+" always reasons", at("thinking"))
	}
	if r.IsChat && !r.stream {
		r.LeaveOut("it needs stream", at("stream_options"))
	}
	if r.Get("previous_response_id").Exists() {
		r.LeaveOut("it cannot be used with previous_response_id", at("conversation"))
	}
	if r.OpenAI {
		r.openAI()
		r.cache()
	}
}

// numbers mends numbers that are strings, as those from environment variables often are.
func (r *review) numbers() {
	for key, v := range r.Body.Members() {
		switch key {
		case "temperature", "top_p", "max_tokens", "max_completion_tokens", "max_output_tokens",
			"n", "seed", "top_logprobs", "presence_penalty", "frequency_penalty":
			if number := codec.Unquoted(v); v.Exists() && number != v {
				r.Fix(at(key), number, "it is not a number")
			}
		}
	}
}

func (r *review) number(key string) (n float64, ok bool) {
	n, err := strconv.ParseFloat(string(r.Get(key)), 64)
	return n, err == nil
}

func (r *review) effortPath() []string {
	if r.Get("reasoning", "effort").Exists() && !r.Get("reasoning_effort").Exists() {
		return at("reasoning", "effort")
	}
	return at("reasoning_effort")
}

func (r *review) effort() {
	path := r.effortPath()
	switch asked := r.Get(path...).Str(); {
	case r.IsChat && r.OpenAI && r.GPT.ReasoningBarsChatTools(asked) && r.offers(""):
		r.Fix(path, `"none"`, r.model+" cannot both reason and use tools in this format")
	case r.NoEffort && asked != "":
		r.LeaveOut(r.model+" takes no effort", path[:1])
	case r.ExactEfforts && r.Efforts.TooLow(asked):
		r.Fix(path, jsonx.Quote(r.Efforts.Nearest(asked)), fmt.Sprintf("%s has no effort %q", r.model, asked))
	}
}

// reasons reports whether one of OpenAI's models is sure to reason.
func (r *review) reasons() bool { return r.OpenAI && r.GPT.Reasons(r.Get(r.effortPath()...).Str()) }

// refusals applies the row's lists of members.
func (r *review) refusals() {
	for key, v := range r.Body.Members() {
		switch {
		case !r.IsChat || !v.Exists() || key == "logprobs" && v == "false":
		case r.Renamed[key] != "":
			r.Rename(key, r.Renamed[key], r.Server.Name+" has another name for it")
		case r.Refuses(key):
			r.LeaveOut(cmp.Or(r.Server.Name, r.model)+" does not take it", at(key))
		}
	}
}

func (r *review) sampling(key string, limit float64) {
	kimisOwn := 0.95
	if key == "temperature" && r.Thinks(r.Body) {
		kimisOwn = 1
	} else if key == "temperature" {
		kimisOwn = 0.6
	}
	switch n, ok := r.number(key); {
	case !ok:
	case n < 0 || n > limit && !r.AnySampling:
		r.LeaveOut(fmt.Sprintf("%g is not between 0 and %g", n, limit), at(key))
	case n != 1 && r.reasons():
		r.LeaveOut("a model that reasons takes only the default", at(key))
	case n != kimisOwn && r.FixedSampling:
		r.LeaveOut("the model takes only the default", at(key))
	}
}

func (r *review) limit() {
	for _, key := range [...]string{"max_tokens", "max_completion_tokens", "max_output_tokens"} {
		switch n, ok := r.number(key); {
		case !ok:
		case r.OpenAI && n < 1:
			r.LeaveOut("it is not a positive number", at(key))
		case !r.IsChat && key != "max_output_tokens":
			r.Rename(key, "max_output_tokens", "it belongs to Chat Completions")
		case !r.IsChat && r.OpenAI && n < minOutputTokens:
			r.Fix(at(key), codec.Number(minOutputTokens), "it is below the minimum")
		case key == "max_tokens" && r.OpenAI && (r.GPT.Efforts != "" || r.GPT.Has(gpt.NoSystem)):
			r.Rename(key, "max_completion_tokens", "models that reason do not take it")
		}
	}
}

// openAI applies the rules that only OpenAI's own API is known to have.
func (r *review) openAI() {
	if !r.IsChat {
		r.LeaveOut("it belongs to Chat Completions", at("stop"), at("seed"), at("n"), at("top_k"), at("logit_bias"), at("logprobs"))
	}
	for _, key := range [...]string{"logprobs", "top_logprobs", "logit_bias", "presence_penalty", "frequency_penalty"} {
		n, isNumber := r.number(key)
		if v := r.Get(key); v.Exists() && v != "false" && v != "{}" && (!isNumber || n != 0) && r.reasons() {
			r.LeaveOut("a model that reasons does not take it", at(key))
		}
	}
	if r.IsChat && !r.Get("logprobs").Bool() {
		r.LeaveOut("it needs logprobs", at("top_logprobs"))
	}
	if r.IsChat && !r.offers("") {
		r.LeaveOut("it needs tools", at("parallel_tool_calls"))
	}
	if r.GPT.Has(gpt.NoProMode) && r.Get("reasoning", "mode") == `"pro"` {
		r.LeaveOut(r.model+" has no pro mode", at("reasoning", "mode"))
	}
	if r.GPT.Has(gpt.NoUltrafast) && r.Get("service_tier") == `"ultrafast"` {
		r.LeaveOut(r.model+" has no ultrafast tier", at("service_tier"))
	}
	r.Keep(at("stop"), "it has more than four sequences", func(i int, _ jsonx.Value) bool { return i < maxStops })
}

func (r *review) cache() {
	if key := r.Get("prompt_cache_key").Str(); utf8.RuneCountInString(key) > maxCacheKey {
		r.Fix(at("prompt_cache_key"), jsonx.Quote(clip.Bytes(key, maxCacheKey)), fmt.Sprintf("it has more than %d characters", maxCacheKey))
	}
	if r.GPT.Version >= 505 && r.Get("prompt_cache_retention") == `"in_memory"` {
		r.LeaveOut(r.model+` takes only "24h"`, at("prompt_cache_retention"))
	}
	if !r.GPT.HasMarkers() {
		r.LeaveOut(r.model+" has no cache markers", at("prompt_cache_options"))
	}
	if ttl := r.Get("prompt_cache_options", "ttl"); !r.offersTTL(ttl) {
		r.Fix(at("prompt_cache_options", "ttl"), `"30m"`, "the ttl "+string(ttl)+" is not offered")
	}
}

func (p Profile) offersTTL(ttl jsonx.Value) bool {
	return !ttl.Exists() || ttl == `"30m"` || ttl == `"12h"` && !p.IsChat
}

// Thinks reports whether a compatible server's model reasons, given a body's settings.
func (p Profile) Thinks(body jsonx.Value) bool {
	switch mode := cmp.Or(body.Get("thinking", "type"), body.Get("enable_thinking")); mode {
	case `"enabled"`, "true":
		return true
	case `"disabled"`, "false":
		return false
	}
	return p.Reasoning != servers.IfAsked && p.Reasoning != servers.Never && body.Get("reasoning_effort") != `"none"`
}

// ToolsNeedResponses reports whether the model refuses tools in this format.
func (p Profile) ToolsNeedResponses() bool {
	return p.IsChat && p.OpenAI && p.GPT.Has(gpt.NoChatTools)
}
