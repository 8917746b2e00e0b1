package shared

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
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
			r.Rename(key, r.Renamed[key], r.Name+" has another name for it")
		case r.Refuses(key):
			r.LeaveOut(cmp.Or(r.Name, r.model)+" does not take it", at(key))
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

func (s *Settings) writeToolChoice(w *jsonx.Writer, r *wire.Request) {
	switch p := &r.Params; {
	case p.ToolChoice == wire.ToolsAuto:
	case p.ToolChoice != wire.ToolsRequired || p.ToolName == "":
		w.Key("tool_choice").Str(string(p.ToolChoice))
	default:
		s.writeToolReference(w.Key("tool_choice"), r, p.ToolName)
	}
}

// choiceProblem says why the provider would refuse a tool_choice, if it would.
func (r *review) choiceProblem(choice jsonx.Value) string {
	forced := choice != `"auto"` && choice != `"none"` && choice.Get("mode") != `"auto"`
	isWord := slices.Contains([]string{"auto", "none", "required"}, choice.Str()) || choice == `"any"` && !r.OpenAI
	switch {
	case !choice.IsObject() && !isWord:
		return `it is not "auto", "none", "required" or an object`
	case r.Get("prompt").Exists(): // a stored prompt brings its own tools
		return ""
	case (forced || r.IsChat) && !r.offers(""):
		return "there are no tools to choose from"
	case forced && r.NeverForced:
		return r.model + " cannot be made to call a tool"
	case forced && r.IsChat && r.NoForcedTools && r.Thinks(r.Body):
		return r.model + " cannot be made to call a tool while it thinks"
	}
	references := []jsonx.Value{choice}
	for _, list := range [...]jsonx.Value{choice.Get("tools"), choice.Get("allowed_tools", "tools")} {
		for _, tool := range list.Items() {
			references = append(references, tool)
		}
	}
	for _, tool := range references {
		if name := ToolName(tool); name != "" && tool.Get("type") != `"mcp"` && !r.offers(name) {
			return fmt.Sprintf("the tool %q is not offered", name)
		}
	}
	return ""
}

// declared returns the tool of that name in a request, or nil.
func declared(r *wire.Request, name string) *history.Tool {
	for _, tools := range [...][]history.Tool{r.Tools, r.Added} {
		for i := range tools {
			if tools[i].Name == name {
				return &tools[i]
			}
		}
	}
	return nil
}

// writeToolReference writes the object by which tool_choice names a tool.
func (s *Settings) writeToolReference(w *jsonx.Writer, r *wire.Request, name string) {
	kind, raw := "function", jsonx.Value("")
	if t := declared(r, name); t != nil && t.Builtin {
		raw = jsonx.Value(t.Raw)
		kind = raw.Get("type").Str()
	}
	w.Open(`{"type":`).Str(kind)
	switch {
	case raw.Get("server_label").Exists():
		w.Key("server_label").Raw(raw.Get("server_label"))
	case kind != "function" && kind != "custom" && kind != "namespace":
	case s.IsChat:
		w.Key(kind).Open(`{"name":`).Str(name).Lit("}")
	default:
		w.Key("name").Str(name)
	}
	w.Lit("}")
}

// barRemovedTools narrows tool_choice to the tools that may still be called.
func (s *Settings) barRemovedTools(v jsonx.Value, r *wire.Request) jsonx.Value {
	choice, mode, names := v.Get("tool_choice"), "auto", r.Callable
	switch {
	case choice.IsObject() || choice == `"none"`:
		return v // one that names a removed tool is gone by now
	case len(names) == 0:
		return v.With(`"none"`, "tool_choice")
	case choice == `"required"`:
		mode = "required"
	}
	var w jsonx.Writer
	w.Open(`{"type":"allowed_tools","mode":`).Str(mode).Open(`"tools":[`)
	for _, name := range names {
		s.writeToolReference(&w, r, name)
	}
	return v.With(w.Lit("]}").Value(), "tool_choice")
}

// offers reports whether a request lets the model call the named tool, or any if name is empty.
func offers(r *wire.Request, name string) bool {
	lists := func(names []string) bool { return name == "" && len(names) > 0 || slices.Contains(names, name) }
	switch {
	case r.Callable != nil:
		return lists(r.Callable)
	case name == "" && len(r.Tools)+len(r.Added) > 0 || declared(r, name) != nil:
		return true
	}
	// An imported conversation may name a namespace, or define tools in an item.
	for i := range r.Tools {
		raw := jsonx.Value(r.Tools[i].Raw)
		if raw.Get("name").Str() == name || raw.Get(GroupKey, "name").Str() == name {
			return true
		}
	}
	for i := range r.Messages {
		for j := range r.Messages[i].Blocks {
			if b := &r.Messages[i].Blocks[j]; b.Kind == history.KindOpaque && lists(Offered(jsonx.Value(b.Raw).Get("tools"))) {
				return true
			}
		}
	}
	return false
}

// Offered returns the name of each tool in a "tools" member, which is a list of
// definitions or a configuration_update's changes.
func Offered(tools jsonx.Value) (names []string) {
	for _, list := range [...]jsonx.Value{tools, tools.Get("add"), tools.Get("replace")} {
		for _, entry := range list.Items() {
			tool := cmp.Or(entry.Get("definition"), entry.Get("reference"), entry)
			names = append(names, ToolName(tool))
			for _, member := range tool.Get("tools").Items() { // of a namespace
				names = append(names, ToolName(member))
			}
		}
	}
	return names
}

// ToolName returns the name in a tool's definition or in a reference to it, in either format.
func ToolName(tool jsonx.Value) string {
	return tool.Get("name").Str() + tool.Get("function", "name").Str() + tool.Get("custom", "name").Str()
}

// GroupKey is the member of a tool's Raw that holds its namespace. A namespace's tools are
// imported one by one, so that any format can offer them, and the encoder groups them again.
const GroupKey = "namespace"
