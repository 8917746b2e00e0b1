package shared

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Settings writes the members of a request that come before its tools.
type Settings struct {
	Profile
	Notices []wire.Notice
}

// Notice adds to the envelope's notices.
func (s *Settings) Notice(level wire.Level, code wire.Code, place, format string, args ...any) {
	s.Notices = append(s.Notices, codec.Notice(level, code, place, format, args...))
}

// Open returns the start of a body: the host's own fields over the defaults,
// less whatever the provider would reject.
func (s *Settings) Open(r *wire.Request) ([]byte, error) {
	extra := jsonx.Value(r.Params.Extra)
	v, err := s.defaults(r, extra)
	if err != nil {
		return nil, err
	}
	v = jsonx.Merge(v, extra)
	if v.Get("store") == "null" {
		v = v.Without("store")
	}
	rules := review{Profile: s.Profile, model: r.Model.ID, stream: r.Params.Stream}
	rules.Body = v
	rules.offers = func(name string) bool { return offers(r, name) }
	rules.run()
	v = rules.Body
	s.Notices = append(s.Notices, rules.Notices()...)
	if r.Callable != nil && !s.IsChat {
		v = s.barRemovedTools(v, r)
	}
	s.advise(v, r)
	s.adviseOnTemplate(v, r)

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
	WriteExtras(w.Open(`"model":`).Str(r.Model.ID), string(v))
	return w.Buf, nil
}

func (s *Settings) defaults(r *wire.Request, extra jsonx.Value) (jsonx.Value, error) {
	w := jsonx.Writer{Buf: make([]byte, 0, 256)}
	w.Open("{")
	switch n := r.Params.MaxTokens; {
	case n <= 0 || extra.Get("max_tokens").Exists() || extra.Get("max_completion_tokens").Exists():
	case !s.IsChat:
		w.Key("max_output_tokens").Int(n)
	case s.OpenAI:
		w.Key("max_completion_tokens").Int(n)
	default:
		w.Key(cmp.Or(s.Renamed["max_tokens"], "max_tokens")).Int(n)
	}
	if s.IsChat && r.Params.Stream && !s.Refuses("stream_options") && !s.KeepsImport(r) {
		w.Open(`"stream_options":{"include_usage":true}`)
	}
	if !s.IsChat && extra.Get("store") == "" && !ContinuesStored(extra) && !extra.Get("background").Bool() {
		w.Open(`"store":false`)
		if s.EncryptsReasoning {
			w.Open(`"include":["reasoning.encrypted_content"]`)
		}
	}
	thinking, err := s.thinking(r)
	if keep := jsonx.Value(s.Template.KeepThinking); keep != "" && s.RunsTemplate && !s.KeepsImport(r) {
		thinking = jsonx.Merge(thinking, `{"chat_template_kwargs":`+keep+"}")
	}
	WriteExtras(&w, string(thinking))
	if !extra.Get("tool_choice").Exists() {
		s.writeToolChoice(&w, r)
	}
	if r.Params.SerialCalls && len(r.Tools)+len(r.Added) > 0 {
		w.Open(`"parallel_tool_calls":false`)
	}
	places := s.places()
	s.Notices = append(s.Notices, places.Write(&r.Params, func(v jsonx.Value, path ...string) { w.Key(path[0]).Raw(v) })...)
	s.writeCacheSettings(&w, r)
	return w.Lit("}").Value(), err
}

// places returns where the plain settings go. The rules take out those that the model refuses.
func (p Profile) places() codec.Places {
	at := codec.Places{Temperature: []string{"temperature"}, TopP: []string{"top_p"}, User: []string{"user"}}
	if p.IsChat {
		at.TopK = []string{"top_k"}
		at.Seed = []string{cmp.Or(p.Renamed["seed"], "seed")}
		at.PresencePenalty = []string{"presence_penalty"}
		at.FrequencyPenalty = []string{"frequency_penalty"}
		at.StopSequences = []string{"stop"}
	}
	return at
}

// KeepsImport reports whether r comes from an imported body, which gains no setting unasked.
func (p Profile) KeepsImport(r *wire.Request) bool { return r.Params.Raw != "" }

// ContinuesStored reports whether a Responses body adds to a conversation that the provider holds.
func ContinuesStored(body jsonx.Value) bool {
	return body.Get("previous_response_id").Exists() || body.Get("conversation").Exists()
}

// advise reports settings that are valid and do not do what they seem to.
func (s *Settings) advise(v jsonx.Value, r *wire.Request) {
	if len(r.Tools) > 0 && s.ToolsNeedResponses() {
		s.Notice(wire.Repair, wire.Fallback, "tools", "%s is reported to take tools only in the Responses format", r.Model.ID)
	}
	if v.Get("prompt_cache_options", "mode") == `"implicit"` && endsPerRequest(r) {
		s.Notice(wire.Advice, wire.CacheMiss, "prompt_cache_options", "implicit mode pays to cache blocks that move; leave the mode out")
	}
	if choice := v.Get("tool_choice"); s.IgnoresToolChoice && choice.Exists() && choice != `"auto"` {
		s.Notice(wire.Advice, wire.Fallback, "tool_choice", "%s ignores it, so the model chooses for itself", s.Name)
	}
	for _, key := range [...]string{"previous_response_id", "conversation"} {
		if !s.IsChat && v.Get(key).Exists() {
			s.Notice(wire.Advice, wire.ServerState, key, "the provider puts the conversation that it holds before this request, "+
				"so any history that it already has is read and billed twice; it also keeps every injection, "+
				"even one meant for a single request, and nothing can revoke that; leave the field out and send the whole history")
		}
	}
}

// effort returns the model's nearest effort to the one asked for, or "" to send none.
func (s *Settings) effort(r *wire.Request) string {
	asked := codec.Effort(r.Params.Thinking)
	effort := cmp.Or(s.Efforts.Nearest(asked), asked)
	switch levels := strings.Fields(string(s.Efforts)); {
	case asked == "" || s.NoEffort:
		effort = ""
	case len(levels) > 0 && !slices.Contains(levels, effort) && !s.GPT.Known(): // a level that is not on OpenAI's scale
		effort = levels[len(levels)-1]
	}
	switch {
	case effort == "" && asked != "none" && asked != "":
		s.Notice(wire.Repair, wire.ParamChanged, "thinking", "%s takes no effort, so it was left out", r.Model.ID)
	case effort != "" && effort != asked:
		s.Notice(wire.Info, wire.ParamChanged, "thinking", "%s has no effort %q, so it gets %q", r.Model.ID, asked, effort)
	}
	return effort
}

// thinking returns an object of the members that ask for reasoning.
func (s *Settings) thinking(r *wire.Request) (jsonx.Value, error) {
	effort, asked := s.effort(r), r.Params.Thinking
	shows := r.Params.ShowThinking && effort != "none"
	if !s.IsChat {
		var v jsonx.Value = "{}"
		if effort != "" {
			v = v.With(jsonx.Quote(effort), "reasoning", "effort")
		}
		if shows && s.GPT.Efforts != "" { // other servers show their reasoning unasked
			v = v.With(`"auto"`, "reasoning", "summary")
		}
		return v, nil
	}
	if shows && s.HidesReasoning {
		s.Notice(wire.Advice, wire.Fallback, "thinking",
			"%s shows no reasoning in Chat Completions; use its provider's own format", r.Model.ID)
	}
	name, fields := "ThinkingOn", cmp.Or(s.ThinkingOn, `{"reasoning_effort":"$effort"}`)
	switch {
	case effort == "":
		return "", nil
	case s.ThinkingBudget != "" && asked.Budget > 0 && asked.Effort == "":
		fields = strings.ReplaceAll(s.ThinkingBudget, `"$budget"`, strconv.Itoa(asked.Budget))
	case s.ThinkingOff != "" && effort == "none":
		name = "ThinkingOff"
		fields = s.ThinkingOff
	}
	v, err := jsonx.ParseObject(strings.ReplaceAll(fields, `"$effort"`, string(jsonx.Quote(effort))))
	if err != nil {
		return "", fmt.Errorf("openai: %s of the dialect %q must be a JSON object: %w", name, s.Name, err)
	}
	return v, nil
}

// adviseOnTemplate reports what the weights' chat template does to the prompt,
// which the request does not show.
func (s *Settings) adviseOnTemplate(body jsonx.Value, r *wire.Request) {
	if s.Template.WithTools != "" && len(r.Tools) > 0 {
		s.Notice(wire.Advice, wire.Fallback, "tools", "the model's chat template %s; give the server another", s.Template.WithTools)
	}
	if !s.Template.DropsThinking && !s.Template.MovesTools {
		return
	}
	start, thinking := endedTurn(r.Messages)
	keep := jsonx.Value(s.Template.KeepThinking)
	const lost = "so the server reads the prompt again from here"
	switch {
	case s.Template.MovesTools && start >= 0 && len(r.Tools) > 0:
		s.Notice(wire.Advice, wire.TemplateRewrites, codec.Index("messages", start),
			"the model's chat template moves the tools to the newest user message, "+lost)
	case !s.Template.DropsThinking || thinking < 0:
	case keep == "":
		s.Notice(wire.Advice, wire.TemplateRewrites, codec.Index("messages", thinking),
			"the model's chat template drops earlier reasoning at a user message, "+lost)
	case !SetsSwitches(body, keep):
		s.Notice(wire.Advice, wire.TemplateRewrites, codec.Index("messages", thinking),
			"the model's chat template drops earlier reasoning at a user message, "+lost+"; set chat_template_kwargs to %s", keep)
	}
}

// SetsSwitches reports whether a body's chat_template_kwargs has all the members of want.
func SetsSwitches(body, want jsonx.Value) bool {
	for key, v := range want.Members() {
		if body.Get("chat_template_kwargs", key) != v {
			return false
		}
	}
	return true
}

// endedTurn finds the turn that a user message after the last reply has ended. It
// returns the index of the message that began that turn, and of the turn's first
// reply with thinking. Each is -1 if there is none.
func endedTurn(messages []wire.Message) (start, thinking int) {
	start, thinking = -1, -1
	ended, replied := false, false
	for i := len(messages) - 1; i >= 0 && start < 0; i-- {
		switch m := &messages[i]; {
		case m.Role == history.RoleAssistant && !ended:
			return -1, -1
		case m.Role == history.RoleAssistant:
			replied = true
			if len(m.Blocks) > 0 && m.Blocks[0].Kind == history.KindThinking {
				thinking = i
			}
		case m.Role != history.RoleUser || !slices.ContainsFunc(m.Blocks, standsAlone):
		case replied:
			start = i
		default:
			ended = true
		}
	}
	return start, thinking
}

// standsAlone reports whether a block of a user turn is sent in a user message, and not in a result.
func standsAlone(b wire.Block) bool { return b.Kind != history.KindResult && !b.Joined }
