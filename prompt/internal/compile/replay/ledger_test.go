package replay

import (
	"slices"
	"testing"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
)

const own, other digest.Sum = 1, 2

var (
	state = receipt.Key{Slot: receipt.State, Source: "m"}
	note  = receipt.Key{Slot: receipt.Note, Source: "m"}
)

func read(t *testing.T, lane digest.Sum, msgs []history.Message) *Ledger {
	t.Helper()
	l := New("", lane, FindFolds(msgs, ""))
	if err := l.Read(msgs); err != nil {
		t.Fatal(err)
	}
	return l
}

// exchange appends a question, and a reply of the lane whose request added one entry.
func exchange(t *testing.T, msgs []history.Message, lane digest.Sum, key receipt.Key, text string) []history.Message {
	msgs = append(msgs, history.UserText("question"))
	l := read(t, lane, msgs)
	r := receipt.Receipt{Edition: receipt.Edition, Seen: len(msgs) - l.Folds.Start, Sums: receipt.Sums{Lane: lane, History: l.History(len(msgs)), Last: l.Last()}}
	r.Entries = []receipt.Entry{{Key: key, Text: text}}
	reply := history.Assistant(history.Text("answer"))
	DigestReply(&r.Sums, &reply)
	reply.Receipt = r.String()
	return append(msgs, reply)
}

func TestAnEditVoidsLaterReceiptsButKeepsTheirState(t *testing.T) {
	msgs := exchange(t, exchange(t, nil, own, state, "one"), own, state, "two")
	if l := read(t, own, msgs); !slices.Equal(l.Valid, []int{1, 3}) || l.Unit(state).Stale != len("one") {
		t.Errorf("the valid receipts are %v, and the unit is %+v", l.Valid, l.Unit(state))
	}
	msgs[2] = history.UserText("edited")
	msgs = exchange(t, msgs, own, note, "three")
	l := read(t, own, msgs)
	if u := l.Unit(state); !slices.Equal(l.Valid, []int{1, 5}) || u.Shown[0].Text != "one" || u.Known[0].Text != "two" {
		t.Errorf("the valid receipts are %v, and the unit is %+v", l.Valid, u)
	}
}

func TestAnotherModelsNotesAreCarriedOnlyWhileValid(t *testing.T) {
	msgs := exchange(t, exchange(t, nil, other, note, "one"), other, note, "two")
	if u := read(t, own, msgs).Unit(note); u.Shown != nil || u.Carried[0].Text != "two" {
		t.Errorf("the unit is %+v", u)
	}
	msgs[2] = history.UserText("edited")
	if u := read(t, own, msgs).Unit(note); u.Carried[0].Text != "one" {
		t.Errorf("after an edit the unit is %+v", u)
	}
}

func TestAFoldEndsTheReceiptsBeforeIt(t *testing.T) {
	msgs := append(exchange(t, nil, own, state, "one"), history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: 2, ClearResults: true}})
	l := read(t, own, exchange(t, msgs, own, note, "two"))
	if u := l.Unit(state); !slices.Equal(l.Valid, []int{4}) || u.Shown != nil || u.Known == nil {
		t.Errorf("the valid receipts are %v, and the unit is %+v", l.Valid, u)
	}
}
