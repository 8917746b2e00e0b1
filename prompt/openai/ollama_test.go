package openai_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// An ollama counts a prompt as Ollama does. It drops the oldest messages until the
// rest fit, and halves a last message that is too long. Its template has thinking
// only after the last user message.
type ollama struct {
	context       int
	tokensPerWord float64
}

func (o ollama) read(t *testing.T, body []byte) (count int, cut bool) {
	messages := list(parse(t, body)["messages"])
	inTurn := true
	for i := len(messages) - 1; i >= 0; i-- {
		m := obj(messages[i])
		inTurn = inTurn && m["role"] != "user"
		if !inTurn {
			delete(m, "reasoning")
		}
		size := 4 + int(o.tokensPerWord*float64(len(strings.Fields(fmt.Sprint(m)))))
		switch {
		case count+size <= o.context:
			count += size
		case count == 0:
			return o.context / 2, true
		default:
			return count, true
		}
	}
	return count, false
}

func words(n int) string { return strings.Repeat("the shelf is full ", n/4) }

// chat holds a conversation in which every other reply has a call. It returns the
// first request that the server cut, and the first that gave an error, or -1.
func (o ollama) chat(t *testing.T, wordsPerMessage, requests int) (firstCut, firstError int) {
	t.Helper()
	c, err := prompt.New(openai.Ollama("qwen3:8b"))
	if err != nil {
		t.Fatal(err)
	}
	firstCut = -1
	in := prompt.Input{Tools: []history.Tool{{Name: "stock"}}, History: []history.Message{history.UserText(words(wordsPerMessage))}}
	for n := range requests {
		req, err := c.Compile(in)
		if err != nil {
			t.Fatal(err)
		}
		count, cut := o.read(t, req.Body)
		if cut && firstCut < 0 {
			firstCut = n
		}
		says, next := `"content":"Done."`, history.UserText(words(wordsPerMessage))
		if id := fmt.Sprint("c", n); n%2 == 0 {
			says = `"tool_calls":[{"id":"` + id + `","type":"function","function":{"name":"stock","arguments":"{}"}}]`
			next = history.User(history.Result(id, words(wordsPerMessage)))
		}
		reply, err := req.Accept(fmt.Appendf(nil, `{"choices":[{"message":{"reasoning":%q,%s}}],"usage":{"prompt_tokens":%d}}`,
			words(400), says, count))
		if err != nil {
			if !errors.Is(err, prompt.ErrTooLarge) || reply.Stop != wire.StopPromptCut || len(reply.Message.Calls()) > 0 {
				t.Errorf("got %+v and %v", reply, err)
			}
			return firstCut, n
		}
		in.History = append(in.History, reply.Message, next)
	}
	return firstCut, -1
}

func TestACutPromptIsAnError(t *testing.T) {
	for _, tokensPerWord := range []float64{0.8, 1, 1.6} {
		// The loss of one short message is within the estimate's error, so it shows later.
		for size, delay := range map[int]int{100: 4, 400: 2, 1500: 0, 60_000: 0} {
			firstCut, firstError := ollama{4096, tokensPerWord}.chat(t, size, 80)
			if firstCut < 0 || firstError < firstCut || firstError > firstCut+delay {
				t.Errorf("%g tokens a word, messages of %d words: request %d is cut, and %d fails", tokensPerWord, size, firstCut, firstError)
			}
			if _, failed := (ollama{1 << 30, tokensPerWord}).chat(t, size, 8); failed >= 0 {
				t.Errorf("%g tokens a word, messages of %d words: request %d is read whole, and fails", tokensPerWord, size, failed)
			}
		}
	}
}
