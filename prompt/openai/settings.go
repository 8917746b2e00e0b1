package openai

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// settings writes the members of a request that come before its tools.
type settings struct {
	profile
	chat    bool
	notices []wire.Notice
}

func (s *settings) notice(level wire.Level, code wire.Code, place, format string, args ...any) {
	s.notices = append(s.notices, codec.Notice(level, code, place, format, args...))
}

// open returns the start of a body: the host's own fields over the defaults,
// less whatever the provider would reject.
func (s *settings) open(r *wire.Request) []byte {
	extra := jsonx.Value(r.Params.Extra)
	v := jsonx.Merge(s.defaults(r, extra), extra)
	if v.Get("store") == "null" {
		v = v.Without("store")
	}
	for _, f := range s.faults(v, offerOf(r)) {
		s.notice(wire.Repair, wire.ParamChanged, f.key, "%s; it was %s", f.problem, f.outcome())
		v = f.repair(v)
	}
	if r.Callable != nil && !s.chat {
		v = s.barRemovedTools(v, r)
	}
	if len(r.Tools) > 0 && s.chat && s.toolsNeedResponses(r.Model.ID) {
		s.notice(wire.Repair, wire.Fallback, "tools", "%s is reported to take tools only in the Responses format", r.Model.ID)
	}
	if v.Get("prompt_cache_options", "mode") == `"implicit"` && endsMoving(r) {
		s.notice(wire.Advice, wire.CacheMiss, "prompt_cache_options", "implicit mode pays to cache blocks that move; leave the mode out")
	}

	size := len(v) + 256
	for i := range r.Tools {
		size += len(r.Tools[i].Description) + len(r.Tools[i].Schema) + 128
	}
	for i := range r.System {
		size += len(r.System[i].Text) * 9 / 8
	}
	w := jsonx.Writer{Buf: make([]byte, 0, size)}
	w.Open("{")
	if r.Params.Stream {
		w.Open(`"stream":true`)
	}
	writeExtras(w.Open(`"model":`).Str(r.Model.ID), string(v))
	return w.Buf
}

func (s *settings) defaults(r *wire.Request, extra jsonx.Value) jsonx.Value {
	w := jsonx.Writer{Buf: make([]byte, 0, 256)}
	w.Open("{")
	switch n := r.Params.MaxTokens; {
	case n <= 0 || extra.Get("max_tokens").Exists() || extra.Get("max_completion_tokens").Exists():
	case !s.chat:
		w.Key("max_output_tokens").Int(n)
	case s.known():
		w.Key("max_completion_tokens").Int(n)
	default:
		w.Key("max_tokens").Int(n)
	}
	if s.chat && r.Params.Stream && s.server != mistral { // Mistral sends usage unasked
		w.Open(`"stream_options":{"include_usage":true}`)
	}
	if !s.chat && extra.Get("store") == "" && !continuesStored(extra) && !extra.Get("background").Bool() {
		w.Open(`"store":false`)
		if s.efforts != "" || s.server == xAI {
			w.Open(`"include":["reasoning.encrypted_content"]`)
		}
	}
	s.writeThinking(&w, r)
	switch p := &r.Params; {
	case p.ToolChoice == wire.ToolsAuto || extra.Get("tool_choice").Exists():
	case p.ToolChoice != wire.ToolsRequired || p.ToolName == "":
		w.Key("tool_choice").Str(string(p.ToolChoice))
	default:
		s.writeToolReference(w.Key("tool_choice"), r, p.ToolName)
	}
	s.writeCacheSettings(&w, r)
	return w.Lit("}").Value()
}

// continuesStored reports whether a Responses body adds to a conversation that the provider holds.
func continuesStored(body jsonx.Value) bool {
	return body.Get("previous_response_id").Exists() || body.Get("conversation").Exists()
}

func (s *settings) writeThinking(w *jsonx.Writer, r *wire.Request) {
	asked := codec.Effort(r.Params.Thinking)
	effort := asked
	switch {
	case asked == "":
		return
	case s.known():
		effort = s.nearestEffort(asked)
	case s.server == mistral && asked != "none":
		effort = "high"
	}
	switch {
	case effort == "" && asked != "none":
		s.notice(wire.Repair, wire.ParamChanged, "thinking", "%s does not reason, so the effort was left out", r.Model.ID)
	case effort != "" && effort != asked:
		s.notice(wire.Info, wire.ParamChanged, "thinking", "%s has no effort %q, so it gets %q", r.Model.ID, asked, effort)
	}
	switch budget := r.Params.Thinking.Budget; {
	case effort == "":
	case s.chat && s.server == openRouter && budget > 0 && r.Params.Thinking.Effort == "":
		w.Open(`"reasoning":{"max_tokens":`).Int(budget).Lit("}")
	case !s.chat || s.server == openRouter:
		w.Open(`"reasoning":{"effort":`).Str(effort).Lit("}")
	case effort == "none" && s.server == deepSeek:
		w.Open(`"thinking":{"type":"disabled"}`)
	case effort == "none" && (s.server == llamaCpp || s.server == vLLM):
		w.Open(`"chat_template_kwargs":{"enable_thinking":false}`)
	case s.server == deepSeek:
		w.Open(`"thinking":{"type":"enabled"},"reasoning_effort":`).Str(effort)
	default:
		w.Key("reasoning_effort").Str(effort)
	}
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
func (s *settings) writeToolReference(w *jsonx.Writer, r *wire.Request, name string) {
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
	case s.chat:
		w.Key(kind).Open(`{"name":`).Str(name).Lit("}")
	default:
		w.Key("name").Str(name)
	}
	w.Lit("}")
}

// barRemovedTools narrows tool_choice to the tools that may still be called.
func (s *settings) barRemovedTools(v jsonx.Value, r *wire.Request) jsonx.Value {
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

// offerOf describes a compiled request to the rules for settings.
func offerOf(r *wire.Request) offer {
	o := offer{model: r.Model.ID, stream: r.Params.Stream}
	o.has = func(name string) bool {
		switch {
		case r.Callable != nil && name == "":
			return len(r.Callable) > 0
		case r.Callable != nil:
			return slices.Contains(r.Callable, name)
		case name == "" && len(r.Tools)+len(r.Added) > 0 || declared(r, name) != nil:
			return true
		}
		// An imported conversation may define tools in a namespace or in an item.
		for i := range r.Tools {
			if listsTool(jsonx.Value(r.Tools[i].Raw).Get("tools"), name) {
				return true
			}
		}
		for i := range r.Messages {
			for _, b := range r.Messages[i].Blocks {
				if b.Kind == history.KindOpaque && listsTool(jsonx.Value(b.Raw).Get("tools"), name) {
					return true
				}
			}
		}
		return false
	}
	return o
}

// listsTool reports whether a list of definitions has a tool of that name, or any if name is empty.
func listsTool(tools jsonx.Value, name string) bool {
	for _, t := range tools.Items() {
		if name == "" || toolName(t) == name || listsTool(t.Get("tools"), name) {
			return true
		}
	}
	return false
}

// toolName returns the name in a tool's definition or in a reference to it, in either format.
func toolName(tool jsonx.Value) string {
	return tool.Get("name").Str() + tool.Get("function", "name").Str() + tool.Get("custom", "name").Str()
}
