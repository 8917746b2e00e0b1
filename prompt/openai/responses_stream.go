package openai

import (
	"cmp"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/codec"
	"github.com/stet/stet/prompt/wire"
)

// NewAccumulator implements [wire.Streamer].
func (responses) NewAccumulator() wire.Accumulator { return new(responsesStream) }

// A responsesStream needs no deltas, since every item is sent whole when it is done.
type responsesStream struct {
	response jsonx.Value // the latest snapshot
	done     []doneItem
	ended    bool
}

type doneItem struct {
	index int
	item  jsonx.Value
}

func (s *responsesStream) Add(name string, data []byte) error {
	if isDone(data) {
		return nil
	}
	event, err := parseReply(data)
	if err != nil {
		return err
	}
	response := event.Get("response")
	if response.IsObject() {
		s.response = response
	}
	switch cmp.Or(event.Get("type").Str(), name) {
	case "response.output_item.done":
		if item := event.Get("item"); item.IsObject() {
			s.done = append(s.done, doneItem{event.Get("output_index").Int(), item})
		}
	case "response.completed", "response.incomplete", "response.done":
		s.ended = true
	case "response.failed":
		return cmp.Or[error](codec.Error(response), &wire.ProviderError{Message: "the response failed"})
	}
	return nil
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
