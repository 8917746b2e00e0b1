package openai

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// responseCalls follows the calls of a Responses stream, to show them as they
// come, and to notice one that the server never finishes.
type responseCalls struct {
	calls []*responseCall
	// stray says that arguments came for a call that was not announced.
	stray bool
}

type responseCall struct {
	position int
	// index and itemID are what the server's deltas name it by.
	index    int
	itemID   jsonx.Value
	id, name string

	unshown  codec.Unshown
	shown    strings.Builder
	whole    string // the arguments, if an event gave them whole
	finished string // the arguments of the finished item
}

func isCallItem(item jsonx.Value) bool {
	kind := item.Get("type")
	return kind == `"function_call"` || kind == `"custom_tool_call"`
}

func callOf(item jsonx.Value) history.Block { return appendOutput(nil, item, false)[0] }

func (s *responseCalls) begin(event jsonx.Value) wire.CallDelta {
	item, index := event.Get("item"), event.Get("output_index").Int()
	if !isCallItem(item) {
		return wire.CallDelta{}
	}
	b := callOf(item)
	if slices.ContainsFunc(s.calls, func(c *responseCall) bool { return c.index == index && c.id == b.ID && c.name == b.Name }) {
		return wire.CallDelta{}
	}
	c := s.add(item, index)
	return wire.CallDelta{Index: c.position, ID: c.id, Name: c.name}
}

func (s *responseCalls) add(item jsonx.Value, index int) *responseCall {
	b := callOf(item)
	c := &responseCall{position: len(s.calls), index: index, itemID: item.Get("id"), id: b.ID, name: b.Name}
	s.calls = append(s.calls, c)
	return c
}

// newest returns the newest call that matches, or nil.
func (s *responseCalls) newest(matches func(*responseCall) bool) *responseCall {
	for _, c := range slices.Backward(s.calls) {
		if matches(c) {
			return c
		}
	}
	return nil
}

// extend takes in an event with some or all of a call's arguments.
func (s *responseCalls) extend(event jsonx.Value) wire.CallDelta {
	itemID, index := event.Get("item_id"), event.Get("output_index").Int()
	c := cmp.Or( // some gateways change an item's id in every event
		s.newest(func(c *responseCall) bool { return c.itemID == itemID && c.index == index }),
		s.newest(func(c *responseCall) bool { return c.itemID == itemID && itemID.Exists() }),
		s.newest(func(c *responseCall) bool { return c.index == index }),
	)
	s.stray = s.stray || c == nil
	if c == nil || c.finished != "" {
		return wire.CallDelta{}
	}
	c.whole = cmp.Or(textOf(event.Get("arguments")), c.whole)
	c.unshown.Text.Add(event.Get("delta"))
	return c.show(wire.CallDelta{}, c.unshown.Take(false).Text)
}

func (c *responseCall) show(delta wire.CallDelta, args string) wire.CallDelta {
	c.shown.WriteString(args)
	delta.Args = args
	if delta != (wire.CallDelta{}) {
		delta.Index = c.position
	}
	return delta
}

// finish returns what of a finished item has not been shown, if it is a call.
func (s *responseCalls) finish(item jsonx.Value, index int) wire.CallDelta {
	if !isCallItem(item) {
		return wire.CallDelta{}
	}
	b := callOf(s.withArguments(item, ""))
	if s.newest(func(c *responseCall) bool { return c.id == b.ID && c.name == b.Name && c.finished == b.Args }) != nil {
		return wire.CallDelta{}
	}
	var delta wire.CallDelta
	c := cmp.Or(
		s.newest(func(c *responseCall) bool { return c.finished == "" && c.id == b.ID && c.index == index }),
		s.newest(func(c *responseCall) bool { return c.id == b.ID && (c.finished == "" || index < 0) }),
		s.newest(func(c *responseCall) bool { return c.finished == "" && c.index == index }),
	)
	if c == nil {
		c = s.add(item, index)
		delta = wire.CallDelta{ID: b.ID, Name: b.Name}
	}
	c.id = b.ID
	c.name = b.Name
	c.finished = b.Args
	rest, extends := strings.CutPrefix(b.Args, c.shown.String())
	if !extends {
		rest = ""
	}
	return c.show(delta, rest)
}

// withArguments returns item. If it is a call that the server finished without
// its arguments, they are taken from the last snapshot's output, or from its events.
func (s *responseCalls) withArguments(item, output jsonx.Value) jsonx.Value {
	if item.Get("type") != `"function_call"` || !hollow(item.Get("arguments")) {
		return item
	}
	for _, other := range output.Items() {
		if other.Get("call_id") == item.Get("call_id") && !hollow(other.Get("arguments")) {
			return item.With(other.Get("arguments"), "arguments")
		}
	}
	id := callOf(item).ID
	if c := s.newest(func(c *responseCall) bool { return c.id == id }); c != nil && c.whole+c.shown.String() != "" {
		return item.With(jsonx.Quote(cmp.Or(c.whole, c.shown.String())), "arguments")
	}
	return item
}

// check returns an error if the stream began more calls than its output has.
func (s *responseCalls) check(items []jsonx.Value) error {
	finished := 0
	for _, item := range items {
		if isCallItem(item) {
			finished++
		}
	}
	if finished < len(s.calls) || finished == 0 && s.stray {
		return errors.New("the stream began a tool call and never finished it; ask for a whole reply")
	}
	return nil
}
