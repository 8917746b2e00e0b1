package typed_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/typed"
	"github.com/stet/stet/prompt/wire"
)

func Example() {
	const schema = `{"type":"object","required":["city"],"properties":{"city":{"type":"string"},"days":{"type":"integer"}}}`
	compiler, err := prompt.New(openai.Chat("gpt-5.4"), prompt.Output(schema))
	if err != nil {
		panic(err)
	}
	decoder, err := typed.NewDecoder(schema)
	if err != nil {
		panic(err)
	}

	req, err := compiler.Compile(prompt.Input{History: []history.Message{history.UserText("Plan a trip.")}})
	if err != nil {
		panic(err)
	}
	// OpenAI's strict mode gives null for an optional property.
	reply, err := req.Accept([]byte(`{"choices":[{"finish_reason":"stop","message":{"content":"{\"city\":\"Oslo\",\"days\":null}"}}]}`))
	if err != nil {
		panic(err)
	}
	trip := struct {
		City string
		Days int
	}{Days: 2}
	fmt.Println(decoder.Decode(reply, &trip), trip)
	// Output: <nil> {Oslo 2}
}

func decode(t *testing.T, schema string, stop wire.Stop, texts ...string) (string, error) {
	t.Helper()
	d, err := typed.NewDecoder(schema)
	if err != nil {
		t.Fatal(err)
	}
	reply := wire.Reply{Stop: stop}
	for _, text := range texts {
		reply.Message.Blocks = append(reply.Message.Blocks, history.Text(text))
	}
	var got json.RawMessage
	err = d.Decode(reply, &got)
	return string(got), err
}

func TestDecode(t *testing.T) {
	const (
		nested = `{"properties":{"a":{"type":"array","items":{"$ref":"#/$defs/n"}}},` +
			`"$defs":{"n":{"properties":{"gone":{"type":"string"},"kept":{"type":["string","null"]}}}}}`
		union = `{"anyOf":[{"properties":{"k":{"const":1},"x":{"type":"string"}}},{"properties":{"k":{"const":2}},"required":["x"]}]}`
	)
	for _, c := range []struct {
		schema string
		texts  []string
		want   string
	}{
		{nested, []string{`{"a":[{"gone":null,"kept":null}]}`}, `{"a":[{"kept":null}]}`},
		{union, []string{`{"wrapped_reply":{"k":1,"x":null}}`}, `{"k":1}`},
		{union, []string{`{"k":2,"x":null}`}, `{"k":2,"x":null}`},
		{`{"type":"array"}`, []string{`{"wrapped_reply":[1]}`}, `[1]`},
		{`{"type":"array"}`, []string{"Here:\r\n```json\r\n[\"```\"]\r\n```\r\n"}, "[\"```\"]"},
		{`{"type":"array"}`, []string{"I will search.", "[1]"}, `[1]`},
		{`{"type":"array"}`, []string{"[1,", "2]"}, `[1,2]`},
		{"\ufeff" + `{"items":{"type":"STRING","nullable":true,"pattern":"(?!x)"}}`, []string{`[null]`}, `[null]`},
	} {
		if got, err := decode(t, c.schema, wire.StopEnd, c.texts...); got != c.want || err != nil {
			t.Errorf("%q: got %s, %v; want %s", c.texts, got, err, c.want)
		}
	}
}

const city = `{"type":"object","properties":{"city":{"type":"string"}}}`

// fenced lets a test write a code fence as three apostrophes.
func fenced(text string) string { return strings.ReplaceAll(text, "'''", "```") }

func TestWhatModelsWriteAroundTheAnswer(t *testing.T) {
	const answer, draft = "{\"city\":\"Oslo ``` </think> }\"}", `{"city":"Rome"}`
	for _, text := range []string{
		"Sure! Here is {your} JSON [1]: ANSWER I hope that helps :-}",
		"'''JSON\nANSWER\n'''\nNote that DRAFT would fit too.",
		"'''jsonANSWER'''",
		"'''json\nANSWER",
		"ANSWER\n'''",
		"ANSWER}",
		"'''sh\nfind . -exec ls {} +\n'''\n'''json\nANSWER\n'''",
		"<think>\nMaybe\nDRAFT\nor {\"city\": \"\n</think>\n\n'''json\nANSWER\n'''",
		"<think>a</think><THINK>DRAFT</THINK>ANSWER",
		"The user wants\nDRAFT\nor {\"city\": \n</think>\nANSWER",
		"[THINK]DRAFT[/THINK]ANSWER",
		"<|channel|>analysis<|message|>DRAFT<|end|><|start|>assistant<|channel|>final<|message|>ANSWER<|return|>",
		"<answer>ANSWER</answer><|im_end|>",
		"ANSWER\nANSWER",
		"The schema:\n" + city + "\nThe answer:\nANSWER",
		"{\"city\": Oslo}\nSorry, I meant:\nANSWER",
		"See [the 5\" map. ANSWER",
		strconv.Quote(answer),
	} {
		text = strings.NewReplacer("ANSWER", answer, "DRAFT", draft).Replace(fenced(text))
		if got, err := decode(t, city, wire.StopEnd, text); !jsonx.Equal(jsonx.Value(got), answer) || err != nil {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"As [1] says:\n'''\n[2]\n'''": "[2]", "<think>\n3\n</think>4": "4", "See [1].\n'''json\n5\n'''": "5"} {
		if got, err := decode(t, `{}`, wire.StopEnd, fenced(text)); got != want || err != nil {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

func TestNoAnswerIsGuessed(t *testing.T) {
	for _, text := range []string{
		`{"city":"Oslo"}` + "\n" + `{"city":"Rome"}`,
		`<think>Perhaps {"city":"Rome"}`,
		`<think>Perhaps {"city":"Rome"}</think>I cannot say.`,
		`{"trip":{"city":"Rome"},}`,
		`Here: {"trips":[{"city":"Rome"},{"ci`,
		`{trip: {"city":"Rome"}}`,
		"For example:\n" + `{"city":"Rome"}` + "\nSo:\n" + `{"city":"Oslo",}`,
		strings.Repeat("[x", 1<<18),
	} {
		var mismatch *typed.MismatchError
		if got, err := decode(t, city, wire.StopEnd, text); !errors.As(err, &mismatch) {
			t.Errorf("%.80q: got %s, %v", text, got, err)
		}
	}
}

func TestMismatchNamesThePlace(t *testing.T) {
	const schema = `{"properties":{"stops":{"items":{"required":["n"],"properties":{"n":{"type":"integer","minimum":1}}}}}}`
	for text, want := range map[string]string{
		`{"stops":[{"n":1},{"n":0}]}`: "$.stops[1].n",
		`{"stops":[{"n":null}]}`:      "$.stops[0].n",
		`{"stops":[],"stops":[]}`:     "$.stops",
		`Sorry.`:                      "$",
	} {
		var mismatch *typed.MismatchError
		if _, err := decode(t, schema, wire.StopEnd, text); !errors.As(err, &mismatch) || mismatch.Path != want {
			t.Errorf("%s: got %v, want a mismatch at %s", text, err, want)
		}
	}
}

func TestUnfinishedReplies(t *testing.T) {
	for stop, text := range map[wire.Stop]string{
		wire.StopRefusal: "No.", wire.StopMaxTokens: "12", wire.StopInvalid: "{}", wire.StopPromptCut: "{}", wire.StopToolCalls: "", "filtered": "[",
	} {
		var stopped *typed.StopError
		if _, err := decode(t, `{}`, stop, text); !errors.As(err, &stopped) || stopped.Stop != stop || stopped.Text != text {
			t.Errorf("%s: got %v", stop, err)
		}
	}
}

func TestReferencesAreNeverLoaded(t *testing.T) {
	if _, err := typed.NewDecoder(`{"$ref":"other.json"}`); err == nil || !strings.Contains(err.Error(), "never loaded") {
		t.Errorf("got %v", err)
	}
}

func TestDecodeArgs(t *testing.T) {
	d, err := typed.NewDecoder(`{"type":"object","properties":{"days":{"type":"integer"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		`{"days":2}`: `{"days":2}`, `{"days":null}`: "{}", "": "{}",
		`{"days":"two"}`: "", `{"days":{"days":2}`: "", `[{"days":2}]`: "", `{"days":2}{"days":"x"}`: "",
	} {
		var got json.RawMessage
		err := d.DecodeArgs(history.Call("a", "plan", args), &got)
		if string(got) != want || errors.As(err, new(*typed.MismatchError)) != (want == "") {
			t.Errorf("%s: got %s, %v", args, got, err)
		}
	}
}

func TestASchemaThatLeadsInACircleIsAnError(t *testing.T) {
	reply := `{"text":"` + strings.Repeat("x", 20_000) + `"}`
	if got, err := decode(t, `{"$ref":"#"}`, wire.StopEnd, reply); err == nil {
		t.Errorf("decoded %.40s", got)
	}
}
