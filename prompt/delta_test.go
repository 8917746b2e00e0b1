package prompt_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// showStream returns the deltas of a stream, and checks that they add up to its reply.
func showStream(t *testing.T, name string, model wire.Model, events []byte) (deltas []wire.Delta, err error) {
	t.Helper()
	c, err := prompt.New(model, prompt.Stream())
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hello")}})
	if err != nil {
		t.Fatal(err)
	}
	var text, thinking, thought strings.Builder
	reply, err := req.AcceptStream(bytes.NewReader(events), func(d wire.Delta) {
		deltas = append(deltas, d)
		text.WriteString(d.Text)
		thinking.WriteString(d.Thinking)
	})
	for _, b := range reply.Message.Blocks {
		if b.Kind == history.KindThinking {
			thought.WriteString(b.Text)
		}
	}
	if slices.Contains(deltas, wire.Delta{}) {
		t.Errorf("%s: an empty delta was shown", name)
	}
	if err == nil && text.String() != reply.Message.Text() {
		t.Errorf("%s: showed the text %q, want %q", name, &text, reply.Message.Text())
	}
	if err == nil && thinking.String() != thought.String() {
		t.Errorf("%s: showed the thinking %q, want %q", name, &thinking, &thought)
	}
	return deltas, err
}

func TestDeltasOfRecordedStreamsAddUp(t *testing.T) {
	for _, model := range []wire.Model{anthropic.Model("m"), bedrock.Model("m"), gemini.Model("m"), openai.Responses("m"), openai.Chat("m")} {
		finished, failed, inPieces := 0, 0, 0
		for _, e := range slices.Concat(traffic.Load(t, model.Format.Name())...) {
			if len(e.Events) == 0 {
				continue
			}
			deltas, err := showStream(t, e.Name, model, e.Events)
			if err != nil {
				failed++
				continue
			}
			if finished++; len(deltas) > 2 {
				inPieces++
			}
		}
		t.Logf("%s: %d streams finished, %d of them in pieces; %d failed", model.Format.Name(), finished, inPieces, failed)
		if inPieces == 0 || failed*10 > finished {
			t.Errorf("%s: too few streams were compared", model.Format.Name())
		}
	}
}

func TestDeltas(t *testing.T) {
	data := func(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }
	chat := func(delta string) string { return `{"choices":[{"delta":` + delta + `}]}` }
	piece := func(text string) string { return `{"type":"response.output_text.delta","delta":"` + text + `"}` }
	item := func(text string) string {
		return `{"type":"message","id":"m","content":[{"type":"output_text","text":"` + text + `"}]}`
	}
	done := func(text string) string { return `{"type":"response.output_item.done","item":` + item(text) + `}` }
	const completed = `{"type":"response.completed","response":{}}`
	for name, c := range map[string]struct {
		model  wire.Model
		events string
		want   []wire.Delta
	}{
		"a character in two events": {
			openai.Chat("m"), data(chat(`{"content":"a\uD83D"}`), chat(`{"content":"\ude00"}`), "[DONE]"),
			[]wire.Delta{{Text: "a"}, {Text: "😀"}},
		},
		"text that looks like half a character": {
			openai.Chat("m"), data(chat(`{"content":"\\ud83d"}`), chat(`{"content":"!"}`), "[DONE]"),
			[]wire.Delta{{Text: `\ud83d`}, {Text: "!"}},
		},
		"repeated reasoning, and a refusal": {
			openai.Chat("m"), data(chat(`{"reasoning":"Hm.","reasoning_details":[{"text":"Hm."}]}`), chat(`{"refusal":"No."}`), "[DONE]"),
			[]wire.Delta{{Thinking: "Hm."}, {Text: "No."}},
		},
		"a whole reply in place of a stream": {
			openai.Chat("m"), `{"choices":[{"message":{"content":"Hi.","reasoning":"Hm."}}]}`,
			[]wire.Delta{{Text: "Hi.", Thinking: "Hm."}},
		},
		"a block that starts with text": {
			anthropic.Model("m"), data(`{"type":"content_block_start","content_block":{"type":"text","text":"H"}}`,
				`{"type":"content_block_delta","delta":{"type":"text_delta","text":"i."}}`, `{"type":"message_stop"}`),
			[]wire.Delta{{Text: "H"}, {Text: "i."}},
		},
		"an item without deltas": {
			openai.Responses("m"), data(done("One."), piece(" "), piece("Tw"), done(" Two."), completed),
			[]wire.Delta{{Text: "One."}, {Text: " Tw"}, {Text: "o."}},
		},
		"an item only in the last snapshot": {
			openai.Responses("m"), data(`{"type":"response.completed","response":{"output":[` + item("Hi.") + `]}}`),
			[]wire.Delta{{Text: "Hi."}},
		},
		"a blank message": {openai.Responses("m"), data(piece(" "), done(" "), completed), nil},
	} {
		if got, err := showStream(t, name, c.model, []byte(c.events)); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}
