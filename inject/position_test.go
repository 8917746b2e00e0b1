package inject_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
)

func TestPositionNames(t *testing.T) {
	const names = `["afterUser","system","beforeUser"]`
	all := []inject.Position{inject.AfterUser, inject.System, beforeUser}
	encoded, err := json.Marshal(all)
	if err != nil || string(encoded) != names {
		t.Errorf("Marshal = %s, %v", encoded, err)
	}
	var decoded []inject.Position
	if err := json.Unmarshal([]byte(names), &decoded); err != nil {
		t.Fatal(err)
	}
	equal(t, decoded, all)
	equal(t, inject.Revoke("a"), inject.Result{Source: "a", Revoked: all})
}

func TestUnknownPosition(t *testing.T) {
	for p, name := range map[inject.Position]string{-1: "Position(-1)", 3: "Position(3)"} {
		equal(t, p.String(), name)
		if _, err := p.MarshalText(); err == nil {
			t.Errorf("%v was marshalled", p)
		}
	}
	for _, name := range []string{"", "System", strings.Repeat("x", 1000)} {
		var p inject.Position
		if err := p.UnmarshalText([]byte(name)); err == nil || len(err.Error()) > 120 || !strings.Contains(err.Error(), "afterUser") {
			t.Errorf("UnmarshalText(%.10q) = %v, want a short error that lists the names", name, err)
		}
	}
}

func TestInjectionRules(t *testing.T) {
	type rules struct{ Valid, Moves, Blank bool }
	for name, tt := range map[string]struct {
		in   inject.Injection
		want rules
	}{
		"zero":          {inject.Injection{}, rules{Valid: true, Blank: true}},
		"only space":    {inject.Injection{Namespace: "n", Text: " \r\n", Trusted: escape.Const("\t")}, rules{Valid: true, Blank: true}},
		"trusted":       {inject.Injection{Trusted: escape.Const("x")}, rules{Valid: true}},
		"media":         {inject.Injection{Media: []inject.Media{{Type: "image/png"}}}, rules{Valid: true}},
		"note":          {inject.Injection{Text: "x", Note: true}, rules{Valid: true}},
		"placed":        {inject.Injection{Text: "x", PlacedEachCompile: true}, rules{Valid: true, Moves: true}},
		"before":        {inject.Injection{Text: "x", Position: beforeUser}, rules{Valid: true, Moves: true}},
		"system":        {inject.Injection{Text: "x", Position: inject.System}, rules{Valid: true}},
		"system note":   {inject.Injection{Text: "x", Position: inject.System, Note: true}, rules{}},
		"system placed": {inject.Injection{Text: "x", Position: inject.System, PlacedEachCompile: true}, rules{Moves: true}},
		"unknown":       {inject.Injection{Text: "x", Position: 9}, rules{}},
	} {
		if got := (rules{tt.in.Validate() == nil, tt.in.Moves(), tt.in.IsBlank()}); got != tt.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tt.want)
		}
	}
}
