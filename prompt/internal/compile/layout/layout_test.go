package layout

import (
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/internal/tokens"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

type named struct{ wire.Format }

func (named) Name() string { return "own" }

func input(t *testing.T, traits wire.Traits, msgs ...history.Message) *Input {
	l := replay.New("", 1, replay.Folds{})
	if err := l.Read(msgs); err != nil {
		t.Fatal(err)
	}
	base := &receipt.Base{Edition: receipt.Edition, Rules: receipt.Rules{Tags: words.Tags(), MaxResultBytes: 1000}}
	plan := &diff.Plan{Base: base, Model: &wire.Model{Format: named{}, Traits: traits}}
	return &Input{Input: &given.Input{History: msgs, Settings: given.Settings{Estimator: tokens.For("")}}, Ledger: l, Open: segment.Open(l, msgs), Plan: plan}
}

func kinds(l *Layout) string {
	var all []string
	for _, m := range l.Messages {
		for _, b := range m.Blocks {
			all = append(all, string(b.Kind))
		}
	}
	return strings.Join(all, " ")
}

func answer(blocks ...history.Block) history.Message {
	return history.Message{Role: history.RoleAssistant, Issuer: "own", Blocks: blocks}
}

var (
	user    = history.UserText("hi")
	thought = history.Block{Kind: history.KindThinking, Raw: "{}"}
	prose   = history.Text("words")
)

func TestBoundThinkingGoesAfterAChangedBlock(t *testing.T) {
	traits := wire.Traits{BindsThinking: true, CallID: wire.NameRule{Max: 9}}
	for want, first := range map[string]history.Block{
		"text thinking text thinking text text": prose,
		"text thinking text text":               history.Text(""),
		"text thinking call text result text":   history.Call("not legal", "run", "{}"),
	} {
		in := input(t, traits, user, answer(thought, first, thought, prose), user)
		in.Importing = true
		if l, _ := Build(in, nil, nil); kinds(l) != want {
			t.Errorf("got %q, want %q", kinds(l), want)
		}
	}
}

func TestANoticeAloneChangesNothing(t *testing.T) {
	in := input(t, wire.Traits{BindsThinking: true}, user, answer(thought, prose), user)
	in.Importing = true
	b := newBuilder(in, nil)
	b.out.notice(wire.Info, wire.Fallback, "stet", -1, "news")
	b.openSegment()
	if got := kinds(&b.out.Layout); got != "text thinking text text" || len(b.out.Imported) != 1 {
		t.Errorf("got %q, and the imported replies %v", got, b.out.Imported)
	}
}

func TestMovingEntriesAreNoPartOfThePrefix(t *testing.T) {
	plain, _ := Build(input(t, wire.Traits{}, user), nil, nil)
	in := input(t, wire.Traits{}, user)
	in.Plan.Entries = []receipt.Entry{{Key: receipt.Key{Slot: receipt.After}, Text: "after"}, {Key: receipt.Key{Slot: receipt.Before}, Text: "before"}}
	entries := slices.Clone(in.Plan.Entries)
	l, _ := Build(in, nil, nil)
	if kinds(l) != "frame text frame" || !slices.Equal(l.Points, plain.Points) || l.Moving == 0 {
		t.Errorf("got %q with the points %v, want the points %v", kinds(l), l.Points, plain.Points)
	}
	if !receipt.Same(entries, in.Plan.Entries) {
		t.Error("the layout changed the plan")
	}
}

func TestOldMediaMakesWayByHalves(t *testing.T) {
	traits := &wire.Traits{Media: []wire.MediaRule{{MaxCount: 4}}}
	uses := make([]mediaUse, 5)
	if got := overLimit(uses, traits); !slices.Equal(got, []bool{true}) {
		t.Errorf("in one turn it drops %v, want only the first", got)
	}
	for i := range uses {
		uses[i].turn = i
	}
	if got := overLimit(uses, traits); !slices.Equal(got, []bool{true, true, true}) {
		t.Errorf("over five turns it drops %v, want the first three", got)
	}
}
