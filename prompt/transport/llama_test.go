package transport_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stet/stet/internal/testing/llamatest"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

// The host has a clock at the start of its system prompt, and the server a real prefix cache.
func TestRealServerReusesThePromptOfAHostWithAClock(t *testing.T) {
	const turns = 5
	for _, model := range []wire.Model{openai.Chat("tiny"), anthropic.Model("tiny")} {
		t.Run(model.Format.Name(), func(t *testing.T) {
			url := llamatest.Start(t)
			// converse returns how many follow-ups reused the whole previous prompt, and the tokens that they computed.
			converse := func(tr http.RoundTripper) (reused, computed int) {
				var msgs []history.Message
				var last wire.Usage
				for turn := range turns {
					msgs = append(msgs, history.UserText(prose(fmt.Sprintf("Question %d.", turn), 100)))
					system := fmt.Sprintf("Time: 09:%02d\n\n%s", turn, prose("You keep the stock.", 1500))
					path, body := encode(t, model, system, nil, msgs)
					r, err := http.NewRequestWithContext(transport.WithConversation(t.Context(), "chat"), http.MethodPost, url+path,
						strings.NewReader(body))
					must(t, err)
					r.Close = true
					reply, err := model.Format.Decode([]byte(send(t, tr, r)))
					must(t, err)
					if turn > 0 {
						computed += reply.Usage.Input - reply.Usage.CacheRead
						if reply.Usage.CacheRead >= last.Input {
							reused++
						}
					}
					last = reply.Usage
					msgs = append(msgs, history.Assistant(history.Text(reply.Message.Text())))
				}
				return reused, computed
			}
			ownReused, ownComputed := converse(http.DefaultTransport)
			reused, computed := converse(&transport.Transport{Logger: quiet})
			t.Logf("of %d follow-ups, %d reused the previous prompt without the Transport, and %d with it; they computed %d and %d tokens",
				turns-1, ownReused, reused, ownComputed, computed)
			if ownReused != 0 || reused != turns-1 {
				t.Error("want none without it and all with it")
			}
		})
	}
}
