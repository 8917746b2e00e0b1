package openai_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// A call is what a model meant to call.
type call struct{ name, args string }

func jsonOf(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// assemble returns the calls of a stream's reply, and those that its deltas showed.
func assemble(model wire.Model, events []string) (calls, shown []call, err error) {
	acc := model.Format.(wire.Streamer).NewAccumulator()
	for _, event := range events {
		var deltas []wire.Delta
		if deltas, err = acc.Add("", []byte(event)); err != nil {
			break
		}
		for _, delta := range deltas {
			if piece := delta.Call; piece.ID != "" && piece.Index == len(shown) {
				shown = append(shown, call{piece.Name, piece.Args})
			} else if piece.Args != "" {
				shown[piece.Index].args += piece.Args
			}
		}
	}
	for _, b := range acc.Reply().Message.Calls() {
		calls = append(calls, call{b.Name, b.Args})
	}
	return calls, shown, err
}

func randomCalls(r *rand.Rand) []call {
	values := []string{`1`, `"A"`, `"}{\"a\":"`, `{"a":1}`, `{"a":{"a":2}}`, `[{"a":1},{"a":1}]`, `"é😀\\"`, `"aaaaaa"`}
	calls := make([]call, 1+r.IntN(4))
	for i := range calls {
		calls[i] = call{[]string{"read", "write"}[r.IntN(2)], `{"a":` + values[r.IntN(len(values))] + `}`}
		if r.IntN(8) == 0 {
			calls[i].args = "{}"
		}
	}
	return calls
}

func fragments(r *rand.Rand, text string) (pieces []string) {
	for runes := []rune(text); len(runes) > 0; {
		n := 1 + r.IntN(len(runes))
		pieces = append(pieces, string(runes[:n]))
		runes = runes[n:]
	}
	return pieces
}

// habits describe how a server streams calls.
type habits struct {
	Index  string // "own", "zero", "none", "from one" or "per piece"
	ID     string // "first", "every", "none", "shared" or "changing"
	Name   string // "first" or "every"
	Args   string // "pieces", "whole" or "cumulative"
	Resend string // "", "call", "arguments", "header" or "every event"
	// Header says that a call opens with a piece that has no arguments.
	Header      bool
	Interleaved bool
}

func randomHabits(r *rand.Rand) habits {
	pick := func(usual string, others ...string) string {
		if r.IntN(2) == 0 {
			return usual
		}
		return others[r.IntN(len(others))]
	}
	h := habits{
		Index:  pick("own", "zero", "none", "from one", "per piece"),
		ID:     pick("first", "every", "none", "shared", "changing"),
		Name:   pick("first", "every"),
		Args:   pick("pieces", "whole", "cumulative"),
		Resend: pick("", "call", "arguments", "header", "every event"),
		Header: r.IntN(2) == 0,
	}
	h.Interleaved = r.IntN(3) == 0 && (h.Index == "own" || h.Index == "from one" || h.ID == "every" && h.Index != "per piece")
	if h.Index == "per piece" && (h.Resend != "" || h.Name == "every") {
		h.ID = "every" // or else nothing at all would tell a repeat from a new call
	}
	if h.ID == "changing" && (h.Resend == "call" || h.Name == "every" && h.Resend != "every event") {
		h.Resend = "" // likewise
	}
	return h
}

func (h habits) stream(r *rand.Rand, calls []call) []string {
	queues := make([][]object, len(calls))
	count := 0
	for n, c := range calls {
		piece := func(args string, first bool) {
			count++
			function := object{"arguments": args}
			p := object{"function": function}
			if first || h.Name == "every" {
				function["name"] = c.name
			}
			if index, ok := map[string]int{"own": n, "zero": 0, "from one": n + 1, "per piece": count}[h.Index]; ok {
				p["index"] = index
			}
			switch {
			case h.ID == "changing":
				p["id"] = fmt.Sprint("p", count)
			case h.ID == "shared" && first:
				p["id"] = "call"
			case h.ID == "every" || h.ID == "first" && first:
				p["id"] = fmt.Sprint("c", n)
			}
			queues[n] = append(queues[n], p)
		}
		pieces := []string{c.args}
		if h.Args != "whole" {
			pieces = fragments(r, c.args)
		}
		for i := 1; h.Args == "cumulative" && i < len(pieces); i++ {
			pieces[i] = pieces[i-1] + pieces[i]
		}
		if h.Header {
			pieces = slices.Insert(pieces, 0, "")
		}
		for i, args := range pieces {
			piece(args, i == 0)
		}
		switch h.Resend {
		case "call", "arguments":
			piece(c.args, h.Resend == "call")
		case "header":
			piece("", h.ID != "changing")
		}
	}
	var events []string
	for started := 1; len(queues) > 0; {
		n := 0
		if h.Interleaved {
			n = r.IntN(min(started, len(queues)))
			started = max(started, n+2)
		}
		events = append(events, jsonOf(object{"choices": []object{{"delta": object{"tool_calls": queues[n][:1]}}}}))
		if h.Resend == "every event" {
			events = append(events, events[len(events)-1])
		}
		queues[n] = queues[n][1:]
		if len(queues[n]) == 0 {
			queues = slices.Delete(queues, n, n+1)
			started = max(started-1, 1)
		}
	}
	return append(events, `{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`, "[DONE]")
}

// plain reports whether the habits leave no room for doubt, so that an error would be wrong too.
func (h habits) plain() bool {
	ownIndex := h.Index == "own" || h.Index == "from one"
	ownID := h.ID == "first" || h.ID == "every"
	return ownID && h.Index != "per piece" && h.Resend != "every event" && (ownIndex || h.Name == "first") ||
		ownIndex && h.Name == "first" && h.Resend == "" && h.ID != "shared"
}

func TestChatCallsAreRightOrAnError(t *testing.T) {
	model := openai.Chat("")
	right, failures := 0, 0
	const streams = 3000
	for seed := range uint64(streams) {
		r := rand.New(rand.NewPCG(seed, 1))
		want, h := randomCalls(r), randomHabits(r)
		if h.ID == "shared" && h.Index != "own" && h.Index != "from one" {
			want = distinct(want) // equal calls under one id and index are a repeat
		}
		events := h.stream(r, want)
		got, shown, err := assemble(model, events)
		switch {
		case err != nil && len(got) == 0 && !h.plain():
		case err == nil && slices.Equal(got, want) && slices.Equal(shown, want):
			right++
		default:
			t.Errorf("seed %d, %+v:\n got %v, %v\nshown %v\nwant %v\n%s", seed, h, got, err, shown, want, strings.Join(events, "\n"))
			failures++
		}
		if failures == 3 {
			t.FailNow()
		}
	}
	t.Logf("%d of %d streams were assembled, and the rest gave errors", right, streams)
}

// distinct keeps the first call of each tool that has arguments, and any later call that differs.
func distinct(calls []call) (kept []call) {
	for _, c := range calls {
		if c.args != "{}" && !slices.Contains(kept, c) {
			kept = append(kept, c)
		}
	}
	return append(kept, call{"last", `{"a":0}`})
}

func TestChatStreamOddities(t *testing.T) {
	const finish = `{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`
	pieces := func(each ...string) (events []string) {
		for _, piece := range each {
			events = append(events, `{"choices":[{"delta":{"tool_calls":[`+piece+`]}}]}`)
		}
		return append(events, finish)
	}
	const head = `{"index":0,"id":"a","function":{"name":"f","arguments":`
	one := []call{{"f", `{"a":1}`}}
	for name, c := range map[string]struct {
		events []string
		want   []call // nil for an error
	}{
		"a placeholder first":    {pieces(head+`"{}"}}`, `{"index":0,"function":{"arguments":"{\"a\":1}"}}`), one},
		"an empty object last":   {pieces(head+`"{\"a\":1}"}}`, `{"index":0,"function":{"arguments":"{}"}}`), one},
		"arguments as an object": {pieces(head + `{"a":1}}}`), one},
		"the name last":          {pieces(`{"index":0,"id":"a","function":{"arguments":"{\"a\":1}"}}`, `{"index":0,"function":{"name":"f"}}`), one},
		"a name in pieces":       {pieces(head+`""}}`, `{"index":0,"function":{"name":"g","arguments":"{}"}}`), []call{{"fg", "{}"}}},
		"half, then all":         {pieces(head+`"{\"a\""}}`, head+`"{\"a\":1}"}}`), one},
		"equal calls in one event": {pieces(`{"function":{"name":"f","arguments":"{}"}},{"function":{"name":"f","arguments":"{}"}}`),
			[]call{{"f", "{}"}, {"f", "{}"}}},
		"only a whole message":     {[]string{`{"choices":[{"message":{"tool_calls":[` + head + `"{\"a\":1}"}}]},"finish_reason":"stop"}]}`}, one},
		"the model's own bad JSON": {pieces(head+`"{\"a\":"}}`, `{"index":0,"function":{"arguments":"x}"}}`), []call{{"f", `{"a":x}`}}},
		"two sets of arguments":    {pieces(head+`"{\"a\":1}"}}`, `{"index":0,"function":{"arguments":"{\"a\":2}"}}`), nil},
		"no name":                  {pieces(`{"index":0,"id":"a","function":{"arguments":"{}"}}`), nil},
	} {
		got, _, err := assemble(openai.Chat(""), c.events)
		if !slices.Equal(got, c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestResponsesCallsAreRightOrAnError(t *testing.T) {
	model := openai.Responses("")
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 2))
		want := randomCalls(r)
		sometimes := func() bool { return r.IntN(4) == 0 }
		zeroIndex, changingIDs, repeats, noAdded := sometimes(), sometimes(), sometimes(), sometimes()
		noDone, emptyDone, noOutput := sometimes(), sometimes() && !noAdded, sometimes()
		var events []string
		emit := func(event object) {
			event["sequence_number"] = len(events) + 1
			events = append(events, jsonOf(event))
			if repeats {
				events = append(events, jsonOf(event))
			}
		}
		output := []object{}
		for n, c := range want {
			index := map[bool]int{false: n}[zeroIndex]
			id := func() string { return fmt.Sprint("fc_", map[bool]int{false: n, true: 100 + len(events)}[changingIDs]) }
			item := func(args string) object {
				return object{"type": "function_call", "id": id(), "call_id": fmt.Sprint("c", n), "name": c.name, "arguments": args}
			}
			if !noAdded {
				emit(object{"type": "response.output_item.added", "output_index": index, "item": item("")})
			}
			for _, piece := range fragments(r, c.args) {
				emit(object{"type": "response.function_call_arguments.delta", "output_index": index, "item_id": id(), "delta": piece})
			}
			for range map[bool]int{false: 1 + r.IntN(2)}[noDone] {
				emit(object{"type": "response.output_item.done", "output_index": index, "item": item(map[bool]string{false: c.args}[emptyDone])})
			}
			if !noOutput {
				output = append(output, item(c.args))
			}
		}
		emit(object{"type": "response.completed", "response": object{"status": "completed", "output": output}})

		got, shown, err := assemble(model, events)
		if noDone && noOutput {
			want = nil
		}
		if !slices.Equal(got, want) || (err != nil) != (want == nil) || err == nil && !slices.Equal(shown, want) {
			t.Fatalf("seed %d: got %v, %v\nshown %v\nwant %v\n%s", seed, got, err, shown, want, strings.Join(events, "\n"))
		}
	}
}
