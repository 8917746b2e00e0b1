package inject_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stet/stet/inject"
)

func TestOncePerTurn(t *testing.T) {
	for name, tt := range map[string]struct {
		turn  inject.Turn
		asked bool
	}{
		"new turn":             {inject.Turn{UserText: "Hi.", Past: new(inject.Past)}, true},
		"new turn, no text":    {inject.Turn{Past: new(inject.Past)}, true},
		"tool loop":            {inject.Turn{Past: &inject.Past{InToolLoop: true}}, false},
		"no past, user's text": {inject.Turn{UserText: "Hi."}, true},
		"no past, no text":     {inject.Turn{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.add("search", says("found"), inject.OncePerTurn(), inject.Required())
			h.add("broken", fails(io.EOF), inject.OncePerTurn())
			h.add("clock", says("noon"))
			want := []string{"search:", "broken:", "clock:noon"}
			if tt.asked {
				want = []string{"search:found", "broken!", "clock:noon"}
			}
			got := h.want(tt.turn, want...)
			equal(t, []bool{got[0].Stands, got[1].Stands, got[2].Stands}, []bool{tt.asked, false, false})
			equal(t, []bool{got[0].Skipped, got[1].Skipped, got[2].Skipped}, []bool{!tt.asked, !tt.asked, false})
		})
	}
}

func TestDeclaredBudgetYieldsToTheHosts(t *testing.T) {
	large := declarer{says(strings.Repeat("x", 100<<10)), &inject.Terms{MaxBytes: 1 << 20}}
	h := newHost(t)
	h.add("declared", large)
	h.add("limited", large, inject.MaxBytes(1000))
	got := h.gather(inject.Turn{})
	equal(t, []bool{got[0].Err == nil, got[1].Err == nil}, []bool{true, false})
}

func TestDocumentCountsTowardTheBudgetAndStaysOutOfTheSystemPrompt(t *testing.T) {
	h := newHost(t)
	h.add("long", gives(inject.Injection{Text: "x", Document: inject.Document{Title: strings.Repeat("x", 100)}}), inject.MaxBytes(100))
	h.add("system", gives(inject.Injection{Text: "x", Document: inject.Document{Title: "x"}, Position: inject.System}), inject.Grant(inject.System))
	h.want(inject.Turn{}, "long!", "system:")
}
