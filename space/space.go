// Package space writes the index of what an agent has: its tools, its memory
// files and its triggers, a line each.
//
//	<space>
//	tools/
//	- search — Find documents by title.
//	memory/ — 3 files: notes/(2) · todo.md
//	triggers/ — active: mentions
//	</space>
//
// The index is a Live system section, so a write to any of the three is appended
// to the conversation and the provider's cache survives. It has a byte budget,
// over which it collapses to counts. Every name and summary is foreign text, and
// stays on its own line.
//
// [ReadMemory] summarises any fs.FS, and a [Cache] saves building the index on
// every turn.
package space

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/system"
)

// An Index is what an agent has, in any order.
type Index struct {
	// Tools are those that are enabled and granted, as toolreg's Callables returns.
	Tools    []Tool
	Memory   []Entry
	Triggers []Trigger
}

// A Tool is one callable tool.
type Tool struct {
	Name, Summary string
	Authored      bool
}

// A Trigger is something that starts conversations. A disabled one is not shown.
type Trigger struct {
	Name     string
	Disabled bool
}

// A Config holds wording and limits. A zero field takes its default.
type Config struct {
	// ToolsHint and TriggersHint say how to use each part. There are none by default.
	ToolsHint, TriggersHint escape.Text
	// ShowEmpty keeps the line of a part that has nothing in it. By default a
	// host with no triggers, say, never mentions them.
	ShowEmpty bool

	MaxBytes      int // of the whole frame, once escaped; default 2048
	MaxEntries    int // top-level memory entries named; default 12
	MaxTriggers   int // triggers named; default 16
	MaxFieldBytes int // of one name or summary, once escaped; default 160
}

// Seed returns the wording of a Seed Hypermedia agent. It names the tools read,
// write and call in ToolsHint and TriggersHint; replace those to use other names.
func Seed() Config {
	read, call, write := escape.ToolName("read"), escape.ToolName("call"), escape.ToolName("write")
	return Config{
		ToolsHint:    escape.Format("%s ~/tools/ for a list or ~/tools/{name} for a contract; %s one to run it; %s ~/tools/{name} to make your own", read, call, write),
		TriggersHint: escape.Format("%s ~/triggers/ for a list; %s ~/triggers/{name} to make or change one", read, write),
		ShowEmpty:    true,
	}
}

// A FieldError names the field of a [Config] that cannot be used.
type FieldError struct {
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return "space: " + e.Field + ": " + e.Problem }

// Section returns the index as a Live section named "space", of at most MaxBytes.
// If it does not fit, tools and triggers collapse to counts, and then memory
// names fewer entries. The error, a [*FieldError], means that MaxBytes cannot
// hold even the counts and hints.
func (c Config) Section(index Index) (system.Section, error) {
	var triggers []string
	for _, trigger := range index.Triggers {
		if !trigger.Disabled {
			triggers = append(triggers, trigger.Name)
		}
	}
	slices.Sort(triggers)
	entries := slices.SortedFunc(slices.Values(index.Memory), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	named, budget := min(len(entries), fallback.Limit(c.MaxEntries, 12)), fallback.Limit(c.MaxBytes, 2048)

	text := frame(c.toolLines(index.Tools), c.memoryLine(entries, named), c.triggerLine(triggers))
	for ; len(text.String()) > budget; named-- {
		if named < 0 {
			return system.Section{}, &FieldError{"MaxBytes", fmt.Sprintf("the shortest index has %d bytes; raise the limit or shorten the hints", len(text.String()))}
		}
		text = frame(
			c.part(len(index.Tools), escape.Format("tools/ — %s%s", count(len(index.Tools), "callable tool"), hint(c.ToolsHint))),
			c.memoryLine(entries, named),
			c.part(len(triggers), escape.Format("triggers/ — %s active%s", number(len(triggers)), hint(c.TriggersHint))),
		)
	}
	return system.Section{Name: string(escape.Space), Text: text, Live: true}, nil
}

// frame is never empty, since a section that comes or goes breaks the cache.
func frame(parts ...escape.Text) escape.Text {
	body := escape.Join("\n", parts...)
	if body.IsZero() {
		body = escape.Const("empty")
	}
	return escape.Frame(escape.Space, body)
}

func (c Config) part(size int, text escape.Text) escape.Text {
	if size == 0 && !c.ShowEmpty {
		return escape.Text{}
	}
	return text
}

func (c Config) toolLines(tools []Tool) escape.Text {
	lines := []escape.Text{escape.Format("tools/%s", hint(c.ToolsHint))}
	for _, tool := range slices.SortedStableFunc(slices.Values(tools), func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) }) {
		line := escape.Format("- %s", escape.Join(" — ", c.field(tool.Name), c.field(tool.Summary)))
		if tool.Authored {
			line = escape.Format("%s (authored)", line)
		}
		lines = append(lines, line)
	}
	return c.part(len(tools), escape.Join("\n", lines...))
}

func (c Config) memoryLine(entries []Entry, named int) escape.Text {
	if len(entries) == 0 {
		return c.part(0, escape.Const("memory/ — empty"))
	}
	var names []escape.Text
	files := 0
	for i, entry := range entries {
		if entry.Dir {
			files += entry.Files
		} else {
			files++
		}
		if i < named && entry.Dir {
			names = append(names, escape.Format("%s/(%s)", c.field(entry.Name), number(entry.Files)))
		} else if i < named {
			names = append(names, c.field(entry.Name))
		}
	}
	return escape.Format("memory/ — %s: %s", count(files, "file"), series(names, len(entries)))
}

func (c Config) triggerLine(active []string) escape.Text {
	line := escape.Format("triggers/%s", hint(c.TriggersHint))
	if len(active) == 0 {
		return c.part(0, line)
	}
	var names []escape.Text
	for _, name := range active[:min(len(active), fallback.Limit(c.MaxTriggers, 16))] {
		names = append(names, c.field(name))
	}
	return escape.Format("%s — active: %s", line, series(names, len(active)))
}

func (c Config) field(s string) escape.Text {
	return show.Fit(s, fallback.Limit(c.MaxFieldBytes, 160), show.Item)
}

func series(names []escape.Text, total int) escape.Text {
	if len(names) < total {
		names = append(names, escape.Const("…"))
	}
	return escape.Join(" · ", names...)
}

func hint(text escape.Text) escape.Text {
	if text.IsZero() {
		return text
	}
	return escape.Format(" (%s)", text)
}

func number(n int) escape.Text { return escape.Trust(strconv.Itoa(n)) }

func count(n int, noun string) escape.Text {
	if n != 1 {
		noun += "s"
	}
	return escape.Join(" ", number(n), escape.Trust(noun))
}
