package openai

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// NewAccumulator implements [wire.Streamer].
func (responses) NewAccumulator() wire.Accumulator { return new(responsesStream) }

// A responsesStream needs deltas only to show them, since every item is sent
// whole when it is done.
type responsesStream struct {
	response jsonx.Value // the latest snapshot
	done     []doneItem
	ended    bool

	unshown        codec.Unshown
	text, thinking progress
}

type doneItem struct {
	index int
	item  jsonx.Value
}

func (s *responsesStream) Add(name string, data []byte) (wire.Delta, error) {
	if isDone(data) {
		return wire.Delta{}, nil
	}
	event, err := parseReply(data)
	if err != nil {
		return wire.Delta{}, err
	}
	response := event.Get("response")
	if response.IsObject() {
		s.response = response
	}
	switch cmp.Or(event.Get("type").Str(), name) {
	case "response.output_text.delta", "response.refusal.delta":
		s.unshown.Text.Add(event.Get("delta"))
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		s.unshown.Thinking.Add(event.Get("delta"))
	case "response.reasoning_summary_part.added":
		if event.Get("summary_index").Int() > 0 {
			s.unshown.Thinking.Add(`"\n\n"`)
		}
	case "response.output_item.done":
		if item := event.Get("item"); item.IsObject() {
			s.done = append(s.done, doneItem{event.Get("output_index").Int(), item})
			return s.catchUp(appendOutput(nil, item, false)), nil
		}
	case "response.completed", "response.incomplete", "response.done":
		s.ended = true
		s.text.whole, s.thinking.whole = nil, nil
		return s.catchUp(s.Reply().Message.Blocks), nil
	case "response.failed":
		return wire.Delta{}, cmp.Or[error](codec.Error(response), &wire.ProviderError{Message: "the response failed"})
	}
	delta := s.unshown.Take(false)
	return wire.Delta{Text: s.text.add(delta.Text), Thinking: s.thinking.add(delta.Thinking)}, nil
}

// catchUp takes in whole blocks, and returns what of them no delta has told.
func (s *responsesStream) catchUp(blocks []history.Block) wire.Delta {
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
	piece, p.blank = string(p.blank)+piece, nil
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

func (s *responsesStream) Reply() wire.Reply {
	var items []jsonx.Value
	for _, d := range slices.SortedStableFunc(slices.Values(s.done), func(a, b doneItem) int { return cmp.Compare(a.index, b.index) }) {
		items = append(items, d.item)
	}
	if !s.ended {
		reply := readResponse(s.response, items)
		reply.Stop = wire.StopInterrupted
		return reply
	}
	// The last snapshot may have items that were never announced as done. Of the
	// others, the announced form is the one whose encrypted content can be replayed.
	if output := s.response.Get("output"); output.Len() > len(items) {
		announced := make(map[jsonx.Value]jsonx.Value, len(items))
		for _, item := range items {
			announced[item.Get("id")] = item
		}
		delete(announced, "")
		items = nil
		for _, item := range output.Items() {
			items = append(items, cmp.Or(announced[item.Get("id")], item))
		}
	}
	return readResponse(s.response, items)
}
