package openai

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/wire"
)

// settings writes the members of a request that come before its tools.
type settings struct {
	profile
	notices []wire.Notice
}

func (s *settings) notice(level wire.Level, code wire.Code, place, format string, args ...any) {
	s.notices = append(s.notices, codec.Notice(level, code, place, format, args...))
}

// open returns the start of a body: the host's own fields over the defaults,
// less whatever the provider would reject.
func (s *settings) open(r *wire.Request) ([]byte, error) {
	extra := jsonx.Value(r.Params.Extra)
	v, err := s.defaults(r, extra)
	if err != nil {
		return nil, err
	}
	v = jsonx.Merge(v, extra)
	if v.Get("store") == "null" {
		v = v.Without("store")
	}
	for _, f := range s.faults(v, offerOf(r)) {
		s.notice(wire.Repair, wire.ParamChanged, f.key, "%s; it was %s", f.problem, f.outcome())
		v = f.repair(v)
	}
	if r.Callable != nil && !s.isChat {
		v = s.barRemovedTools(v, r)
	}
	s.advise(v, r)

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
	return w.Buf, nil
}

func (s *settings) defaults(r *wire.Request, extra jsonx.Value) (jsonx.Value, error) {
	w := jsonx.Writer{Buf: make([]byte, 0, 256)}
	w.Open("{")
	switch n := r.Params.MaxTokens; {
	case n <= 0 || extra.Get("max_tokens").Exists() || extra.Get("max_completion_tokens").Exists():
	case !s.isChat:
		w.Key("max_output_tokens").Int(n)
	case s.known():
		w.Key("max_completion_tokens").Int(n)
	default:
		w.Key(cmp.Or(s.dialect.Renamed["max_tokens"], "max_tokens")).Int(n)
	}
	if s.isChat && r.Params.Stream && !s.dialect.refuses("stream_options") && !s.keepsImport(r) {
		w.Open(`"stream_options":{"include_usage":true}`)
	}
	if !s.isChat && extra.Get("store") == "" && !continuesStored(extra) && !extra.Get("background").Bool() {
		w.Open(`"store":false`)
		if s.gpt.Efforts != "" || s.server == xAI {
			w.Open(`"include":["reasoning.encrypted_content"]`)
		}
	}
	thinking, err := s.thinking(r)
	writeExtras(&w, string(thinking))
	if !extra.Get("tool_choice").Exists() {
		s.writeToolChoice(&w, r)
	}
	s.writeCacheSettings(&w, r)
	return w.Lit("}").Value(), err
}

// keepsImport reports whether r comes from an imported body, which gains no setting unasked.
func (p profile) keepsImport(r *wire.Request) bool { return r.Params.Raw != "" }

// continuesStored reports whether a Responses body adds to a conversation that the provider holds.
func continuesStored(body jsonx.Value) bool {
	return body.Get("previous_response_id").Exists() || body.Get("conversation").Exists()
}

// advise reports settings that are valid and do not do what they seem to.
func (s *settings) advise(v jsonx.Value, r *wire.Request) {
	if len(r.Tools) > 0 && s.toolsNeedResponses() {
		s.notice(wire.Repair, wire.Fallback, "tools", "%s is reported to take tools only in the Responses format", r.Model.ID)
	}
	if v.Get("prompt_cache_options", "mode") == `"implicit"` && endsPerRequest(r) {
		s.notice(wire.Advice, wire.CacheMiss, "prompt_cache_options", "implicit mode pays to cache blocks that move; leave the mode out")
	}
	if choice := v.Get("tool_choice"); s.server == ollama && choice.Exists() && choice != `"auto"` {
		s.notice(wire.Advice, wire.Fallback, "tool_choice", "Ollama ignores it, so the model chooses for itself")
	}
	for _, key := range [...]string{"previous_response_id", "conversation"} {
		if !s.isChat && v.Get(key).Exists() {
			s.notice(wire.Advice, wire.ServerState, key, "the provider puts the conversation that it holds before this request, "+
				"so any history that it already has is read and billed twice; it also keeps every injection, "+
				"even one meant for a single request, and nothing can revoke that; leave the field out and send the whole history")
		}
	}
}

// effort returns the model's nearest effort to the one asked for, or "" to send none.
func (s *settings) effort(r *wire.Request) string {
	asked := codec.Effort(r.Params.Thinking)
	levels := s.dialect.Efforts
	effort := asked
	switch {
	case asked == "":
	case s.known() && len(levels) == 0, s.listing.has(neverThinks) && s.isChat && s.server == groq:
		effort = ""
	case len(levels) > 0:
		effort = gpt.Efforts(strings.Join(levels, " ")).Nearest(asked)
		if !slices.Contains(levels, effort) && !s.gpt.Known() { // a level that is not on OpenAI's scale
			effort = levels[len(levels)-1]
		}
	}
	switch {
	case effort == "" && asked != "none" && asked != "":
		s.notice(wire.Repair, wire.ParamChanged, "thinking", "%s does not reason, so the effort was left out", r.Model.ID)
	case effort != "" && effort != asked:
		s.notice(wire.Info, wire.ParamChanged, "thinking", "%s has no effort %q, so it gets %q", r.Model.ID, asked, effort)
	}
	return effort
}

// thinking returns an object of the members that ask for reasoning.
func (s *settings) thinking(r *wire.Request) (jsonx.Value, error) {
	effort, asked := s.effort(r), r.Params.Thinking
	shows := r.Params.ShowThinking && effort != "none"
	if !s.isChat {
		var v jsonx.Value = "{}"
		if effort != "" {
			v = v.With(jsonx.Quote(effort), "reasoning", "effort")
		}
		if shows && s.gpt.Efforts != "" { // other servers show their reasoning unasked
			v = v.With(`"auto"`, "reasoning", "summary")
		}
		return v, nil
	}
	if shows && (s.known() && s.gpt.Efforts != "" || s.server == gemini) {
		s.notice(wire.Advice, wire.Fallback, "thinking",
			"%s shows no reasoning in Chat Completions; use its provider's own format", r.Model.ID)
	}
	switch {
	case effort == "":
		return "", nil
	case s.server == openRouter && asked.Budget > 0 && asked.Effort == "":
		return jsonx.Value(`{"reasoning":{"max_tokens":` + strconv.Itoa(asked.Budget) + "}}"), nil
	}
	return s.dialect.thinking(effort)
}
