package receipt

import (
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/wire"
)

func TestAMemberThatVersion1WouldSkipRaisesTheVersion(t *testing.T) {
	entries := func(e Entry) Ending { return Ending{Entries: []Entry{e}} }
	for name, c := range map[string]struct {
		receipt Receipt
		want    string
	}{
		"released members":  {Receipt{Ending: entries(Entry{Text: "x"}), Base: (&Base{Rules: Rules{Traits: wire.Traits{Prefill: true}}}).JSON()}, "stet1."},
		"harmless members":  {Receipt{Ending: entries(Entry{ID: "x"}), Erased: true, Keyed: 1}, "stet1."},
		"in an entry":       {Receipt{Ending: entries(Entry{Frames: []escape.Tag{"x"}})}, "stet2."},
		"in the base":       {Receipt{Base: (&Base{Facts: "x"}).JSON()}, "stet2."},
		"deep in the base":  {Receipt{Base: `{"traits":{"media":[{"types":[],"novel":1}]}}`}, "stet2."},
		"a version 2 asked": {Receipt{Version: 2}, "stet2."},
	} {
		if got := c.receipt.String(); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestKeyedTellsTheFirstSectionThatChanged(t *testing.T) {
	effort := wire.CacheSetting{Path: "effort", Value: `"low"`, From: wire.SectionMessages}
	speed := wire.CacheSetting{Path: "speed", Value: `"fast"`, From: wire.SectionSystem}
	both := Keyed(0).With(effort).With(speed)
	if _, changed := both.FirstChange(Keyed(0).With(speed).With(effort)); changed {
		t.Error("the order of settings matters")
	}
	if _, changed := KeyedDefaults.FirstChange(0); changed {
		t.Error("the two forms of the defaults differ")
	}
	if from, changed := both.FirstChange(0); !changed || from != wire.SectionSystem {
		t.Errorf("got %v, %v, want the system prompt", from, changed)
	}
}
