package diff

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// named is a format of which only the name is used.
type named struct{ wire.Format }

func (named) Name() string { return "named" }

type conversation struct {
	given.Input
	msgs []history.Message
}

func newConversation() *conversation {
	model := &wire.Model{Format: named{}, Traits: wire.Traits{AddsTools: true, RemovesTools: true, Prefill: true}}
	return &conversation{Input: given.Input{Model: model, Tools: []history.Tool{{Name: "a"}}}}
}

// turn plans the request for m, and stores a reply with its receipt.
func (c *conversation) turn(t testing.TB, m history.Message) *Plan {
	t.Helper()
	c.msgs = append(c.msgs, m)
	l := replay.New("", 1, replay.Folds{})
	if err := l.Read(c.msgs); err != nil {
		t.Fatal(err)
	}
	open := segment.Open(l, c.msgs)
	p, err := Decide(&c.Input, l, open, new(ToolCache))
	if err != nil {
		t.Fatal(err)
	}
	r := receipt.Receipt{Edition: receipt.Edition, Seen: len(c.msgs), Base: p.NewBase, Sums: receipt.Sums{Lane: 1, Base: p.BaseID, History: l.History(len(c.msgs))}}
	r.Entries = p.Entries
	reply := history.Assistant(history.Text("ok"))
	reply.Receipt = r.String()
	c.msgs = append(c.msgs, reply)
	return p
}

func (c *conversation) say(text string) {
	c.Context = []inject.Result{{Source: "m", Injections: []inject.Injection{{Text: text}}}}
}

func wantAdded(t *testing.T, p *Plan, want ...string) {
	t.Helper()
	var got []string
	for _, e := range p.Entries {
		if !e.Hidden {
			got = append(got, e.Label())
		}
	}
	if !slices.Equal(got, want) || p.Rebase != nil {
		t.Errorf("the plan adds %q with the rebase %v, want %q", got, p.Rebase, want)
	}
}

var user = history.UserText("hi")

func TestOnlyChangesAreAdded(t *testing.T) {
	c := newConversation()
	c.say("one")
	wantAdded(t, c.turn(t, user), "module:m")
	wantAdded(t, c.turn(t, user))
	c.say("two")
	c.Tools = []history.Tool{{Name: "b"}}
	c.System = []system.Section{{Name: "s", Text: escape.Const("Live."), Live: true}}
	wantAdded(t, c.turn(t, user), "tool:a", "tool:b", "section:s", "module:m")
	c.System = nil
	if p := c.turn(t, user); p.Rebase == nil || p.Rebase.Source != "section:s" {
		t.Errorf("removing a section gives the rebase %v", p.Rebase)
	}
}

func TestAHeldRequestAddsNothingAndLosesNothing(t *testing.T) {
	c := newConversation()
	c.Params.Prefill = true
	c.turn(t, user)
	c.say("one")
	c.Tools = append(c.Tools, history.Tool{Name: "b"})
	held := c.turn(t, history.Assistant(history.Text("Dear")))
	wantAdded(t, held)
	if !held.Held || len(held.Tools) != 1 || len(held.Notices) != 1 || held.Notices[0].Code != wire.Deferred {
		t.Errorf("the held plan is %+v", held)
	}
	c.Context[0] = inject.Result{Source: "m", Err: inject.ErrTooLarge}
	wantAdded(t, c.turn(t, user), "tool:b", "section:stet-guide", "module:m", "module:m") // its state, and that it is stale
}

// BenchmarkChangeEverything changes every live section and swaps every tool. Its
// cost for each should not depend on their number.
func BenchmarkChangeEverything(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c := newConversation()
				for round := range 3 {
					c.System = make([]system.Section, n)
					c.Tools = make([]history.Tool, n)
					for i := range n {
						c.System[i] = system.Section{Name: fmt.Sprint(i), Text: escape.Trust(fmt.Sprint("Round ", round)), Live: true}
						c.Tools[i].Name = fmt.Sprint("t", round, "_", i)
					}
					c.turn(b, user)
				}
			}
		})
	}
}
