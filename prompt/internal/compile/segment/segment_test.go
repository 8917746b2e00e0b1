package segment

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

// open reads words as messages: "A:x,y" is a reply with calls, "R:x" a result, "P" a paused reply and "U" the user.
func open(t *testing.T, words string) *Segment {
	var msgs []history.Message
	for _, word := range strings.Fields(words) {
		kind, ids, _ := strings.Cut(word, ":")
		m := history.Message{Role: history.RoleAssistant, Issuer: "own", Paused: kind == "P", Blocks: []history.Block{history.Text("text")}}
		switch kind {
		case "U":
			m.Role = history.RoleUser
		case "R":
			m = history.User(history.Result(ids, "done"))
		case "A":
			for _, id := range strings.FieldsFunc(ids, func(r rune) bool { return r == ',' }) {
				m.Blocks = append(m.Blocks, history.Call(id, "run", "{}"))
			}
		}
		msgs = append(msgs, m)
	}
	l := replay.New("", 1, replay.Folds{})
	if err := l.Read(msgs); err != nil {
		t.Fatal(err)
	}
	return Open(l, msgs)
}

func TestPairing(t *testing.T) {
	for words, want := range map[string]string{
		"U A:x,y R:x R:y":   "x=2 y=3",
		"U A:x,y R:y R:x":   "x=3 y=2early",
		"U A:x U R:x":       "x=3late",
		"U A:x R:x R:x":     "x=3doubled",
		"U A:x R:z":         "x=none loose:z",
		"U A:x,x R:x R:x":   "x=2 x=3",
		"U A:x U A:x U R:x": "x=none x=5late",
	} {
		s := open(t, words)
		var got []string
		for _, c := range s.Calls {
			text := fmt.Sprint(c.Block.ID, "=", c.ResultIndex)
			switch {
			case c.Result == nil:
				text = c.Block.ID + "=none"
			case c.Doubled:
				text += "doubled"
			case c.Late:
				text += "late"
			case c.Early:
				text += "early"
			}
			got = append(got, text)
		}
		for _, loose := range s.Loose {
			got = append(got, "loose:"+loose.ID)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", words, got, want)
		}
	}
}

func TestHowASegmentEnds(t *testing.T) {
	for words, want := range map[string][2]bool{ // on a reply, and paused
		"": {}, "U": {}, "U A": {true, false}, "U A:x": {}, "U A U": {}, "U P": {true, true}, "U P U": {}, "U P A": {true, false},
	} {
		s := open(t, words)
		if got := [2]bool{s.EndsOnReply(), s.EndsPaused("own")}; got != want || s.EndsPaused("other") {
			t.Errorf("%q: got %v, want %v", words, got, want)
		}
	}
}
