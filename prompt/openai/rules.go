package openai

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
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
		return v.With(v.Get(f.key), f.rename).Without(f.key)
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
	effort := body.Get("reasoning_effort").Str() + body.Get("reasoning", "effort").Str()
	if s.chat && s.version == 600 && strings.Contains(o.model, "-sol") && effort != "none" && o.has("") {
		effort = "none"
		faults = append(faults, fault{key: "reasoning_effort", value: `"none"`, problem: o.model + " cannot both reason and use tools in this format"})
	}
	// From GPT-5.1 on, a model that is given no effort may or may not reason.
	reasons := s.efforts != "" && effort != "none" && (effort != "" || !strings.HasPrefix(s.efforts, "none"))
	for key, v := range body.Members() {
		if !v.Exists() {
			continue
		}
		f := fault{key: key}
		switch key {
		case "temperature", "top_p":
			f.problem = s.samplingProblem(key, v, reasons)
		case "max_tokens", "max_completion_tokens", "max_output_tokens":
			f = s.limitFault(key, v)
		case "tool_choice":
			f.problem = s.choiceProblem(body, v, o)
		case "parallel_tool_calls":
			if s.chat && s.known() && !o.has("") {
				f.problem = "it needs tools"
			}
		case "stream_options":
			if !o.stream && s.chat {
				f.problem = "it needs stream"
			}
		case "reasoning_effort", "reasoning":
			if s.known() && s.efforts == "" && effort != "" {
				f.problem = o.model + " does not reason"
			}
		case "logprobs", "top_logprobs":
			if s.server == mistral && v != "false" {
				f.problem = "Mistral's models give no log probabilities"
			}
		case "prompt_cache_key":
			if s.known() && utf8.RuneCountInString(v.Str()) > maxCacheKey {
				f.problem, f.value = fmt.Sprintf("it has more than %d characters", maxCacheKey), jsonx.Quote(clip.Bytes(v.Str(), maxCacheKey))
			}
		case "prompt_cache_options":
			if ttl := v.Get("ttl"); s.known() && !s.hasMarkers() {
				f.problem = o.model + " has no cache markers"
			} else if s.known() && ttl.Exists() && ttl != `"30m"` && (s.chat || ttl != `"12h"`) {
				f.problem, f.value = "the ttl "+string(ttl)+" is not offered", v.With(`"30m"`, "ttl")
			}
		case "conversation":
			if body.Get("previous_response_id").Exists() {
				f.problem = "it cannot be used with previous_response_id"
			}
		}
		if f.problem != "" {
			faults = append(faults, f)
		}
	}
	return faults
}

func (s *settings) samplingProblem(key string, v jsonx.Value, reasons bool) string {
	limit := 2.0
	if key == "top_p" {
		limit = 1
	}
	switch n, err := strconv.ParseFloat(string(v), 64); {
	case err != nil:
		return "it is not a number"
	case n < 0 || n > limit && s.server != llamaCpp && s.server != vLLM:
		return fmt.Sprintf("%s is not between 0 and %g", v, limit)
	case reasons && n != 1:
		return "a model that reasons takes only the default"
	}
	return ""
}

func (s *settings) limitFault(key string, v jsonx.Value) fault {
	switch n, err := strconv.ParseFloat(string(v), 64); {
	case err != nil || n < 1 && s.known():
		return fault{key: key, problem: "it is not a positive number"}
	case !s.chat && key != "max_output_tokens":
		return fault{key: key, problem: "it belongs to Chat Completions", rename: "max_output_tokens"}
	case !s.chat && s.known() && n < minOutputTokens:
		return fault{key: key, problem: "it is below the minimum", value: jsonx.Value(strconv.Itoa(minOutputTokens))}
	case key == "max_tokens" && (s.efforts != "" || s.noSystem):
		return fault{key: key, problem: "models that reason do not take it", rename: "max_completion_tokens"}
	}
	return fault{}
}

func (s *settings) choiceProblem(body, choice jsonx.Value, o offer) string {
	forced := choice != `"auto"` && choice != `"none"` && choice.Get("mode") != `"auto"`
	switch {
	case !choice.IsObject() && !slices.Contains([]string{"auto", "none", "required", "any"}, choice.Str()), choice == `"any"` && s.known():
		return `it is not "auto", "none", "required" or an object`
	case body.Get("prompt").Exists(): // a stored prompt brings its own tools
		return ""
	case (forced || s.chat) && !o.has(""):
		return "there are no tools to choose from"
	case forced && s.chat && s.server == deepSeek && deepSeekThinks(body, o.model):
		return "DeepSeek cannot be made to call a tool while it thinks"
	}
	if name := toolName(choice); name != "" && choice.Get("type") != `"mcp"` && !o.has(name) {
		return fmt.Sprintf("the tool %q is not offered", name)
	}
	for _, list := range [...]jsonx.Value{choice.Get("tools"), choice.Get("allowed_tools", "tools")} {
		for _, tool := range list.Items() {
			if name := toolName(tool); name != "" && tool.Get("type") != `"mcp"` && !o.has(name) {
				return fmt.Sprintf("the tool %q is not offered", name)
			}
		}
	}
	return ""
}

func deepSeekThinks(body jsonx.Value, model string) bool {
	mode := body.Get("thinking", "type").Str()
	return mode == "enabled" || mode == "" && model != "deepseek-chat"
}

// toolsNeedResponses reports whether a model refuses tools in Chat Completions.
func (f family) toolsNeedResponses(id string) bool {
	return f.version > 600 && !strings.Contains(id, "-terra") || f.version == 600 && strings.Contains(id, "-astra")
}
