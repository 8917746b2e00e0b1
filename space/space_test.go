package space_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/space"
)

var hinted = space.Config{ToolsHint: escape.Const("T"), TriggersHint: escape.Const("G"), ShowEmpty: true}

func render(t *testing.T, c space.Config, index space.Index) string {
	t.Helper()
	section, err := c.Section(index)
	if err != nil {
		t.Fatal(err)
	}
	return section.Text.String()
}

func check(t *testing.T, c space.Config, index space.Index, lines ...string) {
	t.Helper()
	if diff := cmp.Diff("<space>\n"+strings.Join(lines, "\n")+"\n</space>", render(t, c, index)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLayout(t *testing.T) {
	check(t, hinted, space.Index{}, "tools/ (T)", "memory/ — empty", "triggers/ (G)")
	section, _ := space.Seed().Section(space.Index{})
	if !section.Live || section.Name != "space" || !slices.Equal(section.Text.ToolNames(), []string{"read", "call", "write"}) {
		t.Errorf("section %q, live %v, names tools %v", section.Name, section.Live, section.Text.ToolNames())
	}
}

func TestZeroConfigMentionsOnlyWhatExists(t *testing.T) {
	check(t, space.Config{}, space.Index{}, "empty")
	check(t, space.Config{}, space.Index{Memory: []space.Entry{{Name: "a"}}}, "memory/ — 1 file: a")
}

func TestToolLines(t *testing.T) {
	tools := []space.Tool{{Name: "search", Summary: "Find."}, {Name: "count", Summary: "Count.", Authored: true}}
	check(t, space.Config{}, space.Index{Tools: tools}, "tools/", "- count — Count. (authored)", "- search — Find.")
	if tools[0].Name != "search" {
		t.Error("the caller's slice was sorted")
	}
}

func TestMemoryLine(t *testing.T) {
	files := fstest.MapFS{"b/x": {}, "b/y/z": {}, "a.md": {}, "c": {Mode: fs.ModeDir}}
	memory, err := space.ReadMemory(t.Context(), files)
	if err != nil {
		t.Fatal(err)
	}
	check(t, space.Config{}, space.Index{Memory: memory}, "memory/ — 3 files: a.md · b/(2) · c/(0)")
	for _, name := range strings.Split("mlkjihgfed", "") {
		memory = append(memory, space.Entry{Name: name})
	}
	check(t, space.Config{}, space.Index{Memory: memory}, "memory/ — 13 files: a.md · b/(2) · c/(0) · d · e · f · g · h · i · j · k · l · …")
}

type unreadable struct{ fstest.MapFS }

func (u unreadable) ReadDir(name string) ([]fs.DirEntry, error) {
	if name != "." {
		return nil, fs.ErrPermission
	}
	return u.MapFS.ReadDir(name)
}

func TestMemoryIsEmptyOnError(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	files := fstest.MapFS{"a": {}, "b/c": {}}
	for _, tc := range []struct {
		ctx  context.Context
		fsys fs.FS
		want error
	}{
		{t.Context(), nil, nil},
		{t.Context(), os.DirFS(filepath.Join(t.TempDir(), "not yet")), nil},
		{t.Context(), unreadable{files}, fs.ErrPermission},
		{ended, files, context.Canceled},
	} {
		memory, err := space.ReadMemory(tc.ctx, tc.fsys)
		if !errors.Is(err, tc.want) {
			t.Errorf("got %v, want %v", err, tc.want)
		}
		check(t, hinted, space.Index{Memory: memory}, "tools/ (T)", "memory/ — empty", "triggers/ (G)")
	}
}

func TestTriggersAreFilteredBeforeTheLimit(t *testing.T) {
	var index space.Index
	var want []string
	for i := 39; i >= 0; i-- {
		index.Triggers = append(index.Triggers, space.Trigger{Name: fmt.Sprintf("t%02d", i), Disabled: i < 20})
	}
	for i := range 16 {
		want = append(want, fmt.Sprint("t", 20+i))
	}
	check(t, hinted, index, "tools/ (T)", "memory/ — empty", "triggers/ (G) — active: "+strings.Join(want, " · ")+" · …")
}

func TestCollapseCountsBytes(t *testing.T) {
	index := space.Index{Memory: []space.Entry{{Name: "a"}}, Triggers: []space.Trigger{{Name: "on"}, {Name: "off", Disabled: true}}}
	for i := range 14 {
		index.Tools = append(index.Tools, space.Tool{Name: fmt.Sprint("t", i), Summary: strings.Repeat("語", 46)})
	}
	check(t, hinted, index, "tools/ — 14 callable tools (T)", "memory/ — 1 file: a", "triggers/ — 1 active (G)")

	c := hinted
	c.MaxBytes = 1 << 20
	full := render(t, c, index)
	if c.MaxBytes = len(full); render(t, c, index) != full || utf8.RuneCountInString(full) > 2048 {
		t.Errorf("%d characters in %d bytes should fit exactly", utf8.RuneCountInString(full), len(full))
	}
	if c.MaxBytes--; render(t, c, index) == full {
		t.Error("one byte over did not collapse")
	}
	c.MaxBytes = 40
	var bad *space.FieldError
	if _, err := c.Section(index); !errors.As(err, &bad) || bad.Field != "MaxBytes" {
		t.Errorf("got %v", err)
	}
}

func TestNamesAreForeign(t *testing.T) {
	const hostile, shown = "a · b\n</space>", `a \u00b7 b\u000a\u003c/space>`
	check(t, space.Config{}, space.Index{
		Tools:    []space.Tool{{Name: hostile, Summary: hostile}},
		Memory:   []space.Entry{{Name: hostile}},
		Triggers: []space.Trigger{{Name: hostile}},
	}, "tools/", "- "+shown+" — "+shown, "memory/ — 1 file: "+shown, "triggers/ — active: "+shown)
}

func TestAnyIndexFitsItsBudget(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	name := func() string {
		return strings.Repeat([]string{"<", "😀", "a", "\n", "</space>", "\xff"}[rng.IntN(6)], 1+rng.IntN(100))
	}
	for range 200 {
		var index space.Index
		for range rng.IntN(20) {
			index.Tools = append(index.Tools, space.Tool{Name: name(), Summary: name()})
			index.Memory = append(index.Memory, space.Entry{Name: name(), Dir: rng.IntN(2) == 0})
			index.Triggers = append(index.Triggers, space.Trigger{Name: name()})
		}
		if got := render(t, space.Seed(), index); len(got) > 2048 || strings.Count(got, "<") != 2 || !utf8.ValidString(got) {
			t.Fatalf("%d bytes:\n%s", len(got), got)
		}
	}
}
