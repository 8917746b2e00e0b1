package openai

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// NewAccumulator implements [wire.Streamer].
func (chat) NewAccumulator() wire.Accumulator { return new(chatStream) }

// A chatStream rebuilds the message of a whole reply from its deltas.
type chatStream struct {
	message draft
	parts   []*draft // of content that comes as a list
	details []*draft
	calls   []*draft
	// open is the kind of block that the last delta added to.
	open       history.Kind
	id, finish string
	usage      jsonx.Value
	unshown    codec.Unshown
	ended      bool
}

// isDone reports whether an event is the marker that some servers end a stream with.
func isDone(data []byte) bool { return string(bytes.TrimSpace(data)) == "[DONE]" }

func (s *chatStream) Add(_ string, data []byte) (wire.Delta, error) {
	err := s.add(data)
	return s.unshown.Take(s.ended), err
}

func (s *chatStream) add(data []byte) error {
	if isDone(data) {
		s.ended = true
		return nil
	}
	chunk, err := parseReply(data)
	if err != nil {
		return err
	}
	s.id = cmp.Or(s.id, chunk.Get("id").Str())
	for _, usage := range [...]jsonx.Value{chunk.Get("x_groq", "usage"), chunk.Get("usage")} {
		if !hollow(usage) {
			s.usage = usage
		}
	}
	for _, choice := range chunk.Get("choices").Items() {
		if choice.Get("index").Int() != 0 {
			continue
		}
		if err := codec.Error(choice); err != nil {
			return err
		}
		s.addDelta(choice.Get("delta"))
		s.show(choice.Get("delta"))
		if reason := choice.Get("finish_reason").Str(); reason != "" {
			s.finish, s.ended = reason, true
		}
	}
	return nil
}

func (s *chatStream) addDelta(delta jsonx.Value) {
	for key, v := range delta.Members() {
		switch {
		case key == "tool_calls":
			for _, call := range v.Items() {
				s.addCall(call)
			}
		case key == "reasoning_details":
			for _, detail := range v.Items() {
				s.addDetail(detail)
			}
		case key == "content" && (v.IsArray() || len(s.parts) > 0):
			s.addParts(v)
		default:
			s.message.set(key, v)
		}
	}
	switch content := delta.Get("content"); {
	case !hollow(delta.Get("tool_calls")) || !hollow(delta.Get("function_call")):
		s.open = history.KindCall
	case content.IsArray() && len(s.parts) > 0 && s.parts[len(s.parts)-1].get("type") == `"thinking"`:
		s.open = history.KindThinking
	case !hollow(content) || !hollow(delta.Get("refusal")) || !hollow(delta.Get("audio")):
		s.open = history.KindText
	case !hollow(delta.Get("reasoning")) || !hollow(delta.Get("reasoning_content")) || !hollow(delta.Get("reasoning_details")):
		s.open = history.KindThinking
	}
}

// show notes what a delta gives to read.
func (s *chatStream) show(delta jsonx.Value) {
	text, thinking := &s.unshown.Text, &s.unshown.Thinking
	text.Add(delta.Get("content"))
	for _, part := range delta.Get("content").Items() {
		switch readPart(part, "text").Kind {
		case history.KindText:
			text.Add(cmp.Or(part.Get("text"), part.Get("refusal"), part))
		case history.KindThinking:
			thinking.Add(part.Get("thinking"))
			for _, inner := range part.Get("thinking").Items() {
				thinking.Add(inner.Get("text"))
			}
		}
	}
	text.Add(delta.Get("refusal"))
	text.Add(delta.Get("audio", "transcript"))

	// Servers repeat the same reasoning in up to three members.
	for _, key := range [...]string{"reasoning_content", "reasoning"} {
		if v := delta.Get(key); v.IsString() && !hollow(v) {
			thinking.Add(v)
			return
		}
	}
	for _, detail := range delta.Get("reasoning_details").Items() {
		thinking.Add(detail.Get("text"))
		thinking.Add(detail.Get("summary"))
	}
}

// addCall adds to the latest call with the delta's index. Some servers give
// every call the same index, or none, so a new id begins a new call too.
func (s *chatStream) addCall(delta jsonx.Value) {
	s.open = history.KindCall
	index, id := delta.Get("index"), delta.Get("id")
	for _, call := range slices.Backward(s.calls) {
		if index.Exists() && call.get("index") != index {
			continue
		}
		if known := call.get("id"); hollow(id) || hollow(known) || id == known {
			call.add(delta)
			return
		}
		break
	}
	s.calls = append(s.calls, new(draft).add(delta))
}

// addDetail continues the last reasoning detail, unless that is sealed.
func (s *chatStream) addDetail(delta jsonx.Value) {
	if n := len(s.details); n > 0 {
		last := s.details[n-1]
		if last.get("type") == delta.Get("type") && last.get("index") == delta.Get("index") &&
			hollow(last.get("signature")) && delta.Get("data") == "" {
			last.add(delta)
			return
		}
	}
	s.details = append(s.details, new(draft).add(delta))
}

// addParts adds content that comes as lists and strings in turn, as Mistral's does.
func (s *chatStream) addParts(content jsonx.Value) {
	if earlier := s.message.get("content"); len(s.parts) == 0 && !hollow(earlier) {
		s.parts = append(s.parts, new(draft).add(`{"type":"text","text":`+earlier+"}"))
	}
	if content.Str() != "" {
		content = `[{"type":"text","text":` + content + "}]"
	}
	for _, part := range content.Items() {
		s.parts = addPart(s.parts, part)
	}
}

func addPart(parts []*draft, part jsonx.Value) []*draft {
	kind := part.Get("type")
	if n := len(parts); n > 0 && parts[n-1].get("type") == kind && (kind == `"text"` || kind == `"thinking"`) {
		parts[n-1].add(part)
		return parts
	}
	return append(parts, new(draft).add(part))
}

func (s *chatStream) Reply() wire.Reply {
	v := s.message.value()
	if audio := v.Get("audio"); audio.IsObject() { // the host plays a streamed recording as it comes
		v = v.With(audio.Without("data"), "audio")
	}
	if len(s.parts) > 0 {
		v = v.With(listOf(s.parts), "content")
	}
	if len(s.details) > 0 {
		v = v.With(listOf(s.details), "reasoning_details")
	}
	if len(s.calls) > 0 {
		v = v.With(listOf(s.calls, "index"), "tool_calls")
	}
	reply := wire.Reply{Message: readChatReply(v), Usage: chatUsage(s.usage), ID: s.id}
	reply.Stop = chatStop(s.finish, reply.Message)
	if !s.ended {
		reply.Stop, reply.Message = wire.StopInterrupted, s.completed(reply.Message)
	}
	return reply
}

// completed returns m less the blocks that the stream was still adding to. A
// call is whole once its arguments close, wherever it stands.
func (s *chatStream) completed(m history.Message) history.Message {
	var blocks []history.Block
	call := 0
	for _, b := range m.Blocks {
		whole := b.Kind != s.open
		if b.Kind == history.KindCall {
			args := s.message.get("function_call").Get("arguments")
			if call < len(s.calls) {
				args = s.calls[call].get("function").Get("arguments")
			}
			call++
			_, err := jsonx.ParseObject(textOf(args))
			whole = err == nil || hollow(args) && call < len(s.calls)
		}
		if whole {
			blocks = append(blocks, b)
		}
	}
	if m.Blocks = blocks; len(m.Calls()) == 0 {
		m.Raw = ""
	}
	return m
}
