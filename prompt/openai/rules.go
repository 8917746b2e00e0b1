package openai

import (
	"cmp"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/gpt"
)

// An offer is what the rules for settings need to know of the rest of a request.
type offer struct {
	model  string
	stream bool
	// has reports whether the named tool can be called, or any if name is empty.
	has func(name string) bool
}

// A fault is a top-level member that the provider would reject, with its cure.
// The encoder applies the cure and the checker recommends it.
type fault struct {
	key, problem string
	value        jsonx.Value // replaces the member's; if empty, the member is dropped
	rename       string
}

func (f fault) outcome() string {
	switch {
	case f.rename != "":
		return "renamed to " + f.rename
	case f.value != "":
		return "set to " + string(f.value)
	}
	return "left out"
}

func (f fault) remedy() string {
	switch {
	case f.rename != "":
		return "use " + f.rename
	case f.value != "":
		return "set it to " + string(f.value)
	}
	return "leave it out"
}

func (f fault) repair(v jsonx.Value) jsonx.Value {
	switch {
	case f.rename != "":
		return v.With(cmp.Or(f.value, v.Get(f.key)), f.rename).Without(f.key)
	case f.value != "":
		return v.With(f.value, f.key)
	}
	return v.Without(f.key)
}

const (
	maxCacheKey     = 64
	minOutputTokens = 16
)

// faults judges the top-level members of a body.
func (s *settings) faults(body jsonx.Value, o offer) []fault {
	var faults []fault
	effort := cmp.Or(body.Get("reasoning_effort").Str(), body.Get("reasoning", "effort").Str())
	if s.isChat && s.known() && s.gpt.Has(gpt.PlainChatTools) && effort != "none" && o.has("") {
		effort = "none"
		problem := o.model + " cannot both reason and use tools in this format"
		faults = append(faults, fault{key: "reasoning_effort", value: `"none"`, problem: problem})
	}
	for key, v := range body.Members() {
		if !v.Exists() {
			continue
		}
		f := s.dialectFault(key, v)
		if f.problem == "" {
			f = s.memberFault(body, key, v, effort, o)
		}
		if f.problem != "" {
			f.key = key
			faults = append(faults, f)
		}
	}
	return faults
}

// dialectFault applies the dialect's lists of members.
func (s *settings) dialectFault(key string, v jsonx.Value) fault {
	switch rename := s.dialect.Renamed[key]; {
	case !s.isChat || key == "logprobs" && v == "false":
	case rename != "":
		return fault{problem: s.dialect.Name + " has another name for it", rename: rename, value: unquotedNumber(v)}
	case s.dialect.refuses(key):
		return fault{problem: s.dialect.Name + " does not take it"}
	}
	return fault{}
}

func (s *settings) memberFault(body jsonx.Value, key string, v jsonx.Value, effort string, o offer) fault {
	switch key {
	case "temperature", "top_p":
		return s.samplingFault(body, key, v, effort)
	case "max_tokens", "max_completion_tokens", "max_output_tokens":
		return s.limitFault(key, v)
	case "reasoning_effort", "reasoning":
		return s.effortFault(v, effort, o)
	case "tool_choice":
		return fault{problem: s.choiceProblem(body, v, o)}
	case "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention":
		return s.cacheFault(key, v, o)
	case "n", "seed", "top_logprobs", "presence_penalty", "frequency_penalty":
		if number := unquotedNumber(v); number != "" && s.known() {
			return fault{problem: "it is a string", value: number}
		}
	case "thinking":
		if v.Get("type") == `"disabled"` && s.listing.has(alwaysThinks) {
			return fault{problem: o.model + " always reasons"}
		}
	case "parallel_tool_calls":
		if s.isChat && s.known() && !o.has("") {
			return fault{problem: "it needs tools"}
		}
	case "stream_options":
		if s.isChat && !o.stream {
			return fault{problem: "it needs stream"}
		}
	case "conversation":
		if body.Get("previous_response_id").Exists() {
			return fault{problem: "it cannot be used with previous_response_id"}
		}
	}
	return fault{}
}

// unquotedNumber returns the number that a string holds, or nothing.
func unquotedNumber(v jsonx.Value) jsonx.Value {
	number, err := jsonx.Parse(v.Str())
	if _, isNumber := numberOf(number); err != nil || !isNumber {
		return ""
	}
	return number
}

func numberOf(v jsonx.Value) (float64, bool) {
	n, err := strconv.ParseFloat(string(v), 64)
	return n, err == nil
}

func (s *settings) samplingFault(body jsonx.Value, key string, v jsonx.Value, effort string) fault {
	limit, kimisOwn := 2.0, 0.6
	switch {
	case key == "top_p":
		limit = 1
		kimisOwn = 0.95
	case s.thinks(body):
		kimisOwn = 1
	}
	unquoted := unquotedNumber(v)
	switch n, ok := numberOf(cmp.Or(unquoted, v)); {
	case !ok:
		return fault{problem: "it is not a number"}
	case n < 0 || n > limit && s.server != llamaCpp && s.server != vLLM:
		return fault{problem: fmt.Sprintf("%s is not between 0 and %g", v, limit)}
	case s.known() && s.gpt.Reasons(effort) && n != 1:
		return fault{problem: "a model that reasons takes only the default"}
	case s.listing.has(fixedSampling) && n != kimisOwn:
		return fault{problem: "the model takes only the default"}
	case unquoted != "":
		return fault{problem: "it is a string", value: unquoted}
	}
	return fault{}
}

func (s *settings) limitFault(key string, v jsonx.Value) fault {
	f := fault{value: unquotedNumber(v)}
	switch n, ok := numberOf(cmp.Or(f.value, v)); {
	case !ok || n < 1 && s.known():
		return fault{problem: "it is not a positive number"}
	case !s.isChat && key != "max_output_tokens":
		f.problem = "it belongs to Chat Completions"
		f.rename = "max_output_tokens"
	case !s.isChat && s.known() && n < minOutputTokens:
		f.problem = "it is below the minimum"
		f.value = jsonx.Value(strconv.Itoa(minOutputTokens))
	case key == "max_tokens" && s.known() && (s.gpt.Efforts != "" || s.gpt.Has(gpt.NoSystem)):
		f.problem = "models that reason do not take it"
		f.rename = "max_completion_tokens"
	case f.value != "":
		f.problem = "it is a string"
	}
	return f
}

func (s *settings) effortFault(v jsonx.Value, effort string, o offer) fault {
	switch {
	case !s.known() || effort == "":
	case s.gpt.Efforts == "":
		return fault{problem: o.model + " does not reason"}
	case s.gpt.Has(gpt.MinEffort) && s.gpt.Efforts.Below(effort):
		lowest := jsonx.Quote(s.gpt.Efforts.Nearest(effort))
		if v.IsObject() {
			lowest = v.With(lowest, "effort")
		}
		return fault{problem: fmt.Sprintf("%s has no effort %q", o.model, effort), value: lowest}
	}
	return fault{}
}

func (s *settings) cacheFault(key string, v jsonx.Value, o offer) fault {
	switch ttl := v.Get("ttl"); {
	case !s.known():
	case key == "prompt_cache_key" && utf8.RuneCountInString(v.Str()) > maxCacheKey:
		problem := fmt.Sprintf("it has more than %d characters", maxCacheKey)
		return fault{problem: problem, value: jsonx.Quote(clip.Bytes(v.Str(), maxCacheKey))}
	case key == "prompt_cache_retention" && v == `"in_memory"` && s.gpt.Version >= 505:
		return fault{problem: o.model + ` takes only "24h"`}
	case key != "prompt_cache_options":
	case !s.gpt.HasMarkers():
		return fault{problem: o.model + " has no cache markers"}
	case ttl.Exists() && ttl != `"30m"` && (s.isChat || ttl != `"12h"`):
		return fault{problem: "the ttl " + string(ttl) + " is not offered", value: v.With(`"30m"`, "ttl")}
	}
	return fault{}
}

// thinks reports whether a compatible server's model reasons, given a body's settings.
func (t *target) thinks(body jsonx.Value) bool {
	switch mode := cmp.Or(body.Get("thinking", "type"), body.Get("enable_thinking")); mode {
	case `"enabled"`, "true":
		return true
	case `"disabled"`, "false":
		return false
	}
	return !t.listing.has(thinksIfAsked|neverThinks) && body.Get("reasoning_effort") != `"none"`
}

// toolsNeedResponses reports whether the model refuses tools in this format.
func (t *target) toolsNeedResponses() bool {
	return t.isChat && t.known() && t.gpt.Has(gpt.NoChatTools)
}
