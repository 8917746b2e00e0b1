package anthropic_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt/wire"
)

const (
	opening = `{"type":"message_start","message":{"id":"m","content":[]}}`
	closing = `{"type":"message_delta","delta":{"stop_reason":"tool_use"}}` + "\n" + `{"type":"message_stop"}`
)

func startCall(index any, id string) string {
	const event = `{"type":"content_block_start","index":%v,"content_block":{"type":"tool_use","id":%q,"name":"t","input":{}}}`
	return fmt.Sprintf(event, index, id)
}

func startText(index int) string {
	return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{"type":"text","text":""}}`, index)
}

func args(index any, piece string) string {
	return fmt.Sprintf(`{"type":"content_block_delta","index":%v,"delta":{"type":"input_json_delta","partial_json":%q}}`, index, piece)
}

func text(index int, piece string) string {
	return fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"type":"text_delta","text":%q}}`, index, piece)
}

func stop(index any) string { return fmt.Sprintf(`{"type":"content_block_stop","index":%v}`, index) }

func events(list ...string) string { return strings.Join(list, "\n") }

func TestStreamsOfGateways(t *testing.T) {
	const x, y = `{"x":1}`, `{"y":2}`
	const both, failure = "a" + x + " b" + y, "an error"
	first := events(startCall(0, "a"), args(0, x), stop(0))
	for name, c := range map[string]struct{ stream, want string }{
		"one index for all":     {events(first, startCall(0, "b"), args(0, y), stop(0)), both},
		"and no stops":          {events(startCall(0, "a"), args(0, x), startCall(0, "b"), args(0, y)), both},
		"interleaved":           {events(startCall(0, "a"), startCall(1, "b"), args(1, y), args(0, x), stop(1), stop(0)), both},
		"out of order":          {events(startCall(7, "b"), args(7, y), stop(7), first), both},
		"quoted indexes":        {events(startCall(`"0"`, "a"), startCall(`"1"`, "b"), args(`"0"`, x), args(`"1"`, y)), both},
		"one id for two calls":  {events(first, startCall(1, "a"), args(1, y), stop(1)), "a" + x + " a" + y},
		"start twice":           {events(opening, startCall(0, "a"), first, stop(0)), "a" + x},
		"piece after the stop":  {events(startCall(0, "a"), stop(0), args(0, x)), "a" + x},
		"arguments resent":      {events(startCall(0, "a"), args(0, `{"x"`), args(0, `:1}`), args(0, x), stop(0)), "a" + x},
		"placeholder first":     {events(startCall(0, "a"), args(0, "{}"), args(0, x), stop(0)), "a" + x},
		"text with no stop":     {events(startText(0), text(0, "Hi"), first), "Hi a" + x},
		"calls on one index":    {events(startCall(0, "a"), startCall(0, "b"), args(0, x), args(0, y)), failure},
		"two calls' arguments":  {events(startCall(0, "a"), args(0, x), args(0, y), stop(0)), failure},
		"late second arguments": {events(first, args(0, y)), failure},
		"call resent":           {events(first, first), "a" + x},
		"resent and changed":    {events(first, startCall(0, "a"), args(0, y), stop(0)), failure},
		"under another index":   {events(first, startCall(1, "a"), args(1, x), stop(1)), failure},
		"text resent":           {strings.Repeat(events(startText(0), text(0, "Hi"), stop(0), ""), 2) + stop(0), failure},
		"retried":               {events(first, opening, startCall(0, "b"), args(0, x), stop(0)), failure},
		"a second reply":        {events(first, closing, opening), failure},
		"text into a call":      {events(startCall(0, "a"), text(0, "Hi"), stop(0)), failure},
		"arguments into text":   {events(startText(0), stop(0), startCall(1, "a"), args(0, x), stop(1)), failure},
	} {
		reply, err := accumulate(events(opening, c.stream, closing))
		var parts []string
		for _, b := range reply.Message.Blocks {
			parts = append(parts, b.Text+b.ID+b.Args)
		}
		got := strings.Join(parts, " ")
		if err != nil {
			got = failure
		}
		if got != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
	}
}

// Whichever event of a stream is sent twice, the calls are right or are not JSON, or there is an error.
func TestRepeatedEventNeverGivesAWrongCall(t *testing.T) {
	list := strings.Split(streamedReply, "\n")
	want := decode(t, wholeReply).Message.Calls()
	for from := range list {
		for to := from + 1; to <= len(list); to++ {
			reply, err := accumulate(events(slices.Concat(list[:to], list[from:])...))
			if err == nil && len(reply.Notices) == 0 && !cmp.Equal(want, reply.Message.Calls()) {
				t.Errorf("events %d to %d twice: got %+v", from, to, reply.Message.Calls())
			}
		}
	}
}

func TestCallDeltas(t *testing.T) {
	resumed := `{"type":"message_start","message":{"content":[{"type":"tool_use","id":"a","name":"t","input":{"x":1}},` +
		`{"type":"tool_use","id":"b","name":"t","input":{}}]}}`
	half := func(escape string) string { return strings.Replace(args(4, "?"), "?", escape, 1) }
	acc := format.(wire.Streamer).NewAccumulator()
	var got []wire.CallDelta
	for _, event := range []string{
		resumed, `{"type":"content_block_start","index":3,"content_block":` + search + `}`, args(3, "{}"), stop(3),
		startCall(4, "c"), args(4, ""), args(4, `{"y":"`), half(`\ud83d`), half(`\ude00`), args(4, `"}`), stop(4),
	} {
		deltas, err := acc.Add("", []byte(event))
		if err != nil {
			t.Fatal(err)
		}
		for _, delta := range deltas {
			got = append(got, delta.Call)
		}
	}
	want := []wire.CallDelta{
		{ID: "a", Name: "t", Args: `{"x":1}`}, {Index: 1, ID: "b", Name: "t"}, {Index: 1, Args: "{}"}, {Index: 2, ID: "c", Name: "t"},
		{Index: 2, Args: `{"y":"`}, {Index: 2, Args: "😀"}, {Index: 2, Args: `"}`},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEventsAsInvokeModelWrapsThem(t *testing.T) {
	var chunks []string
	for event := range strings.Lines(streamedReply) {
		chunks = append(chunks, `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(event))+`","p":"abc"}`)
	}
	got, err := accumulate(events(chunks...))
	if diff := cmp.Diff(decode(t, wholeReply), got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
