package gemini

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt/wire"
)

// follow adds the chunks, and returns the reply with its calls as the deltas showed them.
func follow(chunks ...string) (wire.Reply, []wire.CallDelta, error) {
	acc := format{}.NewAccumulator()
	var calls []wire.CallDelta
	for _, data := range chunks {
		deltas, err := acc.Add("", []byte(data))
		if err != nil {
			return wire.Reply{}, nil, err
		}
		for _, delta := range deltas {
			if delta.Call.Name != "" {
				calls = append(calls, delta.Call)
			} else if delta.Call.Args != "" {
				calls[delta.Call.Index].Args += delta.Call.Args
			}
		}
	}
	return acc.Reply(), calls, nil
}

func TestStreamedCallsAreRightOrAnError(t *testing.T) {
	const (
		start  = `{"functionCall":{"name":"f","willContinue":true}}`
		end    = `{"functionCall":{}}`
		bare   = `{"functionCall":{"name":"f","args":{"n":1}}}`
		withID = `{"functionCall":{"id":"a","name":"f","args":{"n":1}}}`
		signed = `{"functionCall":{"name":"f","args":{"n":1}},"thoughtSignature":"c2ln"}`
	)
	arg := func(s string) string { return `{"functionCall":{"partialArgs":[` + s + `],"willContinue":true}}` }
	word := arg(`{"jsonPath":"$.s","stringValue":"ab"}`)
	for name, c := range map[string]struct {
		parts []string
		want  string
	}{
		"two in one chunk":     {[]string{withID + "," + bare}, `f{"n":1} f{"n":1}`},
		"two that are alike":   {[]string{bare, bare}, `f{"n":1} f{"n":1}`},
		"resent with its id":   {[]string{withID, withID}, `f{"n":1}`},
		"resent and signed":    {[]string{signed, signed}, `f{"n":1}`},
		"resent and changed":   {[]string{withID, strings.Replace(withID, "1", "2", 1)}, "error"},
		"start and end resent": {[]string{start, start, word, end, end}, `f{"s":"ab"}`},
		"value resent":         {[]string{start, word, word, end}, `f{"s":"ab"}`},
		"value changed":        {[]string{start, word, strings.Replace(word, "ab", "c", 1), end}, "error"},
		"no start":             {[]string{word, end}, "error"},
		"no end":               {[]string{start, word, start, end}, "error"},
		"another call inside":  {[]string{start, `{"functionCall":{"name":"g","args":{}}}`}, "error"},
		"no arguments":         {[]string{start, end}, `f{}`},
		"nested": {[]string{
			start,
			arg(`{"jsonPath":"$.a.s","stringValue":"<\"","willContinue":true}`),
			arg(`{"jsonPath":"$.a.s","stringValue":"é"},{"jsonPath":"$.a.l[0]","numberValue":1.0}`),
			arg(`{"jsonPath":"$.a.l[1].k","nullValue":"NULL_VALUE"},{"jsonPath":"$.z","stringValue":""}`),
			end, bare,
		}, `f{"a":{"s":"<\"é","l":[1.0,{"k":null}]},"z":""} f{"n":1}`},
	} {
		var chunks []string
		for _, parts := range c.parts {
			chunks = append(chunks, chunk(parts, ""))
		}
		reply, shown, err := follow(append(chunks, chunk("", "STOP"))...)
		var got []string
		var wantShown []wire.CallDelta
		for i, call := range reply.Message.Calls() {
			got = append(got, call.Name+call.Args)
			wantShown = append(wantShown, wire.CallDelta{Index: i, ID: call.ID, Name: call.Name, Args: call.Args})
		}
		if err != nil {
			got = []string{"error"}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
		if diff := cmp.Diff(wantShown, shown); diff != "" {
			t.Errorf("%s: the deltas differ from the reply:\n%s", name, diff)
		}
	}
}

func TestASecondReplyInAStreamIsAnError(t *testing.T) {
	first := chunk(`{"text":"a"}`, "")
	under := func(id string) string { return strings.Replace(first, `"r"`, `"`+id+`"`, 1) }
	if _, _, err := follow(first, first, under("s")); err == nil {
		t.Error("two replies are joined")
	}
	if _, _, err := follow(first, under("s"), under("t")); err != nil {
		t.Errorf("an id for each chunk: %v", err)
	}
}

func TestSourcesAndUsage(t *testing.T) {
	const (
		usage = `{"promptTokenCount":10,"toolUsePromptTokenCount":500,"candidatesTokenCount":3,"totalTokenCount":513}`
		ends  = `"finishReason":"STOP"}],"modelVersion":"gemini-4-neon","usageMetadata":` + usage + `}`
		want  = `"groundingMetadata":{"groundingChunks":[{"n":1},{"n":2}],"webSearchQueries":["a","","b"]},` +
			`"citationMetadata":{"citations":[{"n":1},{"n":2}]},"urlContextMetadata":{"urlMetadata":[{}]}`
	)
	streamed, _, err := follow(
		`{"candidates":[{"groundingMetadata":{"groundingChunks":[{"n":1}],"webSearchQueries":["a"]}}]}`,
		`{"candidates":[{"groundingMetadata":{},"citationMetadata":{"citations":[{"n":1}]}}]}`,
		`{"candidates":[{"groundingMetadata":{"groundingChunks":[{"n":2}],"webSearchQueries":["a","","b"]},`+
			`"citationMetadata":{"citations":[{"n":2}]},"urlContextMetadata":{"urlMetadata":[{}]},`+ends)
	if err != nil {
		t.Fatal(err)
	}
	wantUsage := wire.Usage{Input: 510, ServerToolInput: 500, Output: 3, WebSearches: 2, WebFetches: 1, Model: "gemini-4-neon", Raw: usage}
	for _, reply := range []wire.Reply{streamed, decode(t, `{"candidates":[{`+want+`,`+ends)} {
		if reply.Extra != "{"+want+"}" || reply.Usage != wantUsage {
			t.Errorf("got %s and %+v", reply.Extra, reply.Usage)
		}
	}
}

func TestAMalformedCallIsExplained(t *testing.T) {
	reply := decode(t, `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL","finishMessage":"print(f(1"}]}`)
	if reply.Extra != `{"finishMessage":"print(f(1"}` || len(reply.Notices) != 1 || !strings.Contains(reply.Notices[0].Detail, "print(f(1") {
		t.Errorf("got %+v", reply)
	}
}
