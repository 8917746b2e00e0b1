package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

// NewAccumulator implements [wire.Streamer].
func (format) NewAccumulator() wire.Accumulator {
	return &stream{calls: streamedCalls{byID: map[jsonx.Value]*streamedCall{}, byIndex: map[jsonx.Value]*streamedCall{}}}
}

// A stream rebuilds the message of a whole reply from its deltas.
type stream struct {
	deltas []jsonx.Value
	calls  streamedCalls
	legacy bool // a delta has had function_call, which came before tool_calls
	// body and choice hold the newest value of each member beside the deltas.
	body, choice jsonx.Value
	id           string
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
	if s.id == "" {
		s.id = chunk.Get("id").Str()
	}
	s.body = updated(s.body, chunk, "id", "object", "created", "choices", "obfuscation")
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

// updated returns object with the members of newer, but for those named and those that say nothing.
func updated(object, newer jsonx.Value, skip ...string) jsonx.Value {
	for key, v := range newer.Members() {
		if !slices.Contains(skip, key) && !shared.Hollow(v) && object.Get(key) != v {
			object = object.With(v, key)
		}
	}
	return object
}

func (s *stream) addChoice(choice jsonx.Value) {
	s.choice = updated(s.choice, choice, "delta", "message", "logprobs")
	s.addDelta(choice.Get("delta"))
	if choice.Get("finish_reason").Str() == "" {
		return
	}
	s.ended = true
	// Some servers end with the whole message, and put nothing, or no calls, in deltas.
	switch whole := choice.Get("message"); {
	case s.open() == "":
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
	if s.calls.shown == 0 && s.legacy {
		s.calls.shown++
		legacy := join(s.deltas).Get("function_call")
		s.queue = append(s.queue, wire.CallDelta{ID: legacyCallID, Name: shared.ToolName(legacy), Args: shared.TextOf(legacy.Get("arguments"))})
	}
	return nil
}

func (s *stream) wasCut() bool {
	return !s.ended || stopOf(s.choice, history.Message{}) != wire.StopEnd
}

func (s *stream) addDelta(delta jsonx.Value) {
	s.deltas = append(s.deltas, jsonx.Value(strings.Clone(string(delta)))) // so that the rest of the event can be freed
	s.show(delta)
	s.legacy = s.legacy || !shared.Hollow(delta.Get("function_call"))
	for _, piece := range delta.Get("tool_calls").Items() {
		if call := s.calls.add(piece); call != nil {
			s.queue = append(s.queue, s.calls.show(call, false))
		}
	}
}

// open returns the kind of block that the stream last added to.
func (s *stream) open() history.Kind {
	for _, delta := range slices.Backward(s.deltas) {
		if blocks := readReply(delta).Blocks; len(blocks) > 0 {
			return blocks[len(blocks)-1].Kind
		}
	}
	return ""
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

func (s *stream) Reply() wire.Reply {
	v := join(s.deltas).Without("tool_calls")
	if audio := v.Get("audio"); audio.IsObject() { // the host plays a streamed recording as it comes
		v = v.With(audio.Without("data"), "audio")
	}
	calls, doubt := s.calls.settle(s.wasCut())
	interrupted := !s.ended || doubt != nil
	var list jsonx.Writer
	for i, call := range calls {
		if doubt == nil && (!interrupted || call.isWhole()) {
			list.Open(string(call.value(i)))
		}
	}
	reply := readResponse(s.body, s.choice, v.With("["+list.Value()+"]", "tool_calls"))
	reply.ID = s.id
	if m := &reply.Message; interrupted {
		reply.Stop = wire.StopInterrupted
		open := s.open()
		m.Blocks = slices.DeleteFunc(m.Blocks, func(b history.Block) bool {
			if shared.IsLegacyCall(b.Raw) {
				return !isObject(shared.TextOf(v.Get("function_call", "arguments")))
			}
			return b.Kind == open && open != history.KindCall
		})
		if len(m.Calls()) == 0 {
			m.Raw = ""
		}
	}
	shared.WithholdCalls(&reply, false)
	return reply
}

// join returns the object that some pieces add up to. Its members keep the order in
// which they first came.
func join(pieces []jsonx.Value) jsonx.Value {
	var keys []string
	values := map[string][]jsonx.Value{}
	for _, piece := range pieces {
		for key, v := range piece.Members() {
			if !v.Exists() {
				continue
			}
			if values[key] == nil {
				keys = append(keys, key)
			}
			values[key] = append(values[key], v)
		}
	}
	var w jsonx.Writer
	w.Open("{")
	for _, key := range keys {
		w.Key(key).Raw(joinMember(key, values[key]))
	}
	return w.Lit("}").Value()
}

// These members come in pieces. Any other is replaced by its newest value.
var (
	streamedLists = []string{"content", "thinking", "summary", "annotations", "reasoning_details"}
	streamedTexts = []string{"content", "thinking", "refusal", "reasoning", "reasoning_content", "text", "summary", "arguments", "transcript"}
)

func joinMember(key string, values []jsonx.Value) jsonx.Value {
	newest := values[0]
	for _, v := range values {
		if !shared.Hollow(v) { // servers repeat ids and names, or blank them
			newest = v
		}
	}
	isList := func(v jsonx.Value) bool { return v.Index(0) != "" }
	switch {
	case slices.Contains(streamedLists, key) && slices.ContainsFunc(values, isList):
		return joinLists(values)
	case slices.Contains(streamedTexts, key) && newest.IsString():
		var text strings.Builder // still escaped, since a piece may end inside a surrogate pair
		for _, v := range values {
			if v.IsString() {
				text.WriteString(contents(v))
			}
		}
		return jsonx.Value(`"` + text.String() + `"`)
	case newest.IsObject() && (shared.IsWrapper(key) || key == "audio"):
		return join(values)
	}
	return newest
}

// joinLists joins lists of parts, or of reasoning details. Mistral sends lists and strings in turn.
func joinLists(lists []jsonx.Value) jsonx.Value {
	var runs [][]jsonx.Value // each has the pieces of one part
	for _, list := range lists {
		if list.IsString() {
			list = `[{"type":"text","text":` + list + "}]"
		}
		for _, piece := range list.Items() {
			switch last := len(runs) - 1; {
			case shared.Hollow(piece.Without("type")): // it would split the thinking in two, which Mistral does not take back
			case last >= 0 && continues(runs[last][len(runs[last])-1], piece):
				runs[last] = append(runs[last], piece)
			default:
				runs = append(runs, []jsonx.Value{piece})
			}
		}
	}
	var w jsonx.Writer
	for _, run := range runs {
		w.Raw(join(run))
	}
	return "[" + w.Value() + "]"
}

// continues reports whether two pieces are of one part. A signature ends a part.
func continues(last, next jsonx.Value) bool {
	kind := next.Get("type").Str()
	isText := kind == "text" || kind == "summary_text" || kind == "thinking" || strings.HasPrefix(kind, "reasoning")
	return isText && next.Get("data") == "" && shared.Hollow(last.Get("signature")) &&
		kind == last.Get("type").Str() && next.Get("index") == last.Get("index")
}
