package transport_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/transport"
)

// A savedConversation is what a released Transport stored for an agent, and where
// that agent stood. The files are never rewritten.
type savedConversation struct {
	Target string
	// Busy says that the agent has a clock, an illegal tool name and modules.
	Busy           bool
	Turn, Requests int
	Messages       []history.Message
	Records        []string
	// Signed holds the thinking of each reply.
	Signed []string
}

// resume returns the agent of a saved conversation, with its provider and its Transport.
func (s savedConversation) resume(t *testing.T) (*agent, *provider, *transport.Transport) {
	t.Helper()
	targets := host.Targets()
	target := targets[slices.IndexFunc(targets, func(to host.Target) bool { return to.String() == s.Target })]
	p := &provider{Target: target, t: t, answered: s.Requests}
	tr := p.transport()
	tr.Store = new(transport.MemoryStore)
	for _, record := range s.Records {
		must(t, tr.Store.Append(t.Context(), "chat", record))
	}
	a := newAgent(p.Model, "chat")
	a.msgs, a.turn, a.requests = s.Messages, s.Turn, s.Requests
	a.resultBytes = 0
	a.system = func(int, int) string { return "You keep the stock.\n\nBe brief." }
	if !s.Busy {
		return a, p, tr
	}
	a.tool = "Stock Search"
	a.system = func(turn, _ int) string { return fmt.Sprintf("You keep the stock.\n\nTime: 09:%02d", turn) }
	tr.Modules = new(inject.Registry)
	must(t, tr.Modules.Add("shop", inject.Func(func(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
		note := inject.Injection{Namespace: "news", Text: fmt.Sprintf("Note %d.", turn.Index), Note: true}
		return []inject.Injection{{Text: "The shop is open."}, note}, nil
	})))
	return a, p, tr
}

func TestSavedConversationsGoOn(t *testing.T) {
	files, err := filepath.Glob("testdata/records/*/*.json")
	if err != nil || len(files) == 0 {
		t.Fatal("there are no saved conversations: ", err)
	}
	for _, file := range files {
		t.Run(strings.TrimPrefix(filepath.ToSlash(file), "testdata/records/"), func(t *testing.T) {
			text, err := os.ReadFile(file)
			must(t, err)
			var saved savedConversation
			must(t, json.Unmarshal(text, &saved))
			a, p, tr := saved.resume(t)
			a.finishTurn(t, tr) // it was saved in a tool loop
			a.run(t, tr, 1)

			last := string(p.bodies[len(p.bodies)-1])
			var once []string
			if !p.Binds { // thinking that is bound to bytes which the host did not write may be lost
				once = saved.Signed
			}
			if saved.Busy {
				once = append(once, "The shop is open.", "Note 0.", "Note 1.", "Note 2.", "Time: 09:02")
			}
			for _, want := range once {
				if n := strings.Count(last, want); n != 1 {
					t.Errorf("%s is sent %d times in\n%s", want, n, last)
				}
			}
			if broken := p.breaks(); len(broken) > 0 {
				t.Errorf("requests %v do not begin with the one before", broken)
			}
		})
	}
}
