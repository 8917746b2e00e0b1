package openai

import (
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// chat is the Chat Completions format.
type chat struct{ profile }

// complete is all that a format can do.
type complete interface {
	wire.Format
	wire.Streamer
	wire.Importer
	wire.Checker
	wire.Marker
	wire.ToolAdapter
	wire.Catalog
}

var _, _ complete = chat{}, responses{}

const (
	chatName      = "openai-chat"
	plainChatCall = `{"id":null,"type":"function","function":{"name":null,"arguments":null}}`
	// legacyCall stands for a message's function_call member, which came before tool_calls.
	legacyCall   = `{"function_call":{"name":null,"arguments":null}}`
	legacyCallID = "function_call"
)

func isLegacyCall(raw string) bool { return strings.HasPrefix(raw, `{"function_call":`) }

func (chat) Name() string { return chatName }

// Model implements [wire.Catalog]. A dialect stays itself, whatever the id.
func (f chat) Model(id string) wire.Model {
	if f.server == "" {
		return Chat(id)
	}
	return chatModel(id, profile{server: f.server})
}

func (f chat) writer(dst []byte, model *wire.Model, ttl time.Duration) contentWriter {
	return contentWriter{Writer: jsonx.Writer{Buf: dst}, profile: f.profile, chat: true, lists: model.Cache.Markers > 0, ttl: ttl}
}

func (f chat) Envelope(r *wire.Request) (wire.Envelope, error) {
	s := settings{profile: f.profile, chat: true}
	w := f.writer(s.open(r), r.Model, r.Params.CacheTTL)
	keyed := f.cacheSettings(w.Value())
	f.writeTools(&w.Writer, r)
	w.Open(`"messages":[`)
	switch {
	case len(r.System) == 0:
	case f.noSystem:
		s.notice(wire.Info, wire.Fallback, "system", "the model takes no system message, so the system prompt is a user message")
		w.input("user", "", r.System)
	default:
		w.input("system", "", r.System)
	}
	if f.known() {
		s.noteReasoning(r)
	}
	return wire.Envelope{Before: w.Buf, After: []byte("]}"), Path: f.path("/chat/completions"), Notices: s.notices, Settings: keyed}, nil
}

// noteReasoning reports reasoning from a server that has no name of its own as
// an issuer. OpenAI's models take none in this format.
func (s *settings) noteReasoning(r *wire.Request) {
	for i := range r.Messages {
		if blocks := r.Messages[i].Blocks; len(blocks) > 0 && blocks[0].Kind == history.KindThinking {
			s.notice(wire.Info, wire.ThinkingDropped, "messages", "another server's reasoning is not sent to %s", r.Model.ID)
			return
		}
	}
}

func (f chat) AppendMessage(dst []byte, model *wire.Model, m *wire.Message) []byte {
	w := f.writer(dst, model, m.TTL)
	switch blocks := m.Blocks; m.Role {
	case history.RoleAssistant:
		w.chatReply(m)
	case history.RoleSystem:
		w.input("system", m.Raw, blocks)
	default:
		for ; len(blocks) > 0 && blocks[0].Kind == history.KindResult; blocks = blocks[1:] {
			w.chatResult(&blocks[0])
		}
		if len(blocks) > 0 {
			w.input("user", m.Raw, blocks)
		}
	}
	return w.Buf
}

func (w *contentWriter) chatResult(b *wire.Block) {
	if isLegacyCall(b.CallRaw) {
		w.Open(`{"role":"function","name":`).Str(b.Name).Open(`"content":"`).Chars(b.Text)
		for i := range b.Content {
			w.Chars("\n\n").Chars(b.Content[i].Text)
		}
		w.Lit(`"}`)
		return
	}
	w.Open(`{"role":"tool","tool_call_id":`).Str(b.ID)
	writeExtras(&w.Writer, b.Raw, "role", "tool_call_id", "content")
	w.Open(`"content":`)
	w.result(b)
	w.Lit("}")
}

func (w *contentWriter) chatReply(m *wire.Message) {
	w.Open(`{"role":"assistant","content":`)
	w.chatReplyContent(m)
	if !w.known() {
		w.chatReasoning(m)
	}
	calls := 0
	for i := range m.Blocks {
		b := &m.Blocks[i]
		if b.Kind != history.KindCall || isLegacyCall(b.Raw) {
			continue
		}
		if calls++; calls == 1 {
			w.Open(`"tool_calls":[`)
		}
		if b.Raw == "" {
			w.Open(`{"id":`).Str(b.ID).Lit(`,"type":"function","function":{"name":`).Str(b.Name).Lit(`,"arguments":`).Str(b.Args).Lit("}")
		} else {
			fill(w.Open("{"), jsonx.Value(b.Raw), b, "")
		}
		w.Lit("}")
	}
	if calls > 0 {
		w.Lit("]")
	}
	for i := range m.Blocks {
		if b := &m.Blocks[i]; b.Kind == history.KindCall && isLegacyCall(b.Raw) {
			fill(&w.Writer, legacyCall, b, "")
		}
	}
	// Strict servers refuse the members that only describe a reply. Mistral's
	// prefix flag is legal on the last message only.
	writeExtras(&w.Writer, m.Raw, "role", "content", "tool_calls", "prefix", "audio", "annotations", "provider_metadata", "executed_tools", "images")
	if id := jsonx.Value(m.Raw).Get("audio", "id"); id.IsString() {
		w.Open(`"audio":{"id":`).Raw(id).Lit("}")
	}
	w.Lit("}")
}

// isReasoningMember reports whether b is thinking that is spelled as members
// of the message. Mistral's is a part of the content.
func isReasoningMember(b *wire.Block) bool {
	return b.Kind == history.KindThinking && jsonx.Value(b.Raw).Get("type") == ""
}

func isAudioTranscript(b *wire.Block) bool { return b.Raw == audioTranscript }

func (w *contentWriter) chatReplyContent(m *wire.Message) {
	inContent := func(b *wire.Block) bool {
		return b.Kind != history.KindCall && !isReasoningMember(b) && (!isAudioTranscript(b) || !jsonx.Value(m.Raw).Get("audio", "id").IsString())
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
				w.part(&m.Blocks[i], false)
			}
		}
		w.Lit("]")
	}
}

func (w *contentWriter) chatReasoning(m *wire.Message) {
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
	fill(&w.Writer, jsonx.Value(all.Raw), &all, "")
	// DeepSeek documents the member as required on every reply of a request with tools.
	if w.server == deepSeek && jsonx.Value(all.Raw).Get("reasoning_content") == "" {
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

// path returns where the provider takes a request.
func (p profile) path(endpoint string) string {
	switch p.server {
	case deepSeek, perplexity:
		return endpoint
	case openRouter:
		return "/api/v1" + endpoint
	}
	return "/v1" + endpoint
}
