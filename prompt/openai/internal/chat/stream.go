package chat

import (
	"cmp"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

// NewAccumulator implements [wire.Streamer].
func (format) NewAccumulator() wire.Accumulator { return new(stream) }

// A stream rebuilds the message of a whole reply from its deltas.
type stream struct {
	message draft
	parts   []*draft // of content that comes as a list
	details []*draft
	calls   streamedCalls
	// open is the kind of block that the last delta added to.
	open history.Kind
	// body and choice hold the newest value of each member beside the deltas.
	body, choice draft
	id           string
	usage        jsonx.Value
	ended        bool

	unshown codec.Unshown
	// queue holds the pieces of calls that the last event added.
	queue []wire.CallDelta
}

func (s *stream) Add(_ string, data []byte) ([]wire.Delta, error) {
	s.queue = nil
	s.calls.event++
	err := s.add(data)
	if err == nil && s.ended {
		err = s.finishCalls()
	}
	return codec.Deltas(s.unshown.Take(s.ended), s.queue), err
}

func (s *stream) add(data []byte) error {
	if shared.IsDone(data) {
		s.ended = true
		return nil
	}
	chunk, err := shared.ParseReply(data)
	if err != nil {
		return err
	}
	s.id = cmp.Or(s.id, chunk.Get("id").Str())
	s.body.replace(chunk, "choices", "usage")
	for _, usage := range [...]jsonx.Value{chunk.Get("x_groq", "usage"), chunk.Get("usage")} {
		if !shared.Hollow(usage) {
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
		s.addChoice(choice)
	}
	return nil
}

func (s *stream) addChoice(choice jsonx.Value) {
	s.choice.replace(choice, "delta", "message", "logprobs")
	s.addDelta(choice.Get("delta"))
	if choice.Get("finish_reason").Str() == "" {
		return
	}
	s.ended = true
	// Some servers end with the whole message, and put nothing, or no calls, in deltas.
	switch whole := choice.Get("message"); {
	case s.open == "":
		s.addDelta(whole)
	case len(s.calls.calls) == 0 && !shared.Hollow(whole.Get("tool_calls")):
		s.addDelta(jsonx.Value("{}").With(whole.Get("tool_calls"), "tool_calls"))
	}
}

// finishCalls shows the rest of each call, unless one of them is in doubt.
func (s *stream) finishCalls() error {
	calls, err := s.calls.settle(s.wasCut())
	if err != nil {
		return err
	}
	for _, call := range calls {
		s.queue = append(s.queue, s.calls.show(call, true))
	}
	if legacy := s.message.get("function_call"); !shared.Hollow(legacy) && s.calls.shown == 0 {
		s.calls.shown++
		s.queue = append(s.queue, wire.CallDelta{ID: legacyCallID, Name: shared.ToolName(legacy), Args: shared.TextOf(legacy.Get("arguments"))})
	}
	return nil
}

func (s *stream) wasCut() bool {
	return !s.ended || stopOf(s.choice.value(), history.Message{}) != wire.StopEnd
}

func (s *stream) addDelta(delta jsonx.Value) {
	s.show(delta)
	for key, v := range delta.Members() {
		switch {
		case key == "tool_calls":
			for _, piece := range v.Items() {
				if call := s.calls.add(piece); call != nil {
					s.queue = append(s.queue, s.calls.show(call, false))
				}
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
	case !shared.Hollow(delta.Get("tool_calls")) || !shared.Hollow(delta.Get("function_call")):
		s.open = history.KindCall
	case content.IsArray() && len(s.parts) > 0 && isThinking(s.parts[len(s.parts)-1].get("type")):
		s.open = history.KindThinking
	case !shared.Hollow(content) || !shared.Hollow(delta.Get("refusal")) || !shared.Hollow(delta.Get("audio")):
		s.open = history.KindText
	case !shared.Hollow(delta.Get("reasoning")) || !shared.Hollow(delta.Get("reasoning_content")) ||
		!shared.Hollow(delta.Get("reasoning_details")):
		s.open = history.KindThinking
	}
}

// show notes what a delta gives to read.
func (s *stream) show(delta jsonx.Value) {
	text, thinking := &s.unshown.Text, &s.unshown.Thinking
	text.Add(delta.Get("content"))
	for _, part := range delta.Get("content").Items() {
		switch shared.ReadPart(part, "text").Kind {
		case history.KindText:
			text.Add(cmp.Or(part.Get("text"), part.Get("refusal"), part))
		case history.KindThinking:
			thinking.Add(part.Get("thinking"))
			for _, inner := range cmp.Or(part.Get("thinking"), part.Get("summary")).Items() {
				thinking.Add(inner.Get("text"))
			}
		}
	}
	text.Add(delta.Get("refusal"))
	text.Add(delta.Get("audio", "transcript"))

	// Servers repeat the same reasoning in up to three members.
	for _, key := range [...]string{"reasoning_content", "reasoning"} {
		if v := delta.Get(key); v.IsString() && !shared.Hollow(v) {
			thinking.Add(v)
			return
		}
	}
	for _, detail := range delta.Get("reasoning_details").Items() {
		thinking.Add(detail.Get("text"))
		thinking.Add(detail.Get("summary"))
	}
}

// addDetail continues the last reasoning detail, unless that detail is
// complete.
func (s *stream) addDetail(delta jsonx.Value) {
	if n := len(s.details); n > 0 {
		last := s.details[n-1]
		if last.get("type") == delta.Get("type") && last.get("index") == delta.Get("index") &&
			shared.Hollow(last.get("signature")) && delta.Get("data") == "" {
			last.add(delta)
			return
		}
	}
	s.details = append(s.details, new(draft).add(delta))
}

// addParts adds content that comes as lists and strings in turn, as Mistral's does.
func (s *stream) addParts(content jsonx.Value) {
	if earlier := s.message.get("content"); len(s.parts) == 0 && !shared.Hollow(earlier) {
		s.parts = append(s.parts, new(draft).add(`{"type":"text","text":`+earlier+"}"))
	}
	if content.Str() != "" {
		content = `[{"type":"text","text":` + content + "}]"
	}
	for _, part := range content.Items() {
		// An empty part would split the thinking in two, which Mistral does not take back.
		if !shared.Hollow(part.Without("type")) {
			s.parts = addPart(s.parts, part)
		}
	}
}

func addPart(parts []*draft, part jsonx.Value) []*draft {
	if n := len(parts); n > 0 && parts[n-1].get("type") == part.Get("type") && parts[n-1].takesMore() {
		parts[n-1].add(part)
		return parts
	}
	return append(parts, new(draft).add(part))
}

// takesMore reports whether d is a part that the next piece of its type continues.
func (d *draft) takesMore() bool {
	kind := d.get("type")
	return kind == `"text"` || isThinking(kind) || kind == `"summary_text"` && shared.Hollow(d.get("signature"))
}

// isThinking reports whether a type of part holds thinking, as Mistral's or Databricks's.
func isThinking(kind jsonx.Value) bool { return kind == `"thinking"` || kind == `"reasoning"` }

func (s *stream) Reply() wire.Reply {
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
	calls, doubt := s.calls.settle(s.wasCut())
	if len(calls) > 0 && doubt == nil {
		var list jsonx.Writer
		for _, call := range calls {
			list.Open(string(call.value()))
		}
		v = v.With("["+list.Value()+"]", "tool_calls")
	}
	reply := readResponse(s.body.value(), s.choice.value(), v, s.usage)
	reply.ID = s.id
	if !s.ended || doubt != nil {
		reply.Stop = wire.StopInterrupted
		reply.Message = s.completed(reply.Message, calls)
	}
	shared.WithholdCalls(&reply, false)
	return reply
}

// completed returns m less the blocks that the stream was still adding to. A
// call is whole once its arguments close, wherever it stands.
func (s *stream) completed(m history.Message, calls []*streamedCall) history.Message {
	var blocks []history.Block
	n := 0
	for _, b := range m.Blocks {
		whole := b.Kind != s.open
		switch {
		case b.Kind != history.KindCall:
		case shared.IsLegacyCall(b.Raw):
			whole = isObject(shared.TextOf(s.message.get("function_call").Get("arguments")))
		default:
			args := &calls[n].args
			n++
			whole = b.Name != "" && (isObject(args.text()) && !args.doubtful() || args.empty() && n < len(calls))
		}
		if whole {
			blocks = append(blocks, b)
		}
	}
	m.Blocks = blocks
	if len(m.Calls()) == 0 {
		m.Raw = ""
	}
	return m
}

// A draft is a JSON object that arrives in pieces. Its members keep the order
// in which they first came.
type draft struct{ members []*member }

// A member has one of its values set.
type member struct {
	key    string
	text   []byte // a string's contents so far, still escaped, so that a surrogate pair may be split
	object *draft
	list   []*draft
	whole  jsonx.Value
}

func (d *draft) add(piece jsonx.Value) *draft {
	for key, v := range piece.Members() {
		d.set(key, v)
	}
	return d
}

// replace takes the members of object whole, but for those named and those that say nothing.
func (d *draft) replace(object jsonx.Value, skip ...string) {
	for key, v := range object.Members() {
		if slices.Contains(skip, key) || shared.Hollow(v) {
			continue
		}
		if m := d.find(key); m != nil {
			m.whole = v
		} else {
			d.members = append(d.members, &member{key: key, whole: v})
		}
	}
}

func (d *draft) find(key string) *member {
	for _, m := range d.members {
		if m.key == key {
			return m
		}
	}
	return nil
}

func (d *draft) set(key string, v jsonx.Value) {
	if !v.Exists() {
		return
	}
	m := d.find(key)
	if m == nil {
		m = &member{key: key, whole: v}
		d.members = append(d.members, m)
	}
	switch {
	case v.IsString() && streamsText(key):
		m.text = append(m.text, v[1:len(v)-1]...)
		m.whole = ""
	case v.IsObject() && (shared.IsWrapper(key) || key == "audio"):
		if m.object == nil {
			m.object = new(draft)
		}
		m.object.add(v)
		m.whole = ""
	case v.IsArray() && (key == "thinking" || key == "summary" || key == "annotations"):
		for _, part := range v.Items() {
			m.list = addPart(m.list, part)
			m.whole = ""
		}
	case !shared.Hollow(v): // servers repeat ids and names, or blank them
		m.whole = v
	}
}

// streamsText reports whether the pieces of a string are joined. Any other is replaced.
func streamsText(key string) bool {
	switch key {
	case "content", "refusal", "reasoning", "reasoning_content", "text", "summary", "arguments", "input", "transcript":
		return true
	}
	return false
}

func (d *draft) get(key string) jsonx.Value {
	switch m := d.find(key); {
	case m == nil:
		return ""
	case m.whole != "":
		return m.whole
	case m.object != nil:
		return m.object.value()
	case m.list != nil:
		return listOf(m.list)
	default:
		return `"` + jsonx.Value(m.text) + `"`
	}
}

func (d *draft) value() jsonx.Value {
	var w jsonx.Writer
	w.Open("{")
	for _, m := range d.members {
		w.Key(m.key).Raw(d.get(m.key))
	}
	return w.Lit("}").Value()
}

func listOf(drafts []*draft) jsonx.Value {
	var w jsonx.Writer
	w.Open("[")
	for _, d := range drafts {
		w.Open(string(d.value()))
	}
	return w.Lit("]").Value()
}
