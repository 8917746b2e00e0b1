package responses

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

// NewAccumulator implements [wire.Streamer].
func (format) NewAccumulator() wire.Accumulator { return new(stream) }

// A stream needs deltas mostly to show them, since every item is sent
// whole when it is done.
type stream struct {
	response jsonx.Value // the latest snapshot
	done     []doneItem
	calls    []*streamedCall
	// stray says that arguments came for a call that was not announced.
	stray bool
	// seen has a digest of each event that has a sequence number, to tell one that is sent again.
	seen  map[digest.Sum]bool
	ended bool

	unshown        codec.Unshown
	text, thinking progress
	// queue holds the pieces of calls that the last event added.
	queue []wire.CallDelta
}

type doneItem struct {
	index    int
	item, id jsonx.Value
}

func (s *stream) Add(name string, data []byte) ([]wire.Delta, error) {
	s.queue = nil
	if shared.IsDone(data) {
		return nil, nil
	}
	event, err := shared.ParseReply(data)
	if err != nil || s.isRepeat(event) {
		return nil, err
	}
	delta, err := s.add(cmp.Or(event.Get("type").Str(), name), event)
	return codec.Deltas(delta, s.queue), err
}

func (s *stream) isRepeat(event jsonx.Value) bool {
	if event.Get("sequence_number").Int() == 0 {
		return false
	}
	if s.seen == nil {
		s.seen = map[digest.Sum]bool{}
	}
	sum := digest.Of(string(event))
	repeat := s.seen[sum]
	s.seen[sum] = true
	return repeat
}

func (s *stream) add(kind string, event jsonx.Value) (wire.Delta, error) {
	response := event.Get("response")
	if response.IsObject() {
		s.response = response
	}
	switch kind {
	case "response.output_text.delta", "response.refusal.delta":
		s.unshown.Text.Add(event.Get("delta"))
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		s.unshown.Thinking.Add(event.Get("delta"))
	case "response.reasoning_summary_part.added":
		if event.Get("summary_index").Int() > 0 {
			s.unshown.Thinking.Add(`"\n\n"`)
		}
	case "response.output_item.added":
		s.begin(event.Get("item"), event.Get("output_index").Int())
	case "response.function_call_arguments.delta", "response.function_call_arguments.done":
		s.extend(event)
	case "response.output_item.done":
		return s.addItem(event), nil
	case "response.completed", "response.incomplete", "response.done":
		return s.end()
	case "response.failed":
		return wire.Delta{}, cmp.Or[error](codec.Error(response), &wire.ProviderError{Message: "the response failed"})
	}
	delta := s.unshown.Take(false)
	return wire.Delta{Text: s.text.add(delta.Text), Thinking: s.thinking.add(delta.Thinking)}, nil
}

// addItem takes in a finished item. One that comes again replaces itself.
func (s *stream) addItem(event jsonx.Value) wire.Delta {
	item := event.Get("item")
	d := doneItem{event.Get("output_index").Int(), item, cmp.Or(item.Get("call_id"), item.Get("id"))}
	if !item.IsObject() {
		return wire.Delta{}
	}
	if i := slices.IndexFunc(s.done, d.repeats); i >= 0 {
		s.done[i].item = d.item
		return wire.Delta{}
	}
	s.done = append(s.done, d)
	s.finish(d.item, d.index)
	return s.catchUp(appendOutput(nil, d.item, false))
}

func (d doneItem) repeats(earlier doneItem) bool {
	if !d.id.Exists() || d.id != earlier.id || d.item.Get("type") != earlier.item.Get("type") {
		return false
	}
	if isCallItem(d.item) { // some servers give all calls one id
		before := callOf(earlier.item)
		now := callOf(d.item)
		return now.Name == before.Name && (now.Args == before.Args || shared.Hollow(earlier.item.Get("arguments")) && d.index == earlier.index)
	}
	// Other words under the same id and index are a new message, or the earlier words would be lost.
	return d.item == earlier.item || d.index == earlier.index && strings.HasPrefix(d.text(), earlier.text())
}

func (d doneItem) text() string { return history.Assistant(appendOutput(nil, d.item, false)...).Text() }

func (s *stream) end() (wire.Delta, error) {
	s.ended = true
	items := s.items()
	if s.response.Get("status") != `"incomplete"` && s.lacksCall(items) {
		s.ended = false
		return wire.Delta{}, errors.New("the stream began a tool call and never finished it; ask for a whole reply")
	}
	for _, item := range items {
		s.finish(item, -1)
	}
	s.text.whole = nil
	s.thinking.whole = nil
	return s.catchUp(readResponse(s.response, items).Message.Blocks), nil
}

// catchUp takes in whole blocks, and returns what of them no delta has told.
func (s *stream) catchUp(blocks []history.Block) wire.Delta {
	for _, b := range blocks {
		switch b.Kind {
		case history.KindText:
			s.text.whole = append(s.text.whole, b.Text...)
		case history.KindThinking:
			s.thinking.whole = append(s.thinking.whole, b.Text...)
		}
	}
	s.unshown = codec.Unshown{}
	return wire.Delta{Text: s.text.rest(), Thinking: s.thinking.rest()}
}

// A progress compares what has been shown with what the whole items say.
type progress struct {
	shown, whole []byte
	// blank is white space that opens an item. It waits, since a message of
	// nothing else does not count as text.
	blank []byte
}

// add returns what can be shown now that piece has come.
func (p *progress) add(piece string) string {
	if len(p.shown) == len(p.whole) && strings.TrimSpace(piece) == "" {
		p.blank = append(p.blank, piece...)
		return ""
	}
	piece = string(p.blank) + piece
	p.blank = nil
	p.shown = append(p.shown, piece...)
	return piece
}

// rest returns what the whole items have beyond what has been shown.
func (p *progress) rest() string {
	p.blank = nil
	rest, ok := bytes.CutPrefix(p.whole, p.shown)
	if !ok {
		return ""
	}
	p.shown = append(p.shown, rest...)
	return string(rest)
}

func (s *stream) Reply() wire.Reply {
	items := s.items()
	reply := readResponse(s.response, items)
	if !s.ended {
		reply.Stop = wire.StopInterrupted
	}
	shared.WithholdCalls(&reply, s.lacksCall(items))
	return reply
}

// items returns the output so far.
func (s *stream) items() []jsonx.Value {
	var items []jsonx.Value
	for _, d := range slices.SortedStableFunc(slices.Values(s.done), func(a, b doneItem) int { return cmp.Compare(a.index, b.index) }) {
		items = append(items, d.item)
	}
	// The last snapshot may have items that were never announced as done. Of the
	// others, the announced form is the one whose encrypted content can be replayed.
	output := s.response.Get("output")
	if s.ended && output.Len() > len(items) {
		announced := make(map[jsonx.Value]jsonx.Value, len(items))
		for _, item := range items {
			if item.Get("id").Exists() && !isCallItem(item) {
				announced[item.Get("id")] = item
			}
		}
		items = nil
		for _, item := range output.Items() {
			items = append(items, cmp.Or(announced[item.Get("id")], item))
		}
	}
	for i, item := range items {
		items[i] = s.withArguments(item, output)
	}
	return items
}

// A streamedCall is followed to show it as it comes, and to notice if the server never finishes it.
type streamedCall struct {
	position int
	// index and itemID are what the server's deltas name it by.
	index    int
	itemID   jsonx.Value
	id, name string

	unshown  codec.Pending
	shown    strings.Builder
	whole    string // the arguments, if an event gave them whole
	finished string // the arguments of the finished item
}

func isCallItem(item jsonx.Value) bool { return payloads[item.Get("type").Str()] != "" }

func callOf(item jsonx.Value) history.Block { return appendOutput(nil, item, false)[0] }

// find returns the newest call that passes the first test that any passes, or nil.
func (s *stream) find(tests ...func(*streamedCall) bool) *streamedCall {
	for _, passes := range tests {
		for _, c := range slices.Backward(s.calls) {
			if passes(c) {
				return c
			}
		}
	}
	return nil
}

// begin announces an item that is a call, unless that has been done.
func (s *stream) begin(item jsonx.Value, index int) {
	if !isCallItem(item) {
		return
	}
	b := callOf(item)
	if s.find(func(c *streamedCall) bool { return c.index == index && c.id == b.ID && c.name == b.Name }) == nil {
		s.announce(b, item.Get("id"), index)
	}
}

func (s *stream) announce(b history.Block, itemID jsonx.Value, index int) *streamedCall {
	c := &streamedCall{position: len(s.calls), index: index, itemID: itemID, id: b.ID, name: b.Name}
	s.calls = append(s.calls, c)
	s.queue = append(s.queue, wire.CallDelta{Index: c.position, ID: c.id, Name: c.name})
	return c
}

func (s *stream) show(c *streamedCall, args string) {
	c.shown.WriteString(args)
	s.queue = append(s.queue, wire.CallDelta{Index: c.position, Args: args})
}

// extend takes in an event with some or all of a call's arguments.
func (s *stream) extend(event jsonx.Value) {
	itemID, index := event.Get("item_id"), event.Get("output_index").Int()
	c := s.find(
		func(c *streamedCall) bool { return c.itemID == itemID && c.index == index },
		func(c *streamedCall) bool { return c.itemID == itemID && itemID.Exists() },
		func(c *streamedCall) bool { return c.index == index }, // some gateways change an item's id in every event
	)
	s.stray = s.stray || c == nil
	if c != nil && c.finished == "" {
		c.whole = cmp.Or(shared.TextOf(event.Get("arguments")), c.whole)
		c.unshown.Add(event.Get("delta"))
		s.show(c, c.unshown.Take(false))
	}
}

// finish shows the rest of a finished item, if it is a call.
func (s *stream) finish(item jsonx.Value, index int) {
	if !isCallItem(item) {
		return
	}
	b := callOf(s.withArguments(item, ""))
	c := s.find(
		func(c *streamedCall) bool { return c.id == b.ID && c.name == b.Name && c.finished == b.Args },
		func(c *streamedCall) bool { return c.finished == "" && c.id == b.ID && c.index == index },
		func(c *streamedCall) bool { return c.id == b.ID && (c.finished == "" || index < 0) },
		func(c *streamedCall) bool { return c.finished == "" && c.index == index },
	)
	if c == nil {
		c = s.announce(b, item.Get("id"), index)
	}
	c.id, c.name, c.finished = b.ID, b.Name, b.Args
	if rest, extends := strings.CutPrefix(b.Args, c.shown.String()); extends {
		s.show(c, rest)
	}
}

// withArguments returns item. If it is a call that the server finished without
// its arguments, they are taken from the last snapshot's output, or from its events.
func (s *stream) withArguments(item, output jsonx.Value) jsonx.Value {
	if item.Get("type") != `"function_call"` || !shared.Hollow(item.Get("arguments")) {
		return item
	}
	for _, other := range output.Items() {
		if other.Get("call_id") == item.Get("call_id") && !shared.Hollow(other.Get("arguments")) {
			return item.With(other.Get("arguments"), "arguments")
		}
	}
	id := callOf(item).ID
	if c := s.find(func(c *streamedCall) bool { return c.id == id }); c != nil && c.whole+c.shown.String() != "" {
		return item.With(jsonx.Quote(cmp.Or(c.whole, c.shown.String())), "arguments")
	}
	return item
}

// lacksCall reports whether the stream began more calls than its output has.
func (s *stream) lacksCall(items []jsonx.Value) bool {
	finished := 0
	for _, item := range items {
		if isCallItem(item) {
			finished++
		}
	}
	return finished < len(s.calls) || finished == 0 && s.stray
}
