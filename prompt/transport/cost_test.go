package transport_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

// withRetrieval is a view that puts documents in the newest message, for that request only.
func withRetrieval(msgs []history.Message) []history.Message {
	return append(msgs, history.UserText(prose(fmt.Sprintf("Documents %d.", len(msgs)), 30_000)))
}

// lastTwoTurns is a view that drops older turns.
func lastTwoTurns(msgs []history.Message) []history.Message {
	return msgs[max((len(msgs)-1)/6-1, 0)*6:]
}

func TestNoConversationIsDearer(t *testing.T) {
	habits := map[string]func(*agent){
		"appends":               func(*agent) {},
		"clock on each turn":    func(a *agent) { a.system = clockEachTurn },
		"clock on each request": func(a *agent) { a.system = clockEachRequest },
		"retrieval at the end":  func(a *agent) { a.view = withRetrieval },
		"sliding window":        func(a *agent) { a.view = lastTwoTurns },
	}
	models := map[string]bool{
		"claude-sonnet-4-6": true, "us.anthropic.claude-opus-5-5": true, "gemini-2.5-flash": true, "gpt-5": true, "gpt-5.6": true,
	}
	for _, target := range host.Targets() {
		if !models[target.Model.ID] {
			continue
		}
		target.Thinks = false // restored thinking is more prompt, which is not the point here
		for name, habit := range habits {
			t.Run(target.String()+" "+name, func(t *testing.T) {
				cost := func(observe bool, conversation string) float64 {
					p := &provider{Target: target, t: t, lenient: true}
					a := newAgent(target.Model, conversation)
					habit(a)
					a.run(t, &transport.Transport{Base: p, Logger: quiet, ObserveOnly: observe}, 8)
					return p.cost()
				}
				own := cost(true, "")
				repaired, remembered := cost(false, "")/own, cost(false, "chat")/own
				t.Logf("simulated cost against the host's own: repair %.3f, remember %.3f", repaired, remembered)
				if repaired > 1.01 || remembered > 1.01 {
					t.Error("it is over 1% dearer")
				}
			})
		}
	}
}

// relativeCost returns the simulated cost of bodies through tr, against their cost without it.
func relativeCost(t *testing.T, tr *transport.Transport, model wire.Model, pause time.Duration, bodies []string) float64 {
	t.Helper()
	own, through := cache.Simulator{Model: model}, cache.Simulator{Model: model}
	for i, body := range bodies {
		now := time.Unix(1, 0).Add(time.Duration(i) * pause)
		_, err := own.Add([]byte(body), now)
		must(t, err)
		sent := tr.Mark(model, []byte(body), now)
		_, err = through.Add(sent, now)
		must(t, err)
	}
	return through.Total().Cost / own.Total().Cost
}

// chat returns the requests of a plain conversation.
func chat(t *testing.T, model wire.Model, turns int) []string {
	t.Helper()
	var bodies []string
	var msgs []history.Message
	for i := range turns {
		msgs = append(msgs, history.UserText(prose(fmt.Sprint("Question ", i), 400)))
		_, body := encode(t, model, rules, nil, msgs)
		bodies = append(bodies, body)
		msgs = append(msgs, history.Assistant(history.Text(prose(fmt.Sprint("Answer ", i), 2000))))
	}
	return bodies
}

func TestWhatAMarkerCosts(t *testing.T) {
	claude, gpt := anthropic.Model("claude-sonnet-4-6"), openai.Responses("gpt-5.6")
	var newChats, marksItself []string
	for i := range 10 {
		system := fmt.Sprintf(`[{"type":"text","text":%q,"cache_control":{"type":"ephemeral"}},{"type":"text",`+
			`"text":"It is 09:0%d."}]`, rules, i)
		newChats = append(newChats, strings.Replace(hello, `"messages"`, `"system":`+system+`,"messages"`, 1))
	}
	var clocked []string
	for i := range 20 {
		for n, body := range chat(t, claude, 2) {
			body = strings.Replace(body, "Question 0", fmt.Sprint("Chat ", i), 1)
			clocked = append(clocked, strings.Replace(body, "You keep", fmt.Sprintf("It is 09:%02d:%02d. You keep", i, n), 1))
		}
	}
	for _, body := range chat(t, claude, 10) {
		marksItself = append(marksItself, strings.Replace(body, "{", `{"cache_control":{"type":"ephemeral"},`, 1))
	}
	for _, c := range []struct {
		name        string
		model       wire.Model
		bodies      []string
		pause       time.Duration
		noMarkers   bool
		least, most float64
	}{
		{name: "no follow-up", model: claude, bodies: chat(t, claude, 1), least: 1.24, most: 1.25},
		{name: "no follow-up, with NoMarkers", model: claude, bodies: chat(t, claude, 1), noMarkers: true, least: 1, most: 1},
		{name: "no follow-up on OpenAI", model: gpt, bodies: chat(t, gpt, 1), least: 1, most: 1},
		{name: "one follow-up", model: claude, bodies: chat(t, claude, 2), most: 0.75},
		{name: "ten turns", model: claude, bodies: chat(t, claude, 10), pause: time.Minute, most: 0.3},
		{name: "ten turns, each after the cache expired", model: claude, bodies: chat(t, claude, 10), pause: time.Hour, least: 1,
			most: 1.02},
		{name: "new chats with the host's own marker", model: claude, bodies: newChats, least: 1, most: 1},
		{name: "short chats with a clock in each request", model: claude, bodies: clocked, least: 1, most: 1.01},
		{name: "a host with automatic caching", model: claude, bodies: marksItself, least: 1, most: 1},
	} {
		got := relativeCost(t, &transport.Transport{NoMarkers: c.noMarkers}, c.model, c.pause, c.bodies)
		t.Logf("%s: %.3f of the host's own cost, simulated", c.name, got)
		if got < c.least || got > c.most {
			t.Errorf("%s: want from %v to %v", c.name, c.least, c.most)
		}
	}
}
