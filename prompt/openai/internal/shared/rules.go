package shared

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/openai/internal/servers"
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
	maxStops        = 4
	minOutputTokens = 16
)

// faults judges the top-level members of a body.
func (s *Settings) faults(body jsonx.Value, o offer) []fault {
	var faults []fault
	// Other members are judged by the effort that is left once it is repaired.
	effort, f := s.effortFault(body, o)
	if f.problem != "" {
		faults = append(faults, f)
		body = f.repair(body)
	}
	for key, v := range body.Members() {
		if !v.Exists() {
			continue
		}
		f := s.dialectFault(key, v, o)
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

// chatOnly lists the optional members that Responses has no counterpart for.
var chatOnly = []string{"stop", "seed", "n", "top_k", "logit_bias", "logprobs"}

// dialectFault applies the dialect's lists of members.
func (s *Settings) dialectFault(key string, v jsonx.Value, o offer) fault {
	switch rename := s.Renamed[key]; {
	case !s.IsChat && s.OpenAI && slices.Contains(chatOnly, key):
		return fault{problem: "it belongs to Chat Completions"}
	case !s.IsChat || key == "logprobs" && v == "false":
	case rename != "":
		return fault{problem: s.Server.Name + " has another name for it", rename: rename, value: unquotedNumber(v)}
	case s.Refuses(key):
		return fault{problem: cmp.Or(s.Server.Name, o.model) + " does not take it"}
	}
	return fault{}
}

func (s *Settings) memberFault(body jsonx.Value, key string, v jsonx.Value, effort string, o offer) fault {
	switch key {
	case "temperature", "top_p":
		return s.samplingFault(body, key, v, effort)
	case "max_tokens", "max_completion_tokens", "max_output_tokens":
		return s.limitFault(key, v)
	case "reasoning":
		if v.Get("mode") == `"pro"` && s.OpenAI && s.GPT.Has(gpt.NoProMode) {
			return fault{problem: o.model + " has no pro mode", value: v.Without("mode")}
		}
	case "service_tier":
		if v == `"ultrafast"` && s.OpenAI && s.GPT.Has(gpt.NoUltrafast) {
			return fault{problem: o.model + " has no ultrafast tier"}
		}
	case "stop":
		if s.OpenAI && v.Len() > maxStops && v.IsArray() {
			return fault{problem: fmt.Sprintf("it has more than %d sequences", maxStops), value: firstItems(v, maxStops)}
		}
	case "tool_choice":
		return fault{problem: s.choiceProblem(body, v, o)}
	case "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention":
		return s.cacheFault(key, v, o)
	case "n", "seed", "logprobs", "top_logprobs", "logit_bias", "presence_penalty", "frequency_penalty":
		return s.tuningFault(body, key, v, effort)
	case "thinking":
		if v.Get("type") == `"disabled"` && s.Reasoning == servers.Always {
			return fault{problem: o.model + " always reasons"}
		}
	case "parallel_tool_calls":
		if s.IsChat && s.OpenAI && !o.has("") {
			return fault{problem: "it needs tools"}
		}
	case "stream_options":
		if s.IsChat && !o.stream {
			return fault{problem: "it needs stream"}
		}
	case "conversation":
		if body.Get("previous_response_id").Exists() {
			return fault{problem: "it cannot be used with previous_response_id"}
		}
	}
	return fault{}
}

func firstItems(list jsonx.Value, n int) jsonx.Value {
	var w jsonx.Writer
	for i := range n {
		w.Raw(list.Index(i))
	}
	return "[" + w.Value() + "]"
}

// tuningFault judges the lesser settings of sampling.
func (s *Settings) tuningFault(body jsonx.Value, key string, v jsonx.Value, effort string) fault {
	unquoted := unquotedNumber(v)
	n, isNumber := numberOf(cmp.Or(unquoted, v))
	isDefault := isNumber && n == 0 || v == "false" || v == "{}"
	switch {
	case !s.OpenAI:
	case key != "n" && key != "seed" && !isDefault && s.GPT.Reasons(effort):
		return fault{problem: "a model that reasons does not take it"}
	case key == "top_logprobs" && s.IsChat && (!body.Get("logprobs").Bool() || s.GPT.Reasons(effort)):
		return fault{problem: "it needs logprobs"}
	case unquoted != "":
		return fault{problem: "it is a string", value: unquoted}
	}
	return fault{}
}

// unquotedNumber returns the number that a string holds, or nothing.
func unquotedNumber(v jsonx.Value) jsonx.Value {
	if !v.IsString() {
		return ""
	}
	return codec.Unquoted(v)
}

func numberOf(v jsonx.Value) (float64, bool) {
	n, err := strconv.ParseFloat(string(v), 64)
	return n, err == nil
}

func (s *Settings) samplingFault(body jsonx.Value, key string, v jsonx.Value, effort string) fault {
	limit, kimisOwn := 2.0, 0.6
	switch {
	case key == "top_p":
		limit = 1
		kimisOwn = 0.95
	case s.Thinks(body):
		kimisOwn = 1
	}
	unquoted := unquotedNumber(v)
	switch n, ok := numberOf(cmp.Or(unquoted, v)); {
	case !ok:
		return fault{problem: "it is not a number"}
	case n < 0 || n > limit && !s.AnySampling:
		return fault{problem: fmt.Sprintf("%s is not between 0 and %g", v, limit)}
	case s.OpenAI && s.GPT.Reasons(effort) && n != 1:
		return fault{problem: "a model that reasons takes only the default"}
	case s.FixedSampling && n != kimisOwn:
		return fault{problem: "the model takes only the default"}
	case unquoted != "":
		return fault{problem: "it is a string", value: unquoted}
	}
	return fault{}
}

func (s *Settings) limitFault(key string, v jsonx.Value) fault {
	f := fault{value: unquotedNumber(v)}
	n, ok := numberOf(cmp.Or(f.value, v))
	if !ok || n < 1 && s.OpenAI {
		return fault{problem: "it is not a positive number"}
	}
	if !s.IsChat && s.OpenAI && n < minOutputTokens {
		f = fault{problem: "it is below the minimum", value: jsonx.Value(strconv.Itoa(minOutputTokens))}
	}
	switch {
	case !s.IsChat && key != "max_output_tokens":
		f.problem = "it belongs to Chat Completions"
		f.rename = "max_output_tokens"
	case key == "max_tokens" && s.OpenAI && (s.GPT.Efforts != "" || s.GPT.Has(gpt.NoSystem)):
		f.problem = "models that reason do not take it"
		f.rename = "max_completion_tokens"
	case f.value != "":
		f.problem = cmp.Or(f.problem, "it is a string")
	}
	return f
}

// effortFault judges a body's effort, and returns the effort that the model gets.
func (s *Settings) effortFault(body jsonx.Value, o offer) (effort string, f fault) {
	asked := cmp.Or(body.Get("reasoning_effort").Str(), body.Get("reasoning", "effort").Str())
	switch {
	case s.IsChat && s.OpenAI && o.has("") && s.GPT.ReasoningBarsChatTools(asked):
		effort = "none"
		f.problem = o.model + " cannot both reason and use tools in this format"
	case s.NoEffort && asked != "":
		f.problem = o.model + " takes no effort"
	case s.ExactEfforts && s.Efforts.TooLow(asked):
		effort = s.Efforts.Nearest(asked)
		f.problem = fmt.Sprintf("%s has no effort %q", o.model, asked)
	default:
		return asked, fault{}
	}
	reasoning := body.Get("reasoning")
	nested := reasoning.Get("effort").Exists() && !body.Get("reasoning_effort").Exists()
	f.key = "reasoning_effort"
	if nested {
		f.key = "reasoning"
	}
	switch {
	case effort == "":
	case nested:
		f.value = reasoning.With(jsonx.Quote(effort), "effort")
	default:
		f.value = jsonx.Quote(effort)
	}
	return effort, f
}

func (s *Settings) cacheFault(key string, v jsonx.Value, o offer) fault {
	switch ttl := v.Get("ttl"); {
	case !s.OpenAI:
	case key == "prompt_cache_key" && utf8.RuneCountInString(v.Str()) > maxCacheKey:
		problem := fmt.Sprintf("it has more than %d characters", maxCacheKey)
		return fault{problem: problem, value: jsonx.Quote(clip.Bytes(v.Str(), maxCacheKey))}
	case key == "prompt_cache_retention" && v == `"in_memory"` && s.GPT.Version >= 505:
		return fault{problem: o.model + ` takes only "24h"`}
	case key != "prompt_cache_options":
	case !s.GPT.HasMarkers():
		return fault{problem: o.model + " has no cache markers"}
	case ttl.Exists() && ttl != `"30m"` && (s.IsChat || ttl != `"12h"`):
		return fault{problem: "the ttl " + string(ttl) + " is not offered", value: v.With(`"30m"`, "ttl")}
	}
	return fault{}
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
