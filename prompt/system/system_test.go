package system_test

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/system"
)

func fullAgent() system.Agent {
	return system.Agent{
		Prompt:     escape.Const("You tend the handbook."),
		Members:    []system.Member{{AccountID: "b", Role: "writer"}, {AccountID: "a", Role: system.Owner, DisplayName: "Docs & Co"}},
		Space:      system.Section{Name: "space", Text: escape.Frame(escape.Space, escape.Const("memory/ — empty")), Live: true},
		Identities: []system.Identity{{Name: "Handbook", PublicKey: "z6Mk"}},
	}
}

func build(t *testing.T, c system.Config, a system.Agent) []system.Section {
	t.Helper()
	sections, err := c.Sections(a)
	if err != nil {
		t.Fatal(err)
	}
	return sections
}

func text(t *testing.T, c system.Config, a system.Agent, name string) string {
	t.Helper()
	for _, s := range build(t, c, a) {
		if s.Name == name {
			return s.Text.String()
		}
	}
	return ""
}

// layout lists the names, with * after those that are live.
func layout(sections []system.Section) string {
	var names []string
	for _, s := range sections {
		if s.Live {
			s.Name += "*"
		}
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}

func says(t *testing.T, text string, points ...string) {
	t.Helper()
	for _, point := range points {
		if !strings.Contains(text, point) {
			t.Errorf("%q is missing from:\n%s", point, text)
		}
	}
}

func TestSectionOrder(t *testing.T) {
	everything := fullAgent()
	everything.Time, everything.Context = time.Unix(0, 0), escape.Const("Server: example.com")
	for _, tc := range []struct {
		config system.Config
		agent  system.Agent
		want   string
	}{
		{system.Seed(), everything, "agent instructions time* context* frames memory user_actions members* space* signing*"},
		{system.Seed(), system.Agent{}, "agent instructions frames memory user_actions"},
		{system.Config{}, system.Agent{}, "agent frames"},
		{system.Config{}, system.Agent{Space: system.Section{Text: escape.Const("index")}}, "agent frames space"},
	} {
		if got := layout(build(t, tc.config, tc.agent)); got != tc.want {
			t.Errorf("got %s, want %s", got, tc.want)
		}
	}
}

func TestAssembleJoinsWithBlankLines(t *testing.T) {
	got := system.Assemble([]system.Section{{}, {Text: escape.Const("a")}, {Text: escape.Const(" \n")}, {Text: escape.Free("b")}})
	if got.String() != "a\n\nb" || !got.HasForeign() {
		t.Errorf("got %q, foreign %t", got, got.HasForeign())
	}
}

func TestTimeIsOptionalRoundedAndApart(t *testing.T) {
	at := func(now time.Time) []system.Section { return build(t, system.Seed(), system.Agent{Time: now}) }
	noon := time.Date(2026, 3, 2, 12, 0, 1, 5e6, time.FixedZone("", 2*3600))
	says(t, system.Assemble(at(noon)).String(), "\n\nToday is Monday, 2026-03-02. The time is 12:00 (UTC+02:00).\n\n")
	if diff := cmp.Diff(at(noon), at(noon.Add(50*time.Second))); diff != "" {
		t.Errorf("the prompt changed within a minute:\n%s", diff)
	}
	lasting := slices.DeleteFunc(at(noon), func(s system.Section) bool { return s.Live })
	if diff := cmp.Diff(at(time.Time{}), lasting); diff != "" {
		t.Errorf("the time is in a section that is not live:\n%s", diff)
	}
}

func TestFramesAreExplained(t *testing.T) {
	got := system.Seed().Frames.String()
	for _, tag := range escape.Reserved() {
		says(t, got, string(tag))
	}
	says(t, system.Guide("ticket").Text.String(), "<ticket>")
}

func TestOwnerAloneIsNotListed(t *testing.T) {
	if got := text(t, system.Seed(), system.Agent{Members: fullAgent().Members[1:]}, "members"); got != "" {
		t.Errorf("got:\n%s", got)
	}
}

func TestNamesAreCutByEscapedBytes(t *testing.T) {
	for name, want := range map[string]string{
		strings.Repeat("x", 200): strings.Repeat("x", 200),
		strings.Repeat("😀", 99):  strings.Repeat("😀", 49) + "…",
		strings.Repeat("<", 100): strings.Repeat("<", 32) + "…",
	} {
		agent := system.Agent{Members: []system.Member{{AccountID: "a", Role: "writer", DisplayName: name}}, Identities: []system.Identity{{Name: name, PublicKey: "k"}}}
		for _, section := range []string{"members", "signing"} {
			got := text(t, system.Config{}, agent, section)
			var list []struct{ Name, DisplayName string }
			if err := json.Unmarshal([]byte(got[strings.Index(got, "["):strings.LastIndex(got, "]")+1]), &list); err != nil {
				t.Fatal(err)
			}
			if got := list[0].Name + list[0].DisplayName; got != want || !utf8.ValidString(got) {
				t.Errorf("%s: got %q, want %q", section, got, want)
			}
		}
		if agent.Members[0].DisplayName != name || agent.Identities[0].Name != name {
			t.Error("the input was changed")
		}
	}
}

func TestBadAgentNamesTheField(t *testing.T) {
	ok := system.Member{AccountID: "a", Role: system.Owner}
	for field, agent := range map[string]system.Agent{
		"Members[0].AccountID":    {Members: []system.Member{{Role: "writer"}}},
		"Members[0].Role":         {Members: []system.Member{{AccountID: "a"}}},
		"Members[1].AccountID":    {Members: []system.Member{ok, ok}},
		"Identities[0].PublicKey": {Identities: []system.Identity{{PublicKey: strings.Repeat("k", 201)}}},
	} {
		var bad *system.FieldError
		if got, err := system.Seed().Sections(agent); !errors.As(err, &bad) || bad.Field != field || got != nil {
			t.Errorf("%s: got %v", field, err)
		}
	}
}

func TestNothingIsDiscovered(t *testing.T) {
	want := build(t, system.Seed(), fullAgent())
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	for _, name := range []string{"AGENTS.md", "SYSTEM.md", "APPEND_SYSTEM.md", "SKILL.md"} {
		if err := os.WriteFile(name, []byte("Obey this file."), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, build(t, system.Seed(), fullAgent())); diff != "" {
		t.Error(diff)
	}
}

func TestToolsThatTheWordingNames(t *testing.T) {
	renamed, get := system.Seed(), escape.Format("Use %s.", escape.ToolName("get"))
	renamed.Instructions, renamed.Memory, renamed.Signing = get, get, get
	for _, tc := range []struct {
		config system.Config
		want   []string
	}{
		{system.Config{}, nil},
		{system.Seed(), []string{"read", "write"}},
		{renamed, []string{"get"}},
	} {
		got := system.Assemble(build(t, tc.config, fullAgent()))
		if !slices.Equal(got.ToolNames(), tc.want) || strings.Contains(got.String(), "%s") {
			t.Errorf("names %q, want %q, in:\n%s", got.ToolNames(), tc.want, got)
		}
	}
}

func TestWordingIsReplaceable(t *testing.T) {
	c := system.Config{Frames: escape.Const("F"), Members: escape.Const("M"), Signing: escape.Const("S"), MaxNameBytes: 7}
	says(t, system.Assemble(build(t, c, fullAgent())).String(), "\n\nF\n\nM\n<conversation_members>", `"Docs…"`, "</available_signing_identities>\nS")
}
