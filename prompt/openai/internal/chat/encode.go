// Package chat is the Chat Completions format.
package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

// format is the Chat Completions format.
type format struct{ shared.Profile }

var _ shared.Format = format{}

type (
	settings struct{ shared.Settings }
	writer   struct{ shared.ContentWriter }
)

const (
	plainCall = `{"id":null,"type":"function","function":{"name":null,"arguments":null}}`
	// legacyCall stands for a message's function_call member, which came before tool_calls.
	legacyCall   = `{"function_call":{"name":null,"arguments":null}}`
	legacyCallID = "function_call"
	// emptyContent is the Raw of most replies with calls, whose content is "" and not null.
	emptyContent = `{"content":""}`
)

// Model returns the target as a model of this format.
func Model(t *servers.Target) wire.Model {
	return t.Describe(format{shared.Profile{Target: t, IsChat: true}})
}

// Model implements [wire.Catalog].
func (f format) Model(id string) wire.Model { return Model(f.Sibling(id)) }

func (format) Name() string { return "openai-chat" }

func (f format) Envelope(r *wire.Request) (wire.Envelope, error) {
	s := settings{shared.Settings{Profile: f.Profile}}
	start, err := s.Open(r)
	if err != nil {
		return wire.Envelope{}, err
	}
	w := f.NewWriter(slices.Grow(start, codec.EnvelopeSize(r)), r.Model, r.Params.CacheTTL)
	keyed := f.cacheSettings(cacheread.TreeOf(w.Value() + "}"))
	f.writeTools(&w.Writer, r, "tools", false)
	f.writeTools(&w.Writer, r, "functions", true)
	w.Open(`"messages":[`)
	switch raw := f.ImportedSystem(r); {
	case len(r.System) == 0:
	case f.OpenAI && f.GPT.Has(gpt.NoSystem):
		s.Notice(wire.Info, wire.Fallback, "system", "the model takes no system message, so the system prompt is a user message")
		w.Input("user", "", r.System)
	default:
		s.noteMembers(raw, "system")
		w.Input("system", raw, r.System)
	}
	s.noteMessages(r)
	return wire.Envelope{Before: w.Buf, After: []byte("]}"), Path: f.Path, Notices: s.Notices, Settings: keyed}, nil
}

// noteMessages reports what AppendMessage changes for the server's sake. Of
// the changes to reasoning, it reports the first.
func (s *settings) noteMessages(r *wire.Request) {
	noted := false
	for i := range r.Messages {
		m := &r.Messages[i]
		if m.Raw != "" && m.Raw != emptyContent {
			s.noteMembers(m.Raw, codec.Index("messages", i))
		}
		if m.Role == history.RoleAssistant && len(m.Blocks) > 0 && !noted {
			noted = s.noteReasoning(m, i)
		}
	}
}

func (s *settings) noteMembers(raw, place string) {
	for key, v := range jsonx.Value(raw).Members() {
		switch {
		case s.RefusedInMessage(key):
			s.Notice(wire.Repair, wire.BlockDropped, place, "%s takes no %s in a message, so it was left out", s.Name, key)
		case key == "name" && s.OpenAI:
			if valid, changed := shared.ParticipantName(v); changed {
				s.Notice(wire.Info, wire.Renamed, place, "OpenAI refuses the name %s, so it is sent as %s", v, valid)
			}
		case key == "role" && v == `"developer"` && s.HostIsSystem:
			s.Notice(wire.Info, wire.Fallback, place, "the model knows the host as system, so the developer message is sent as that")
		}
	}
}

func (s *settings) noteReasoning(m *wire.Message, i int) (noted bool) {
	switch first := &m.Blocks[0]; {
	case s.OpenAI && isReasoningMember(first), first.Kind == history.KindThinking && hasAny(first.Raw, s.RefusedInMessages):
		s.Notice(wire.Info, wire.ThinkingDropped, "messages",
			"the server does not take the reasoning of messages[%d], so it was left out", i)
	case s.NeedsReasoning && !isReasoningMember(first) && slices.ContainsFunc(m.Blocks, shared.IsCall):
		s.Notice(wire.Info, wire.Fallback, "messages", "the server needs reasoning beside calls, so messages[%d] has an empty one", i)
	case s.SignsCalls && lacksSignature(m):
		s.Notice(wire.Info, wire.Fallback, "messages", "Gemini did not sign the calls of messages[%d], so its check is skipped", i)
	default:
		return false
	}
	return true
}

func hasAny(object string, keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return jsonx.Value(object).Get(key) != "" })
}

// lacksSignature reports whether m has calls, and Gemini's signature is not on the first.
func lacksSignature(m *wire.Message) bool {
	i := slices.IndexFunc(m.Blocks, shared.IsCall)
	return i >= 0 && !isSigned(m.Blocks[i].ID, m.Blocks[i].Raw, m.Raw)
}

// isSigned reports whether a call or its message has a signature, in any of the
// places where Google and the gateways to it put one.
func isSigned(id, call, message string) bool {
	return strings.Contains(id, "__thought__") || strings.Contains(call, "thought_signature") ||
		strings.Contains(message, "thought_signature") || strings.Contains(message, "reasoning_opaque")
}

func (f format) AppendMessage(dst []byte, model *wire.Model, m *wire.Message) []byte {
	w := writer{f.NewWriter(dst, model, m.TTL)}
	switch blocks := m.Blocks; m.Role {
	case history.RoleAssistant:
		w.reply(m)
	case history.RoleSystem:
		w.Input("system", m.Raw, blocks)
	default:
		for ; len(blocks) > 0 && blocks[0].Kind == history.KindResult; blocks = blocks[1:] {
			w.result(&blocks[0])
		}
		if len(blocks) > 0 {
			w.Input("user", m.Raw, blocks)
		}
	}
	return w.Buf
}

func (w *writer) result(b *wire.Block) {
	if shared.IsLegacyCall(b.CallRaw) {
		w.Open(`{"role":"function","name":`).Str(b.Name).Open(`"content":"`).Chars(b.Text)
		for i := range b.Content {
			w.Chars("\n\n").Chars(b.Content[i].Text)
		}
		w.Lit(`"}`)
		return
	}
	w.Open(`{"role":"tool","tool_call_id":`).Str(b.ID)
	shared.WriteExtras(&w.Writer, b.Raw, "role", "tool_call_id", "content")
	w.Open(`"content":`)
	w.Result(b)
	w.Lit("}")
}

func (w *writer) reply(m *wire.Message) {
	w.Open(`{"role":"assistant","content":`)
	w.replyContent(m)
	if !w.OpenAI {
		w.reasoning(m)
	}
	w.calls(m)
	// Strict servers refuse the members that only describe a reply. Mistral's
	// prefix flag is valid on the last message only.
	w.MessageExtras(m.Raw, "role", "content", "tool_calls", "prefix", "audio", "annotations",
		"provider_metadata", "executed_tools", "images")
	if id := jsonx.Value(m.Raw).Get("audio", "id"); id.IsString() {
		w.Open(`"audio":{"id":`).Raw(id).Lit("}")
	}
	w.Lit("}")
}

func (w *writer) calls(m *wire.Message) {
	opened := false
	for i := range m.Blocks {
		b := &m.Blocks[i]
		if b.Kind != history.KindCall || shared.IsLegacyCall(b.Raw) {
			continue
		}
		signs := !opened && w.SignsCalls && lacksSignature(m)
		if !opened {
			w.Open(`"tool_calls":[`)
			opened = true
		}
		switch {
		case signs:
			shared.Fill(w.Open("{"), jsonx.Value(cmp.Or(b.Raw, plainCall)), b, "extra_content")
			w.Open(`"extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
		case b.Raw == "" || w.OpenAI && jsonx.Value(b.Raw).Get("type").Str() == "": // a gateway may have left the type out
			w.Open(`{"id":`).Str(b.ID).Lit(`,"type":"function","function":{"name":`).Str(b.Name).Lit(`,"arguments":`).Str(b.Args).Lit("}")
		default:
			shared.Fill(w.Open("{"), jsonx.Value(b.Raw), b, "")
		}
		w.Lit("}")
	}
	if opened {
		w.Lit("]")
	}
	for i := range m.Blocks {
		if b := &m.Blocks[i]; b.Kind == history.KindCall && shared.IsLegacyCall(b.Raw) {
			shared.Fill(&w.Writer, legacyCall, b, "")
		}
	}
}

// isReasoningMember reports whether b is thinking that is written as members of
// the message. Mistral's thinking is a part of the content.
func isReasoningMember(b *wire.Block) bool {
	return b.Kind == history.KindThinking && jsonx.Value(b.Raw).Get("type") == ""
}

func (w *writer) replyContent(m *wire.Message) {
	recorded := jsonx.Value(m.Raw).Get("audio", "id").IsString()
	inContent := func(b *wire.Block) bool {
		return b.Kind != history.KindCall && !isReasoningMember(b) && (b.Raw != audioTranscript || !recorded)
	}
	var last *wire.Block
	parts := 0
	for i := range m.Blocks {
		if inContent(&m.Blocks[i]) {
			last = &m.Blocks[i]
			parts++
		}
	}
	switch {
	case parts == 0 && jsonx.Value(m.Raw).Get("content") == `""`:
		w.Lit(`""`)
	case parts == 0:
		w.Lit("null")
	case parts == 1 && last.Raw == "" && last.Media == nil:
		w.Str(last.Text)
	default:
		w.Lit("[")
		for i := range m.Blocks {
			if inContent(&m.Blocks[i]) {
				w.Part(&m.Blocks[i], false)
			}
		}
		w.Lit("]")
	}
}

func (w *writer) reasoning(m *wire.Message) {
	var all wire.Block
	for i := range m.Blocks {
		b := &m.Blocks[i]
		switch {
		case !isReasoningMember(b):
		case all.Raw == "":
			all = *b
		default: // replies were merged, and a member can be written only once
			all.Text += "\n\n" + b.Text
			all.Raw = string(mergeReasoning(jsonx.Value(all.Raw), jsonx.Value(b.Raw)))
		}
	}
	raw := jsonx.Value(all.Raw)
	if hasAny(all.Raw, w.RefusedInMessages) {
		raw = raw.Without(w.RefusedInMessages...)
	}
	shared.Fill(&w.Writer, raw, &all, "")
	needed := w.AllReasoning || w.NeedsReasoning && slices.ContainsFunc(m.Blocks, shared.IsCall)
	if needed && raw.Get("reasoning_content") == "" {
		w.Open(`"reasoning_content":""`)
	}
}

func mergeReasoning(first, second jsonx.Value) jsonx.Value {
	var details jsonx.Writer
	for _, raw := range [...]jsonx.Value{first, second} {
		for _, detail := range raw.Get("reasoning_details").Items() {
			details.Raw(detail)
		}
	}
	if len(details.Buf) == 0 {
		return jsonx.Merge(first, second)
	}
	return jsonx.Merge(first, second).With("["+details.Value()+"]", "reasoning_details")
}

// isLegacyTool reports whether t came from "functions", which came before "tools".
func isLegacyTool(t *history.Tool) bool {
	return t.Raw != "" && !t.Builtin && jsonx.Value(t.Raw).Get("function") == ""
}

// writeTools writes the member "tools", or "functions" if legacy, unless it would be empty.
func (f format) writeTools(w *jsonx.Writer, r *wire.Request, member string, legacy bool) {
	opened := false
	for i := range r.Tools {
		if isLegacyTool(&r.Tools[i]) != legacy {
			continue
		}
		if !opened {
			w.Key(member).Lit("[")
			opened = true
		}
		writeTool(w.Open("{"), &r.Tools[i])
		if r.MarkTools && f.Claude && i == len(r.Tools)-1 {
			f.WriteMarker(w, r.Params.CacheTTL)
		}
		w.Lit("}")
	}
	if opened {
		w.Lit("]")
	}
}

func writeTool(w *jsonx.Writer, t *history.Tool) {
	switch {
	case t.Builtin:
		shared.WriteExtras(w, t.Raw)
	case t.Raw == "":
		shared.WriteFunction(w.Lit(`"type":"function","function":{`), t, "")
		w.Lit("}")
	case isLegacyTool(t):
		shared.WriteFunction(w, t, t.Raw)
	default:
		w.Splice(jsonx.Value(t.Raw), func(key string, function jsonx.Value) bool {
			if key == "function" {
				shared.WriteFunction(w.Lit("{"), t, string(function))
				w.Lit("}")
			}
			return key == "function"
		})
	}
}
